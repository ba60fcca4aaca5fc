"""How a table's columns become the numeric inputs of formulas, the same way in training and prediction."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from symtask.arrays import Floats, Integers
from symtask.data.tables.cells import holds_times, numbers, typed
from symtask.data.tables.dates import elapsed, origin_and_unit
from symtask.data.tables.labels import positions_among
from symtask.data.tables.notation import Style
from symtask.data.tables.table import Cells, Table, column_named
from symtask.errors import InputError, warn


class Column(NamedTuple):
    """Numbers, unless it has `levels` (text) or a `unit` (durations or, with an `origin`, dates)."""

    name: str
    levels: tuple[str, ...] = ()
    origin: str | None = None
    unit: str | None = None
    constant: bool = False  # no column of the data, but a constant of a law
    style: Style = Style()

    @property
    def meaning(self) -> str:
        """What a time's numbers count."""
        return f"{self.unit} since {self.origin}" if self.origin else self.unit or ""


class Input(NamedTuple):
    """A name that formulas read: a column's numbers, or 1 where it holds `level` and 0 elsewhere."""

    name: str
    column: Column
    level: str | None = None


def inputs_of(column: Column) -> list[Input]:
    if not column.levels:
        return [Input(column.name, column)]
    levels = column.levels[1:] if len(column.levels) == 2 else column.levels
    return [Input(f"{column.name}={level}", column, level) for level in levels]


@dataclass(frozen=True)
class Encoding:
    header: tuple[str, ...]  # all the training table's columns, used or not, which name those of an array
    columns: tuple[Column, ...]
    named: bool = True  # otherwise it was an array
    layout: tuple[str, ...] = ()  # if it was part of a file, that file's columns from A on

    @property
    def sheet_columns(self) -> tuple[str, ...]:
        """Where a spreadsheet formula finds its inputs. A law's constants follow the file's columns."""
        return (*self.layout, *(name for name in self.header if name not in self.layout))

    @cached_property
    def inputs(self) -> dict[str, Input]:
        return {each.name: each for column in self.columns for each in inputs_of(column)}

    def cells(self, table: Table, name: str) -> Cells:
        if table.named and (self.named or not self._needs_positions(table)):
            return table.columns[column_named(name, table.columns, self.header)]
        if len(table.columns) != len(self.header):
            raise InputError(f"X has {len(table.columns)} columns, but the model expects {len(self.header)}.")
        if not table.named:
            return table.columns[f"x{self.header.index(name)}"]
        warn("X has column names, but the model was fitted to an array, so they are taken by position.")
        return table.columns[list(table.columns)[self.header.index(name)]]

    def _needs_positions(self, table: Table) -> bool:
        """After training on an array, a table is read by name only if its names are x0, x1 and so on."""
        return len(table.columns) == len(self.header) and set(table.columns) != set(self.header)

    def with_origins_of(self, table: Table, names: Collection[str]) -> Encoding:
        """The same, but the named dates count from the table's first."""

        def moved(column: Column) -> Column:
            if not column.origin or column.name not in names:
                return column
            times = pd.Series(typed(column.name, self.cells(table, column.name), column.style))
            return column._replace(origin=origin_and_unit(times)[0]) if times.dtype.kind == "M" else column

        return replace(self, columns=tuple(map(moved, self.columns)))

    def lines(self, table: Table, names: Sequence[str]) -> Iterator[Floats]:
        """The named inputs, not always copied, with NaN for an empty cell or a level never seen."""
        positions: dict[str, Integers] = {}
        for name in names:
            _, column, level = self.inputs[name]
            cells = self.cells(table, column.name)
            if level is None:
                yield (
                    _elapsed(column, column.unit, cells)
                    if column.unit
                    else numbers(name, cells, column.style)
                )
                continue
            if column.name not in positions:
                positions[column.name] = positions_among(column.levels, column.name, cells)
            found = positions[column.name]
            yield np.where(found < 0, np.nan, found == column.levels.index(level))

    def values(self, table: Table, names: Sequence[str]) -> Floats:
        """A copy of those lines, as (inputs, rows)."""
        values = np.empty((len(names), table.rows))
        for copy, line in zip(values, self.lines(table, names), strict=True):
            copy[:] = line
        return values


def _elapsed(column: Column, unit: str, cells: Cells) -> Floats:
    times = pd.Series(typed(column.name, cells, column.style))
    if times.isna().all():
        return np.full(len(times), np.nan)
    if not holds_times(times) or (times.dtype.kind == "M") != bool(column.origin):
        kind = "dates" if column.origin else "durations"
        raise InputError(f"Column {column.name!r} must hold {kind}, as it did in training.")
    return elapsed(times, column.origin, unit)
