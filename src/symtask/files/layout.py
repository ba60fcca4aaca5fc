"""Where the table is in a grid: below any title, and without its units, totals and footnotes."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from symtask.arrays import Flags
from symtask.errors import InputError
from symtask.files.grids import TOP_ROWS, Grid
from symtask.tasks.dates import looks_like_time
from symtask.tasks.notation import MISSING_WORDS, as_text, looks_like_quantity
from symtask.tasks.table import folded

_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|mean|average|avg|median|std\.?( ?dev)?|stdev):?", re.IGNORECASE
)
_NUMBER = re.compile(r"[+-]?[0-9.,]+(e[+-]?[0-9]+)?", re.IGNORECASE)
_LAST_ROWS = 12


class Header(NamedTuple):
    """Headers compare by how well they fit."""

    wanted_names: int
    words: int
    row: int


def find_header(grid: Grid, wanted: Collection[str]) -> Header:
    """The first of the rows that hold most of the wanted names, and then most words."""
    names = set(map(folded, wanted))
    candidates = []
    for row, cells in zip(grid.cells.index, grid.cells.head(TOP_ROWS).to_numpy(object), strict=False):
        texts = [_heading(cell) for cell in cells if not pd.isna(cell)]
        words = sum(not _NUMBER.fullmatch(text) for text in texts)
        candidates.append(Header(len(names.intersection(map(folded, texts))) if words else 0, words, row))
    return max(candidates, key=lambda header: header[:2])


def _heading(cell: object) -> str:
    return " ".join(str(cell).split()).removeprefix("# ")


def table_below(grid: Grid, row: int) -> pd.DataFrame:
    """The rows under the header, with its names. Blank rows and nameless empty columns are dropped."""
    headings, body = grid.cells.loc[row], grid.cells.loc[row + 1 :].dropna(how="all")
    if headings.isna().all() and body.empty:
        raise InputError("it is empty")
    if all(_NUMBER.fullmatch(str(cell)) for cell in headings.dropna()):
        raise InputError("it has no header; add a first row that names the columns")
    if body.empty:
        raise InputError("it has a header but no rows")
    if grid.widths:
        beyond = body.iloc[:, grid.widths[row - 1] :].notna().any(axis=1)
        if beyond.any():
            raise InputError(f"row {beyond.idxmax()} has more cells than the header in row {row}")
    kept = np.flatnonzero(headings.notna().to_numpy() | body.notna().any().to_numpy())
    names = [f"Unnamed: {k}" if pd.isna(headings.iloc[k]) else _heading(headings.iloc[k]) for k in kept]
    return body.iloc[:, kept].set_axis(names, axis=1)


def other_rows(table: pd.DataFrame) -> dict[str, list[int]]:
    """The numbers of the rows that are not data, by what they are."""
    first = as_text(table.iloc[:, 0])
    suspects = table[(first.str.lower() == table.columns[0].lower()).to_numpy(bool)]
    repeats = [row for row, cells in suspects.iterrows() if [*map(_heading, cells)] == list(table.columns)]
    comments = first.str.match("#( |$)").to_numpy(bool) & ~_has_values(
        table, first.str.match("#").to_numpy(bool)
    )
    kinds = {"a repeated header": repeats, "a comment": list(table.index[comments])}
    if repeats or comments.any():
        table = table.drop([*repeats, *table.index[comments]])
    kinds["units"] = list(table.index[:1]) if _has_units(table) else []
    kinds["a total or note"] = _footer(table)
    return {kind: [int(str(row)) for row in rows] for kind, rows in kinds.items() if rows}


def _texts(table: pd.DataFrame) -> pd.Series:
    return as_text(pd.Series(table.to_numpy(object).ravel()))


def _values(table: pd.DataFrame) -> Flags:
    """Which cells hold a quantity or a time."""
    texts = _texts(table).str.replace("\N{MINUS SIGN}", "-")
    return (looks_like_quantity(texts) | looks_like_time(texts)).reshape(table.shape)


def _has_values(table: pd.DataFrame, among: Flags) -> Flags:
    found = np.zeros(len(table), bool)
    found[among] = _values(table[among])[:, -1]
    return found


def _has_units(table: pd.DataFrame) -> bool:
    """Whether the first row has no value at all, and words above two or more columns of values."""
    values = _values(table.head(_LAST_ROWS))
    if len(values) < 3 or values[0].any():
        return False
    words = ~_texts(table.head(1)).str.lower().isin(MISSING_WORDS - {"-"}).to_numpy(bool)
    return int((words & (values[1:].mean(axis=0) > 0.5)).sum()) >= min(2, table.shape[1]) > 1


def _footer(table: pd.DataFrame) -> list[int]:
    """Trailing rows that a word such as "Total" starts, or that hold words and no value."""
    tail = table.tail(min(_LAST_ROWS, len(table) - 1))
    values, labels = _values(tail), _values(table.head(_LAST_ROWS)).mean(axis=0) <= 0.5
    rows = []
    for row, cells, is_value in reversed(list(zip(tail.index, tail.to_numpy(object), values, strict=True))):
        used = np.flatnonzero(pd.notna(cells))
        if not len(used):
            break
        start = cells[used[0]]
        once = (table.iloc[:, used[0]] == start).sum() == 1
        total = once and _TOTAL.fullmatch(str(start))
        prose = " " in str(start) or (not labels[used[0]] and str(start).lower() not in MISSING_WORDS)
        note = once and prose and not is_value.any() and len(used) < len(cells)
        if not (total or note):
            break
        rows.append(row)
    return rows[::-1]
