"""A run of one of the papers' methods, cut into epochs for the run loop.

The random stream is part of the state, so the result does not depend on where epochs end.
"""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from symtask.algorithms.papers.state import LOG, NODES, UNITS, State, resized
from symtask.algorithms.papers.trees import TALLEST_NEW_TREE, Grammar, Nursery, new_nursery
from symtask.algorithms.protocol import Findings, Front, Job, Settings
from symtask.algorithms.random_stream import Stream, new_stream
from symtask.arrays import Floats, Integers, Records
from symtask.checks import choice, interval, whole
from symtask.data.tasks.dataset import Dataset
from symtask.errors import InputError
from symtask.expressions.operators import DIV, PDIV
from symtask.expressions.postfix import decode
from symtask.expressions.program import Program
from symtask.expressions.tree import Symbol

UNLIMITED = 2**62
# Memory needs some bound on a tree. Neither paper gives one.
LARGEST_TREE = 4096
TALLEST_TREE = 90  # Python's parser must be able to read the printed formula
EPOCHS_PER_BUDGET = 10
EPOCH_NODE_ROWS = 400_000_000
NODE_OVERHEAD_ROWS = 100  # what breeding a node and stepping to it cost, as rows evaluated
LOG_ENTRIES = 512


@dataclass(frozen=True, kw_only=True)
class TreeGP(ABC):
    """The settings that all the methods share. A subclass supplies the generations."""

    population: int
    budget: int  # individuals and nodes are counted for each task
    unit: str
    constants: tuple[float, float] | None = (-1.0, 1.0)
    first_heights: tuple[int, int] = (2, 6)
    mutation_height: int = 3
    max_height: int = TALLEST_TREE

    operators: ClassVar[tuple[int, ...]]

    def __post_init__(self) -> None:
        whole("population", self.population, 2, 10_000)
        whole("budget", self.budget, 1, 10**12)
        choice("unit", self.unit, UNITS)
        if self.constants is not None:
            interval("constants", self.constants)
        interval("first_heights", self.first_heights)
        for height in self.first_heights:
            whole("each of first_heights", height, 0, TALLEST_NEW_TREE)
        whole("mutation_height", self.mutation_height, 0, TALLEST_NEW_TREE)
        whole("max_height", self.max_height, 0, TALLEST_TREE)

    def start(self, datasets: Sequence[Dataset], settings: Settings) -> TreeRun:
        asked: dict[str, object] = {
            "share": settings.share != "auto",
            "loss": settings.loss != "auto",
            "form": settings.form,
        }
        asked |= {
            "guesses": settings.guesses,
            "constraints": settings.constraints,
            "own operators": settings.macros,
        }
        asked["auxiliary"] = any(dataset.auxiliary for dataset in datasets)
        for option in filter(asked.get, asked):
            raise InputError(f"{option} applies to the default search only, not to {type(self).__name__}.")
        for dataset in datasets:
            if len(dataset.classes) > 2 or not dataset.inputs:
                lack = f"has {len(dataset.classes)} classes" if dataset.inputs else "has no input"
                raise InputError(
                    f"The task {dataset.name!r} {lack}; {type(self).__name__} needs "
                    "at least one input and at most two classes."
                )
        return TreeRun(self, datasets, settings)

    def teams(self, tasks: int) -> list[tuple[int, ...]]:
        """The tasks that evolve together. Teams never meet, so each is a job."""
        return [tuple(range(tasks))]

    def transfer(self, state: State) -> Floats | None:
        """What the first team learnt about who helps whom."""
        return None

    @abstractmethod
    def new_state(self, tasks: int, max_size: int, stream: Stream) -> State: ...

    @abstractmethod
    def evolve(self, state: State, datasets: Sequence[Dataset], nursery: Nursery, epoch: Epoch) -> int:
        """Run generations in place until the epoch's limits, and return how many were logged."""


@dataclass(frozen=True)
class Epoch:
    seed: int
    limits: Integers  # in each of UNITS
    log: Records  # (generations, tasks)


@dataclass(frozen=True)
class Team:
    method: TreeGP
    grammar: Grammar
    seed: int
    tasks: tuple[int, ...]
    state: State

    @property
    def budget(self) -> int:
        return self.method.budget * (1 if self.method.unit == "generations" else len(set(self.tasks)))

    @property
    def spent(self) -> int:
        return int(self.state.spent[UNITS.index(self.method.unit)])


