"""The waves in a series whose points may be unevenly spaced."""

import numpy as np
from numpy.typing import NDArray

from symtask.arrays import Floats

CELLS_PER_CYCLE, OVERSAMPLING = 4, 4
# Uneven points show waves far faster than their mean spacing allows: as fast as their closer pairs do.
CLOSE_PAIRS = 0.05


def periodogram(line: Floats, values: Floats, most_cycles: int) -> tuple[Floats, NDArray[np.complex128]]:
    """Rates per unit of `line`, and for each the sum of values*exp(-1j*rate*(line - line.min())).

    A smooth trend is taken out of the values first, and their squares are then scaled to add up to 1. So on
    noise each sum's squared size is exponential with mean 1. The line must be finite and must vary.
    """
    shares = (line - line.min()) / np.ptp(line)
    trend, values = np.vander(shares, 3), values / (np.abs(values).max() or 1.0)
    values = values - trend @ np.linalg.lstsq(trend, values)[0]
    cycles = min(round(0.5 / np.quantile(np.diff(np.unique(shares)), CLOSE_PAIRS) + 0.25), most_cycles)
    cells = CELLS_PER_CYCLE * cycles
    length = 2 ** (OVERSAMPLING * cells - 1).bit_length()
    grid = np.bincount(np.rint(shares * cells).astype(int), values)
    sums = np.fft.rfft(grid, length)[1 : length // CELLS_PER_CYCLE + 1]
    rates = 2 * np.pi * cells / length / np.ptp(line) * np.arange(1, len(sums) + 1)
    return rates, sums / (np.linalg.norm(values) or 1.0)
