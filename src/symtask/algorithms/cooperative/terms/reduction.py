"""What a good approximation has settled about a law. Taking that out of y leaves less to find."""

from collections import Counter
from functools import partial, reduce

from symtask.algorithms.cooperative.subexpressions import factored, has_odd_number
from symtask.expressions.operators import ADD, MUL, SUB
from symtask.expressions.tree import Expr, Number, call, chain_operands, size, symbols

NEARLY_WHOLE, LARGEST_SETTLED = 0.015, 8


def _near_whole(value: float) -> float | None:
    half = round(2 * value) / 2
    return half if abs(value - half) < NEARLY_WHOLE * abs(half) else None


def settled_terms(formula: Expr, bold: bool) -> Expr | None:
    """The terms of a precise approximation that look like the law's own, if others are left to find.

    They have no inner constants, and inputs that no other term uses or, if `bold`, a plain coefficient.
    """
    parts = chain_operands(formula, ADD, SUB)
    users = Counter(name for part, _ in parts for name in symbols(part))
    settled, offset, left = list[Expr](), 0.0, 0
    for part, straight in parts:
        sign, (factor, term) = 1.0 if straight else -1.0, factored(part)
        if isinstance(part, Number):
            offset = sign * part.value
            continue
        coefficient, is_simple = sign * factor, size(term) <= LARGEST_SETTLED and not has_odd_number(term)
        plain = _near_whole(coefficient)
        if is_simple and ((plain and bold) or all(users[name] == 1 for name in symbols(part))):
            settled.append(call(MUL, Number(plain or coefficient), term))
        else:
            left += 1
    if (plain := _near_whole(offset)) or (left == 1 and abs(offset) > 0.01 and not settled):
        settled.append(Number(plain or offset))
    return reduce(partial(call, ADD), settled) if settled and left else None
