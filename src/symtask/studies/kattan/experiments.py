"""One run of one set of tasks: GP-Tasking, standard GP and the default search on the same rows."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from symtask.algorithms.papers.kattan_methods import GPTasking, StandardGP
from symtask.arrays import Floats
from symtask.data.tasks.dataset import Dataset
from symtask.studies.kattan.problems import split
from symtask.studies.trials import DEFAULT_SEARCH, Trial, limited_trial, residuals, timed_run

METHODS = ("GP-Tasking", "standard GP", DEFAULT_SEARCH)


class Scale(NamedTuple):
    runs: int
    generations: int


FULL, QUICK = Scale(30, 100), Scale(2, 8)


class Outcome(NamedTuple):
    errors: Floats  # (METHODS, tasks) on the test rows: mean absolute error, or the share of wrong classes
    sizes: Floats  # (METHODS, tasks) of the returned formulas
    seconds: Floats  # (METHODS,) for all the tasks
    mean_sizes: Floats  # (the two GPs, tasks, generations) of the population
    pm: Floats  # [first task, second task] at the end of GP-Tasking
    default: Trial


def set_run(tasks: Sequence[str], tables: Mapping[str, Dataset], generations: int, seed: int) -> Outcome:
    training, validation, testing, seen = zip(*(split(task, tables, seed) for task in tasks), strict=True)
    methods = [kind(budget=generations, validation=validation) for kind in (GPTasking, StandardGP)]
    runs, seconds = zip(*(timed_run(method, training, seed) for method in methods), strict=True)
    default = limited_trial(seen, testing, seconds[0], seed)
    programs = [run.programs() for run in runs]
    errors = [
        [residuals(tree, "threshold", rows) for tree, rows in zip(trees, testing, strict=True)]
        for trees in programs
    ]
    return Outcome(
        errors=np.array([[rows.mean() for rows in method] for method in (*errors, default.residuals)]),
        sizes=np.array([*([tree.size for tree in trees] for trees in programs), default.sizes]),
        seconds=np.array([*seconds, default.seconds]),
        mean_sizes=np.array([[history["mean_size"] for history in run.histories()] for run in runs]),
        pm=runs[0].transfer(),
        default=default,
    )


def stacked(outcomes: Sequence[Outcome], field: str) -> Floats:
    """One field of every run, with runs as the first axis."""
    return np.array([getattr(outcome, field) for outcome in outcomes])
