"""How well predictions fit their targets. `shares` are the rows' weights, and add up to 1."""

import math

import numpy as np

from symtask.arrays import Floats
from symtask.data.tasks.dataset import Dataset
from symtask.expressions.program import Program
from symtask.fitting.losses import Loss, Proportional, is_relative
from symtask.results.links import probabilities


def training_scores(dataset: Dataset, program: Program, link: str, loss: Loss | None) -> dict[str, float]:
    outputs, shares = dataset.outputs(program), dataset.weights / dataset.weights.sum()
    if not dataset.classes:
        return regression_scores(dataset.target, outputs[0], shares) | _loss_score(dataset, outputs[0], loss)
    with np.errstate(all="ignore"):
        scores = class_scores(dataset.target, probabilities(link, outputs), shares)
    return scores if link == "logit" else {"error_rate": scores["error_rate"]}


@np.errstate(all="ignore")
def _loss_score(dataset: Dataset, predictions: Floats, loss: Loss | None) -> dict[str, float]:
    """The error that formulas were ranked by, if that is not the RMSE."""
    y, shares = dataset.target, dataset.importance / dataset.importance.sum()
    if loss is None:
        is_plain = dataset.sigma is None or not np.ptp(dataset.sigma)
        return {} if is_plain else {"weighted_rmse": _root_mean_square(predictions - y, shares)}
    misfit = loss.misfit(y, predictions, shares)
    if isinstance(loss, Proportional):
        return {"relative_rmse": math.sqrt(misfit) / loss.typical(y, shares)}
    return {"relative_rmse": math.sqrt(misfit)} if is_relative(loss) else {"loss": misfit}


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
