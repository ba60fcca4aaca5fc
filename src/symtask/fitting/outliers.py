"""Telling a gross error, such as a slipped decimal point, from a real extreme."""

import numpy as np

from symtask.arrays import Floats, Integers

LEAST_ROWS, MOST_SHARE = 10, 0.05
# A heavy tail thins out gradually. Gross errors stand apart: this many times as far out as the next row,
# and as the median row.
GAP, DISTANCE = 4.0, 15.0
# A miss under this share of the typical target's distance from the median is never gross.
LEAST_MISS = 0.02


def gross_errors(y: Floats, f: Floats, scales: Floats) -> Integers:
    """The few rows, if any, that miss by far more than all others, both in `scales` and relative to f."""
    rows = len(y)
    misses = np.nan_to_num(np.abs(y - f) / scales, nan=0.0)
    most = 1 + int(MOST_SHARE * rows) if rows >= LEAST_ROWS else 0
    worst = np.argpartition(-misses, most)[: most + 1]
    worst = worst[np.argsort(-misses[worst], kind="stable")]
    least = max(DISTANCE * np.median(misses), LEAST_MISS * np.median(np.abs(y - np.median(y)) / scales))
    apart = np.flatnonzero((misses[worst[:-1]] > GAP * misses[worst[1:]]) & (misses[worst[:-1]] > least))
    if not len(apart):
        return worst[:0]
    suspects, others = worst[: apart[-1] + 1], np.delete(np.arange(rows), worst[: apart[-1] + 1])
    # Where most rows share one value, the rare others are the signal.
    if np.mean(y[others] == np.median(y[others])) > 0.5:
        return worst[:0]
    # Noise that grows with the prediction makes a large miss ordinary where the prediction is large.
    growth = np.maximum(
        np.abs(f[suspects])
        / scales[suspects]
        / (np.quantile(np.abs(f[others]) / scales[others], 0.95) + 1e-300),
        1.0,
    )
    return np.sort(suspects[misses[suspects] / growth > GAP * misses[others].max()])
