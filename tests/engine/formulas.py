"""Random expressions, and their plain NumPy evaluation: the slow twin of the evaluator."""

import numpy as np
from scipy.special import erf

from symtask.expressions.operators import OPERATORS, PDIV
from symtask.expressions.program import Program
from symtask.expressions.text import to_text
from symtask.expressions.tree import Call, Number, Symbol

NAMES = ("x", "y", "z")
OPCODES = tuple(code for code in OPERATORS if code != PDIV)


def random_expression(rng, depth, opcodes=OPCODES):
    if depth == 0 or rng.random() < 0.15:
        if rng.random() < 0.65:
            return Symbol(NAMES[rng.integers(len(NAMES))])
        return Number(float(rng.choice([1, 2, -1, 0.5, 3, round(rng.normal(), 2)])))
    op = int(rng.choice(opcodes))
    return Call(op, tuple(random_expression(rng, depth - 1, opcodes) for _ in range(OPERATORS[op].arity)))


def with_numpy(formula, values):
    text = to_text(formula) if isinstance(formula, tuple) else str(formula)
    with np.errstate(all="ignore"):
        return eval(text, vars(np) | {"erf": erf}, dict(values))


def with_kernel(expr, values):
    program, rows = Program((expr,)), len(next(iter(values.values())))
    return program.evaluate(np.reshape([values[name] for name in program.inputs], (-1, rows)))[0]


def plain_value(expr, values):
    """Node by node, with every number a NumPy float so that nothing raises or turns complex."""
    if isinstance(expr, Call):
        operands = {f"a{i}": plain_value(arg, values) for i, arg in enumerate(expr.args)}
        return with_numpy(Call(expr.op, tuple(map(Symbol, operands))), operands)
    rows = len(next(iter(values.values())))
    return values[expr.name] if isinstance(expr, Symbol) else np.full(rows, expr.value)
