"""The search for a form's constants in every task of a pool, with no starting values."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.laws.annealing.draft import Draft
from symtask.algorithms.cooperative.laws.forms.alignment import most_typical
from symtask.algorithms.cooperative.laws.forms.anatomy import Anatomy
from symtask.algorithms.cooperative.laws.forms.climbing import Climber, Optimum, beats
from symtask.algorithms.cooperative.laws.forms.conventions import Conventions
from symtask.algorithms.cooperative.laws.forms.guessing import Guesser
from symtask.algorithms.cooperative.laws.forms.separable import Separable
from symtask.arrays import Floats, Integers, Records
from symtask.data.tasks.dataset import Dataset
from symtask.fitting.mixed import ALWAYS_COMMON, ALWAYS_OWN
from symtask.fitting.pooled import Part, Pool

MOST_ROWS = 20_000
# The tasks with the most rows are searched thoroughly. The others also start from them, so less will do.
LEADING_TASKS, EXAMPLES = 3, 6


class Diligence(NamedTuple):
    """When a task is settled: once enough climbs have reached its best optimum, or after `most_climbs`."""

    votes_if_clean: int  # if that optimum leaves only noise
    votes: int
    least_work: int  # since cheap climbs may as well go on
    most_climbs: int


THOROUGH, QUICK, HURRIED = Diligence(3, 6, 0, 24), Diligence(1, 2, 0, 6), Diligence(1, 2, 0, 2)
# A lone task has no others to start from.
ALONE = THOROUGH._replace(least_work=50_000_000)


class StartOutcome(NamedTuple):
    task: int
    best: Optimum
    is_confirmed: bool  # whether the climb itself came to `best`, or was not needed
    leaves_only_noise: bool
    spent: int


@dataclass(frozen=True)
class StartJob:
    """One climb for one task, whose rows it carries."""

    guesser: Guesser
    conventions: Conventions
    task: int
    part: Part
    examples: Floats  # constants to start from as well
    may_rest: bool  # whether an example that leaves only noise spares the climb
    seed: tuple[int, ...]

    @np.errstate(all="ignore")
    def __call__(self, datasets: Sequence[Dataset] = ()) -> StartOutcome:
        climber = Climber(self.guesser, self.part, np.random.default_rng(self.seed))
        best = found = climber.polish(self.examples)
        is_clean = self.may_rest and climber.leaves_only_noise(best)
        if not is_clean:
            found = climber.climb(best.values)
            best = found if found.cost < best.cost else best
            is_clean = climber.leaves_only_noise(best)
        if best.cost < math.inf:
            [values] = self.conventions.applied(best.values[None], lambda _: self.part.columns)
            best = Optimum(values, best.cost)
        is_confirmed = found.cost < math.inf and not beats(best.cost, found.cost)
        return StartOutcome(self.task, best, is_confirmed, is_clean, climber.fit.spent)


def _weighted_parts(pool: Pool) -> list[Part]:
    """Each task's rows under the pool's shape of noise; then, of several tasks, all rows as one."""
    columns, target, weights, _ = pool.joined
    weights = weights * (pool.scale / pool.deviations) ** 2
    spans = np.split(np.arange(len(target)), pool.starts[1:-1])
    spans += [np.arange(len(target))] * (len(spans) > 1)
    rng = np.random.default_rng(0)
    spans = [rows if len(rows) <= MOST_ROWS else rng.choice(rows, MOST_ROWS, replace=False) for rows in spans]
    return [Part(columns[:, rows], target[rows], weights[rows]) for rows in spans]


class StartSearch:
    """Tasks are numbered by their place in the pool. After several comes one more, of all their rows."""

    def __init__(
        self, code: Records, pool: Pool, bounds: Floats, known: Floats | None = None, hurried: bool = False
    ) -> None:
        """`known` has constants to try as well: a row for each task, then one for all."""
        self.anatomy, self.bounds, self.tasks = (
            Anatomy(code, len(pool.joined.columns)),
            bounds,
            len(pool.parts),
        )
        self.guesser, self.conventions = Guesser(self.anatomy, bounds), Conventions(self.anatomy, bounds)
        self.parts = _weighted_parts(pool)
        size = len(self.parts)
        self.table = np.clip(np.ones((size, len(bounds))) if known is None else known[:size], *bounds.T)
        self.costs, self.is_clean = np.full(size, math.inf), np.zeros(size, bool)
        self.climbs, self.out, self.votes, self.spent = np.zeros((4, size), np.int64)
        self.rows = np.array([len(part.target) for part in self.parts])
        self.order = np.argsort(-self.rows, kind="stable")
        self.diligence = np.tile(HURRIED if hurried else QUICK, (size, 1))
        if not hurried:
            leaders = self.order[self.order < self.tasks][:LEADING_TASKS]
            self.diligence[leaders] = THOROUGH if self.tasks > 1 else ALONE
        # Any curve fits a task of very few rows, so it takes the others' constants.
        self.diligence[:-1][self.rows[:-1] <= len(bounds)] = 0

    def _owed(self) -> Integers:
        """The climbs that each task needs at least, beyond those that are out."""
        votes_if_clean, votes, least_work, most_climbs = self.diligence.T
        missing = np.where(self.is_clean, votes_if_clean, votes) - self.votes
        needed = np.where(self.spent < least_work, votes, missing)
        return np.asarray(np.minimum(needed - self.out, most_climbs - self.climbs))

    @property
    def has_job(self) -> bool:
        return bool(np.any(self._owed() > 0))

    @property
    def is_done(self) -> bool:
        return not self.has_job and not self.out.any()

    def job(self, seed: tuple[int, ...]) -> StartJob:
        waiting = self.order[self._owed()[self.order] > 0]
        task = int(waiting[np.argmin(self.climbs[waiting])])
        others = np.random.default_rng(seed).permutation(np.flatnonzero(self.costs < math.inf))[:EXAMPLES]
        may_rest = len(others) > 0 and self.diligence[task, 0] == 1
        self.climbs[task] += 1
        self.out[task] += 1
        examples = self.table[[task, *others[others != task]]]
        return StartJob(self.guesser, self.conventions, task, self.parts[task], examples, may_rest, seed)

    def absorb(self, outcome: StartOutcome) -> None:
        task, best = outcome.task, outcome.best
        self.out[task] -= 1
        self.spent[task] += outcome.spent
        if beats(best.cost, self.costs[task]):
            self.votes[task] = 0
        self.votes[task] += outcome.is_confirmed and not beats(self.costs[task], best.cost)
        if best.cost < self.costs[task]:
            self.table[task], self.costs[task] = best
            self.is_clean[task] = outcome.leaves_only_noise

    def run(self, choices: Integers) -> list[Draft]:
        """Do all the jobs here and now."""
        while not self.is_done:
            self.absorb(self.job((0, int(self.climbs.sum())))())
        return self.drafts(choices, range(self.tasks))

    def _near(self, values: Floats) -> tuple[Floats, Floats]:
        """A table in which only the linear constants differ from `values`, and each task's error in it."""
        table, errors = np.tile(values, (self.tasks + 1, 1)), np.zeros(self.tasks)
        for task, part in enumerate(self.parts[:-1]):
            [errors[task]] = Separable(self.anatomy, self.bounds, part).improve(table[task : task + 1], 0)
        return table, errors

    def _tables(self) -> Iterator[Floats]:
        """Each task at its own optimum; all near the most typical one; and all near that of all rows."""
        own, costs = self.table[:-1], self.costs[:-1]
        if len(found := own[costs < math.inf]):
            near, errors = self._near(found[most_typical(found)[0]])
            # A task that cannot tell its own optimum from the typical one would only bring wild constants.
            differs = self.rows[:-1] * np.log(errors / costs) > 2 * len(self.bounds)
            if differs.any():
                yield np.vstack([np.where(differs[:, None], own, near[:-1]), near[-1]])
            yield near
        if self.tasks > 1 and self.costs[-1] < math.inf:
            yield self._near(self.table[-1])[0]

    def drafts(self, choices: Integers, members: Sequence[int]) -> list[Draft]:
        """What has been found so far. `members` are the numbers that the drafts give the pool's tasks."""
        starts = [(table, choices != ALWAYS_COMMON) for table in self._tables()]
        if self.costs[-1] < math.inf:
            starts.append((np.tile(self.table[-1], (self.tasks, 1)), choices == ALWAYS_OWN))
        return [
            Draft(self.anatomy.code_with(table[-1]), table[-1], own, dict(zip(members, table, strict=False)))
            for table, own in starts
        ]


@np.errstate(all="ignore")
def find_drafts(code: Records, pool: Pool, bounds: Floats, choices: Integers) -> list[Draft]:
    """Constants for the code that fit the pool's rows, as a few drafts for `fit_draft` to choose between.

    The values in the code are ignored. There are no drafts if no constants make it finite on every row.
    """
    return StartSearch(code, pool, bounds).run(choices)
