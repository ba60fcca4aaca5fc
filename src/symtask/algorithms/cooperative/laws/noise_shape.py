"""How a law's rows are weighed: by additive noise, by noise that grows with the prediction, or by a loss."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from symtask.algorithms.cooperative.laws.family import Family
from symtask.fitting.losses import Loss, Pointwise, loss_for
from symtask.fitting.noise_shape import best_shape, knees_for
from symtask.fitting.pooled import Pool, PooledFit
from symtask.fitting.uncertainty.calibration import NOISE_PRIOR_ROWS
from symtask.fitting.uncertainty.residuals import as_least_squares

LOSS_ROUNDS = 20


def _refit(fitted: PooledFit, pool: Pool, family: Family) -> PooledFit:
    other = family.restarted(fitted, pool)
    other.settle(2, decide=True)
    return other


def under_loss(fitted: PooledFit, family: Family, rounds: int) -> PooledFit:
    """The law refitted under the user's loss, by reweighting."""
    for attempt in range(rounds):
        pilot, target = fitted.predictions(), fitted.pool.joined.target
        loss, smoothing = loss_for(family.loss, target, target - pilot), max(0.6**attempt, 0.02)
        fitted = _refit(fitted, Pool(fitted.pool.parts, math.inf, pilot, loss, smoothing), family)
    return fitted


def finished_under_loss(fitted: PooledFit, family: Family) -> tuple[PooledFit, Loss | None]:
    """At the loss's optimum, and on rows for which least squares tells how well the constants are known."""
    if family.loss in ("auto", "squared"):
        return fitted, None
    fitted = under_loss(fitted, family, LOSS_ROUNDS)
    pool, f = fitted.pool, fitted.predictions()
    if not isinstance(pool.loss, Pointwise) or pool.loss.power:
        return fitted, pool.loss
    y, weights = pool.joined.target, pool.joined.weights
    rows, tallies = np.diff(pool.starts), fitted.mixed.tallies
    misses = np.abs(y - f) * np.sqrt(weights)
    levels = np.repeat(
        (pool.by_task(misses) + NOISE_PRIOR_ROWS * misses.mean()) / (rows + NOISE_PRIOR_ROWS), rows
    )
    met = int(tallies["used"].sum()) + sum(int(np.sum(~each.measured)) for each in family.datasets)
    target, weights = as_least_squares(pool.loss, y, f, weights, levels / np.sqrt(weights), met)
    weights = weights * np.repeat(tallies["count"] / pool.by_task(weights), rows)
    parts = [
        part._replace(target=target[start:end], weights=weights[start:end])
        for part, (start, end) in zip(pool.parts, pairwise(pool.starts), strict=True)
    ]
    return _refit(fitted, Pool(parts), family), pool.loss


def best_noise_shape(fitted: PooledFit, family: Family) -> PooledFit:
    """The law refitted under the shape of noise that describes its residuals best."""
    if family.loss != "auto":
        return fitted if family.loss == "squared" else under_loss(fitted, family, 1)
    if any(dataset.sigma is not None for dataset in family.datasets):
        return fitted
    pool = fitted.pool

    def refit(last: PooledFit, knee: float) -> PooledFit:
        return _refit(last, replace(pool, knee=knee, pilot=last.predictions()), family)

    additive = fitted if pool.pilot is None else _refit(fitted, Pool(pool.parts), family)
    knees = knees_for(pool.joined.target / np.repeat(pool.sizes, np.diff(pool.starts)))
    return best_shape(additive, knees, refit, lambda each: each.nats, pool.observations)
