"""A training table as numbers, and which of its rows are complete."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from symtask.arrays import Flags, Integers
from symtask.data.tables.cells import filled
from symtask.data.tables.columns import input_columns
from symtask.data.tables.encoding import Encoding
from symtask.data.tables.labels import Labels, rows_of_each, training_labels
from symtask.data.tables.table import Cells, Table, as_table, column_named
from symtask.errors import InputError, counted, listed, warn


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
            columns, candidates = input_columns(table, self.group)
            layout = table.source.layout if table.source else ()
            self.encoding = Encoding(tuple(table.columns), columns, table.named, layout)
            self.names = tuple(self.encoding.inputs)
        by_name = replace(self.encoding, named=True)
        self.values = by_name.values(Table(candidates, table.rows, named=True), self.names)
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
