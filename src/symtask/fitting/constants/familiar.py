"""Numbers that laws are full of: whether a fitted constant is one of them, and how people write those."""

import math
from fractions import Fraction
from functools import partial, reduce

from symtask.expressions.operators import DIV, MUL, NEG
from symtask.expressions.tree import Call, Expr, Number, call, chain_operands

# Each is as likely as a range of such a relative width about it.
COMMON_WIDTH, RARER_WIDTH = 0.15, 0.03
# Numbers whose digits never end, as a fraction and a power of pi.
_ENDLESS = {
    float(fraction) * math.pi**power: (fraction, power)
    for power, fractions in {1: "1 2 4 1/2", -1: "1 1/2 1/4", 0: "1/3 2/3 4/3"}.items()
    for fraction in map(Fraction, fractions.split())
}
_COMMON = (0.5, 2.0, 3.0, 4.0, math.pi, 2 * math.pi, 0.5 * math.pi**-1)
_SHORT = (0.125, 0.25, 0.75, 1.5, 2.5)
# There are two endless numbers to a factor of e, so one measured constant in a thousand is this near one.
ENDLESS_DISTANCE = 2.5e-4
FURTHEST = 3.0  # in standard errors
# A short number that is over a standard error away is printed only if it is this much likelier.
CONVINCING_NATS = 2.0


def _odds(size: float, error: float, number: float) -> float:
    """The nats by which the number is likelier than a mere fit."""
    distance, width = abs(number - size) / error, COMMON_WIDTH if number in _COMMON else RARER_WIDTH
    sharpness = math.log(width) + math.log(size) - math.log(error)
    return sharpness - distance**2 / 2 if distance < FURTHEST else -math.inf


def _nearest(size: float, numbers: tuple[float, ...]) -> float:
    return min([*numbers, float(f"{size:.0e}")], key=lambda number: abs(number - size))


def familiar_nats(value: float, error: float) -> float:
    """What a description saves on a constant that may be a familiar or one-digit number."""
    if not (0 < (size := abs(value)) < math.inf and 0 < error < math.inf):
        return 0.0
    nearest = _nearest(size, (0.5, *_SHORT))
    return 0.0 if nearest == 1 else max(_odds(size, error, nearest), 0.0)  # a 1 is left out altogether


def familiar_number(value: float, error: float) -> float | None:
    """The number to print in the constant's place, if the data vouch for one."""
    if not (0 < (size := abs(value)) < math.inf and 0 < error < math.inf):
        return None
    error = max(error, 1e-15 * size)
    number = _nearest(size, (0.5, *_SHORT, *_ENDLESS))
    distance, odds = abs(number - size), _odds(size, error, number)
    if number in _ENDLESS:
        is_vouched = odds > 0 and max(distance, error) < ENDLESS_DISTANCE * size
    else:
        is_vouched = number != 1 and odds > (0.0 if distance < error else CONVINCING_NATS)
    return math.copysign(number, value) if is_vouched else None


def spelled(expr: Expr) -> Expr:
    """With endless numbers written as people do: 2*pi*r, x/3 or q/(4*pi*r**2)."""
    factors = chain_operands(expr, MUL, DIV)
    if not any(isinstance(part, Number) and abs(part.value) in _ENDLESS for part, _ in factors):
        return Call(expr.op, tuple(map(spelled, expr.args))) if isinstance(expr, Call) else expr
    sides: dict[bool, list[Expr]] = {True: [], False: []}
    is_negative = False
    for part, is_above in factors:
        if isinstance(part, Number) and abs(part.value) in _ENDLESS:
            fraction, power = _ENDLESS[abs(part.value)]
            is_negative ^= part.value < 0
            for side, whole, sign in (
                (is_above, fraction.numerator, 1),
                (not is_above, fraction.denominator, -1),
            ):
                sides[side][:0] = [Number(float(whole))] * (whole != 1) + [Number(math.pi)] * (power == sign)
        else:
            sides[is_above].append(spelled(part))
    first, *others = sides[True] or [Number(1.0)]
    if is_negative:
        is_plain = isinstance(first, Number) and first.value != math.pi
        first = Number(-first.value) if isinstance(first, Number) and is_plain else call(NEG, first)
    above = reduce(partial(call, MUL), others, first)
    return call(DIV, above, reduce(partial(call, MUL), sides[False])) if sides[False] else above
