"""From one front for each class against the rest to a front of models for all the classes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
lazy from scipy.optimize import minimize
lazy from scipy.special import log_softmax

from symtask.algorithms.cooperative.selection.front import Finished
from symtask.algorithms.cooperative.selection.refit import Refitter
from symtask.algorithms.cooperative.selection.shrinkage import shrunk_models
from symtask.algorithms.protocol import Front
from symtask.arrays import Floats, Integers
from symtask.data.tasks.dataset import Dataset
from symtask.expressions.algebra.simplify import simplify
from symtask.expressions.operators import ADD, MUL, SUB
from symtask.expressions.program import Program
from symtask.expressions.tree import Call, Expr, Number, Symbol, call, postorder, size
from symtask.fitting.estimate import fresh_names, with_numbers

MOST_MODELS = 6
# Rows' worth of doubt in the labels, which keeps the score of a class with no rows finite.
DOUBT = 0.1
# How many rows' worth of evidence it takes to move a class's score from what it was against the rest.
PRIOR_STRENGTH = 2.0


def _calibration(scores: Floats, labels: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """A factor and an offset for each class's score that make their softmax likeliest."""
    classes = len(scores)
    truth = labels == np.arange(classes)[:, None]

    def cost(change: Floats) -> tuple[float, Floats]:
        logs = log_softmax((1 + change[:classes, None]) * scores + change[classes:, None], axis=0)
        slopes = (np.exp(logs) - truth) * weights
        prior = PRIOR_STRENGTH * change * np.repeat([4.0, 0.5], classes)
        gradient = np.concatenate([np.sum(slopes * scores, axis=1), slopes.sum(axis=1)]) + prior
        return float(prior @ change / 2 - np.sum(logs * truth * weights)), gradient

    change = minimize(cost, np.zeros(2 * classes), jac=True, method="L-BFGS-B").x
    return (1 + change[:classes]).round(1), (change[classes:] - change[classes]).round(1)


def _without_noise(expr: Expr) -> Expr:
    """Products of short decimals are short too, but for the last bit."""
    if isinstance(expr, Call):
        return Call(expr.op, tuple(map(_without_noise, expr.args)))
    return Number(float(f"{expr.value:.14g}")) if isinstance(expr, Number) else expr


def _rescaled(score: Expr, factor: float, offset: float) -> Expr:
    plain = call(ADD, call(MUL, Number(factor), score), Number(offset))
    operators = {node.op for node in postorder(plain) if isinstance(node, Call)}
    return min(_without_noise(simplify(plain, operators=operators)), plain, key=size)


def _scores(program: Program, dataset: Dataset, rows: Integers) -> Floats:
    used = np.array([dataset.inputs.index(name) for name in program.inputs], np.int64)
    return program.evaluate(dataset.columns[np.ix_(used, rows)])


def _joined(programs: Sequence[Program], dataset: Dataset, rows: Integers, weights: Floats) -> Program:
    scores = np.vstack([_scores(program, dataset, rows) for program in programs])
    factors, offsets = _calibration(scores, dataset.target[rows], weights)
    first, *others = (
        _rescaled(each.outputs[0], a, b)
        for each, a, b in zip(programs, factors.tolist(), offsets.tolist(), strict=True)
    )
    name = next(fresh_names(dataset.inputs, "uvw"))
    return Program(tuple(call(SUB, score, Symbol(name)) for score in others), ((name, first),))


def _nats_of_labels(scores: Floats, truth: Floats, weights: Floats) -> float:
    logs = np.vstack([np.zeros(len(weights)), scores])
    return -float(np.sum((logs - np.logaddexp.reduce(logs, axis=0)) * truth * weights))


def join_classes(
    finished: Sequence[Finished], dataset: Dataset, refitter: Refitter, max_size: int | None
) -> Front:
    """Models that take each class's chosen formula, and shorter and longer ones in step.

    A shrunk model of all the classes at once is chosen instead if it describes them better.
    """
    rows, weights = refitter.features.order, refitter.objective.tidy_problem.weights
    fronts = [each.front for each in finished]
    chosen = [front.chosen for front in fronts]
    picks = [[round(share * k) for k in chosen] for share in np.linspace(0, 1, MOST_MODELS - 1)]
    picks.append([len(front.programs) - 1 for front in fronts])
    models: dict[int, Program] = {}
    for number, pick in enumerate(picks):
        programs = [front.programs[k] for front, k in zip(fronts, pick, strict=True)]
        model = _joined(programs, dataset, rows, weights)
        if not models or max(models) < model.size <= (max_size or model.size):
            models[model.size] = model
            if number < MOST_MODELS - 1:
                best = model
    truth = (dataset.target[rows] == np.arange(len(fronts))[:, None]).astype(float)
    truth += (1 / len(fronts) - truth) * DOUBT / weights.sum()
    plain, fitted = (
        _nats_of_labels(_scores(model, dataset, rows), truth, weights)
        for model in (models[min(models)], best)
    )
    # The joined model's residuals take the place of each class's own.
    prices = (replace(each.score, residuals=0.0).nats - each.price_of_a_constant for each in finished)
    gain = plain - fitted - sum(prices)
    size_each = max_size // (len(fronts) - 1) if max_size else refitter.max_size
    for shrunk in () if refitter.checker else shrunk_models(refitter, truth, weights, size_each):
        if shrunk.fit.gain - shrunk.price > gain:
            gain, best = (
                shrunk.fit.gain - shrunk.price,
                Program(tuple(with_numbers(each, {}) for each in shrunk.sums)),
            )
    programs = sorted((models | {best.size: best}).values(), key=lambda model: model.size)
    return Front(tuple(programs), programs.index(best))
