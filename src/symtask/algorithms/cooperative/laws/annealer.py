"""The search for one law, over a sample of some of a family's tasks, and its jobs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.laws.annealing.draft import Draft, to_draft, to_laws
from symtask.algorithms.cooperative.laws.annealing.fitting import LAW, MOST_CONSTANTS, MOST_TASKS, Study
from symtask.algorithms.cooperative.laws.annealing.penalties import Outlook
from symtask.algorithms.cooperative.laws.annealing.variation import OWN_DONORS, Template
from symtask.algorithms.cooperative.laws.annealing.walk import WALKER, WORKSPACE, Colony, anneal_laws
from symtask.algorithms.cooperative.laws.family import Family
from symtask.algorithms.cooperative.laws.noise_shape import best_noise_shape
from symtask.algorithms.cooperative.laws.template import form_draft, new_template
from symtask.algorithms.cooperative.records import Walkers, copy_records, merge_records
from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.cooperative.selection.novelty import novelty_rate
from symtask.algorithms.cooperative.variation.grammar import Breeder
from symtask.algorithms.cooperative.variation.postfix_buffer import CAPACITY, FRAGMENT, NO_DONOR
from symtask.algorithms.protocol import Job
from symtask.algorithms.random_stream import new_stream
from symtask.arrays import Floats, Integers, Records
from symtask.data.tasks.dataset import Dataset
from symtask.expressions.lanes import WIDTH, lay_out
from symtask.fitting.pooled import Pool
from symtask.fitting.solver import new_fit

SAMPLE_ROWS, LEAST_ROWS_PER_TASK = 600, 24


class LawOutcome(NamedTuple):
    walkers: Records
    archive: Records
    spent: int


@dataclass(frozen=True)
class LawJob:
    """It carries its sample of rows, which is small."""

    pool: Pool
    choices: Integers
    outlook: Outlook
    template: Template
    probe: Floats
    walkers: Records
    archive: Records
    guests: Records
    least_price: float
    seed: tuple[int, ...]
    work: int

    def __call__(self, datasets: Sequence[Dataset]) -> LawOutcome:
        tasks = len(self.pool.parts)
        fit = new_fit(tasks, MOST_CONSTANTS, CAPACITY)
        outlook = self.outlook._replace(bounds=self.outlook.bounds.copy(), values=self.outlook.values.copy())
        starts = np.zeros((tasks, MOST_CONSTANTS + 1))
        study = Study(self.pool.rows(MOST_CONSTANTS), fit, self.pool.mixed(self.choices), outlook, starts)
        template = self.template._replace(hole_grammars=copy_records(self.template.hole_grammars))
        donors = np.zeros(OWN_DONORS, FRAGMENT)
        donors["donor"] = NO_DONOR
        breeder = Breeder(template.hole_grammars, self.probe, donors, new_stream(*self.seed), fit.scratch)
        walkers, archive, guests = map(copy_records, (self.walkers, self.archive, self.guests))
        colony = Colony(walkers, archive, guests, np.zeros(1, WORKSPACE))
        colony.workspace["least_price"] = self.least_price
        anneal_laws(study, breeder, template, colony, self.work)
        return LawOutcome(colony.walkers, colony.archive, int(colony.workspace["spent"][0]))


class LawAnnealer:
    def __init__(
        self, family: Family, members: Sequence[int], rules: Rules, most_tasks: int = MOST_TASKS
    ) -> None:
        self.family, self.members, self.rules = family, tuple(members), rules
        self.sampled = sorted(np.random.default_rng(0).permutation(members)[:most_tasks].tolist())
        self.pool = self.sample()
        self.share_sampled = self.pool.starts[-1] / sum(len(family.parts[task].target) for task in members)
        self.outlook = family.outlook(self.sampled)
        spread = np.resize(np.random.default_rng(0).permutation(self.pool.starts[-1]), WIDTH)
        self.probe = lay_out(self.pool.joined.columns[:, spread])
        # A given form may be longer than the limit that holds for what the search writes.
        given = 2 * len(form_draft(family).code) if family.form else 0
        self.largest = min(max(rules.max_size, given), 2 * CAPACITY)
        self.guests: list[Draft] = []
        self.jobs = self.spent = self.reviewed_at = self.improved_at = 0
        self.best_nats, self.virtual_time = math.inf, 0.0
        self.clear()

    @cached_property
    def template(self) -> Template:
        return new_template(self.family, self.sampled, self.pool, self.rules)

    def clear(self) -> None:
        self.archive = np.zeros(self.largest + 1, LAW)
        self.archive["nats"] = np.inf
        self.walkers = Walkers(WALKER)

    @property
    def has_law(self) -> bool:
        return bool(self.archive["nats"].min() < math.inf)

    @property
    def best(self) -> Records:
        return self.archive[np.argmin(self.archive["nats"])]

    def task_nats(self, law: Records) -> Floats:
        """The sampled tasks' parts of a law's description length, in the target's units."""
        return np.asarray(law["task_nats"][: len(self.sampled)] + self.pool.unit_nats)

    def drafts(self, most: int) -> list[Draft]:
        """The laws likeliest to win. Structure weighs less on all rows, and more in a curve."""
        nats, structure = self.archive["nats"], self.archive["structure"]
        novel = novelty_rate(len(self.family.target), len(self.members)) * self.share_sampled
        shifts = [0.0, *[novel] * self.family.is_curve, -1.5 * (1 - self.share_sampled)]
        orders = np.argsort([nats + shift * structure for shift in shifts], axis=1, kind="stable")
        sizes = [size for size in dict.fromkeys(orders.T.ravel().tolist()) if nats[size] < math.inf]
        return [to_draft(self.archive[size], self.sampled) for size in sizes[:most]]

    def drafts_by(self, scores: Floats, most: int) -> list[Draft]:
        sizes = np.argsort(scores, kind="stable")[:most]
        return [to_draft(self.archive[size], self.sampled) for size in sizes if scores[size] < math.inf]

    def simpler_drafts(self, most: int) -> list[Draft]:
        """Laws that are better than all shorter ones, spread over the sizes."""
        nats = self.archive["nats"]
        sizes = np.flatnonzero(nats[1:] < np.minimum.accumulate(nats)[:-1]) + 1
        picks = np.unique(np.linspace(len(sizes) // 4, len(sizes) - 1, most if len(sizes) else 0).astype(int))
        return [to_draft(self.archive[sizes[pick]], self.sampled) for pick in picks]

    def job(self, seed: tuple[int, ...], work: int) -> Job:
        guests = to_laws(self.guests, self.sampled, self.pool.first_precisions)
        self.jobs, self.guests = self.jobs + 1, []
        least_price = 0.7 * max(self.share_sampled, 0.1)
        shared = (self.pool, self.family.choices(), self.outlook, self.template, self.probe)
        return LawJob(*shared, self.walkers.take(), self.archive, guests, least_price, seed, work)

    def absorb(self, outcome: LawOutcome) -> None:
        self.walkers.put_back(outcome.walkers)
        self.spent += outcome.spent
        self.archive = merge_records(self.archive, outcome.archive, "nats")
        nats = float(self.best["nats"] + self.pool.unit_nats.sum())
        if nats < self.best_nats - 0.5:
            self.best_nats, self.improved_at = nats, self.spent

    def review_noise(self) -> None:
        """Weigh the rows by the noise that the best law shows. Laws found so far are then fitted again."""
        fitted = self.family.start(self.drafts(1)[0], self.sampled, self.pool)
        if fitted.settle(2, decide=True) == math.inf:
            return
        pool = best_noise_shape(fitted, self.family).pool
        stale = (
            pool.pilot is not None
            and self.pool.pilot is not None
            and np.std(np.log(pool.deviations / self.pool.deviations)) > 0.1
        )
        if pool.knee != self.pool.knee or stale or (pool.loss and not self.pool.loss):
            self.start_over(pool)

    def start_over(self, pool: Pool) -> None:
        self.pool, self.guests = pool, self.guests + self.drafts(len(self.archive))
        self.template.start["precisions"][0, : len(self.sampled)] = pool.first_precisions
        self.best_nats = math.inf
        self.clear()

    def sample(self) -> Pool:
        most_rows = max(SAMPLE_ROWS // len(self.sampled), LEAST_ROWS_PER_TASK)
        return Pool([self.family.part(task, most_rows) for task in self.sampled])

    @property
    def is_exact(self) -> bool:
        """Whether the best law leaves only rounding, with rows to spare."""
        best, tallies = self.best, self.pool.mixed(self.family.choices()).tallies
        errors, own = best["errors"][: len(tallies)], int(best["own"][: best["count"]].sum())
        spare = tallies["count"].sum() - own * len(tallies) - best["count"]
        relative = errors * self.pool.first_precisions / 100 / tallies["count"]
        return self.has_law and spare >= 4 and bool(np.all(relative < 1e-24))
