"""Which constants the rows leave open, whatever value the solver or the other groups have given them."""

import numpy as np

from symtask.arrays import Flags, Floats
from symtask.data.tasks.dataset import Dataset
from symtask.expressions.program import Program
from symtask.fitting.estimate import Estimate
from symtask.fitting.pooled import PooledFit, invert
from symtask.fitting.problem import root_mean_square

# A constant is not identified if the others can stand in for all but this share of what it does.
LEAST_OWN_EFFECT = 1e-13
MOST_ROWS, FAR_BEYOND = 512, 5.0


def unidentified(fitted: PooledFit) -> Flags:
    """Constants for which others can stand in: by a shift in all tasks, by a factor, or within each task."""

    def is_hidden(information: Floats) -> Flags:
        effects = np.diagonal(information, axis1=-2, axis2=-1)
        variances = np.diagonal(invert(information), axis1=-2, axis2=-1)
        return (variances * effects > 1 / LEAST_OWN_EFFECT) | (effects == 0)

    informations, own = fitted.informations(), fitted.own
    factors = np.where(own & (fitted.fit.roles["sign"] == 0), fitted.fit.values[:-1], 1.0)
    hidden = is_hidden(informations.sum(axis=0))
    hidden |= is_hidden(np.sum(informations * factors[:, None] * factors[..., None], axis=0))
    hidden[own] |= is_hidden(informations[np.ix_(np.ones(len(factors), bool), own, own)]).all(axis=0)
    return hidden


def errors_without_prior(fitted: PooledFit, shared: Floats, given: Floats) -> Floats:
    """(tasks, constants), on the natural scale: what the rows say of each constant, without its own prior.

    `shared` is the covariance of the shared unknowns, and `given` that of each task's own given those.
    """
    own_precisions = 1 / np.diagonal(given, axis1=1, axis2=2) - fitted.fit.roles["prior_precision"]
    variances = np.where(fitted.own, 1 / np.maximum(own_precisions, 0.0), np.diag(shared))
    return np.asarray(
        np.sqrt(variances) * np.where(fitted.fit.roles["sign"] == 0, 1, abs(fitted.values[:-1]))
    )


def undetermined(estimate: Estimate, errors: Floats, dataset: Dataset) -> tuple[str, ...]:
    """The constants whose errors exceed their size, unless all of those are merely near zero.

    One is that if twice its error moves the predictions along a straight line. If the error is far beyond
    its size, they must also move by less than the target.
    """
    vague = np.flatnonzero(~(errors <= np.abs(estimate.values))).tolist()
    program, rows = Program((estimate.form,)), slice(None, None, 1 + dataset.rows // MOST_ROWS)
    count = len(dataset.target[rows])

    def predictions(j: int, shift: float) -> Floats:
        values = estimate.values + np.where(np.arange(len(errors)) == j, shift, 0.0)
        lines = dict(zip(dataset.inputs, dataset.columns[:, rows], strict=True))
        lines |= {name: np.full(count, value) for name, value in zip(estimate.names, values, strict=True)}
        return np.asarray(program.evaluate(np.array([lines[name] for name in program.inputs]))[0])

    def is_near_zero(j: int) -> bool:
        down, middle, up = (predictions(j, steps * errors[j] if steps else 0.0) for steps in (-2, 0, 2))
        reach = (
            root_mean_square(dataset.target) if errors[j] > FAR_BEYOND * abs(estimate.values[j]) else np.inf
        )
        bend, change = np.linalg.norm([up + down - 2 * middle, up - down], axis=1) / np.sqrt(count)
        return bool(bend < change / 4 < reach)

    return () if all(map(is_near_zero, vague)) else tuple(estimate.names[j] for j in vague)