def advance(team: Team, until: int, datasets: Sequence[Dataset]) -> tuple[Team, Records]:
    """One job: the team once it has spent `until`, or a fraction of a second, and its log."""
    own = [datasets[task] for task in team.tasks]
    state = resized(team.state, len(team.state.skills) * team.grammar.max_size)
    limits = np.full(len(UNITS), UNLIMITED)
    rows = sum(dataset.rows for dataset in own) // len(own) + NODE_OVERHEAD_ROWS
    limits[NODES] = state.spent[NODES] + 1 + EPOCH_NODE_ROWS // rows
    unit = UNITS.index(team.method.unit)
    limits[unit] = min(limits[unit], until)
    epoch = Epoch(team.seed, limits, np.empty((LOG_ENTRIES, len(own)), LOG))
    generations = team.method.evolve(state, own, new_nursery(team.grammar, state.stream), epoch)
    return replace(team, state=resized(state, 0)), epoch.log[:generations].copy()


def _grammar(method: TreeGP, settings: Settings) -> Grammar:
    operators = [PDIV if op == DIV else op for op in settings.operators or method.operators]
    low, high = map(float, method.constants or (0, 0))
    limits = *method.first_heights, method.mutation_height, method.max_height
    sizes = map(int, (*limits, settings.max_size or LARGEST_TREE))
    return Grammar(np.array(operators, np.int64), method.constants is not None, low, high, *sizes)


class TreeRun:
    def __init__(self, method: TreeGP, datasets: Sequence[Dataset], settings: Settings) -> None:
        self.method = method
        self.names = [dataset.name for dataset in datasets]
        self.inputs = [dataset.inputs for dataset in datasets]
        self.teams = []
        grammar = _grammar(method, settings)
        for tasks in method.teams(len(datasets)):
            state = method.new_state(len(tasks), grammar.max_size, new_stream(settings.seed, *tasks))
            self.teams.append(Team(method, grammar, settings.seed, tasks, state))
        self.logs: dict[int, list[Records]] = {team.tasks[0]: [] for team in self.teams}

    def plan(self, steps: int = EPOCHS_PER_BUDGET) -> list[Job]:
        """Take every team that is behind to the next of `steps` equal shares of its budget."""
        step = 1 + min(max(team.spent, 0) * steps // team.budget for team in self.teams)
        aims = [(team, -(-team.budget * step // steps)) for team in self.teams]
        return [functools.partial(advance, team, until) for team, until in aims if team.spent < until]

    def merge(self, outcomes: Sequence[tuple[Team, Records]]) -> None:
        advanced = {team.tasks: team for team, _ in outcomes}
        self.teams = [advanced.get(team.tasks, team) for team in self.teams]
        for team, log in outcomes:
            self.logs[team.tasks[0]].append(log)

    def progress(self) -> float:
        return min(max(team.spent, 0) / team.budget for team in self.teams)

    def finishing_cost(self) -> float:
        return 0.0

    def spend_budget(self, datasets: Sequence[Dataset]) -> TreeRun:
        """The whole run on this thread in the fewest epochs, for studies that repeat it many times."""
        while self.progress() < 1:
            self.merge([job(datasets) for job in self.plan(steps=1)])
        return self

    def histories(self) -> list[Records]:
        """Each task's LOG entries. Copies of a task count as one, with their least error."""
        histories = []
        for team in self.teams:
            log = np.concatenate(self.logs[team.tasks[0]])
            if len(set(team.tasks)) < len(team.tasks):
                for field in LOG.names or ():
                    lines = log[field]
                    lines[:, 0] = lines.mean(axis=1) if field.startswith("mean") else lines.min(axis=1)
            histories += list(log.T[: len(set(team.tasks))])
        return histories

    def programs(self) -> list[Program]:
        """Each task's best tree, as evolved."""
        programs: dict[int, Program] = {}
        least: dict[int, float] = {}
        for team in self.teams:
            for task, champion, nodes in zip(
                team.tasks, team.state.champions, team.state.champion_nodes, strict=True
            ):
                if champion["validation_error"] <= least.get(task, math.inf):
                    least[task], code = champion["validation_error"], nodes[: champion["size"]].copy()
                    code["index"] %= len(self.inputs[task])
                    programs[task] = Program((decode(code, list(map(Symbol, self.inputs[task]))),))
        return list(programs.values())

    def transfer(self) -> Floats | None:
        return self.method.transfer(self.teams[0].state)

    def finish(self) -> Findings:
        histories = self.histories()
        entries = np.concatenate(histories)
        history: dict[str, Any] = {"task": np.repeat(np.array(self.names, object), list(map(len, histories)))}
        history |= {field: entries[field] for field in LOG.names or ()}
        fronts = tuple(Front((program,), 0, "threshold") for program in self.programs())
        return Findings(fronts, self.transfer(), history)
