"""How a classifier's outputs, (outputs, rows), become probabilities and classes."""

from typing import Any

import numpy as np

from symtask.arrays import Floats, Integers

LINKS = ("logit", "threshold")
THRESHOLD = 0.5


def class_scores(link: str, outputs: Floats) -> Floats:
    """(classes, rows): the highest score wins, and the first of equal ones."""
    if link == "threshold":
        outputs = np.where(outputs >= THRESHOLD, 1.0, -1.0) + 0 * outputs  # NaN stays NaN
    return np.vstack([np.zeros(outputs.shape[1]), outputs])


def class_positions(link: str, outputs: Floats) -> Integers:
    return class_scores(link, outputs).argmax(axis=0)


def class_array(classes: tuple[Any, ...]) -> Any:
    alike = len({type(label) for label in classes}) == 1 and isinstance(classes[0], int | float)
    return np.array(classes) if alike else np.fromiter(classes, object)


def class_labels(link: str, outputs: Floats, classes: tuple[Any, ...]) -> Any:
    """A row with no score gets NaN among numbers, and None among other labels."""
    found = class_array(classes)[class_positions(link, outputs)]
    unknown = np.isnan(outputs[0])
    if not unknown.any():
        return found
    return np.where(unknown, np.array(np.nan if found.dtype.kind in "if" else None), found)


def probabilities(link: str, outputs: Floats) -> Floats:
    """(classes, rows). A threshold is always certain."""
    scores = class_scores(link, outputs)
    excess = scores - scores.max(axis=0)
    odds = np.heaviside(excess, 1.0) if link == "threshold" else np.exp(excess)
    return odds / odds.sum(axis=0)
