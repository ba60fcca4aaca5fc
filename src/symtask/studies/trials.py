"""One timed run of a paper's method, or of the default search on the same data."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from symtask.algorithms.papers.run import TreeGP, TreeRun
from symtask.algorithms.protocol import Settings
from symtask.api.search import search
from symtask.arrays import Floats
from symtask.data.tasks.dataset import Dataset
from symtask.data.tasks.task import Task
from symtask.errors import InputError, SymtaskWarning
from symtask.expressions.program import Program
from symtask.jit import clock
from symtask.results.links import class_positions

# `map`, or an executor's. Every call that it is given is picklable and independent of the others.
type Mapper = Callable[[Callable[[int], Any], Iterable[int]], Iterable[Any]]

DEFAULT_SEARCH = "default search"


def timed_run(method: TreeGP, datasets: Sequence[Dataset], seed: int) -> tuple[TreeRun, float]:
    began = clock()
    run = method.start(datasets, Settings(seed)).spend_budget(datasets)
    return run, clock() - began


def residuals(program: Program, link: str, dataset: Dataset) -> Floats:
    """Each row's absolute error, or 1 for a wrong class. A row with no prediction is as wrong as can be."""
    outputs = program.evaluate(dataset.columns[[dataset.inputs.index(name) for name in program.inputs]])
    defined = np.isfinite(outputs).all(axis=0)
    if not dataset.classes:
        return np.where(defined, np.abs(outputs[0] - dataset.target), np.inf)
    return np.where(defined, class_positions(link, np.nan_to_num(outputs)) != dataset.target, 1.0)


class Trial(NamedTuple):
    """What a search made of some tasks in a limited time. After a refusal, its figures are NaN."""

    residuals: list[Floats]
    sizes: list[float]
    seconds: float
    refusal: str = ""


def _task(dataset: Dataset) -> Task:
    kind = "classification" if dataset.classes else "regression"
    return Task(
        dataset.name, dict(zip(dataset.inputs, dataset.columns, strict=True)), dataset.target, kind=kind
    )


def limited_trial(
    training: Sequence[Dataset], testing: Sequence[Dataset], seconds: float, seed: int, **options: Any
) -> Trial:
    """A search on one thread, by default the default one. It may overrun a very short limit."""
    try:
        with warnings.catch_warnings(action="ignore", category=SymtaskWarning):
            result = search(map(_task, training), time_limit=seconds, n_jobs=1, random_state=seed, **options)
    except InputError as error:
        return Trial([np.full(1, np.nan)] * len(testing), [np.nan] * len(testing), np.nan, str(error))
    if result.interrupted:
        raise KeyboardInterrupt
    formulas = [result[dataset.name].formula for dataset in testing]
    errors = [residuals(each.program, each.link, rows) for each, rows in zip(formulas, testing, strict=True)]
    return Trial(errors, [formula.size for formula in formulas], result.seconds)


def refusals(problem: str, trials: Iterable[Trial]) -> list[str]:
    reasons = dict.fromkeys(trial.refusal for trial in trials if trial.refusal)
    return [f"The default search refused {problem}: {reason}" for reason in reasons]
