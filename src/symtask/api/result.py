"""What a search returns."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from symtask import checks
from symtask.algorithms.protocol import Findings
from symtask.api.assessment import Assessment, assess
from symtask.api.calibration import calibrated
from symtask.api.exports import exported
from symtask.api.formula import indexed_like
from symtask.api.law import Law, with_distinct_names
from symtask.api.layout import as_text
from symtask.api.model_file import Contents, read_model, write_model
from symtask.api.prediction import Predictor, outside_inputs
from symtask.api.summary import sections
from symtask.api.task_model import TaskModel, task_model
from symtask.errors import suggestion
from symtask.files.disk import write_bytes
from symtask.fitting.outliers import relatives_in
from symtask.tasks.labels import label_text
from symtask.tasks.prepare import Prepared
from symtask.tasks.table import as_table
from symtask.tasks.task import Task, as_tasks
lazy from symtask.report.figures import pyplot_figure
lazy from symtask.report.page import notebook_view, report_page

type Names = Sequence[str] | str | None


@dataclass(eq=False, repr=False)
class Result(Mapping[str, TaskModel]):
    """Maps each task's name to its model."""

    models: dict[str, TaskModel]
    settings: dict[str, Any] = field(default_factory=dict)
    transfer: pd.DataFrame | None = None  # how much the task of each column helped the task of each row
    laws: list[Law] = field(default_factory=list)
    history: pd.DataFrame = field(default_factory=pd.DataFrame)
    seconds: float = 0.0
    interrupted: bool = False
    _assessment: Assessment | None = None

    def __getitem__(self, name: object) -> TaskModel:
        """A group that the table calls 7 is found as 7 or as "7"."""
        key = name if name in self.models else label_text(name)
        if key not in self.models:
            raise KeyError(f"There is no task {name!r}{suggestion(str(key), self.models)}")
        return self.models[str(key)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.models)

    def __len__(self) -> int:
        return len(self.models)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:

        return notebook_view(self)

    def summary(self, tasks: Names = None, full: bool = False) -> str:
        """What `print` shows. Unless `full`, a table of many tasks is cut short."""
        return as_text(sections(self.select(tasks), self.laws, self.assessment), full)

    def select(self, tasks: Names = None) -> list[TaskModel]:
        """The named tasks' models, or all. A target's name stands for all its groups."""
        sources, found = self.sources, dict[str, TaskModel]()
        for name in [tasks] if isinstance(tasks, str) else tasks or self:
            models = sources[name] if name in sources and name not in self.models else [self[name]]
            found |= {model.name: model for model in models}
        return list(found.values())

    @property
    def sources(self) -> dict[str, list[TaskModel]]:
        """The models of each task as it was given: one, or one for each of its groups."""
        sources: dict[str, list[TaskModel]] = {}
        for model in self.values():
            sources.setdefault(model.source, []).append(model)
        return sources

    @property
    def predictors(self) -> dict[str, Predictor]:
        return {source: Predictor(models, self.laws) for source, models in self.sources.items()}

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
    def assessment(self) -> Assessment | None:
        """The last test, unless other formulas have been chosen since."""
        last = self._assessment
        return last if last and all(self[name].chosen == k for name, k in last.chosen.items()) else None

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
        """A Matplotlib figure of the "fits", the "residuals", the "front" or the "transfer"."""

        return pyplot_figure(self, kind, self.select(tasks))

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that needs no network: formulas, constants, plots and settings."""

        write_bytes(Path(path), report_page(self).encode())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the models as JSON. A file that is already there is replaced whole or not at all."""
        transfer = None if self.transfer is None else self.transfer.to_numpy().tolist()
        write_model(path, Contents(self.models, self.laws, self.settings, transfer, self.assessment))


def load(path: str | os.PathLike[str]) -> Result:
    """Read a result that `Result.save` or `symtask fit -o` wrote."""
    models, laws, settings, transfer, assessment = read_model(path)
    return Result(models, settings, _transfer_table(transfer, models), laws, _assessment=assessment)


def assembled(prepared: Sequence[Prepared], findings: Findings, settings: dict[str, Any]) -> Result:
    findings = with_distinct_names(findings, prepared)
    relatives = relatives_in([task.dataset for task in prepared])
    named = {
        task.dataset.name: task_model(task, front, others)
        for task, front, others in zip(prepared, findings.fronts, relatives, strict=True)
    }
    laws = [Law(shared, named) for shared in findings.laws]
    history = pd.DataFrame(dict(findings.history))
    return Result(named, settings, _transfer_table(findings.transfer, named), laws, history)


def _transfer_table(values: Any, names: Iterable[str]) -> pd.DataFrame | None:
    if values is None:
        return None
    index = pd.Index(list(names))
    return pd.DataFrame(np.asarray(values, float), index.rename("receiver"), index.rename("donor"))
