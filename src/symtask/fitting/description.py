"""Description length, in nats: the one measure that ranks formulas of different sizes and kinds."""

import math

import numpy as np

from symtask.arrays import Floats, Records
from symtask.expressions.intervals import enclose
from symtask.expressions.operators import (
    ADD,
    CONSTANT,
    COS,
    DIV,
    LAST_LEAF,
    MUL,
    POW,
    SIN,
    SQUARE,
    SUB,
    TAN,
    VARIABLE,
)
from symtask.expressions.postfix import FIXED
from symtask.jit import kernel

# A fitted constant's prior is this many times as wide as the constant is large, whatever its units.
PRIOR_WIDTH = 2.0
# What a formula pays if it may have a pole or a hole among the inputs' ranges: so much, and so much a node.
RISK_NATS, RISK_NATS_PER_NODE = 5.0, 1.0
# New rows may lie this share of a range beyond it, and further if the rows are few. A formula whose
# range then grows by more than a tame factor pays up to so many nats: it settles a choice among equals.
STRETCH, STRETCH_ROWS = 0.25, 8.0
TAME_GROWTH, WILD_GROWTH, WILD_NATS = 2.5, 40.0, 12.0


@kernel
def structure_nats(code: Records, inputs: int) -> float:
    """A code for the nodes, in which sums and products are the expected thing."""
    nats, run = 0.0, 1
    for i, node in enumerate(code):
        if node.op == VARIABLE:
            # Inputs added one after another are a set, whose order need not be stated.
            run = run + 1 if i + 1 < len(code) and code[i + 1].op in (ADD, SUB) else 1
            nats += 0.4 + 0.85 * math.log(max(inputs / run, 1.0))
        elif node.op <= LAST_LEAF:
            nats += 1.3 if node.op == CONSTANT and node.index == FIXED else 0.7
        elif node.op in (ADD, SUB, MUL):
            nats += 0.5
        elif node.op in (SIN, COS, TAN):
            nats += 3.8  # a wave can follow almost any few points
        else:
            nats += 1.2 if node.op in (DIV, POW) else 1.8 if node.op == SQUARE else 2.5
    return nats


def stretched(box: Floats, origins: Floats, rows: int) -> Floats:
    return widened(box, origins, min(STRETCH + STRETCH_ROWS / rows, 1.0))


def widened(box: Floats, origins: Floats, stretch: float) -> Floats:
    """Ranges that reach somewhat further each way, but not to zero if they stay on one side of it.

    That is the input's own zero. One that is counted from an origin can well fall below that.
    """
    low, high = box.T + origins
    reach = stretch * np.ptp(box, axis=1)
    lows = np.where(low >= 0, np.maximum(low - reach, low / (1 + 2 * stretch)), low - reach)
    highs = np.where(high <= 0, np.minimum(high + reach, high / (1 + 2 * stretch)), high + reach)
    return np.stack([lows, highs], axis=1) - origins[:, None]


@kernel
def wildness(code: Records, box: Floats, wider: Floats, bounds: Floats) -> float:
    """From 0 to 1: how much faster than a line the code's range grows, from the box to the wider one."""
    last = len(code) - 1
    if not enclose(code, box, bounds):
        return 1.0
    span = bounds[last, 1] - bounds[last, 0]
    if not enclose(code, wider, bounds):
        return 1.0
    growth = (bounds[last, 1] - bounds[last, 0]) / span if span > 0 else 1.0
    return min(max(math.log(growth / TAME_GROWTH) / math.log(WILD_GROWTH / TAME_GROWTH), 0.0), 1.0)


def constants_nats(information: Floats, values: Floats) -> float:
    """What it costs to state constants as precisely as the data fix them (Laplace's approximation)."""
    widths = PRIOR_WIDTH * np.abs(values)
    scaled = np.nan_to_num(information * widths * widths[:, None], posinf=1e100, neginf=-1e100)
    # Rounding can leave a direction that the data hardly fix with no cost at all, or with less.
    scaled[np.diag_indices_from(scaled)] *= 1 + 1e-12
    return 0.5 * float(np.linalg.slogdet(np.eye(len(values)) + scaled)[1])


def residual_nats(error: float, rows: float, variance: float) -> float:
    return 0.5 * (rows * math.log(variance) + error / variance)


def heavy_tail_gain(residuals: Floats) -> float:
    """Nats a row by which Student's t with 4 degrees beats the normal, on residuals of mean square 1."""
    variance, squares = 0.5, residuals**2
    for _ in range(4):
        weights = 5 / (4 + squares / variance)
        squares = (residuals - weights @ residuals / weights.sum()) ** 2
        variance = float(weights @ squares / weights.sum())
    student = (
        0.5 * math.log(variance) - math.log(3 / 8) + 2.5 * float(np.mean(np.log1p(squares / (4 * variance))))
    )
    return max(0.5 * math.log(2 * math.pi * math.e) - student, 0.0)


def rounding_step(values: Floats) -> float:
    """The last decimal place that the values were written to; 0 if they use a double's full precision."""
    values = values[:: max(1, len(values) // 500)]
    largest = float(np.max(np.abs(values)))
    if not 1e-200 < largest < 1e200:
        return 0.0
    for digits in range(13):
        step = 10.0 ** (math.floor(math.log10(largest)) - digits)
        if np.all(np.abs(values / step - np.rint(values / step)) < 1e-15 * 10**digits * 20):
            return step
    return 0.0
