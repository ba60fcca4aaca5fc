"""From the searches' state to the findings: each task's front, the laws, and who helped whom."""

import math
from collections.abc import Sequence
from functools import cache, partial

from symtask.algorithms.cooperative.features import TIDY_ROWS
from symtask.algorithms.cooperative.parts import name_shared_parts
from symtask.algorithms.cooperative.softmax import join_classes
from symtask.algorithms.cooperative.team import Team
from symtask.algorithms.laws.choice import Chooser
from symtask.algorithms.laws.family import Family
from symtask.algorithms.protocol import Findings, Front
from symtask.fitting.estimate import Estimate
from symtask.fitting.losses import Proportional, loss_for

LEAST_DRAFTS, WORK_PER_DRAFT = 4, 15_000_000
# Of all tasks together, after Ctrl-C.
HURRIED_DRAFTS = 36
FINISHING_WORK_PER_DRAFT, FINISHING_WORK_PER_ROW = 2_500_000, 500
REFITTING_WORK_PER_ROW = 4000
LAW_FINISHING_WORK, LAW_FINISHING_WORK_PER_ROW = 100_000_000, 60_000
# A task that follows a law lists its own formulas too, but only in a family of up to this many.
MOST_TASKS_WITH_RIVALS = 30


def _drafts_per_task(team: Team, spent: int) -> int:
    """Few after a short search, whose time they would otherwise exceed."""
    tasks = len(team.datasets)
    return min(max(8, round(36 / math.sqrt(tasks))), LEAST_DRAFTS + spent // (WORK_PER_DRAFT * tasks))


def work_to_conclude(team: Team, spent: int) -> int:
    work = sum(
        LAW_FINISHING_WORK + LAW_FINISHING_WORK_PER_ROW * len(search.family.target) for search in team.laws
    )
    drafts = _drafts_per_task(team, spent)
    for task in team.tasks:
        law = team.law_of.get(task.source)
        if task.explorers and (not law or len(law.tasks) <= MOST_TASKS_WITH_RIVALS or not law.is_leading):
            rows = task.features.rows
            work += drafts * (FINISHING_WORK_PER_DRAFT + FINISHING_WORK_PER_ROW * min(rows, TIDY_ROWS))
            work += REFITTING_WORK_PER_ROW * rows * (rows > TIDY_ROWS)
    return work


def conclude(team: Team, spent: int, hurried: bool) -> Findings:
    drafts = _drafts_per_task(team, spent)
    unsearched = {task.source for task in team.tasks if task.active and not task.spent}
    if hurried:
        drafts = min(drafts, max(HURRIED_DRAFTS // len(team.datasets), LEAST_DRAFTS))

    @cache
    def own(number: int) -> tuple[Front, float]:
        searches = team.searches_of[number]
        finished = [
            task.finish(LEAST_DRAFTS if task.exact and len(team.tasks) > 1 else drafts) for task in searches
        ]
        if len(finished) == 1:
            return finished[0].front, finished[0].nats
        return join_classes(finished, team.datasets[number], searches[0].finisher, team.max_size), 0.0

    def own_nats(numbers: Sequence[int], task: int) -> float:
        return own(numbers[task])[1]

    laws, followed = [], dict[str, Estimate]()
    for search, numbers in team.laws.items():
        for law in Chooser(search, partial(own_nats, numbers), hurried).choose():
            laws.append(law)
            followed |= {name: law.estimates[name] for name in law.members}
    fronts, apart = [], []
    for number, dataset in enumerate(team.datasets):
        if dataset.name not in followed:
            fronts.append(own(number)[0])
            apart.append(number)
        else:
            search = team.law_of[number]
            rivals = own(number)[0] if 0 < len(search.tasks) <= MOST_TASKS_WITH_RIVALS else None
            fronts.append(
                _around_law(followed[dataset.name], rivals, search.family, team.laws[search].index(number))
            )
    if team.exchange.enabled:
        taken = list({name for each in team.datasets for name in each.inputs})
        fronts = name_shared_parts(fronts, apart, taken, team.max_size or math.inf)
    has_table = team.tasks and team.exchange.is_small
    transfer = team.library.help_by_dataset(len(team.datasets)) if has_table else None
    return Findings(
        tuple(fronts),
        transfer,
        laws=tuple(laws),
        unsearched=tuple(team.datasets[number].name for number in apart if number in unsearched),
    )


def _around_law(estimate: Estimate, own: Front | None, family: Family, task: int) -> Front:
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
        is_given=family.form is not None,
    )
