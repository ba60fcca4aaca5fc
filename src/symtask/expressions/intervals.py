"""Interval arithmetic: bounds on a code's value anywhere in a box of inputs."""

import math
from collections.abc import Callable, Sequence

from symtask.arrays import Floats, Records
from symtask.expressions.operators import (
    ADD,
    CONSTANT,
    COS,
    DIV,
    EVEN,
    LAST_BINARY,
    LAST_LEAF,
    MAX,
    MIN,
    MUL,
    NEG,
    OPERATORS,
    POW,
    SIN,
    SQUARE,
    STEP,
    SUB,
    TAN,
    VARIABLE,
    Operator,
)
from symtask.jit import inner, kernel


@inner
def magnitudes(low: float, high: float) -> tuple[float, float]:
    return max(low, -high, 0.0), max(-low, high)


@inner
def reaches(low: float, high: float, angle: float, period: float) -> bool:
    """Whether the interval holds the angle, give or take whole periods."""
    return high - low >= period or (angle - low) % period <= high - low


@inner
def binary_bounds(op: int, a: float, b: float, c: float, d: float) -> tuple[float, float]:
    """Bounds on [a, b] op [c, d]."""
    if op == ADD:
        return a + c, b + d
    if op == SUB:
        return a - d, b - c
    if op == MIN:
        return min(a, c), min(b, d)
    if op == MAX:
        return max(a, c), max(b, d)
    if op == MUL:
        w, x, y, z = a * c, a * d, b * c, b * d
    elif op == POW:
        whole = c == d and c % 1 == 0
        if (a < 0 and not whole) or (a <= 0 <= b and c < 0):
            return math.nan, math.nan
        if whole and c % 2 == 0:
            a, b = magnitudes(a, b)
        w, x, y, z = a**c, a**d, b**c, b**d
    elif c <= 0 <= d:
        return (math.nan, math.nan) if op == DIV else (-math.inf, math.inf)
    else:
        w, x, y, z = a / c, a / d, b / c, b / d
    return min(w, x, y, z), max(w, x, y, z)


@inner
def _outside_math(op: int, x: float) -> float:
    if op == STEP:
        return 1.0 if x >= 0 else 0.0
    return -x if op == NEG else x * x if op == SQUARE else abs(x)


def _chosen_among(operators: Sequence[Operator]) -> Callable[[int, float], float]:
    """A chain of compiled tests, each of which calls one operator's function in `math`."""
    if not operators:
        return _outside_math
    code, function, otherwise = (
        operators[0].code,
        getattr(math, operators[0].name),
        _chosen_among(operators[1:]),
    )

    @inner
    def value(op: int, x: float) -> float:
        return float(function(x)) if op == code else otherwise(op, x)

    return value


unary_value = _chosen_among(
    [each for each in OPERATORS.values() if each.arity == 1 and hasattr(math, each.name)]
)
_FOLDED_AT_ZERO = (SQUARE, *(code for code, each in OPERATORS.items() if each.parity == EVEN and code != COS))


@inner
def unary_bounds(op: int, low: float, high: float) -> tuple[float, float]:
    if op in _FOLDED_AT_ZERO:
        low, high = magnitudes(low, high)
    if op == TAN and reaches(low, high, math.pi / 2, math.pi):
        return math.nan, math.nan
    a, b = unary_value(op, low), unary_value(op, high)
    if b < a:
        a, b = b, a
    if op in (SIN, COS):
        peak = math.pi / 2 if op == SIN else 0.0
        a = -1.0 if reaches(low, high, peak + math.pi, 2 * math.pi) else a
        b = 1.0 if reaches(low, high, peak, 2 * math.pi) else b
    return a, b


@kernel
def enclose(code: Records, box: Floats, bounds: Floats) -> bool:
    """Whether the code is finite all over `box`, whose rows are each column's low and high.

    If so, row i of `bounds` holds the low and high of node i, up to rounding, and then working space.
    """
    depth = 0
    for i in range(len(code)):
        node = code[i]
        if node.op == CONSTANT:
            low = high = node.value
        elif node.op <= LAST_LEAF:
            column = node.index if node.op == VARIABLE else int(node.value)
            low, high = box[column, 0], box[column, 1]
        elif node.op <= LAST_BINARY:
            depth -= 2
            left = int(bounds[depth, 2])
            low, high = binary_bounds(
                node.op, bounds[left, 0], bounds[left, 1], bounds[i - 1, 0], bounds[i - 1, 1]
            )
        else:
            depth -= 1
            low, high = unary_bounds(node.op, bounds[i - 1, 0], bounds[i - 1, 1])
        if not (math.isfinite(low) and math.isfinite(high)):
            return False
        bounds[i, 0], bounds[i, 1], bounds[depth, 2] = low, high, i
        depth += 1
    return True
