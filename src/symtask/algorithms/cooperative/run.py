"""The cooperative search's epochs: who gets work, and what comes of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from symtask.algorithms.cooperative.explorer import LANES, Explorer
from symtask.algorithms.cooperative.features import TIDY_ROWS
from symtask.algorithms.cooperative.jobs import Parcel
from symtask.algorithms.cooperative.lending import Library
from symtask.algorithms.cooperative.model import LARGEST_SIZE
from symtask.algorithms.cooperative.objective import Objective
from symtask.algorithms.cooperative.parts import name_shared_parts
from symtask.algorithms.cooperative.rehearsal import rehearse
from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.cooperative.softmax import join_classes
from symtask.algorithms.cooperative.task_search import TaskSearch
from symtask.algorithms.cooperative.transfer import Exchange
from symtask.algorithms.laws.choice import Chooser
from symtask.algorithms.laws.explorer import LawExplorer
from symtask.algorithms.laws.family import Family
from symtask.algorithms.laws.search import LawSearch
from symtask.algorithms.protocol import Findings, Front, Job, Settings
from symtask.errors import InputError
from symtask.fitting.estimate import Estimate
from symtask.jit import once
from symtask.tasks.dataset import Dataset

# Work is counted in units of about a nanosecond.
WORK_FOR_ONE_TASK, WORK_FOR_EACH_TASK = 3.5e9, 2e7
LEAST_JOB_WORK, MOST_JOB_WORK, JOB_OVERHEAD = 2_500_000, 40_000_000, 1_500_000
LEAST_DRAFTS, WORK_PER_DRAFT = 4, 15_000_000
FINISHING_WORK_PER_DRAFT, FINISHING_WORK_PER_ROW = 2_500_000, 500
REFITTING_WORK_PER_ROW = 4000
LAW_FINISHING_WORK, LAW_FINISHING_WORK_PER_ROW = 100_000_000, 60_000
# A task that follows a law lists its own formulas too, but only in a family of up to this many.
MOST_TASKS_WITH_RIVALS = 30


class TermTicket(NamedTuple):
    task: int
    explorer: Explorer
    lane: int
    parcel: Parcel


class LawTicket(NamedTuple):
    search: LawSearch
    explorer: LawExplorer
    lane: int


@dataclass(frozen=True)
class Cooperative:
    """The default algorithm."""

    def start(self, datasets: Sequence[Dataset], settings: Settings) -> "CooperativeRun":
        if (settings.max_size or 0) > LARGEST_SIZE:
            raise InputError(
                f"max_size is {settings.max_size}, but the default search allows up to {LARGEST_SIZE}."
            )
        if settings.form and any(dataset.classes for dataset in datasets):
            raise InputError("A form can be fitted to regression tasks only.")
        once(__name__, lambda: rehearse(CooperativeRun))
        return CooperativeRun(datasets, settings)


def _families(datasets: Sequence[Dataset], settings: Settings) -> list[list[int]]:
    """The sets of tasks that get a law search."""
    families: dict[object, list[int]] = {}
    for number, dataset in enumerate(datasets):
        key = {"auto": dataset.family, "law": dataset.inputs}.get(settings.share, number)
        if not dataset.classes and (settings.form or not dataset.auxiliary):
            families.setdefault(key, []).append(number)
    return [numbers for numbers in families.values() if len(numbers) > 1 or settings.form]


def _labels(classes: int) -> Sequence[int | None]:
    """The classes that get a search of their own."""
    return [None] if not classes else [1] if classes == 2 else range(classes)


class CooperativeRun:
    """Most formulas overflow or are undefined somewhere. That is measured, so NumPy need not warn of it."""

    @np.errstate(all="ignore")
    def __init__(self, datasets: Sequence[Dataset], settings: Settings) -> None:
        rules = Rules.of(settings)
        self.datasets, self.seed, self.epoch, self.spent = datasets, settings.seed, 0, 0
        self.max_size = settings.max_size
        if settings.constraints and settings.constraints.anchors and settings.loss == "auto":
            settings = replace(
                settings, loss="squared"
            )  # the rows at an anchor must not pass for gross errors
        # A task of several classes has a search for each, so searches and datasets are numbered apart.
        self.tasks = [
            TaskSearch(source, Objective.of(dataset, settings.loss, label), rules, rules.inspector([dataset]))
            for source, dataset in enumerate(() if settings.form else datasets)
            for label in _labels(len(dataset.classes))
        ]
        self.searches_of: dict[int, list[TaskSearch]] = {}
        for task in self.tasks:
            self.searches_of.setdefault(task.source, []).append(task)
        self.exchange = Exchange(self.tasks, enabled=settings.share != "none")
        self.library = Library(self.exchange)
        self.laws: dict[LawSearch, list[int]] = {}
        for numbers in _families(datasets, settings):
            family = Family([datasets[number] for number in numbers], settings.form, settings.loss)
            if settings.form or (family.symbols and np.ptp(family.target) > 0):
                own = [task for number in numbers for task in self.searches_of.get(number, ())]
                self.laws[LawSearch(family, own, settings, rules)] = numbers
        self.law_of = {number: search for search, numbers in self.laws.items() for number in numbers}
        problems = len({dataset.family for dataset in datasets}) + max(len(self.tasks) - len(datasets), 0)
        self.budget = WORK_FOR_ONE_TASK * (problems * len(datasets)) ** 0.25 + WORK_FOR_EACH_TASK * len(
            datasets
        )
        self.tickets: list[TermTicket | LawTicket] = []
        # A law gets its share from the start, while its tasks take their first turns, the sampled ones first.
        for search in self.laws:
            sampled = set(search.root.sampled)
            for rank, number in enumerate(
                sorted(range(len(search.tasks)), key=lambda task: task not in sampled)
            ):
                search.tasks[number].debt = 8 * LEAST_JOB_WORK * rank / len(search.tasks)

    @np.errstate(all="ignore")
    def plan(self) -> list[Job]:
        settled = {search for search in self.laws if search.settles_everything}
        tasks = [
            n
            for n, task in enumerate(self.tasks)
            if task.active and self.law_of.get(task.source) not in settled
        ]
        laws = [search for search in self.laws if search.active]
        main = {number for number in tasks if not self.datasets[self.tasks[number].source].auxiliary}
        tasks = [number for number in tasks if number in main or (main and self.exchange.still_helps(number))]
        rng = np.random.default_rng([self.seed, self.epoch])
        self.tickets, jobs = [], []
        for _ in range(min(max(LANES, len(tasks)), 2 * LANES) if tasks or laws else 0):
            number = min(tasks, key=lambda number: self.tasks[number].debt, default=None)
            search = min(laws, key=lambda search: search.debt, default=None)
            if search and (number is None or search.debt <= self.tasks[number].debt):
                jobs += self.law_job(search)
            elif number is not None:
                jobs += self.term_job(
                    number, rng, search_is_on=self.law_of.get(self.tasks[number].source) in laws
                )
        return jobs

    def job_seed(self) -> tuple[int, ...]:
        return self.seed, self.epoch, len(self.tickets)

    def law_job(self, search: LawSearch) -> list[Job]:
        work = min(max(2 * LEAST_JOB_WORK, search.root.spent // 20), MOST_JOB_WORK)
        search.debt += work / (search.share * len(search.family.datasets))
        explorer = search.next_explorer(work, [ticket.explorer for ticket in self.tickets])
        if not explorer:
            return []
        lane, job = explorer.job(self.job_seed(), work)
        self.tickets.append(LawTicket(search, explorer, lane))
        return [job]

    def term_job(self, number: int, rng: np.random.Generator, search_is_on: bool) -> list[Job]:
        task = self.tasks[number]
        task.begin()
        work = min(max(LEAST_JOB_WORK, task.spent * min(len(self.tasks), LANES) // 20), MOST_JOB_WORK)
        # Work goes to the tasks that still improve, and to their law if that does better than they do.
        staleness = (task.spent - task.improved_at) / (task.spent + 1)
        task.debt += (
            (work + JOB_OVERHEAD)
            * (0.5 + staleness)
            / (1 - self.law_of[task.source].share if search_is_on else 1.0)
        )
        explorer = task.next_explorer(work, [ticket.explorer for ticket in self.tickets], LANES)
        if not explorer:
            return []
        parcel = self.exchange.pack(number, explorer, rng)
        lane, job = explorer.job(task.source, task.grammar, parcel, self.job_seed(), work)
        self.tickets.append(TermTicket(number, explorer, lane, parcel))
        return [job]

    @np.errstate(all="ignore")
    def merge(self, outcomes: Sequence[Any]) -> None:
        for ticket, outcome in zip(self.tickets, outcomes, strict=True):
            ticket.explorer.absorb(ticket.lane, outcome)
            self.spent += outcome.spent + JOB_OVERHEAD
            if isinstance(ticket, TermTicket):
                self.exchange.settle(ticket.task, ticket.parcel, outcome)
                self.tasks[ticket.task].spent += outcome.spent
        reviewed: dict[int, list[Explorer]] = {}
        for ticket in {ticket.explorer: ticket for ticket in self.tickets}.values():
            if isinstance(ticket, TermTicket):
                reviewed.setdefault(ticket.task, []).append(ticket.explorer)
            else:
                ticket.search.review(ticket.explorer)
        for number, explorers in reviewed.items():
            self.tasks[number].review(explorers)
            law = self.law_of.get(self.tasks[number].source)
            if not (law and law.is_leading):
                self.library.review(number, np.random.default_rng([self.seed, self.epoch, number]))
        self.tickets = []
        self.epoch += 1

    def progress(self) -> float:
        return self.spent / self.budget

    @property
    def drafts_per_task(self) -> int:
        """Few after a short search, whose time they would otherwise exceed."""
        return min(
            max(8, round(36 / math.sqrt(len(self.datasets)))),
            LEAST_DRAFTS + self.spent // (WORK_PER_DRAFT * len(self.datasets)),
        )

    def finishing_cost(self) -> float:
        work = 0
        for search in self.laws:
            work += LAW_FINISHING_WORK + LAW_FINISHING_WORK_PER_ROW * len(search.family.target)
        for task in self.tasks:
            law = self.law_of.get(task.source)
            if task.explorers and (not law or len(law.tasks) <= MOST_TASKS_WITH_RIVALS or not law.is_leading):
                rows = task.features.rows
                work += self.drafts_per_task * (
                    FINISHING_WORK_PER_DRAFT + FINISHING_WORK_PER_ROW * min(rows, TIDY_ROWS)
                )
                work += REFITTING_WORK_PER_ROW * rows * (rows > TIDY_ROWS)
        return work / self.budget

    @np.errstate(all="ignore")
    def finish(self) -> Findings:
        @cache
        def own(number: int) -> tuple[Front, float]:
            finished = [
                task.finish(LEAST_DRAFTS if task.exact and len(self.tasks) > 1 else self.drafts_per_task)
                for task in self.searches_of[number]
            ]
            if len(finished) == 1:
                return finished[0]
            return join_classes([front for front, _ in finished], self.datasets[number], self.max_size), 0.0

        laws, followed = [], dict[str, Estimate]()
        for search, numbers in self.laws.items():
            for law in Chooser(search, lambda task, numbers=numbers: own(numbers[task])[1]).choose():  # type: ignore[misc]
                laws.append(law)
                followed |= {name: law.estimates[name] for name in law.members}
        fronts = []
        for number, dataset in enumerate(self.datasets):
            if dataset.name not in followed:
                fronts.append(own(number)[0])
            else:
                search = self.law_of[number]
                listed = 0 < len(search.tasks) <= MOST_TASKS_WITH_RIVALS
                outliers = tuple(search.family.outliers[self.laws[search].index(number)].tolist())
                fronts.append(
                    _around_law(followed[dataset.name], own(number)[0] if listed else None, outliers)
                )
        if self.exchange.enabled:
            apart = [number for number, dataset in enumerate(self.datasets) if dataset.name not in followed]
            taken = list({name for each in self.datasets for name in each.inputs})
            fronts = name_shared_parts(fronts, apart, taken, self.max_size or math.inf)
        transfer = (
            self.library.help_by_dataset(len(self.datasets))
            if self.tasks and self.exchange.is_small
            else None
        )
        return Findings(tuple(fronts), transfer, laws=tuple(laws))


def _around_law(estimate: Estimate, own: Front | None, outliers: tuple[int, ...]) -> Front:
    """The law's formula as the chosen one, after the task's own formulas that are shorter."""
    program = estimate.program
    shorter = [i for i, rival in enumerate(own.programs) if rival.size < program.size] if own else []
    programs = [own.programs[i] for i in shorter] if own else []
    estimates = [own.estimates[i] for i in shorter] if own else []
    return Front((*programs, program), len(programs), estimates=(*estimates, estimate), outliers=outliers)
