"""What a search returns."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from symtask import checks
from symtask.algorithms.protocol import Findings
from symtask.data.files.disk import write_bytes
from symtask.data.tables.table import as_table
from symtask.data.tasks.prepare import Prepared
from symtask.data.tasks.task import Task, as_tasks
from symtask.fitting.gross_errors.outliers import relatives_in
from symtask.present.exports import exported
from symtask.present.layout import as_text
from symtask.present.summary import sections
from symtask.results.assessment import Assessment, assess
from symtask.results.calibration import calibrated
from symtask.results.formula import indexed_like
from symtask.results.law import Law, with_distinct_names
from symtask.results.model_file import Contents, read_model, write_model
from symtask.results.models import Models, Names
from symtask.results.prediction import outside_inputs
from symtask.results.task_model import TaskModel, task_model
lazy from symtask.present.figures import pyplot_figure
lazy from symtask.present.page import notebook_view, report_page


@dataclass(eq=False, repr=False)
class Result(Models):
    """Maps each task's name to its model."""

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return notebook_view(self)

    def summary(self, tasks: Names = None, full: bool = False) -> str:
        """What `print` shows. Unless `full`, a table of many tasks is cut short."""
        return as_text(sections(self.select(tasks), self.laws, self.assessment, self._rivals), full)

    def predict(self, X: Any, interval: float | None = None) -> pd.DataFrame:
        """A column for each task as it was given. With a group column, each row gets its group's formula.

        With `interval=0.95` the columns are `prediction`, `lower` and `upper`; for several targets,
        `TARGET_prediction` and so on.
        """
        table, predictors = as_table(X), self.predictors
        if interval is None:
            return indexed_like(
                X, pd.DataFrame({name: each.predict(table) for name, each in predictors.items()})
            )
        numeric = {name: each for name, each in predictors.items() if not each.example.classes} or predictors
        parts = [
            each.intervals(table, interval).add_prefix(f"{name}_" if len(predictors) > 1 else "")
            if name in numeric
            else pd.DataFrame({f"{name}_prediction": each.predict(table)})
            for name, each in predictors.items()
        ]
        return indexed_like(X, pd.concat(parts, axis=1))

    def outside(self, X: Any) -> pd.DataFrame:
        """Shaped like `predict(X)`: the inputs that a prediction reads beyond their training range."""
        table = as_table(X)
        columns = {
            name: outside_inputs(each.example, each.routes(table), table)
            for name, each in self.predictors.items()
        }
        return indexed_like(X, pd.DataFrame(columns))

    def test(self, tasks: Task | Iterable[Task], rows: str = "separate rows") -> pd.DataFrame:
        """Score new rows of tasks of the same names, and keep the errors as `test_errors`."""
        predictors, scores = self.predictors, {}
        for task in as_tasks(tasks):
            scores[task.name] = assess(predictors[checks.choice("task", task.name, [*predictors])], task)
        self._assessment = Assessment(rows, scores, {name: model.chosen for name, model in self.items()})
        return pd.DataFrame.from_dict(scores, "index")

    @property
    def test_errors(self) -> pd.DataFrame | None:
        return pd.DataFrame.from_dict(self.assessment.scores, "index") if self.assessment else None

    def calibrate(self, task: Task) -> TaskModel | Result:
        """Add new groups, fitting only a law's per-task constants. Returns the one's model, or theirs.

        If `X` has no group column, the task is one new group, and its name is the label.
        """
        guests = calibrated(task, list(self.values()), self.laws)
        for model, law, estimate in guests:
            self.models[model.name], law.guests[model.name] = model, estimate
        if self.transfer is not None:
            self.transfer = _transfer_table(
                self.transfer.reindex(index=[*self], columns=[*self]).fillna(0.0), self
            )
        self._assessment = None  # its rows may be those of these groups
        added = {guest.model.name: guest.model for guest in guests}
        return guests[0].model if len(guests) == 1 else Result(added, self.settings)

    def _without_rows(self) -> Result:
        """A copy that, like a saved model, holds no training rows."""
        models = {name: replace(model, data=None, set_aside=None) for name, model in self.items()}
        return replace(self, models=models, laws=[replace(law, models=models) for law in self.laws])

    def code(self, language: str = "python", tasks: Names = None) -> str:
        """The laws and all the tasks' formulas in "python", "c", "excel", "latex" or "sympy"."""
        return exported(self.select(tasks), self.laws, language)

    def plot(self, kind: str = "fits", tasks: Names = None) -> Figure:
        """A Matplotlib figure of the "fits", "terms", "residuals", "front" or "transfer"."""
        return pyplot_figure(self, kind, self.select(tasks))

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that needs no network: formulas, constants, plots and settings."""
        write_bytes(Path(path), report_page(self).encode())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the models as JSON. A file that is already there is replaced whole or not at all."""
        transfer = None if self.transfer is None else self.transfer.to_numpy().tolist()
        write_model(
            path, Contents(self.models, self.laws, self.settings, transfer, self.assessment, self._rivals)
        )


def load(path: str | os.PathLike[str]) -> Result:
    """Read a result that `Result.save` or `symtask fit -o` wrote."""
    models, laws, settings, transfer, assessment, rivals = read_model(path)
    return Result(
        models, settings, _transfer_table(transfer, models), laws, _assessment=assessment, _rivals=rivals
    )


def assembled(prepared: Sequence[Prepared], findings: Findings, settings: dict[str, Any]) -> Result:
    findings = with_distinct_names(findings, prepared)
    relatives = relatives_in([task.dataset for task in prepared])
    law_of = {name: number for number, law in enumerate(findings.laws) for name in law.members}
    named = {
        task.dataset.name: task_model(task, front, law_of.get(task.dataset.name), others)
        for task, front, others in zip(prepared, findings.fronts, relatives, strict=True)
    }
    laws = [Law(number, shared, named) for number, shared in enumerate(findings.laws)]
    history = pd.DataFrame(dict(findings.history))
    return Result(
        named, settings, _transfer_table(findings.transfer, named), laws, history, _rivals=findings.rivals
    )


def _transfer_table(values: Any, names: Iterable[str]) -> pd.DataFrame | None:
    if values is None:
        return None
    index = pd.Index(list(names))
    return pd.DataFrame(np.asarray(values, float), index.rename("receiver"), index.rename("donor"))
