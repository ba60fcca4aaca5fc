"""Simpler constants: those that can be 0, 1 or a plain exponent, and the fewest digits for the rest."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from symtask.arrays import Floats, Records
from symtask.expressions.operators import ADD, COS, POW, SIN, SUB
from symtask.expressions.postfix import decode
from symtask.expressions.tree import Expr, Symbol
from symtask.fitting.estimate import to_natural
from symtask.fitting.problem import ROUNDING_ERROR, Fitted, Problem

# In units of the noise variance: how much the squared error may grow for each constant simplified.
SNAP_ALLOWANCE, DIGIT_ALLOWANCE = 9.0, 0.2


class Posterior:
    """Constants that are set one at a time, while the others move to make up for each."""

    def __init__(self, values: Floats, information: Floats) -> None:
        self.values = values.copy()
        self.units = 1 / np.sqrt(np.clip(np.nan_to_num(np.diag(information)), 1e-300, 1e300))
        scaled = np.nan_to_num(information * self.units * self.units[:, None], posinf=0, neginf=0)
        self.covariance = np.linalg.pinv(scaled + 1e-13 * np.eye(len(values)), rcond=0, hermitian=True)
        self.open = np.ones(len(values), bool)

    @property
    def errors(self) -> Floats:
        return np.sqrt(np.maximum(np.diag(self.covariance), 1e-30)) * self.units

    def fix(self, j: int, value: float) -> None:
        along = self.covariance[j] / max(self.covariance[j, j], 1e-30) * self.open
        self.values += along * self.units * ((value - self.values[j]) / self.units[j])
        self.covariance -= np.outer(along, self.covariance[j])
        self.values[j], self.open[j] = value, False


def plain_values(code: Records, slot: int, value: float) -> Iterator[float]:
    after = code["op"][slot + 1 : slot + 3].tolist()
    if after[:1] == [POW]:
        yield from (float(round(value)), round(2 * value) / 2)
    elif len(after) == 2 and after[0] in (ADD, SUB) and after[1] in (SIN, COS):
        yield round(value / (math.pi / 2)) * math.pi / 2
    else:
        yield from (0.0, math.copysign(1.0, value))


def _with_values(fitted: Fitted, values: Floats) -> Records:
    code = fitted.code.copy()
    code["value"][fitted.slots] = values
    return code


def nearly_plain(fitted: Fitted, tolerance: float) -> Expr:
    """The formula with every constant that is this near a whole or half number set to it."""
    values, halves = fitted.values, np.rint(2 * fitted.values) / 2
    is_near = np.abs(values - halves) < np.where(halves == 0, tolerance / 10, tolerance)
    return decode(_with_values(fitted, np.where(is_near, halves, values)), list(map(Symbol, fitted.names)))


def _snap_once(fitted: Fitted, allowance: float, skip: set[float]) -> tuple[Expr, list[float]]:
    """The formula with the constants that cost least set to plain values, and what they were."""
    posterior = Posterior(fitted.values, fitted.curvature / fitted.variance)
    slots, before, snapped = fitted.slots.tolist(), fitted.values.tolist(), list[float]()
    while True:
        values, errors = posterior.values.tolist(), posterior.errors.tolist()
        # Where the data fix a constant loosely, 0 removes more than 1 does.
        options = [
            (abs(plain - values[j]) / errors[j] + rank, j, plain, rank)
            for j in np.flatnonzero(posterior.open).tolist()
            if before[j] not in skip and math.isfinite(values[j])
            for rank, plain in enumerate(plain_values(fitted.code, slots[j], values[j]))
            if abs(plain - values[j]) < math.sqrt(allowance) * errors[j]
        ]
        if not options or (skip and snapped):
            break
        _, j, plain, _ = min(options)
        posterior.fix(j, plain)
        snapped.append(before[j])
    return decode(_with_values(fitted, posterior.values), list(map(Symbol, fitted.names))), snapped


def snap(problem: Problem, fitted: Fitted, tidy: Callable[[Expr], Expr], rounds: int) -> Fitted:
    """Set constants to plain values for as long as that shortens the description."""
    refused: set[float] = set()
    for _ in range(rounds):
        if not len(fitted.slots):
            break
        expr, snapped = _snap_once(fitted, SNAP_ALLOWANCE, refused)
        if not snapped:
            break
        simpler = problem.fit(tidy(expr))
        # A lone constant is a mean, which has no reason to be 0 or 1.
        if simpler and simpler.nats < fitted.nats and len(simpler.code) > 1:
            fitted, refused = simpler, set()
        else:
            # From now on one at a time, so that a bad guess cannot hide a good one.
            refused |= {math.nan} if len(snapped) > 1 else set(snapped)
    return fitted


def shortest_within(value: float, tolerance: float) -> float:
    for digits in range(17):
        rounded = float(f"{value:.{digits}e}")
        if abs(rounded - value) <= tolerance:
            return rounded
    return value


def round_each(values: Floats, signs: Floats, information: Floats) -> Floats:
    """Round each task's constants, and then their means, one by one: as far as no prediction will show.

    `values` are on the fitted scale; `information` is what each task's rows say of each, the others held.
    """
    natural = to_natural(values, signs)
    tolerances = 0.1 / np.sqrt(np.vstack([information, information.max(axis=0)]) + 1e-300)
    tolerances = np.clip(
        tolerances * np.where(signs == 0, 1.0, np.abs(natural)),
        1e-13 * np.abs(natural),
        0.005 * np.abs(natural),
    )
    return np.reshape(
        list(map(shortest_within, natural.ravel().tolist(), tolerances.ravel().tolist())), values.shape
    )


def round_constants(problem: Problem, fitted: Fitted) -> Fitted:
    """Round the constants together to the fewest digits that leave the error as it is, within its noise."""
    count = len(fitted.slots)
    if not count:
        return fitted
    # A row's worth of error is a visible share of a small table's, and nothing in a large one's.
    share = min(max(DIGIT_ALLOWANCE / problem.count, 2e-5), 2e-3)
    allowance = max(share * fitted.error, problem.count * (ROUNDING_ERROR / 4) ** 2)
    for caution in (1.0, 1e2, 1e6):
        posterior = Posterior(fitted.values, fitted.curvature * (caution / allowance))
        for j in np.argsort(np.abs(posterior.values) / posterior.errors, kind="stable").tolist():
            value = float(posterior.values[j])
            tolerance = min(posterior.errors[j], 0.2 * abs(value) / caution)
            # A factor of exactly 1 would stay in the text, as `1*x`.
            posterior.fix(j, shortest_within(value, min(tolerance, 0.5 * abs(abs(value) - 1))))
        rounded = problem.fit_code(_with_values(fitted, posterior.values), fitted.slots, 0)
        if rounded and rounded.risky <= fitted.risky and rounded.error <= fitted.error + count * allowance:
            return rounded
    return fitted
