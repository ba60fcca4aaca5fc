"""The cooperative search's epochs: who gets work, and what comes of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from symtask.algorithms.cooperative.laws.annealer import LawAnnealer
from symtask.algorithms.cooperative.laws.search import LawSearch
from symtask.algorithms.cooperative.laws.standard import StandardSearch
from symtask.algorithms.cooperative.records import WALKERS
from symtask.algorithms.cooperative.scheduling.final_selection import FinalSelection, work_to_select
from symtask.algorithms.cooperative.scheduling.preparation import prepared
from symtask.algorithms.cooperative.scheduling.state import SearchState
from symtask.algorithms.cooperative.scheduling.warm_up import warm_up
from symtask.algorithms.cooperative.terms.annealer import Annealer
from symtask.algorithms.cooperative.terms.annealing.sums import LARGEST_SIZE
from symtask.algorithms.cooperative.terms.jobs import Parcel
from symtask.algorithms.cooperative.tuning import Tuning
from symtask.algorithms.protocol import Findings, Job, Settings
from symtask.data.tasks.dataset import Dataset
from symtask.errors import InputError
from symtask.jit import once


class TermTicket(NamedTuple):
    task: int
    annealer: Annealer
    parcel: Parcel


class LawTicket(NamedTuple):
    search: LawSearch
    annealer: LawAnnealer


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
        once(__name__, lambda: warm_up(partial(CooperativeRun, tuning=Tuning())))
        return CooperativeRun(datasets, settings, self.tuning)


class CooperativeRun:
    """Most formulas overflow or are undefined somewhere. That is measured, so NumPy need not warn of it."""

    @np.errstate(all="ignore")
    def __init__(self, datasets: Sequence[Dataset], settings: Settings, tuning: Tuning) -> None:
        self.tuning, self.state = tuning, SearchState(datasets, settings, tuning)
        self.seed, self.epoch, self.spent = settings.seed, 0, 0
        tasks = len(datasets)
        problems = len({dataset.family for dataset in datasets}) + max(len(self.state.tasks) - tasks, 0)
        self.budget = (
            self.tuning.work_for_one_task * (problems * tasks) ** 0.25
            + self.tuning.work_for_each_task * tasks
        )
        self.terms_scored = [0]  # by the end of each epoch
        self.unreviewed: dict[int, list[Annealer]] = {}  # by task
        self.in_shifts = False
        self.tickets: list[TermTicket | LawTicket] = []
        self.standard_round: StandardSearch | None = None  # its jobs follow those of the tickets
        # A law gets its share from the start, while its tasks take their first turns, the sampled ones first.
        for search in self.state.laws:
            sampled = set(search.root.sampled)
            turns = sorted(range(len(search.tasks)), key=lambda task: task not in sampled)
            for rank, number in enumerate(turns):
                search.tasks[number].virtual_time = 8 * self.tuning.least_job_work * rank / len(search.tasks)

    def jobs_per_epoch(self, tasks: int) -> int:
        """An even number, which two workers share out equally."""
        grown = min(
            int(self.tuning.epoch_share * self.spent / self.tuning.most_job_work), self.tuning.most_jobs
        )
        return max(WALKERS, min(tasks + 1, 2 * WALKERS), grown) // 2 * 2

    @np.errstate(all="ignore")
    def plan(self) -> list[Job]:
        state, rng = self.state, np.random.default_rng([self.seed, self.epoch])
        if self.unreviewed.keys() >= set(state.active_tasks()):
            self.meanwhile()
        active, laws = state.active_tasks(), [search for search in state.laws if search.active]
        tasks = [number for number in active if number not in self.unreviewed]
        self.in_shifts = len(active) >= self.tuning.least_tasks_for_shifts and not any(
            search.is_leading for search in laws
        )
        if self.in_shifts:
            tasks = sorted(tasks, key=lambda number: state.tasks[number].virtual_time)[
                : (len(active) + 1) // 2
            ]
        slots = self.jobs_per_epoch(len(active)) if tasks or laws else 0
        self.tickets, jobs = [], []
        for _ in range(slots):
            number = min(tasks, key=lambda number: state.tasks[number].virtual_time, default=None)
            search = min(laws, key=lambda search: search.virtual_time, default=None)
            if search and (number is None or search.virtual_time <= state.tasks[number].virtual_time):
                jobs += self.law_job(search, most_at_once=max(WALKERS, slots // 2))
            elif number is not None:
                law = state.law_of.get(state.tasks[number].source)
                jobs += self.term_job(number, rng, share=1 - law.share if law and law in laws else 1.0)
        return jobs + self.standard_jobs() if jobs else jobs

    def standard_jobs(self) -> list[Job]:
        """The next round of one set of tasks. It is beside the budget, so the search is no weaker for it."""
        state, self.standard_round = self.state, None
        for numbers, search in (
            state.standard.items() if self.spent > self.tuning.first_standard_forms else ()
        ):
            if search.waiting and not state.is_exact(numbers):
                self.standard_round = search
                return list(search.jobs(state.outliers(numbers)))
        return []

    def job_seed(self) -> tuple[int, ...]:
        return self.seed, self.epoch, len(self.tickets)

    def law_job(self, search: LawSearch, most_at_once: int) -> list[Job]:
        work = min(max(2 * self.tuning.least_job_work, search.root.spent // 20), self.tuning.most_job_work)
        search.virtual_time += work / (search.share * len(search.family.datasets))
        annealer = search.next_annealer(work, most_at_once)
        if not annealer:
            return []
        job = annealer.job(self.job_seed(), work)
        self.tickets.append(LawTicket(search, annealer))
        return [job]

    def term_job(self, number: int, rng: np.random.Generator, share: float) -> list[Job]:
        """`share` is what the task's law leaves it."""
        task = self.state.tasks[number]
        task.begin()
        work = min(
            max(self.tuning.least_job_work, task.spent * min(len(self.state.tasks), WALKERS) // 20),
            self.tuning.most_job_work,
        )
        # Work goes to the tasks that still improve.
        staleness = (task.spent - task.improved_at) / (task.spent + 1)
        task.virtual_time += (work + self.tuning.job_overhead) * (0.5 + staleness) / share
        annealer = task.portfolio.next_annealer(work, task.spent)
        if not annealer:
            return []
        parcel = self.state.exchange.pack(number, annealer, rng)
        job = annealer.job(task.source, task.portfolio.grammar(annealer.view), parcel, self.job_seed(), work)
        self.tickets.append(TermTicket(number, annealer, parcel))
        return [job]

    @np.errstate(all="ignore")
    def merge(self, outcomes: Sequence[Any]) -> None:
        state = self.state
        self.meanwhile()  # in case the caller has not
        self.terms_scored.append(self.terms_scored[-1])
        if self.standard_round:
            outcomes, trials = outcomes[: len(self.tickets)], outcomes[len(self.tickets) :]
            self.standard_round.absorb(trials)
        for ticket, outcome in zip(self.tickets, outcomes, strict=True):
            ticket.annealer.absorb(outcome)
            self.spent += outcome.spent + self.tuning.job_overhead
            if isinstance(ticket, TermTicket):
                state.exchange.settle(ticket.task, ticket.parcel, outcome)
                state.tasks[ticket.task].spent += outcome.spent
                self.terms_scored[-1] += outcome.scored
        for ticket in {ticket.annealer: ticket for ticket in self.tickets}.values():
            if isinstance(ticket, TermTicket):
                self.unreviewed.setdefault(ticket.task, []).append(ticket.annealer)
            else:
                ticket.search.review(ticket.annealer)
        self.tickets = []
        self.epoch += 1
        if not self.in_shifts:
            self.meanwhile()

    @np.errstate(all="ignore")
    def meanwhile(self) -> None:
        """Review the tasks that had the last epoch's jobs. They have none of this one's."""
        state = self.state
        for number, annealers in self.unreviewed.items():
            state.tasks[number].review(annealers)
            law = state.law_of.get(state.tasks[number].source)
            if not (law and law.is_leading):
                state.library.review(number, np.random.default_rng([self.seed, self.epoch, number]))
        self.unreviewed = {}

    def progress(self) -> float:
        return self.spent / self.budget

    def finishing_cost(self) -> float:
        return work_to_select(self.state, self.spent) / self.budget

    @np.errstate(all="ignore")
    def finish(self, hurried: bool = False) -> Findings:
        self.meanwhile()
        findings = FinalSelection(self.state, self.spent, hurried).findings()
        return replace(findings, history={"terms_scored": self.terms_scored[1:]})

    def finish_soon(self) -> Findings:
        return self.finish(hurried=True)
