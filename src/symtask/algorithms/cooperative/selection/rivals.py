"""Which of the forms that lost are worth showing beside the winner."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from symtask.algorithms.protocol import Rival
from symtask.arrays import Floats
from symtask.expressions.text import to_text
from symtask.expressions.tree import Expr
from symtask.fitting.problem import root_mean_square
from symtask.fitting.score import Score

# Within this many nats, the odds against a form are under 150 to 1.
CLOSE_NATS, MOST_RIVALS = 5.0, 4


class Contender(NamedTuple):
    score: Score
    signature: str
    written: Callable[[], Expr]  # rounding and naming take time, and few are shown
    name: str | None = None


def signature(constants: int, residuals: Floats) -> str:
    """Spellings of one form have as many constants, and fit equally well."""
    return f"{constants} {root_mean_square(residuals):.3e}"


def rivals_among(task: str, contenders: Iterable[Contender]) -> list[Rival]:
    """Those close behind the best, and the best standard form however far behind it is."""
    distinct: dict[str, Contender] = {}
    for each in sorted(contenders, key=lambda each: each.score):
        distinct.setdefault(each.signature, each)
    winner, *others = distinct.values()
    shown = [each for each in others if each.score.nats < winner.score.nats + CLOSE_NATS][:MOST_RIVALS]
    if not any(each.name for each in (winner, *shown)):
        shown += [each for each in others if each.name][:1]
    return [
        Rival(task, to_text(each.written()), each.name, each.score.nats - winner.score.nats) for each in shown
    ]
