"""Whether noise is additive, or relative to the prediction down to some knee: one rule for tasks and laws.

A knee is a share of the target's root mean square. At an infinite one, the noise is additive.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from symtask.arrays import Floats

# Additive noise is the safer guess, since it neglects no large value. So relative noise must gain some nats,
# and at each of these knees so many more a row.
RELATIVE_NATS, NATS_PER_ROW = 3.0, {1e-3: 1.0, 0.02: 0.7, 0.1: 0.5, 0.3: 0.3, 1.0: 0.05}
KNEES = (1.0, 0.3, 0.1, 0.02, *(10.0**-power for power in range(3, 60, 2)))


def shape_nats(knee: float, observations: float) -> float:
    per_row = np.interp(math.log(knee), np.log([*NATS_PER_ROW]), [*NATS_PER_ROW.values()])
    return RELATIVE_NATS + float(per_row) * observations if knee < math.inf else 0.0


def knees_for(shares: Floats) -> Sequence[float]:
    """A knee far below every value would gain only on rows that are exactly 0."""
    least = np.abs(shares[shares != 0]).min(initial=1)
    return KNEES[: max(4, 1 + sum(knee > least for knee in KNEES))]


def best_shape[Fit](
    additive: Fit,
    knees: Sequence[float],
    refit: Callable[[Fit, float], Fit],
    nats: Callable[[Fit], float],
    observations: float,
) -> Fit:
    """Lowers the knee, each time from the last fit, while that helps. `nats` leaves out the shape's price."""
    best, least, last, before = additive, nats(additive), additive, math.inf
    for knee in knees:
        last = refit(last, knee)
        if not nats(last) < before:
            break
        before = nats(last)
        if (priced := before + shape_nats(knee, observations)) < least:
            best, least = last, priced
    return best
