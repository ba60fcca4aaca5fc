"""Which columns of a training table can serve as inputs."""

import re

import numpy as np
import pandas as pd

from symtask.data.tables.cells import (
    holds_numbers,
    holds_times,
    is_categorical,
    is_mostly_empty,
    numbers,
    read_column,
)
from symtask.data.tables.dates import origin_and_unit
from symtask.data.tables.encoding import Column, inputs_of
from symtask.data.tables.labels import labels, training_labels
from symtask.data.tables.notation import Style
from symtask.data.tables.table import Cells, Table
from symtask.errors import InputError, warn

MOST_LEVELS = 200
# Text with more blanks than this is taken for notes, rather than cost so many rows.
MOST_BLANKS = 0.2
FEWEST_COUNTED_ROWS = 5
_UNREAD_DATES = "has labels, or dates in a form that is not read (write them as 2024-03-31)"
# "Unnamed: 0" is what pandas, and our file reader, call a column with an empty heading.
_IDENTIFIER = re.compile(r"(.*[ _.])?id|row([ _]?(no\.?|number))?|no\.|#|unnamed: [0-9]+|", re.IGNORECASE)
_SERIAL = re.compile(rf"{_IDENTIFIER.pattern}|(.*[ _.])?n[or]\.?", re.IGNORECASE)
_DATE_LIKE = re.compile(r"[0-9]+([^0-9]+[0-9]+){1,2}[^0-9]?|[^\W\d]{3,}\W+([0-9]{2}){1,2}")
# 1, 2, 3, ... is a measurement under a heading that has a unit or names what is usually varied in steps.
_MEASURED = re.compile(
    r".*[(\[].+[)\]]|[tx][0-9]?|"
    r"(.*[ _.])?(time|second|minute|hour|day|week|month|year|age|cycle|dose|conc)s?([ _.].*)?",
    re.IGNORECASE,
)


def input_columns(table: Table, group: str | None) -> tuple[tuple[Column, ...], dict[str, Cells]]:
    """The columns that are inputs, and their cells as numbers, times or text."""
    kept, styles = (table.source.kept, dict(table.source.styles)) if table.source else ((), {})
    candidates = {name: cells for name, cells in table.columns.items() if name != group}
    for name, cells in candidates.items():
        if not is_mostly_empty(cells):
            candidates[name], style = read_column(name, cells)
            styles.setdefault(name, style)
    faults = {name: why for name, cells in candidates.items() if name not in kept and (why := _fault(cells))}
    usable = {name: cells for name, cells in candidates.items() if name not in faults}
    timed = any(holds_times(cells) and pd.Series(cells).is_monotonic_increasing for cells in usable.values())
    counters = [
        name
        for name, cells in usable.items()
        if name not in kept and holds_numbers(cells) and _numbers_rows(name, cells, table, group, timed)
    ]
    if counters and all(pd.Series(usable[name]).nunique() < 2 for name in usable if name not in counters):
        # One must be the variable. Row numbers tend to come first.
        counters.remove(min(reversed(counters), key=lambda name: bool(_SERIAL.fullmatch(name))))
    faults |= dict.fromkeys(counters, "holds row labels")
    usable = {name: cells for name, cells in usable.items() if name not in faults}
    if not usable:
        reasons = "; ".join(f"{name!r} {fault}" for name, fault in faults.items())
        raise InputError(f"No column is left to predict from{': ' if reasons else ''}{reasons}.")
    for name, fault in faults.items():
        advice = "; --keep would use it" if table.source and fault.startswith("holds") else ""
        warn(f"Left out column {name!r}, which {fault}{advice}.")
    columns = tuple(_column(name, cells, styles.get(name, Style())) for name, cells in usable.items())
    names = pd.Index([each.name for column in columns for each in inputs_of(column)])
    if names.has_duplicates:
        raise InputError(
            f"{names[names.duplicated()][0]!r} would name a column and a level; rename the column."
        )
    return columns, usable


def _fault(cells: Cells) -> str | None:
    """Why the column is no input, if it is not."""
    text = not holds_numbers(cells) and not holds_times(cells)
    found = labels(cells) if text else None
    count = int((found.codes >= 0).sum() if found else np.count_nonzero(pd.notna(cells)))
    if 2 * count < len(cells):
        return "is mostly empty" if count else "is empty"
    if not found:
        return None
    levels = len(found.values)
    if levels == 1:
        return "has one label throughout"
    if is_categorical(cells):
        return None
    if levels == count > 2 or levels > max(20, count / 2):
        is_dated = all(map(_DATE_LIKE.fullmatch, map(str, found.values[:MOST_LEVELS])))
        return _UNREAD_DATES if is_dated else "holds row labels"
    blanks, remarks = np.count_nonzero(pd.isna(cells)), np.sum(np.bincount(found.codes + 1)[1:] == 1)
    is_notes = blanks > max(1, MOST_BLANKS * len(cells)) or (blanks and remarks >= max(2, levels / 2))
    return "holds notes" if is_notes else None


def _numbers_rows(name: str, cells: Cells, table: Table, group: str | None, timed: bool) -> bool:
    """In Python the user picks the columns, so there only a heading such as "id" makes it a counter."""
    if _IDENTIFIER.fullmatch(name):
        values = numbers(name, cells)
        if len(np.unique(values)) == len(values) and (values == values.round()).all():
            return True
    if not table.source or table.rows < FEWEST_COUNTED_ROWS or _MEASURED.fullmatch(name):
        return False
    values = numbers(name, cells)
    # Years and wavelengths rise by one too, but from further up.
    if not (timed or values[0] in (0, 1)) or not np.isfinite(values).all():
        return False
    steps = np.diff(values)
    if group is None and _SERIAL.fullmatch(name):
        steps[(values[1:] == values[0]) & (steps < 0)] = 1  # an instrument counts each block anew
    return bool((steps >= 1).all() and not (values % 1).any() and np.mean(steps == 1) >= 0.9)


def _column(name: str, cells: Cells, style: Style) -> Column:
    if holds_numbers(cells):
        if not style.per_cent and (np.abs(numbers(name, cells)) > 1).any():  # so these are no fractions
            style = style._replace(per_cent=False)
        return Column(name, style=style)
    if holds_times(cells):
        return Column(name, (), *origin_and_unit(pd.Series(cells)), style=style)
    levels = sorted(training_labels(name, cells).texts)
    if len(levels) > MOST_LEVELS:
        raise InputError(f"Column {name!r} has {len(levels):,} labels, and an input may have {MOST_LEVELS}.")
    return Column(name, tuple(levels))
