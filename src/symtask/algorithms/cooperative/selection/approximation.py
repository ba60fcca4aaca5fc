"""Where the residuals never become noise, every formula only approximates, and more nodes always gain.

A law then shows as a corner of the front: up to it each node gains much, and beyond it as little as
approximating does. Such gains are no evidence, so each node is charged more than they bring.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from symtask.algorithms.cooperative.objective import Objective
from symtask.fitting.gross_errors.support import nearest_rows
from symtask.fitting.problem import Fitted

# A law leaves at most this share of the variance. At its corner the gain a node falls by this factor or more.
MOST_UNEXPLAINED, LEAST_BEND = 0.001, 3.0
LEAST_CORRELATION, COMPARED_ROWS = 0.3, 500


def _is_smooth(objective: Objective, fitted: Fitted) -> bool:
    """Whether neighbouring rows, by their inputs or in the table, are missed alike."""
    problem, order = objective.tidy_problem, objective.features.order
    misses = problem.misses(fitted)
    misses = np.clip(misses, *np.quantile(misses, [0.05, 0.95]))
    rows = np.arange(min(len(order), COMPARED_ROWS))
    nearest, in_order = (
        nearest_rows(objective.dataset.subset(order), rows, 1)[:, 0],
        misses[np.argsort(order)],
    )
    pairs = (misses[rows], misses[nearest]), (in_order[1:], in_order[:-1])
    return any(np.corrcoef(*pair)[0, 1] > max(LEAST_CORRELATION, 3 / math.sqrt(len(rows))) for pair in pairs)


def _lower_hull(points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """Of sizes and errors, from the least size to the least error."""
    hull = [min(points)]
    while later := [(size, error) for size, error in points if size > hull[-1][0] and error < hull[-1][1]]:
        hull.append(min(later, key=lambda point: (point[1] - hull[-1][1]) / (point[0] - hull[-1][0])))
    return hull


def approximation_price(objective: Objective, fits: Sequence[Fitted], best: Fitted) -> float:
    """In nats a row for each node. It is 0 unless the best of these fits is smooth, and beyond a corner."""
    total = objective.constant.error
    is_open = not (objective.classifies or objective.dataset.grouped or objective.tidy_problem.is_exact(best))
    if not is_open or not 0 < best.error < MOST_UNEXPLAINED * total:
        return 0.0
    points = [(each.size, math.log(each.error / total) / 2) for each in fits if each.error >= best.error]
    hull = _lower_hull([(0, 0.0), *points])
    gains = [
        (error - next_error) / (next_size - size) for (size, error), (next_size, next_error) in pairwise(hull)
    ]
    corners = [
        math.sqrt(before * after)
        for (before, after), (_, error) in zip(pairwise(gains), hull[1:], strict=False)
        if 2 * error < math.log(MOST_UNEXPLAINED) and before > LEAST_BEND * after
    ]
    return corners[0] if corners and _is_smooth(objective, best) else 0.0
