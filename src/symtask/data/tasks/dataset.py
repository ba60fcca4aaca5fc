"""A task as the algorithms see it: checked, numeric and complete."""

from dataclasses import dataclass, replace

import numpy as np

from symtask.arrays import Flags, Floats, Integers
from symtask.expressions.program import Program


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows of one task, in the user's units. Every value is finite and every weight positive."""

    name: str
    inputs: tuple[str, ...]
    columns: Floats  # (inputs, rows), C order; tasks on the same rows hold the same array
    target: Floats  # (rows,); for classification, the index into `classes`
    weights: Floats  # (rows,); only their ratios matter
    multiplicity: float = 1.0  # the observations that a row stands for, on average
    sigma: Floats | None = None  # (rows,) measurement errors
    anchors: Flags | None = None  # (rows,) which were not measured, but stand for a constraint's anchor
    classes: tuple[object, ...] = ()  # empty for regression
    # Tasks of one family repeat one experiment (groups, files): same target, same inputs.
    family: str = ""
    auxiliary: bool = False  # it is searched only for as long as that helps the others
    grouped: bool = False  # whether a group column made it, so that new groups may come
    label: tuple[str, float] | None = None  # the group's column and label, if the label reads as a number

    @property
    def rows(self) -> int:
        return len(self.target)

    def subset(self, rows: Integers) -> Dataset:
        return replace(
            self,
            columns=self.columns.take(rows, axis=1),
            target=self.target[rows],
            weights=self.weights[rows],
            sigma=None if self.sigma is None else self.sigma[rows],
            anchors=None if self.anchors is None else self.anchors[rows],
        )

    def outputs(self, program: Program) -> Floats:
        """(outputs, rows)"""
        return program.evaluate(self.columns[[self.inputs.index(name) for name in program.inputs]])

    def without(self, rows: Integers) -> Dataset:
        return self.subset(np.delete(np.arange(self.rows), rows)) if len(rows) else self

    @property
    def measured(self) -> Flags:
        return np.ones(self.rows, bool) if self.anchors is None else ~self.anchors

    @property
    def importance(self) -> Floats:
        """What each row's squared residual is multiplied by, up to a common factor."""
        return (
            self.weights
            / self.weights.max()
            / (1.0 if self.sigma is None else (self.sigma / self.sigma.min()) ** 2)
        )

    @property
    def observations(self) -> float:
        return self.rows * self.multiplicity
