"""Rows that sum up the rows above them, in any language.

Arithmetic alone is no proof, since a measurement can equal a mean. The row must also look unlike the data,
and the match must be too close to be luck.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from symtask.arrays import Flags, Floats, Integers
from symtask.errors import InputError
from symtask.files.arithmetic import chances, last_places, usual_places
from symtask.files.shape import FIRST_ROWS, Shape
from symtask.tasks.notation import as_text

# The most that a match may be owed to luck: for odd rows anywhere, odd rows at the end, and any at the end.
LUCK_WITHIN, LUCK_AT_END, LUCK_UNMARKED = 1e-5, 0.05, 1e-3
LONGEST_SUMMARY, LABEL_COLUMNS, MANY_ROWS = 12, 4, 10_000
# These close a table even where their numbers are stale or weighted.
_TOTAL = re.compile(r"(?i)((grand |sub-?)?totals?|sum|mean|average|avg|median|std\.?( ?dev)?|stdev):?")


class Mark(NamedTuple):
    """One way of looking unlike the data."""

    rows: Flags
    labels: pd.Series | None = None  # if it is these that set the rows apart

    def upside_down(self) -> "Mark":
        return Mark(self.rows[::-1], None if self.labels is None else self.labels.iloc[::-1])


@np.errstate(all="ignore")
def summary_rows(table: pd.DataFrame, shape: Shape, free: Flags) -> Flags:
    """Only `free` rows can be summaries."""
    numbers, found = shape.numbers.T[shape.numeric].T, np.zeros(len(table), bool)
    labelled = np.flatnonzero(~shape.numeric & shape.filled[:FIRST_ROWS].any(axis=0))
    labels = [as_text(table.iloc[:, k]) for k in labelled[:LABEL_COLUMNS]]
    marks = [mark for mark in _marks(shape, labels) if mark.rows.any()] if numbers.size else []
    marks = [mark._replace(rows=mark.rows & free) for mark in marks]
    _add_summaries(found, numbers, marks, table.index)
    if on_top := [mark.upside_down() for mark in marks if mark.rows[0]]:
        _add_summaries(found[::-1], numbers[::-1], on_top, table.index[::-1])
    for row in range(len(table) - 1, 0, -1):
        cells = table.iloc[:, int(shape.filled[row].argmax())]
        found[row] |= (
            bool(free[row] and _TOTAL.fullmatch(str(cells.iloc[row])))
            and (cells == cells.iloc[row]).sum() == 1
        )
        if not found[row]:
            break
    is_dated = (shape.values[-1] & np.isnan(shape.numbers[-1])).any()
    is_counted = len(table) > 3 and (np.diff(numbers[-4:], axis=0) == 1).all(axis=0).any()
    if numbers.size and free[-1] and not (found[-1] or is_dated or is_counted):
        found[_start_of_closing_rows(table.index, numbers, labels) :] = True
    for mark in marks if not found[-1] else ():
        start = int(mark.rows.argmax())
        is_block = mark.labels is not None and 0 < start < len(table) - 1 and mark.rows[start:].all()
        if (
            is_block
            and table.index[start] - table.index[start - 1] > 1
            and shape.values[start:, shape.numeric].all()
        ):
            raise _doubt(table.index, start)  # such as a slope and an intercept
    return found


def _marks(shape: Shape, labels: list[pd.Series]) -> Iterator[Mark]:
    yield Mark(np.asarray(shape.words.any(axis=1)))
    if shape.numeric[0]:
        yield Mark(~shape.filled[:, 0])
    for text in labels:
        yield Mark((text == "").to_numpy(bool))
        [(usual, count)] = Counter(map(_pattern, text.head(FIRST_ROWS))).most_common(1)
        if "0" in usual and count >= 0.4 * min(len(text), FIRST_ROWS):  # as among S1, S2, ...
            yield Mark(~text.str.contains("[0-9]").to_numpy(bool), text)
        changes = np.concatenate([[True], np.asarray(text.array[1:] != text.array[:-1], bool), [True]])
        if 0 < (alone := changes[:-1] & changes[1:]).mean() < 0.7:  # as between groups
            yield Mark(alone & ~text.isin(text[~alone].unique()).to_numpy(bool), text)


def _add_summaries(found: Flags, numbers: Floats, marks: list[Mark], index: pd.Index) -> None:
    if not marks:
        return
    # A group may start after a row that is missing here, or after an odd one.
    breaks = np.abs(np.diff(index)) > 1, np.any([mark.rows[:-1] for mark in marks], axis=0)
    starts, count = [np.flatnonzero(np.append(True, each)) for each in breaks], -1
    while count < (count := int(found.sum())):  # totals add up only without the subtotals
        for mark in marks:
            found[_marked_summaries(numbers, mark, found, starts)] = True


def _marked_summaries(numbers: Floats, mark: Mark, known: Flags, starts: list[Integers]) -> list[int]:
    """The rows of one mark are judged together. `starts` are rows at which a group may begin."""
    found, hits, group, luck, misses = known.copy(), list[int](), 0, 1.0, 0
    seen: set[bytes] = set()
    closing = len(found) - int(np.argmin(mark.rows[::-1]))  # from here on, every row has the mark
    for row in map(int, 1 + np.flatnonzero((mark.rows & ~known)[1:])):
        last = row - 1  # the last row of data
        while last >= 0 and found[last]:
            last -= 1
        if last < 0 or row - last > LONGEST_SUMMARY:
            return []
        if hits and hits[-1] < last:
            group = hits[-1] + 1
        chance = np.inf
        firsts = {0, group, *(each[np.searchsorted(each, last, "right") - 1] for each in starts)}
        for first in sorted(firsts, reverse=True):
            above = numbers[first : last + 1][~found[first : last + 1]]
            if (chance := chances(numbers[[row]], above, len(above) < MANY_ROWS)[0]) <= 1:
                break
        # A statistic that is not known here, such as a quartile, goes with the summary above it.
        follows = last < row - 1 and (
            row >= closing or mark.labels is None or (mark.labels == mark.labels.iloc[row]).sum() > 1
        )
        if chance <= 1 and numbers[row].tobytes() in seen:
            chance = 1  # the same numbers again prove nothing more
        seen.add(numbers[row].tobytes())
        if chance <= 1 or follows:
            found[row], luck = True, luck * min(chance, 10)
            hits.append(row)
        else:
            misses, luck = misses + 1, luck * 10
        if misses > 2 + len(hits) or luck > 1e3:
            return []
    is_sure = luck <= (LUCK_AT_END if found[-1] and not misses else LUCK_WITHIN) and misses <= len(hits)
    is_series = (
        is_sure and mark.labels is not None and _go_on_series(mark.labels.iloc[hits], mark.labels[~found])
    )
    return hits if is_sure and not is_series else []


def _pattern(label: str) -> str:
    return re.sub("a{2,}", "word", re.sub("[0-9]+", "0", re.sub(r"[^\W\d]", "a", label)))


def _go_on_series(labels: pd.Series, others: pd.Series) -> bool:
    """As S16 does after S15, or D after C."""
    own, known = set(map(_pattern, labels)), set(map(_pattern, others.tail(1000)))
    return all(each == "a" or "0" in each for each in own) and own <= known


def _start_of_closing_rows(index: pd.Index, numbers: Floats, labels: list[pd.Series]) -> int:
    """Where summaries begin in a table whose rows all have names of their own, or have none."""
    for start in range(max(len(numbers) - LONGEST_SUMMARY, 3), len(numbers)):
        above, rows = numbers[:start], numbers[start:]
        if (
            chances(rows, above, False).min() > LUCK_AT_END
            or chances(rows, above, True).prod() > LUCK_UNMARKED
        ):
            continue
        is_named = any(
            not own.isin(others).any() and not _go_on_series(own, others)
            for own, others in ((text.iloc[start:], text.iloc[:start]) for text in labels)
        )
        # A design's centre point is a mean too. It stands with the other rows, and has no more digits.
        is_central = not (
            np.abs(rows - np.nansum(above, axis=0) / np.sum(~np.isnan(above), axis=0)) > last_places(rows)
        ).any()
        is_apart = index[start] - index[start - 1] > 1 or (last_places(rows) < usual_places(above)).any()
        if is_named and (is_apart or not is_central):
            return start
        if is_named or not (labels or is_central):
            raise _doubt(index, start)
    return len(numbers)


def _doubt(index: pd.Index, start: int) -> InputError:
    return InputError(
        f"row {index[start]} could be a summary of the rows above it; pass --rows "
        f"{index[0]}-{index[start - 1]} if it is, or --rows {index[0]}-{index[-1]} if it is data"
    )
