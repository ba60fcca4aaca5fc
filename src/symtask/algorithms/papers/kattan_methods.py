"""GP-Tasking and its baselines, with the settings of Kattan et al. (2020, table I)."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from symtask.algorithms.papers import kattan
from symtask.algorithms.papers.run import Epoch, TreeGP, TreeRun
from symtask.algorithms.papers.scoring import MAE, new_scorer
from symtask.algorithms.papers.state import State, new_state
from symtask.algorithms.papers.trees import Nursery
from symtask.algorithms.papers.validation import held_out, matching
from symtask.algorithms.protocol import Settings
from symtask.algorithms.random_stream import Stream
from symtask.arrays import Floats
from symtask.checks import probability, whole
from symtask.data.tasks.dataset import Dataset
from symtask.data.tasks.prepare import prepare
from symtask.data.tasks.task import Task
from symtask.errors import InputError
from symtask.expressions.operators import ADD, DIV, MUL, SUB


@dataclass(frozen=True, kw_only=True)
class _Generational(TreeGP):
    population: int = 200
    budget: int = 100
    unit: str = "generations"
    max_height: int = 17
    crossover: float = 0.5  # the other offspring are mutants
    tournament: int = 5
    # A fraction of each task's rows, or tasks of the same names with other rows.
    validation: float | Sequence[Task] | Sequence[Dataset] = 1 / 3

    operators = (ADD, SUB, MUL, DIV)

    def __post_init__(self) -> None:
        super().__post_init__()
        probability("crossover", self.crossover)
        whole("tournament", self.tournament, 1, 10_000)
        if not isinstance(self.validation, list | tuple):
            probability("validation, unless it is a list of tasks,", self.validation)

    def start(self, datasets: Sequence[Dataset], settings: Settings) -> TreeRun:
        if not isinstance(self.validation, Sequence):
            return super().start(datasets, settings)
        given = [each for each in self.validation if isinstance(each, Dataset)]
        if tasks := [each for each in self.validation if not isinstance(each, Dataset)]:
            given += [each.dataset for each in prepare(tasks)]
        matched = [matching(dataset, given) for dataset in datasets]
        return TreeGP.start(replace(self, validation=matched), datasets, settings)

    @abstractmethod
    def rules(self) -> kattan.Rules: ...

    def new_state(self, tasks: int, max_size: int, stream: Stream) -> State:
        populations = 1 if self.rules().shared else tasks
        if populations * self.population > 100_000:
            raise InputError(f"{tasks:,} populations of {self.population:,} trees would not fit in memory.")
        return new_state(tasks, self.population, populations, max_size, stream)

    def split(self, dataset: Dataset, seed: int) -> tuple[Dataset, Dataset]:
        """A task's training and validation rows."""
        if isinstance(self.validation, Sequence):
            return dataset, matching(dataset, [each for each in self.validation if isinstance(each, Dataset)])
        return held_out(dataset, self.validation, seed)

    def evolve(self, state: State, datasets: Sequence[Dataset], nursery: Nursery, epoch: Epoch) -> int:
        training, validation = zip(*(self.split(dataset, epoch.seed) for dataset in datasets), strict=True)
        scorer = new_scorer(training + validation, MAE, nursery.grammar.max_size)
        workshop = kattan.new_workshop(self.rules(), state, nursery, scorer)
        return kattan.evolve(state, workshop, epoch.limits, epoch.log)


def _constructive_share(state: State) -> Floats:
    return state.constructive / np.maximum(state.tried, 1)


@dataclass(frozen=True, kw_only=True)
class GPTasking(_Generational):
    """One population scored on every task, which learns between which tasks crossover pays."""

    task_tournament: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        whole("task_tournament", self.task_tournament, 1, 10_000)

    def rules(self) -> kattan.Rules:
        return kattan.Rules(True, float(self.crossover), 1.0, int(self.tournament), int(self.task_tournament))

    def transfer(self, state: State) -> Floats:
        """The matrix PM."""
        return _constructive_share(state)


@dataclass(frozen=True, kw_only=True)
class StandardGP(_Generational):
    """The same GP on each task alone."""

    def rules(self) -> kattan.Rules:
        return kattan.Rules(False, float(self.crossover), 0.0, int(self.tournament), 1)

    def teams(self, tasks: int) -> list[tuple[int, ...]]:
        return [(task,) for task in range(tasks)]


@dataclass(frozen=True, kw_only=True)
class Crossbreeding(_Generational):
    """One population for each task. A share `rate` of crossovers take their subtree from another one."""

    rate: float = 0.2

    def __post_init__(self) -> None:
        super().__post_init__()
        probability("rate", self.rate)

    def rules(self) -> kattan.Rules:
        return kattan.Rules(False, float(self.crossover), float(self.rate), int(self.tournament), 1)

    def transfer(self, state: State) -> Floats:
        return _constructive_share(state)
