"""What the run loop asks of an algorithm, and what an algorithm gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, runtime_checkable

from symtask.arrays import Floats
from symtask.data.tasks.dataset import Dataset
from symtask.expressions.program import Program
from symtask.expressions.tree import Expr
from symtask.fitting.constraints import Constraints
from symtask.fitting.estimate import Estimate, SharedLaw
from symtask.fitting.losses import Loss

MACRO_ARGUMENTS, MOST_MACROS, MOST_MACRO_NODES = ("first", "second", "third", "fourth"), 8, 24
# A pure, picklable function of the data that lasts a fraction of a second.
type Job = Callable[[Sequence[Dataset]], Any]


@dataclass(frozen=True)
class Form:
    """A user's law. Its symbols that are neither inputs nor holes are constants to fit."""

    expr: Expr
    holes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # a hole's symbol, and its inputs
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    common: frozenset[str] = frozenset()
    per_task: frozenset[str] = frozenset()  # the data decide for a constant that is in neither
    name: str | None = None  # if it is a standard form


@dataclass(frozen=True)
class Settings:
    """The checked options that decide which formulas a search finds."""

    seed: int
    operators: tuple[int, ...] | None = None  # opcodes; None leaves the choice to the algorithm
    max_size: int | None = None
    share: str = "auto"
    loss: str = "auto"
    form: Form | None = None
    macros: tuple[Expr, ...] = ()  # the user's own operators, over MACRO_ARGUMENTS
    guesses: tuple[Expr, ...] = ()
    constraints: Constraints | None = None


@dataclass(frozen=True)
class Front:
    """One task's formulas from simplest to most accurate, over the names in `Dataset.inputs`."""

    programs: tuple[Program, ...]
    chosen: int
    # How a classifier's outputs give a class. "logit": one output for each class but the first, its log
    # odds against the first. "threshold": one output, and the second of two classes from 0.5 up.
    link: str = "logit"
    estimates: tuple[Estimate, ...] = ()  # for prediction intervals: one for each program, or none
    outliers: tuple[int, ...] = ()  # the dataset's rows that were set aside as gross errors
    loss: Loss | None = None  # that ordered the programs, if it was not squared error
    is_given: bool = False  # whether the chosen program is the user's form, or a standard one

    def with_chosen(self, program: Program) -> Front:
        programs = (*self.programs[: self.chosen], program, *self.programs[self.chosen + 1 :])
        return replace(self, programs=programs).in_order()

    def in_order(self) -> Front:
        """A formula's last spelling may change its size. One that is then out of order goes."""
        sizes, kept = [program.size for program in self.programs], list[int]()
        for i in reversed(range(len(sizes))):
            is_shorter = not kept or sizes[i] < sizes[kept[0]]
            if i == self.chosen or (is_shorter and (i < self.chosen or sizes[i] > sizes[self.chosen])):
                kept.insert(0, i)
        programs = tuple(self.programs[i] for i in kept)
        estimates = tuple(self.estimates[i] for i in kept) if self.estimates else ()
        return replace(self, programs=programs, chosen=kept.index(self.chosen), estimates=estimates)


GUESS = "guess"


class Rival(NamedTuple):
    """A form that was not chosen."""

    task: str  # or the family, for the rival of a law
    form: str
    name: str | None  # of a standard form, or GUESS
    nats: float  # behind the chosen one


@dataclass(frozen=True)
class Findings:
    fronts: tuple[Front, ...]  # one for each dataset, in order
    transfer: Floats | None = None  # [receiver, donor]: how much the donor helped
    history: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # columns of a table
    laws: tuple[SharedLaw, ...] = ()
    unsearched: tuple[str, ...] = ()  # the tasks whose turn had not come when the budget was spent
    rivals: tuple[Rival, ...] = ()


class Run(Protocol):
    """The state of one search. An epoch is `plan`, its jobs in any order, then `merge`."""

    def plan(self) -> Sequence[Job]:
        """The next epoch's jobs, whatever the budget and thread count; none once there is nothing to gain."""

    def merge(self, outcomes: Sequence[Any]) -> None:
        """Take in what the jobs returned, in the order of `plan`."""

    def progress(self) -> float:
        """The work done so far as a share of the default budget; the loop stops when it reaches `effort`."""

    def finishing_cost(self) -> float:
        """What `finish` would take now, in the units of `progress`, so that a time limit can cover it."""

    def finish(self) -> Findings:
        """The best formulas so far. Any checkpoint has been saved by then."""


@runtime_checkable
class Overlapping(Protocol):
    """A run that has work of its own to do while its jobs run."""

    def meanwhile(self) -> None:
        """It is called between `plan` and `merge`, and must change nothing that the jobs read."""


@runtime_checkable
class Hurrying(Protocol):
    """A run that can finish sooner, with less choice, when the user has asked it to stop."""

    def finish_soon(self) -> Findings: ...


@runtime_checkable
class Preparing(Protocol):
    """An algorithm that adds rows to a task, or weighs them anew. Its run and jobs get the result."""

    def prepare(self, dataset: Dataset, settings: Settings) -> Dataset: ...


class Algorithm(Protocol):
    def start(self, datasets: Sequence[Dataset], settings: Settings) -> Run: ...
