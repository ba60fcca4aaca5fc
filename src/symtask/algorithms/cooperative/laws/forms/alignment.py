"""Making a constant mean the same in every task: no swapped rates, flipped signs or phases a turn apart."""

import math
from collections.abc import Iterator
from itertools import combinations, product

import numpy as np

from symtask.algorithms.cooperative.laws.forms.anatomy import Anatomy
from symtask.algorithms.cooperative.laws.forms.conventions import MOST_FLIPPED, Conventions
from symtask.arrays import Flags, Floats, Integers
from symtask.fitting.mixed import ALWAYS_COMMON, ALWAYS_OWN
from symtask.fitting.pooled import PooledFit

MOST_MIRRORS, SAME_VALUE = 24, 1e-7
OWN_ROWS, SHARED_ROWS = 20_000, 500


def most_typical(table: Floats) -> Integers:
    """The rows in order, from the one whose constants are nearest the middle of the others'."""
    ranks = np.argsort(np.argsort(table, axis=0), axis=0)
    return np.argsort(np.abs(ranks - (len(ranks) - 1) / 2).sum(axis=1), kind="stable")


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
    central = most_typical(fit.values[:-1, own])
    fit.values[-1] = reference = fit.values[central[0]].copy()
    # Starting from other tasks' values also frees a task from a poor optimum.
    for example in central[np.linspace(0, len(central) - 1, min(examples, len(central))).astype(int)]:
        fitted.restart(fit.values[example], tries=12)
    anatomy = Anatomy(fitted.code, len(fitted.pool.joined.columns))
    phases = [j for j in anatomy.phases if j in own and anatomy.phases[j].is_in_radians]
    signed = [j for j in own if np.ptp(np.sign(fit.values[:-1, j])) > 0]
    for signs, shifts in (
        _mirrors(fitted.count, own if phases else signed, phases) if phases or signed else ()
    ):
        image = fit.values[:-1] * signs + shifts
        image -= _whole_turns(image - reference, phases)
        fitted.restart(np.clip(image, fit.roles["low"], fit.roles["high"]), tries=0)


def _thinned(columns: Floats, most: int) -> Floats:
    return columns[:, :: 1 + columns.shape[1] // most]


def prefer_positive(fitted: PooledFit) -> None:
    """Among constants that predict the same in all tasks, take the conventional ones.

    The constants must be on the natural scale. A change may alter which of them differ between tasks.
    """
    fit, pool, choices = fitted.fit, fitted.pool, fitted.mixed.choices[: fitted.count]
    bounds, everywhere = np.column_stack([fit.roles["low"], fit.roles["high"]]), pool.joined.columns
    # A task's own rows may be too few to tell two curves apart.
    others = _thinned(everywhere, SHARED_ROWS)

    def columns_of(row: int) -> Floats:
        return np.hstack([_thinned(pool.parts[row % len(pool.parts)].columns, OWN_ROWS), others])

    def differ(table: Floats) -> Flags:
        return np.asarray(np.ptp(table, axis=0) > SAME_VALUE * np.abs(table).max(axis=0))

    def allows(table: Floats) -> bool:
        is_common_kept = not differ(table)[choices == ALWAYS_COMMON].any()
        return bool(differ(table).sum() <= fitted.own.sum()) and is_common_kept

    conventions = Conventions(Anatomy(fitted.code, len(everywhere)), bounds)
    table = conventions.applied(fit.values, columns_of, allows)
    if not np.array_equal(table, fit.values):
        own = differ(table) | (choices == ALWAYS_OWN)
        changed = PooledFit.start(pool, fitted.code, table, own, bounds, choices).fit
        fit.values[:], fit.roles[:] = changed.values, changed.roles
