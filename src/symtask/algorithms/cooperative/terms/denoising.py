"""Lets a few rows of a large noisy table tell as much as all of them.

A blend of many formulas is fitted to all rows, and the few rows' residuals from it are scaled down. Only the
views that propose formulas see this target; ranking is always on the real one.
"""

import math
from collections.abc import Sequence

import numpy as np

from symtask.algorithms.cooperative.objective import NARROW, Objective, Working
from symtask.arrays import Floats
from symtask.expressions.operators import VARIABLE
from symtask.expressions.postfix import encode
from symtask.expressions.tree import Expr
from symtask.fitting.constants.ridge import ridge_path
from symtask.fitting.problem import Fitted, root_mean_square

LEAST_ROWS = 8 * NARROW
MOST_INPUTS = 9
RIDGES = np.geomspace(1e-9, 1e2, 12)


def _corrections(objective: Objective, pilot: Fitted, f: Floats, rivals: Sequence[Expr]) -> Floats:
    """Ways in which the pilot may be off: towards another formula, or by a factor that varies smoothly."""
    problem = objective.tidy_problem
    used = np.unique(pilot.code["index"][pilot.code["op"] == VARIABLE])[:MOST_INPUTS]
    lines = problem.rows.columns[used, : len(f)]
    lines = np.vstack(
        [np.ones(len(f)), (lines - lines.mean(axis=1)[:, None]) / np.ptp(lines, axis=1)[:, None]]
    )
    first, second = np.triu_indices(len(lines))
    gaps = [problem.predictions(encode(rival, problem.names)) - f for rival in rivals]
    found = np.vstack([lines, f * lines[first] * lines[second], *gaps])
    return np.asarray(found[np.isfinite(found).all(axis=1) & found.any(axis=1)])


@np.errstate(all="ignore")
def denoised(objective: Objective, pilot: Fitted, rivals: Sequence[Expr]) -> Working:
    problem, working = objective.tidy_problem, objective.working(pilot)
    f = problem.predictions(pilot.code)
    roots = np.sqrt(problem.precisions(f))
    corrections = _corrections(objective, pilot, f, rivals)
    corrections /= np.array([root_mean_square(line * roots) for line in corrections])[:, None]
    design, residual = corrections * roots, (problem.target - f) * roots / problem.scale
    slopes, degrees = ridge_path(design, residual, RIDGES * len(f))
    errors = np.mean((residual - slopes @ design) ** 2, axis=1)
    best = int(np.argmin(errors / (1 - degrees / len(f)) ** 2))  # generalised cross-validation
    smooth = f[:NARROW] + problem.scale * slopes[best] @ corrections[:, :NARROW]
    share = math.sqrt(NARROW / len(f))
    target, weights = smooth + share * (working.target[:NARROW] - smooth), working.weights[:NARROW]
    noise = share * math.sqrt(errors[best] / np.mean(roots**2)) * problem.scale if not objective.loss else 0.0
    return Working(target, weights, noise) if np.isfinite(target).all() else working
