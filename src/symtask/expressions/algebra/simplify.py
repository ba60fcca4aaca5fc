"""The simplifier: collect like parts in the normal form, then write that out in as few nodes as it finds."""

import math
from collections.abc import Iterable, Sequence, Set
from functools import reduce
from typing import NamedTuple

from symtask.expressions.algebra.normal_form import (
    SAME,
    Base,
    Function,
    Normaliser,
    OutOfRange,
    Product,
    Sum,
    add,
)
from symtask.expressions.operators import ADD, DIV, MUL, NEG, OPERATORS, POW, SQRT, SQUARE, SUB
from symtask.expressions.sums import negated
from symtask.expressions.tree import Call, Expr, Number, Symbol, call, chain_operands, size

Term = tuple[Product, float]
LONGEST_REPEATED_PRODUCT, MOST_EXPANDED_TERMS = 8, 12


def simplify(
    expr: Expr,
    positive: Set[str] = frozenset(),
    operators: Iterable[int] = OPERATORS,
    largest_group: float = math.inf,
) -> Expr:
    """An expression with the same value wherever this one is defined and the `positive` names are so.

    It brings in no function outside `operators`, but may write a product or exp(c*log(x)) as a power.
    An expression whose numbers would overflow or underflow on the way comes back as it is.
    Some of the outermost terms are put in a bracket together only within `largest_group` nodes.
    """
    rules = Normaliser(positive, frozenset(operators))
    try:
        return _Writer(rules, {}).sum(rules.convert(expr), largest_group)
    except OutOfRange:
        return expr


def expanded(expr: Expr) -> Expr:
    """With products of sums multiplied out, where that gives few terms. Some of those may then cancel."""
    if not isinstance(expr, Call):
        return expr
    args = tuple(map(expanded, expr.args))
    if expr.op not in (MUL, DIV):
        return Call(expr.op, args)
    firsts = chain_operands(args[0], ADD, SUB)
    seconds = chain_operands(args[1], ADD, SUB) if expr.op == MUL else [(args[1], True)]
    if len(firsts) * len(seconds) > MOST_EXPANDED_TERMS:
        return Call(expr.op, args)
    products = [(call(expr.op, a, b), plus == also_plus) for a, plus in firsts for b, also_plus in seconds]
    return _join(ADD, [product if plus else call(NEG, product) for product, plus in products])


def _join(op: int, parts: Sequence[Expr]) -> Expr:
    return reduce(lambda a, b: call(op, a, b), parts)


