"""Linear models whose slopes are shrunk by as much as the evidence asks: the safe choice on few rows."""

import math
from typing import NamedTuple

import numpy as np

from symtask.arrays import Floats
from symtask.fitting.constants.places import shortest_each
from symtask.fitting.constants.rounding import Posterior

# The prior tries each of these as the variance of all terms together, over the noise's.
SIGNALS = np.geomspace(0.1, 3000.0, 10)
NEWTON_STEPS = 8
# Terms are dropped for as long as that costs under this many nats a row, which is 1% of the squared error.
DROPPING_NATS_PER_ROW = 0.005
# A coefficient is rounded by up to this share of its standard error.
DIGITS_SHARE = 0.05


class Ridge(NamedTuple):
    coefficients: Floats  # (outputs, 1 + terms): the offset first; a dropped term's is 0
    precisions: Floats  # (terms,) of the prior on each coefficient, over the noise's
    gain: float  # in nats, over the offsets alone


def ridge_path(design: Floats, target: Floats, penalties: Floats) -> tuple[Floats, Floats]:
    """The slopes, (penalties, terms), for rows that are weighted already, and their degrees of freedom."""
    sizes, directions = np.linalg.eigh(design @ design.T)
    inverses = 1 / (np.maximum(sizes, 0) + penalties[:, None])
    return (inverses * (directions.T @ (design @ target))) @ directions.T, inverses @ np.maximum(sizes, 0)


class _Likelihood(NamedTuple):
    """Of a target (rows,) under squared error, or of classes (classes, rows) as log odds to the first."""

    design: Floats
    target: Floats
    weights: Floats

    def expand(self, values: Floats) -> tuple[float, Floats, Floats]:
        """Half the deviance, the downhill slope and the curvature."""
        design, target, weights = self
        scores = values.reshape(-1, len(design)) @ design
        if target.ndim == 1:
            miss = target - scores[0]
            return weights @ miss**2 / 2, design @ (weights * miss), design * weights @ design.T
        logs = np.vstack([np.zeros(len(weights)), scores])
        logs -= np.logaddexp.reduce(logs, axis=0)
        chances = np.exp(logs[1:])
        blocks = [
            [design * (weights * p * ((k == j) - q)) @ design.T for j, q in enumerate(chances)]
            for k, p in enumerate(chances)
        ]
        slope = (target[1:] - chances) * weights @ design.T
        return -float(np.sum(target * logs * weights)), slope.ravel(), np.block(blocks)

    def mode(self, values: Floats, prior: Floats) -> tuple[Floats, Floats, float]:
        """The likeliest values, their precision, and the nats of the rows with the values integrated out."""
        for attempt in range(NEWTON_STEPS):
            misfit, slope, curvature = self.expand(values)
            precision, downhill = curvature + prior, slope - prior @ values
            cost = float(misfit + values @ prior @ values / 2)
            step = np.linalg.solve(precision, downhill)
            if attempt and step @ downhill < 1e-3:
                break
            reach = np.abs(step.reshape(-1, len(self.design)) @ self.design).max()
            values = values + step / (max(reach / 4, 1.0) if self.target.ndim > 1 else 1.0)
        if self.target.ndim == 1:  # the noise level is not known
            count = float(self.weights.sum())
            precision_of_noise = count / (2 * cost)
            cost = (1 - count) / 2 * math.log(precision_of_noise)
        else:
            precision_of_noise = 1.0
        slopes = np.diag(prior) > 0
        volume = np.linalg.slogdet(precision)[1] - np.linalg.slogdet(prior[np.ix_(slopes, slopes)])[1]
        return values, precision * precision_of_noise, float(cost + volume / 2)


def _drop_terms(posterior: Posterior, sizes: Floats, room: float, allowance: float) -> float:
    """Set the least slopes to 0, until each output's terms fit the room. Returns the nats lost."""
    sizes = np.append(0, sizes)
    shape = len(posterior.values) // len(sizes), len(sizes)
    lost, is_slope = 0.0, np.arange(math.prod(shape)) % shape[1] > 0
    while (left := posterior.open & is_slope).any():
        crowded = np.repeat(left.reshape(shape) @ sizes > room, shape[1])
        costs = (posterior.values / posterior.errors) ** 2 / 2
        j = int(np.argmin(np.where(left & (crowded | ~crowded.any()), costs, np.inf)))
        if not crowded.any() and lost + costs[j] > allowance:
            break
        lost += costs[j]
        posterior.fix(j, 0.0)
    return lost


def ridge(
    terms: Floats, target: Floats, weights: Floats, widths: Floats, sizes: Floats, room: float
) -> Ridge:
    """The posterior mean, cut down to terms whose `sizes` fit the room. `weights` add up to the observations.

    `widths` say how much each term is expected to vary, beside the others.
    """
    means = np.average(terms, axis=1, weights=weights)
    spreads = np.sqrt(np.average((terms - means[:, None]) ** 2, axis=1, weights=weights)) / widths
    design = np.vstack([np.ones(len(weights)), (terms - means[:, None]) / spreads[:, None]])
    if target.ndim == 1:
        centre, unit, contrasts = float(np.mean(target)), float(np.ptp(target)), np.eye(1)
    else:  # the prior treats all classes alike, whichever is first
        centre, unit, contrasts = 0.0, 1.0, np.eye(len(target) - 1) - 1 / len(target)
    target, shape = (target - centre) / unit, (len(contrasts), len(design))
    values, _, plain = _Likelihood(design[:1], target, weights).mode(np.zeros(shape[0]), 0 * contrasts)
    values, modes = np.kron(values, np.eye(shape[1])[0]), []
    likelihood, pattern = _Likelihood(design, target, weights), np.diag(np.arange(shape[1]) > 0)
    for signal in SIGNALS:
        modes.append(likelihood.mode(values, np.kron(contrasts, pattern) * (widths @ widths / signal)))
        values = modes[-1][0]
    nats = np.array([each for *_, each in modes])
    odds = np.exp(nats.min() - nats)
    shares = odds / odds.sum()
    mean, precision = (
        sum(share * mode[i] for share, mode in zip(shares, modes, strict=True)) for i in (0, 1)
    )
    posterior = Posterior(np.asarray(mean), np.asarray(precision))
    lost = _drop_terms(posterior, sizes, room, DROPPING_NATS_PER_ROW * weights.sum())
    coefficients = posterior.values.reshape(shape) * unit
    errors = posterior.errors.reshape(shape) * unit
    slopes = shortest_each(coefficients[:, 1:] / spreads, DIGITS_SHARE * errors[:, 1:] / spreads)
    offsets = shortest_each(centre + coefficients[:, 0] - slopes @ means, DIGITS_SHARE * errors[:, 0])
    coefficients = np.column_stack([offsets, slopes])
    strength = contrasts[0, 0] * (widths @ widths) / math.exp(shares @ np.log(SIGNALS))
    return Ridge(coefficients, strength * spreads**2, plain - nats.min() + math.log(odds.mean()) - lost)
