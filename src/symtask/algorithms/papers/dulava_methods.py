"""Multifactorial GP and its baselines, with the final settings of Dulava (2024, section 7.3)."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from symtask.algorithms.papers import dulava
from symtask.algorithms.papers.run import TALLEST_TREE, UNLIMITED, Epoch, TreeGP
from symtask.algorithms.papers.scoring import RMSE, new_scorer
from symtask.algorithms.papers.state import State, new_state
from symtask.algorithms.papers.trees import Nursery
from symtask.algorithms.random_stream import Stream
from symtask.checks import choice, probability, whole
from symtask.data.tasks.dataset import Dataset
from symtask.errors import InputError
from symtask.expressions.operators import ADD, COS, DIV, MUL, SIN, SUB


@dataclass(frozen=True, kw_only=True)
class _Elitist(TreeGP):
    population: int = 150
    budget: int = 80_000
    unit: str = "nodes"
    evaluation: str = "all-nodes"
    improvement: str = "always"
    height_threshold: int = 10
    height_limit: int = 10
    survival: str = "elitist"

    operators = (ADD, SUB, MUL, DIV, SIN, COS)

    def __post_init__(self) -> None:
        super().__post_init__()
        choice("evaluation", self.evaluation, ("all-nodes", "root"))
        choice("improvement", self.improvement, ("always", "on-height", "never"))
        choice("survival", self.survival, ("elitist", "random"))
        whole("height_threshold", self.height_threshold, 0, TALLEST_TREE)
        whole("height_limit", self.height_limit, 0, TALLEST_TREE)

    @abstractmethod
    def crossover_chances(self) -> tuple[float, float]:
        """For parents with the same skill factor, and with different ones."""

    def rules(self) -> dulava.Rules:
        threshold = {"always": -1, "on-height": self.height_threshold, "never": UNLIMITED}[self.improvement]
        same_task, other_task = map(float, self.crossover_chances())
        all_nodes, selects = self.evaluation == "all-nodes", self.survival == "elitist"
        return dulava.Rules(same_task, other_task, all_nodes, int(threshold), int(self.height_limit), selects)

    def new_state(self, tasks: int, max_size: int, stream: Stream) -> State:
        if self.population < tasks:
            raise InputError(f"population must be at least the number of tasks, {tasks:,}.")
        return new_state(tasks, self.population, 1, max_size, stream)

    def evolve(self, state: State, datasets: Sequence[Dataset], nursery: Nursery, epoch: Epoch) -> int:
        scorer = new_scorer(datasets, RMSE, nursery.grammar.max_size)
        workshop = dulava.new_workshop(self.rules(), state, nursery, scorer)
        return dulava.evolve(state, workshop, epoch.limits, epoch.log)


@dataclass(frozen=True, kw_only=True)
class MFO(_Elitist):
    """Multifactorial GP: one population, whose members each work on one task and mate across tasks."""

    rmp: float = 0.6

    def __post_init__(self) -> None:
        super().__post_init__()
        probability("rmp", self.rmp)

    def crossover_chances(self) -> tuple[float, float]:
        return 1.0, self.rmp


@dataclass(frozen=True, kw_only=True)
class Multiple(MFO):
    """Multifactorial GP on copies of one task, for each task in turn: MFO's structure without transfer."""

    copies: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        whole("copies", self.copies, 1, self.population)

    def teams(self, tasks: int) -> list[tuple[int, ...]]:
        return [(task,) * self.copies for task in range(tasks)]


@dataclass(frozen=True, kw_only=True)
class SingleObjective(_Elitist):
    """The same GP on each task alone."""

    improvement: str = "on-height"
    crossover: float = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        probability("crossover", self.crossover)

    def crossover_chances(self) -> tuple[float, float]:
        return self.crossover, self.crossover

    def teams(self, tasks: int) -> list[tuple[int, ...]]:
        return [(task,) for task in range(tasks)]
