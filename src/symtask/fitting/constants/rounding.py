"""Simpler constants: those that can be 0, 1 or a plain exponent, and the fewest digits for the rest."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from symtask.arrays import Floats, Records
from symtask.expressions.operators import ADD, COS, POW, SIN, SUB
from symtask.expressions.postfix import decode
from symtask.expressions.tree import Expr, Symbol
from symtask.fitting.constants.familiar import familiar_nats, familiar_number
from symtask.fitting.constants.places import shortest_within
from symtask.fitting.problem import ROUNDING_ERROR, Fitted, Problem
from symtask.fitting.score import Score

# In units of the noise variance: how much the squared error may grow for each constant simplified.
SNAP_ALLOWANCE, DIGIT_ALLOWANCE = 9.0, 0.2
# About what a formula's description loses with a constant, and at most.
SNAP_NATS, MOST_SNAP_NATS = 6.0, 12.0
# A familiar number saves up to the first of these, unless the odds for it pass the second, as on exact data.
MOST_FAMILIAR_NATS, CERTAIN_NATS = 6.0, 12.0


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

    def _impose(self, along: Floats, variance: float, change: float) -> None:
        """Change a combination of the scaled values, whose covariance with each of them is `along`."""
        response = along / max(variance, 1e-30) * self.open
        self.values += response * self.units * change
        self.covariance -= np.outer(response, along)

    def fix(self, j: int, value: float) -> None:
        self._impose(self.covariance[j], self.covariance[j, j], (value - self.values[j]) / self.units[j])
        self.values[j], self.open[j] = value, False

    def gaps(self) -> Floats:
        """(constants, constants): by how many standard errors two open values differ in size."""
        signed = np.sign(self.values) * self.units
        covariance = self.covariance * signed * signed[:, None]
        variances = np.diag(covariance) + np.diag(covariance)[:, None] - 2 * covariance
        gaps = np.abs(np.abs(self.values) - np.abs(self.values)[:, None]) / np.sqrt(np.maximum(variances, 0))
        is_pair = np.triu(self.open & self.open[:, None], 1)
        return np.where(is_pair & (gaps == gaps), gaps, np.inf)

    def tie(self, j: int, k: int) -> None:
        """Make value k as large as value j. It is then no longer open, and the caller must keep it so."""
        direction = np.zeros(len(self.values))
        direction[[j, k]] = np.sign(self.values[[j, k]]) * self.units[[j, k]] * [1, -1]
        length = np.abs(direction).max()
        along = self.covariance @ direction / length
        self._impose(along, along @ direction / length, (abs(self.values[k]) - abs(self.values[j])) / length)
        self.open[k] = False


def familiar_credit(values: Floats, errors: Floats) -> Score:
    """For constants that turn out to be familiar numbers."""
    gains = map(familiar_nats, values.tolist(), errors.tolist(), strict=True)
    return Score(
        constants=-sum(gain if gain > CERTAIN_NATS else min(gain, MOST_FAMILIAR_NATS) for gain in gains)
    )


def plain_score(fitted: Fitted) -> Score:
    if fitted.shrunk or not len(fitted.slots):
        return fitted.score
    errors = Posterior(fitted.values, fitted.curvature / fitted.variance).errors
    return fitted.score + familiar_credit(fitted.values, errors)


def _plain_values(code: Records, slot: int, value: float) -> Iterator[float]:
    after = code["op"][slot + 1 : slot + 3].tolist()
    if after[:1] == [POW]:
        yield from (float(round(value)), round(2 * value) / 2)
    elif len(after) == 2 and after[0] in (ADD, SUB) and after[1] in (SIN, COS):
        yield round(value / (math.pi / 2)) * math.pi / 2
    else:
        yield from (0.0, math.copysign(1.0, value))


def likely_snaps(
    code: Records, slots: Iterable[int], values: Floats, errors: Floats
) -> list[tuple[int, float]]:
    """Constants that the data let be a plain value, by number and with that value, the cheapest first."""
    numbered = ((slot, int(code["index"][slot])) for slot in slots)
    options = [
        (distance + rank, j, plain)  # where the data fix a constant loosely, 0 removes more than 1 does
        for slot, j in numbered
        if math.isfinite(values[j])
        for rank, plain in enumerate(_plain_values(code, slot, float(values[j])))
        if (distance := abs(plain - values[j]) / errors[j]) ** 2 < SNAP_ALLOWANCE
    ]
    return [(j, plain) for _, j, plain in sorted(options)]


def _with_values(fitted: Fitted, values: Floats) -> Records:
    code = fitted.code.copy()
    code["value"][fitted.slots] = values
    return code


def nearly_plain(fitted: Fitted, tolerance: float) -> Expr:
    """The formula with every constant that is this near a whole or half number set to it."""
    values, halves = fitted.values, np.rint(2 * fitted.values) / 2
    is_near = np.abs(values - halves) < np.where(halves == 0, tolerance / 10, tolerance)
    return decode(_with_values(fitted, np.where(is_near, halves, values)), list(map(Symbol, fitted.names)))


def each_without_a_constant(fitted: Fitted) -> Iterator[Expr]:
    for kept in 1 - np.eye(len(fitted.slots)):
        yield decode(_with_values(fitted, fitted.values * kept), list(map(Symbol, fitted.names)))


def _snap_once(fitted: Fitted, skip: set[float]) -> tuple[Expr, list[float]]:
    """The formula with the constants that cost least set to plain values, and what they were."""
    posterior = Posterior(fitted.values, fitted.curvature / fitted.variance)
    slots, before, snapped = fitted.slots.tolist(), fitted.values.tolist(), list[float]()
    while True:
        free = [slots[j] for j in np.flatnonzero(posterior.open).tolist() if before[j] not in skip]
        options = likely_snaps(fitted.code, free, posterior.values, posterior.errors)
        if not options or (skip and snapped):
            break
        j, plain = options[0]
        posterior.fix(j, plain)
        snapped.append(before[j])
    return decode(_with_values(fitted, posterior.values), list(map(Symbol, fitted.names))), snapped


def _with_ties(fitted: Fitted) -> Expr | None:
    """The formula with constants of nearly one size made exactly so, which lets them be factored out."""
    posterior, ties = Posterior(fitted.values, fitted.curvature / fitted.variance), []
    # Two vague constants agree by chance.
    is_sharp = posterior.errors < 0.2 * np.abs(posterior.values)
    while True:
        gaps = np.where(is_sharp & is_sharp[:, None], posterior.gaps(), np.inf)
        j, k = map(int, np.unravel_index(np.argmin(gaps), gaps.shape))
        if not gaps[j, k] ** 2 < SNAP_ALLOWANCE:
            break
        posterior.tie(j, k)
        ties.append((j, k))
    values = posterior.values
    for j, k in reversed(ties):
        values[k] = math.copysign(values[j], values[k])
    return decode(_with_values(fitted, values), list(map(Symbol, fitted.names))) if ties else None


def within_reach(fitted: Fitted, nats: float) -> bool:
    """Whether snapping could bring the formula's description down to so many nats."""
    return fitted.nats - MOST_SNAP_NATS * len(fitted.slots) <= nats


