"""Losses. Each fits by reweighting the least-squares solver around the current predictions."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from symtask.arrays import Floats
from symtask.errors import InputError
from symtask.expressions.parser import parse
from symtask.expressions.program import Program

NAMES = ("auto", "squared", "absolute", "huber", "relative", "poisson", "quantile(0.9)")
# Huber's bend, in robust standard deviations: 95% as efficient as squares on normal noise.
HUBER_BEND, MAD_TO_DEVIATION = 1.345, 1.4826
LEAST_LOGISTIC_WEIGHT = 1e-4


class Loss(Protocol):
    @property
    def degree(self) -> float:
        """The power of the residual that it grows as."""

    def misfit(self, y: Floats, f: Floats, weights: Floats) -> float:
        """The total for targets y and predictions f: 0 for a perfect fit, NaN or infinite for none."""

    def working(self, y: Floats, f: Floats, smoothing: float) -> tuple[Floats, Floats]:
        """A target and weights whose squared error has the loss's slope at f.

        Residuals under `smoothing` times the typical one count as that large, so that no row takes over.
        """


@dataclass(frozen=True)
class Pointwise:
    """Any sum over rows of a function that is least where the prediction is the target."""

    function: Callable[[Floats, Floats], Floats]
    degree: float
    power: float = 0.0  # of the prediction, that it expects the noise to grow as

    def misfit(self, y: Floats, f: Floats, weights: Floats) -> float:
        return float(weights @ (self.function(y, f) - np.nan_to_num(self.function(y, y))))

    def working(self, y: Floats, f: Floats, smoothing: float) -> tuple[Floats, Floats]:
        least = smoothing * float(np.median(np.abs(f - y))) + 1e-12 * float(np.mean(np.abs(y))) + 1e-150
        miss = np.copysign(np.maximum(np.abs(f - y), least), f - y)
        weights = (self.function(y, y + 1.001 * miss) - self.function(y, y + 0.999 * miss)) / miss**2
        usable = np.isfinite(weights) & (weights >= 0)
        return y, np.where(usable, weights, weights[usable].max() if usable.any() else 1.0)


@dataclass(frozen=True)
class Proportional:
    """Squared error where the noise is in proportion to the prediction, down to predictions of `knee`."""

    knee: float
    degree: float = 2.0

    def typical(self, f: Floats, weights: Floats) -> float:
        """The noise's geometric mean, over its least. A weight is a precision here, not a count."""
        return float(np.exp(np.mean(np.log(np.hypot(f[weights > 0] / self.knee, 1.0)))))

    def misfit(self, y: Floats, f: Floats, weights: Floats) -> float:
        return float(weights @ ((y - f) / np.hypot(f, self.knee) * self.typical(f, weights)) ** 2)

    def working(self, y: Floats, f: Floats, smoothing: float) -> tuple[Floats, Floats]:
        return y, 1 / (1 + (f / self.knee) ** 2)


@dataclass(frozen=True)
class Logistic:
    """The prediction is the log odds of class 1, and the target that class's chance."""

    degree: float = 2.0

    def misfit(self, y: Floats, f: Floats, weights: Floats) -> float:
        return 2 * float(weights @ (np.logaddexp(0, f) - y * f))

    def working(self, y: Floats, f: Floats, smoothing: float) -> tuple[Floats, Floats]:
        chance = 0.5 + 0.5 * np.tanh(f / 2)
        weights = np.maximum(
            chance * (1 - chance), max(LEAST_LOGISTIC_WEIGHT, 0.1 * smoothing * np.abs(y - chance).mean())
        )
        weights = np.maximum(weights, 0.2 * smoothing * np.abs(y - chance))
        return f + (y - chance) / weights, weights


def is_relative(loss: Loss | None) -> bool:
    """Whether it is the user's choice of squared relative error."""
    return isinstance(loss, Pointwise) and loss.power == 1


def _quantile(level: float, y: Floats, f: Floats) -> Floats:
    return np.maximum(level * (y - f), (level - 1) * (y - f))


def _huber(bend: float, y: Floats, f: Floats) -> Floats:
    miss = np.abs(y - f)
    return np.where(miss < bend, miss**2 / 2, bend * (miss - bend / 2))


def _relative(y: Floats, f: Floats) -> Floats:
    return (f / y - 1) ** 2


def _poisson(y: Floats, f: Floats) -> Floats:
    return np.where(f >= 0, f - y * np.log(np.where(y > 0, f, 1.0)), np.nan)


def _from_text(program: Program, y: Floats, f: Floats) -> Floats:
    columns = {"y": y, "prediction": f}
    return np.asarray(program.evaluate(np.array([columns[name] for name in program.inputs]))[0])


@np.errstate(all="ignore")
def _user_loss(text: str, y: Floats) -> Pointwise:
    program = Program((parse(text, ("y", "prediction")),))
    if "prediction" not in program.inputs:
        raise InputError(
            f"The loss {text!r} is not one of {', '.join(NAMES)}, or a formula of y and prediction."
        )
    loss = Pointwise(partial(_from_text, program), 2.0)
    step, ones = 0.25 * (float(np.std(y)) or 1.0), np.ones(len(y))
    near, far, below = (loss.misfit(y, y + shift, ones) for shift in (step, 2 * step, -1e-3 * np.abs(y)))
    if not 0 < near <= far < math.inf or below < 0:
        raise InputError(f"The loss {text!r} must be finite, and least where the prediction equals y.")
    return Pointwise(loss.function, min(max(math.log2(far / near), 1.0), 4.0))


def loss_for(text: str, y: Floats, residuals: Floats) -> Loss | None:
    """The loss that the option names, on these targets; None for plain squares, which need no reweighting.

    Huber's bend, unless given, comes from the residuals of the best formula so far.
    """
    name, given = text.strip().lower(), None
    if match := re.fullmatch(r"(huber|quantile)\s*\(\s*(\d*\.?\d+(?:e[-+]?\d+)?)\s*\)", name):
        name, given = match[1], float(match[2])
    if name in ("auto", "squared"):
        return None
    if name in ("absolute", "quantile"):
        if name == "quantile" and not (given and given < 1):
            raise InputError(f"The loss {text!r} needs a level between 0 and 1, as in quantile(0.9).")
        return Pointwise(partial(_quantile, given or 0.5), 1.0)
    if name == "huber":
        spread = MAD_TO_DEVIATION * float(np.median(np.abs(residuals))) or float(np.std(residuals)) or 1.0
        return Pointwise(partial(_huber, given or HUBER_BEND * spread), 1.5)
    if name == "relative":
        if not y.all():
            raise InputError("The relative loss divides by the target, which is 0 in some rows.")
        return Pointwise(_relative, 2.0, power=1.0)
    if name == "poisson":
        if y.min() < 0:
            raise InputError("The Poisson loss is for counts, but the target is negative in some rows.")
        return Pointwise(_poisson, 2.0, power=0.5)
    if name.isidentifier() and name != "prediction":
        raise InputError(f"{text!r} is not a known loss; use one of {', '.join(NAMES)}, or a formula.")
    return _user_loss(text, y)
