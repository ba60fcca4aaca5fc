"""Telling a gross error, such as a slipped decimal point, from a real extreme."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from symtask.arrays import Flags, Floats, Integers
from symtask.data.tasks.dataset import Dataset
from symtask.fitting.gross_errors.support import (
    MOST_OTHER_GROUPS,
    NEIGHBOURS,
    Misses,
    is_supported,
    local_medians,
    nearest_rows,
)

LEAST_ROWS, MOST_SHARE = 10, 0.05
# Among more rows no single one bends a formula.
MOST_BENDING_ROWS = 2000
# A heavy tail thins out gradually. Gross errors stand apart: this many times as far out as the next row,
# and as the median row.
GAP, DISTANCE = 4.0, 15.0
# A miss under this share of the typical target's distance from the median is never gross.
LEAST_MISS = 0.02
# A row can bear out a gross miss if its own is this many times the median one, and this share of the gross.
CLEAR_MISS, CLEAR_SHARE = 5.0, 0.1
# The other rows cannot speak for one that is this share of their range beyond them.
REMOTE = 0.25


def gross_misses(y: Floats, f: Floats, scales: Floats) -> Integers:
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


def by_task(rows: Integers, datasets: Sequence[Dataset]) -> list[Integers]:
    """From places among all the tasks' rows end to end."""
    starts = np.cumsum([0, *(dataset.rows for dataset in datasets)])
    return [rows[(start <= rows) & (rows < end)] - start for start, end in pairwise(starts)]


def _signs(misses: Floats, gross: float) -> Floats:
    """`misses` are in units of the median one."""
    return np.asarray(np.sign(misses) * (np.abs(misses) > max(CLEAR_MISS, CLEAR_SHARE * gross)))


def _in_medians(misses: Floats) -> Floats:
    """On exact rows the median miss is rounding, or nothing."""
    sizes = np.abs(misses := np.nan_to_num(misses))
    return np.asarray(misses / max(float(np.median(sizes)), 1e-3 * sizes.max(), 1e-300))


def _without_formula(datasets: Sequence[Dataset], gross: float) -> list[Misses]:
    return [Misses(each, _signs(_in_medians(each.target - local_medians(each)), gross)) for each in datasets]


def _judged(
    datasets: Sequence[Dataset], f: Floats, scales: Floats, relatives: Sequence[Dataset]
) -> Iterator[tuple[Integers, Flags]]:
    """Each task's gross misses, and which of them other rows bear out."""
    y = np.concatenate([dataset.target for dataset in datasets])
    measured = np.flatnonzero(np.concatenate([dataset.measured for dataset in datasets]))
    suspects, tasks = measured[gross_misses(y[measured], f[measured], scales[measured])], []
    if len(suspects):
        misses = np.nan_to_num((y - f) / scales)
        misses /= max(np.median(np.abs(misses[measured])), 1e-3 * np.abs(misses[suspects]).min())
        gross = float(np.abs(misses[suspects]).min())
        signs = np.split(_signs(misses, gross), np.cumsum([dataset.rows for dataset in datasets])[:-1])
        tasks = [*map(Misses, datasets, signs, strict=True), *_without_formula(relatives, gross)]
    for k, rows in enumerate(by_task(suspects, datasets)):
        yield (
            rows,
            is_supported(tasks[k], rows, tasks[:k] + tasks[k + 1 :], len(suspects))
            if len(rows)
            else rows > 0,
        )


def gross_errors(
    datasets: Sequence[Dataset], f: Floats, scales: Floats, relatives: Sequence[Dataset] = ()
) -> list[Integers]:
    """Each task's gross misses that no other row bears out. `f` and `scales` have all their rows end to end.

    `relatives` are further groups, which the formula was not fitted to.
    """
    return [rows[~supported] for rows, supported in _judged(datasets, f, scales, relatives)]


def local_suspects(dataset: Dataset, relatives: Sequence[Dataset]) -> Integers:
    """The gross errors that the rows' neighbours show, with no formula."""
    if not LEAST_ROWS <= dataset.rows <= MOST_BENDING_ROWS:
        return np.zeros(0, np.int64)
    return gross_errors([dataset], local_medians(dataset), dataset.importance**-0.5, relatives)[0]


def supported_misses(dataset: Dataset, f: Floats, scales: Floats, relatives: Sequence[Dataset]) -> Integers:
    [(rows, supported)] = _judged([dataset], f, scales, relatives)
    return rows[supported]


def are_typos(
    dataset: Dataset, f: Floats, scales: Floats, rows: Integers, relatives: Sequence[Dataset]
) -> Flags:
    """For rows that a formula spent a term on, and the predictions `f` of one that was fitted without them.

    Such a row need not stand as far out. But it is real if it only carries on the others' rise or fall, or
    lies where they cannot speak for it.
    """
    y, others = dataset.target, np.delete(dataset.columns, rows, axis=1)
    misses, nearest = _in_medians((y - f) / scales), nearest_rows(dataset, rows, NEIGHBOURS)
    carries_on = np.zeros(len(rows), bool)
    for side in (1, -1):
        carries_on |= np.all([side * (each[rows, None] - each[nearest]) > 0 for each in (f, y)], axis=(0, 2))
    beyond = np.abs(dataset.columns[:, rows].T - (others.min(axis=1) + others.max(axis=1)) / 2)
    is_remote = np.any(beyond > (0.5 + REMOTE) * np.ptp(others, axis=1), axis=1)
    gross = float(np.abs(misses[rows]).max())
    supported = is_supported(
        Misses(dataset, _signs(misses, gross)), rows, _without_formula(relatives, gross), len(rows)
    )
    return np.asarray((np.abs(misses[rows]) > DISTANCE / 2) & ~carries_on & ~is_remote & ~supported)


def relatives_in(datasets: Sequence[Dataset]) -> list[list[Dataset]]:
    """For each task, some of the others that repeat its experiment."""
    families: dict[str, list[Dataset]] = {}
    for dataset in datasets:
        families.setdefault(dataset.family, []).append(dataset)
    return [
        [other for other in families[dataset.family][:MOST_OTHER_GROUPS] if other is not dataset]
        for dataset in datasets
    ]
