"""The shape that the user asks for: mending a formula that nearly has it, and proving that it does."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from symtask.arrays import Floats
from symtask.data.tasks.dataset import Dataset
from symtask.expressions.algebra.proofs import holds_everywhere, slope_range
from symtask.expressions.operators import ADD, DIV, MUL, SUB
from symtask.expressions.postfix import encode
from symtask.expressions.program import Program
from symtask.expressions.tree import Call, Expr, Number, Symbol, call, postorder, substitute

PROBES = 1024
# Anchors hold to this share of the target's size, which allows for the rounding of the arithmetic.
ANCHOR_TOLERANCE = 1e-9


class Anchor(NamedTuple):
    """The prediction where some inputs have these values, whatever the others are."""

    inputs: Mapping[str, float]
    value: float


@dataclass(frozen=True)
class Constraints:
    """They hold over the inputs' ranges in training, widened to take in `ranges`."""

    directions: Mapping[str, float] = field(default_factory=dict)  # 1 never falls, -1 never rises
    low: float = -math.inf
    high: float = math.inf
    anchors: tuple[Anchor, ...] = ()  # all on the same inputs
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    nestings: frozenset[tuple[int, int]] = frozenset()  # banned: an operator, and one anywhere inside it

    def with_anchor_rows(self, dataset: Dataset) -> Dataset:
        """The dataset with some rows at each anchor, which lead the search and the solver to it."""
        copies = max(3, dataset.rows // 8) * len(self.anchors)
        if not copies:
            return dataset
        rows = np.concatenate(
            [np.arange(dataset.rows), np.random.default_rng(0).integers(dataset.rows, size=copies)]
        )
        extended = replace(dataset.subset(rows), anchors=np.arange(len(rows)) >= dataset.rows)
        for number, anchor in enumerate(self.anchors):
            added = slice(dataset.rows + number, None, len(self.anchors))
            extended.target[added] = anchor.value
            for name, value in anchor.inputs.items():
                extended.columns[dataset.inputs.index(name), added] = value
        return extended


class ConstraintChecker:
    """The constraints over some tasks' ranges. Formulas are in the user's names."""

    def __init__(self, constraints: Constraints, box: Mapping[str, Sequence[float]], size: float) -> None:
        """`box` has each input's least and greatest value, and `size` is the target's."""
        self.constraints, self.size = constraints, size
        self.names, self.box = list(box), np.array(list(box.values()), float).reshape(-1, 2)
        self.directions = {
            self.names.index(name): sign
            for name, sign in constraints.directions.items()
            if name in self.names
        }

    @classmethod
    def over(cls, constraints: Constraints, datasets: Sequence[Dataset]) -> ConstraintChecker:
        size = max(float(np.abs(each.target).max()) for each in datasets) or 1.0
        firsts = {
            name: line[[0, 0]] for name, line in zip(datasets[0].inputs, datasets[0].columns, strict=True)
        }
        return cls(constraints, firsts, size).widened(datasets)

    def widened(self, datasets: Sequence[Dataset]) -> ConstraintChecker:
        ends = {
            name: [*pair, *self.constraints.ranges.get(name, ())]
            for name, pair in zip(self.names, self.box.tolist(), strict=True)
        }
        for dataset in datasets:
            for name, line in zip(dataset.inputs, dataset.columns, strict=True):
                ends[name] += [line.min(), line.max()]
        finite = {name: list(filter(math.isfinite, values)) for name, values in ends.items()}
        box = {name: (min(values), max(values)) for name, values in finite.items()}
        return ConstraintChecker(self.constraints, box, self.size)

    @cached_property
    def probes(self) -> Floats:
        """Rows all over the box, many of them on its faces."""
        shares = np.clip(np.random.default_rng(0).uniform(-0.15, 1.15, (len(self.names), PROBES)), 0, 1)
        return np.asarray(
            np.clip(
                self.box[:, :1] + shares * np.ptp(self.box, axis=1)[:, None], self.box[:, :1], self.box[:, 1:]
            )
        )

    def steps(self, pairs: int) -> tuple[Floats, Floats]:
        """Pairs of rows, a little way apart along one input, between which the prediction must not fall."""
        lower, upper = self.probes[:, :pairs].copy(), self.probes[:, :pairs].copy()
        for number, (column, sign) in enumerate(self.directions.items()):
            rows, step = slice(number, None, len(self.directions)), sign * np.ptp(self.box[column]) / 200
            for line, change in ((lower[column], -step), (upper[column], step)):
                line[rows] = np.clip(line[rows] + change, *self.box[column])
        return lower, upper

    def values(self, expr: Expr, columns: Floats) -> Floats:
        program = Program((expr,))
        return np.asarray(program.evaluate(columns[[self.names.index(name) for name in program.inputs]])[0])

    def _at(self, expr: Expr, anchor: Anchor) -> Expr:
        return substitute(expr, {name: Number(value) for name, value in anchor.inputs.items()})

    def _meets(self, expr: Expr, anchor: Anchor) -> bool:
        misses = np.abs(self.values(self._at(expr, anchor), self.probes) - anchor.value)
        return bool(np.all(misses <= ANCHOR_TOLERANCE * self.size))

    def _anchored(self, expr: Expr, tidy: Callable[[Expr], Expr]) -> Expr:
        """Less the polynomial through its misses at the anchors (Lagrange's)."""
        anchors, mended = self.constraints.anchors, expr
        for anchor in anchors:
            correction = tidy(call(SUB, self._at(expr, anchor), Number(anchor.value)))
            for other in anchors:
                for name in [name for name, value in other.inputs.items() if value != anchor.inputs[name]][
                    :1
                ]:
                    distance = call(SUB, Symbol(name), Number(other.inputs[name]))
                    correction = call(
                        DIV, call(MUL, correction, distance), Number(anchor.inputs[name] - other.inputs[name])
                    )
            mended = call(SUB, mended, correction)
        return tidy(mended)

    def _squeezed(self, expr: Expr, tidy: Callable[[Expr], Expr]) -> Expr:
        """Scaled towards its tame end, or its anchor, until it is a little within the bounds."""
        rules, values = self.constraints, self.values(expr, self.probes)
        least, most = float(values.min()), float(values.max())
        if not least < most:
            return Number(min(max(least, rules.low), rules.high)) if least == most else expr
        margin = 1e-3 * min(most - least, rules.high - rules.low)
        low = rules.low + margin if least < rules.low else least
        high = rules.high - margin if most > rules.high else most
        if (low, high) == (least, most) or not low < high:
            return expr
        factor, offset = (high - low) / (most - least), (low * most - high * least) / (most - least)
        for anchor in rules.anchors[:1]:
            ends = (
                (new - anchor.value) / (old - anchor.value)
                for new, old in ((low, least), (high, most))
                if new != old != anchor.value
            )
            factor = min(ends, default=1.0)
            offset = anchor.value * (1 - factor)
        return tidy(
            call(ADD, call(MUL, Number(float(f"{factor:.6g}")), expr), Number(float(f"{offset:.6g}")))
        )

    @np.errstate(all="ignore")
    def mended(self, expr: Expr, tidy: Callable[[Expr], Expr]) -> Expr | None:
        """The formula, or a slightly changed one, that is proved to meet the constraints."""
        for change in (self._anchored, self._squeezed, self._anchored):
            if change == self._squeezed or not all(
                self._meets(expr, anchor) for anchor in self.constraints.anchors
            ):
                expr = change(expr, tidy)
        return expr if self.accepts(expr) else None

    @np.errstate(all="ignore")
    def accepts(self, expr: Expr) -> bool:
        rules = self.constraints
        for outer in postorder(expr) if rules.nestings else ():
            inside = (
                (node for arg in outer.args for node in postorder(arg)) if isinstance(outer, Call) else ()
            )
            if any(isinstance(node, Call) and (outer[0], node.op) in rules.nestings for node in inside):
                return False
        # Trying some rows refutes most formulas far sooner than a proof fails.
        lower, upper = (self.values(expr, rows) for rows in self.steps(PROBES))
        if not np.all((rules.low <= lower) & (lower <= upper + 1e-12 * self.size) & (lower <= rules.high)):
            return False
        code = encode(expr, self.names)

        def is_bounded(bounds: Floats) -> bool:
            return bool(rules.low <= bounds[-1, 0] and bounds[-1, 1] <= rules.high)

        def is_monotone(bounds: Floats) -> bool:
            slopes = ((sign, slope_range(code, bounds, column)) for column, sign in self.directions.items())
            return all(sign * low >= 0 and sign * high >= 0 for sign, (low, high) in slopes)

        claims = (is_bounded, is_monotone) if self.directions else (is_bounded,)
        anchored = all(self._meets(expr, anchor) for anchor in rules.anchors)
        return anchored and all(holds_everywhere(code, self.box, claim) for claim in claims)
