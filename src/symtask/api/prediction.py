"""Predictions for a table whose rows belong to several groups, some of which may be new."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from symtask.api.formula import Formula, Route, intervals, routed_outputs
from symtask.api.law import Law
from symtask.api.task_model import TaskModel
from symtask.arrays import Floats, Integers
from symtask.errors import counted, listed, warn
from symtask.tasks.labels import Labels, as_quantity, matched_labels, rows_of_each, warn_unseen
from symtask.tasks.table import Table


@dataclass(frozen=True)
class Predictor:
    """The models of one task as it was given: one, or one for each of its groups."""

    models: Sequence[TaskModel]
    law: Law | None = None  # for groups that were never seen

    @property
    def example(self) -> Formula:
        """All the models have its columns, classes and link."""
        return self.models[0].formula

    def routes(self, table: Table) -> list[Route]:
        """Which formula predicts which rows. A row in no route has no prediction."""
        groups = [model.group for model in self.models if model.group]
        if not groups:
            return [Route(self.example, np.arange(table.rows))]
        column = groups[0].column
        positions, new = matched_labels(
            [group.label for group in groups], column, self.example.encoding.cells(table, column)
        )
        known = zip(self.models, rows_of_each(positions, len(groups)), strict=True)
        routes = [Route(model.formula, rows) for model, rows in known if len(rows)]
        if new.values and self.law:
            warn(
                f"Column {column!r} has {counted(len(new.values), 'group')} not seen in training, "
                f"{listed(new.values)}; their rows are predicted from the typical constants of the law. "
                "A few measurements would let calibrate fit their own."
            )
            routes += self._new_groups(self.law, table, column, new)
        else:
            warn_unseen(column, new)
        return routes

    def _new_groups(self, law: Law, table: Table, column: str, new: Labels) -> Iterator[Route]:
        encoding, names = self.example.encoding, law.shared.covariates
        rows: Integers = np.flatnonzero(new.codes >= 0)
        quantities = np.array([as_quantity(label) for label in new.values], float)[new.codes]
        lines = [quantities if name == column else encoding.values(table, [name])[0] for name in names]
        covariates = np.reshape(lines, (len(names), table.rows)).T[rows]
        complete = ~np.isnan(covariates).any(axis=1)
        distinct, codes = np.unique(covariates[complete], axis=0, return_inverse=True)
        for values, part in zip(distinct, rows_of_each(codes.ravel(), len(distinct)), strict=True):
            with np.errstate(all="ignore"):
                estimate = law.shared.for_new_group(dict(zip(names, values, strict=True)))
            if np.isfinite(estimate.values).all():
                formula = Formula(estimate.program, encoding, estimate=estimate)
                yield Route(formula, rows[complete][part])

    def outputs(self, table: Table) -> Floats:
        return routed_outputs(self.example, self.routes(table), table)

    def predict(self, table: Table) -> Any:
        return self.example.predictions(self.outputs(table))

    def intervals(self, table: Table, level: float) -> pd.DataFrame:
        return intervals(self.example, self.routes(table), table, level)
