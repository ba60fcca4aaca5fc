"""A task as users state it."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any

KINDS = ("regression", "classification")


@dataclass(frozen=True, eq=False)
class Task:
    """Something to predict, `y`, and the table `X` to predict it from. Rows are matched by position.

    `kind` is "regression" or "classification". `sample_weight` says which rows matter more; its scale does
    not matter. `counts` says how many observations each row stands for, as if it were repeated.
    `group` names a column of `X`: the rows of each of its values become a task of their own.
    `class_weight` is "balanced", or maps labels to how much their rows matter.
    `sigma` gives each row's measurement error, as a standard deviation. An `auxiliary` task is there
    to help the others, and gets work only while it does.
    """

    name: str
    X: Any
    y: Any
    _: KW_ONLY
    kind: str = "regression"
    sample_weight: Any = None
    counts: Any = None
    class_weight: Any = None
    sigma: Any = None
    group: str | int | None = None
    auxiliary: bool = False

    def __repr__(self) -> str:
        return f"Task({self.name!r}, kind={self.kind!r})"


def as_tasks(tasks: Task | Iterable[Task]) -> list[Task]:
    return list(tasks) if isinstance(tasks, Iterable) else [tasks]


def target_name(y: Any) -> str:
    name = getattr(y, "name", None)
    return name.strip() if isinstance(name, str) and name.strip() else "y"
