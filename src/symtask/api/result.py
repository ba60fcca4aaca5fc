"""What a search returns."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from symtask.api.model_file import read_model, write_model
from symtask.api.summary import summary
from symtask.api.task_model import TaskModel, routed_outputs
from symtask.errors import suggestion
from symtask.tasks.labels import label_text
from symtask.tasks.table import as_table


@dataclass(eq=False, repr=False)
class Result(Mapping[str, TaskModel]):
    """Maps each task's name to its model."""

    models: dict[str, TaskModel]
    settings: dict[str, Any] = field(default_factory=dict)
    transfer: pd.DataFrame | None = None  # how much the task of each column helped the task of each row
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

    def predict(self, X: Any) -> pd.DataFrame:
        """A column for each task as it was given. With a group column, each row gets its group's formula."""
        table = as_table(X)
        columns = {
            source: models[0].formula.predictions(routed_outputs(models, table))
            for source, models in self.sources.items()
        }
        return pd.DataFrame(columns, X.index if isinstance(X, pd.DataFrame) else None)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the models as JSON. A file that is already there is replaced whole or not at all."""
        transfer = None if self.transfer is None else self.transfer.to_numpy().tolist()
        write_model(path, list(self.values()), self.settings, transfer)


def load(path: str | os.PathLike[str]) -> Result:
    """Read a result that `Result.save` or `symtask fit -o` wrote."""
    models, settings, transfer = read_model(path)
    return assembled(models, settings, transfer)


def assembled(models: list[TaskModel], settings: dict[str, Any], transfer: Any) -> Result:
    result = Result({model.name: model for model in models}, settings)
    if transfer is not None:
        names = pd.Index(list(result))
        result.transfer = pd.DataFrame(
            np.asarray(transfer, float), names.rename("receiver"), names.rename("donor")
        )
    return result