def nats_if_snapped(fitted: Fitted) -> float:
    snapped = _snap_once(fitted, set())[1] if len(fitted.slots) else []
    return fitted.nats - SNAP_NATS * len(snapped)


def snap(problem: Problem, fitted: Fitted, tidy: Callable[[Expr], Expr], rounds: int) -> Fitted:
    """Set constants to plain values for as long as that shortens the description."""
    refused: set[float] = set()
    for _ in range(rounds):
        if not len(fitted.slots):
            break
        expr, snapped = _snap_once(fitted, refused)
        if not snapped:
            tied = _with_ties(fitted)
            simpler = problem.fit(tidy(tied)) if tied else None
            if not simpler or not plain_score(simpler) < plain_score(fitted):
                break
            fitted, refused = simpler, set()
            continue
        simpler = problem.fit(tidy(expr))
        # A lone constant is a mean, which has no reason to be 0 or 1.
        if simpler and plain_score(simpler) < plain_score(fitted) and len(simpler.code) > 1:
            fitted, refused = simpler, set()
        else:
            # From now on one at a time, so that a bad guess cannot hide a good one.
            refused |= {math.nan} if len(snapped) > 1 else set(snapped)
    return fitted


def _fix_familiar(posterior: Posterior, unit: float) -> float:
    """Set the constants that are too near a familiar number for chance. Returns the squared errors moved.

    Their standard errors are `unit` times the posterior's.
    """
    moved = 0.0
    for j in np.argsort(posterior.errors / np.abs(posterior.values), kind="stable").tolist():
        value, error = float(posterior.values[j]), float(posterior.errors[j]) * unit
        if nearest := familiar_number(value, error):
            posterior.fix(j, nearest)
            moved += ((nearest - value) / error) ** 2
    return moved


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
        moved = _fix_familiar(posterior, math.sqrt(fitted.variance / allowance)) if caution == 1 else 0.0
        order = np.argsort(np.abs(posterior.values) / posterior.errors, kind="stable")
        for j in order[posterior.open[order]].tolist():
            value = float(posterior.values[j])
            tolerance = min(posterior.errors[j], 0.2 * abs(value) / caution)
            # A factor of exactly 1 would stay in the text, as `1*x`.
            from_one = 0.5 * abs(abs(value) - 1) if len(fitted.code) > 1 else math.inf
            posterior.fix(j, shortest_within(value, min(tolerance, from_one)))
        rounded = problem.fit_code(_with_values(fitted, posterior.values), fitted.slots, 0)
        most = fitted.error + count * allowance + 1.2 * moved * fitted.variance
        if (
            rounded
            and rounded.risky <= fitted.risky
            and rounded.error <= most
            and problem.is_exact(rounded) >= problem.is_exact(fitted)
        ):
            return rounded
    return fitted
