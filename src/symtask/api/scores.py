"""How well predictions fit their targets. `shares` are the rows' weights, and add up to 1."""

import math

import numpy as np

from symtask.api.links import probabilities
from symtask.arrays import Floats, Integers
from symtask.expressions.program import Program
from symtask.tasks.dataset import Dataset

LEAST_DRIFT_ROWS, LEAST_DRIFT_BLOCKS = 100, 10
# Blocks of rows must explain this share of the squared error, and beat chance by so many deviations.
LEAST_DRIFT, LEAST_DRIFT_DEVIATIONS = 0.1, 8.0
NEGLIGIBLE_ERROR = 0.02  # of the target's spread


def without_rows(dataset: Dataset, rows: Integers) -> Dataset:
    return dataset.subset(np.delete(np.arange(dataset.rows), rows)) if len(rows) else dataset


def outputs_on(dataset: Dataset, program: Program) -> Floats:
    return program.evaluate(dataset.columns[[dataset.inputs.index(name) for name in program.inputs]])


def training_scores(dataset: Dataset, program: Program, link: str) -> dict[str, float]:
    outputs, shares = outputs_on(dataset, program), dataset.weights / dataset.weights.sum()
    if not dataset.classes:
        return regression_scores(dataset.target, outputs[0], shares)
    with np.errstate(all="ignore"):
        scores = class_scores(dataset.target, probabilities(link, outputs), shares)
    return scores if link == "logit" else {"error_rate": scores["error_rate"]}


@np.errstate(all="ignore")
def regression_scores(target: Floats, predictions: Floats, shares: Floats) -> dict[str, float]:
    centred = target - target[0]  # a constant target then has a spread of exactly 0
    spread = _root_mean_square(centred - shares @ centred, shares)
    rmse = _root_mean_square(predictions - target, shares)
    ratio = rmse / spread if spread else float(rmse > 0)
    return {"rmse": rmse, "r2": 1 - ratio * ratio}


def class_scores(target: Floats, chances: Floats, shares: Floats) -> dict[str, float]:
    """`chances` is (classes, rows). A target of -1 is a class that training did not have."""
    right = np.where(target < 0, 0.0, chances[target.astype(np.int64), np.arange(len(target))])
    return {
        "error_rate": float(shares @ (chances.argmax(axis=0) != target)),
        "log_loss": float(shares @ -np.log(np.maximum(right, np.finfo(float).tiny))),
    }


def _root_mean_square(values: Floats, shares: Floats) -> float:
    largest = float(np.abs(values).max())  # dividing by it keeps squares from overflowing
    if not 0 < largest < math.inf:
        return largest
    return largest * math.sqrt(shares @ np.square(values / largest))


@np.errstate(all="ignore")
def drifts(dataset: Dataset, program: Program) -> bool:
    """Whether a clear share of the squared error goes with the order of the rows."""
    if dataset.classes or dataset.rows < LEAST_DRIFT_ROWS:
        return False
    residuals = (dataset.target - outputs_on(dataset, program)[0]) / np.std(dataset.target)
    residuals -= residuals.mean()
    total = float(residuals @ residuals)
    if not NEGLIGIBLE_ERROR**2 * dataset.rows < total < math.inf:
        return False
    count = max(LEAST_DRIFT_BLOCKS, math.isqrt(dataset.rows) // 2)
    share = sum(len(block) * block.mean() ** 2 for block in np.array_split(residuals, count)) / total
    chance = (1 - share) * (count - 1) / (dataset.rows - count)
    return bool(share > max(LEAST_DRIFT, chance * (1 + LEAST_DRIFT_DEVIATIONS * math.sqrt(2 / (count - 1)))))
