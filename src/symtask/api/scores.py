"""How well a formula fits the rows that it was trained on."""

import math
from dataclasses import replace

import numpy as np

from symtask.api.links import class_positions, probabilities
from symtask.arrays import Floats, Integers
from symtask.expressions.program import Program
from symtask.tasks.dataset import Dataset


class Scorer:
    def __init__(self, dataset: Dataset, link: str, outliers: Integers) -> None:
        if len(outliers):
            kept = np.delete(np.arange(dataset.rows), outliers)
            columns, target, weights = dataset.columns[:, kept], dataset.target[kept], dataset.weights[kept]
            dataset = replace(dataset, columns=columns, target=target, weights=weights, sigma=None)
        self.dataset, self.link = dataset, link
        self.lines = {name: line for line, name in enumerate(dataset.inputs)}
        self.shares = dataset.weights / dataset.weights.sum()
        centred = dataset.target - dataset.target[0]  # a constant target then has a spread of exactly 0
        self.spread = self._root_mean_square(centred - self.shares @ centred)

    def __call__(self, program: Program) -> dict[str, float]:
        target = self.dataset.target
        outputs = program.evaluate(self.dataset.columns[[self.lines[name] for name in program.inputs]])
        with np.errstate(all="ignore"):
            if not self.dataset.classes:
                rmse = self._root_mean_square(outputs[0] - target)
                ratio = rmse / self.spread if self.spread else float(rmse > 0)
                return {"rmse": rmse, "r2": 1 - ratio * ratio}
            scores = {"error_rate": float(self.shares @ (class_positions(self.link, outputs) != target))}
            if self.link == "logit":
                right = probabilities(self.link, outputs)[target.astype(np.int64), np.arange(len(target))]
                scores["log_loss"] = float(self.shares @ -np.log(np.maximum(right, np.finfo(float).tiny)))
            return scores

    def _root_mean_square(self, values: Floats) -> float:
        largest = float(np.abs(values).max())  # dividing by it keeps squares from overflowing
        if not 0 < largest < math.inf:
            return largest
        return largest * math.sqrt(self.shares @ np.square(values / largest))
