"""One run of each of the thesis's experiments. The error is the best RMSE so far on the training points."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from symtask.algorithms.papers.dulava_methods import MFO, Multiple, SingleObjective
from symtask.algorithms.papers.run import TreeGP, TreeRun
from symtask.arrays import Floats
from symtask.studies.dulava.problems import ASSIGNMENTS, sample
from symtask.studies.trials import Trial, limited_trial, timed_run

ERROR, HEIGHT = range(2)
STEPS = 20  # points on a curve for each task's budget
EXACT = 1e-9  # errors below this are rounding, and count as this

BLOAT_CASES = ("Koza-1", "constant target", "constant fitness")
# The last is our control: the thesis gives MFO and SO different local improvements.
COMPARED = ("MFO", "Multiple", "SO", "SO with Always")

# Tables 7.1 and 7.2. "Always" has no threshold.
BLOAT_CONTROLS: dict[str, dict[str, Any]] = {
    f"{evaluation}, {improvement}, {threshold or 'x'}, {limit}": {
        "evaluation": evaluation,
        "improvement": improvement,
        "height_threshold": threshold,
        "height_limit": limit,
    }
    for evaluation in ("all-nodes", "root")
    for improvement, threshold in (("always", 0), ("on-height", 10), ("on-height", 20))
    for limit in (10, 20)
}
POPULATION_CONTROLS = {
    f"{size}, {chance}": (size, chance)
    for size, chance in itertools.product((50, 100, 150, 200), (0.3, 0.6, 0.9))
}


class Scale(NamedTuple):
    runs: int
    nodes: int  # the budget of a run
    bloat_generations: int


FULL, QUICK = Scale(100, 80_000, 100), Scale(2, 16_000, 10)


def tuning_stages(nodes: int) -> dict[str, dict[str, TreeGP]]:
    """The second stages start from the thesis's winners of the first, which its claims are about."""
    mfo, single = MFO(budget=-(-nodes // 3)), SingleObjective(budget=nodes)
    bloat, sizes = BLOAT_CONTROLS.items(), POPULATION_CONTROLS.items()
    return {
        "MFO bloat control": {name: replace(mfo, population=100, rmp=0.5, **rest) for name, rest in bloat},
        "MFO population": {name: replace(mfo, population=size, rmp=p) for name, (size, p) in sizes},
        "SO bloat control": {
            name: replace(single, population=100, crossover=0.5, **rest) for name, rest in bloat
        },
        "SO population": {name: replace(single, population=size, crossover=p) for name, (size, p) in sizes},
    }


def checkpoints(nodes: int, budgets: int = 1) -> Floats:
    return np.arange(1, budgets * STEPS + 1) * nodes / STEPS


def curves(run: TreeRun, nodes: Floats) -> Floats:
    """(tasks, checkpoints, ERROR or HEIGHT) at the last generation that stayed within each checkpoint."""
    lines = []
    for history in run.histories():
        last = np.searchsorted(history["nodes"], nodes, side="right") - 1
        values = np.column_stack([np.maximum(history["error"], EXACT), history["mean_height"]])
        lines.append(np.where(last[:, None] >= 0, values[last], np.nan))
    return np.array(lines)


def bloat_run(generations: int, seed: int) -> Floats:
    """Section 5.1, with no bloat control: (BLOAT_CASES, generations, ERROR or HEIGHT)."""
    task = sample("Koza", seed)[0]
    plain = SingleObjective(evaluation="root", improvement="never", budget=generations, unit="generations")
    constant = replace(task, target=np.ones(task.rows))
    cases = (plain, task), (plain, constant), (replace(plain, survival="random"), task)
    histories = [timed_run(method, [rows], seed)[0].histories()[0] for method, rows in cases]
    return np.array([np.column_stack([each["error"], each["mean_height"]]) for each in histories])


def tuning_run(methods: Sequence[TreeGP], nodes: int, seed: int) -> Floats:
    """Section 7.2: (methods, assignments, tasks, checkpoints, ERROR or HEIGHT)."""
    assignments = [sample(name, seed) for name in ASSIGNMENTS]
    return np.array(
        [
            [curves(timed_run(method, tasks, seed)[0], checkpoints(nodes)) for tasks in assignments]
            for method in methods
        ]
    )


def relative(errors: Floats, multitask: bool) -> Floats:
    """Section 7.2: from mean errors (methods, assignments, tasks, ...) to one figure for each method.

    Errors are divided by their assignment's mean over all methods. For SO each task is an assignment.
    """
    return (errors / errors.mean(axis=(0, 2) if multitask else 0, keepdims=True)).mean(axis=(1, 2))


class Comparison(NamedTuple):
    """One run of chapter 8 on one assignment."""

    # (tasks, checkpoints) errors of COMPARED. MFO has three budgets: section 8.1 reads the first, 8.2 all.
    curves: list[Floats]
    seconds: tuple[float, ...]
    default: Trial  # limited to MFO's time
    rematch: Trial  # MFO, limited to the time that the default search really took


def comparison_run(nodes: int, seed: int) -> list[Comparison]:
    single = SingleObjective(budget=nodes)
    methods = MFO(budget=nodes), Multiple(budget=nodes), single, replace(single, improvement="always")
    comparisons = []
    for name in ASSIGNMENTS:
        tasks = sample(name, seed)
        runs, seconds = zip(*(timed_run(method, tasks, seed) for method in methods), strict=True)
        lines = [curves(run, checkpoints(nodes, 3 if run is runs[0] else 1))[..., ERROR] for run in runs]
        default = rematch = limited_trial(tasks, tasks, seconds[0], seed)
        if not default.refusal:
            rematch = limited_trial(tasks, tasks, default.seconds, seed, algorithm=methods[0])
        comparisons.append(Comparison(lines, seconds, default, rematch))
    return comparisons


def compiled(single: Floats) -> Floats:
    """Section 8.2: the mean error when three separate runs, (tasks, checkpoints), take turns to advance."""
    tasks, steps = single.shape
    taken = (np.arange(tasks * steps) - np.arange(tasks)[:, None]) // tasks
    return np.where(taken >= 0, np.take_along_axis(single, taken, axis=1), np.nan).mean(axis=0)
