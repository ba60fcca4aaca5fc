"""New groups join a result: only a law's per-task constants are fitted to their rows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from symtask.algorithms.protocol import Front
from symtask.data.tables.labels import matched_labels
from symtask.data.tables.table import as_table, column_named
from symtask.data.tasks.inputs import Group
from symtask.data.tasks.prepare import Prepared, prepare_like, quantity_of
from symtask.data.tasks.task import Task, target_name
from symtask.errors import InputError, listed
from symtask.fitting.estimate import Estimate
from symtask.results.law import Law, laws_for
from symtask.results.task_model import TaskModel, task_model
lazy from symtask.fitting.uncertainty.calibration import calibrate


class Guest(NamedTuple):
    model: TaskModel
    law: Law
    estimate: Estimate


def calibrated(task: Task, models: Sequence[TaskModel], laws: Sequence[Law]) -> list[Guest]:
    if not isinstance(task, Task) or task.kind != "regression":
        raise InputError("calibrate takes one regression Task, as in Task('new subject', X, y).")
    example, candidates = _relatives(task, models, laws)
    needed = {name for law in candidates for name in law.inputs}
    parts = list(_new_tasks(task, example, needed))
    taken = sorted({part.dataset.name for part in parts} & {model.name for model in models})
    if example.group and not taken:  # a spreadsheet may have written the known 007 as 7
        known = [model.group.label for model in models if model.group and model.source == example.source]
        labels = pd.Series([part.group.label for part in parts if part.group], dtype="category")
        taken = [known[k] for k in matched_labels(known, example.group.column, labels)[0] if k >= 0]
    if taken:
        raise InputError(f"The model already has {listed(taken)}; calibrate takes rows of new groups only.")
    return [_best_fit(part, candidates) for part in parts]


def _relatives(task: Task, models: Sequence[TaskModel], laws: Sequence[Law]) -> tuple[TaskModel, list[Law]]:
    """A known task of the same kind as the new one, and the laws that the new one may follow."""
    kinds: dict[str, tuple[TaskModel, list[Law]]] = {}
    for model in {model.source: model for model in models if model.group}.values():
        if found := laws_for(model.source, laws):
            kinds[model.source] = model, found
    for law in laws:
        if not law.example.group and len(law.shared.estimates) > 1:
            kinds.setdefault(law.example.target, (law.example, []))[1].append(law)
    if not kinds:
        raise InputError("The model has no law that several tasks share; fit it with share set to 'law'.")
    targets = {model.target for model in models}
    names = [name for name in (task.name, target_name(task.y)) if name in kinds or name in targets]
    fitting = [kind for key, kind in kinds.items() if not names or names[0] in (key, kind[0].target)]
    if len(fitting) != 1:
        raise InputError(
            f"The model has laws for {listed(kinds)}; give the task or its y one of those names."
        )
    return fitting[0]


def _new_tasks(task: Task, example: TaskModel, needed: set[str]) -> Iterator[Prepared]:
    """With no group column among its inputs, the task is one new group, and its name is the label."""
    known, table, encoding = example.group, as_table(task.X), example.formula.encoding
    if known and task.group is None:
        with suppress(InputError):
            wide = not table.named and len(table.columns) == len(encoding.header)
            group = encoding.header.index(known.column) if wide else column_named(known.column, table.columns)
            task = replace(task, group=group)
    for part in prepare_like(task, encoding, needed, own_origin=known is None):
        label = part.group.label if part.group else task.name
        group_ = known and Group(known.column, label)
        name = label if not known or example.name == known.label else f"{example.source}[{label}]"
        dataset = replace(part.dataset, name=name, label=quantity_of(group_))
        source = example.source if known else name
        yield replace(part, dataset=dataset, source=source, target=example.target, group=group_)


def _best_fit(task: Prepared, laws: Sequence[Law]) -> Guest:
    dataset, fits, fault = task.dataset, [], None
    fixed = {
        name: line[0] for name, line in zip(dataset.inputs, dataset.columns, strict=True) if not np.ptp(line)
    }
    fixed |= dict([dataset.label] if dataset.label else [])
    for law in laws:
        try:
            if lacking := [name for name in law.shared.covariates if name not in fixed]:
                raise InputError(
                    f"The law's constants follow {listed(lacking)}, "
                    f"so {dataset.name!r} needs one number for that."
                )
            fits.append((*calibrate(law.shared, law.shared.for_new_group(fixed), dataset), law))
        except InputError as error:
            fault = error
    if fault and not fits:
        raise fault
    estimate, _, law = min(fits, key=lambda fit: fit[1])
    return Guest(
        task_model(task, Front((estimate.program,), 0, estimates=(estimate,)), law.number), law, estimate
    )
