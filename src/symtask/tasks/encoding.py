"""How a table's columns become the numeric inputs of formulas, the same way in training and prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symtask.arrays import Floats
from symtask.errors import InputError
from symtask.tasks.cells import holds_numbers, label_text, labels, numbers, typed
from symtask.tasks.table import Cells, Table, column_named


@dataclass(frozen=True)
class Input:
    """A name that formulas read: a column's numbers, or 1 where it holds `level` and 0 elsewhere."""

    name: str
    column: str
    level: str | None = None


@dataclass(frozen=True)
class Encoding:
    columns: tuple[
        str, ...
    ]  # every column of the training table, used or not, which gives an array its names
    inputs: tuple[Input, ...]

    @cached_property
    def by_name(self) -> dict[str, Input]:
        return {each.name: each for each in self.inputs}

    def cells(self, table: Table, column: str) -> Cells:
        if table.named:
            return table.columns[column_named(column, table.columns, self.columns)]
        if len(table.columns) != len(self.columns):
            raise InputError(
                f"X has {len(table.columns)} columns, but the model expects {len(self.columns)}."
            )
        return table.columns[f"x{self.columns.index(column)}"]

    def values(self, table: Table, names: Sequence[str]) -> Floats:
        """The named inputs as (inputs, rows), with NaN for an empty cell."""
        values = np.empty((len(names), table.rows))
        for line, name in zip(values, names, strict=True):
            _, column, level = vars(self.by_name[name]).values()
            cells = self.cells(table, column)
            if level is None:
                line[:] = numbers(column, typed(column, cells))
            else:
                codes, distinct = labels(cells)
                line[:] = np.array([*(label_text(label) == level for label in distinct), np.nan])[codes]
        return values


def choose_encoding(table: Table, group: str | None) -> Encoding:
    inputs = []
    for name, cells in table.columns.items():
        if name == group:
            continue
        if holds_numbers(typed(name, cells)):
            inputs.append(Input(name, name))
        else:
            levels = sorted(map(label_text, labels(cells)[1]))
            inputs += [Input(f"{name}={level}", name, level) for level in levels[len(levels) == 2 :]]
    return Encoding(tuple(table.columns), tuple(inputs))
