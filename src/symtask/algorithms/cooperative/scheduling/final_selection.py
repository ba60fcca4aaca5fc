"""From the searches' state to the findings: each task's front, the laws, and who helped whom."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from symtask.algorithms.cooperative.features import TIDY_ROWS
from symtask.algorithms.cooperative.laws.candidate import Candidate
from symtask.algorithms.cooperative.laws.family import Family
from symtask.algorithms.cooperative.laws.selection.choice import Chooser, is_lawful
from symtask.algorithms.cooperative.laws.selection.publish import contender, publish
from symtask.algorithms.cooperative.scheduling.state import SearchState
from symtask.algorithms.cooperative.selection.rivals import Contender, rivals_among
from symtask.algorithms.cooperative.selection.softmax import join_classes
from symtask.algorithms.cooperative.transfer.naming import name_shared_parts
from symtask.algorithms.protocol import Findings, Front, Rival
from symtask.arrays import Integers
from symtask.fitting.estimate import Estimate, SharedLaw
from symtask.fitting.losses import Proportional, loss_for
from symtask.fitting.score import Score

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


def select_final(state: SearchState, spent: int, hurried: bool) -> Findings:
    drafts = _drafts_per_task(state, spent)
    unsearched = {task.source for task in state.tasks if task.active and not task.spent}
    if hurried:
        drafts = min(drafts, max(HURRIED_DRAFTS // len(state.datasets), LEAST_DRAFTS))

    @cache
    def own(number: int) -> tuple[Front, Score, Callable[[], list[Contender]]]:
        searches = state.searches_of[number]
        finished = [
            task.finish(LEAST_DRAFTS if task.exact and len(state.tasks) > 1 else drafts) for task in searches
        ]
        if len(finished) == 1:
            return finished[0].front, finished[0].score, finished[0].contenders
        return (
            join_classes(finished, state.datasets[number], searches[0].refitter, state.max_size),
            Score(),
            list,
        )

    def own_score(numbers: Sequence[int], task: int) -> Score:
        return own(numbers[task])[1]

    def standard(numbers: Sequence[int], outliers: list[Integers]) -> list[Candidate]:
        search = state.standard.get(tuple(numbers))
        return search.candidates(outliers) if search else []

    laws, rivals = list[SharedLaw](), list[Rival]()
    families: dict[int, tuple[Family, int]] = {}  # each task's, and its place there
    for search, numbers in state.laws.items():
        chooser = Chooser(
            search, standard(numbers, search.family.outliers), partial(own_score, numbers), hurried
        )
        laws += chooser.choose()
        rivals += chooser.rivals
        families |= {number: (search.family, place) for place, number in enumerate(numbers)}
    for number in state.lone:
        (front, score, contenders), rules = own(number), state.searches_of[number][0].rules
        named = standard([number], [np.array(front.outliers, np.int64)])
        entries = [contender(law, rules) for law in named]
        if named and named[0].final_score < score:
            if is_lawful(published := publish(named[0], named[0].members, rules)):
                laws.append(published)
                families[number] = named[0].family, 0
            else:
                entries = []
        if not state.searches_of[number][0].exact:
            rivals += rivals_among(state.datasets[number].name, [*contenders(), *entries])
    followed = {name: law.estimates[name] for law in laws for name in law.members}
    fronts, apart = [], []
    for number, dataset in enumerate(state.datasets):
        if dataset.name not in followed:
            fronts.append(own(number)[0])
            apart.append(number)
        else:
            family, place = families[number]
            has_rivals = number in state.searches_of and len(family.datasets) <= MOST_TASKS_WITH_RIVALS
            fronts.append(
                _around_law(
                    followed[dataset.name],
                    own(number)[0] if has_rivals else None,
                    family,
                    place,
                    is_given=not state.tasks,
                )
            )
    if state.exchange.enabled:
        taken = list({name for each in state.datasets for name in each.inputs})
        fronts = name_shared_parts(fronts, apart, taken, state.max_size or math.inf)
    has_table = state.tasks and state.exchange.is_small
    transfer = state.library.help_by_dataset(len(state.datasets)) if has_table else None
    return Findings(
        tuple(fronts),
        transfer,
        laws=tuple(laws),
        rivals=tuple(rivals),
        unsearched=tuple(state.datasets[number].name for number in apart if number in unsearched),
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
