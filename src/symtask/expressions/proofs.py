"""Proofs about a formula over a whole box of inputs, by interval arithmetic on ever smaller boxes."""

import math
from collections.abc import Callable

import numpy as np

from symtask.arrays import Floats, Records
from symtask.expressions.intervals import enclose
from symtask.expressions.operators import (
    ABS,
    ACOS,
    ADD,
    ASIN,
    ATAN,
    COS,
    COSH,
    DIV,
    ERF,
    EXP,
    LAST_BINARY,
    LAST_LEAF,
    LOG,
    LOG10,
    MUL,
    NEG,
    POW,
    SIN,
    SINH,
    SQRT,
    SQUARE,
    STEP,
    SUB,
    TAN,
    TANH,
    VARIABLE,
)

# A claim that this many boxes cannot settle counts as false.
MOST_BOXES = 400
Range = tuple[float, float]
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


def _magnitudes(a: Range) -> Range:
    return max(a[0], -a[1], 0.0), max(-a[0], a[1])


def _squared(a: Range) -> Range:
    return _times(_magnitudes(a), _magnitudes(a))  # a power would raise on overflow


def _rising(function: Callable[[float], float], a: Range, factor: float = 1.0) -> Range:
    return factor * function(a[0]), factor * function(a[1])


def _cosine(a: Range) -> Range:
    first, last = math.ceil(a[0] / math.pi), math.floor(a[1] / math.pi)
    values = [
        math.cos(a[0]),
        math.cos(a[1]),
        *((-1.0) ** turn for turn in range(first, min(last, first + 1) + 1)),
    ]
    return min(values), max(values)


def _power(base: Range, exponent: float) -> Range:
    if exponent < 0:
        return _over(_power(base, -exponent))
    low, high = _magnitudes(base) if exponent % 2 == 0 else base
    return float(np.power(low, exponent)), float(np.power(high, exponent))


def _unary_slope(op: int, x: Range, result: Range) -> Range:
    one_less_square = _plus((1.0, 1.0), _minus(_squared(x)))
    slopes: dict[int, Callable[[], Range]] = {
        NEG: lambda: (-1.0, -1.0),
        SQUARE: lambda: _plus(x, x),
        SQRT: lambda: _over(_plus(result, result)),
        EXP: lambda: result,
        LOG: lambda: _over(x),
        SIN: lambda: _cosine(x),
        COS: lambda: _cosine((x[0] + math.pi / 2, x[1] + math.pi / 2)),
        ABS: lambda: (1.0 if x[0] >= 0 else -1.0, -1.0 if x[1] < 0 else 1.0),
        TANH: lambda: _plus((1.0, 1.0), _minus(_squared(result))),
        TAN: lambda: _plus((1.0, 1.0), _squared(result)),
        ASIN: lambda: _power(one_less_square, -0.5),
        ACOS: lambda: _minus(_power(one_less_square, -0.5)),
        ATAN: lambda: _over(_plus((1.0, 1.0), _squared(x))),
        SINH: lambda: _rising(math.cosh, _magnitudes(x)),
        COSH: lambda: _rising(math.sinh, x),
        LOG10: lambda: _rising(float, _over(x), 1 / math.log(10.0)),
        ERF: lambda: _rising(math.exp, _minus(_squared(x)), 2 / math.sqrt(math.pi)),
        STEP: lambda: (0.0, math.inf if result[0] < result[1] else 0.0),
    }
    return slopes[op]()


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
