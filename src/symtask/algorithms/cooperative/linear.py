"""Linear models to start from. Many inputs that each matter a little are slow to find one at a time."""

import numpy as np

from symtask.algorithms.cooperative.features import Features
from symtask.algorithms.cooperative.model import MOST_TERMS, to_models
from symtask.algorithms.cooperative.objective import Working
from symtask.arrays import Records
from symtask.expressions.operators import ADD, SUB, VARIABLE
from symtask.expressions.postfix import FIXED, NODE

COUNTS = (2, 3, 4, 6, 9, 13, 18, MOST_TERMS)
RIDGES = (1e-4, 0.3)
MOST_INPUTS = 200


def linear_models(features: Features, working: Working) -> Records:
    """The inputs that ridge regression leans on most: as terms, and as one sum with their signs alone.

    Such a sum has a single coefficient, so it resists noise much as ridge regression does.
    """
    if features.plain > MOST_INPUTS:
        return to_models([])
    weights = working.weights / working.weights.sum()
    lines = features.sample(len(weights))[: features.plain, : len(weights)]
    lines = lines - (lines @ weights)[:, None]
    lines /= np.sqrt(lines**2 @ weights)[:, None] + 1e-300
    sums: list[list[Records]] = []
    for ridge in RIDGES:
        slopes = np.linalg.solve(
            lines * weights @ lines.T + ridge * np.eye(len(lines)), lines @ (weights * working.target)
        )
        ranked = np.argsort(-np.abs(slopes), kind="stable").tolist()
        for count in sorted({min(count, len(ranked)) for count in COUNTS}):
            leaves = [(VARIABLE, j, 0.0) for j in ranked[:count]]
            signs = [(ADD if slopes[j] * slopes[ranked[0]] > 0 else SUB, FIXED, 0.0) for j in ranked[1:count]]
            joined = [leaves[0], *(node for pair in zip(leaves[1:], signs, strict=True) for node in pair)]
            sums += [[np.array([leaf], NODE) for leaf in leaves], [np.array(joined, NODE)]]
    return to_models(sums)
