"""The forms that lost: which are worth showing beside the winner, and how they widen its intervals."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from symtask.algorithms.protocol import GUESS, Rival
from symtask.arrays import Floats
from symtask.expressions.text import to_text
from symtask.expressions.tree import Expr, symbols
from symtask.fitting.estimate import Estimate
from symtask.fitting.problem import root_mean_square
from symtask.fitting.score import Score

# Within this many nats, the odds against a form are under 150 to 1.
CLOSE_NATS, MOST_RIVALS = 5.0, 4
# Forms agree among the rows and part beyond them, where the rows' odds say less.
TEMPERATURE = 2.0


class Contender(NamedTuple):
    """Rounding and naming take time, and few contenders are shown, so those are put off."""

    score: Score
    signature: str
    form: Callable[[], Expr]
    formula: Callable[[int], Expr]  # of the task at that place, with its numbers
    name: str | None = None


def signature(constants: int, residuals: Floats) -> str:
    """Spellings of one form have as many constants, and fit equally well."""
    return f"{constants} {root_mean_square(residuals):.3e}"


class Ranking:
    """The best contender, and those that stand beside it."""

    def __init__(self, contenders: Iterable[Contender]) -> None:
        ranked, distinct = sorted(contenders, key=lambda each: each.score), dict[str, Contender]()
        for each in ranked:
            distinct.setdefault(each.signature, each)
        self.winner, *others = distinct.values()
        self.close = [each for each in others if self.behind(each) < CLOSE_NATS][:MOST_RIVALS]
        # The best standard form, and the best that the search wrote, however far behind.
        leaders = {bool(each.name): each for each in [self.winner, *others][::-1] if each.name != GUESS}
        guesses = [each for each in ranked if each.name == GUESS]
        guessed = {each.signature for each in guesses}
        shown = [each for each in others if each in (*self.close, *leaders.values())]
        self.shown = sorted(
            [*guesses, *(each for each in shown if each.signature not in guessed)], key=self.behind
        )

    def behind(self, contender: Contender) -> float:
        return contender.score.nats - self.winner.score.nats

    def rivals(self, task: str) -> Sequence[Rival]:
        """Two fits of one form can differ in their last digits."""
        found = [Rival(task, to_text(each.form()), each.name, self.behind(each)) for each in self.shown]
        chosen = to_text(self.winner.form()) if found else ""
        return [rival for rival in found if rival.name == GUESS or rival.form != chosen]

    def widened(self, estimate: Estimate, place: int) -> Estimate:
        """Rivals that read other inputs are left out, since a table to predict need not have those."""
        odds = [math.exp(-self.behind(each) / TEMPERATURE) for each in self.close]
        rivals = (
            (share / (1 + sum(odds)), each.formula(place))
            for share, each in zip(odds, self.close, strict=True)
        )
        inputs = set(estimate.program.inputs)
        return replace(
            estimate, rivals=tuple(rival for rival in rivals if inputs.issuperset(symbols(rival[1])))
        )