class _Writer(NamedTuple):
    rules: Normaliser
    written: dict[Sum, Expr]

    def base(self, base: Base) -> Expr:
        if isinstance(base, Symbol):
            return base
        return (
            Call(base.op, tuple(map(self.sum, base.args))) if isinstance(base, Function) else self.sum(base)
        )

    def power(self, base: Expr, exponent: float) -> Expr:
        if exponent == 1:
            return base
        may_repeat = exponent % 1 == 0 and 0 < exponent <= LONGEST_REPEATED_PRODUCT
        if may_repeat and not self.rules.operators & {SQUARE, POW}:
            return _join(MUL, [base] * int(exponent))
        if exponent == 0.5 and SQRT in self.rules.operators:
            return call(SQRT, base)
        return call(SQUARE, base) if exponent == 2 else call(POW, base, Number(exponent))

    def product(self, product: Product, coefficient: float) -> Expr:
        """A factor goes into a sum beside it, where that is shorter: g*(u/g + 1) is u + g."""
        best = self.grouped(product, coefficient)
        for option in self.absorptions(product):
            if size(self.grouped(option, coefficient)) < size(best):
                return self.product(option, coefficient)
        return best

    def absorptions(self, product: Product) -> Iterable[Product]:
        outer = dict(product)
        for total, power in product:
            inner = (factor for term, _ in total.terms for factor in term) if isinstance(total, Sum) else ()
            for base, exponent in dict.fromkeys(inner):
                if (
                    isinstance(total, Sum)
                    and base in outer
                    and (power % 1 == 0 or self.rules.is_positive(base))
                ):
                    inside = add(
                        each
                        for term, c in total.terms
                        for each in self.rules.term([*term, (base, -exponent)], c).terms
                    )
                    moved = outer | {base: outer[base] + exponent * power}
                    yield tuple((inside if b == total else b, e) for b, e in moved.items() if e)

    def grouped(self, product: Product, coefficient: float) -> Expr:
        """Factors that share a root or a square go under one, where that is shorter."""
        options = [self.quotient([(self.base(base), exponent) for base, exponent in product], coefficient)]
        for outer in (0.5, 2.0):
            under = [(b, e / outer) for b, e in product if (abs(e) == 0.5 if outer == 0.5 else abs(e) == 2)]
            if len(under) > 1:
                side = -1.0 if all(exponent < 0 for _, exponent in under) else 1.0
                inside = self.quotient([(self.base(b), e * side) for b, e in under], 1.0)
                rest = [(self.base(b), e) for b, e in product if b not in dict(under)]
                options.append(self.quotient([*rest, (inside, outer * side)], coefficient))
        return min(options, key=size)

    def quotient(self, factors: Sequence[tuple[Expr, float]], coefficient: float) -> Expr:
        divides = DIV in self.rules.operators
        below = [self.power(base, -e) for base, e in factors if divides and e < 0 and e % 0.5 == 0]
        above = [self.power(base, e) for base, e in factors if not (divides and e < 0 and e % 0.5 == 0)]
        if abs(coefficient) != 1 or not above:
            above.insert(0, Number(abs(coefficient)))
        expr = call(DIV, _join(MUL, above), _join(MUL, below)) if below else _join(MUL, above)
        return negated(expr) if coefficient < 0 else expr

    def terms(self, terms: Sequence[Term]) -> Expr:
        """A term that needs no minus sign of its own goes first."""
        if not terms:
            return Number(0.0)
        first = min(terms, key=lambda term: (term[1] < 0, term[1] == -1 and bool(term[0])))
        expr = self.product(*first)
        for product, c in terms:
            if product is not first[0]:
                expr = call(SUB if c < 0 else ADD, expr, self.product(product, abs(c)))
        return expr

    def sum(self, value: Sum, largest_group: float = math.inf) -> Expr:
        if value not in self.written:
            terms, best = value.terms, self.terms(value.terms)
            # Greedy: take out whichever shared factor shortens the sum most, until none does.
            while options := [
                (self.terms(option), option)
                for option in self.factorings(terms)
                if len(option) == 1 or size(self.product(*option[0])) <= largest_group
            ]:
                expr, option = min(options, key=lambda pair: size(pair[0]))
                if size(expr) >= size(best):
                    break
                terms, best = option, expr
            self.written[value] = best
        return self.written[value]

    def factorings(self, terms: Sequence[Term]) -> Iterable[tuple[Term, ...]]:
        """The sum with one group of its terms written as their common factor times the rest."""
        sharing: dict[object, list[int]] = {}
        for i, (product, c) in enumerate(terms):
            for base, exponent in product:
                sharing.setdefault((base, exponent > 0), []).append(i)
            if abs(c) != 1:
                sharing.setdefault(round(math.log(abs(c)) / (100 * SAME)), []).append(i)
        for members in dict.fromkeys(tuple(group) for group in sharing.values() if len(group) > 1):
            common = _common_factor([terms[i][0] for i in members])
            inverse = [(base, -exponent) for base, exponent in common]
            rest = add(
                term for i in members for term in self.rules.term([*terms[i][0], *inverse], terms[i][1]).terms
            )
            if len(rest.terms) > 1:
                ((inside, _),), c = self.rules.as_term(rest)
                others = (term for i, term in enumerate(terms) if i not in members)
                if common or inside != Sum(tuple(terms)):
                    yield (((*common, (inside, 1.0)), c), *others)


def _common_factor(products: Sequence[Product]) -> Product:
    """Each base to the power that all the products hold, if the difference leaves no new fraction."""
    common = []
    for base, exponent in products[0]:
        exponents = [dict(product).get(base, 0.0) for product in products]
        if all(other * exponent > 0 and (other - exponent) % 1 == 0 for other in exponents):
            common.append((base, min(exponents, key=abs)))
    return tuple(common)
