"""One attempt at a form's best constants for one task: guess them all, then each term's again in turn."""

import math
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.laws.forms.guessing import Guesser
from symtask.algorithms.cooperative.laws.forms.separable import Separable
from symtask.arrays import Floats
from symtask.fitting.pooled import Part

# Guesses compete in heats, whose winners differ more than the best few of all would.
HEATS, HEAT_STEPS, FINAL_STEPS = 8, 12, 150
SCREEN_ROWS = 400
# Errors that differ by less than this share are those of one optimum.
SAME_OPTIMUM = 1e-3
# An error under this share of the target's own squares is rounding.
EXACT = 1e-26
# Ties are broken by these shares of the error. For each decade between a linear constant and the target,
# as when `a` and `c` in a*exp(b*x + c) cancel; and for each decade of a wave's speed, against aliases.
SIZE_COST, SPEED_COST = 1e-5, 5e-4
GUESSING_WORK = 500_000


class Optimum(NamedTuple):
    values: Floats
    cost: float  # the squared error, with what breaks ties


def beats(cost: float, other: float) -> bool:
    return cost * (1 + SAME_OPTIMUM) < other


class Climber:
    def __init__(self, guesser: Guesser, part: Part, rng: np.random.Generator) -> None:
        self.guesser, self.anatomy, self.part, self.rng = guesser, guesser.anatomy, part, rng
        self.fit = Separable(self.anatomy, guesser.bounds, part)
        self.roots = self.fit.roots
        self.floor = EXACT * float(np.sum((self.roots * part.target) ** 2))

    def misses(self, values: Floats) -> Floats:
        curve = self.anatomy.value(self.anatomy.expr, values, self.part.columns)
        return np.asarray(self.roots * (self.part.target - curve))

    def _cost(self, values: Floats, error: float) -> float:
        anatomy, (columns, target, *_) = self.anatomy, self.part
        sizes = np.abs(np.log10(np.abs(values[anatomy.linear]) / np.abs(target).max()))
        speeds = np.log10([1 + np.ptp(anatomy.value(wave, values, columns)) for wave in anatomy.waves])
        charges = np.concatenate([SIZE_COST * sizes, SPEED_COST * speeds])
        return max(error, self.floor) * (1 + float(charges[np.isfinite(charges)].sum()))

    def polish(self, starts: Floats, fit: Separable | None = None) -> Optimum:
        """Take some steps from each start, on the rows of `fit`, and go on from the best on all rows."""
        table = starts.copy()
        table = table[[np.argmin((fit or self.fit).improve(table, HEAT_STEPS))]]
        [error] = self.fit.improve(table, FINAL_STEPS, 1e-8)
        return Optimum(table[0], self._cost(table[0], error))

    def _screen(self, misses: Floats) -> Separable:
        """A sample of the rows that has all the badly missed ones, weighted to stand for the whole."""
        if len(misses) < 1.5 * SCREEN_ROWS:
            return self.fit
        chances = np.minimum(SCREEN_ROWS * (0.3 * misses**2 / (misses @ misses) + 0.7 / len(misses)), 1.0)
        rows = np.flatnonzero(self.rng.random(len(misses)) < chances)
        columns, target, weights, _ = self.part
        sample = Part(columns[:, rows], target[rows], weights[rows] / chances[rows])
        return Separable(self.anatomy, self.guesser.bounds, sample)

    def _retry(self, values: Floats, block: tuple[int, ...], misses: Floats) -> Optimum:
        misses = misses if 0 < misses @ misses < math.inf else np.ones(len(misses))
        table = self.guesser.guesses(values, block, self.part, misses, self.rng)
        screen = self._screen(misses)
        winners = screen.improve(table, 0).reshape(HEATS, -1).argmin(axis=1)
        found = self.polish(table.reshape(HEATS, -1, len(values))[np.arange(HEATS), winners], screen)
        self.fit.spent += GUESSING_WORK * len(block) + screen.spent * (screen is not self.fit)
        return found

    def climb(self, values: Floats) -> Optimum:
        """`values` only show along what lines the form's waves run."""
        if not self.anatomy.blocks:
            return self.polish(values[None])
        whole, *parts = self.anatomy.blocks
        best = self._retry(values, whole, self.roots * (self.part.target - np.median(self.part.target)))
        turn = idle = 0
        while idle < len(parts) and 2 * self.floor < best.cost < math.inf:
            found = self._retry(best.values, parts[turn % len(parts)], self.misses(best.values))
            turn, idle = turn + 1, 0 if beats(found.cost, best.cost) else idle + 1
            best = found if found.cost < best.cost else best
        return best

    def leaves_only_noise(self, optimum: Optimum) -> bool:
        """Whether the misses are no larger than the typical difference between neighbours' implies."""
        if not 2 * self.floor < optimum.cost < math.inf:
            return optimum.cost < math.inf
        # A fast wave that was missed would pass for noise.
        if self.anatomy.waves or len(self.roots) < 2:
            return False
        misses = self.misses(optimum.values)
        orders = np.argsort(self.part.columns[self.anatomy.read], axis=1, kind="stable")
        # Under normal noise, the median squared difference is 0.91 variances.
        variance = 1.1 * np.median(np.diff(misses[orders]) ** 2, axis=1).min(initial=math.inf)
        return bool(np.mean(misses**2) < variance * (1 + 5 / math.sqrt(len(misses))))
