"""A part that several tasks' formulas share is printed once, under a name."""

from collections import Counter
from collections.abc import Sequence

from symtask.algorithms.protocol import Front
from symtask.expressions.program import Program
from symtask.expressions.tree import Call, Expr, Symbol, postorder, size, symbols
from symtask.fitting.estimate import fresh_names

LEAST_NAMED = 6


def _replaced(expr: Expr, part: Expr, name: Symbol) -> Expr:
    if expr == part:
        return name
    return (
        Call(expr.op, tuple(_replaced(arg, part, name) for arg in expr.args))
        if isinstance(expr, Call)
        else expr
    )


def name_shared_parts(
    fronts: Sequence[Front], eligible: Sequence[int], taken: Sequence[str], max_size: float
) -> list[Front]:
    """Write what several chosen formulas have in common as an intermediate, under one name in all of them."""
    chosen = {task: fronts[task].programs[fronts[task].chosen] for task in eligible}
    outputs = {task: program.outputs[0] for task, program in chosen.items() if not program.definitions}
    definitions: dict[str, Expr] = {}
    for name in fresh_names(taken, "uvw"):
        users = Counter(
            node
            for expr in outputs.values()
            for node in dict.fromkeys(postorder(expr))
            if node != expr and size(node) >= LEAST_NAMED and not definitions.keys() & symbols(node)
        )
        part = max(users, key=lambda node: (users[node] - 1) * size(node), default=None)
        if part is None or users[part] < 2:
            break
        definitions[name] = part
        outputs = {task: _replaced(expr, part, Symbol(name)) for task, expr in outputs.items()}
    named = list(fronts)
    for task, expr in outputs.items():
        program = Program((expr,), tuple(pair for pair in definitions.items() if pair[0] in symbols(expr)))
        if program.definitions and program.size <= max_size:
            named[task] = fronts[task].with_chosen(program)
    return named
