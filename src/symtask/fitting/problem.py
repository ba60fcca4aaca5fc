"""One task's rows, ready for fitting whole formulas to them and measuring the result."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symtask.arrays import Floats, Integers, Records
from symtask.expressions.intervals import enclose
from symtask.expressions.lanes import lay_out
from symtask.expressions.operators import CONSTANT, POW
from symtask.expressions.postfix import decode, encode
from symtask.expressions.tree import Expr, Symbol, size
from symtask.fitting.description import (
    RISK_NATS,
    RISK_NATS_PER_ROW,
    constants_nats,
    residual_nats,
    rounding_step,
    structure_nats,
)
from symtask.fitting.solver import Rows, new_fit, solve

# Relative errors below this are the arithmetic's own.
ROUNDING_ERROR = 2e-14


@dataclass(frozen=True)
class Fitted:
    """A formula with its constants at their best."""

    code: Records
    names: Sequence[str]
    slots: Integers  # the nodes that hold fitted constants
    curvature: Floats  # the Jacobian's Gram matrix
    error: float  # weighted sum of squares, in units of the target's scale
    variance: float  # of the noise, in the same units
    risky: bool
    nats: float

    @cached_property
    def expr(self) -> Expr:
        return decode(self.code, [Symbol(name) for name in self.names])

    @cached_property
    def size(self) -> int:
        return size(self.expr)

    @property
    def values(self) -> Floats:
        return np.array(self.code["value"][self.slots])


def free_slots(code: Records) -> Integers:
    """Every number is fitted, except 1, -1, and exponents that are whole or half."""
    values, is_exponent = code["value"], np.append(code["op"][1:] == POW, False)
    plain = (np.abs(values) == 1) | (is_exponent & (values % 0.5 == 0))
    return np.flatnonzero((code["op"] == CONSTANT) & ~plain)


def stack_rows(columns: Floats, target: Floats, weights: Floats, starts: Sequence[int]) -> Rows:
    sheet = lay_out(np.stack([target, weights]))
    sheet[1, len(target) :] = 0
    return Rows(lay_out(columns), sheet[0], sheet[1], np.array(starts, np.int64))


class Problem:
    def __init__(
        self,
        names: Sequence[str],
        columns: Floats,
        target: Floats,
        weights: Floats,
        count: float,
        box: Floats,
    ) -> None:
        """`weights` multiply the squared residuals, and the rows amount to `count` observations."""
        self.names, self.count, self.box = names, count, box
        weights = weights * (count / weights.sum())
        largest = float(np.max(np.abs(target))) or 1.0
        self.scale = largest * math.sqrt(np.average((target / largest) ** 2, weights=weights)) or 1.0
        self.rows = stack_rows(columns, target, np.sqrt(weights) / self.scale, [0, len(target)])
        self.rounding_variance = (rounding_step(target) / self.scale) ** 2 / 12

    def fit(self, expr: Expr, tries: int = 40) -> Fitted | None:
        """None if the formula is not finite on every row, or leaves no row to spare."""
        code = encode(expr, self.names)
        return self.fit_code(code, free_slots(code), tries)

    def fit_code(self, code: Records, slots: Integers, tries: int) -> Fitted | None:
        constants = len(slots)
        code["index"][slots] = np.arange(constants)
        fit = new_fit(1, constants, len(code))
        fit.values[:] = code["value"][slots]
        error = solve(code, constants, self.rows, fit, tries, min(0.02 / self.count, 1e-5))
        spare = self.count - constants
        if error == math.inf or (spare < 1 and len(code) > 1) or not np.isfinite(code["value"]).all():
            return None
        upper = fit.grams[0, :constants, :constants]
        curvature = upper + np.triu(upper, 1).T
        # A formula cannot earn credit for matching digits that the data do not have.
        variance = max(error / max(spare, 1), ROUNDING_ERROR**2, self.rounding_variance / 100)
        risky = not enclose(code, self.box, np.empty((len(code), 3)))
        nats = (
            residual_nats(error, self.count, variance)
            + constants_nats(curvature / variance, fit.values[0])
            + structure_nats(code, len(self.names))
            + risky * (RISK_NATS + RISK_NATS_PER_ROW * self.count)
        )
        return Fitted(code, self.names, slots, curvature, error, variance, risky, nats)

    def is_exact(self, fitted: Fitted) -> bool:
        """Whether only rounding is left, with enough rows to spare that this is no accident."""
        rounding = 1.2 * self.rounding_variance if self.rounding_variance < 1e-12 else 0.0
        spare = self.count - len(fitted.slots)
        return spare >= min(4, self.count - 1) and fitted.error <= self.count * max(1e-25, rounding)
