"""Among constants that give the same curve, the ones that people would write.

In order of priority: positive rates, widths and exponents; positive amplitudes and differences, as in
`top - bottom`; interchangeable terms in order; and phases near zero. The tree only suggests changes to the
nonlinear constants. A change counts if the linear ones can then be solved to give the same predictions.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.laws.forms.anatomy import Anatomy
from symtask.algorithms.cooperative.laws.forms.separable import Separable
from symtask.arrays import Floats
from symtask.expressions.operators import ADD, EXP, MUL, NEG, SUB
from symtask.expressions.program import Program
from symtask.expressions.tree import Call, Expr, Number, postorder, substitute
from symtask.fitting.pooled import Part

MOST_FLIPPED, SWAP_STEPS = 3, 30
# A half turn changes a wave's sign, and a quarter turn makes a squared sine a squared cosine.
SHIFTS = (0.5, 0.25, -0.25)
# Curves are the same if their squared difference is under these shares of their variance and their square.
SAME_CURVE, ROUNDING = 1e-12, 1e-28


class Move(NamedTuple):
    flipped: tuple[int, ...] = ()
    shifted: tuple[tuple[int, float], ...] = ()  # phases, each with a number of turns
    swapped: tuple[tuple[int, ...], tuple[int, ...]] = ((), ())


class Oddness(NamedTuple):
    """Compared in this order."""

    negative_scales: int
    negative_amplitudes: int
    disorder: int
    turns: float


class Conventions:
    def __init__(self, anatomy: Anatomy, bounds: Floats) -> None:
        self.anatomy, self.bounds = anatomy, bounds
        signed = [j for j in np.flatnonzero(~anatomy.linear).tolist() if j not in anatomy.phases]
        offsets = [j for j in signed if all(path[0].node.op in (ADD, SUB) for path in anatomy.paths[j])]
        self.scales = [j for j in signed if j not in offsets]
        self.differences = [
            node
            for node in postorder(anatomy.expr)
            if isinstance(node, Call)
            and node.op == SUB
            and anatomy.constants_in(node)
            and not anatomy.varies(node)
        ]
        self.swaps = self._interchangeable()
        self.ranks = [(self._rank(first), self._rank(second)) for first, second in self.swaps]
        self.moves = [*dict.fromkeys(self._mirrors()), *(Move(swapped=pair) for pair in self.swaps)]

    def _mirrors(self) -> Iterator[Move]:
        phases = self.anatomy.phases
        for block in self.anatomy.blocks:
            shifts = [(), *(((j, turns),) for j in block if j in phases for turns in SHIFTS)]
            # A large block holds several terms, whose signs change apart.
            for count in range(MOST_FLIPPED + 1 if len(block) <= MOST_FLIPPED + 1 else 2):
                yield from (Move(*pair) for pair in product(combinations(block, count), shifts) if any(pair))

    def _interchangeable(self) -> list[tuple[tuple[int, ...], tuple[int, ...]]]:
        """The constants of the largest subtrees that have the same operators, less those that they share."""
        alike: dict[tuple[int, ...], list[list[int]]] = {}
        for node in postorder(self.anatomy.expr):
            if constants := self.anatomy.nonlinear_in(node):
                operators = sorted(each.op for each in postorder(node) if isinstance(each, Call))
                alike.setdefault(tuple(operators), []).append(constants)
        pairs = {
            (tuple(j for j in first if j not in second), tuple(j for j in second if j not in first)): None
            for operators, subtrees in alike.items()
            for first, second in combinations(subtrees if operators else (), 2)
        }
        sets = {pair: {*pair[0], *pair[1]} for pair in pairs if len(pair[0]) == len(pair[1]) > 0}
        return [pair for pair in sets if not any(sets[pair] < other for other in sets.values())]

    def _rank(self, term: tuple[int, ...]) -> tuple[int, float]:
        """The constant that orders a term, and which way: frequencies and positions rise, rates fall."""
        paths, waves = self.anatomy.paths, self.anatomy.in_waves
        j = max(term, key=lambda j: (j not in self.anatomy.phases, j in waves, max(map(len, paths[j]))))
        above = [step.node.op for step in paths[j][-1] if step.node.op not in (MUL, NEG)]
        return j, -1.0 if above[:1] == [EXP] else 1.0

    def _values(self, exprs: Sequence[Expr], table: Floats) -> Floats:
        """(exprs, rows of the table), for formulas of the constants."""
        if not exprs:
            return np.zeros((0, len(table)))
        program = Program(tuple(exprs))
        return program.evaluate(table.T[[self.anatomy.constants.index(name) for name in program.inputs]])

    def _turns(self, table: Floats, columns: Floats) -> Floats:
        """(phases, rows of the table): how many turns each phase is from zero."""
        row = columns[:, np.abs(columns[self.anatomy.read]).sum(axis=0).argmin()]
        place = {name: Number(value) for name, value in zip(self.anatomy.inputs, row.tolist(), strict=True)}
        angles = [substitute(phase.angle, place) for phase in self.anatomy.phases.values()]
        return self._values(angles, table) / (2 * math.pi)

    def _moved(self, table: Floats, move: Move) -> Floats:
        image = table.copy()
        image[:, list(move.flipped)] *= -1
        for j, turns in move.shifted:
            image[:, j] += turns * self._values([self.anatomy.phases[j].turn], image)[0]
        first, second = move.swapped
        image[:, [*first, *second]] = image[:, [*second, *first]]
        return image

    def _oddness(self, table: Floats, columns: Floats) -> list[Oddness]:
        turns, disorder = self._turns(table, columns), np.zeros(len(table), int)
        for (first, direction), (second, _) in self.ranks:
            disorder += direction * (table[:, first] - table[:, second]) > 0
        amplitudes = np.vstack([table.T[self.anatomy.linear], self._values(self.differences, table)])
        counts = [
            np.sum(table[:, self.scales] < 0, axis=1),
            np.sum(amplitudes < 0, axis=0),
            disorder,
            np.abs(turns - np.rint(turns)).sum(axis=0).round(6),
        ]
        return [Oddness(*row) for row in zip(*(each.tolist() for each in counts), strict=True)]

    def _equivalent(self, values: Floats, move: Move, columns: Floats) -> Floats:
        """The moved values, with the linear constants that give the same curve; NaN if there are none."""
        image, curve = self._moved(values[None], move), self.anatomy.value(self.anatomy.expr, values, columns)
        columns, curve = columns[:, np.isfinite(curve)], curve[np.isfinite(curve)]
        if not curve.any() or np.any((image < self.bounds[:, 0]) | (image > self.bounds[:, 1])):
            return values * np.nan
        fit = Separable(self.anatomy, self.bounds, Part(columns, curve, np.ones(len(curve))))
        # Exchanging terms may also change a share or a volume that is not linear.
        [error] = fit.improve(image, SWAP_STEPS * any(move.swapped))
        is_same = error <= len(curve) * (SAME_CURVE * np.var(curve * fit.roots) + ROUNDING)
        return image[0] if is_same else values * np.nan

    def _improvements(self, table: Floats, columns_of: Callable[[int], Floats]) -> Iterator[Floats]:
        """The table after each move that makes its last row less odd."""
        columns = columns_of(len(table) - 1)
        images = np.vstack([table[-1:], *(self._moved(table[-1:], move) for move in self.moves)])
        oddness, *hopes = self._oddness(images, columns)
        for move, hope in zip(self.moves, hopes, strict=True):
            if hope._replace(negative_amplitudes=0) < oddness:
                last = self._equivalent(table[-1], move, columns)
                if np.isfinite(last).all() and self._oddness(last[None], columns)[0] < oddness:
                    others = [
                        self._equivalent(each, move, columns_of(row)) for row, each in enumerate(table[:-1])
                    ]
                    yield np.array([*others, last])

    def _wrapped(self, table: Floats, columns: Floats) -> Floats:
        """With the last row's phases within half a turn of zero, and the others' as near to those."""
        phases, turns, wrapped = self.anatomy.phases, self._turns(table, columns), table.copy()
        lengths = self._values([phase.turn for phase in phases.values()], table)
        wrapped[:, list(phases)] -= (lengths * np.rint(turns - turns[:, -1:] + np.rint(turns[:, -1:]))).T
        return np.where(
            np.all((self.bounds[:, 0] <= wrapped) & (wrapped <= self.bounds[:, 1]), axis=0), wrapped, table
        )

    def applied(
        self,
        table: Floats,
        columns_of: Callable[[int], Floats],
        allows: Callable[[Floats], bool] | None = None,
    ) -> Floats:
        """The table with its last row made conventional, and the same changes made to every other row.

        `columns_of` gives the inputs on which a row's curve must stay the same.
        """

        def is_allowed(changed: Floats) -> bool:
            return bool(np.isfinite(changed).all()) and (allows is None or allows(changed))

        while (better := next(filter(is_allowed, self._improvements(table, columns_of)), None)) is not None:
            table = better
        wrapped = self._wrapped(table, columns_of(len(table) - 1))
        return wrapped if is_allowed(wrapped) else table
