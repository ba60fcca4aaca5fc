"""Proofs about a formula over a whole box of inputs, by interval arithmetic on ever smaller boxes."""

import math
from collections.abc import Callable

import numpy as np

from symtask.arrays import Floats, Records
from symtask.expressions.intervals import binary_bounds, enclose, magnitudes, unary_bounds
from symtask.expressions.operators import (
    ADD,
    DIV,
    LAST_BINARY,
    LAST_LEAF,
    MUL,
    OPERATORS,
    POW,
    STEP,
    SUB,
    VARIABLE,
)
from symtask.expressions.parser import parse
from symtask.expressions.tree import Call, Expr, Number

# A claim that this many boxes cannot settle counts as false.
MOST_BOXES = 400
Range = tuple[float, float]
_SLOPES = {code: parse(each.slope) for code, each in OPERATORS.items() if each.slope}
_ZERO, _ANY = (0.0, 0.0), (-math.inf, math.inf)


def _times(a: Range, b: Range) -> Range:
    products = [x * y if x and y else 0.0 for x in a for y in b]
    return min(products), max(products)


def _plus(a: Range, b: Range) -> Range:
    return a[0] + b[0], a[1] + b[1]


def _minus(a: Range) -> Range:
    return -a[1], -a[0]


def _over(a: Range) -> Range:
    """1/a, which may be unbounded at one end."""
    if a[0] < 0 < a[1] or a == _ZERO:
        return _ANY
    return 1 / a[1] if a[1] else -math.inf, 1 / a[0] if a[0] else math.inf


def _power(base: Range, exponent: float) -> Range:
    if exponent < 0:
        return _over(_power(base, -exponent))
    low, high = magnitudes(*base) if exponent % 2 == 0 else base
    return float(np.power(low, exponent)), float(np.power(high, exponent))


def _range_of(slope: Expr, x: Range, y: Range) -> Range:
    """Unlike `enclose`, this allows an infinite end, as the slope of a root has."""
    if not isinstance(slope, Call):
        return (slope.value, slope.value) if isinstance(slope, Number) else x if slope.name == "x" else y
    a, b = (_range_of(slope.args[side], x, y) for side in (0, -1))
    if slope.op in (MUL, DIV):
        return _times(a, b if slope.op == MUL else _over(b))
    return binary_bounds(slope.op, *a, *b) if slope.op <= LAST_BINARY else unary_bounds(slope.op, *a)


def _unary_slope(op: int, x: Range, result: Range) -> Range:
    jumps = op == STEP and result[0] < result[1]
    return (0.0, math.inf) if jumps else _range_of(_SLOPES[op], x, result)


def _binary_slope(op: int, x: Range, dx: Range, y: Range, dy: Range, result: Range) -> Range:
    if op in (ADD, SUB):
        return _plus(dx, dy if op == ADD else _minus(dy))
    if op == MUL:
        return _plus(_times(dx, y), _times(x, dy))
    if op == DIV:
        return _times(_plus(dx, _minus(_times(result, dy))), _over(y))
    if op != POW:
        return min(dx[0], dy[0]), max(dx[1], dy[1])
    if y[0] == y[1] and dy == _ZERO:
        return _times(_times(y, _power(x, y[0] - 1)), dx)
    logs = (math.log(x[0]), math.log(x[1])) if x[0] > 0 else _ANY
    return _times(result, _plus(_times(dy, logs), _times(_times(y, dx), _over(x))))


@np.errstate(all="ignore")
def slope_range(code: Records, bounds: Floats, column: int) -> Range:
    """Bounds on the derivative by one input, from the bounds that `enclose` found for each node."""
    stack: list[tuple[Range, Range]] = []
    for (op, index, _), (low, high, _) in zip(code.tolist(), bounds.tolist(), strict=True):
        if op <= LAST_LEAF:
            slope = (1.0, 1.0) if op == VARIABLE and index == column else _ZERO
        elif op <= LAST_BINARY:
            (y, dy), (x, dx) = stack.pop(), stack.pop()
            slope = _binary_slope(op, x, dx, y, dy, (low, high))
        else:
            x, dx = stack.pop()
            slope = _times(_unary_slope(op, x, (low, high)), dx)
        stack.append(((low, high), _ANY if math.isnan(sum(map(abs, slope))) else slope))
    return stack[0][1]


def holds_everywhere(code: Records, box: Floats, claim: Callable[[Floats], bool]) -> bool:
    """Whether the code is finite all over the box, and `claim` accepts its nodes' bounds on each piece."""
    used, bounds = np.unique(code["index"][code["op"] == VARIABLE]), np.empty((len(code), 3))
    spans, pending = np.ptp(box[used], axis=1) + 1e-300, [box]
    for _ in range(MOST_BOXES):
        piece = pending.pop()
        if not (enclose(code, piece, bounds) and claim(bounds)):
            if not len(used):
                return False
            widest = used[np.argmax(np.ptp(piece[used], axis=1) / spans)]
            pending += [piece.copy(), piece.copy()]
            pending[-1][widest, 1] = pending[-2][widest, 0] = piece[widest].mean()
        if not pending:
            return True
    return False
