"""One task's rows, ready for fitting whole formulas to them and measuring the result."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symtask.arrays import Floats, Integers, Records
from symtask.expressions.evaluator import evaluate, thread_scratch
from symtask.expressions.intervals import enclose
from symtask.expressions.lanes import WIDTH, aligned, lay_out
from symtask.expressions.operators import CONSTANT, POW, VARIABLE
from symtask.expressions.postfix import decode, encode
from symtask.expressions.tree import Expr, Symbol, size
from symtask.fitting.extrapolation import (
    BREAKING_FACTOR,
    FAR_AMONG_GROUPS,
    FAR_BESIDE,
    FAR_IN_CORNERS,
    RISK_NATS,
    RISK_NATS_PER_NODE,
    SPIKE_NATS_PER_NODE,
    WILD_NATS,
    is_absurd,
    wildness,
)
from symtask.fitting.losses import Logistic, Loss, Proportional, is_relative
from symtask.fitting.mixed import common_constants_nats
from symtask.fitting.neighbours import Neighbours
from symtask.fitting.prior import coincidence_nats, structure_nats
from symtask.fitting.score import Score, heavy_tail_gain, residual_nats, rounding_step
from symtask.fitting.solver import Fit, Rows, new_fit, solve

# Relative errors below this are the arithmetic's own.
ROUNDING_ERROR = 2e-14
# An exact formula has all but this share of the rows to six digits, however small they are.
STRAY_ROWS = 0.02
LONE_LEVERAGE = 0.9


@dataclass(frozen=True, eq=False)
class Fitted:
    """A formula with its constants at their best."""

    code: Records
    names: Sequence[str]
    slots: Integers  # the nodes that hold fitted constants
    curvature: Floats  # the Jacobian's Gram matrix
    error: float  # weighted sum of squares, in units of the target's scale
    variance: float  # of the noise, in the same units
    risky: bool
    wildness: float
    score: Score
    shrunk: bool = False  # whether a prior holds the constants back from their best

    @property
    def nats(self) -> float:
        return self.score.nats

    @cached_property
    def expr(self) -> Expr:
        return decode(self.code, [Symbol(name) for name in self.names])

    @cached_property
    def size(self) -> int:
        return size(self.expr)

    @property
    def values(self) -> Floats:
        return np.array(self.code["value"][self.slots])


def free_slots(code: Records) -> Integers:
    """Every number is fitted, except 1, -1, and exponents that are whole or half."""
    values, is_exponent = code["value"], np.append(code["op"][1:] == POW, False)
    plain = (np.abs(values) == 1) | (is_exponent & (2 * values == np.rint(2 * values)))
    return np.flatnonzero((code["op"] == CONSTANT) & ~plain)


def root_mean_square(values: Floats) -> float:
    """Without overflow, and 1 for zeros."""
    largest = float(np.max(np.abs(values)))
    return largest * math.sqrt(np.mean((values / largest) ** 2)) if largest else 1.0


def geometric_mean(values: Floats, weights: Floats) -> float:
    return float(np.exp(np.average(np.log(values), weights=weights)))


def stack_rows(columns: Floats, target: Floats, weights: Floats, starts: Sequence[int]) -> Rows:
    """`columns` are laid out already."""
    sheet = lay_out(np.stack([target, weights]))
    sheet[1, len(target) :] = 0
    return Rows(columns, sheet[0], sheet[1], np.array(starts, np.int64))


def _symmetric(upper: Floats) -> Floats:
    return np.asarray(upper + np.triu(upper, 1).T)


def values_of(code: Records, columns: Floats) -> Floats:
    out: Floats = aligned(columns.shape[1])
    evaluate(code, columns, thread_scratch(len(code)), out)
    return out


class Problem:
    """Errors under any loss are scaled to compare with squared errors, so one measure serves them all."""

    def __init__(
        self,
        names: Sequence[str],
        columns: Floats,
        box: Floats,
        origins: Floats,
        target: Floats,
        weights: Floats,
        loss: Loss | None,
    ) -> None:
        """`columns` are laid out. `weights` multiply the rows' losses, and add up to the observations."""
        self.names, self.box, self.target, self.weights, self.loss = names, box, target, weights, loss
        self.count, self.classifies = float(weights.sum()), isinstance(loss, Logistic)
        self.magnitude = root_mean_square(target)
        self.scale = 1.0 if self.classifies else self.magnitude
        # A relative error can be large on rows that are nothing beside the largest, and must not pass for 0.
        if is_relative(loss) or isinstance(loss, Proportional):
            self.scale = geometric_mean(np.hypot(target, getattr(loss, "knee", 0.0)), weights)
        self.rows = stack_rows(columns, target, np.sqrt(weights) / self.scale, [0, len(target)])
        self._baselines: dict[Loss | None, float] = {}  # the mean's misfits
        self.neighbours = Neighbours(columns[:, : len(target)], box, origins)
        self.rounding_variance = (rounding_step(target) / self.scale) ** 2 / 12

    def predictions(self, code: Records) -> Floats:
        return values_of(code, self.rows.columns)[: len(self.target)]

    def fit(self, expr: Expr, tries: int = 40) -> Fitted | None:
        """None if the formula is not finite on every row, or leaves no row to spare."""
        code = encode(expr, self.names)
        return self.fit_code(code, free_slots(code), tries)

    @np.errstate(all="ignore")
    def fit_code(self, code: Records, slots: Integers, tries: int) -> Fitted | None:
        constants = len(slots)
        code["index"][slots] = np.arange(constants)
        fit = new_fit(1, constants, len(code))
        fit.values[:] = code["value"][slots]
        if self.loss:
            error = self._reweigh(self.loss, code, slots, fit, tries)
        else:
            error = solve(code, constants, self.rows, fit, tries, min(0.02 / self.count, 1e-5))
        spare = self.count - constants
        if not error < math.inf or (spare < 0.99 and len(code) > 1) or not np.isfinite(code["value"]).all():
            return None
        curvature = _symmetric(fit.grams[0, :constants, :constants] * fit.precisions[0])
        # A formula cannot earn credit for matching digits that the data do not have.
        variance = max(error / max(spare, 1), ROUNDING_ERROR**2, self.rounding_variance / 100)
        variance = 1.0 if self.classifies else variance
        risky = not enclose(code, self.box, np.empty((len(code), 3)))
        wild = wildness(code, self.box, self.neighbours.wider_box, np.empty((len(code), 3)))
        fit.precisions[0] /= variance
        score = Score(
            residual_nats(error, self.count, variance) + self.count * math.log(self.scale),
            common_constants_nats(constants, fit),
            structure_nats(code, len(self.names)) + coincidence_nats(code, self.box),
            RISK_NATS + RISK_NATS_PER_NODE * len(code) if risky else wild * WILD_NATS,
        )
        return Fitted(code, self.names, slots, curvature, error, variance, risky, wild, score)

    def _misfit(self, loss: Loss | None, f: Floats) -> float:
        if loss is None:
            return float(self.weights @ ((self.target - f) / self.scale) ** 2)
        return loss.misfit(self.target, f, self.weights)

    def _as_squares(self, loss: Loss | None, misfit: float) -> float:
        """The squared error that is as far below the mean's."""
        if loss is self.loss and is_relative(loss):
            return misfit
        for each in {None, loss} - self._baselines.keys():
            mean = np.full(len(self.target), np.average(self.target, weights=self.weights))
            self._baselines[each] = self._misfit(each, mean)
        squares, baseline, degree = self._baselines[None], self._baselines[loss], loss.degree if loss else 2
        return (
            squares * float(np.power(max(misfit, 0.0) / baseline, 2 / degree))
            if squares and baseline
            else 0.0
        )

    @np.errstate(all="ignore")
    def errors_under(self, losses: Sequence[Loss | None], expr: Expr) -> Floats:
        """Of the formula as it is."""
        f = self.predictions(encode(expr, self.names))
        errors = [self._as_squares(loss, self._misfit(loss, f)) for loss in losses]
        return np.nan_to_num(errors, nan=np.inf, posinf=np.inf)

    def _reweigh(self, loss: Loss, code: Records, slots: Integers, fit: Fit, tries: int) -> float:
        """Iteratively reweighted least squares. A step that raises the loss is shortened."""
        f = self.predictions(code)
        misfit, smoothing, rows = loss.misfit(self.target, f, self.weights), 0.3, self.rows
        for attempt in range(tries + 1):
            target, factors = loss.working(
                self.target, f, smoothing if attempt < tries else 0.0 if self.classifies else 1.0
            )
            rows = stack_rows(rows.columns, target, np.sqrt(self.weights * factors), rows.starts.tolist())
            before, start = misfit, fit.values.copy()
            solve(code, len(slots), rows, fit, 2 if attempt < tries else 0, 1e-7)
            if attempt >= tries:
                break
            step = fit.values - start
            for length in (1.0, 0.3, 0.05, 0.0):
                fit.values[:] = start + length * step
                code["value"][slots] = fit.values[0]
                f = self.predictions(code)
                misfit = loss.misfit(self.target, f, self.weights)
                if misfit <= before or not before < math.inf:
                    break
            smoothing /= 3
            if (
                before - misfit < misfit * max(0.02 / self.count, 1e-5) * (1 if self.classifies else 0.5)
                and attempt > 1
            ):
                tries = attempt + 1
        if self.classifies:
            return misfit
        error = self._as_squares(loss, misfit)
        fit.precisions[0] = error / fit.errors[0] if fit.errors[0] else 1.0
        return error if np.isfinite(f).all() and not math.isnan(misfit) else math.inf

    def breaking_nats(self, code: Records) -> float:
        """For going far beyond all that the target does, or having no value, just past an input's extreme."""
        inputs = np.unique(code["index"][code["op"] == VARIABLE]).tolist()
        ends = values_of(code, self.neighbours.past_the_ends(inputs))
        if not is_absurd(ends, self.target, math.inf if self.classifies else FAR_BESIDE):
            return 0.0
        deviance = self._misfit(self.loss, self.predictions(code)) if self.classifies else self.count
        return math.log(BREAKING_FACTOR) * deviance / 2

    def absurdity_nats(self, fitted: Fitted, others: tuple[Floats, Floats] | None = None) -> float:
        """For that, and for the same wherever else new rows are likely.

        `others` are the columns and the targets of other groups.
        """
        code, points, nats = fitted.code, self.neighbours, self.breaking_nats(fitted.code)
        if self.classifies:
            return nats
        corners = np.nan_to_num(values_of(code, points.crossed), nan=self.target[0])
        spikes = is_absurd(values_of(code, points.nearby), self.target, FAR_BESIDE)
        spikes |= is_absurd(corners, self.target, FAR_IN_CORNERS)
        spikes |= others is not None and is_absurd(values_of(code, others[0]), others[1], FAR_AMONG_GROUPS)
        return nats + SPIKE_NATS_PER_NODE * len(code) * spikes

    def jumps_beside(self, fitted: Fitted, rows: Integers) -> Floats:
        """How far the formula moves right beside each of these rows, as it does at a step."""
        points = self.neighbours.near(np.repeat(rows, WIDTH * 2), 4 / len(self.target))
        return np.asarray(
            np.nan_to_num(np.ptp(values_of(fitted.code, points).reshape(len(rows), -1), axis=1))
        )

    def lone_rows(self, fitted: Fitted) -> Integers:
        """The rows that some constants serve alone: their leverage is nearly 1."""
        f, slopes = self.predictions(fitted.code), []
        for slot in fitted.slots:
            nudged = fitted.code.copy()
            nudged["value"][slot] *= 1 + 1e-7
            slopes.append(self.predictions(nudged) - f)
        design = np.nan_to_num(np.reshape(slopes, (-1, len(f))) * np.sqrt(self.precisions(f))).T
        directions, sizes, _ = np.linalg.svd(design / (np.linalg.norm(design, axis=0) + 1e-300), False)
        return np.flatnonzero(np.sum(directions[:, sizes > 1e-4] ** 2, axis=1) > LONE_LEVERAGE)

    def spread(self, expr: Expr) -> float:
        """Its standard deviation over the rows."""
        return float(np.std(self.predictions(encode(expr, self.names)) / self.magnitude))

    def misses(self, fitted: Fitted) -> Floats:
        """Each row's residual over its noise, up to one factor."""
        f = self.predictions(fitted.code)
        return np.asarray((self.target - f) * np.sqrt(self.precisions(f)))

    def precisions(self, f: Floats) -> Floats:
        """The inverse of the noise's variance near these predictions, up to a factor."""
        return self.weights * (self.loss.working(f, f, 1.0)[1] if self.loss else 1.0)

    def tail_gain(self, fitted: Fitted) -> float:
        if self.loss or fitted.error < self.count * fitted.variance / 2:
            return 0.0
        return heavy_tail_gain(self.misses(fitted)[self.weights > 0], self.count)

    def curvature_for(self, fitted: Fitted, target: Floats, weights: Floats) -> tuple[Floats, float]:
        """And the squared error, of the formula as it is, on another target with other weights."""
        count, roots = len(fitted.slots), np.sqrt(weights / weights.max()) / self.scale
        fit = new_fit(1, count, len(fitted.code))
        fit.values[:] = fitted.values
        rows = stack_rows(self.rows.columns, target, roots, self.rows.starts.tolist())
        error = solve(fitted.code.copy(), count, rows, fit, 0, 0.0)
        return _symmetric(fit.grams[0, :count, :count]), error

    def _is_rounding(self, fitted: Fitted) -> bool:
        """Whether the error is no more than the rounding of the target's large values."""
        unit = (self.scale / self.magnitude) ** 2
        rounding = 1.2 * self.rounding_variance * unit if self.rounding_variance * unit < 1e-12 else 0.0
        return not self.classifies and fitted.error * unit <= self.count * max(1e-25, rounding)

    @np.errstate(all="ignore")
    def neglects_small_values(self, fitted: Fitted) -> bool:
        """Whether it is exact on the large values only, though the arithmetic could do better."""
        if not self._is_rounding(fitted):
            return False
        y, f, step = self.target, self.predictions(fitted.code), math.sqrt(12 * self.rounding_variance)
        strays = (np.abs(y - f) > 1e-6 * np.abs(y) + step * self.scale) & (y != 0) & (self.weights > 0)
        if np.mean(strays) <= STRAY_ROWS:
            return False
        # Where terms cancel, as at the zeros of a sine, a small value is no more than their rounding.
        rng, nudged = np.random.default_rng(0), fitted.code.copy()
        nudged["value"][fitted.slots] *= 1 + rng.normal(0, 1e-10, len(fitted.slots))
        columns = lay_out(self.rows.columns * (1 + rng.normal(0, 1e-10, (len(self.rows.columns), 1))))
        return bool(
            np.mean(strays & (np.abs(y - f) > np.abs(values_of(nudged, columns)[: len(y)] - f))) > STRAY_ROWS
        )

    def is_exact(self, fitted: Fitted) -> bool:
        """Whether only rounding is left, with enough rows to spare that this is no accident."""
        has_spare = self.count - len(fitted.slots) >= min(4, self.count - 1.01)
        return has_spare and self._is_rounding(fitted) and not self.neglects_small_values(fitted)
