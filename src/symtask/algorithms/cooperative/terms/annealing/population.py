"""The records that the term search works on."""

from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.terms.annealing.sums import MODEL
from symtask.algorithms.cooperative.variation.postfix_buffer import FRAGMENT
from symtask.arrays import Floats, Records
from symtask.jit import inner

# The first donors are the walker's own terms and some from the archive; other searches give the rest.
OWN_DONORS, ARCHIVE_DONORS = 6, 6

# A walker minimises log(error) plus its `fare`, up to a size of `cap`.
WALKER = np.dtype(
    [
        ("model", MODEL),
        ("cost", np.float64),
        ("record", np.float64),
        ("price", np.float64),
        ("heat", np.float64),
        ("cap", np.int64),
        ("stalled", np.int64),
    ],
    align=True,
)
WORKSPACE = np.dtype(
    [
        ("base", MODEL),
        ("trial", MODEL),
        ("winner", MODEL),
        ("child", FRAGMENT),
        ("finalists", FRAGMENT, 3),
        ("promise", np.float64, 3),
        ("winning_cost", np.float64),
        ("least_price", np.float64),
        ("most_price", np.float64),
        ("daring", np.float64),  # the share of risky candidates that get scored
        ("factor_share", np.float64),  # the share of new terms that are log(abs(...))
        ("ambition", np.float64),  # the share of restarts that may grow past MODEST_SIZE
        ("patience", np.int64),
    ],
    align=True,
)


class Population(NamedTuple):
    walkers: Records
    archive: Records  # MODELs, by size
    guests: Records  # MODELs from other tasks, to try as they are
    credit: Floats  # by donor: how much its pieces improved the archive
    workspace: Records  # one WORKSPACE


@inner
def best_within(archive: Records, size: int) -> int:
    best = 1
    for other in range(2, min(size + 1, len(archive))):
        if archive[other].error < archive[best].error:
            best = other
    return best
