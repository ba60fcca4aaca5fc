"""How a law's rows are weighed: by additive noise, by noise that grows with the prediction, or by a loss."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from symtask.algorithms.laws.family import Family
from symtask.arrays import Integers
from symtask.fitting.losses import loss_for
from symtask.fitting.outliers import gross_errors
from symtask.fitting.pooled import Part, Pool, PooledFit

# Additive noise is the safer guess, since it neglects no large value. So noise that is relative down to
# each knee must gain some nats, and so many more a row.
RELATIVE_NATS, KNEES = 3.0, {1.0: 0.05, 0.3: 0.3, 0.1: 0.5, 0.02: 0.7}


def _refit(fitted: PooledFit, pool: Pool, family: Family) -> PooledFit:
    bounds = family.bounds(fitted.count)
    other = PooledFit.start(pool, fitted.code, fitted.values, fitted.own, bounds, fitted.mixture.choices)
    other.settle(2, decide=True)
    return other


def shape_nats(pool: Pool) -> float:
    return (
        0.0 if pool.knee == math.inf else RELATIVE_NATS + KNEES[pool.knee] * float(pool.joined.weights.sum())
    )


def gross_rows(family: Family, fitted: PooledFit) -> list[Integers]:
    """Each task's gross errors under a law that was fitted to all the family's tasks."""
    datasets, parts = family.datasets, []
    for dataset in datasets:
        parts.append(Part(family.features.of(dataset.columns), dataset.target, dataset.weights))
    whole = Pool(parts)
    f = PooledFit.start(
        whole, fitted.code, fitted.values, fitted.own, family.bounds(fitted.count), fitted.mixture.choices
    ).predictions()
    # Tasks may differ in size and in noise, but one bad row must not pass for a noisy task.
    misses = np.split(np.abs(whole.joined.target - f), whole.starts[1:-1])
    typical = np.array([np.median(each) for each in misses])
    scales = np.repeat(np.maximum(typical, np.median(typical)) + 1e-300, np.diff(whole.starts))
    rows = gross_errors(whole.joined.target, f, scales)
    own = [rows[(start <= rows) & (rows < end)] - start for start, end in pairwise(whole.starts)]
    return [
        each if 3 * len(each) < dataset.rows else each[:0]
        for each, dataset in zip(own, datasets, strict=True)
    ]


def under_loss(fitted: PooledFit, family: Family, rounds: int) -> PooledFit:
    """The law refitted under the user's loss, by reweighting."""
    for attempt in range(rounds):
        pilot, target = fitted.predictions(), fitted.pool.joined.target
        loss, smoothing = loss_for(family.loss, target, target - pilot), max(0.6**attempt, 0.02)
        fitted = _refit(fitted, Pool(fitted.pool.parts, math.inf, pilot, loss, smoothing), family)
    return fitted


def best_noise_shape(fitted: PooledFit, family: Family) -> PooledFit:
    """The law refitted under the shape of noise that describes its residuals best."""
    if family.loss != "auto":
        return fitted if family.loss == "squared" else under_loss(fitted, family, 1)
    best = fitted if fitted.pool.pilot is None else _refit(fitted, Pool(fitted.pool.parts), family)
    last = fitted
    for knee in KNEES:
        before = last.nats if last is not fitted else math.inf
        last = _refit(last, replace(fitted.pool, knee=knee, pilot=last.predictions()), family)
        if not last.nats < before:
            break
        if last.nats + shape_nats(last.pool) < best.nats + shape_nats(best.pool):
            best = last
    return best
