"""From users' tasks to datasets: the one place where training data is checked."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from symtask.arrays import Flags, Floats, Integers
from symtask.errors import InputError, counted, listed, suggestion, warn
from symtask.tasks.cells import label_text, labels, numbers, typed
from symtask.tasks.dataset import Dataset
from symtask.tasks.encoding import Encoding, choose_encoding
from symtask.tasks.table import Table, as_cells, as_table, column_named
from symtask.tasks.task import KINDS, Task

MOST_CLASSES = 100
MOST_TASKS = 100_000


class Group(NamedTuple):
    column: str
    label: str


@dataclass(frozen=True)
class Prepared:
    """A dataset, and what is needed to apply its formulas to new tables."""

    dataset: Dataset
    source: str  # the name of the user's task, which a group column splits into several
    target: str
    encoding: Encoding
    group: Group | None


class _Inputs:
    """One X as numbers. Tasks that pass the same X share this work."""

    def __init__(self, X: Any, group: str | int | None) -> None:
        table = as_table(X)
        self.group = None if group is None else _group_column(table, group)
        self.encoding = choose_encoding(table, self.group)
        self.names = tuple(self.encoding.by_name)
        self.values = self.encoding.values(table, self.names)
        self.complete = np.ones(table.rows, np.bool_)
        for each, line in zip(self.encoding.inputs, self.values, strict=True):
            self.complete &= _filled(f"Column {each.column!r}", line)
        self.codes, self.labels = np.zeros(table.rows, np.int64), [""]
        if self.group is not None:
            self.codes, distinct = labels(table.columns[self.group])
            self.labels = list(map(label_text, distinct))
            self.complete &= self.codes >= 0
        if gaps := table.rows - int(self.complete.sum()):
            warn(f"Left out {counted(gaps, 'row')} with an empty input.")

    def parts(self, usable: Flags) -> Iterator[tuple[Group | None, Integers]]:
        rows = np.flatnonzero(usable)
        if self.group is None:
            yield None, rows
            return
        rows = rows[np.argsort(self.codes[rows], kind="stable")]
        parts = np.split(rows, np.searchsorted(self.codes[rows], np.arange(1, len(self.labels))))
        if empty := [label for label, part in zip(self.labels, parts, strict=True) if not len(part)]:
            warn(f"Left out {counted(len(empty), 'group')} with no usable row: {listed(empty)}.")
        for label, part in zip(self.labels, parts, strict=True):
            if len(part):
                yield Group(self.group, label), part


def prepare(tasks: Sequence[Task]) -> list[Prepared]:
    _check_tasks(tasks)
    tables: dict[tuple[int, object], _Inputs] = {}
    arrays: dict[tuple[object, ...], list[Floats]] = {}
    families: dict[tuple[object, ...], str] = {}
    prepared = []
    for task in tasks:
        if (key := (id(task.X), task.group)) not in tables:
            tables[key] = _Inputs(task.X, task.group)
        inputs = tables[key]
        weights = _weights(task, len(inputs.complete))
        target, classes, usable = _target(task, inputs.complete & (weights > 0))
        target_name = _target_name(task)
        family = families.setdefault((target_name, inputs.names, classes), task.name)
        for group, rows in inputs.parts(usable):
            name = (
                task.name if not group else group.label if len(tasks) == 1 else f"{task.name}[{group.label}]"
            )
            whole = group is None and len(rows) == len(usable)
            columns = _shared(
                arrays, inputs.names, inputs.values if whole else inputs.values.take(rows, axis=1)
            )
            dataset = Dataset(
                name, inputs.names, columns, target[rows], weights[rows], classes=classes, family=family
            )
            prepared.append(Prepared(dataset, task.name, target_name, inputs.encoding, group))
    _check_names([each.dataset.name for each in prepared])
    return prepared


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


def _group_column(table: Table, group: str | int) -> str:
    names = list(table.columns)
    if isinstance(group, int | np.integer) and -len(names) <= group < len(names):
        return names[group]
    return column_named(str(group), names)


def _target_name(task: Task) -> str:
    name = getattr(task.y, "name", None)
    return name.strip() if isinstance(name, str) and name.strip() else "y"


def _filled(what: str, values: Floats) -> Flags:
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f"{what} holds infinity in data row {infinite.argmax() + 1}; correct or empty that cell."
        )
    return ~np.isnan(values)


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
    weights = numbers("sample_weight", typed("sample_weight", cells))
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
        values = numbers(task.name, typed(task.name, cells))
    else:
        codes, distinct = labels(cells)
        present = [distinct[code] for code in np.unique(codes[usable & (codes >= 0)])]
        classes = tuple(sorted(present, key=lambda label: (isinstance(label, str), label)))
        positions = {label: position for position, label in enumerate(classes)}
        values = np.array([*(positions.get(label, 0) for label in distinct), np.nan])[codes]
    filled = _filled(f"The target {task.name!r}", values)
    if not filled.any():
        raise InputError(f"The target {task.name!r} has no values.")
    if gaps := int((usable & ~filled).sum()):
        warn(f"Left out {counted(gaps, 'row')} where the target {task.name!r} is empty.")
    usable = usable & filled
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
