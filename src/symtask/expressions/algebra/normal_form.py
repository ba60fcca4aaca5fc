"""Expressions as sums of products of powers, the form in which like parts meet and cancel."""

import math
from collections.abc import Iterable, Set
from typing import Any, NamedTuple

import numpy as np

from symtask.expressions.operators import (
    ABS,
    ADD,
    COS,
    COSH,
    DIV,
    ERF,
    EXP,
    LOG,
    LOG10,
    MUL,
    NEG,
    OPERATORS,
    PDIV,
    POW,
    SIN,
    SQRT,
    SQUARE,
    STEP,
    SUB,
)
from symtask.expressions.tree import Expr, Number, Symbol


class Function(NamedTuple):
    op: int
    args: tuple[Sum, ...]


class Sum(NamedTuple):
    """Each term is a product and its coefficient; the empty product holds the constant."""

    terms: tuple[tuple[Product, float], ...]


type Base = Symbol | Function | Sum
type Product = tuple[tuple[Base, float], ...]  # bases and their exponents

# Fitted constants that differ by less than this are one number, up to rounding.
SAME = 1e-11


class OutOfRange(ArithmeticError):
    """A number has left the range of floating point."""


def _checked(number: float) -> float:
    if not 1e-300 < abs(number) < 1e300:
        raise OutOfRange
    return number


def constant(value: float) -> Sum:
    return Sum((((), _checked(value)),) if value else ())


def single(base: Base, exponent: float = 1.0) -> Sum:
    return Sum(((((base, exponent),), 1.0),))


def as_number(value: Sum) -> float | None:
    if not value.terms:
        return 0.0
    return value.terms[0][1] if len(value.terms) == 1 and not value.terms[0][0] else None


def _order(base: Base) -> tuple[int, str]:
    """Symbols by name, then the rest by their text, so that equal products are equal tuples."""
    return (0, base.name) if isinstance(base, Symbol) else (1, repr(base))


def add(terms: Iterable[tuple[Product, float]]) -> Sum:
    collected: dict[Product, float] = {}
    for product, coefficient in terms:
        joint = collected.get(product, 0.0) + coefficient
        collected[product] = 0.0 if abs(joint) < 1e-15 * abs(coefficient) else joint
    kept = [term for term in collected.items() if term[1] != 0]
    kept.sort(key=lambda term: (not term[0], [(_order(base), exponent) for base, exponent in term[0]]))
    return Sum(tuple(kept))


def scale(value: Sum, factor: float) -> Sum:
    return Sum(tuple((product, _checked(c * factor)) for product, c in value.terms if factor))


def _divide_out(value: Sum, pivot: float) -> Sum:
    ratios = ((product, _checked(c / pivot)) for product, c in value.terms)
    return Sum(tuple((p, math.copysign(1.0, c) if abs(abs(c) - 1) < SAME else c) for p, c in ratios))


def pivot_of(value: Sum) -> float:
    """The coefficient whose division leaves the fewest numbers in a sum. It is positive."""
    sizes = [abs(c) for product, c in value.terms if product]
    offset = [abs(c) for product, c in value.terms if not product]
    return max(sizes, key=lambda c: (sum(abs(other / c - 1) < SAME for other in sizes), c in offset, c == 1))


