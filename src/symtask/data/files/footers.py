"""The summary that closes a table. What follows its first row belongs to it, known statistic or not."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from symtask.arrays import Flags, Floats
from symtask.data.files.arithmetic import chances, is_stale, last_places, usual_places
from symtask.data.files.shape import Shape, spans
from symtask.errors import InputError

# The most that a match in the last rows may be owed to luck, if they look odd and if they do not.
LUCK_AT_END, LUCK_UNMARKED = 0.05, 1e-3
LUCK_WITHIN = 1e-5  # and wherever its rows are
LONGEST_SUMMARY = 12
# These close a table even where their numbers are stale or weighted.
_TOTAL = re.compile(r"(?i)((grand |sub-?)?totals?|sum|mean|average|avg|median|std\.?( ?dev)?|stdev):?")


class Ending(NamedTuple):
    """A table's last rows, and how the first of them differs from the data `above`."""

    rows: Floats
    above: Floats
    found: Flags  # which are known to be summaries
    names: list[pd.Series]  # their labels, in the columns where none is like the data's
    is_odd: bool
    is_apart: bool  # after a blank row


def footer_start(shape: Shape, names: list[pd.Series], odd: list[Flags], found: Flags, at: pd.Index) -> int:
    """The table's length if it has no footer. The rows `found` are known summaries; `at` numbers all."""
    end, numbers, unproved = len(at), shape.numbers.T[shape.numeric].T, dict[int, bool]()
    starts = {*range(end - LONGEST_SUMMARY, end), *(end - int(rows[::-1].argmin()) for rows in odd)}
    for row in sorted(row for row in starts if row > 0 and not (found[:row].all() or found[row:].all())):
        own = [text.iloc[row:] for text in names if _is_named(text.iloc[row:], text.iloc[:row], found[:row])]
        is_odd = any(rows[row] and (rows & ~found)[:row].sum() <= max(1, row / 10) for rows in odd)
        if not found[row] and any(_TOTAL.fullmatch(text.iloc[0]) for text in own):
            unproved[row] = end - row <= (5 if is_odd else 2) and not _is_group(own)
        is_dated = (shape.values[row] & np.isnan(shape.numbers[row])).any()
        is_counted = (np.diff(numbers[row - 3 : row + 1], axis=0) == 1).all(axis=0).any()
        if (names and not own) or row < 3 or is_dated or is_counted:
            continue
        is_apart = at[row] - at[row - 1] > 1 and (is_odd or at[row - 1] - at[0] < row)
        above = numbers[:row][~found[:row]] if found.any() else numbers[:row]
        ending = Ending(numbers[row:], above, found[row:], own, is_odd, is_apart)
        if (proof := _adds_up(ending)) == "surely":
            return row
        if proof or (not found[row] and not shape.words[row:].any() and _looks_calculated(ending)):
            unproved.setdefault(row, False)
    start, is_sure = next(iter(unproved.items()), (end, True))
    if not is_sure:
        raise doubt(at, np.arange(end) >= start)
    return start


def _adds_up(ending: Ending) -> str | None:
    """Whether it "surely" or "perhaps" sums up the rows above."""
    rows, above, found, names, is_odd, is_apart = ending
    each = chances(rows, above, is_odd or float(chances(rows, above, False).min()) <= LUCK_AT_END)
    if (
        names and not is_odd and each[0] > 1
    ):  # among free names only the numbers show it, so they must be sure
        rarer = chances(rows, above, True)
        each = rarer if rarer[0] <= LUCK_WITHIN else each
    unknown, luck = each > 1, 0 if found[0] else each.clip(max=10).prod()
    has_subtotal = (found[1:] & ~found[:-1] & unknown[1:]).any()  # so the rows in between are data
    if unknown[0] or has_subtotal:
        return None
    if luck > (LUCK_AT_END if is_odd else LUCK_UNMARKED):
        return "perhaps" if is_odd and each[0] <= LUCK_UNMARKED else None
    # A weak first match may be data, if the next row adds up that way too.
    is_weak = each[0] > LUCK_UNMARKED and (chances(rows[1:2], np.vstack([above, rows[0]]), False) <= 1).any()
    # A control or a design's centre point can be a mean too, but has no more digits than the others.
    is_central = not (np.abs(rows - np.nanmean(above, axis=0)) > last_places(rows))[~unknown].any()
    is_plain = is_central and not (found[0] or is_apart or (last_places(rows) < usual_places(above)).any())
    is_long = unknown.any() and (2 * unknown.sum() > len(rows) + 2 or _is_group(names))
    if not names:
        return None if is_central else "perhaps"
    return "perhaps" if is_plain or is_long or (is_weak and not is_odd) else "surely"


def _looks_calculated(ending: Ending) -> bool:
    """It takes two signs: an odd label, a blank row or more digits, and numbers near a statistic."""
    rows, above, _, names, is_odd, is_apart = ending
    finer = last_places(rows)[0] < usual_places(above)
    signs = int(is_odd) + (is_apart or 2 * finer.sum() > len(finer))
    if not signs or len(above) < 4 or _is_group(names):
        return is_odd and is_apart  # such as a slope and an intercept
    return bool(signs == 2 or is_stale(rows[0], above))


def pattern(label: str) -> str:
    return re.sub("a{2,}", "word", re.sub(r"[^\W\d]", "a", _stem(label)))


def _stem(label: str) -> str:
    return re.sub("[0-9]+", "0", label)


def goes_on_series(labels: pd.Series, others: pd.Series) -> bool:
    """As S16 does after S15, or D after C."""
    own = set(map(pattern, labels))
    return all(each == "a" or "0" in each for each in own) and own <= set(map(pattern, others.tail(1000)))


def _is_named(labels: pd.Series, above: pd.Series, summaries: Flags) -> bool:
    others = above.tail(1000)[~summaries[-1000:]]
    return set(map(_stem, labels)).isdisjoint(map(_stem, others)) and not goes_on_series(labels, others)


def _is_group(columns: list[pd.Series]) -> bool:
    """After the summary of one group there may be another that has none."""
    given = [text[text != ""] for text in columns]
    return any(text.duplicated().any() or max([0, *Counter(map(_stem, text)).values()]) > 2 for text in given)


def doubt(index: pd.Index, suspects: Flags) -> InputError:
    data = spans(np.setdiff1d(np.arange(index[0], index[~suspects][-1] + 1), index[suspects]), len(index))
    return InputError(
        f"row {index[suspects][0]} could be a summary of the rows above it; pass --rows "
        f"{data.replace(' ', '')} if it is, or --rows {index[0]}-{index[-1]} if it is data"
    )
