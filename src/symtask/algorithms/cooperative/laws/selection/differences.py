"""A constant that the tasks clearly differ in is not left common, however much shorter that would be."""

import numpy as np
lazy from scipy.special import fdtrc

from symtask.algorithms.cooperative.laws.family import Family
from symtask.arrays import Flags
from symtask.fitting.mixed import ALWAYS_OWN, UNDECIDED
from symtask.fitting.pooled import PooledFit
from symtask.fitting.uncertainty.residuals import EXACT_ERROR

SIGNIFICANCE = 0.01
LEAST_SPARE_ROWS = 4


def _unpooled(fitted: PooledFit, family: Family, own: Flags) -> PooledFit:
    """With these constants free in each task, at the same noise levels."""
    bounds, choices = family.bounds(fitted.count), fitted.mixed.choices
    free = PooledFit.start(fitted.pool, fitted.code, fitted.values, own, bounds, choices)
    free.fit.precisions[:] = fitted.fit.precisions
    free.fit.roles["prior_precision"] *= 1e-3
    free.solve(25, 1e-5)
    return free


def _error(fitted: PooledFit) -> float:
    return float(fitted.fit.errors @ fitted.fit.precisions)


def with_real_differences(fitted: PooledFit, family: Family) -> PooledFit:
    """Each common constant faces a likelihood-ratio test, as an F test since the noise is estimated."""
    tasks, choices = len(fitted.pool.parts), fitted.mixed.choices
    common = np.flatnonzero(~fitted.own & (choices == UNDECIDED)).tolist()
    rows = fitted.mixed.tallies["count"].sum()
    spare = rows - fitted.count - (tasks - 1) * (fitted.own.sum() + 1)
    is_exact = fitted.fit.errors.sum() < rows * EXACT_ERROR**2
    if tasks < 2 or not common or spare < LEAST_SPARE_ROWS or is_exact:
        return fitted

    frees = {j: _unpooled(fitted, family, fitted.own | (np.arange(fitted.count) == j)) for j in common}
    j = min(common, key=lambda j: _error(frees[j]))
    gain = _error(_unpooled(fitted, family, fitted.own)) / _error(frees[j]) - 1
    if not fdtrc(tasks - 1, spare, gain * spare / (tasks - 1)) < SIGNIFICANCE:
        return fitted
    choices = np.where(np.arange(fitted.count) == j, ALWAYS_OWN, choices)
    bounds = family.bounds(fitted.count)
    other = PooledFit.start(fitted.pool, fitted.code, frees[j].values, frees[j].own, bounds, choices)
    return with_real_differences(other, family) if other.settle(3, decide=True) < np.inf else fitted
