"""What a formula's residuals show that its error alone does not."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from symtask.arrays import Floats, Integers
from symtask.data.tasks.dataset import Dataset
from symtask.expressions.program import Program
from symtask.fitting.gross_errors.outliers import supported_misses
from symtask.fitting.gross_errors.support import nearest_rows
from symtask.fitting.losses import Loss, Pointwise

LEAST_DRIFT_ROWS, LEAST_DRIFT_BLOCKS = 100, 10
# Blocks of rows must explain this share of the squared error, and beat chance by so many deviations.
LEAST_DRIFT, LEAST_DRIFT_DEVIATIONS = 0.1, 8.0
NEGLIGIBLE_ERROR = 0.02  # of the target's spread
LEAST_PATTERN_ROWS, MOST_PATTERN_ROWS = 8, 2000
# Neighbours' residuals have a pattern if they are this many times as large as their differences suggest.
LEAST_PATTERN = 2.0


def _residuals(dataset: Dataset, program: Program) -> Floats:
    return np.asarray(dataset.target - dataset.outputs(program)[0])


@np.errstate(all="ignore")
def missed_rows(dataset: Dataset, program: Program, relatives: Sequence[Dataset]) -> Integers:
    """Those that the formula misses by far more than the rest, though other rows bear them out."""
    if dataset.classes:
        return np.zeros(0, np.int64)
    return supported_misses(dataset, dataset.outputs(program)[0], dataset.importance**-0.5, relatives)


@np.errstate(all="ignore")
def neighbours_scatter(dataset: Dataset, program: Program, loss: Loss | None) -> float | None:
    """The noise that neighbouring rows show, if the residuals are clearly more than that."""
    if dataset.rows < LEAST_PATTERN_ROWS or not (spread := float(np.std(dataset.target))):
        return None
    residuals = _residuals(dataset, program) / spread
    if isinstance(loss, Pointwise):  # a quantile is meant to miss to one side
        residuals -= residuals.mean()
    rows = np.arange(0, dataset.rows, 1 + dataset.rows // MOST_PATTERN_ROWS)
    read = [dataset.inputs.index(name) for name in program.inputs]
    neighbours = nearest_rows(replace(dataset, columns=dataset.columns[read]), rows, 1)[:, 0]
    steps = residuals[rows] - residuals[neighbours]
    error, scatter = math.sqrt(np.mean(residuals[rows] ** 2)), math.sqrt(np.mean(steps**2) / 2)
    return scatter * spread if error > max(LEAST_PATTERN * scatter, NEGLIGIBLE_ERROR) and scatter else None


@np.errstate(all="ignore")
def drifts(dataset: Dataset, program: Program) -> bool:
    """Whether a clear share of the squared error goes with the order of the rows."""
    is_tally = dataset.multiplicity > 1  # whose order is not that of measuring
    if dataset.classes or is_tally or dataset.rows < LEAST_DRIFT_ROWS:
        return False
    residuals = _residuals(dataset, program) / np.std(dataset.target)
    residuals -= residuals.mean()
    total = float(residuals @ residuals)
    if not NEGLIGIBLE_ERROR**2 * dataset.rows < total < math.inf:
        return False
    count = max(LEAST_DRIFT_BLOCKS, math.isqrt(dataset.rows) // 2)
    share = sum(len(block) * block.mean() ** 2 for block in np.array_split(residuals, count)) / total
    chance = (1 - share) * (count - 1) / (dataset.rows - count)
    return bool(share > max(LEAST_DRIFT, chance * (1 + LEAST_DRIFT_DEVIATIONS * math.sqrt(2 / (count - 1)))))
