"""How far a new observation may fall from a formula. Plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
lazy from scipy.special import ndtr, ndtri

from symtask.arrays import Floats


class Profile(NamedTuple):
    """A factor on the noise that changes along one input, or else along the prediction."""

    along: str | None = None
    knots: tuple[float, ...] = (0.0,)
    factors: tuple[float, ...] = (1.0,)

    def at(self, predictions: Floats, lines: Mapping[str, Floats]) -> Floats:
        line = predictions if self.along is None else lines[self.along]
        return np.asarray(np.interp(line, self.knots, self.factors))


class Scatter(NamedTuple):
    """What the noise of all a law's tasks has in common."""

    power: float = 1.0  # of the prediction, in the relative part: 0.5 for counts
    bias: float = 0.0  # the mean residual in deviations, which is not 0 where a quantile was fitted
    sign: float = 0.0  # 1 for a target that is never negative, and -1 for one that is never positive
    profile: Profile = Profile()
    # Equally likely factors on the deviation, where rows of the same inputs were measured unequally well.
    mixture: tuple[float, ...] = (1.0,)


@dataclass(frozen=True)
class Noise:
    additive: float
    relative: float
    degrees: float  # of freedom, with which those are known
    scatter: Scatter = field(default_factory=Scatter)

    def level(self, predictions: Floats) -> Floats:
        return np.hypot(self.additive, self.relative * np.abs(predictions) ** self.scatter.power)

    def deviation(self, predictions: Floats, lines: Mapping[str, Floats]) -> Floats:
        """An observation's standard deviation. `lines` are the inputs that the formula reads."""
        return self.level(predictions) * self.scatter.profile.at(predictions, lines)

    def widening(self, level: float) -> float:
        """How much wider a band must be for the mixture than for normal noise of the same deviation."""
        if len(self.scatter.mixture) == 1:
            return 1.0

        factors, normal = np.array(self.scatter.mixture), ndtri((1 + level) / 2)
        trials = np.geomspace(factors.min(), factors.max(), 200)
        return float(
            np.interp((1 + level) / 2, ndtr(normal * trials[:, None] / factors).mean(axis=1), trials)
        )

    def times(self, factor: float) -> Noise:
        return replace(self, additive=self.additive * factor, relative=self.relative * factor)

    def within_sign(self, band: Floats, predictions: Floats, deviations: Floats) -> Floats:
        """The band stops at zero, unless the formula itself is clearly past that."""
        sign = self.scatter.sign
        return np.where((sign * band < 0) & (sign * predictions > -deviations), 0.0, band)