class Normaliser(NamedTuple):
    """Rewrites that keep an expression's value wherever it is defined and the `positive` names are so."""

    positive: Set[str]
    operators: Set[int]

    def convert(self, expr: Expr) -> Sum:
        if isinstance(expr, Number):
            return constant(expr.value)
        if isinstance(expr, Symbol):
            return single(expr)
        op, args = expr.op, [self.convert(arg) for arg in expr.args]
        if op in (ADD, SUB):
            return add(args[0].terms + (args[1] if op == ADD else scale(args[1], -1.0)).terms)
        if op == NEG:
            return scale(args[0], -1.0)
        if op in (MUL, DIV):
            return self.multiply(args[0], args[1] if op == MUL else self.power(args[1], -1.0))
        exponent = {SQUARE: 2.0, SQRT: 0.5}.get(op, as_number(args[-1]) if op == POW else None)
        if exponent is not None:
            return self.power(args[0], exponent)
        numbers = [as_number(arg) for arg in args]
        if None not in numbers and op != PDIV:
            with np.errstate(all="ignore"):
                function: Any = math.erf if op == ERF else getattr(np, OPERATORS[op].text)
                return constant(float(function(*numbers, 1) if op == STEP else function(*numbers)))
        return self.function(op, args[0]) if len(args) == 1 else single(Function(op, tuple(args)))

    def is_positive(self, base: Base) -> bool:
        """Whether it is never negative."""
        if isinstance(base, Symbol):
            return base.name in self.positive
        if isinstance(base, Function):
            return base.op in (EXP, ABS, STEP, COSH)
        return all(
            c > 0 and all(exponent % 2 != 1 or self.is_positive(b) for b, exponent in product)
            for product, c in base.terms
        )

    def as_term(self, value: Sum, keep_sign: bool = False) -> tuple[Product, float]:
        """A sum as one product, with its redundant scale moved out to the coefficient."""
        if len(value.terms) <= 1:
            return value.terms[0] if value.terms else ((), 0.0)
        pivot = pivot_of(value)
        if not keep_sign and all(c < 0 for _, c in value.terms):
            pivot = -pivot
        return ((_divide_out(value, pivot), 1.0),), pivot

    def term(self, factors: Iterable[tuple[Base, float]], coefficient: float) -> Sum:
        exponents: dict[Base, float] = {}
        growths: list[tuple[Product, float]] = []
        for base, exponent in factors:
            if isinstance(base, Function) and base.op == EXP:
                growths += scale(base.args[0], exponent).terms
            else:
                exponents[base] = exponents.get(base, 0.0) + exponent
        if add(growths).terms:
            exponents[Function(EXP, (add(growths),))] = 1.0
        product = tuple(sorted((f for f in exponents.items() if f[1]), key=lambda f: _order(f[0])))
        if len(product) == 1 and product[0][1] == 1 and isinstance(product[0][0], Sum):
            return scale(product[0][0], coefficient)
        return Sum(((product, _checked(coefficient)),) if coefficient else ())

    def multiply(self, a: Sum, b: Sum) -> Sum:
        for number, other in ((as_number(a), b), (as_number(b), a)):
            if number is not None:
                return scale(other, number)
        (first, c), (second, d) = self.as_term(a), self.as_term(b)
        return self.term(first + second, _checked(c * d))

    def power(self, value: Sum, exponent: float) -> Sum:
        whole = exponent % 1 == 0
        product, coefficient = self.as_term(value, keep_sign=not whole)
        factors: list[tuple[Base, float]] = []
        rest = []
        for base, inner in product:
            # A root goes inside only where no sign is lost: sqrt(x**2) is not x.
            if (
                whole
                or self.is_positive(base)
                or inner % 1
                or (len(product) == 1 and inner == 1 and coefficient > 0)
            ):
                factors.append((base, _checked(inner * exponent) if exponent else 0.0))
            else:
                rest.append((base, inner))
        if rest or (coefficient < 0 and not whole):
            factors.append((self.term(rest, math.copysign(1.0, coefficient)), exponent))
            coefficient = abs(coefficient)
        with np.errstate(all="ignore"):
            return self.term(
                factors,
                _checked(float(np.power(coefficient, exponent))) if coefficient or exponent <= 0 else 0.0,
            )

    def function(self, op: int, argument: Sum) -> Sum:
        if op == EXP:
            return self.exponential(argument)
        if op in (LOG, LOG10):
            return self.logarithm(op, argument)
        if OPERATORS[op].parity and all(c < 0 for product, c in argument.terms if product):
            return scale(self.function(op, scale(argument, -1.0)), float(OPERATORS[op].parity))
        product, phase = argument.terms[-1]
        if op in (SIN, COS) and not product:
            turn = math.pi / 2 if {SIN, COS} <= self.operators else math.pi
            turns = round(phase / turn)
            # A phase moves within half a turn of zero, and goes if it is a whole number of quarter turns.
            if abs(phase - turns * turn) < SAME:
                quarters = (turns * round(2 * turn / math.pi) + (op == COS)) % 4
                wave = Function(COS if quarters % 2 else SIN, (Sum(argument.terms[:-1]),))
                return scale(single(wave), -1.0 if quarters > 1 else 1.0)
            if math.pi < abs(phase) < 1e3:
                argument = add((*argument.terms[:-1], ((), math.remainder(phase, 2 * math.pi))))
        return single(Function(op, (argument,)))

    def exponential(self, argument: Sum) -> Sum:
        result, kept = constant(1.0), []
        for product, c in argument.terms:
            base = product[0][0] if len(product) == 1 and product[0][1] == 1 else None
            if not product and abs(c) < 30:
                result = scale(result, math.exp(c))
            elif isinstance(base, Function) and base.op == LOG:
                result = self.multiply(result, self.power(base.args[0], c))
            else:
                kept.append((product, c))
        return self.multiply(result, single(Function(EXP, (Sum(tuple(kept)),)))) if kept else result

    def logarithm(self, op: int, argument: Sum) -> Sum:
        log = math.log if op == LOG else math.log10
        product, coefficient = self.as_term(argument, keep_sign=True)
        if coefficient <= 0:
            return single(Function(op, (argument,)))
        terms, rest = [*constant(log(coefficient)).terms], []
        for base, exponent in product:
            if isinstance(base, Function) and base.op == EXP:
                terms += scale(base.args[0], exponent * log(math.e)).terms
            else:
                rest.append((base, exponent))
        if len(rest) == 1 and (self.is_positive(rest[0][0]) or rest[0][1] % 2):
            terms += scale(single(Function(op, (self.term([(rest[0][0], 1.0)], 1.0),))), rest[0][1]).terms
        elif rest:
            terms += single(Function(op, (self.term(rest, 1.0),))).terms
        return add(terms)
