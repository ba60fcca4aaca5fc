"""Random starting values for a form's nonlinear constants, drawn through their aims."""

from collections.abc import Collection

import numpy as np

from symtask.algorithms.cooperative.laws.forms.aims import DRAWN, aims_of, flank_name
from symtask.algorithms.cooperative.laws.forms.anatomy import Anatomy
from symtask.algorithms.cooperative.periodogram import periodogram
from symtask.arrays import Floats, Integers
from symtask.expressions.lanes import lay_out
from symtask.expressions.postfix import encode
from symtask.fitting.pooled import Part
from symtask.fitting.problem import values_of

GUESSES, MOST_CYCLES = 192, 2**14
# Against 1 for each other aim: a plain number suits shares and exponents, and a periodogram is seldom wrong.
PLAIN_CHANCE, WAVE_CHANCE = 0.3, 8.0


class Guesser:
    def __init__(self, anatomy: Anatomy, bounds: Floats) -> None:
        self.anatomy, self.bounds = anatomy, bounds
        inputs = anatomy.inputs
        names = [*inputs, *map(flank_name, inputs), *(each.name for each in DRAWN), *anatomy.constants]
        self.aims = {j: aims_of(anatomy, j) for j in np.flatnonzero(~anatomy.linear).tolist()}
        self.codes = {aim: encode(aim.value, names) for aims in self.aims.values() for aim in aims}
        needs = {j: anatomy.nonlinear_in(aims[0].value) if aims else [] for j, aims in self.aims.items()}
        # A width is drawn after its peak's position, and around the same centre.
        self.order = sorted(needs, key=lambda j: len(needs[j]))
        self.leaders = {j: min([j, *needs[j]], key=self.order.index) for j in needs}

    def guesses(
        self, values: Floats, block: Collection[int], part: Part, misses: Floats, rng: np.random.Generator
    ) -> Floats:
        """(GUESSES, constants): `values` with the block's drawn anew, mostly where the misses are large."""
        order = [j for j in self.order if j in block]
        points = {j: self._points(part, misses, rng) for j in sorted({self.leaders[j] for j in order})}
        table, draws = np.repeat(values[:, None], GUESSES, axis=1), []
        for j in order:
            aims, (where, heights) = self.aims[j], points[self.leaders[j]]
            picks = _picks(np.array([*(WAVE_CHANCE if aim.wave else 1 for aim in aims), PLAIN_CHANCE]), rng)
            sizes, rates = rng.lognormal(size=GUESSES), np.ones(GUESSES)
            for number, aim in enumerate(aims):
                if aim.wave:
                    found = _rates(self.anatomy.value(aim.wave, values, part.columns), misses, rng)
                    rates = np.where(picks == number, found, rates)
            table[j] = np.where(picks == len(aims), sizes * rng.choice([1, 1, 1, -1], GUESSES), table[j])
            drawn = np.vstack([where, sizes, rng.choice([1, -1], GUESSES), heights, rates])
            draws.append((j, picks, drawn, rng.random(GUESSES)))
        # Aims read each other's constants, so they take two turns to agree.
        for j, picks, drawn, shares in draws * 2:
            sheet = lay_out(np.vstack([drawn, table]))
            for number, aim in enumerate(self.aims[j]):
                aimed = values_of(self.codes[aim], sheet)[:GUESSES]
                table[j] = np.where((picks == number) & np.isfinite(aimed), aimed, table[j])
            table[j] = _inside(table[j], self.bounds[j], shares)
        return table.T.copy()

    def _points(self, part: Part, misses: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The inputs at a centre near some row, then at a flank any number of rows away; and a height."""
        rows, distances = _picks(misses**2 / (misses @ misses) + 1 / len(misses), rng), rng.random(GUESSES)
        centres, flanks = part.columns[:, rows], part.columns[:, rows]
        for i in self.anatomy.read:
            levels = np.unique(part.columns[i])
            ranks = np.searchsorted(levels, centres[i])
            steps = (len(levels) ** distances).astype(int) * rng.choice([1, -1], GUESSES)
            steps = np.where((ranks + steps < 0) | (ranks + steps >= len(levels)), -steps, steps)
            flanks[i] = levels.take(ranks + steps, mode="clip")
        # Some centres fall far outside the rows, where a pole or a threshold has to be.
        centres += 0.3 * rng.standard_cauchy(GUESSES) * (flanks - centres)
        baselines = rng.choice(part.target, GUESSES) * rng.integers(2, size=GUESSES)
        return np.vstack([centres, flanks]), part.target[rows] - baselines


def _picks(chances: Floats, rng: np.random.Generator) -> Integers:
    return rng.choice(len(chances), GUESSES, p=chances / chances.sum())


def _rates(line: Floats, misses: Floats, rng: np.random.Generator) -> Floats:
    """Rates from the tops of the periodogram's peaks."""
    if not 0 < np.ptp(line) < np.inf:
        return np.ones(GUESSES)
    rates, sums = periodogram(line, misses, MOST_CYCLES)
    first, second = (rates[_picks(np.abs(sums) ** 6 + 1e-300, rng)] for _ in range(2))
    # A squared sine shows at twice its rate, and a product of two waves at their sum and their difference.
    choices = [first, first, first, first / 2, (first + second) / 2, np.abs(first - second) / 2]
    return np.asarray(np.choose(rng.integers(len(choices), size=GUESSES), choices))


def _inside(values: Floats, bounds: Floats, shares: Floats) -> Floats:
    """Values beyond the bounds change sign, or else move to anywhere within them."""
    low, high = bounds
    if low == -np.inf and high == np.inf:
        return values
    values = np.where((low < values) & (values < high), values, -values)
    if high - low < np.inf:
        others = low + (high - low) * shares
    else:
        others = low + np.abs(values) if high == np.inf else high - np.abs(values)
    return np.where((low < values) & (values < high), values, others)
