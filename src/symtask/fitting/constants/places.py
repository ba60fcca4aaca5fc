"""How many digits of a number to keep."""

import math

import numpy as np

from symtask.arrays import Flags, Floats


def shortest_within(value: float, tolerance: float) -> float:
    for digits in range(17):
        rounded = float(f"{value:.{digits}e}")
        if abs(rounded - value) <= tolerance:
            return rounded
    return value


def shortest_each(values: Floats, tolerances: Floats) -> Floats:
    return np.reshape(
        list(map(shortest_within, values.ravel().tolist(), tolerances.ravel().tolist(), strict=True)),
        values.shape,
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
    return np.reshape(list(map(_as_measured, *lines, strict=True)), values.shape)


def round_in_turn(values: Floats, covariances: Floats, is_common: Flags) -> Floats:
    """As `round_each`, but the constants still open make up for each, which saves digits.

    `values` is (tasks, constants). The common constants go first, as the first task has them.
    """
    values, covariances = values.copy(), covariances.copy()
    errors = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2))
    for j in np.lexsort([np.median(np.abs(values) / errors, axis=0), ~is_common]):
        rounded = round_each(values[:, j], errors[:, j], np.sqrt(np.maximum(covariances[:, j, j], 0)))
        rounded = np.full(len(values), rounded[0]) if is_common[j] else rounded
        response = np.nan_to_num(covariances[:, j] / covariances[:, j, j, None], posinf=0, neginf=0)
        values += response * (rounded - values[:, j])[:, None]
        covariances -= response[:, :, None] * covariances[:, j, None]
        values[:, j], covariances[:, j], covariances[:, :, j] = rounded, 0.0, 0.0
    return values
