"""The way in: from tasks and options to a result."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from symtask.api.form_text import form_for
from symtask.api.loop import Interruption, run_epochs
from symtask.api.options import checked
from symtask.api.result import Result, assembled
from symtask.api.summary import description, outlier_notes
from symtask.api.task_model import task_model
from symtask.errors import warn
from symtask.jit import clock
from symtask.tasks.prepare import prepare
from symtask.tasks.task import Task


def search(tasks: Task | Iterable[Task], **options: Any) -> Result:
    """Find formulas for all the tasks in one search.

    The options are `operators`, `max_size`, `share`, `loss`, `form`, `effort`, `time_limit`, `algorithm`,
    `n_jobs`, `random_state` and `verbose`. Ctrl-C ends the search early and keeps the best formulas so far.
    """
    plan = checked(options)
    began = clock()
    prepared = prepare(list(tasks) if isinstance(tasks, Iterable) else [tasks])
    if plan.form is not None:
        plan = replace(plan, settings=replace(plan.settings, form=form_for(plan.form, prepared)))
    if plan.verbose:
        print(description(prepared), file=sys.stderr)
    with Interruption() as stop:
        findings = run_epochs(plan, [each.dataset for each in prepared], began + plan.time_limit, stop)
        models = [task_model(task, front) for task, front in zip(prepared, findings.fronts, strict=True)]
        result = assembled(models, findings, plan.record())
    result.seconds, result.interrupted = clock() - began, stop.requested
    for note in outlier_notes(models):
        warn(note)
    if stop.requested:
        warn("The search was interrupted; these are the best formulas so far.")
    return result
