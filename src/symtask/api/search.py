"""The way in: from tasks and options to a result."""

import sys
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from symtask.algorithms.protocol import Preparing
from symtask.api.form_text import form_for
from symtask.api.knowledge_text import check_against
from symtask.api.options import checked
from symtask.api.result import Result, assembled
from symtask.data.tasks.holdout import split
from symtask.data.tasks.prepare import Prepared, prepare
from symtask.data.tasks.task import Task, as_tasks
from symtask.errors import InputError, SymtaskWarning, counted, listed, warn
from symtask.fitting.losses import loss_for
from symtask.jit import clock
from symtask.present.description import description
from symtask.present.fit_notes import fit_warnings
from symtask.runtime.checkpoint import Checkpoint
from symtask.runtime.loop import Interruption, run_epochs


def search(tasks: Task | Iterable[Task], **options: Any) -> Result:
    """Find formulas for all the tasks in one search.

    The options are `operators`, `max_size`, `share`, `loss`, `form`, `holdout`, `effort`, `time_limit`,
    `algorithm`, `checkpoint`, `n_jobs`, `executor`, `random_state` and `verbose`.
    Ctrl-C ends the search early and keeps the best formulas so far.
    """
    plan = checked(options)
    began = clock()
    checkpoint = Checkpoint(plan.checkpoint) if plan.checkpoint else None
    if checkpoint and checkpoint.saved and plan.any_seed:
        plan = replace(plan, settings=replace(plan.settings, seed=checkpoint.saved.seed))
    tasks = as_tasks(tasks)
    prepared, held_out = prepare(tasks), list[Task]()
    if plan.holdout:
        prepared, held_out = split(plan.holdout, tasks, prepared, plan.settings.seed)
    _check_loss(plan.settings.loss, prepared)
    if plan.form is not None:
        plan = replace(plan, settings=replace(plan.settings, form=form_for(plan.form, prepared)))
    datasets, constraints = [each.dataset for each in prepared], plan.settings.constraints
    check_against(datasets, constraints, plan.settings.guesses)
    if isinstance(plan.algorithm, Preparing):
        datasets = [plan.algorithm.prepare(dataset, plan.settings) for dataset in datasets]
    if plan.verbose:
        print(description(prepared), file=sys.stderr)
    with Interruption() as stop:
        findings = run_epochs(plan, datasets, began + plan.time_limit, stop, checkpoint)
        result = assembled(prepared, findings, plan.record())
    result.seconds, result.interrupted = clock() - began, stop.requested
    if plan.holdout:
        with warnings.catch_warnings(
            action="ignore", category=SymtaskWarning
        ):  # the summary counts those rows
            result.test(held_out, plan.holdout.description)
    for note in fit_warnings(result.select()):
        warn(note)
    if plan.settings.share == "law" and not result.laws:
        warn("No law is shared, since that needs two or more regression tasks with the same inputs.")
    if findings.unsearched:
        warn(
            f"The search ended before the turn of {counted(len(findings.unsearched), 'task')}, "
            f"{listed(findings.unsearched)}, so their formulas are first guesses; allow more time or effort."
        )
    if stop.requested:
        warn("The search was interrupted; these are the best formulas so far.")
    return result


def _check_loss(loss: str, prepared: Sequence[Prepared]) -> None:
    """Before any work, since a law meets its loss only at the end."""
    targets = [task.dataset.target for task in prepared if not task.dataset.classes]
    if loss != "auto" and not targets:
        raise InputError("loss applies to regression; classes are always fitted by log loss.")
    for target in targets:
        loss_for(loss, target, target)
