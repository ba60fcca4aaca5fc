"""What a search returns."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from symtask.algorithms.protocol import Findings
from symtask.api.calibration import calibrated
from symtask.api.formula import indexed_like
from symtask.api.law import Law, laws_for
from symtask.api.model_file import read_model, write_model
from symtask.api.prediction import Predictor
from symtask.api.summary import summary
from symtask.api.task_model import TaskModel
from symtask.errors import suggestion
from symtask.tasks.labels import label_text
from symtask.tasks.table import as_table
from symtask.tasks.task import Task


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
        return summary(list(self.values()))

    @property
    def sources(self) -> dict[str, list[TaskModel]]:
        """The models of each task as it was given: one, or one for each of its groups."""
        sources: dict[str, list[TaskModel]] = {}
        for model in self.values():
            sources.setdefault(model.source, []).append(model)
        return sources

    @property
    def predictors(self) -> dict[str, Predictor]:
        return {
            source: Predictor(
                models, next(iter(laws_for(source, self.laws)), None) if models[0].group else None
            )
            for source, models in self.sources.items()
        }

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

    def calibrate(self, task: Task) -> "TaskModel | Result":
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
        added = {guest.model.name: guest.model for guest in guests}
        return guests[0].model if len(guests) == 1 else Result(added, self.settings)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the models as JSON. A file that is already there is replaced whole or not at all."""
        transfer = None if self.transfer is None else self.transfer.to_numpy().tolist()
        write_model(path, list(self.values()), self.laws, self.settings, transfer)


def load(path: str | os.PathLike[str]) -> Result:
    """Read a result that `Result.save` or `symtask fit -o` wrote."""
    models, laws, settings, transfer = read_model(path)
    return Result(models, settings, _transfer_table(transfer, models), laws)


def assembled(models: list[TaskModel], findings: Findings, settings: dict[str, Any]) -> Result:
    named = {model.name: model for model in models}
    laws = [Law(shared, named) for shared in findings.laws]
    history = pd.DataFrame(dict(findings.history))
    return Result(named, settings, _transfer_table(findings.transfer, named), laws, history)


def _transfer_table(values: Any, names: Iterable[str]) -> pd.DataFrame | None:
    if values is None:
        return None
    index = pd.Index(list(names))
    return pd.DataFrame(np.asarray(values, float), index.rename("receiver"), index.rename("donor"))
