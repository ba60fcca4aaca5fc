"""Multifactorial evolution of real vectors (Dulava, chapter 4, after Gupta, Ong and Feng)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from symtask.algorithms.papers.multifactorial import (
    NO_PARTNER,
    Society,
    choose_survivors,
    mate,
    new_society,
    specialise,
)
from symtask.algorithms.random_stream import new_stream
from symtask.arrays import Floats
from symtask.checks import interval, positive, probability, seed, whole
from symtask.errors import InputError, counted

type Function = Callable[[Floats], Any]

CROSSOVER_INDEX = 2.0  # of simulated binary crossover: the higher, the nearer children are to their parents
MUTATION_SPREAD = 0.05  # of Gaussian mutation, in the unified encoding


@dataclass(frozen=True)
class Optimum:
    """The point of least factorial cost found for one objective."""

    x: Floats
    value: float
    violation: float


@dataclass(frozen=True)
class Optima:
    optima: tuple[Optimum, ...]  # one for each objective
    history: pd.DataFrame  # each task's least cost after each generation


class _Problem:
    """One objective as a cost on [0, 1] vectors, of which it reads the first genes."""

    def __init__(self, objective: Function, bounds: Any, constraint: Function | None, penalty: float) -> None:
        if not callable(objective) or not (constraint is None or callable(constraint)):
            raise InputError("Each objective and constraint must be a function of one vector.")
        if not hasattr(bounds, "__len__") or not len(bounds):
            raise InputError(f"An objective's bounds must list a (low, high) pair per variable: {bounds!r}.")
        self.low, self.high = np.array([interval("Each bound", pair) for pair in bounds]).T
        self.objective, self.constraint, self.penalty = objective, constraint, penalty
        self.least_cost, self.best = math.inf, Optimum(np.full(len(self.low), math.nan), math.nan, math.nan)

    def cost(self, genes: Floats) -> float:
        x = np.minimum(self.low + (self.high - self.low) * genes[: len(self.low)], self.high)
        returned = self.objective(x.copy())
        if np.size(returned) != 1 or returned is None:
            raise InputError(f"An objective must return one number, not {returned!r:.60}.")
        value = float(np.asarray(returned).item())
        violation = float(np.maximum(self.constraint(x.copy()), 0).sum()) if self.constraint else 0.0
        cost = value + self.penalty * violation
        if cost < self.least_cost:
            self.least_cost, self.best = cost, Optimum(x, value, violation)
        return math.inf if math.isnan(cost) else cost


def _offspring(genes: Floats, society: Society, generator: np.random.Generator) -> Floats:
    population, length = genes.shape
    parents, partners = society.parents[population:], society.partners[population:]
    # Twins share their draws, so that they lie symmetrically about their parents' midpoint.
    u, swaps = generator.random((2, (population + 1) // 2, length)).repeat(2, axis=1)[:, :population]
    spread = np.where(u <= 0.5, 2 * u, 1 / (2 * (1 - u))) ** (1 / (CROSSOVER_INDEX + 1))
    spread *= np.where(swaps < 0.5, 1, -1)
    crossed = (genes[parents] + genes[partners] + spread * (genes[parents] - genes[partners])) / 2
    mutated = genes[parents] + MUTATION_SPREAD * generator.standard_normal(genes.shape)
    return np.clip(np.where((partners == NO_PARTNER)[:, None], mutated, crossed), 0, 1)


def mfea(
    objectives: Sequence[Function],
    bounds: Sequence[Sequence[tuple[float, float]]],
    *,
    constraints: Sequence[Function | None] | None = None,
    penalty: float = 1e6,
    population: int = 100,
    generations: int = 200,
    rmp: float = 0.3,
    random_state: Any = 0,
) -> Optima:
    """Minimise several functions of real vectors with one population.

    `bounds` has a list of (low, high) pairs for each objective. An objective's constraint returns one
    or more numbers that should be at most 0; `penalty` times their excess is added to its value.
    """
    if not isinstance(objectives, list | tuple) or not objectives:
        raise InputError("objectives must be a list of one or more functions.")
    constraints = [None] * len(objectives) if constraints is None else constraints
    for name, entries in ("bounds", bounds), ("constraints", constraints):
        if not hasattr(entries, "__len__") or len(entries) != len(objectives):
            raise InputError(
                f"{name} needs one entry for each of the {counted(len(objectives), 'objective')}."
            )
    penalty, rmp = positive("penalty", penalty), probability("rmp", rmp)
    population = whole("population", population, max(2, len(objectives)), 10**6)
    generations, key = whole("generations", generations, 0, 10**9), seed(random_state)
    problems = [_Problem(*each, penalty) for each in zip(objectives, bounds, constraints, strict=True)]

    generator = np.random.default_rng(key)
    genes = generator.random((population, max(len(problem.low) for problem in problems)))
    costs, skills = np.full((len(problems), 2 * population), np.nan), np.zeros(2 * population, np.int64)
    society = new_society(costs, skills, new_stream(key))
    costs[:, :population] = [list(map(problem.cost, genes)) for problem in problems]
    specialise(society)
    least = [[problem.least_cost for problem in problems]]
    for _ in range(generations):
        mate(society, 1.0, rmp)
        genes = np.vstack([genes, _offspring(genes, society, generator)])
        costs[:, population:] = np.nan
        for child in range(population, 2 * population):
            costs[skills[child], child] = problems[skills[child]].cost(genes[child])
        choose_survivors(society)
        kept = society.survives
        genes, costs[:, :population], skills[:population] = genes[kept], costs[:, kept], skills[kept]
        least.append([problem.least_cost for problem in problems])

    history = pd.DataFrame(least).rename_axis("generation").reset_index()
    return Optima(
        tuple(problem.best for problem in problems), history.melt("generation", None, "task", "cost")
    )
