"""Formulas that lean a little on many inputs. On few noisy rows they predict better than any chosen few."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.objective import Objective
from symtask.algorithms.cooperative.selection.refit import Refitter
from symtask.arrays import Floats
from symtask.expressions.operators import ADD, CONSTANT, LOG, MUL, SQRT
from symtask.expressions.postfix import encode
from symtask.expressions.tree import Call, Expr, Number, Symbol, call, size
from symtask.fitting.constants.ridge import Ridge, ridge
from symtask.fitting.problem import Fitted
from symtask.fitting.score import Score

# With more rows than this for each input there is little to shrink, and with more unknowns it is too slow.
MOST_ROWS_PER_INPUT, MOST_ROWS, MOST_UNKNOWNS = 200, 4000, 250
# What it costs to say that the model is of this kind.
KIND_NATS = 0.5
# With fewer rows, an input that was never 0 may yet be, and has a root instead of a logarithm.
SKEWED, LEAST_ROWS_FOR_LOGS = 0.8, 50


class Shrunk(NamedTuple):
    terms: Sequence[Expr]
    fit: Ridge

    @property
    def price(self) -> float:
        """For being of this kind, and for evening out the inputs if it does."""
        return KIND_NATS + math.log(2) * any(isinstance(term, Call) for term in self.terms)

    @property
    def sums(self) -> list[Expr]:
        sums: list[Expr] = []
        for offset, *slopes in self.fit.coefficients.tolist():
            parts: list[Expr] = [
                call(MUL, Number(c), term) for c, term in zip(slopes, self.terms, strict=True) if c
            ]
            sums.append(reduce(partial(call, ADD), [*parts, Number(offset)]))
        return sums


def _skewness(line: Floats) -> float:
    scores = (line - line.mean()) / line.std()
    return float(np.mean(scores**3))


def _evened(name: str, line: Floats, operators: frozenset[int]) -> tuple[Expr, Floats]:
    """An input with a long tail to the right, under the function that pulls it in."""
    op, function = (LOG, np.log) if line.min() > 0 and len(line) >= LEAST_ROWS_FOR_LOGS else (SQRT, np.sqrt)
    is_skewed = line.min() >= 0 and len(np.unique(line)) > 2 and _skewness(line) > SKEWED
    return (call(op, Symbol(name)), function(line)) if is_skewed and op in operators else (Symbol(name), line)


def shrunk_models(refitter: Refitter, target: Floats, weights: Floats, max_size: int) -> Iterator[Shrunk]:
    """On the inputs as they are, and with the skewed ones evened out. The rows are the tidy sample."""
    features, outputs = refitter.features.base, 1 if target.ndim == 1 else len(target) - 1
    if not refitter.tuning.shrinkage or features.rows > min(MOST_ROWS, MOST_ROWS_PER_INPUT * features.plain):
        return
    lines = features.tidy_columns[: features.plain, : len(weights)]
    varying = {
        name: line for name, line in zip(features.names, lines, strict=False) if np.ptp(line[weights > 0])
    }
    would_overflow = np.abs(np.log10(features.scales)).max() > 100
    # A number's one slope is better left as least squares has it.
    if (
        len(varying) < (2 if target.ndim == 1 else 1)
        or len(varying) * outputs > MOST_UNKNOWNS
        or would_overflow
    ):
        return
    plain: list[tuple[Expr, Floats]] = [(Symbol(name), line) for name, line in varying.items()]
    evened = [_evened(name, line, refitter.operators) for name, line in varying.items()]
    for pairs in {tuple(term for term, _ in pairs): pairs for pairs in (plain, evened)}.values():
        terms, values = zip(*pairs, strict=True)
        sizes = np.cumsum(sorted((size(term) + 3 for term in terms), reverse=True))
        most = min(int(np.sum(sizes < max_size)), int(weights.sum()) - 2)
        if most > 0:
            yield Shrunk(terms, ridge(np.array(values), target, weights, most))


def shrunk_fits(refitter: Refitter, objective: Objective) -> Iterator[Fitted]:
    problem, target = objective.tidy_problem, objective.tidy_problem.target
    if objective.option not in ("auto", "squared", "logistic") or not np.ptp(target):
        return
    target = np.array([1 - target, target]) if objective.classifies else target
    for model in shrunk_models(refitter, target, problem.weights, refitter.max_size):
        code, used = encode(model.sums[0], problem.names), model.fit.coefficients[0, 1:] != 0
        fitted = problem.fit_code(code, np.flatnonzero(code["op"] == CONSTANT), tries=0)
        if fitted and used.any() and refitter.is_allowed(fitted):
            prior = np.diag(np.append(model.fit.precisions[used] / problem.scale**2, 0.0))
            # Its evidence is known as a whole. What the residuals do not account for is the constants' part.
            residuals, evidence = fitted.score.residuals, objective.constant.nats - model.fit.gain
            score = Score(residuals, constants=evidence - residuals, choices=model.price)
            yield replace(fitted, curvature=fitted.curvature + prior, score=score, shrunk=True)
