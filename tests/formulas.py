"""Random expressions, and their plain NumPy evaluation: the slow twin of the evaluator."""

from functools import cache

import numpy as np
from scipy.special import erf

from symtask.expressions.operators import (
    ACOS,
    ADD,
    ASIN,
    COS,
    DIV,
    EXP,
    LOG,
    MUL,
    OPERATORS,
    PDIV,
    POW,
    SIN,
    SQRT,
    SQUARE,
    STEP,
    SUB,
)
from symtask.expressions.program import Program
from symtask.expressions.text import to_text
from symtask.expressions.tree import Call, Number, Symbol, postorder

NAMES = ("x", "y", "z")
OPCODES = tuple(code for code in OPERATORS if code != PDIV)
COMMON_OPCODES = (ADD, ADD, SUB, MUL, MUL, DIV, SQUARE, SQRT, EXP, LOG, SIN, COS)
# These jump, or cease to be defined, where an operand is a whole number.
EDGED = (POW, PDIV, SQRT, ASIN, ACOS, STEP)
FUNCTIONS = vars(np) | {"erf": erf, "pdiv": lambda a, b: np.where(b == 0, 1, a / b)}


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
        return eval(text, FUNCTIONS.copy(), dict(values))


def with_kernel(expr, values):
    program, rows = Program((expr,)), len(next(iter(values.values())))
    return program.evaluate(np.reshape([values[name] for name in program.inputs], (-1, rows)))[0]


@cache
def numpy_function(op):
    operands = tuple(map(Symbol, "ab"[: OPERATORS[op].arity]))
    function = eval(f"lambda a, b=None: {to_text(Call(op, operands))}", FUNCTIONS)
    return np.errstate(all="ignore")(function)


def plain_value(expr, values):
    """Node by node, with every number a NumPy float so that nothing raises or turns complex."""
    if isinstance(expr, Call):
        return numpy_function(expr.op)(*(plain_value(arg, values) for arg in expr.args))
    if isinstance(expr, Symbol):
        return values[expr.name]
    line = next(iter(values.values()))
    return np.full(len(line), expr.value, np.result_type(line, np.float32))


@np.errstate(all="ignore")
def is_steady(expr, values):
    """The rows where rounding hardly matters: each node is moderate, off any edge, and alike in 32 bits."""
    rough, steady = {name: line.astype(np.float32) for name, line in values.items()}, True
    for node in postorder(expr):
        value = plain_value(node, values)
        steady &= np.isclose(plain_value(node, rough), value, rtol=1e-4, atol=0)
        steady &= (value == 0) | (np.abs(np.log10(np.abs(value))) < 5)
        if isinstance(node, Call) and node.op in EDGED:
            for arg in (arg for arg in node.args if isinstance(arg, Call)):
                steady &= np.abs((plain_value(arg, values) + 0.5) % 1 - 0.5) > 1e-9
    return steady


def plain_slopes(expr, values, names):
    """(rows, names), by an imaginary step, which loses no digits. The formula must be smooth."""
    steps = {name: 1e-30 * (np.abs(values[name]) + (values[name] == 0)) for name in names}
    slopes = [
        plain_value(expr, values | {name: values[name] + 1j * step}).imag / step
        for name, step in steps.items()
    ]
    return np.reshape(slopes, (len(names), len(next(iter(values.values()))))).T


def with_named_constants(expr, constants):
    """Each number gives way to a new name, under which it joins `constants`."""
    if isinstance(expr, Call):
        return Call(expr.op, tuple(with_named_constants(arg, constants) for arg in expr.args))
    if isinstance(expr, Symbol):
        return expr
    name = f"c{len(constants)}"
    constants[name] = expr.value
    return Symbol(name)
