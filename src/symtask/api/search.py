"""The way in: from tasks and options to a result."""

import sys
from collections.abc import Iterable
from typing import Any

import pandas as pd

from symtask.algorithms.protocol import Front
from symtask.api.formula import Formula
from symtask.api.loop import Interruption, run_epochs
from symtask.api.options import checked
from symtask.api.result import Result, assembled
from symtask.api.scores import Scorer
from symtask.api.summary import description
from symtask.api.task_model import TaskModel
from symtask.errors import warn
from symtask.jit import clock
from symtask.tasks.prepare import Prepared, prepare
from symtask.tasks.task import Task


def search(tasks: Task | Iterable[Task], **options: Any) -> Result:
    """Find formulas for all the tasks in one search.

    The options are `operators`, `max_size`, `share`, `effort`, `time_limit`, `algorithm`, `n_jobs`,
    `random_state` and `verbose`. Ctrl-C ends the search early and keeps the best formulas so far.
    """
    plan = checked(options)
    began = clock()
    prepared = prepare(list(tasks) if isinstance(tasks, Iterable) else [tasks])
    if plan.verbose:
        print(description(prepared), file=sys.stderr)
    with Interruption() as stop:
        findings = run_epochs(plan, [each.dataset for each in prepared], began + plan.time_limit, stop)
        models = [_model(task, front) for task, front in zip(prepared, findings.fronts, strict=True)]
        result = assembled(models, plan.record(), findings.transfer)
        result.history = pd.DataFrame(dict(findings.history))
    result.seconds, result.interrupted = clock() - began, stop.requested
    if stop.requested:
        warn("The search was interrupted; these are the best formulas so far.")
    return result


def _model(task: Prepared, front: Front) -> TaskModel:
    dataset, score = task.dataset, Scorer(task.dataset, front.link)
    link = front.link if dataset.classes else "logit"
    formulas = tuple(
        Formula(program, task.encoding, dataset.classes, link, score(program)) for program in front.programs
    )
    return TaskModel(
        dataset.name, formulas, int(front.chosen), dataset.rows, task.source, task.target, task.group
    )
