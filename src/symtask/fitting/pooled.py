"""Several tasks' rows end to end, and whole laws fitted to them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from symtask.arrays import Flags, Floats, Integers, Records
from symtask.expressions.evaluator import evaluate
from symtask.expressions.lanes import aligned, lay_out
from symtask.fitting.estimate import to_fitted, to_natural
from symtask.fitting.losses import Loss
from symtask.fitting.mixed import TALLY, MixedModel, settle
from symtask.fitting.noise import Noise
from symtask.fitting.problem import ROUNDING_ERROR, root_mean_square, stack_rows
from symtask.fitting.score import rounding_step
from symtask.fitting.solver import COMMON, Fit, Rows, new_fit, restart_tasks, solve

# In noise variances: how much a task's squared error may grow for each constant that is rounded.
ROUNDING_LOSS = 0.25


class Part(NamedTuple):
    """One task's rows. The weights add up to the number of observations."""

    columns: Floats
    target: Floats
    weights: Floats
    level: float = 1.0  # of its noise beside the other tasks', as far as that is known beforehand


@dataclass(frozen=True, eq=False)
class Pool:
    """With a finite `knee`, noise is relative to `pilot`, down to that share of each task's typical size."""

    parts: Sequence[Part]
    knee: float = math.inf
    pilot: Floats | None = None
    loss: Loss | None = None  # if given, it weighs the rows instead, around `pilot`
    smoothing: float = 1.0

    @cached_property
    def starts(self) -> Integers:
        return np.cumsum([0, *(len(part.target) for part in self.parts)])

    @cached_property
    def joined(self) -> Part:
        columns, targets, weights, _ = zip(*self.parts, strict=True)
        return Part(np.hstack(columns), np.concatenate(targets), np.concatenate(weights))

    @property
    def observations(self) -> float:
        return float(self.joined.weights.sum())

    def by_task(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts[:-1])

    @cached_property
    def sizes(self) -> Floats:
        largest = np.maximum.reduceat(np.abs(self.joined.target), self.starts[:-1])
        largest = np.where(largest > 0, largest, self.scale)
        squares = self.by_task((self.joined.target / np.repeat(largest, np.diff(self.starts))) ** 2)
        return np.asarray(largest * np.sqrt(np.where(squares > 0, squares / np.diff(self.starts), 1.0)))

    @cached_property
    def scale(self) -> float:
        return root_mean_square(self.joined.target)

    @cached_property
    def deviations(self) -> Floats:
        """Each row's noise, up to a factor for each task."""
        rows = np.diff(self.starts)
        levels = np.repeat([part.level for part in self.parts], rows)
        if self.pilot is None:
            return levels * self.scale
        if self.loss:
            with np.errstate(all="ignore"):
                weights = self.loss.working(self.joined.target, self.pilot, self.smoothing)[1]
            return np.asarray(levels * self.scale / np.sqrt(weights / weights.mean() + 1e-12))
        return np.asarray(levels * np.hypot(self.pilot, self.knee * np.repeat(self.sizes, rows)))

    @cached_property
    def unit_nats(self) -> Floats:
        """What to add to each task's nats to have them in the target's own units."""
        # A weight is a precision, so a row that has more does not count more often here.
        mean_weights = self.by_task(self.joined.weights) / np.diff(self.starts)
        return np.asarray(mean_weights * self.by_task(np.log(self.deviations)))

    def rows(self, constants: int) -> Rows:
        columns, target, weights, _ = self.joined
        room = np.vstack([columns, np.zeros((constants, len(target)))])
        return stack_rows(lay_out(room), target, np.sqrt(weights) / self.deviations, self.starts.tolist())

    @cached_property
    def _floors(self) -> Floats:
        least = np.maximum(ROUNDING_ERROR * self.sizes, rounding_step(self.joined.target) / math.sqrt(1200))
        return np.asarray((least / np.maximum.reduceat(self.deviations, self.starts[:-1])) ** 2)

    def mixed(self, choices: Integers) -> MixedModel:
        tallies = np.zeros(len(self.parts), TALLY)
        tallies["count"], tallies["floor"] = self.by_task(self.joined.weights), self._floors
        return MixedModel(tallies, choices, len(self.joined.columns))

    @cached_property
    def first_precisions(self) -> Floats:
        """As if the noise were a tenth of each task's size."""
        return np.asarray((10 * np.maximum.reduceat(self.deviations, self.starts[:-1]) / self.sizes) ** 2)

    def noise(self, task: int | None, precision: float, degrees: float) -> Noise:
        deviation = (1.0 if task is None else self.parts[task].level) / math.sqrt(precision)
        if self.pilot is not None and self.loss:
            rows = slice(None) if task is None else slice(*self.starts[task : task + 2])
            return Noise(root_mean_square((self.joined.target - self.pilot)[rows]), 0.0, degrees)
        if self.pilot is None:
            return Noise(deviation * self.scale, 0.0, degrees)
        size = root_mean_square(self.sizes) if task is None else float(self.sizes[task])
        return Noise(deviation * self.knee * size, deviation, degrees)


