"""Rows that the search never sees, so that they can judge its formulas."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from symtask import checks
from symtask.arrays import Flags, Floats, Integers
from symtask.data.tables.cells import RowNumbers
from symtask.data.tables.table import as_cells, as_table, take
from symtask.data.tasks.copies import distinct_rows
from symtask.data.tasks.dataset import Dataset
from symtask.data.tasks.prepare import Prepared, with_shared_columns
from symtask.data.tasks.task import Task
from symtask.errors import InputError

KINDS, USUAL_PER_CENT = ("random", "last", "groups"), 25.0
LEAST_KEPT = 2


class Holdout(NamedTuple):
    kind: str
    per_cent: float

    def __str__(self) -> str:
        return f"{self.kind} {self.per_cent:g}%"

    @property
    def description(self) -> str:
        start = "the last" if self.kind == "last" else "a random"
        return f"{start} {self.per_cent:g}% of the {'groups' if self.kind == 'groups' else 'rows'}"

    def count(self, total: int) -> int:
        """How many of so many rows or groups to hold out."""
        return max(min(math.ceil(total * self.per_cent / 100 - 1e-9), total - LEAST_KEPT), 0)


def read_holdout(text: Any) -> Holdout:
    match = re.fullmatch(r"\s*([a-z]+)[\s:=]*(?:([0-9]+(?:\.[0-9]+)?)\s*%)?\s*", str(text).lower())
    if not match or not 0 < float(match[2] or USUAL_PER_CENT) < 100:
        raise InputError(f"holdout must be {', '.join(KINDS)}, or the like of 'last 40%', not {text!r:.40}.")
    return Holdout(checks.choice("kind of holdout", match[1], KINDS), float(match[2] or USUAL_PER_CENT))


def split(
    holdout: Holdout, tasks: Sequence[Task], prepared: Sequence[Prepared], seed: int
) -> tuple[list[Prepared], list[Task]]:
    """What is left to search, and the rest as tasks. Targets of one table lose the same rows."""
    rng = np.random.default_rng(seed)
    if holdout.kind == "groups":
        absent = _chosen_groups(holdout, prepared, rng)
        marks = [
            np.full(part.dataset.rows, bool(part.group and part.group.label in absent)) for part in prepared
        ]
    else:
        count = 1 + max(int(part.positions.max()) for part in prepared)
        urgency = rng.random(count) if holdout.kind == "random" else np.arange(float(count))
        marks = [_most_urgent(part.dataset, urgency[part.positions], holdout) for part in prepared]
    kept, held = [], dict[str, list[Integers]]()
    for part, out in zip(prepared, marks, strict=True):
        held.setdefault(part.source, []).append(part.positions[out])
        if not out.all():
            rows = RowNumbers(part.rows.noun, part.rows.numbers[~out])
            dataset = part.dataset.subset(np.flatnonzero(~out))
            kept.append(replace(part, dataset=dataset, rows=rows, positions=part.positions[~out]))
    positions = {source: np.unique(np.concatenate(parts)) for source, parts in held.items()}
    if lost := sorted(positions.keys() - {part.source for part in kept}):
        raise InputError(f"Holding out {holdout.description} leaves no group of {lost[0]!r}.")
    tests = [_rows_of(task, positions[task.name]) for task in tasks if len(positions[task.name])]
    if not tests:
        raise InputError(f"There are too few to hold out {holdout.description}.")
    return with_shared_columns(kept), tests


def _chosen_groups(holdout: Holdout, prepared: Sequence[Prepared], rng: np.random.Generator) -> set[str]:
    if not all(part.group for part in prepared):
        raise InputError("Whole groups can be held out only of tasks that have a group column.")
    if any(part.dataset.classes for part in prepared):
        raise InputError("A new group gets no class, so groups cannot be held out of a classification.")
    labels = sorted({part.group.label for part in prepared if part.group})
    return {labels[k] for k in rng.permutation(len(labels))[: holdout.count(len(labels))]}


def _most_urgent(dataset: Dataset, urgency: Floats, holdout: Holdout) -> Flags:
    """Copies of a row go together, as urgently as the first of them.

    With classes so do all rows of the same inputs: to hold out only one class of those would mislead.
    """
    lines = dataset.columns if dataset.classes else np.vstack([dataset.columns, dataset.target])
    firsts, originals = distinct_rows(lines)
    marks = np.zeros(len(firsts), bool)
    marks[np.argsort(-urgency[firsts])[: holdout.count(len(firsts))]] = True
    return np.asarray(marks[originals])


def _rows_of(task: Task, positions: Integers) -> Task:
    def part(values: Any) -> Any:
        return None if values is None else take(as_cells(values, task.name), positions)

    X = as_table(task.X).subset(positions)
    return replace(
        task,
        X=X,
        y=part(task.y),
        sample_weight=part(task.sample_weight),
        counts=part(task.counts),
        sigma=None,
    )
