"""Which cells of a table hold values, and which hold words where values belong."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from symtask.arrays import Flags, Floats, Integers
from symtask.data.files.workbooks import UNCALCULATED
from symtask.data.tables.cells import holds_numbers, numbers_and_text
from symtask.data.tables.dates import looks_like_time
from symtask.data.tables.notation import (
    MISSING_WORDS,
    TEXT,
    looks_like_quantity,
    matches,
    only_plain_numbers,
    written_numbers,
)

# What a column holds is told from this many rows, so that blocks further down have no say.
FIRST_ROWS = 24


class Shape(NamedTuple):
    """The arrays are (rows, columns), but for `numeric`."""

    numeric: Flags  # which columns hold quantities or times; the others hold labels
    filled: Flags
    values: Flags
    words: Flags  # only in the numeric columns, and not those for a gap
    numbers: Floats  # NaN for anything but a number

    def subset(self, rows: Flags) -> Shape:
        if rows.all():
            return self
        return Shape(self.numeric, self.filled[rows], self.values[rows], self.words[rows], self.numbers[rows])


def spans(rows: Integers, most: int = 8) -> str:
    """As in "2-9, 12"."""
    runs = np.split(np.asarray(rows), np.flatnonzero(np.diff(rows) != 1) + 1)
    texts = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:most]]
    return ", ".join(texts) + (f" and {sum(map(len, runs[most:])):,} more" if len(runs) > most else "")


def shape_of(table: pd.DataFrame, decimal: str) -> Shape:
    top = pd.Series(table.head(FIRST_ROWS).to_numpy(object).ravel(), dtype=object)
    top_values, top_words, top_numbers = (each.reshape(-1, table.shape[1]) for each in _kinds(top, decimal))
    leads = np.cumsum(top_values.astype(int) - top_words, axis=0)
    numeric = (leads[-1] >= 0) | (leads[FIRST_ROWS // 3 :] > 0).any(axis=0)  # a short table may end sooner
    timed = np.asarray(top_values.any(axis=0) & np.isnan(top_numbers).all(axis=0))
    filled, numbers = table.notna().to_numpy(), np.full(table.shape, np.nan, order="F")
    values, words = np.zeros((2, *table.shape[::-1]), bool).transpose(0, 2, 1)
    for k, (_, cells) in enumerate(table.items()):
        if not numeric[k]:
            continue
        if (plain := None if timed[k] else _plain(cells, decimal)) is not None:
            numbers[:, k], values[:, k] = plain, ~np.isnan(plain)
        else:
            values[:, k], words[:, k], numbers[:, k] = _kinds(cells, decimal, timed[k])
    numeric &= top_values.any(axis=0) | (values.sum(axis=0) > words.sum(axis=0))
    return Shape(numeric, filled, values & numeric, words & numeric, numbers)


def _plain(cells: pd.Series, decimal: str) -> Floats | None:
    if cells.dtype == TEXT:
        return only_plain_numbers(cells) if decimal == "." else None
    cells = cells.infer_objects()
    return cells.to_numpy(np.float64) if holds_numbers(cells) else None


def _kinds(cells: pd.Series, decimal: str, timed: bool = False) -> tuple[Flags, Flags, Floats]:
    """Which cells are values and which are words, and the numbers."""
    numbers, text = numbers_and_text(cells)
    values = looks_like_time(text) if timed else np.zeros(len(text), bool)
    numbers[~values] = np.fmin(numbers[~values], written_numbers(text[~values], decimal))
    values = values | ~np.isnan(numbers)
    words, rest = np.zeros(len(text), bool), ~values & (text != "").to_numpy(bool)
    if rest.any():
        text = text[rest].str.replace("\N{MINUS SIGN}", "-")
        values[rest] = looks_like_quantity(text) | looks_like_time(text) | matches(text, UNCALCULATED)
        words[rest] = ~values[rest] & ~text.str.lower().isin(MISSING_WORDS).to_numpy(bool)
    return values, words, numbers