@dataclass(eq=False)
class PooledFit:
    """A law being fitted to a pool. Its methods change it."""

    pool: Pool
    code: Records
    rows: Rows
    fit: Fit
    mixed: MixedModel
    nats: float = math.inf  # of the data and the constants, in the target's units

    @classmethod
    def start(
        cls, pool: Pool, code: Records, values: Floats, own: Flags, bounds: Floats, choices: Integers
    ) -> PooledFit:
        """`values` is (tasks + 1, constants), on the natural scale."""
        count = values.shape[1]
        fit, mixed = new_fit(len(pool.parts), count, len(code)), pool.mixed(choices)
        own = own & (len(pool.parts) > 1)
        fit.values[:] = np.clip(np.where(own, values, values[-1]), *bounds.T)
        fit.roles["low"], fit.roles["high"] = bounds.T
        fit.roles["column"] = np.where(own, mixed.first_column + np.arange(count), COMMON)
        with np.errstate(over="ignore"):
            fit.roles["prior_precision"] = own / (np.mean(fit.values**2, axis=0) + 1e-200)
        fit.precisions[:] = pool.first_precisions * 100
        mixed.tallies["used"] = np.minimum(own.sum(), 0.8 * mixed.tallies["count"])
        return cls(pool, code.copy(), pool.rows(count), fit, mixed)

    @property
    def count(self) -> int:
        return len(self.fit.roles)

    @property
    def own(self) -> Flags:
        return np.asarray(self.fit.roles["column"] != COMMON)

    @property
    def values(self) -> Floats:
        return to_natural(self.fit.values, self.fit.roles["sign"])

    @property
    def task_nats(self) -> Floats:
        return np.asarray(self.mixed.tallies["nats"] + self.pool.unit_nats)

    @property
    def residual_nats(self) -> float:
        """The part of `nats` that the rows would cost if the constants and the noise levels were known."""
        precisions, counts = self.fit.precisions, self.mixed.tallies["count"]
        return float(
            (precisions @ self.fit.errors - counts @ np.log(precisions)) / 2 + self.pool.unit_nats.sum()
        )

    def settle(self, rounds: int, decide: bool) -> float:
        nats = settle(self.code, self.count, self.rows, self.fit, self.mixed, rounds, decide)
        self.nats = nats + float(self.pool.unit_nats.sum())
        return self.nats

    def solve(self, tries: int, tolerance: float = 1e-6) -> float:
        return solve(self.code, self.count, self.rows, self.fit, tries, tolerance)

    def restart(self, starts: Floats, tries: int) -> None:
        """Give each task the constants, on the fitted scale, that its row of `starts` leads to, if better."""
        spare = np.ones((len(self.pool.parts), self.count + 1))
        spare[:, :-1] = starts
        restart_tasks(self.code, self.count, self.rows, self.fit, spare, tries)

    def errors_at(self, values: Floats) -> Floats:
        """Each task's weighted squared error with other constants, on the fitted scale."""
        trial = self.fit._replace(
            values=np.array(values), errors=np.zeros(len(self.fit.errors)), grams=self.fit.grams.copy()
        )
        solve(self.code.copy(), self.count, self.rows, trial, 0, 0.0)
        return np.nan_to_num(trial.errors, nan=np.inf, posinf=np.inf)

    def hardly_differs(self, values: Floats) -> bool:
        """Whether other constants, on the natural scale, are within bounds and fit about as well."""
        roles, moved = self.fit.roles, to_fitted(values, self.fit.roles["sign"])
        is_inside = (
            (roles["low"] - 1e-12 <= moved) & (moved <= roles["high"] + 1e-12) & (values * roles["sign"] >= 0)
        )
        rounding = self.mixed.tallies["count"] * 1e-24
        losses = (self.errors_at(moved) - self.fit.errors - rounding) * self.fit.precisions
        return bool(is_inside.all() and losses.max() < ROUNDING_LOSS * self.count)

    def predictions(self) -> Floats:
        self.solve(0)
        out = aligned(self.rows.columns.shape[1])
        evaluate(self.code, self.rows.columns, self.fit.scratch, out)
        return np.asarray(out[: self.pool.starts[-1]])

    def informations(self) -> Floats:
        """(tasks, constants, constants): what each task's rows say about the constants."""
        upper = np.triu(self.fit.grams[:, : self.count, : self.count])
        return np.asarray((upper + np.triu(upper, 1).transpose(0, 2, 1)) * self.fit.precisions[:, None, None])

    def following(self) -> tuple[Floats, Floats]:
        """For each task: its constants' covariance given the shared unknowns, and how they follow those."""
        own, priors, informations = self.own, self.fit.roles["prior_precision"], self.informations()
        given = np.zeros_like(informations)
        block = np.ix_(np.ones(len(given), bool), own, own)
        given[block] = invert(informations[block] + np.diag(priors[own]))
        return given, given @ (np.diag(priors) - informations * ~own) + np.diag(~own)

    def covariances(self) -> tuple[Floats, Floats, Floats]:
        """Of the shared unknowns; of each task's constants; and of its own ones given the shared."""
        priors, informations, (given, follow) = (
            self.fit.roles["prior_precision"],
            self.informations(),
            self.following(),
        )
        drift = follow - np.eye(self.count)
        shared = invert(np.sum(follow.mT @ informations @ follow + drift.mT * priors @ drift, axis=0))
        return shared, given + follow @ shared @ follow.mT, given


def invert(information: Floats) -> Floats:
    """A covariance that is huge, rather than missing, along directions that the data do not fix."""
    units = 1 / np.sqrt(np.clip(np.nan_to_num(np.diagonal(information, axis1=-2, axis2=-1)), 1e-200, 1e200))
    scale = units[..., None] * units[..., None, :]
    sizes, directions = np.linalg.eigh(np.clip(np.nan_to_num(information * scale), -1e6, 1e6))
    return np.asarray((directions / np.maximum(sizes, 1e-15)[..., None, :]) @ directions.mT * scale)
