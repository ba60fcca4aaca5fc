"""Description length, in nats: the one measure that ranks formulas of different sizes and kinds."""

import math

import numpy as np

from symtask.arrays import Floats, Records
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
RISK_NATS, RISK_NATS_PER_NODE = 4.0, 1.0


@kernel
def structure_nats(code: Records, inputs: int) -> float:
    """A code for the nodes, in which sums and products are the expected thing."""
    nats = 0.0
    for node in code:
        if node.op == VARIABLE:
            nats += 0.8 + math.log(inputs)
        elif node.op <= LAST_LEAF:
            nats += 1.6 if node.op == CONSTANT and node.index == FIXED else 1.0
        elif node.op in (ADD, SUB, MUL):
            nats += 0.8
        elif node.op in (SIN, COS, TAN):
            nats += 4.0  # a wave can follow almost any few points
        else:
            nats += 1.5 if node.op in (DIV, POW) else 2.2 if node.op == SQUARE else 3.0
    return nats


def constants_nats(information: Floats, values: Floats) -> float:
    """What it costs to state constants as precisely as the data fix them (Laplace's approximation)."""
    widths = PRIOR_WIDTH * np.abs(values)
    scaled = np.nan_to_num(information * widths * widths[:, None], posinf=1e100, neginf=-1e100)
    # Rounding can leave a direction that the data hardly fix with no cost at all, or with less.
    scaled[np.diag_indices_from(scaled)] *= 1 + 1e-12
    return 0.5 * float(np.linalg.slogdet(np.eye(len(values)) + scaled)[1])


def residual_nats(error: float, rows: float, variance: float) -> float:
    return 0.5 * (rows * math.log(variance) + error / variance)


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
