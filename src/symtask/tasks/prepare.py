"""From users' tasks to datasets: the one place where training data is checked."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from symtask import checks
from symtask.arrays import Flags, Floats, Integers
from symtask.errors import InputError, counted, suggestion, warn
from symtask.tasks.cells import RowNumbers, filled, numbers, place, row_numbers
from symtask.tasks.dataset import Dataset
from symtask.tasks.encoding import Encoding
from symtask.tasks.inputs import Group, Inputs
from symtask.tasks.labels import as_quantity, label_text, training_labels
from symtask.tasks.table import Cells, as_cells, as_table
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
    rows: RowNumbers  # of the dataset's rows
    positions: Integers  # of the same in the user's table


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
    weights = weights_of(task, len(inputs.complete))
    cells = column_of(task, task.y, "target", len(weights))
    target, classes, usable = _target(task, cells, inputs.complete & (weights > 0), least_rows)
    sigma, (noun, row_labels) = _sigma(task, usable), row_numbers(cells)
    if task.class_weight is not None:
        weights = _with_class_weights(task, weights * usable, target, classes)
    parts = []
    for group, rows in inputs.parts(usable):
        whole = group is None and len(rows) == len(usable)
        dataset = Dataset(
            f"{task.name}[{group.label}]" if group else task.name,
            inputs.names,
            inputs.values if whole else inputs.values.take(rows, axis=1),
            target[rows],
            weights[rows],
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


def column_of(task: Task, values: Any, what: str, rows: int) -> Any:
    cells = as_cells(values, f"The {what} of {task.name!r}")
    if len(cells) != rows:
        raise InputError(
            f"The {what} of {task.name!r} has {counted(len(cells), 'value')}, but X has {rows:,} rows."
        )
    return cells


def weights_of(task: Task, rows: int) -> Floats:
    if task.sample_weight is None:
        return np.ones(rows)
    cells = column_of(task, task.sample_weight, "sample_weight", rows)
    weights = numbers("sample_weight", cells)
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise InputError(
            f"The sample weights of {task.name!r} must be finite, not negative and not all zero."
        )
    return weights


def _with_class_weights(task: Task, weights: Floats, target: Floats, classes: tuple[Any, ...]) -> Floats:
    """The total stays the same, since caring more about a class adds no evidence."""
    given, codes = task.class_weight, np.nan_to_num(target).astype(np.int64)
    if not classes or not (isinstance(given, Mapping) or (isinstance(given, str) and given == "balanced")):
        raise InputError(
            f"class_weight is for classes: 'balanced', or a mapping of labels, not {given!r:.40}."
        )
    if isinstance(given, str):
        factors = 1 / np.bincount(codes, weights)
    else:
        texts, factors = [label_text(label) for label in classes], np.ones(len(classes))
        for label, factor in given.items():
            text = checks.choice(f"class of {task.name!r}", label_text(label), texts)
            factors[texts.index(text)] = checks.positive(f"The class weight of {label!r}", factor)
    weighted = weights * factors[codes]
    return weighted * (weights.sum() / weighted.sum())


def _sigma(task: Task, usable: Flags) -> Floats | None:
    if task.sigma is None:
        return None
    if task.kind != "regression":
        raise InputError(f"sigma is the measurement error of a number, but {task.name!r} has classes.")
    given = np.full(len(usable), task.sigma) if np.isscalar(task.sigma) else task.sigma
    cells = column_of(task, given, "sigma", len(usable))
    sigma = numbers("sigma", cells)
    if (bad := usable & ~(np.isfinite(sigma) & (sigma > 0))).any():
        raise InputError(
            f"The sigma of {task.name!r} must be a positive number, "
            f"but is not in {place(cells, int(bad.argmax()))}."
        )
    return sigma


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
        classes = tuple(sorted(seen, key=lambda label: (isinstance(label, str), label)))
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
