"""The settings that say which formulas the default search may write, with their defaults filled in."""

from collections.abc import Sequence
from dataclasses import dataclass

from symtask.algorithms.cooperative.tuning import Tuning
from symtask.algorithms.protocol import Settings
from symtask.data.tasks.dataset import Dataset
from symtask.expressions.operators import DEFAULT_OPERATORS, SELECTABLE
from symtask.expressions.tree import Call, Expr, postorder
from symtask.fitting.constraints import ConstraintChecker, Constraints

# By default only a sum, which is read a term at a time, may be this long.
DEFAULT_MAX_SIZE, DEFAULT_LARGEST_TERM = 100, 60


@dataclass(frozen=True)
class Rules:
    operators: tuple[int, ...]  # that mutation writes
    printable: frozenset[int]  # those, and the ones in the user's own operators and guesses
    macros: tuple[Expr, ...]
    max_size: int
    largest_term: int
    constraints: Constraints | None
    guesses: tuple[Expr, ...]
    tuning: Tuning

    @classmethod
    def of(cls, settings: Settings, tuning: Tuning) -> Rules:
        operators = settings.operators or tuple(SELECTABLE[name] for name in DEFAULT_OPERATORS)
        given = (node for expr in (*settings.macros, *settings.guesses) for node in postorder(expr))
        printable = frozenset(operators) | {node.op for node in given if isinstance(node, Call)}
        sizes = settings.max_size or DEFAULT_MAX_SIZE, settings.max_size or DEFAULT_LARGEST_TERM
        return cls(
            operators, printable, settings.macros, *sizes, settings.constraints, settings.guesses, tuning
        )

    @property
    def has_standard_forms(self) -> bool:
        """A user who has chosen the operators wants formulas of those."""
        return (
            self.tuning.standard_forms and {SELECTABLE[name] for name in DEFAULT_OPERATORS} <= self.printable
        )

    def checker(self, datasets: Sequence[Dataset]) -> ConstraintChecker | None:
        return ConstraintChecker.over(self.constraints, datasets) if self.constraints else None
