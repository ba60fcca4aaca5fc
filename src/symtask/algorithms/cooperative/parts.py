"""Parts of one task's formula that become inputs of another's, and are shown once if shared."""

from collections import Counter
from collections.abc import Iterator, Sequence

from symtask.algorithms.protocol import Front
from symtask.expressions.operators import ADD, DIV, MUL, NEG, POW, SQRT, SQUARE, SUB
from symtask.expressions.program import Program
from symtask.expressions.tree import (
    Call,
    Expr,
    Number,
    Symbol,
    call,
    postorder,
    size,
    symbols,
)
from symtask.fitting.estimate import fresh_names

LEAST_PART, LARGEST_PART = 4, 24
LEAST_NAMED = 6
_PRODUCTS = (MUL, DIV, NEG, SQUARE, SQRT, POW)


def factored(expr: Expr) -> tuple[float, Expr]:
    """The coefficient or sign in front, and the rest."""
    if isinstance(expr, Call) and expr.op == NEG:
        factor, rest = factored(expr.args[0])
        return -factor, rest
    if isinstance(expr, Call) and expr.op in (MUL, DIV):
        first, second = expr.args
        if isinstance(first, Number) and expr.op == DIV:
            return first.value, call(DIV, Number(1.0), second)
        if isinstance(first, Number):
            factor, rest = factored(second)
            return first.value * factor, rest
        if isinstance(first, Call) and first.op in (MUL, NEG):
            factor, rest = factored(first)
            return factor, call(expr.op, rest, second)
    return 1.0, expr


def bare(expr: Expr) -> Expr:
    """Without what whoever borrows it will fit anyway."""
    return factored(expr)[1]


def pieces_of(expr: Expr, above: int | None = None) -> Iterator[Expr]:
    """Whole sums, whole products and function calls, outer ones first."""
    if isinstance(expr, Call):
        kind = ADD if expr.op in (ADD, SUB) else MUL if expr.op in _PRODUCTS else None
        if kind is None or kind != above:
            yield bare(expr)
        for arg in expr.args:
            yield from pieces_of(arg, kind)


def parts_of(formula: Expr) -> list[Expr]:
    """The pieces that are worth lending, those that are hard to find for their size first."""

    def is_product(expr: Expr) -> bool:
        return all(node.op in _PRODUCTS for node in postorder(expr) if isinstance(node, Call))

    pieces = [
        piece for piece in dict.fromkeys(pieces_of(formula)) if LEAST_PART <= size(piece) <= LARGEST_PART
    ]
    return sorted(pieces, key=lambda piece: (is_product(piece), piece == bare(formula)))


def has_odd_number(expr: Expr) -> bool:
    return any(
        isinstance(node, Number) and (node.value % 0.5 or abs(node.value) > 4) for node in postorder(expr)
    )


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
