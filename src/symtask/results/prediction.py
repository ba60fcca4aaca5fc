"""Predictions for a table whose rows belong to several groups, some of which may be new."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from symtask.arrays import Floats, Integers
from symtask.data.tables.labels import Labels, as_quantity, matched_labels, rows_of_each, warn_unseen
from symtask.data.tables.table import Table
from symtask.data.tasks.prepare import quantity_of
from symtask.errors import counted, listed, warn
from symtask.results.formula import Formula, Route, input_reader, intervals, routed_outputs
from symtask.results.law import Law, laws_for
from symtask.results.task_model import TaskModel

type Ranges = dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Predictor:
    """The models of one task as it was given: one, or one for each of its groups."""

    models: Sequence[TaskModel]
    laws: Sequence[Law]

    @cached_property
    def new_group_law(self) -> Law | None:
        first = self.models[0]
        return next(iter(laws_for(first.source, self.laws)), None) if first.group else None

    @cached_property
    def _ranges(self) -> dict[str, Ranges]:
        """By task. A law has seen the rows of all its tasks."""
        ranges = {model.name: model.ranges for model in self.models}
        for law in self.laws:
            if members := ranges.keys() & set(law.members):
                ranges |= dict.fromkeys(members, _joint_ranges(law))
        return ranges

    @property
    def example(self) -> Formula:
        """All the models have its columns, classes and link."""
        return self.models[0].formula

    def routes(self, table: Table) -> list[Route]:
        """Which formula predicts which rows. A row in no route has no prediction."""
        groups = [model.group for model in self.models if model.group]
        if not groups:
            return [Route(self.example, np.arange(table.rows), self._ranges[self.models[0].name])]
        column = groups[0].column
        positions, new = matched_labels(
            [group.label for group in groups], column, self.example.encoding.cells(table, column)
        )
        known = zip(self.models, rows_of_each(positions, len(groups)), strict=True)
        routes = [Route(model.formula, rows, self._ranges[model.name]) for model, rows in known if len(rows)]
        if new.values and self.new_group_law:
            warn(
                f"Column {column!r} has {counted(len(new.values), 'group')} not seen in training, "
                f"{listed(new.values)}; their rows are predicted from the typical constants of the law. "
                "A few measurements would let calibrate fit their own."
            )
            routes += self._new_groups(self.new_group_law, table, column, new)
        else:
            warn_unseen(column, new)
        return routes

    def _new_groups(self, law: Law, table: Table, column: str, new: Labels) -> Iterator[Route]:
        encoding, names = self.example.encoding, law.shared.covariates
        rows: Integers = np.flatnonzero(new.codes >= 0)
        quantities = np.array([as_quantity(label) for label in new.values], float)[new.codes]
        lines = [quantities if name == column else encoding.values(table, [name])[0] for name in names]
        covariates = np.reshape(lines, (len(names), table.rows)).T[rows]
        ranges = _joint_ranges(law)
        complete = ~np.isnan(covariates).any(axis=1)
        distinct, codes = np.unique(covariates[complete], axis=0, return_inverse=True)
        for values, part in zip(distinct, rows_of_each(codes.ravel(), len(distinct)), strict=True):
            with np.errstate(all="ignore"):
                estimate = law.shared.for_new_group(dict(zip(names, values, strict=True)))
            if np.isfinite(estimate.values).all():
                formula = Formula(estimate.program, encoding, estimate=estimate)
                yield Route(formula, rows[complete][part], ranges, dict(zip(names, values, strict=True)))

    def outputs(self, table: Table) -> Floats:
        if not self.models[0].group:
            return self.example.outputs(table)
        return routed_outputs(self.example, self.routes(table), table)

    def predict(self, table: Table) -> Any:
        return self.example.predictions(self.outputs(table))

    def intervals(self, table: Table, level: float) -> pd.DataFrame:
        return intervals(self.example, self.routes(table), table, level)


def _joint_ranges(law: Law) -> Ranges:
    """With the range of the groups' labels, if they are quantities."""
    models = [law.models[name] for name in law.estimates]
    ends: dict[str, list[float]] = {}
    for model in models:
        for name, pair in model.ranges.items():
            ends.setdefault(name, []).extend(pair)
        if label := quantity_of(model.group):
            ends.setdefault(label[0], []).append(label[1])
    return {name: (min(values), max(values)) for name, values in ends.items()}


def outside_inputs(example: Formula, routes: Sequence[Route], table: Table) -> Any:
    """For each row, the names of what its formula reads beyond the training range, or ""."""
    read, found = input_reader(example, routes, table), np.full(table.rows, "", object)
    for formula, rows, ranges, covariates in routes:
        lines = dict(zip(formula.program.inputs, read(formula.program, rows), strict=True))
        for name, values in (
            lines | {name: np.full(len(rows), value) for name, value in covariates.items()}
        ).items():
            low, high = ranges.get(name, (-np.inf, np.inf))
            beyond = rows[(values < low) | (values > high)]
            found[beyond] = [f"{before}, {name}" if before else name for before in found[beyond]]
    return found
