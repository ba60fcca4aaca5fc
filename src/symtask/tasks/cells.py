"""What a column holds: numbers, times or text. One odd cell never changes a column's kind in silence."""

import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from symtask.arrays import Flags, Floats, Integers
from symtask.errors import InputError
from symtask.tasks.dates import looks_like_time, written_times
from symtask.tasks.notation import (
    MISSING_WORDS,
    Notation,
    as_text,
    looks_like_quantity,
    only_plain_numbers,
    plain_numbers,
    written_numbers,
)
from symtask.tasks.table import Cells

# A table from a file has an index of this name, which holds the rows' numbers in the file.
FILE_ROW = "file row"
_AS_TEXT = (str, datetime.date, datetime.time, datetime.timedelta, bool, np.bool_)
_PYTHON = Notation()


def holds_numbers(cells: Cells) -> bool:
    return cells.dtype.kind in "fiub"


def holds_times(cells: Cells) -> bool:
    return cells.dtype.kind in "Mm"


def is_categorical(cells: Cells) -> bool:
    return isinstance(cells.dtype, pd.CategoricalDtype)


class RowNumbers(NamedTuple):
    """Rows as the user knows them: the "row" of a file, or the "data row" of a table, counted from 1."""

    noun: str
    numbers: Integers


def row_numbers(cells: Cells) -> RowNumbers:
    if isinstance(cells, pd.Series) and cells.index.name == FILE_ROW:
        return RowNumbers("row", cells.index.to_numpy())
    return RowNumbers("data row", np.arange(1, len(cells) + 1))


def place(cells: Cells, position: int) -> str:
    rows = row_numbers(cells)
    return f"{rows.noun} {rows.numbers[position]}"


def typed(name: str, cells: Cells, notation: Notation = _PYTHON) -> Cells:
    """The column as numbers or times if that is what it holds, and otherwise as it was."""
    if cells.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {name!r} must hold real numbers.")
    if holds_numbers(cells) or holds_times(cells) or is_categorical(cells):
        return cells
    cells = pd.Series(cells).infer_objects()
    if holds_numbers(cells) or holds_times(cells):
        return cells
    points = notation.points_are_decimal and "," not in (notation.decimal, notation.usual_decimal)
    if points and cells.dtype != object and (clean := only_plain_numbers(cells)) is not None:
        return pd.Series(clean, cells.index, name=cells.name)
    values, text = _numbers_and_text(cells)
    if points:
        plain = plain_numbers(text)
        if (~np.isnan(plain) | (text == "")).all():
            return pd.Series(np.fmin(values, plain), cells.index, name=cells.name)
    text = text.mask(text.str.lower().isin(MISSING_WORDS), "")
    written, given = (text != "").to_numpy(bool), ~np.isnan(values)
    if written.any() and not given.any() and text[written].str.lower().isin(["true", "false"]).all():
        return (text.str.lower() == "true").astype("boolean").where(written)
    if 2 * looks_like_time(text).sum() > written.sum() + given.sum():
        times = written_times(name, text, notation)
        _refuse_any(written & times.isna().to_numpy(), name, text, "dates", notation)
        return times
    values = np.fmin(values, _read_numbers(name, text, notation))
    unread = written & np.isnan(values)
    if unread.any() and _is_text(text[unread], values[~np.isnan(values)]):
        return cells
    _refuse_any(unread, name, text, "numbers", notation)
    return pd.Series(values, cells.index, name=cells.name)


def numbers(name: str, cells: Cells) -> Floats:
    """Empty cells become NaN."""
    if cells.dtype == np.float64:
        return np.asarray(cells.values if isinstance(cells, pd.Series) else cells)
    cells = typed(name, cells.astype(object) if is_categorical(cells) else cells)
    if not holds_numbers(cells):
        first = int(np.argmax(pd.notna(cells)))
        found = str(pd.Series(cells).iloc[first])
        raise InputError(f"Column {name!r} must hold numbers, but {place(cells, first)} has {found[:40]!r}.")
    if isinstance(cells, pd.Series):
        return cells.to_numpy(np.float64, na_value=np.nan)
    return np.asarray(cells, np.float64)


def filled(what: str, cells: Cells, values: Floats) -> Flags:
    """Which training values are there. Infinity is no measurement, and dropping it would hide a fault."""
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f"{what} has infinity in {place(cells, int(infinite.argmax()))}; correct or empty that cell."
        )
    return ~np.isnan(values)


def _numbers_and_text(cells: pd.Series) -> tuple[Floats, pd.Series]:
    """A spreadsheet's column can mix the two. Each cell is NaN in the first or empty in the second."""
    values, absent = np.full(len(cells), np.nan), cells.isna().to_numpy()
    if cells.dtype == object:
        numeric = ~absent & ~np.array([isinstance(cell, _AS_TEXT) for cell in cells], bool)
        values[numeric] = cells.to_numpy()[numeric].astype(np.float64)
        absent = absent | numeric
    return values, as_text(cells).mask(absent, "").str.strip()


def _read_numbers(name: str, text: pd.Series, notation: Notation) -> Floats:
    if notation.decimal:
        return written_numbers(text, notation.decimal)
    point, comma = written_numbers(text, "."), written_numbers(text, ",")
    if lead := int(np.isnan(comma).sum()) - int(np.isnan(point).sum()):
        return point if lead > 0 else comma
    differing = text[(point < comma) | (point > comma)]
    if notation.usual_decimal or differing.empty:
        return comma if notation.usual_decimal == "," else point
    if notation.points_are_decimal and "," not in differing.iloc[0]:
        return point
    advice = notation.advice("--decimal point or --decimal comma", "convert the column to numbers")
    raise InputError(
        f"In column {name!r}, {differing.iloc[0]!r} could be a decimal or a number of thousands; {advice}."
    )


def _is_text(unread: pd.Series, values: Floats) -> bool:
    """Whether words outnumber quantities, both among the cells and among their distinct values."""
    quantity = looks_like_quantity(unread)
    words, others = unread[~quantity], unread[quantity]
    distinct = len(np.unique(values)) + others.nunique()
    return len(words) > len(values) + len(others) and words.nunique() > distinct


def _refuse_any(odd: Flags, name: str, text: pd.Series, kind: str, notation: Notation) -> None:
    if not odd.any():
        return
    position = int(odd.argmax())
    advice = notation.advice(
        "--missing with that text if it means no value, or --categories with the column if it holds labels",
        "make it NaN, or give a column of labels the dtype 'category'",
    )
    cell = f"{text.iloc[position][:40]!r} in {place(text, position)}"
    raise InputError(f"Column {name!r} looks like {kind} but has {cell}; correct that cell, or {advice}.")
