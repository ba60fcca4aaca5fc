"""The cooperative search's epochs: who gets work, and what comes of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.explorer import LANES, Explorer
from symtask.algorithms.cooperative.features import features_of
from symtask.algorithms.cooperative.jobs import Outcome, TermJob
from symtask.algorithms.cooperative.model import LARGEST_SIZE
from symtask.algorithms.cooperative.task_search import TaskSearch
from symtask.algorithms.cooperative.transfer import Exchange, Parcel
from symtask.algorithms.protocol import Findings, Job, Settings
from symtask.errors import InputError
from symtask.expressions.operators import DEFAULT_OPERATORS, SELECTABLE
from symtask.tasks.dataset import Dataset

DEFAULT_MAX_SIZE = 60
# Work is counted in units of about a nanosecond.
WORK_FOR_ONE_TASK = 4e9
LEAST_JOB_WORK, MOST_JOB_WORK = 2_000_000, 25_000_000
FINISHING_WORK_PER_DRAFT, FINISHING_WORK_PER_ROW = 2_500_000, 500


class Assignment(NamedTuple):
    task: int
    explorer: Explorer
    lane: int
    parcel: Parcel


@dataclass(frozen=True)
class Cooperative:
    """The default algorithm."""

    def start(self, datasets: Sequence[Dataset], settings: Settings) -> "CooperativeRun":
        if (settings.max_size or 0) > LARGEST_SIZE:
            raise InputError(
                f"max_size is {settings.max_size}, but the default search allows up to {LARGEST_SIZE}."
            )
        for dataset in datasets:
            if dataset.classes:
                raise InputError(
                    f"The default search does not classify yet: give task {dataset.name!r} algorithm='gp'."
                )
        return CooperativeRun(datasets, settings)


class CooperativeRun:
    def __init__(self, datasets: Sequence[Dataset], settings: Settings) -> None:
        operators = settings.operators or tuple(SELECTABLE[name] for name in DEFAULT_OPERATORS)
        max_size = settings.max_size or DEFAULT_MAX_SIZE
        self.seed, self.epoch, self.spent = settings.seed, 0, 0
        self.tasks = [TaskSearch(features_of(dataset), operators, max_size) for dataset in datasets]
        self.exchange = Exchange(self.tasks, enabled=settings.share != "none")
        self.budget = WORK_FOR_ONE_TASK * math.sqrt(len(datasets))
        self.assignments: list[Assignment] = []

    def plan(self) -> list[Job]:
        active = [number for number, task in enumerate(self.tasks) if task.active]
        rng = np.random.default_rng([self.seed, self.epoch])
        self.assignments, jobs = [], []
        for _ in range(min(max(LANES, len(active)), 4 * LANES) if active else 0):
            number = min(active, key=lambda number: self.tasks[number].debt)
            task = self.tasks[number]
            work = min(max(LEAST_JOB_WORK, task.spent // 25), MOST_JOB_WORK)
            # Work goes to the tasks that still improve.
            task.debt += work * (1 + 3 * (task.spent - task.improved_at) / (task.spent + 1))
            if explorer := task.next_explorer(work, [taken.explorer for taken in self.assignments], LANES):
                jobs.append(self.assign(number, explorer, work, rng))
        return jobs

    def assign(self, number: int, explorer: Explorer, work: int, rng: np.random.Generator) -> Job:
        lane, parcel = explorer.jobs % LANES, self.exchange.pack(number, explorer, rng)
        explorer.jobs += 1
        self.assignments.append(Assignment(number, explorer, lane, parcel))
        return TermJob(
            number,
            explorer.surrogate,
            explorer.temperament,
            self.tasks[number].grammar,
            explorer.lanes[lane],
            explorer.archive,
            parcel.gifts,
            parcel.guests,
            parcel.peer_residuals,
            donors=len(parcel.donors),
            seed=(self.seed, self.epoch, len(self.assignments)),
            work=work,
        )

    def merge(self, outcomes: Sequence[Outcome]) -> None:
        for (number, explorer, lane, parcel), outcome in zip(self.assignments, outcomes, strict=True):
            explorer.absorb(lane, outcome)
            self.exchange.settle(number, parcel, outcome)
            self.tasks[number].spent += outcome.spent
            self.spent += outcome.spent
        for number, explorer in dict.fromkeys((taken.task, taken.explorer) for taken in self.assignments):
            self.tasks[number].review(explorer)
        self.assignments = []
        self.epoch += 1

    def progress(self) -> float:
        return self.spent / self.budget

    @property
    def drafts_per_task(self) -> int:
        return max(8, round(36 / math.sqrt(len(self.tasks))))

    def finishing_cost(self) -> float:
        rows = sum(len(task.features.target) for task in self.tasks)
        per_draft = FINISHING_WORK_PER_DRAFT * len(self.tasks) + FINISHING_WORK_PER_ROW * rows
        return self.drafts_per_task * per_draft / self.budget

    def finish(self) -> Findings:
        fronts = []
        for task in self.tasks:
            drafts = task.finisher.drafts(task.explorers, self.drafts_per_task) if task.explorers else []
            fronts.append(task.finisher.front(drafts, task.exact))
        return Findings(tuple(fronts), self.exchange.help.copy())
