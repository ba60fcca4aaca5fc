"""Formulas that lean a little on many inputs. On few noisy rows they predict better than any chosen few."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import combinations, compress
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.objective import Objective
from symtask.algorithms.cooperative.selection.refit import Refitter
from symtask.arrays import Floats
from symtask.expressions.operators import ADD, LOG, MUL, SQRT, SQUARE
from symtask.expressions.postfix import encode
from symtask.expressions.sums import summed
from symtask.expressions.tree import Call, Expr, Number, Symbol, call, size, symbols
from symtask.fitting.constants.places import shortest_within
from symtask.fitting.constants.ridge import Ridge, ridge
from symtask.fitting.problem import Fitted
from symtask.fitting.score import Score

# With more rows than this for each input there is little to shrink, and with more unknowns it is too slow.
MOST_ROWS_PER_INPUT, MOST_ROWS, MOST_UNKNOWNS = 200, 4000, 250
# What it costs to say that the model is of this kind.
KIND_NATS, CURVED_NATS = 0.5, 1.5
# With fewer rows, an input that was never 0 may yet be, and has a root instead of a logarithm.
SKEWED, LEAST_ROWS_FOR_LOGS = 0.8, 50
# Squares, and products of the leading inputs, are expected to vary this much beside the inputs themselves.
CURVED_WIDTH, MOST_INTERACTING, MOST_CURVED_INPUTS = 0.3, 6, 20


type Term = tuple[Expr, Floats]


def _times(factor: float, term: Expr) -> Expr:
    if isinstance(term, Call) and term.op == MUL:
        return call(MUL, _times(factor, term.args[0]), term.args[1])
    return call(MUL, Number(factor), term)


class Shrunk(NamedTuple):
    terms: Sequence[Expr]
    fit: Ridge
    price: float  # for being of its kind

    @property
    def sums(self) -> list[Expr]:
        sums: list[Expr] = []
        for offset, *slopes in self.fit.coefficients.tolist():
            parts: list[Expr] = [_times(c, term) for c, term in zip(slopes, self.terms, strict=True) if c]
            sums.append(reduce(partial(call, ADD), [*parts, Number(offset)]))
        return sums


def _skewness(line: Floats) -> float:
    scores = (line - line.mean()) / line.std()
    return float(np.mean(scores**3))


def _evened(name: str, line: Floats, operators: frozenset[int]) -> Term:
    """An input with a long tail to the right, under the function that pulls it in."""
    op, function = (LOG, np.log) if line.min() > 0 and len(line) >= LEAST_ROWS_FOR_LOGS else (SQRT, np.sqrt)
    is_skewed = line.min() >= 0 and len(np.unique(line)) > 2 and _skewness(line) > SKEWED
    return (call(op, Symbol(name)), function(line)) if is_skewed and op in operators else (Symbol(name), line)


def _independent(terms: Sequence[Term]) -> list[Term]:
    """Without those that earlier ones add up to, as the last of a column's labels."""
    lines = np.array([line - line.mean() for _, line in terms])
    if len(terms) >= lines.shape[1]:
        return list(terms)
    novelties = np.abs(np.diag(np.linalg.qr((lines / np.abs(lines).max(axis=1)[:, None]).T, mode="r")))
    return [term for term, novelty in zip(terms, novelties, strict=True) if novelty > 1e-9]


def _bends(terms: Sequence[Term], slopes: Floats, weights: Floats) -> list[Term]:
    """Each term's square, and the products of the leading ones, about round numbers near their means."""
    centred: list[Term] = []
    for term, line in terms:
        is_binary = len(np.unique(line)) == 2  # an indicator only switches a term
        centre = (
            0.0 if is_binary else shortest_within(float(np.average(line, weights=weights)), 0.2 * line.std())
        )
        centred.append((summed([term, Number(-centre)]) if centre else term, line - centre))
    leading = np.sort(
        np.argsort(-slopes * [line.std() for _, line in terms], kind="stable")[:MOST_INTERACTING]
    )
    squares = [(call(SQUARE, term), line**2) for term, line in centred if len(np.unique(line)) > 2]
    pairs = combinations([centred[j] for j in leading], 2)
    products = [(call(MUL, one, other), ones * others) for (one, ones), (other, others) in pairs]
    varying = [(term, line) for term, line in (*squares, *products) if np.ptp(line[weights > 0])]
    return _independent([*terms, *varying])[len(terms) :]


def shrunk_models(refitter: Refitter, target: Floats, weights: Floats, max_size: int) -> Iterator[Shrunk]:
    """On the tidy sample's inputs as they are, with the skewed ones evened out, and with bends."""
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
    plain = _independent([(Symbol(name), line) for name, line in varying.items()])
    evened = [_evened(symbols(term)[0], line, refitter.operators) for term, line in plain]

    def model(pairs: Sequence[Term], bends: Sequence[Term], price: float) -> Shrunk:
        terms, values = zip(*pairs, *bends, strict=True)
        widths = np.repeat([1.0, CURVED_WIDTH], [len(pairs), len(bends)])
        # With a coefficient and a sign. Each term also needs a row, and two must be to spare.
        sizes = np.maximum([size(term) + 3 for term in terms], (max_size - 1) / (weights.sum() - 1.99))
        return Shrunk(terms, ridge(np.array(values), target, weights, widths, sizes, max_size - 1), price)

    kinds = [(plain, KIND_NATS)] + [(evened, KIND_NATS + math.log(2))] * any(
        isinstance(term, Call) for term, _ in evened
    )
    linear = [(model(pairs, (), price), pairs) for pairs, price in kinds if weights.sum() >= 3]
    yield from (each for each, _ in linear)
    may_curve = refitter.tuning.curved_shrinkage and {MUL, SQUARE} <= refitter.operators
    if linear and may_curve and 1 < len(plain) <= MOST_CURVED_INPUTS:
        best, pairs = max(linear, key=lambda each: each[0].fit.gain)
        bends = _bends(pairs, np.abs(best.fit.coefficients[:, 1:]).max(axis=0), weights)
        if bends and (len(pairs) + len(bends)) * outputs <= MOST_UNKNOWNS:
            yield model(pairs, bends, best.price + CURVED_NATS)


def shrunk_fits(refitter: Refitter, objective: Objective) -> Iterator[Fitted]:
    problem, target = objective.tidy_problem, objective.tidy_problem.target
    if objective.option not in ("auto", "squared", "logistic") or not np.ptp(target):
        return
    target = np.array([1 - target, target]) if objective.classifies else target
    for model in shrunk_models(refitter, target, problem.weights, refitter.max_size):
        code, used = encode(model.sums[0], problem.names), model.fit.coefficients[0, 1:] != 0
        # A term's coefficient is its first node, and the offset follows the last term.
        lengths = [len(encode(term, problem.names)) + 3 for term in compress(model.terms, used)]
        fitted = problem.fit_code(code, np.maximum(np.cumsum([0, *lengths]) - 1, 0), tries=0)
        if fitted and used.any() and refitter.is_allowed(fitted):
            prior = np.diag(np.append(model.fit.precisions[used] / problem.scale**2, 0.0))
            # Its evidence is known as a whole. What the residuals do not account for is the constants' part.
            residuals, evidence = fitted.score.residuals, objective.constant.nats - model.fit.gain
            score = Score(residuals, constants=evidence - residuals, choices=model.price)
            yield replace(fitted, curvature=fitted.curvature + prior, score=score, shrunk=True)
