"""Making a constant mean the same in every task: no swapped rates, flipped signs or phases a turn apart."""

import math
from collections.abc import Iterator
from itertools import combinations, product

import numpy as np

from symtask.arrays import Floats, Records
from symtask.expressions.operators import ADD, COS, LAST_LEAF, SIN, SUB, VARIABLE
from symtask.expressions.postfix import FIXED
from symtask.fitting.pooled import PooledFit

MOST_FLIPPED, MOST_MIRRORS = 3, 24


def _phases(code: Records) -> list[int]:
    """The constants that are added to the argument of a sine or cosine."""
    ops, found = code["op"].tolist(), []
    for i in range(len(code) - 2):
        is_constant = VARIABLE < ops[i] <= LAST_LEAF and code["index"][i] != FIXED
        if is_constant and ops[i + 1] in (ADD, SUB) and ops[i + 2] in (SIN, COS):
            found.append(int(code["index"][i]))
    return found


def _mirrors(count: int, movable: list[int], phases: list[int]) -> Iterator[tuple[Floats, Floats]]:
    """Signs and shifts that may leave predictions as they are: a few signs flipped, and a half turn added."""
    for flips in range(MOST_FLIPPED + 1):
        if math.comb(len(movable), flips) * (1 + len(phases)) > MOST_MIRRORS:
            return
        for flipped, turned in product(combinations(movable, flips), (-1, *phases)):
            yield (
                np.array([-1.0 if j in flipped else 1.0 for j in range(count)]),
                math.pi * (np.arange(count) == turned),
            )


def _whole_turns(values: Floats, phases: list[int]) -> Floats:
    is_phase = np.array([j in phases for j in range(values.shape[-1])])
    return np.asarray(2 * math.pi * np.rint(values / (2 * math.pi)) * is_phase)


def align(fitted: PooledFit, examples: int) -> None:
    """Bring each task to the version of its constants that is nearest the most typical task's.

    The constants must be on the natural scale, as they are at the start of a fit.
    """
    fit, own = fitted.fit, np.flatnonzero(fitted.own).tolist()
    if not own:
        return
    ranks = np.argsort(np.argsort(fit.values[:-1, own], axis=0), axis=0)
    central = np.argsort(np.abs(ranks - (len(ranks) - 1) / 2).sum(axis=1), kind="stable")
    fit.values[-1] = reference = fit.values[central[0]].copy()
    # Starting from other tasks' values also frees a task from a poor optimum.
    for example in central[np.linspace(0, len(central) - 1, min(examples, len(central))).astype(int)]:
        fitted.restart(fit.values[example], tries=12)
    phases = [j for j in _phases(fitted.code) if j in own]
    signed = [j for j in own if np.ptp(np.sign(fit.values[:-1, j])) > 0]
    for signs, shifts in (
        _mirrors(fitted.count, own if phases else signed, phases) if phases or signed else ()
    ):
        image = fit.values[:-1] * signs + shifts
        image -= _whole_turns(image - reference, phases)
        fitted.restart(np.clip(image, fit.roles["low"], fit.roles["high"]), tries=0)


def prefer_positive(fitted: PooledFit) -> None:
    """Among constants that predict the same in all tasks, take positive ones, and phases near zero."""
    fit, phases = fitted.fit, _phases(fitted.code)
    negative = np.flatnonzero(fit.values[-1] < 0).tolist()

    def oddness(values: Floats) -> tuple[int, float]:
        return int(np.sum(np.delete(values[-1], phases) < 0)), float(np.abs(values[-1, phases]).sum())

    errors = fitted.errors_at(fit.values).sum()
    movable = list(range(fitted.count)) if phases else negative
    images = [fit.values * signs + shifts for signs, shifts in _mirrors(fitted.count, movable, phases)]
    for image in sorted((image - _whole_turns(image[-1], phases) for image in images), key=oddness):
        if oddness(image) >= oddness(fit.values):
            return
        inside = np.all((fit.roles["low"] <= image) & (image <= fit.roles["high"]))
        if inside and fitted.errors_at(image).sum() <= errors * (1 + 1e-6) + 1e-26:
            fit.values[:] = image
            return
