"""Ranking, mating and survival in multifactorial evolution (Dulava, chapter 4), for any genotype.

Members are numbered parents first, then as many offspring. `costs[task, member]` is the factorial cost,
or NaN where the member was not scored: it then has no rank on that task, so its skill factor never changes.
"""

import math
from typing import NamedTuple

import numpy as np

from symtask.algorithms.random_stream import Stream, draw, uniform
from symtask.arrays import Flags, Floats, Integers
from symtask.jit import inner, kernel

NO_PARTNER = -1


class Society(NamedTuple):
    """Every array has one entry for each member."""

    costs: Floats  # (tasks, members)
    skills: Integers  # skill factors
    fitness: Integers  # scalar fitness: the best factorial rank, from 1
    parents: Integers  # an offspring's first parent
    partners: Integers  # its second, or NO_PARTNER after a mutation
    survives: Flags
    order: Integers  # working memory
    counts: Integers  # working memory, one entry longer
    stream: Stream


def new_society(costs: Floats, skills: Integers, stream: Stream) -> Society:
    members = len(skills)
    fitness, parents, partners, order, counts = np.zeros((5, members + 1), np.int64)
    survives = np.zeros(members, np.bool_)
    return Society(costs, skills, fitness[:-1], parents[:-1], partners[:-1], survives, order, counts, stream)


@inner
def _sort_scored(costs: Floats, order: Integers, stream: Stream) -> int:
    """List the scored members from least to greatest cost, ties in random order, and return their number."""
    scored = 0
    for member in range(len(costs)):
        if not math.isnan(costs[member]):
            place = draw(stream, scored + 1)
            order[scored], order[place] = order[place], member
            scored += 1
    gap = scored
    while gap > 1:  # Shell's sort, which needs no memory
        gap = gap // 3 | 1
        for i in range(gap, scored):
            member, place = order[i], i
            while place >= gap and costs[order[place - gap]] > costs[member]:
                order[place] = order[place - gap]
                place -= gap
            order[place] = member
    return scored


@kernel
def rank(society: Society) -> None:
    """Give each scored member its scalar fitness and skill factor. Ties between tasks break at random."""
    fitness, ties = society.fitness, society.counts
    for member in range(len(fitness)):
        fitness[member] = len(fitness) + 1
    for task in range(len(society.costs)):
        for place in range(_sort_scored(society.costs[task], society.order, society.stream)):
            member = society.order[place]
            if place + 1 < fitness[member]:
                fitness[member], society.skills[member], ties[member] = place + 1, task, 1
            elif place + 1 == fitness[member]:
                ties[member] += 1
                if draw(society.stream, ties[member]) == 0:
                    society.skills[member] = task


@inner
def assign(society: Society, member: int, cost: float) -> None:
    """Record a member's cost on its own task, and no other."""
    for task in range(len(society.costs)):
        society.costs[task, member] = cost if task == society.skills[member] else math.nan


@kernel
def specialise(society: Society) -> None:
    """Give the first parents, scored on every task, the one task that each will work on."""
    rank(society)
    costs, skills, workers = society.costs, society.skills, society.counts
    population = len(skills) // 2
    for task in range(len(costs)):
        workers[task] = 0
    for member in range(population):
        workers[skills[member]] += 1
    # A task that nobody took could never be inherited, so it gets the best member that can be spared.
    for task in range(len(costs)):
        if workers[task] == 0:
            best = -1
            for member in range(population):
                if workers[skills[member]] > 1 and (best < 0 or costs[task, member] < costs[task, best]):
                    best = member
            workers[skills[best]] -= 1
            skills[best], workers[task] = task, 1
    for member in range(population):
        assign(society, member, costs[skills[member], member])


@kernel
def mate(society: Society, same_task: float, other_task: float) -> None:
    """Draw parents and a skill factor for the offspring, two by two.

    A pair crosses over with the probability `same_task` or `other_task` (rmp). Otherwise each mutates.
    """
    skills, stream = society.skills, society.stream
    population = len(skills) // 2
    for first_child in range(population, 2 * population, 2):
        parent = draw(stream, population)
        partner = (parent + 1 + draw(stream, population - 1)) % population
        crosses = uniform(stream) < (same_task if skills[parent] == skills[partner] else other_task)
        for child in range(first_child, min(first_child + 2, 2 * population)):
            society.parents[child], society.partners[child] = parent, partner if crosses else NO_PARTNER
            skills[child] = skills[partner if crosses and uniform(stream) < 0.5 else parent]
            parent, partner = partner, parent


@kernel
def choose_survivors(society: Society) -> None:
    """Mark the half of all members with the least scalar fitness. Ties break at random."""
    rank(society)
    fitness, counts = society.fitness, society.counts
    for value in range(len(counts)):
        counts[value] = 0
    for member in range(len(fitness)):
        counts[fitness[member]] += 1
    places, last = len(fitness) // 2, 1
    while counts[last] < places:
        places -= counts[last]
        last += 1
    tied = counts[last]
    for member in range(len(fitness)):
        society.survives[member] = fitness[member] < last
        if fitness[member] == last:
            society.survives[member] = draw(society.stream, tied) < places
            places, tied = places - society.survives[member], tied - 1
