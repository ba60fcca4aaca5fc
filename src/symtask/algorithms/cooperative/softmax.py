"""From one front for each class against the rest to a front of models for all the classes."""

from collections.abc import Sequence

import numpy as np

from symtask.algorithms.protocol import Front
from symtask.arrays import Floats
from symtask.expressions.operators import ADD, MUL, SUB
from symtask.expressions.program import Program
from symtask.expressions.simplify import simplify
from symtask.expressions.tree import Call, Expr, Number, Symbol, call, postorder, size
from symtask.fitting.estimate import fresh_names
from symtask.tasks.dataset import Dataset

MOST_ROWS, MOST_MODELS = 20_000, 6
# How many rows' worth of evidence it takes to move a class's score from what it was against the rest.
PRIOR_STRENGTH = 2.0


def _calibration(scores: Floats, labels: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """A factor and an offset for each class's score that make their softmax likeliest."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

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


def _joined(programs: Sequence[Program], dataset: Dataset) -> Program:
    rows = np.random.default_rng(0).permutation(dataset.rows)[:MOST_ROWS]
    columns = dict(zip(dataset.inputs, dataset.columns[:, rows], strict=True))
    scores = np.array(
        [
            each.evaluate(np.reshape([columns[name] for name in each.inputs], (-1, len(rows))))[0]
            for each in programs
        ]
    )
    weights = dataset.weights[rows] * (dataset.observations / dataset.weights.sum())
    factors, offsets = _calibration(scores, dataset.target[rows], weights)
    first, *others = (
        _rescaled(each.outputs[0], a, b)
        for each, a, b in zip(programs, factors.tolist(), offsets.tolist(), strict=True)
    )
    name = next(fresh_names(dataset.inputs, "uvw"))
    return Program(tuple(call(SUB, score, Symbol(name)) for score in others), ((name, first),))


def join_classes(fronts: Sequence[Front], dataset: Dataset, max_size: int | None) -> Front:
    """Models that take each class's chosen formula, and shorter and longer ones in step."""
    chosen = [front.chosen for front in fronts]
    picks = [[round(share * k) for k in chosen] for share in np.linspace(0, 1, MOST_MODELS - 1)]
    picks.append([len(front.programs) - 1 for front in fronts])
    models: dict[int, Program] = {}
    best = 0
    for number, pick in enumerate(picks):
        model = _joined([front.programs[k] for front, k in zip(fronts, pick, strict=True)], dataset)
        if not models or max(models) < model.size <= (max_size or model.size):
            models[model.size] = model
            best = len(models) - 1 if number < MOST_MODELS - 1 else best
    return Front(tuple(models.values()), best)
