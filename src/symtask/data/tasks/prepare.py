"""From users' tasks to datasets: the one place where training data is checked."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from symtask.arrays import Flags, Floats, Integers
from symtask.data.tables.cells import RowNumbers, filled, numbers, row_numbers
from symtask.data.tables.encoding import Encoding
from symtask.data.tables.labels import as_quantity, plain_label, training_labels
from symtask.data.tables.table import Cells, as_table
from symtask.data.tasks.dataset import Dataset
from symtask.data.tasks.inputs import Group, Inputs
from symtask.data.tasks.task import KINDS, Task, target_name
from symtask.data.tasks.weights import (
    class_factors,
    column_of,
    copies_of,
    counts_of,
    sigma_of,
    warn_of_weights_like_counts,
    weights_of,
)
from symtask.errors import InputError, counted, suggestion, warn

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
    rows: RowNumbers  # of the dataset's rows
    positions: Integers  # of the same in the user's table; a counted row is there as often as it is copied


def prepare(tasks: Sequence[Task]) -> list[Prepared]:
    _check_tasks(tasks)
    tables: dict[tuple[int, object], Inputs] = {}
    families: dict[tuple[object, ...], str] = {}
    prepared = []
    for task in tasks:
        if (key := (id(task.X), task.group)) not in tables:
            tables[key] = Inputs(task.X, task.group)
        parts = _parts(task, tables[key], least_rows=2)
        if parts[0].group and all(part.dataset.rows == 1 for part in parts):
            raise InputError(
                f"No two rows share a value of {parts[0].group.column!r}, so it cannot be the group column."
            )
        for part in parts:
            dataset, group = part.dataset, part.group
            dataset = replace(
                dataset,
                name=group.label if group and len(tasks) == 1 else dataset.name,
                family=families.setdefault((part.target, dataset.inputs, dataset.classes), task.name),
            )
            prepared.append(replace(part, dataset=dataset))
    _check_names([each.dataset.name for each in prepared])
    return with_shared_columns(prepared)


def prepare_like(task: Task, encoding: Encoding, needed: Collection[str], own_origin: bool) -> list[Prepared]:
    """More rows for a model that exists. With `own_origin`, their dates count from their own first one."""
    _check_tasks([task])
    if own_origin:
        encoding = encoding.with_origins_of(as_table(task.X), needed)
    return _parts(task, Inputs(task.X, task.group, encoding, needed), least_rows=1)


def _parts(task: Task, inputs: Inputs, least_rows: int) -> list[Prepared]:
    weights, counts = (read(task, len(inputs.complete)) for read in (weights_of, counts_of))
    cells = column_of(task, task.y, "target", len(weights))
    target, classes, usable = _target(task, cells, inputs.complete & (weights * counts > 0), least_rows)
    sigma, (noun, row_labels) = sigma_of(task, usable), row_numbers(cells)
    warn_of_weights_like_counts(task, len(weights))
    warn_of_other_row_order(task)
    if not classes:
        _warn_of_copies(task, inputs, target, np.flatnonzero(usable))
    if task.class_weight is not None:
        codes = target[usable].astype(np.int64)
        weights[usable] *= class_factors(task, (weights * counts)[usable], codes, classes)
    copies, parts = copies_of(counts * usable), []
    for group, distinct in inputs.parts(usable):
        rows = np.repeat(distinct, copies[distinct])
        whole = group is None and len(rows) == len(distinct) == len(usable)
        dataset = Dataset(
            f"{task.name}[{group.label}]" if group else task.name,
            inputs.names,
            inputs.values if whole else inputs.values.take(rows, axis=1),
            target[rows],
            weights[rows] * (counts[rows] / copies[rows]),
            multiplicity=float(counts[distinct].sum() / len(rows)),
            sigma=None if sigma is None else sigma[rows],
            classes=classes,
            grouped=group is not None,
            label=quantity_of(group),
            auxiliary=bool(task.auxiliary),
        )
        numbered = RowNumbers(noun, row_labels[rows])
        parts.append(
            Prepared(dataset, task.name, target_name(task.y), inputs.encoding, group, numbered, rows)
        )
    return parts


def warn_of_other_row_order(task: Task) -> None:
    if not isinstance(task.y, pd.Series):
        return
    first = next(iter(as_table(task.X).columns.values()), None)
    if isinstance(first, pd.Series) and not first.index.equals(task.y.index):
        rows, own = first.index, task.y.index
        if rows.nlevels == own.nlevels and rows.isin(own).all() and own.isin(rows).all():
            warn(
                f"X and the target {task.name!r} have the same index labels in different orders, but rows "
                "are matched by position; to match them by label, pass y.loc[X.index]."
            )


def _warn_of_copies(task: Task, inputs: Inputs, target: Floats, rows: Integers) -> None:
    for position in np.flatnonzero(inputs.values[:, rows[-1]] == target[rows[-1]]):
        if np.array_equal(inputs.values[position, rows], target[rows]) and np.ptp(target[rows]):
            warn(
                f"The input {inputs.names[position]!r} equals the target {task.name!r} in every row; "
                "leave it out if it is a copy."
            )


def quantity_of(group: Group | None) -> tuple[str, float] | None:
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
    if all(task.auxiliary for task in tasks):
        raise InputError("Every task is auxiliary, so there is none to help.")


def _check_names(names: Sequence[str]) -> None:
    if len(names) > MOST_TASKS:
        raise InputError(f"A search takes at most {MOST_TASKS:,} tasks or groups, not {len(names):,}.")
    [(name, count)] = Counter(names).most_common(1)
    if count > 1:
        raise InputError(f"{count} tasks are called {name!r}; give each its own name.")


def _target(
    task: Task, cells: Cells, usable: Flags, least_rows: int
) -> tuple[Floats, tuple[Any, ...], Flags]:
    """The values (for classification, positions among the classes), the classes and the rows to use."""
    classes: tuple[Any, ...] = ()
    if task.kind == "regression":
        values = numbers(task.name, cells)
    else:
        codes, distinct = training_labels(task.name, cells)
        seen = [distinct[code] for code in np.unique(codes[usable & (codes >= 0)])]
        classes = tuple(sorted(seen, key=_class_order))
        positions = {label: position for position, label in enumerate(classes)}
        values = np.array([*(positions.get(label, 0) for label in distinct), np.nan])[codes]
    present = filled(f"The target {task.name!r}", cells, values)
    if not present.any():
        raise InputError(f"The target {task.name!r} has no values.")
    if gaps := int((usable & ~present).sum()):
        warn(f"Left out {counted(gaps, 'row')} where the target {task.name!r} is empty.")
    usable = usable & present
    if usable.sum() < least_rows:
        least = "two complete rows" if least_rows > 1 else "one complete row"
        found = "one sample" if usable.any() else "none"
        raise InputError(f"The target {task.name!r} needs at least {least}, but has {found}.")
    if len(classes) == 1:
        raise InputError(
            f"The target {task.name!r} has only one class, {classes[0]!r}; it needs two or more."
        )
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"The target {task.name!r} has {len(classes):,} classes; the most is {MOST_CLASSES}."
        )
    return values, classes, usable


def _class_order(label: Any) -> tuple[bool, str | float]:
    plain = plain_label(label)
    return isinstance(plain, str), plain


def with_shared_columns(prepared: Sequence[Prepared]) -> list[Prepared]:
    """Inputs of the same content become one array: algorithms share work on identical arrays."""
    arrays: dict[tuple[object, ...], list[Floats]] = {}

    def shared(names: tuple[str, ...], columns: Floats) -> Floats:
        glimpse = columns[:, :: 1 + columns.shape[1] // 64].tobytes()
        candidates = arrays.setdefault((names, columns.shape, glimpse), [])
        for candidate in candidates:
            if candidate is columns or np.array_equal(candidate, columns):
                return candidate
        candidates.append(columns)
        return columns

    return [
        replace(
            part, dataset=replace(part.dataset, columns=shared(part.dataset.inputs, part.dataset.columns))
        )
        for part in prepared
    ]
