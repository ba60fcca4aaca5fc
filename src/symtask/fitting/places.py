"""How many digits of a number to keep."""

import math

import numpy as np

from symtask.arrays import Floats


def shortest_within(value: float, tolerance: float) -> float:
    for digits in range(17):
        rounded = float(f"{value:.{digits}e}")
        if abs(rounded - value) <= tolerance:
            return rounded
    return value


def shortest_each(values: Floats, tolerances: Floats) -> Floats:
    return np.reshape(
        list(map(shortest_within, values.ravel().tolist(), tolerances.ravel().tolist())), values.shape
    )


def error_place(error: float) -> int:
    """The decimals that show two digits of a standard error."""
    return 1 - int(f"{error:.1e}".partition("e")[2])


def _as_measured(value: float, error: float, tolerance: float) -> float:
    if not 1e-11 * abs(value) < error < math.inf:
        return shortest_within(value, min(max(tolerance, 1e-13 * abs(value)), 0.005 * abs(value)))
    rounded = round(value, error_place(error))
    return rounded if abs(rounded - value) <= tolerance and rounded else shortest_within(value, tolerance)


def round_each(values: Floats, errors: Floats, leeways: Floats) -> Floats:
    """To the place of each standard error's second digit, or finer where that would show in predictions.

    `leeways` are the standard errors with the other constants held.
    """
    tolerances = np.fmin(0.3 * leeways, 0.05 * np.abs(values))
    lines = (np.broadcast_to(each, values.shape).ravel().tolist() for each in (values, errors, tolerances))
    return np.reshape(list(map(_as_measured, *lines)), values.shape)
