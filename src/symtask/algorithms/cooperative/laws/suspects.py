"""A family's gross errors. A law may have bent to meet one, so suspects also get a fit without them."""

import math
from collections.abc import Sequence

import numpy as np

from symtask.algorithms.cooperative.laws.candidate import Candidate, fit_draft
from symtask.algorithms.cooperative.laws.family import Family
from symtask.algorithms.cooperative.laws.forms.starts import find_drafts
from symtask.arrays import Floats, Integers
from symtask.fitting.gross_errors.outliers import GAP, LEAST_ROWS, MOST_BENDING_ROWS, by_task, gross_errors
from symtask.fitting.gross_errors.support import local_medians
from symtask.fitting.pooled import Pool, PooledFit

# With more tasks the others' constants free a bent task.
MOST_TASKS_WITH_NEW_STARTS = 3
# The worst row is tried if it misses this many times as far as the median one.
LEAST_SUSPECT = 6.0
# So is the one furthest from its neighbours, if it is this many times as far as the next.
LOCAL_LEAD = 2.0
# A row has bent the law if the other rows' squared error falls by this many noise variances without it.
BENDING_VARIANCES = 100.0


class _Misses:
    """Of some predictions, on all the rows of all the tasks."""

    def __init__(self, family: Family, f: Floats) -> None:
        self.datasets, self.f = family.datasets, f
        self.roots = np.sqrt(np.concatenate([each.importance for each in self.datasets]))
        self.sizes = np.nan_to_num(np.abs(family.target - f) * self.roots)
        starts = np.cumsum([each.rows for each in self.datasets])
        self.by_task = np.split(self.sizes, starts[:-1])
        # Tasks may differ in size and in noise, but one bad row must not pass for a noisy task.
        typical = np.array([np.median(each) for each in self.by_task])
        self.scales = np.repeat(np.maximum(typical, np.median(typical)) + 1e-300, np.diff([0, *starts]))

    @classmethod
    def of_law(cls, family: Family, fitted: PooledFit) -> _Misses:
        whole = Pool(
            [family.part_of(task, np.arange(each.rows)) for task, each in enumerate(family.datasets)]
        )
        return cls(family, family.restarted(fitted, whole).predictions())

    def gross(self) -> list[Integers]:
        found = gross_errors(self.datasets, self.f, self.scales / self.roots)
        return [
            rows[: len(rows) * (3 * len(rows) < each.rows)]
            for rows, each in zip(found, self.datasets, strict=True)
        ]

    def worst(self, outliers: Sequence[Integers], lead: float) -> list[Integers]:
        """The row that is missed most, if by `lead` times as much as the next."""
        scores = self.sizes / self.scales * np.concatenate([each.measured for each in self.datasets])
        scores *= np.concatenate(
            [~np.isin(np.arange(each.rows), rows) for each, rows in zip(self.datasets, outliers, strict=True)]
        )
        return by_task(
            np.flatnonzero(scores >= max(lead * np.sort(scores)[-2], LEAST_SUSPECT))[-1:], self.datasets
        )


def _without(law: Candidate, outliers: Sequence[Integers]) -> Candidate:
    family, drafts = law.family, [law.draft]
    kept = (
        np.delete(np.arange(each.rows), rows) for each, rows in zip(family.datasets, outliers, strict=True)
    )
    pool = Pool([family.part_of(task, rows) for task, rows in enumerate(kept)])
    if family.form and len(outliers) <= MOST_TASKS_WITH_NEW_STARTS:
        drafts += find_drafts(drafts[0].code, pool, family.bounds(law.fitted.count), law.fitted.mixed.choices)
    return min(
        (fit_draft(family, draft, law.members, pool, 3) for draft in drafts), key=lambda each: each.nats
    )


def gross_rows(law: Candidate) -> list[Integers]:
    """Each task's gross errors, given a law of all the family's tasks on the rows that are not set aside."""
    family = law.family
    before = _Misses.of_law(family, law.fitted)
    found = before.gross()
    if not LEAST_ROWS <= len(family.target) <= MOST_BENDING_ROWS or not all(
        map(np.array_equal, found, family.outliers, strict=True)
    ):
        return found
    local = _Misses(family, np.concatenate(list(map(local_medians, family.datasets))))
    ways = found, before.worst(found, 1.0), local.gross(), local.worst(found, LOCAL_LEAD)
    suspects = [np.unique(np.concatenate(rows)) for rows in zip(*ways, strict=True)]
    if (
        all(map(np.array_equal, suspects, found, strict=True))
        or (trial := _without(law, suspects)).nats == math.inf
    ):
        return found
    after = _Misses.of_law(family, trial.fitted)
    for task, rows in enumerate(after.gross()):
        # A row that alone decides a constant is missed without it, but the others lose nothing by it.
        old, new = np.delete(before.by_task[task], found[task]), np.delete(after.by_task[task], rows)
        if old @ old - new @ new > min((GAP * new.max()) ** 2, BENDING_VARIANCES * np.mean(new**2)):
            found[task] = rows
    return found
