"""Which of the annealers' many sums are worth simplifying and refitting."""

import math
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.selection.front import LEAST_GAIN
from symtask.algorithms.cooperative.terms.annealer import Annealer
from symtask.algorithms.cooperative.terms.views import coefficients_of, power_of
from symtask.expressions.operators import MUL
from symtask.expressions.tree import Expr, Number, call
from symtask.fitting.extrapolation import RISK_FACTOR
from symtask.fitting.problem import Problem

# A refit may gain more for a short formula from another view than its unfitted error shows.
SHORT, SHORT_SLACK = 12, 1.3


class Entry(NamedTuple):
    size: int
    error: float
    expr: Expr


def _entries(annealer: Annealer, least_unexplained: float) -> Iterator[Entry]:
    """All the steps of a leading view's front, and only the large steps of the others'."""
    slack = 1.5 if annealer.view.wide else 1.0
    for size in annealer.front(LEAST_GAIN if annealer.unexplained <= slack * least_unexplained else 0.3):
        model = annealer.archive[size]
        expr = annealer.formula(model)
        error = annealer.left_by(expr) * (RISK_FACTOR if model["risky"][: model["count"]].any() else 1)
        if error < math.inf:
            yield Entry(annealer.likely_size(model), error, expr)


def _thinned(entries: Sequence[Entry], gain: float) -> list[Expr]:
    kept, least = [], math.inf
    for entry in entries:
        if entry.error < least * (SHORT_SLACK if entry.size <= SHORT else 1 - gain):
            kept.append(entry.expr)
            least = min(least, entry.error)
    return kept


def shortlist(annealers: Sequence[Annealer], most: int) -> list[Expr]:
    """About `most` sums that look good on y before any refit."""
    least = min((annealer.unexplained for annealer in annealers), default=1.0)
    entries = sorted(
        (entry for each in annealers for entry in _entries(each, least)), key=lambda entry: entry[:2]
    )
    gain = LEAST_GAIN
    while len(kept := _thinned(entries, gain)) > most and gain <= 0.5:
        gain *= 1.5
    return [kept[i] for i in np.unique(np.linspace(len(kept) - 1, 0, min(most + 2, len(kept))).astype(int))]


def plain_product(products: Annealer) -> list[Expr]:
    """The inputs' best powers, rounded to halves. It is the shortest product, which no sum can hold."""
    features, surrogate = products.features, products.surrogate
    _, *exponents = coefficients_of(surrogate, products.archive[1])[0]
    powers = [
        power_of(features, features.symbols[j], plain, len(surrogate.weights))
        for j, exponent in zip(surrogate.logged.tolist(), exponents, strict=True)
        if (plain := round(2 * exponent) / 2)
    ]
    start: Expr = Number(1.001 * surrogate.unit)
    return [reduce(partial(call, MUL), powers, start)] if powers else []


def likely_laws(annealers: Sequence[Annealer], problem: Problem, most: int) -> list[Expr]:
    """The narrow views' favourites that describe all rows best. Noise hides their lead on a sample."""
    found = []
    for annealer in (each for each in annealers if not each.view.wide):
        for model in annealer.favourites():
            expr = annealer.formula(model)
            error = problem.errors_under([problem.loss], expr)[0]
            found.append((problem.count / 2 * np.log(error) + annealer.likely_nats(model), expr))
    return [expr for nats, expr in sorted(found, key=lambda pair: pair[0])[:most] if nats < math.inf]
