"""The generations of multifactorial GP. Single-objective GP is the case of one task."""

from typing import NamedTuple

import numpy as np

from symtask.algorithms.papers.multifactorial import (
    NO_PARTNER,
    Society,
    assign,
    choose_survivors,
    mate,
    new_society,
    specialise,
)
from symtask.algorithms.papers.scoring import Scorer, score
from symtask.algorithms.papers.state import GENERATIONS, State, charge, close_generation, crown, exhausted
from symtask.algorithms.papers.trees import (
    Forest,
    Nursery,
    graft,
    measure,
    plant,
    put,
    random_point,
    random_tree,
    span,
    under,
)
from symtask.arrays import Floats, Integers, Records
from symtask.jit import inner, kernel

# What scoring found out about a tree, which takes effect if the tree survives.
VERDICT = np.dtype(
    [
        ("kept_root", np.int64),  # the subtree that local improvement leaves
        ("kept_height", np.int64),
        ("answer_root", np.int64),  # the subtree of that one whose error is its cost
        ("kept_cost", np.float64),
    ]
)


class Rules(NamedTuple):
    same_task_crossover: float
    other_task_crossover: float
    all_nodes: bool
    height_threshold: int  # taller trees are replaced by their best subtree...
    height_limit: int  # ...of at most this height
    selects: bool  # False ranks offspring and parents at random


class Workshop(NamedTuple):
    rules: Rules
    society: Society
    verdicts: Records
    nursery: Nursery
    scorer: Scorer


def new_workshop(rules: Rules, state: State, nursery: Nursery, scorer: Scorer) -> Workshop:
    society = new_society(state.costs, state.skills, state.stream)
    return Workshop(rules, society, np.empty(len(state.skills), VERDICT), nursery, scorer)


@inner
def best_subtree(errors: Floats, shapes: Records, height_limit: int) -> int:
    """The root of least error within the limit. Of equals it is the first, so never one with dead weight."""
    best, least = 0, errors[0]
    for node in range(1, len(errors)):
        error = errors[node] if shapes[node].height <= height_limit else np.inf
        best, least = node if error < least else best, min(error, least)
    return best


@inner
def judge(forest: Forest, member: int, task: int, workshop: Workshop) -> float:
    """The tree's factorial cost. `nursery.shapes` must describe the tree."""
    code, height, verdict = (
        forest.nodes[span(forest, member)],
        forest.heights[member],
        workshop.verdicts[member],
    )
    rules, errors, shapes = workshop.rules, workshop.scorer.errors[: len(code)], workshop.nursery.shapes
    root, improves = len(code) - 1, height > rules.height_threshold
    score(code, task, workshop.scorer, 0 if rules.all_nodes or improves else root)
    best = best_subtree(errors, shapes, height) if rules.all_nodes else root
    verdict.kept_root, verdict.kept_height, verdict.answer_root = root, height, best
    if improves:
        kept = best
        if not rules.all_nodes or shapes[best].height > rules.height_limit:
            kept = best_subtree(errors, shapes, rules.height_limit)
        verdict.kept_root, verdict.kept_height, verdict.answer_root = kept, shapes[kept].height, kept
    verdict.kept_cost = errors[verdict.answer_root]
    return errors[best] if rules.selects else 0.0


@inner
def found(state: State, workshop: Workshop) -> None:
    """Plant the first parents, score them on every task and let each take one."""
    forest, society, population = state.forest, workshop.society, len(state.skills) // 2
    for member in range(population):
        plant(forest, member, workshop.scorer.widest, workshop.nursery)
        for task in range(len(state.costs)):
            state.costs[task, member] = judge(forest, member, task, workshop)
            charge(state.spent, forest.nodes[span(forest, member)])
    specialise(society)
    for member in range(population):
        society.survives[member] = True
        # This only recalls one of the verdicts above, so it is not charged.
        measure(forest.nodes[span(forest, member)], workshop.nursery.shapes)
        judge(forest, member, state.skills[member], workshop)


@inner
def breed(state: State, workshop: Workshop) -> None:
    """Add the offspring, each scored on the task that it inherited. Twins swap the same two subtrees."""
    forest, society, population = state.forest, workshop.society, len(state.skills) // 2
    nursery, inputs = workshop.nursery, workshop.scorer.widest
    mate(society, workshop.rules.same_task_crossover, workshop.rules.other_task_crossover)
    cut = partner_cut = 0
    for child in range(population, 2 * population):
        parent, partner = society.parents[child], society.partners[child]
        if partner == NO_PARTNER:
            cut = random_point(forest, parent, state.stream)
            piece = nursery.sprout[random_tree(nursery, inputs, 0, nursery.grammar.mutation_height)]
        else:
            if (child - population) % 2:
                cut, partner_cut = partner_cut, cut
            else:
                cut = random_point(forest, parent, state.stream)
                partner_cut = random_point(forest, partner, state.stream)
            piece = forest.nodes[under(forest.nodes, forest.starts[partner] + partner_cut)]
        graft(forest, child, parent, cut, piece, nursery)
        assign(society, child, judge(forest, child, state.skills[child], workshop))
        charge(state.spent, forest.nodes[span(forest, child)])


@inner
def settle(state: State, workshop: Workshop, first_newcomer: int) -> None:
    """Move the survivors to the front, improving the newcomers. Improving a tree twice changes nothing."""
    forest, society = state.forest, workshop.society
    place = end = 0
    for member in range(first_newcomer + len(state.skills) // 2):
        # `put` overwrites the start of this member, so it is carried over from the last one.
        start, end = end, forest.starts[member + 1]
        if society.survives[member]:
            code, height, task = forest.nodes[start:end], forest.heights[member], state.skills[member]
            cost = state.costs[task, member]
            if member >= first_newcomer:
                verdict = workshop.verdicts[member]
                crown(
                    state, task, code[under(code, verdict.answer_root)], verdict.kept_cost, verdict.kept_cost
                )
                code, height = code[under(code, verdict.kept_root)], verdict.kept_height
                cost = verdict.kept_cost if workshop.rules.selects else cost
            put(forest, place, code, height)
            state.skills[place] = task
            assign(society, place, cost)
            place += 1


@kernel
def evolve(state: State, workshop: Workshop, limits: Integers, log: Records) -> int:
    """Run generations until a limit is reached or the log is full, and return their number."""
    for entry in range(len(log)):
        if exhausted(state.spent, limits):
            return entry
        first_newcomer = 0
        if state.spent[GENERATIONS] < 0:
            found(state, workshop)
        else:
            breed(state, workshop)
            choose_survivors(workshop.society)
            first_newcomer = len(state.skills) // 2
        settle(state, workshop, first_newcomer)
        close_generation(state, log[entry])
    return len(log)
