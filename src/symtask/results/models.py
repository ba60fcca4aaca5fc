"""The models and laws of one search, as summaries and reports read them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from symtask.algorithms.protocol import Rival
from symtask.data.tables.labels import label_text
from symtask.errors import suggestion
from symtask.results.assessment import Assessment
from symtask.results.law import Law
from symtask.results.prediction import Predictor
from symtask.results.task_model import TaskModel

type Names = Sequence[str] | str | None


@dataclass(eq=False, repr=False)
class Models(Mapping[str, TaskModel]):
    models: dict[str, TaskModel]
    settings: dict[str, Any] = field(default_factory=dict)
    transfer: pd.DataFrame | None = None  # how much the task of each column helped the task of each row
    laws: list[Law] = field(default_factory=list)
    history: pd.DataFrame = field(default_factory=pd.DataFrame)
    seconds: float = 0.0
    interrupted: bool = False
    _assessment: Assessment | None = None
    _rivals: Sequence[Rival] = ()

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

    @property
    def rivals(self) -> pd.DataFrame:
        """The forms that came close to those that the search chose, and how many nats behind each is."""
        return pd.DataFrame(self._rivals, columns=Rival._fields)

    @property
    def assessment(self) -> Assessment | None:
        """The last test, unless other formulas have been chosen since."""
        last = self._assessment
        return last if last and all(self[name].chosen == k for name, k in last.chosen.items()) else None
