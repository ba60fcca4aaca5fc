"""Fitting a known law's per-task constants to new tasks, with its population as the prior."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from symtask.arrays import Floats, Records
from symtask.data.tasks.dataset import Dataset
from symtask.errors import InputError
from symtask.expressions.postfix import encode
from symtask.fitting.constants.places import round_each
from symtask.fitting.estimate import Estimate, SharedLaw, to_fitted
from symtask.fitting.mixed import UNDECIDED
from symtask.fitting.noise import Noise
from symtask.fitting.pooled import Part, Pool, PooledFit
from symtask.fitting.problem import root_mean_square
from symtask.fitting.solver import COMMON, MEAN_HELD, new_fit
from symtask.fitting.uncertainty.determination import errors_without_prior, undetermined

MOST_EXAMPLES = 8
# The population's noise level counts as this many rows of a new task's.
NOISE_PRIOR_ROWS = 6.0


class Population(NamedTuple):
    code: Records
    roles: Records
    means: Floats  # on the fitted scale, as are the examples
    examples: Floats  # known tasks' constants, to start from
    noise: Noise


def _fit_constants(population: Population, pool: Pool, values: Floats, precisions: Floats) -> PooledFit:
    count = len(population.means)
    fit, mixed = (
        new_fit(len(pool.parts), count, len(population.code)),
        pool.mixed(np.full(count, UNDECIDED)),
    )
    fit.roles[:], fit.values[:], fit.precisions[:] = population.roles, values, precisions
    own = population.roles["column"] != COMMON
    fit.roles["column"][own] = mixed.first_column + np.flatnonzero(own)
    fitted = PooledFit(pool, population.code.copy(), pool.rows(count), fit, mixed)
    picks = np.linspace(0, len(population.examples) - 1, min(MOST_EXAMPLES, len(population.examples)))
    for example in [values, *population.examples[picks.astype(int)]]:
        fitted.restart(example[: len(pool.parts)] if example.ndim > 1 else example, tries=15)
    fit.roles["held"] = MEAN_HELD
    fitted.solve(30, 1e-12)
    return fitted


@np.errstate(all="ignore")
def fit_guests(population: Population, pool: Pool) -> PooledFit:
    """Fit each task of the pool alone, and set its noise level and nats. The population stays as it is."""
    noise, tasks = population.noise, len(pool.parts)
    typical = float(noise.level(np.array(pool.scale)))
    expected = np.full(tasks, (typical / pool.scale) ** 2 + 1e-30)
    fitted = _fit_constants(population, pool, population.means, 1 / expected)
    if noise.relative and noise.scatter.power == 1:
        pilot = np.nan_to_num(fitted.predictions())
        pool = replace(pool, knee=noise.additive / noise.relative / pool.scale, pilot=pilot)
        expected[:] = noise.relative**2
        fitted = _fit_constants(
            population._replace(examples=population.examples[:0]), pool, fitted.fit.values, 1 / expected
        )
    fit, tallies, own = fitted.fit, fitted.mixed.tallies, fitted.own
    spare = np.maximum(tallies["count"] - own.sum(), 0.0)
    variances = np.maximum(
        (fit.errors + NOISE_PRIOR_ROWS * expected) / (spare + NOISE_PRIOR_ROWS), tallies["floor"]
    )
    fit.precisions[:] = 1 / variances
    fitted.solve(10, 1e-12)
    priors, drifts = fit.roles["prior_precision"], fit.values[:-1] - fit.values[-1]
    informations = np.nan_to_num(fitted.informations()[np.ix_(np.ones(tasks, bool), own, own)])
    narrowing = np.linalg.slogdet(np.eye(own.sum()) + informations / priors[own])[1]
    surprise = NOISE_PRIOR_ROWS * (expected / variances - 1 - np.log(expected / variances))
    residuals = fit.errors / variances + tallies["count"] * np.log(variances)
    tallies["nats"] = 0.5 * (residuals + drifts**2 @ priors + narrowing + surprise)
    tallies["used"] = tallies["count"] - spare
    return fitted


@np.errstate(all="ignore")
def calibrate(law: SharedLaw, prior: Estimate, dataset: Dataset) -> tuple[Estimate, float]:
    """A new task's constants, and its nats under the law. `prior` is `law.for_new_group(...)`.

    The dataset's inputs must include the form's.
    """
    own, signs = np.array(law.per_task, bool), prior.signs
    roles = new_fit(1, len(own), 1).roles
    roles["column"], roles["sign"] = np.where(own, 0, COMMON), signs
    roles["prior_precision"] = own / (np.diag(prior.covariance).clip(max=4 * law.spreads**2) + 1e-300)
    ends = np.sort(
        np.where(signs[:, None] == 0, law.bounds, np.log(np.maximum(law.bounds * signs[:, None], 0))), axis=1
    )
    roles["low"], roles["high"] = ends.T
    code = encode(prior.form, dataset.inputs, dict.fromkeys(prior.names, 1.0))
    means = to_fitted(prior.values, signs)
    examples = np.array([to_fitted(known.values, signs) for known in law.estimates.values()])
    weights, known = dataset.importance / dataset.importance.mean(), prior.noise
    # The fit's noise is that of a row of average weight, which is less than the average row's.
    unevenness = math.sqrt(np.mean(1 / weights))
    target = dataset.target - known.scatter.bias * known.level(
        dataset.target
    )  # as the law's loss would fit it
    part = Part(dataset.columns, target, weights * dataset.multiplicity)
    fitted = fit_guests(Population(code, roles, means, examples, known.times(1 / unevenness)), Pool([part]))
    if not np.isfinite(fitted.fit.errors[0]):
        raise InputError(
            f"The law is undefined on some rows of {dataset.name!r}, so it cannot be fitted to them."
        )
    fit, information = fitted.fit, fitted.informations()
    given, follow = fitted.following()
    covariance = given[0] + follow[0] @ law.shared_covariance @ follow[0].T
    spare = float(fitted.mixed.tallies["count"][0] - fitted.mixed.tallies["used"][0])
    found = fitted.pool.noise(0, float(fit.precisions[0]), spare + min(known.degrees, 2 * NOISE_PRIOR_ROWS))
    ratio = root_mean_square(found.level(target)) / root_mean_square(known.level(target))
    sign = known.scatter.sign * bool(np.all(known.scatter.sign * dataset.target >= 0))
    noise = replace(
        known.times(ratio * unevenness), degrees=found.degrees, scatter=known.scatter._replace(sign=sign)
    )
    values = fitted.values[0]
    units = np.where(signs == 0, 1.0, np.abs(values))
    rounded = round_each(
        values, np.sqrt(np.diag(covariance)) * units, units / np.sqrt(np.diag(information[0]))
    )
    estimate = Estimate(
        prior.form, prior.names, values, signs, covariance, noise, np.where(own, rounded, prior.rounded)
    )
    [errors] = errors_without_prior(fitted, law.shared_covariance, given)
    estimate = replace(estimate, undetermined=undetermined(estimate, errors, dataset))
    lawful = law.nearest_lawful(estimate, law.checker.widened([dataset])) if law.checker else estimate
    if not lawful:
        raise InputError(
            f"No constants were found for {dataset.name!r} that meet the constraints on its rows."
        )
    return lawful, float(fitted.task_nats[0])
