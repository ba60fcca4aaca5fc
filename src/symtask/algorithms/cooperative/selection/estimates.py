"""What the formulas of one task's front need for their prediction intervals."""

import math
from collections.abc import Sequence
from itertools import islice

import numpy as np

from symtask.algorithms.cooperative.objective import Objective
from symtask.expressions.postfix import decode
from symtask.expressions.tree import Symbol
from symtask.fitting.estimate import Estimate, fresh_names
from symtask.fitting.losses import Pointwise, Proportional
from symtask.fitting.noise import Noise
from symtask.fitting.pooled import invert
from symtask.fitting.problem import Fitted, Problem, root_mean_square
from symtask.fitting.uncertainty.residuals import as_least_squares, noise_correction, noise_for


def _estimate(objective: Objective, problem: Problem, fitted: Fitted, rounded: Fitted) -> Estimate:
    features, loss, measured = objective.features, problem.loss, objective.dataset.measured
    names = tuple(islice(fresh_names(features.column_names), len(fitted.slots)))
    form = decode(fitted.code, list(map(Symbol, fitted.names)), list(map(Symbol, names)))
    degrees = max(problem.count * measured.mean() - len(names), 1.0)
    curvature, error = fitted.curvature, fitted.error
    noise = Noise(math.sqrt(error / degrees) * problem.scale, 0.0, degrees)
    if loss:
        y, f, weights = problem.target, problem.predictions(fitted.code), problem.weights
        if isinstance(loss, Proportional):
            level = math.sqrt(weights @ ((y - f) / np.hypot(loss.knee, f)) ** 2 / degrees)
            noise = Noise(level * loss.knee, level, degrees)
        elif isinstance(loss, Pointwise):
            met = len(names) + int(np.sum(~measured))
            squares = as_least_squares(loss, y, f, weights, weights**-0.5, met)
            curvature, error = problem.curvature_for(fitted, *squares)
            noise = noise_for(loss, root_mean_square(y - f) * np.any(y != f), y, degrees)
    rest = np.zeros(len(names)), invert(curvature) * error / degrees, noise, rounded.values
    return Estimate(features.in_user_names(form), names, fitted.values, *rest)


def estimates_of(
    objective: Objective, problem: Problem, fits: Sequence[Fitted], rounded: Sequence[Fitted], chosen: int
) -> tuple[Estimate, ...]:
    """Only the chosen formula's residuals are mostly noise, so the others take its profile."""
    estimates = [_estimate(objective, problem, *pair) for pair in zip(fits, rounded, strict=True)]
    kept, shares = (
        [objective.dataset.without(objective.outliers)],
        [len(each.slots) / problem.count for each in fits],
    )
    best = noise_correction([estimates[chosen]], kept, problem.loss, shares[chosen])
    return tuple(
        (best if k == chosen else noise_correction([each], kept, problem.loss, shares[k], best)).applied(each)
        for k, each in enumerate(estimates)
    )
