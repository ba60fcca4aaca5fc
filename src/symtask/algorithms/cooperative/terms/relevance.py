"""How often mutation should reach for each input."""

import numpy as np

from symtask.algorithms.cooperative.features import Features
from symtask.algorithms.cooperative.objective import Working
from symtask.arrays import Floats

# With up to this many inputs, the search soon tries them all anyway.
FEW_INPUTS = 30
# Borrowed parts are together drawn at most this often for each draw of the task's own inputs.
PARTS_SHARE = 0.6


def input_weights(features: Features, working: Working, by_relevance: bool) -> Floats:
    """Among many inputs, half of the draws go to those on which the target's level or spread depends."""
    weights = np.where(features.origins == 0, 1.0, 2.0)
    rows, own = len(working.target), len(features.base.names)
    weights[own:] = min(1.5, PARTS_SHARE * own / max(len(features.parts), 1))
    if own <= FEW_INPUTS or not by_relevance:
        return weights

    def patterns(values: Floats) -> Floats:
        ranks = np.argsort(np.argsort(values, axis=-1), axis=-1) / rows - 0.5
        both = np.array([ranks, np.abs(ranks)])
        both -= both.mean(axis=-1, keepdims=True)
        return np.asarray(both / (np.linalg.norm(both, axis=-1, keepdims=True) + 1e-300))

    # Under no dependence this is chi-squared with four degrees of freedom.
    evidence = rows * np.sum(
        (patterns(features.sample(rows)[:, :rows]) @ patterns(working.target).T) ** 2, axis=(0, 2)
    )
    favour = np.clip(evidence - 2 * np.log(len(weights)), 0.0, 30.0)
    return np.asarray(weights / weights.sum() + favour / (favour.sum() + 10))
