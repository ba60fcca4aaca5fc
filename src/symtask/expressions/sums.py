"""A formula as a sum of signed terms, and the way that people write one."""

from collections.abc import Sequence
from decimal import Decimal
from functools import reduce

from symtask.expressions.operators import ADD, DIV, LOG, MUL, NEG, SUB
from symtask.expressions.tree import Call, Expr, Number, call, chain_operands, size, symbols

# A sum of at least so many terms and nodes is read a term at a time.
LEAST_TERMS, LEAST_NODES = 3, 22


def negated(expr: Expr) -> Expr:
    """The sign goes on the first factor, as one writes -x*y."""
    if isinstance(expr, Number):
        return Number(-expr.value)
    if isinstance(expr, Call) and expr.op in (MUL, DIV):
        return call(expr.op, negated(expr.args[0]), expr.args[1])
    return expr.args[0] if isinstance(expr, Call) and expr.op == NEG else call(NEG, expr)


def starts_with_minus(expr: Expr) -> bool:
    if isinstance(expr, Call):
        return expr.op == NEG or (expr.op in (MUL, DIV) and starts_with_minus(expr.args[0]))
    return isinstance(expr, Number) and expr.value < 0


def terms_of(expr: Expr) -> list[Expr]:
    """Each with its sign. A sum in brackets stays one term."""
    if isinstance(expr, Call) and expr.op in (ADD, SUB):
        return [*terms_of(expr.args[0]), expr.args[1] if expr.op == ADD else negated(expr.args[1])]
    return [expr]


def summed(terms: Sequence[Expr]) -> Expr:
    def join(total: Expr, term: Expr) -> Expr:
        return call(SUB, total, negated(term)) if starts_with_minus(term) else call(ADD, total, term)

    return reduce(join, terms)


def is_long_sum(expr: Expr) -> bool:
    return sum(bool(symbols(term)) for term in terms_of(expr)) >= LEAST_TERMS and size(expr) >= LEAST_NODES


def with_offsets_joined(expr: Expr) -> Expr:
    """No sum has two numbers, as x - 0.5 - 0.5 has."""
    if not isinstance(expr, Call):
        return expr
    parts = [part if plus else negated(part) for part, plus in chain_operands(expr, ADD, SUB)]
    numbers = [part.value for part in parts if isinstance(part, Number)]
    if len(numbers) < 2:
        return Call(expr.op, tuple(map(with_offsets_joined, expr.args)))
    others = [with_offsets_joined(part) for part in parts if not isinstance(part, Number)]
    offset = float(sum(Decimal(repr(float(number))) for number in numbers))
    return summed(others + [Number(offset)] * bool(offset or not others))


def with_logarithms_added(expr: Expr) -> Expr:
    """A term -log(a/b) is log(b/a)."""

    def turned(term: Expr) -> Expr:
        match term:
            case Call(op=sign, args=(Call(op=log, args=(Call(op=ratio, args=(above, below)),)),)):
                return call(LOG, call(DIV, below, above)) if (sign, log, ratio) == (NEG, LOG, DIV) else term
        return term

    terms = terms_of(expr)
    written = list(map(turned, terms))
    return expr if written == terms else summed(written)
