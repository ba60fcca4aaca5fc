"""A formula that the search made up must fit clearly better than a line, or a form that people know.

Measured rows have small quirks, and among millions of formulas some follow them. So structure counts more.
"""

from collections.abc import Sequence

import numpy as np

from symtask.algorithms.cooperative.rules import Rules
from symtask.arrays import Floats, Integers
from symtask.data.tasks.dataset import Dataset
from symtask.fitting.score import Score

# Each nat of structure beyond a straight line's must gain this much a row, which is 4% of the RMSE.
LINE_NATS, NATS_PER_ROW = 3.0, 0.04
# Only so many rows of a task count, so that enough of them can prove any formula whose residuals are noise.
MOST_ROWS_PER_TASK = 25
# Where neighbouring rows are missed alike it only approximates. From this correlation on, all rows count.
SMOOTH_CORRELATION = 0.35
# With several inputs every good formula may be long, and those are ranked as they are.
MOST_NOVEL_NATS = 30.0


def varying_inputs(datasets: Sequence[Dataset]) -> list[int]:
    """Those that vary within a task."""
    return list(np.flatnonzero(np.any([np.ptp(each.columns, axis=1) > 0 for each in datasets], axis=0)))


def is_curve(datasets: Sequence[Dataset], rules: Rules) -> bool:
    """Whether the whole catalogue competes."""
    return rules.has_standard_forms and not datasets[0].classes and len(varying_inputs(datasets)) == 1


def _correlation(x: Floats, misses: Floats, starts: Integers) -> float:
    """Of the weighted misses at successive values of x in a task. The tasks lie end to end."""
    tasks = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    misses = misses[np.lexsort((x[: len(tasks)], tasks))] / (np.abs(misses).max() or 1.0)
    together = (misses[1:] * misses[:-1])[np.diff(tasks) == 0].sum()
    return float(max(together, 0.0) / (misses @ misses or 1.0))


def novelty_rate(rows: float, tasks: int, correlation: float = 0.0) -> float:
    """How many more times a curve's structure counts."""
    counted = MOST_ROWS_PER_TASK * tasks + rows * (correlation / SMOOTH_CORRELATION) ** 2
    return max(NATS_PER_ROW * min(counted, rows), 1.0)


def curve_rate(x: Floats, misses: Floats, starts: Integers, observations: float) -> float:
    return novelty_rate(observations, len(starts) - 1, _correlation(x, misses, starts))


def novelty(structure: float, rate: float | None) -> Score:
    """Where no standard forms compete there is no `rate`, and structure counts twice."""
    novel = max(structure - LINE_NATS, 0.0)
    return Score(structure=min(novel, MOST_NOVEL_NATS) if rate is None else novel * rate)
