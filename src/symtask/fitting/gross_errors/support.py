"""Whether other rows bear out a badly missed one: a replicate, a neighbour, its label, another group."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.spatial import KDTree
lazy from scipy.special import bdtrc

from symtask.arrays import Flags, Floats, Integers
from symtask.data.tasks.dataset import Dataset

NEIGHBOURS = 4
# Typos can fall side by side too. Neighbours count if that would happen in fewer tables than this.
COINCIDENCE = 0.125
MOST_OTHER_GROUPS = 24


class Misses(NamedTuple):
    dataset: Dataset
    signs: Floats  # 1 or -1 on the rows that are clearly missed, and 0 on the others


def _ranks(dataset: Dataset) -> Floats:
    """(rows, inputs that vary): distances in these do not depend on units, or on a logarithmic design."""
    lines = (np.unique(line, return_inverse=True)[1] for line in dataset.columns if np.ptp(line))
    return np.array([line / line.max() for line in lines] or [np.zeros(dataset.rows)]).T


def nearest_rows(dataset: Dataset, rows: Integers, count: int) -> Integers:
    """(rows, up to count): the other rows whose inputs are most like each one's, the nearest first."""
    points, count = _ranks(dataset), min(count, dataset.rows - 1)
    found = KDTree(points).query(points[rows], range(1, count + 2), eps=0.5)[1]
    itself_last = np.argsort(found == rows[:, None], axis=1, kind="stable")
    return np.asarray(np.take_along_axis(found, itself_last, axis=1)[:, :count])


def local_medians(dataset: Dataset) -> Floats:
    """A prediction of each row that needs no formula, and that one bad row does not bend."""
    nearest = nearest_rows(dataset, np.arange(dataset.rows), NEIGHBOURS)
    return np.asarray(np.median(dataset.target[nearest], axis=1)) if nearest.size else dataset.target


def _agreeing(levels: Integers, signs: Floats, rows: Integers) -> tuple[Any, Any]:
    """How many other rows of each one's level are missed the same way, and how many others it has."""
    up, down, everyone = (np.bincount(levels, which)[levels[rows]] for which in (signs > 0, signs < 0, None))
    return np.where(signs[rows] > 0, up, down) - 1, everyone - 1


def _by_their_kind(own: Misses, rows: Integers) -> Flags:
    """Half of a row's replicates agree, or half of its label. Nothing can speak against a label's one row."""
    columns = own.dataset.columns
    agreeing, others = _agreeing(np.unique(columns, axis=1, return_inverse=True)[1].ravel(), own.signs, rows)
    found = (others > 0) & (2 * agreeing >= others)
    for line in columns[np.all((columns == 0) | (columns == 1), axis=1)]:
        agreeing, others = _agreeing(line.astype(np.int64), own.signs, rows)
        found |= 2 * agreeing >= others
    return np.asarray(found)


def _neighbourhoods(own: Misses, rows: Integers) -> Iterator[Floats]:
    """The signs of each row's neighbours, the nearest first: along each input, and in all of them."""
    lines = [line for line in own.dataset.columns if np.ptp(line)]
    for line in lines:
        order = np.argsort(line, kind="stable")
        yield np.pad(own.signs[order], 2)[np.argsort(order)[rows, None] + np.array([1, 3, 0, 4])]
    if len(lines) > 1:
        yield own.signs[nearest_rows(own.dataset, rows, 2 * NEIGHBOURS)]


def _at_the_same_place(own: Dataset, rows: Integers, other: Misses) -> Floats:
    spans = np.ptp(own.columns, axis=1)
    ours, theirs = (
        each.T / np.where(spans > 0, spans, np.inf) for each in (own.columns, other.dataset.columns)
    )
    return np.asarray(other.signs[KDTree(theirs).query(ours[rows])[1]])


def is_supported(own: Misses, rows: Integers, others: Sequence[Misses], suspects: int) -> Flags:
    """For some clearly missed rows of one task. `suspects` counts such rows in all the tasks."""
    everyone, signs = np.concatenate([each.signs for each in (own, *others)]), own.signs[rows]
    rates = (np.where(signs > 0, np.sum(everyone > 0), np.sum(everyone < 0)) - 1) / (len(everyone) - 1)

    def chance(around: Floats) -> Floats:
        return np.asarray(bdtrc(np.sum(around == signs[:, None], axis=1) - 1, around.shape[1], rates))

    chances: list[Any] = [
        np.min([chance(each[:, :most]) for most in (2, NEIGHBOURS, None)], axis=0)
        for each in _neighbourhoods(own, rows)
    ]
    if others:
        places = [_at_the_same_place(own.dataset, rows, other) for other in others[:MOST_OTHER_GROUPS]]
        chances.append(chance(np.transpose(places)))
    least, found = np.min(chances, axis=0, initial=1) * len(chances), _by_their_kind(own, rows)
    for _ in range(2):  # the suspects that are cleared no longer multiply the chances of a coincidence
        found |= least * max((suspects - found.sum()) / 2, 1) < COINCIDENCE
    return found
