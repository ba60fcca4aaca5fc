"""Points where new rows may fall, on which a formula must not do anything absurd."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from symtask.arrays import Floats, Integers
from symtask.expressions.lanes import lay_out
from symtask.fitting.extrapolation import stretched, widened
from symtask.fitting.score import rounding_step

NEARBY_POINTS, CROSSED_POINTS, FEW_ROWS = 2048, 512, 50
# The next extreme of an input may be as far beyond the present one as this many rows are within it.
TAIL_ROWS = 4
STRIDES = np.linspace(0.125, 1.0, 8)


def _below(line: Floats, least: float, within: float) -> Floats:
    """Where the line's next least value may be. One that stays above 0 reaches it only by being rounded."""
    beyond = least - (within - least) * STRIDES
    if least <= 0:
        return beyond if least else 0 * beyond
    step = rounding_step(line)
    is_small_count = step == 1 and least < 10
    if least > 1.5 * step and not is_small_count:
        return np.asarray(least * (least / within) ** STRIDES)
    # Measurements pile up in the last digit. The levels of a design are about equally frequent.
    piles_up = step < 1 and np.mean(line == least) > 2 / len(np.unique(line))
    return least * (1 - STRIDES) if piles_up else np.maximum(beyond, 0.0)


class Neighbours:
    def __init__(self, columns: Floats, box: Floats, origins: Floats) -> None:
        """Each column is an input less its origin."""
        self.columns, self.box, self.origins, self.rows = columns, box, origins, columns.shape[1]
        self.wider_box = stretched(box, origins, self.rows)
        self._tails: dict[int, Floats] = {}

    def near(self, rows: Integers, reach: float, away: float = 0.0) -> Floats:
        """Points that are each up to a share `reach` of the way from one of these rows to another.

        Some go the other way, up to a share `away`.
        """
        rng = np.random.default_rng(0)
        here, there = self.columns[:, rows], self.columns[:, rng.integers(self.rows, size=len(rows))]
        points = here + (there - here) * rng.uniform(-away, min(reach, 0.5), len(rows))
        return lay_out(np.clip(points, *widened(self.box, self.origins, away).T[:, :, None]))

    @cached_property
    def nearby(self) -> Floats:
        rows = np.random.default_rng(1).integers(self.rows, size=NEARBY_POINTS)
        return self.near(rows, 0.03 + 3 / self.rows, away=min(2 / self.rows, 0.2) * (self.rows < FEW_ROWS))

    @cached_property
    def crossed(self) -> Floats:
        """Each input on its own is at an end of its range, or at some row's value."""
        rng = np.random.default_rng(2)
        shape = len(self.columns), CROSSED_POINTS
        values = np.take_along_axis(self.columns, rng.integers(self.rows, size=shape), axis=1)
        return lay_out(np.choose(rng.integers(4, size=shape), [*self.box.T[:, :, None], values, values]))

    def _tail(self, j: int, sign: int) -> Floats:
        line = sign * (self.columns[j] + self.origins[j])
        rows = np.argpartition(line, range(TAIL_ROWS))[:TAIL_ROWS]
        points = np.repeat(self.columns[:, rows], len(STRIDES), axis=1)
        points[j] = sign * np.tile(_below(line, line[rows[0]], line[rows[-1]]), TAIL_ROWS) - self.origins[j]
        return points

    def past_the_ends(self, inputs: Iterable[int]) -> Floats:
        """The extreme rows of each of these inputs, moved on outwards. With few rows, `nearby` does that."""
        found = [self.columns[:, :1]]
        for j in inputs if self.rows >= FEW_ROWS else ():
            if j not in self._tails:
                self._tails[j] = np.hstack([self._tail(j, 1), self._tail(j, -1)])
            found.append(self._tails[j])
        return lay_out(np.hstack(found))
