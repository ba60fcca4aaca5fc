"""The cooperative search's epochs: who gets work, and what comes of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from symtask.algorithms.cooperative.conclusion import conclude, work_to_conclude
from symtask.algorithms.cooperative.explorer import Explorer
from symtask.algorithms.cooperative.jobs import LANES, Parcel
from symtask.algorithms.cooperative.model import LARGEST_SIZE
from symtask.algorithms.cooperative.preparation import prepared
from symtask.algorithms.cooperative.rehearsal import rehearse
from symtask.algorithms.cooperative.team import Team
from symtask.algorithms.cooperative.tuning import Tuning
from symtask.algorithms.laws.explorer import LawExplorer
from symtask.algorithms.laws.search import LawSearch
from symtask.algorithms.protocol import Findings, Job, Settings
from symtask.errors import InputError
from symtask.jit import once
from symtask.tasks.dataset import Dataset

# Work is counted in units of about a nanosecond.
WORK_FOR_ONE_TASK, WORK_FOR_EACH_TASK = 3.5e9, 2e7
LEAST_JOB_WORK, MOST_JOB_WORK, JOB_OVERHEAD = 2_500_000, 40_000_000, 1_500_000
# A long run learns little from one epoch, so epochs grow with it, and can then keep many workers busy.
EPOCH_SHARE, MOST_JOBS = 0.1, 64
# With this many tasks, half of them search while the others are reviewed.
LEAST_TASKS_FOR_SHIFTS = 4


class TermTicket(NamedTuple):
    task: int
    explorer: Explorer
    parcel: Parcel


class LawTicket(NamedTuple):
    search: LawSearch
    explorer: LawExplorer


@dataclass(frozen=True)
class Cooperative:
    """The default algorithm."""

    tuning: Tuning = field(default_factory=Tuning, repr=False)

    def prepare(self, dataset: Dataset, settings: Settings) -> Dataset:
        return prepared(dataset, settings)

    def start(self, datasets: Sequence[Dataset], settings: Settings) -> CooperativeRun:
        if (settings.max_size or 0) > LARGEST_SIZE:
            raise InputError(
                f"max_size is {settings.max_size}, but the default search allows up to {LARGEST_SIZE}."
            )
        if settings.form and any(dataset.classes for dataset in datasets):
            raise InputError("A form can be fitted to regression tasks only.")
        once(__name__, lambda: rehearse(partial(CooperativeRun, tuning=Tuning())))
        return CooperativeRun(datasets, settings, self.tuning)


class CooperativeRun:
    """Most formulas overflow or are undefined somewhere. That is measured, so NumPy need not warn of it."""

    @np.errstate(all="ignore")
    def __init__(self, datasets: Sequence[Dataset], settings: Settings, tuning: Tuning) -> None:
        self.team = Team(datasets, settings, tuning)
        self.seed, self.epoch, self.spent = settings.seed, 0, 0
        tasks = len(datasets)
        problems = len({dataset.family for dataset in datasets}) + max(len(self.team.tasks) - tasks, 0)
        self.budget = WORK_FOR_ONE_TASK * (problems * tasks) ** 0.25 + WORK_FOR_EACH_TASK * tasks
        self.terms_scored = [0]  # by the end of each epoch
        self.unreviewed: dict[int, list[Explorer]] = {}  # by task
        self.in_shifts = False
        self.tickets: list[TermTicket | LawTicket] = []
        # A law gets its share from the start, while its tasks take their first turns, the sampled ones first.
        for search in self.team.laws:
            sampled = set(search.root.sampled)
            turns = sorted(range(len(search.tasks)), key=lambda task: task not in sampled)
            for rank, number in enumerate(turns):
                search.tasks[number].debt = 8 * LEAST_JOB_WORK * rank / len(search.tasks)

    def jobs_per_epoch(self, tasks: int) -> int:
        """An even number, which two workers share out equally."""
        grown = min(int(EPOCH_SHARE * self.spent / MOST_JOB_WORK), MOST_JOBS)
        return max(LANES, min(tasks + 1, 2 * LANES), grown) // 2 * 2

    @np.errstate(all="ignore")
    def plan(self) -> list[Job]:
        team, rng = self.team, np.random.default_rng([self.seed, self.epoch])
        if self.unreviewed.keys() >= set(team.active_tasks()):
            self.meanwhile()
        active, laws = team.active_tasks(), [search for search in team.laws if search.active]
        tasks = [number for number in active if number not in self.unreviewed]
        self.in_shifts = len(active) >= LEAST_TASKS_FOR_SHIFTS and not any(
            search.is_leading for search in laws
        )
        if self.in_shifts:
            tasks = sorted(tasks, key=lambda number: team.tasks[number].debt)[: (len(active) + 1) // 2]
        slots = self.jobs_per_epoch(len(active)) if tasks or laws else 0
        self.tickets, jobs = [], []
        for _ in range(slots):
            number = min(tasks, key=lambda number: team.tasks[number].debt, default=None)
            search = min(laws, key=lambda search: search.debt, default=None)
            if search and (number is None or search.debt <= team.tasks[number].debt):
                jobs += self.law_job(search, most_at_once=max(LANES, slots // 2))
            elif number is not None:
                law = team.law_of.get(team.tasks[number].source)
                jobs += self.term_job(number, rng, share=1 - law.share if law and law in laws else 1.0)
        return jobs

    def job_seed(self) -> tuple[int, ...]:
        return self.seed, self.epoch, len(self.tickets)

    def law_job(self, search: LawSearch, most_at_once: int) -> list[Job]:
        work = min(max(2 * LEAST_JOB_WORK, search.root.spent // 20), MOST_JOB_WORK)
        search.debt += work / (search.share * len(search.family.datasets))
        explorer = search.next_explorer(work, most_at_once)
        if not explorer:
            return []
        job = explorer.job(self.job_seed(), work)
        self.tickets.append(LawTicket(search, explorer))
        return [job]

    def term_job(self, number: int, rng: np.random.Generator, share: float) -> list[Job]:
        """`share` is what the task's law leaves it."""
        task = self.team.tasks[number]
        task.begin()
        work = min(max(LEAST_JOB_WORK, task.spent * min(len(self.team.tasks), LANES) // 20), MOST_JOB_WORK)
        # Work goes to the tasks that still improve.
        staleness = (task.spent - task.improved_at) / (task.spent + 1)
        task.debt += (work + JOB_OVERHEAD) * (0.5 + staleness) / share
        explorer = task.portfolio.next_explorer(work, task.spent)
        if not explorer:
            return []
        parcel = self.team.exchange.pack(number, explorer, rng)
        job = explorer.job(task.source, task.portfolio.grammar, parcel, self.job_seed(), work)
        self.tickets.append(TermTicket(number, explorer, parcel))
        return [job]

    @np.errstate(all="ignore")
    def merge(self, outcomes: Sequence[Any]) -> None:
        team = self.team
        self.meanwhile()  # in case the caller has not
        self.terms_scored.append(self.terms_scored[-1])
        for ticket, outcome in zip(self.tickets, outcomes, strict=True):
            ticket.explorer.absorb(outcome)
            self.spent += outcome.spent + JOB_OVERHEAD
            if isinstance(ticket, TermTicket):
                team.exchange.settle(ticket.task, ticket.parcel, outcome)
                team.tasks[ticket.task].spent += outcome.spent
                self.terms_scored[-1] += outcome.scored
        for ticket in {ticket.explorer: ticket for ticket in self.tickets}.values():
            if isinstance(ticket, TermTicket):
                self.unreviewed.setdefault(ticket.task, []).append(ticket.explorer)
            else:
                ticket.search.review(ticket.explorer)
        self.tickets = []
        self.epoch += 1
        if not self.in_shifts:
            self.meanwhile()

    @np.errstate(all="ignore")
    def meanwhile(self) -> None:
        """Review the tasks that had the last epoch's jobs. They have none of this one's."""
        team = self.team
        for number, explorers in self.unreviewed.items():
            team.tasks[number].review(explorers)
            law = team.law_of.get(team.tasks[number].source)
            if not (law and law.is_leading):
                team.library.review(number, np.random.default_rng([self.seed, self.epoch, number]))
        self.unreviewed = {}

    def progress(self) -> float:
        return self.spent / self.budget

    def finishing_cost(self) -> float:
        return work_to_conclude(self.team, self.spent) / self.budget

    @np.errstate(all="ignore")
    def finish(self, hurried: bool = False) -> Findings:
        self.meanwhile()
        findings = conclude(self.team, self.spent, hurried)
        return replace(findings, history={"terms_scored": self.terms_scored[1:]})

    def finish_soon(self) -> Findings:
        return self.finish(hurried=True)
