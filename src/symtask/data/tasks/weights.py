"""What a task says of its rows beside their values: how much each matters, and how many it stands for."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from symtask import checks
from symtask.arrays import Flags, Floats, Integers
from symtask.data.tables.cells import numbers, place
from symtask.data.tables.labels import label_text
from symtask.data.tables.table import Cells, as_cells
from symtask.data.tasks.task import Task
from symtask.errors import InputError, counted, warn

# Counted rows are written out up to this many. Beyond that, each copy stands for several observations.
MOST_COPIES = 100_000
WEIGHT_BITS = 32


def column_of(task: Task, values: Any, what: str, rows: int) -> Cells:
    cells = as_cells(values, f"The {what} of {task.name!r}")
    if len(cells) != rows:
        raise InputError(
            f"The {what} of {task.name!r} has {counted(len(cells), 'value')}, but X has {rows:,} rows."
        )
    return cells


def _require(task: Task, what: str, needs: str, cells: Cells, is_sound: Flags) -> None:
    if not is_sound.all():
        where = place(cells, int(is_sound.argmin()))
        raise InputError(f"The {what} of {task.name!r} must be {needs}, but is not in {where}.")


def _amounts(task: Task, what: str, rows: int) -> Floats:
    if (given := getattr(task, what)) is None:
        return np.ones(rows)
    values = numbers(what, cells := column_of(task, given, what, rows))
    _require(task, what, "finite and not negative", cells, np.isfinite(values) & (values >= 0))
    if what == "counts":
        _require(task, what, "a whole number", cells, values % 1 == 0)
    if not values.any():
        raise InputError(f"The {what} of {task.name!r} is zero in all rows.")
    return values


def counts_of(task: Task, rows: int) -> Floats:
    return _amounts(task, "counts", rows)


def weights_of(task: Task, rows: int) -> Floats:
    """As shares of the largest, without the last digits, in which their unit would still show."""
    weights = _amounts(task, "sample_weight", rows)
    fractions, exponents = np.frexp(weights / weights.max())
    return np.asarray(np.ldexp(np.rint(fractions * 2**WEIGHT_BITS), exponents - WEIGHT_BITS))


def warn_of_weights_like_counts(task: Task, rows: int) -> None:
    weights = _amounts(task, "sample_weight", rows)
    if task.counts is None and not (weights % 1).any() and np.ptp(weights[weights > 0]):
        warn(
            f"The weights of {task.name!r} say only which rows matter more. If a row stands for that many "
            "observations of the same value, give them as counts (--counts) instead."
        )


def copies_of(counts: Floats) -> Integers:
    """How often to write each row."""
    most = max(MOST_COPIES, int(np.count_nonzero(counts)))
    return np.asarray(np.ceil(counts / max(float(counts.sum()) / most, 1.0)), np.int64)


def class_factors(task: Task, weights: Floats, codes: Integers, classes: tuple[Any, ...]) -> Floats:
    """What `class_weight` multiplies each row's weight by."""
    given = task.class_weight
    if not classes or not (isinstance(given, Mapping) or (isinstance(given, str) and given == "balanced")):
        raise InputError(
            f"class_weight is for classes: 'balanced', or a mapping of labels, not {given!r:.40}."
        )
    if isinstance(given, str):
        return np.asarray(1 / np.bincount(codes, weights)[codes])
    texts, factors = [label_text(label) for label in classes], np.ones(len(classes))
    for label, factor in given.items():
        text = checks.choice(f"class of {task.name!r}", label_text(label), texts)
        factors[texts.index(text)] = checks.positive(f"The class weight of {label!r}", factor)
    return np.asarray(factors[codes])


def sigma_of(task: Task, usable: Flags) -> Floats | None:
    if task.sigma is None:
        return None
    if task.kind != "regression":
        raise InputError(f"sigma is the measurement error of a number, but {task.name!r} has classes.")
    given = np.full(len(usable), task.sigma) if np.isscalar(task.sigma) else task.sigma
    sigma = numbers("sigma", cells := column_of(task, given, "sigma", len(usable)))
    _require(task, "sigma", "a positive number", cells, ~usable | (np.isfinite(sigma) & (sigma > 0)))
    return sigma
