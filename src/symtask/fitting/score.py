"""Description length, in nats: the one score by which formulas, laws and classifiers are chosen."""

import math
import operator
from dataclasses import dataclass

import numpy as np

from symtask.arrays import Floats

# A fitted constant's prior is this many times as wide as the constant is large, whatever its units.
PRIOR_WIDTH = 2.0
# Where no fit has said how precisely a constant must be stated.
CONSTANT_NATS = 3.5
LEAST_ROWS_FOR_TAILS = 50


@dataclass(frozen=True)
class Score:
    """What it costs to describe some rows with a formula, or a family's rows with a law. Less is better."""

    residuals: float = 0.0  # in the target's own units
    constants: float = 0.0
    structure: float = 0.0
    extrapolation: float = 0.0
    choices: float = 0.0  # what else must be stated: the kind of noise, or which task follows which law

    @property
    def nats(self) -> float:
        return self.residuals + self.constants + self.structure + self.extrapolation + self.choices

    def __add__(self, other: Score) -> Score:
        return Score(*map(operator.add, vars(self).values(), vars(other).values(), strict=True))

    def __lt__(self, other: Score) -> bool:
        return self.nats < other.nats


IMPOSSIBLE = Score(residuals=math.inf)


def luck_nats(nodes: int) -> float:
    """The best of millions of formulas has had some luck, which a mean or a shrunk line has not."""
    return 1.5 + 0.35 * nodes


def residual_nats(error: float, rows: float, variance: float) -> float:
    return 0.5 * (rows * math.log(variance) + error / variance)


def heavy_tail_gain(residuals: Floats, count: float) -> float:
    """The nats by which Student's t with 4 degrees beats the normal. Under it a spike earns little."""
    if count < LEAST_ROWS_FOR_TAILS or not 0 < (largest := np.abs(residuals).max()) < math.inf:
        return 0.0
    residuals = residuals / largest / math.sqrt(np.mean((residuals / largest) ** 2))
    variance, squares = 0.5, residuals**2
    for _ in range(4):
        weights = 5 / (4 + squares / variance)
        squares = (residuals - weights @ residuals / weights.sum()) ** 2
        variance = float(weights @ squares / weights.sum())
    student = (
        0.5 * math.log(variance) - math.log(3 / 8) + 2.5 * float(np.mean(np.log1p(squares / (4 * variance))))
    )
    return count * max(0.5 * math.log(2 * math.pi * math.e) - student, 0.0)


def rounding_step(values: Floats) -> float:
    """The last decimal place that the values were written to; 0 if they use a double's full precision."""
    values = values[:: max(1, len(values) // 500)]
    largest = float(np.max(np.abs(values)))
    if not 1e-200 < largest < 1e200:
        return 0.0
    for digits in range(13):
        step = 10.0 ** (math.floor(math.log10(largest)) - digits)
        if np.all(np.abs(values / step - np.rint(values / step)) < 1e-15 * 10**digits * 20):
            return step
    return 0.0
