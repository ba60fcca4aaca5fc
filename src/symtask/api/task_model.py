"""One task's formulas, and their use on rows that belong to several groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symtask.api.formula import Formula, blank_undefined
from symtask.arrays import Floats
from symtask.errors import InputError
from symtask.tasks.inputs import Group
from symtask.tasks.labels import positions_among, rows_of_each
from symtask.tasks.table import Table


@dataclass
class TaskModel:
    """One task's formulas, from simplest to most accurate, and the one that predicts."""

    name: str
    front: tuple[Formula, ...]
    chosen: int  # a position in `front`
    rows: int
    source: str  # the name of the user's task, which a group column splits into several
    target: str
    group: Group | None = None

    @property
    def formula(self) -> Formula:
        return self.front[self.chosen]

    def choose(self, formula: Formula | None = None, *, size: int | None = None) -> Formula:
        """From now on predict with a formula of the front, or its most accurate one of at most `size`."""
        if (formula is None) == (size is None) or (size is None and formula not in self.front):
            raise InputError(f"choose takes either a formula from the front of {self.name!r}, or size=.")
        fitting = [
            k for k, each in enumerate(self.front) if (each == formula if size is None else each.size <= size)
        ]
        if not fitting:
            raise InputError(
                f"The smallest formula of {self.name!r} has size {self.front[0].size}, not {size}."
            )
        self.chosen = fitting[-1]
        return self.formula

    def predict(self, X: Any) -> Any:
        return self.formula.predict(X)

    def predict_proba(self, X: Any) -> Floats:
        return self.formula.predict_proba(X)


def routed_outputs(models: Sequence[TaskModel], table: Table) -> Floats:
    """The outputs of the models of one source, each row by the formula of its own group."""
    first = models[0].formula
    groups = [model.group for model in models if model.group]
    if not groups:
        return first.outputs(table)
    column, encoding = groups[0].column, first.encoding
    positions = positions_among([group.label for group in groups], column, encoding.cells(table, column))
    parts = [
        (model.formula.program, rows)
        for model, rows in zip(models, rows_of_each(positions, len(models)), strict=True)
        if len(rows)
    ]
    names = list(dict.fromkeys(name for program, _ in parts for name in program.inputs))
    values = encoding.values(table, names)
    outputs = np.full((len(first.program.outputs), table.rows), np.nan)
    for program, rows in parts:
        lines = np.array([names.index(name) for name in program.inputs], np.int64)
        outputs[:, rows] = program.evaluate(values[np.ix_(lines, rows)])
    return blank_undefined(outputs)
