"""From users' tasks to datasets: the one place where training data is checked."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symtask.arrays import Flags, Floats
from symtask.errors import InputError, counted, suggestion, warn
from symtask.tasks.cells import filled, numbers
from symtask.tasks.dataset import Dataset
from symtask.tasks.encoding import Encoding
from symtask.tasks.inputs import Group, Inputs
from symtask.tasks.labels import as_quantity, training_labels
from symtask.tasks.table import as_cells
from symtask.tasks.task import KINDS, Task, target_name

MOST_CLASSES = 100
MOST_TASKS = 100_000


@dataclass(frozen=True)
class Prepared:
    """A dataset, and what is needed to apply its formulas to new tables."""

    dataset: Dataset
    source: str  # the name of the user's task, which a group column splits into several
    target: str
    encoding: Encoding
    group: Group | None


def prepare(tasks: Sequence[Task]) -> list[Prepared]:
    _check_tasks(tasks)
    tables: dict[tuple[int, object], Inputs] = {}
    arrays: dict[tuple[object, ...], list[Floats]] = {}
    families: dict[tuple[object, ...], str] = {}
    prepared = []
    for task in tasks:
        if (key := (id(task.X), task.group)) not in tables:
            tables[key] = Inputs(task.X, task.group)
        inputs = tables[key]
        weights = _weights(task, len(inputs.complete))
        target, classes, usable = _target(task, inputs.complete & (weights > 0))
        column = target_name(task.y)
        family = families.setdefault((column, inputs.names, classes), task.name)
        for group, rows in inputs.parts(usable):
            name = (
                task.name if not group else group.label if len(tasks) == 1 else f"{task.name}[{group.label}]"
            )
            whole = group is None and len(rows) == len(usable)
            columns = _shared(
                arrays, inputs.names, inputs.values if whole else inputs.values.take(rows, axis=1)
            )
            dataset = Dataset(
                name,
                inputs.names,
                columns,
                target[rows],
                weights[rows],
                classes=classes,
                family=family,
                grouped=group is not None,
                label=_quantity(group),
            )
            prepared.append(Prepared(dataset, task.name, column, inputs.encoding, group))
    _check_names([each.dataset.name for each in prepared])
    return prepared


def _quantity(group: Group | None) -> tuple[str, float] | None:
    value = as_quantity(group.label) if group else None
    return None if group is None or value is None else (group.column, value)


def _check_tasks(tasks: Sequence[Task]) -> None:
    if not tasks or not all(isinstance(task, Task) for task in tasks):
        raise InputError("A search needs a list of one or more Task objects.")
    for task in tasks:
        if not isinstance(task.name, str):
            raise InputError(
                f"A task starts with its name, as in Task('decay', X, y), not {task.name!r:.40}."
            )
        if task.kind not in KINDS:
            raise InputError(f"{task.kind!r} is not a kind of task{suggestion(str(task.kind), KINDS)}")
    _check_names([task.name for task in tasks])


def _check_names(names: Sequence[str]) -> None:
    if len(names) > MOST_TASKS:
        raise InputError(f"A search takes at most {MOST_TASKS:,} tasks or groups, not {len(names):,}.")
    [(name, count)] = Counter(names).most_common(1)
    if count > 1:
        raise InputError(f"{count} tasks are called {name!r}; give each its own name.")


def _column_of(task: Task, values: Any, what: str, rows: int) -> Any:
    cells = as_cells(values, f"The {what} of {task.name!r}")
    if len(cells) != rows:
        raise InputError(
            f"The {what} of {task.name!r} has {counted(len(cells), 'value')}, but X has {rows:,} rows."
        )
    return cells


def _weights(task: Task, rows: int) -> Floats:
    if task.sample_weight is None:
        return np.ones(rows)
    cells = _column_of(task, task.sample_weight, "sample_weight", rows)
    weights = numbers("sample_weight", cells)
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise InputError(
            f"The sample weights of {task.name!r} must be finite, not negative and not all zero."
        )
    return weights


def _target(task: Task, usable: Flags) -> tuple[Floats, tuple[Any, ...], Flags]:
    """The values (for classification, positions among the classes), the classes and the rows to use."""
    cells = _column_of(task, task.y, "target", len(usable))
    classes: tuple[Any, ...] = ()
    if task.kind == "regression":
        values = numbers(task.name, cells)
    else:
        codes, distinct = training_labels(task.name, cells)
        seen = [distinct[code] for code in np.unique(codes[usable & (codes >= 0)])]
        classes = tuple(sorted(seen, key=lambda label: (isinstance(label, str), label)))
        positions = {label: position for position, label in enumerate(classes)}
        values = np.array([*(positions.get(label, 0) for label in distinct), np.nan])[codes]
    present = filled(f"The target {task.name!r}", cells, values)
    if not present.any():
        raise InputError(f"The target {task.name!r} has no values.")
    if gaps := int((usable & ~present).sum()):
        warn(f"Left out {counted(gaps, 'row')} where the target {task.name!r} is empty.")
    usable = usable & present
    if usable.sum() < 2:
        found = "one sample" if usable.any() else "none"
        raise InputError(f"The target {task.name!r} needs at least two complete rows, but has {found}.")
    if len(classes) == 1:
        raise InputError(
            f"The target {task.name!r} has only one class, {classes[0]!r}; it needs two or more."
        )
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"The target {task.name!r} has {len(classes):,} classes; the most is {MOST_CLASSES}."
        )
    return values, classes, usable


def _shared(
    arrays: dict[tuple[object, ...], list[Floats]], names: tuple[str, ...], columns: Floats
) -> Floats:
    """An earlier array with the same content, if there is one: algorithms share work on identical arrays."""
    glimpse = columns[:, :: 1 + columns.shape[1] // 64].tobytes()
    candidates = arrays.setdefault((names, columns.shape, glimpse), [])
    for candidate in candidates:
        if candidate is columns or np.array_equal(candidate, columns):
            return candidate
    candidates.append(columns)
    return columns
