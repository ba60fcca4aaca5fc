"""What a search returns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from symtask.api.formula import Formula
from symtask.arrays import Floats
from symtask.tasks.prepare import Group


@dataclass
class TaskModel:
    """One task's formulas, from simplest to most accurate, and the one that predicts."""

    name: str
    front: tuple[Formula, ...]
    chosen: int
    rows: int
    source: str
    target: str
    group: Group | None = None

    @property
    def formula(self) -> Formula:
        return self.front[self.chosen]

    def predict(self, X: Any) -> Any:
        return self.formula.predict(X)

    def predict_proba(self, X: Any) -> Floats:
        return self.formula.predict_proba(X)


@dataclass(eq=False, repr=False)
class Result(Mapping[str, TaskModel]):
    """Maps each task's name to its model."""

    models: dict[str, TaskModel]
    settings: dict[str, Any] = field(default_factory=dict)
    transfer: pd.DataFrame | None = None  # how much the task of each column helped the task of each row
    history: pd.DataFrame = field(default_factory=pd.DataFrame)
    seconds: float = 0.0
    interrupted: bool = False

    def __getitem__(self, name: str) -> TaskModel:
        return self.models[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.models)

    def __len__(self) -> int:
        return len(self.models)

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {model.formula}" for name, model in self.items())
