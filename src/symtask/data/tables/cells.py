"""What a column holds: numbers, times or text. One odd cell never changes a column's kind in silence."""

import datetime
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from symtask.arrays import Flags, Floats, Integers
from symtask.data.tables.dates import are_months, looks_like_time, written_times
from symtask.data.tables.notation import (
    MISSING_WORDS,
    Notation,
    Style,
    as_text,
    looks_like_quantity,
    may_be_thousands,
    only_plain_numbers,
    written_numbers,
)
from symtask.data.tables.table import Cells
from symtask.errors import InputError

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


def is_mostly_empty(cells: Cells) -> bool:
    return bool(2 * np.count_nonzero(pd.notna(cells)) < len(cells))


def typed(name: str, cells: Cells, trained: Style | None = None) -> Cells:
    return read_column(name, cells, replace(_PYTHON, trained=trained) if trained else _PYTHON)[0]


def read_column(name: str, cells: Cells, notation: Notation = _PYTHON) -> tuple[Cells, Style]:
    """The column as numbers or times if that is what it holds, or else as it was; and how it is written."""
    if cells.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {name!r} must hold real numbers.")
    if not (holds_numbers(cells) or holds_times(cells)):
        cells = pd.Series(cells).infer_objects()
    if holds_numbers(cells) or holds_times(cells) or is_categorical(cells):
        return cells, Style()
    if cells.dtype != object and (clean := _clean_numbers(cells, notation)) is not None:
        return pd.Series(clean, cells.index, name=cells.name), Style()
    given, text = numbers_and_text(cells)
    text = text.mask(text.str.lower().isin(MISSING_WORDS), "")
    written = (text != "").to_numpy(bool)
    if (clean := _clean_numbers(text.where(written), notation)) is not None:
        return pd.Series(np.fmin(given, clean), cells.index, name=cells.name), Style()
    if written.any() and np.isnan(given).all() and text[written].str.lower().isin(["true", "false"]).all():
        return (text.str.lower() == "true").astype("boolean").where(written), Style()
    timed = written if are_months(text, notation) else looks_like_time(text)
    if 2 * timed.sum() > written.sum() + (~np.isnan(given)).sum():
        times, style = written_times(name, text, notation)
        _refuse_any(written & times.isna().to_numpy(), name, text, "dates", notation)
        return times.rename(cells.name), style
    values, decimal = _read_numbers(name, text, notation)
    values = np.fmin(given, values)
    unread = written & np.isnan(values)
    if unread.any() and _is_text(text[unread], values[~np.isnan(values)]):
        return cells, Style()
    _refuse_any(unread, name, text, "numbers", notation)
    style = Style(decimal, _is_per_cent(name, text, values, notation.trained) or None)
    return pd.Series(values, cells.index, name=cells.name), style


def numbers(name: str, cells: Cells, trained: Style | None = None) -> Floats:
    """Empty cells become NaN."""
    if cells.dtype == np.float64:
        return np.asarray(cells.values if isinstance(cells, pd.Series) else cells)
    cells = typed(name, cells.astype(object) if is_categorical(cells) else cells, trained)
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


def numbers_and_text(cells: pd.Series) -> tuple[Floats, pd.Series]:
    """A spreadsheet's column can mix the two. Each cell is NaN in the first or empty in the second."""
    values, absent = np.full(len(cells), np.nan), cells.isna().to_numpy()
    if cells.dtype == object:
        numeric = ~absent & ~np.array([isinstance(cell, _AS_TEXT) for cell in cells], bool)
        values[numeric] = cells.to_numpy()[numeric].astype(np.float64)
        cells = cells.mask(numeric)
    return values, as_text(cells).str.strip()


def _clean_numbers(cells: pd.Series, notation: Notation) -> Floats | None:
    """The quick way, for plain numbers that can mean nothing else."""
    mark = notation.decimal or notation.usual_decimal or notation.trained.decimal
    if mark == "," or notation.trained.per_cent or not notation.points_are_decimal:
        return None
    if (clean := only_plain_numbers(cells)) is None:
        return None
    # The digits after the point spare most columns a look at their text: a year's are near 0.2.
    digits = np.modf(clean)[0]
    is_dated = not (np.abs(digits - 0.2) > 0.011).any() and are_months(as_text(cells), notation)
    return None if is_dated or (not mark and 0 in digits and may_be_thousands(as_text(cells))) else clean


def _read_numbers(name: str, text: pd.Series, notation: Notation) -> tuple[Floats, str | None]:
    """Also the decimal mark, unless nothing in the column or its file depends on it."""
    if notation.decimal:
        return written_numbers(text, notation.decimal), notation.decimal
    usual = notation.usual_decimal or notation.trained.decimal
    if usual == "," and not text.str.contains(".", regex=False).any():
        return written_numbers(text, ","), ","
    point, comma = written_numbers(text, "."), written_numbers(text, ",")
    differing = text[(point < comma) | (point > comma)]
    points_may_group = not notation.points_are_decimal or may_be_thousands(text)
    if lead := int(np.isnan(comma).sum()) - int(np.isnan(point).sum()):
        usual = "." if lead > 0 else ","
    elif not usual and len(differing) and (points_may_group or "," in differing.iloc[0]):
        advice = notation.advice("--decimal point or --decimal comma", "convert the column to numbers")
        raise InputError(
            f"In column {name!r}, {differing.iloc[0]!r} could be a decimal "
            f"or a number of thousands; {advice}."
        )
    return (comma, ",") if usual == "," else (point, "." if text.str.contains(",").any() else None)


def _is_per_cent(name: str, text: pd.Series, values: Floats, trained: Style) -> bool:
    """Beside 10%, 14 could be 14% or 1400%."""
    signed = text.str.endswith("%").to_numpy(bool)
    bare = ~signed & (np.abs(values) > 0)
    if signed.any() and bare.any():
        first = int(bare.argmax())
        raise InputError(
            f"Column {name!r} has {text[signed].iloc[0]!r}, but {values[first]:g} in {place(text, first)} "
            "has no per cent sign; give all its cells one, or none."
        )
    if trained.per_cent is not None:
        unlike = bare & (np.abs(values) > 1) & (text != "").to_numpy(bool) if trained.per_cent else signed
        if unlike.any():
            first = int(unlike.argmax())
            raise InputError(
                f"Column {name!r} had {'' if trained.per_cent else 'no '}per cent signs in training, "
                f"but has {text.iloc[first]!r} in {place(text, first)}; write it in the same way."
            )
    return bool(signed.any())


def _is_text(unread: pd.Series, values: Floats) -> bool:
    """Whether words outnumber quantities, or the column is a few codes that repeat, such as 4, f and r."""
    quantity = looks_like_quantity(unread)
    words, others = unread[~quantity], unread[quantity]
    count, distinct = len(values) + len(others), len(np.unique(values)) + others.nunique()
    if len(words) > count and words.nunique() > distinct:
        return True
    return 2 * distinct <= min(count, 2 * words.nunique()) and 2 * words.nunique() <= len(words)


def _refuse_any(odd: Flags, name: str, text: pd.Series, kind: str, notation: Notation) -> None:
    if not odd.any():
        return
    position = int(odd.argmax())
    advice = notation.advice(
        "--missing with that text if it means no value, --rows without that row if it is no data, "
        "or --categories with the column if it holds labels",
        "make it NaN, or give a column of labels the dtype 'category'",
    )
    cell = f"{text.iloc[position][:40]!r} in {place(text, position)}"
    raise InputError(f"Column {name!r} looks like {kind} but has {cell}; correct that cell, or {advice}.")
