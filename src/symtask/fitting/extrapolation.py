"""What a formula pays for how it may behave between its rows and beyond them."""

import math

import numpy as np

from symtask.arrays import Floats, Records
from symtask.expressions.intervals import enclose
from symtask.jit import kernel

# If it may have a pole or a hole among the inputs' ranges: so much, and so much a node.
RISK_NATS, RISK_NATS_PER_NODE = 5.0, 1.0
# Where errors are compared instead of nats, a risky formula's counts this many times.
RISK_FACTOR = 2.0
# If it runs wild just beyond the rows: up to so many nats, or this share of its error.
WILD_NATS, WILD_SHARE = 12.0, 0.15
# New rows may lie this share of a range beyond it, and further if the rows are few.
STRETCH, STRETCH_ROWS = 0.25, 8.0
TAME_GROWTH, WILD_GROWTH = 2.5, 40.0
# If it is absurd beside its rows, at other groups' inputs, or where the inputs' values meet in new ways.
SPIKE_NATS_PER_NODE = 2.5
# One new row in as many as there are falls past an end. A formula that breaks there must be this much better.
BREAKING_FACTOR = 1.5
# In sizes of the target, how far off is absurd: beside the rows; at the inputs that other groups have;
# where one input goes on for as far again; and where all are at an end, as a product of them honestly may be.
FAR_BESIDE, FAR_AMONG_GROUPS, FAR_BEYOND, FAR_IN_CORNERS = 2.5, 10.0, 30.0, 1000.0


@np.errstate(all="ignore")
def is_absurd(values: Floats, target: Floats, far: float) -> bool:
    """Whether any is undefined, or over `far` ranges of the target from its middle."""
    low, high = target.min(), target.max()
    limit = far * (high - low) if far < math.inf else far
    return not np.all(np.isfinite(values) & (np.abs(values - (low + high) / 2) <= limit))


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
