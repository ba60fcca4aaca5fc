"""Which columns and rows of a training table can serve as inputs."""

import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symtask.arrays import Flags, Integers
from symtask.errors import InputError, counted, listed, warn
from symtask.tasks.cells import filled, holds_numbers, holds_times, is_categorical, numbers, typed
from symtask.tasks.dates import origin_and_unit
from symtask.tasks.encoding import Column, Encoding, inputs_of
from symtask.tasks.labels import Labels, labels, rows_of_each, training_labels
from symtask.tasks.table import Cells, Table, as_table, column_named

MOST_LEVELS = 200
# "Unnamed: 0" is what pandas, and our file reader, call a column with an empty heading.
_ROW_NUMBERS = re.compile(r"(.*[ _.])?id|row([ _]?(no\.?|number))?|no\.|#|unnamed: [0-9]+|", re.IGNORECASE)


class Group(NamedTuple):
    column: str
    label: str


class Inputs:
    """One X as numbers: `values` is (inputs, rows), and `complete` says which rows have them all."""

    def __init__(
        self, X: Any, group: str | int | None, known: Encoding | None = None, needed: Collection[str] = ()
    ) -> None:
        """With a `known` encoding, only its `needed` inputs are read."""
        table = as_table(X)
        if not table.rows:
            raise InputError("The table has no rows.")
        self.group = None if group is None else _group_column(table, group)
        if known:
            self.encoding, self.names = known, tuple(name for name in known.inputs if name in needed)
            used = (known.inputs[name].column.name for name in self.names)
            candidates = {name: known.cells(table, name) for name in used}
        else:
            candidates = {
                name: typed(name, cells) for name, cells in table.columns.items() if name != self.group
            }
            self.encoding = Encoding(tuple(table.columns), _usable_columns(candidates))
            self.names = tuple(self.encoding.inputs)
        self.values = self.encoding.values(Table(candidates, table.rows, named=True), self.names)
        present = {"": np.ones(table.rows, bool)}
        for name, line in zip(self.names, self.values, strict=True):
            column = self.encoding.inputs[name].column.name
            present[column] = filled(f"Column {column!r}", candidates[column], line)
        if self.group is not None:
            self.groups = _group_labels(self.group, table.columns[self.group])
            present[self.group] = self.groups.codes >= 0
        self.complete: Flags = np.logical_and.reduce(list(present.values()))
        if gaps := [name for name, rows in present.items() if not rows.all()]:
            warn(f"Left out {counted(int((~self.complete).sum()), 'row')} with no value for {listed(gaps)}.")

    def parts(self, usable: Flags) -> Iterator[tuple[Group | None, Integers]]:
        """The usable rows of each group, or all of them as one part."""
        rows = np.flatnonzero(usable)
        if self.group is None:
            yield None, rows
            return
        codes, texts = np.where(usable, self.groups.codes, -1), self.groups.texts
        parts = dict(zip(texts, rows_of_each(codes, len(texts)), strict=True))
        if empty := [label for label, part in parts.items() if not len(part)]:
            warn(f"Left out {counted(len(empty), 'group')} with no usable row: {listed(empty)}.")
        yield from ((Group(self.group, label), part) for label, part in parts.items() if len(part))


def _group_column(table: Table, group: str | int) -> str:
    names = list(table.columns)
    if isinstance(group, int | np.integer) and str(group) not in names and -len(names) <= group < len(names):
        return names[group]
    return column_named(str(group).strip(), names)


def _group_labels(name: str, cells: Cells) -> Labels:
    found = training_labels(name, cells)
    if 2 * (found.codes < 0).sum() >= len(cells):
        raise InputError(f"The group column {name!r} is mostly empty; give every row its label.")
    return found


def _usable_columns(candidates: dict[str, Cells]) -> tuple[Column, ...]:
    faults = {name: _fault(name, cells, len(candidates) == 1) for name, cells in candidates.items()}
    reasons = "; ".join(f"{name!r} {fault}" for name, fault in faults.items() if fault)
    columns = tuple(_column(name, cells) for name, cells in candidates.items() if not faults[name])
    if not columns:
        raise InputError(f"No column is left to predict from{': ' if reasons else ''}{reasons}.")
    for name, fault in faults.items():
        if fault:
            warn(f"Left out column {name!r}, which {fault}.")
    names = pd.Index([each.name for column in columns for each in inputs_of(column)])
    if names.has_duplicates:
        raise InputError(
            f"{names[names.duplicated()][0]!r} would name a column and a level; rename the column."
        )
    return columns


def _fault(name: str, cells: Cells, alone: bool) -> str | None:
    """Why the column is no input, if it is not."""
    text = not holds_numbers(cells) and not holds_times(cells)
    found = labels(cells) if text else None
    count = int((found.codes >= 0).sum() if found else np.count_nonzero(pd.notna(cells)))
    if 2 * count < len(cells):
        return "is mostly empty" if count else "is empty"
    if found:
        levels = len(found.values)
        if levels == 1:
            return "has one label throughout"
        all_differ = levels == count > 2 or levels > max(20, count / 2)
        return "holds row labels" if all_differ and not is_categorical(cells) else None
    if holds_numbers(cells) and not alone and _ROW_NUMBERS.fullmatch(name):
        values = numbers(name, cells)
        if len(np.unique(values)) == len(values) and (values == values.round()).all():
            return "holds row labels"
    return None


def _column(name: str, cells: Cells) -> Column:
    if holds_numbers(cells):
        return Column(name)
    if holds_times(cells):
        return Column(name, (), *origin_and_unit(pd.Series(cells)))
    levels = sorted(training_labels(name, cells).texts)
    if len(levels) > MOST_LEVELS:
        raise InputError(f"Column {name!r} has {len(levels):,} labels, and an input may have {MOST_LEVELS}.")
    return Column(name, tuple(levels))
