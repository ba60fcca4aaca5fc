"""Rows that sum up the rows above them, in any language.

Arithmetic alone is no proof, since a measurement can equal a mean. The row must also look unlike the data,
and the match must be too close to be luck.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from symtask.arrays import Flags, Floats, Integers
from symtask.data.files.arithmetic import chances
from symtask.data.files.footers import (
    LONGEST_SUMMARY,
    LUCK_AT_END,
    LUCK_WITHIN,
    doubt,
    footer_start,
    goes_on_series,
    pattern,
)
from symtask.data.files.shape import FIRST_ROWS, Shape
from symtask.data.tables.notation import as_text

LABEL_COLUMNS, MANY_ROWS = 4, 10_000


class Mark(NamedTuple):
    """One way of looking unlike the data."""

    rows: Flags
    labels: pd.Series | None = None  # if it is these that set the rows apart
    is_faint: bool = False  # data can look the same

    def upside_down(self) -> Mark:
        return Mark(self.rows[::-1], None if self.labels is None else self.labels.iloc[::-1])


@np.errstate(all="ignore")
def summary_rows(table: pd.DataFrame, shape: Shape, free: Flags) -> Flags:
    """Only `free` rows can be summaries."""
    numbers, found = shape.numbers.T[shape.numeric].T, np.zeros(len(table), bool)
    labelled = np.flatnonzero(~shape.numeric & shape.filled[:FIRST_ROWS].any(axis=0))
    labels = [as_text(table.iloc[:, k]) for k in labelled[:LABEL_COLUMNS]]
    marks = [mark._replace(rows=mark.rows & free) for mark in _marks(shape, labels) if mark.rows.any()]
    clear = [mark for mark in marks if not mark.is_faint]
    suspects = _add_summaries(found, numbers, marks, table.index)
    on_top = [mark.upside_down() for mark in clear if mark.rows[0]]
    _add_summaries(found[::-1], numbers[::-1], on_top, table.index[::-1])
    if not found[suspects].all():
        raise doubt(table.index, np.isin(np.arange(len(table)), suspects))
    # A column of numbers can name the last rows too, by a word or by a blank at their start.
    worded = shape.words[-LONGEST_SUMMARY:].sum(axis=0)
    worded[0] += shape.numeric[0] and not shape.filled[-1, 0]
    labels += [as_text(table.iloc[:, int(k)]).mask(shape.values[:, k], "0") for k in np.flatnonzero(worded)]
    if free[-1]:
        found[footer_start(shape, labels, [mark.rows for mark in clear], found, table.index) :] = True
    return found


def _marks(shape: Shape, labels: list[pd.Series]) -> Iterator[Mark]:
    for text in labels:  # as in A, B, C, Mean, SD, A, ...: the last few labels that come round again
        last = text.tail(1000).to_numpy(object)
        repeated = {label for label, count in Counter(last).items() if count > 1}
        rounds = repeated - {text.iloc[0], *last[1:][last[1:] == last[:-1]]}
        closing = [label for label in dict.fromkeys(last[::-1]) if label in rounds][:LONGEST_SUMMARY]
        for count in range(1, len(closing) + 1):
            yield Mark(text.isin(closing[:count]).to_numpy(bool), text, is_faint=True)
    yield Mark(np.asarray(shape.words.any(axis=1)))
    if shape.numeric[0]:
        yield Mark(~shape.filled[:, 0])
    for text in labels:
        yield Mark((text == "").to_numpy(bool))
        [(usual, count)] = Counter(map(pattern, text.head(FIRST_ROWS))).most_common(1)
        if "0" in usual and count >= 0.4 * min(len(text), FIRST_ROWS):  # as among S1, S2, ...
            yield Mark(~text.str.contains("[0-9]").to_numpy(bool), text)
        changes = np.concatenate([[True], np.asarray(text.array[1:] != text.array[:-1], bool), [True]])
        if 0 < (alone := changes[:-1] & changes[1:]).mean() < 0.7:  # as between groups
            yield Mark(alone & ~text.isin(text[~alone].unique()).to_numpy(bool), text)


def _add_summaries(found: Flags, numbers: Floats, marks: list[Mark], index: pd.Index) -> list[int]:
    """Returns any rows that close every group and add up, but too loosely to be sure."""
    suspects, count, gaps = list[int](), -1, np.abs(np.diff(index)) > 1
    odd = np.any([np.zeros_like(found), *(mark.rows for mark in marks if not mark.is_faint)], axis=0)
    while numbers.size and count < (count := int(found.sum())):  # totals add up only without the subtotals
        for mark in marks:
            # A group may start after a row that is missing here, or after an odd one.
            starts = [np.flatnonzero(np.append(True, each)) for each in (gaps, (odd | mark.rows)[:-1])]
            hits, luck = _marked_summaries(numbers, mark, found, starts)
            closes = hits[-1:] == [len(found) - 1] and hits == np.flatnonzero(mark.rows & ~found).tolist()
            if luck <= (LUCK_AT_END if closes and mark.labels is None else LUCK_WITHIN):
                found[hits] = True
            elif closes and luck <= LUCK_AT_END and np.ptp(hits) >= len(hits):
                suspects = hits
    return suspects


def _marked_summaries(
    numbers: Floats, mark: Mark, known: Flags, starts: list[Integers]
) -> tuple[list[int], float]:
    """The mark's rows that add up, and the chance that this is luck. `starts` are where a group may begin."""
    found, hits, group, luck, misses = known.copy(), list[int](), 0, 1.0, 0
    seen, telling = set[bytes](), np.zeros_like(known)
    for row in map(int, 1 + np.flatnonzero((mark.rows & ~known)[1:])):
        last = row - 1  # the last row of data
        while last >= 0 and found[last]:
            last -= 1
        if last < 0 or row - last > LONGEST_SUMMARY:
            return [], 1
        if hits and hits[-1] < last:
            group = hits[-1] + 1
        chance = np.inf
        firsts = {0, group, *(each[np.searchsorted(each, last, "right") - 1] for each in starts)}
        for first in sorted(firsts, reverse=True):
            above = numbers[first : last + 1][~found[first : last + 1]]
            if (chance := chances(numbers[[row]], above, len(above) < MANY_ROWS)[0]) <= 1:
                break
        # A statistic that is not known here, such as a quartile, goes with the summary above it.
        follows = last < row - 1 and (mark.labels is None or (mark.labels == mark.labels.iloc[row]).sum() > 1)
        if chance <= 1 or follows:
            # The same numbers again prove nothing more.
            found[row], luck = True, luck * (1 if numbers[row].tobytes() in seen else min(chance, 1))
            hits.append(row)
            telling[row] = chance < 0.5 and len(above) > 1
        else:
            misses, luck = misses + 1, luck * 10
        seen.add(numbers[row].tobytes())
        if misses > 2 + len(hits) or luck > 1e3:
            return [], 1
    if mark.is_faint and mark.labels is not None:
        # The labels of any tidy table come round again. A statistic's label adds up nearly every time.
        rows = mark.rows & ~known
        rates = pd.Series(telling[rows]).groupby(mark.labels.to_numpy()[rows]).mean()
        if not (rates.max() >= 0.6 and rates.mean() >= 0.4):
            return [], 1
    if mark.labels is not None and luck <= LUCK_AT_END:
        # A label's rows share one fate: one mean may skip a replicate, and one replicate may equal the mean.
        shares = pd.Series(found).groupby(mark.labels.to_numpy()).transform("mean").to_numpy()
        hits = np.flatnonzero(mark.rows & ~known & (shares > 0.5)).tolist()
        if goes_on_series(mark.labels.iloc[hits], mark.labels[~found]):
            return [], 1
    return hits, luck if misses <= len(hits) else 1
