"""One task's formulas."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from symtask.algorithms.protocol import Front
from symtask.arrays import Floats
from symtask.data.tasks.dataset import Dataset
from symtask.data.tasks.inputs import Group
from symtask.data.tasks.prepare import Prepared
from symtask.errors import InputError
from symtask.expressions.program import Program
from symtask.results.diagnosis import drifts, missed_rows, neighbours_scatter
from symtask.results.formula import Formula
from symtask.results.scores import regression_scores, training_scores


@dataclass(repr=False)
class TaskModel:
    """One task's formulas, from simplest to most accurate, and the one that predicts."""

    name: str
    front: tuple[Formula, ...]
    chosen: int  # a position in `front`
    rows: int
    source: str  # the name of the user's task, which a group column splits into several
    target: str
    group: Group | None = None
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)  # of the inputs in training
    # The rows that were set aside as gross errors: a file's row numbers, or a table's counted from 1.
    outliers: tuple[int, ...] = ()
    missed: tuple[int, ...] = ()  # rows that the formula misses as badly, but that other rows bear out
    row_noun: str = "data row"
    drifts: bool = False  # whether the residuals go with the order of the rows
    # The training rows and the outliers, for plots and for the linear model of a test. They are not saved.
    data: Dataset | None = field(default=None, compare=False)
    set_aside: Dataset | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        return f"TaskModel({self.name!r}, {str(self.formula)!r})"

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

    def table(self, X: Any = None, y: Any = None) -> pd.DataFrame:
        """The front, a formula to a row. With `X` and `y`, also each formula's error on those rows."""
        if (X is None) != (y is None):
            raise InputError("table takes both X and y, or neither.")
        rows = [
            {"formula": str(each), "size": each.size, "chosen": k == self.chosen, **each.scores}
            | ({} if X is None else _test_error(each, X, y))
            for k, each in enumerate(self.front)
        ]
        return pd.DataFrame(rows)

    def predict(self, X: Any, interval: float | None = None) -> Any:
        return self.formula.predict(X, interval)

    def predict_proba(self, X: Any) -> Floats:
        return self.formula.predict_proba(X)


def _test_error(formula: Formula, X: Any, y: Any) -> dict[str, float]:
    """Over the rows that have a target. A formula that is undefined on one of them has no RMSE."""
    predicted, truth = np.asarray(formula.predict(X)), np.asarray(y).ravel()
    if len(truth) != len(predicted):
        raise InputError(f"X has {len(predicted)} rows, but y has {len(truth)} values.")
    predicted, truth = predicted[known := pd.notna(truth)], truth[known]
    if not len(truth):
        raise InputError("y has no values.")
    if formula.classes:
        return {"test_accuracy": float(np.mean(predicted == truth))}
    shares = np.full(len(truth), 1 / len(truth))
    return {"test_rmse": regression_scores(truth.astype(float), predicted, shares)["rmse"]}


def name_heading(models: Sequence[TaskModel]) -> str:
    """What the models' names are: labels of a group column, or tasks."""
    group = models[0].group
    by_label = all(model.group and model.group.label == model.name for model in models)
    return group.column if group and by_label else "task"


def task_model(task: Prepared, front: Front, law: int | None, relatives: Sequence[Dataset] = ()) -> TaskModel:
    """`law` is the number of the one that the chosen formula follows."""
    dataset, outliers = task.dataset, np.array(front.outliers, np.int64)
    scored, link = dataset.without(outliers), front.link if dataset.classes else "logit"

    def scores(program: Program) -> dict[str, float]:
        found = training_scores(scored, program, link, front.loss)
        if len(outliers):
            everywhere = training_scores(dataset, program, link, None)
            found |= {f"{name}_all_rows": everywhere[name] for name in ("rmse", "r2")}
        if (
            front.is_given
            and program is chosen
            and (scatter := neighbours_scatter(scored, program, front.loss))
        ):
            found["scatter"] = scatter
        return found

    chosen, numbers = front.programs[front.chosen], task.rows.numbers
    formulas = tuple(
        Formula(
            program,
            task.encoding,
            dataset.classes,
            link,
            scores(program),
            estimate,
            law if k == front.chosen else None,
        )
        for k, (program, estimate) in enumerate(zip_longest(front.programs, front.estimates))
    )
    missed = np.delete(numbers, outliers)[missed_rows(scored, chosen, relatives)]
    ends = zip(dataset.columns.min(axis=1).tolist(), dataset.columns.max(axis=1).tolist(), strict=True)
    return TaskModel(
        dataset.name,
        formulas,
        int(front.chosen),
        round(dataset.observations),
        task.source,
        task.target,
        task.group,
        ranges=dict(zip(dataset.inputs, ends, strict=True)),
        outliers=tuple(np.unique(numbers[outliers]).tolist()),
        missed=tuple(np.unique(missed).tolist()),
        row_noun=task.rows.noun,
        drifts=drifts(scored, chosen),
        data=scored,
        set_aside=dataset.subset(outliers) if len(outliers) else None,
    )
