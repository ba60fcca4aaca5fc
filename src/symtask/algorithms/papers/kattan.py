"""The generations of GP-Tasking, of crossbreeding, and (with one task) of standard GP.

GP-Tasking has one population, scored on every task. Crossbreeding has one for each task, laid end to end.
Either way `costs[task]` starts with the parents that can serve the task: a column of the fitness matrix.
The scorer holds every task's training rows, then every task's validation rows.
"""

from typing import NamedTuple

import numpy as np

from symtask.algorithms.papers.scoring import Scorer, root_error
from symtask.algorithms.papers.state import GENERATIONS, State, charge, close_generation, crown, exhausted
from symtask.algorithms.papers.trees import (
    Nursery,
    graft,
    plant,
    put,
    random_point,
    random_tree,
    relabel,
    span,
    under,
)
from symtask.algorithms.random_stream import Stream, draw, uniform
from symtask.arrays import Floats, Integers, Records
from symtask.jit import inner, kernel

NO_DONOR = -1
BIRTH = np.dtype([("task", np.int64), ("donor_task", np.int64), ("parents_cost", np.float64)])


class Rules(NamedTuple):
    shared: bool  # one population for all tasks
    crossover: float
    crossbreeding: float  # the chance that a crossover's donor is chosen on another task
    tournament: int
    task_tournament: int


class Workshop(NamedTuple):
    rules: Rules
    births: Records  # where each offspring came from
    nursery: Nursery
    scorer: Scorer


def new_workshop(rules: Rules, state: State, nursery: Nursery, scorer: Scorer) -> Workshop:
    return Workshop(rules, np.empty(len(state.skills) // 2, BIRTH), nursery, scorer)


@inner
def tournament(costs: Floats, entrants: int, stream: Stream) -> int:
    """The parent with the least cost among some drawn with replacement."""
    winner = draw(stream, len(costs) // 2)
    for _ in range(entrants - 1):
        rival = draw(stream, len(costs) // 2)
        winner = rival if costs[rival] < costs[winner] else winner
    return winner


@inner
def donor_task(tried: Integers, constructive: Integers, task: int, entrants: int, stream: Stream) -> int:
    """The other task with the greatest entry in this task's row of PM, among some drawn with replacement."""
    winner, greatest = task, -1.0
    for _ in range(entrants):
        rival = (task + 1 + draw(stream, len(tried) - 1)) % len(tried)
        chance = constructive[rival] / max(tried[rival], 1)
        if chance > greatest:
            winner, greatest = rival, chance
    return winner


@inner
def first_member(state: State, rules: Rules, task: int) -> int:
    """Where the task's population starts among the parents."""
    return 0 if rules.shared else task * (state.costs.shape[1] // 2)


@inner
def found(state: State, workshop: Workshop) -> None:
    population, scorer = state.costs.shape[1] // 2, workshop.scorer
    for member in range(len(workshop.births)):
        inputs = scorer.widest
        if not workshop.rules.shared:
            state.skills[member] = member // population
            inputs = scorer.tables[member // population].inputs
        plant(state.forest, member, inputs, workshop.nursery)


@inner
def breed(state: State, workshop: Workshop) -> None:
    """Add the offspring. Each parent is chosen in two steps: first a task, then a tournament on it."""
    rules, scorer, forest, stream = workshop.rules, workshop.scorer, state.forest, state.stream
    nursery = workshop.nursery
    for number in range(len(workshop.births)):
        birth, child = workshop.births[number], len(workshop.births) + number
        task = draw(stream, len(state.costs)) if rules.shared else state.skills[number]
        inputs = scorer.widest if rules.shared else scorer.tables[task].inputs
        winner = tournament(state.costs[task], rules.tournament, stream)
        birth.task, birth.donor_task, birth.parents_cost = task, NO_DONOR, state.costs[task, winner]
        if uniform(stream) < rules.crossover:
            other = task
            if uniform(stream) < rules.crossbreeding:
                other = donor_task(
                    state.tried[task], state.constructive[task], task, rules.task_tournament, stream
                )
            donor = tournament(state.costs[other], rules.tournament, stream)
            birth.donor_task = other
            if rules.shared or other == task:  # otherwise the donor was never scored on this task
                birth.parents_cost = min(birth.parents_cost, state.costs[task, donor])
            donor += first_member(state, rules, other)
            root = forest.starts[donor] + random_point(forest, donor, stream)
            piece = forest.nodes[under(forest.nodes, root)]
        else:
            piece = nursery.sprout[random_tree(nursery, inputs, 0, nursery.grammar.mutation_height)]
        parent = first_member(state, rules, task) + winner
        graft(forest, child, parent, random_point(forest, parent, stream), piece, nursery)
        if inputs < scorer.widest:
            relabel(forest.nodes[span(forest, child)], inputs)


@inner
def replace_parents(state: State) -> None:
    forest, members = state.forest, len(state.skills) // 2
    start = forest.starts[members]
    for member in range(members):
        end = forest.starts[members + member + 1]
        put(forest, member, forest.nodes[start:end], forest.heights[members + member])
        start = end


@inner
def assess(state: State, workshop: Workshop) -> None:
    """Fill the fitness matrix, and try each task's best tree on its validation rows."""
    tasks, population = len(state.costs), state.costs.shape[1] // 2
    for task in range(tasks):
        costs, first, best = state.costs[task], first_member(state, workshop.rules, task), 0
        for place in range(population):
            code = state.forest.nodes[span(state.forest, first + place)]
            costs[place] = root_error(code, task, workshop.scorer)
            charge(state.spent, code)
            best = place if costs[place] < costs[best] else best
        if costs[best] < np.inf:
            code = state.forest.nodes[span(state.forest, first + best)]
            crown(state, task, code, costs[best], root_error(code, tasks + task, workshop.scorer))


@inner
def learn(state: State, births: Records) -> None:
    """Count the crossovers of each ordered pair of tasks, and those that beat both parents."""
    for member in range(len(births)):
        birth = births[member]
        if birth.donor_task != NO_DONOR:
            cost = state.costs[birth.task, member % (state.costs.shape[1] // 2)]
            state.tried[birth.task, birth.donor_task] += 1
            state.constructive[birth.task, birth.donor_task] += cost < birth.parents_cost


@kernel
def evolve(state: State, workshop: Workshop, limits: Integers, log: Records) -> int:
    """Run generations until a limit is reached or the log is full, and return their number."""
    for entry in range(len(log)):
        if exhausted(state.spent, limits):
            return entry
        is_first = state.spent[GENERATIONS] < 0
        if is_first:
            found(state, workshop)
        else:
            breed(state, workshop)
            replace_parents(state)
        assess(state, workshop)
        if not is_first:
            learn(state, workshop.births)
        close_generation(state, log[entry])
    return len(log)
