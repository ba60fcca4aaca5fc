"""Which of the explorers' many sums are worth simplifying and refitting."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.explorer import Explorer
from symtask.algorithms.cooperative.judging import RISK_FACTOR
from symtask.expressions.tree import Expr
from symtask.fitting.problem import Problem

# A longer formula is listed only if it has this much less squared error.
LEAST_GAIN = 0.003
# A refit may gain more for a short formula from another view than its unfitted error shows.
SHORT, SHORT_SLACK = 12, 1.3


class Draft(NamedTuple):
    size: int
    error: float
    expr: Expr


def _drafts(explorer: Explorer, least_unexplained: float) -> Iterator[Draft]:
    """All the steps of a leading view's front, and only the large steps of the others'."""
    slack = 1.5 if explorer.view.wide else 1.0
    for size in explorer.front(LEAST_GAIN if explorer.unexplained <= slack * least_unexplained else 0.3):
        model = explorer.archive[size]
        expr = explorer.formula(model)
        error = explorer.misses(expr)[1] * (RISK_FACTOR if model["risky"][: model["count"]].any() else 1)
        if error < math.inf:
            yield Draft(explorer.likely_size(model), error, expr)


def _thinned(drafts: Sequence[Draft], gain: float) -> list[Expr]:
    kept, least = [], math.inf
    for draft in drafts:
        if draft.error < least * (SHORT_SLACK if draft.size <= SHORT else 1 - gain):
            kept.append(draft.expr)
            least = min(least, draft.error)
    return kept


def best_drafts(explorers: Sequence[Explorer], most: int) -> list[Expr]:
    """About `most` sums that look good on y before any refit."""
    least = min((explorer.unexplained for explorer in explorers), default=1.0)
    drafts = sorted(
        (draft for each in explorers for draft in _drafts(each, least)), key=lambda draft: draft[:2]
    )
    gain = LEAST_GAIN
    while len(kept := _thinned(drafts, gain)) > most and gain <= 0.5:
        gain *= 1.5
    return [kept[i] for i in np.unique(np.linspace(len(kept) - 1, 0, min(most + 2, len(kept))).astype(int))]


def likely_laws(explorers: Sequence[Explorer], problem: Problem, most: int) -> list[Expr]:
    """The narrow views' favourites that describe all rows best. Noise hides their lead on a sample."""
    found = []
    for explorer in (each for each in explorers if not each.view.wide):
        for model in explorer.favourites():
            expr = explorer.formula(model)
            error = problem.errors_under([problem.loss], expr)[0]
            found.append((problem.count / 2 * np.log(error) + explorer.likely_nats(model), expr))
    return [expr for nats, expr in sorted(found, key=lambda pair: pair[0])[:most] if nats < math.inf]
