"""From the searches' state to the findings: each task's front, the laws, and who helped whom."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from symtask.algorithms.cooperative.features import TIDY_ROWS
from symtask.algorithms.cooperative.laws.candidate import Candidate
from symtask.algorithms.cooperative.laws.family import Family
from symtask.algorithms.cooperative.laws.search import LawSearch
from symtask.algorithms.cooperative.laws.selection.choice import Chooser, is_lawful
from symtask.algorithms.cooperative.laws.selection.publish import contender, publish
from symtask.algorithms.cooperative.scheduling.state import SearchState
from symtask.algorithms.cooperative.selection.front import Finished
from symtask.algorithms.cooperative.selection.rivals import Ranking
from symtask.algorithms.cooperative.selection.softmax import join_classes
from symtask.algorithms.cooperative.transfer.naming import name_shared_parts
from symtask.algorithms.protocol import Findings, Front, Rival
from symtask.arrays import Integers
from symtask.expressions.postfix import encode
from symtask.fitting.estimate import Estimate, SharedLaw
from symtask.fitting.losses import Proportional, loss_for

LEAST_DRAFTS, WORK_PER_DRAFT = 4, 15_000_000
# Of all tasks together, after Ctrl-C.
HURRIED_DRAFTS = 36
FINISHING_WORK_PER_DRAFT, FINISHING_WORK_PER_ROW = 2_500_000, 500
REFITTING_WORK_PER_ROW = 4000
LAW_FINISHING_WORK, LAW_FINISHING_WORK_PER_ROW = 100_000_000, 60_000
# A task that follows a law lists its own formulas too, but only in a family of up to this many.
MOST_TASKS_WITH_RIVALS = 30


def _drafts_per_task(state: SearchState, spent: int) -> int:
    """Few after a short search, whose time they would otherwise exceed."""
    tasks = len(state.datasets)
    return min(max(8, round(36 / math.sqrt(tasks))), LEAST_DRAFTS + spent // (WORK_PER_DRAFT * tasks))


def work_to_select(state: SearchState, spent: int) -> int:
    work = sum(
        LAW_FINISHING_WORK + LAW_FINISHING_WORK_PER_ROW * len(search.family.target) for search in state.laws
    )
    for standard in state.standard.values():
        rows = sum(dataset.rows for dataset in standard.datasets)
        work += len(standard.finalists) * (FINISHING_WORK_PER_DRAFT * 8 + REFITTING_WORK_PER_ROW * rows)
    drafts = _drafts_per_task(state, spent)
    for task in state.tasks:
        law = state.law_of.get(task.source)
        if task.annealers and (not law or len(law.tasks) <= MOST_TASKS_WITH_RIVALS or not law.is_leading):
            rows = task.features.rows
            work += drafts * (FINISHING_WORK_PER_DRAFT + FINISHING_WORK_PER_ROW * min(rows, TIDY_ROWS))
            work += REFITTING_WORK_PER_ROW * rows * (rows > TIDY_ROWS)
    return work


class FinalSelection:
    """Tasks go by their place among the datasets."""

    def __init__(self, state: SearchState, spent: int, hurried: bool) -> None:
        self.state, self.hurried, self.drafts = state, hurried, _drafts_per_task(state, spent)
        if hurried:
            self.drafts = min(self.drafts, max(HURRIED_DRAFTS // len(state.datasets), LEAST_DRAFTS))
        self.unsearched = {task.source for task in state.tasks if task.active and not task.spent}
        self.finished: dict[int, Finished] = {}
        self.laws, self.rivals = list[SharedLaw](), list[Rival]()
        self.families: dict[int, tuple[Family, int]] = {}  # each task's, and its place there

    def own(self, number: int) -> Finished:
        """What a task's own search has found. Most of a large family's tasks are never asked."""
        if number not in self.finished:
            state, searches = self.state, self.state.searches_of[number]
            each = [
                task.finish(LEAST_DRAFTS if task.exact and len(state.tasks) > 1 else self.drafts)
                for task in searches
            ]
            if len(each) > 1:
                front = join_classes(each, state.datasets[number], searches[0].refitter, state.max_size)
                each[0] = each[0]._replace(front=front)
            self.finished[number] = each[0]
        return self.finished[number]

    def standard(self, numbers: Sequence[int], outliers: list[Integers]) -> list[Candidate]:
        search = self.state.standard.get(tuple(numbers))
        return search.candidates(outliers) if search else []

    def choose_laws(self, search: LawSearch, numbers: Sequence[int]) -> None:
        standard = self.standard(numbers, search.family.outliers)
        chooser = Chooser(search, standard, lambda task: self.own(numbers[task]).score, self.hurried)
        self.laws += chooser.choose()
        self.rivals += chooser.rivals
        self.families |= {number: (search.family, place) for place, number in enumerate(numbers)}

    def choose_alone(self, number: int) -> None:
        """A task of no family keeps its own formula, or takes a standard form."""
        own, [task] = self.own(number), self.state.searches_of[number]
        if task.exact:
            return
        named = self.standard([number], [np.array(own.front.outliers, np.int64)])
        problem = task.objective.tidy_problem
        checked = (
            replace(law, breaking=problem.breaking_nats(encode(law.formula(0), problem.names)))
            for law in named
        )
        named = sorted(checked, key=lambda law: law.final_score)
        ranking = Ranking([*own.contenders(), *(contender(law, task.rules) for law in named)])
        law = (
            publish(named[0], (0,), task.rules, ranking)
            if named and named[0].final_score < own.score
            else None
        )
        if law and is_lawful(law):
            self.laws.append(law)
            self.families[number] = named[0].family, 0
        else:
            ranking, estimates = Ranking(own.contenders()) if law else ranking, list(own.front.estimates)
            estimates[own.front.chosen] = ranking.widened(estimates[own.front.chosen], 0)
            self.finished[number] = own._replace(front=replace(own.front, estimates=tuple(estimates)))
        self.rivals += ranking.rivals(self.state.datasets[number].name)

    def front(self, number: int, law: SharedLaw | None) -> Front:
        if law is None:
            return self.own(number).front
        family, place = self.families[number]
        has_own = number in self.state.searches_of and len(family.datasets) <= MOST_TASKS_WITH_RIVALS
        own = self.own(number).front if has_own else None
        return _around_law(
            law.estimates[self.state.datasets[number].name],
            own,
            family,
            place,
            is_given=not self.state.tasks or law.name is not None,
        )

    def findings(self) -> Findings:
        state, names = self.state, [dataset.name for dataset in self.state.datasets]
        for search, numbers in state.laws.items():
            self.choose_laws(search, numbers)
        for number in state.lone:
            self.choose_alone(number)
        followed = {name: law for law in self.laws for name in law.members}
        fronts = [self.front(number, followed.get(name)) for number, name in enumerate(names)]
        apart = [number for number, name in enumerate(names) if name not in followed]
        if state.exchange.enabled:
            taken = list({name for each in state.datasets for name in each.inputs})
            fronts = name_shared_parts(fronts, apart, taken, state.max_size or math.inf)
        return Findings(
            tuple(fronts),
            state.library.help_by_dataset(len(names)) if state.tasks and state.exchange.is_small else None,
            laws=tuple(self.laws),
            rivals=tuple(self.rivals),
            unsearched=tuple(names[number] for number in apart if number in self.unsearched),
        )


def _around_law(estimate: Estimate, own: Front | None, family: Family, task: int, is_given: bool) -> Front:
    """The law's formula as the chosen one, after the task's own formulas that are shorter."""
    program = estimate.program
    shorter = [i for i, rival in enumerate(own.programs) if rival.size < program.size] if own else []
    programs = [own.programs[i] for i in shorter] if own else []
    estimates = [own.estimates[i] for i in shorter] if own else []
    noise, dataset = estimate.noise, family.datasets[task]
    loss = loss_for(family.loss, dataset.target, dataset.target - dataset.outputs(program)[0])
    if family.loss == "auto" and noise.relative:
        loss = Proportional(noise.additive / noise.relative)
    return Front(
        (*programs, program),
        len(programs),
        estimates=(*estimates, estimate),
        outliers=tuple(family.outliers[task].tolist()),
        loss=own.loss if own and shorter else loss,
        is_given=is_given,
    )
