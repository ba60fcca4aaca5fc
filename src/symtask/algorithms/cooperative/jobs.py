"""One stretch of term search, as a pure function of the data."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.annealing import anneal
from symtask.algorithms.cooperative.features import Features, features_of
from symtask.algorithms.cooperative.fragment import CAPACITY, FRAGMENT
from symtask.algorithms.cooperative.grammar import Breeder
from symtask.algorithms.cooperative.population import ARCHIVE_DONORS, DESK, OWN_DONORS, PEER, Population
from symtask.algorithms.cooperative.projection import BASIS, Sample
from symtask.algorithms.cooperative.views import Surrogate
from symtask.algorithms.random_stream import new_stream
from symtask.arrays import Flags, Floats, Integers, Records
from symtask.expressions.evaluator import thread_scratch
from symtask.expressions.lanes import aligned, padded
from symtask.expressions.tree import Expr
from symtask.tasks.dataset import Dataset

# An explorer starts with this many walkers, and an epoch with this many jobs.
LANES = 4
_thread = threading.local()


class Temperament(NamedTuple):
    """The fields of a DESK that set how a view is searched."""

    least_price: float
    most_price: float
    daring: float
    factor_share: float
    ambition: float
    patience: int


class Guard(NamedTuple):
    """Where a view's terms must behave, in scaled features: the fields of a Sample."""

    box: Floats
    wider_box: Floats
    steps: Floats


class Parcel(NamedTuple):
    """What a job gets from other searches. A gift's or guest's `donor` is a place in `donors`."""

    guests: Records  # whole MODELs
    gifts: Records = np.zeros(0, FRAGMENT)
    donors: Sequence[int] = ()
    peers: Sequence[int] = ()
    peer_residuals: Sequence[Floats] = ()


class Outcome(NamedTuple):
    walkers: Records
    archive: Records
    credit: Floats
    for_peers: Records  # a FRAGMENT for each peer
    spent: int
    scored: int


class Lanes:
    """An explorer's walkers. A job takes the one that has waited longest, or a new one if all are out."""

    def __init__(self, walker: np.dtype[np.void]) -> None:
        self.blank = np.zeros(1, walker)
        self.waiting, self.out = [copy_records(self.blank) for _ in range(LANES)], 0

    def take(self) -> Records:
        self.out += 1
        return self.waiting.pop(0) if self.waiting else self.blank

    def put_back(self, walkers: Records) -> None:
        self.out -= 1
        self.waiting.append(walkers)


def _load_basis(surrogate: Surrogate, fastest_wave: float) -> Records:
    """The thread's BASIS, which is too large to allocate for each job, set to a view's problem."""
    if not hasattr(_thread, "bases"):
        _thread.bases = aligned(1, BASIS)
    basis, (free, rows) = _thread.bases[0], surrogate.free.shape
    basis["rows"], basis["free"], basis["fastest_wave"] = padded(rows), free, fastest_wave
    basis["spent"] = basis["scored"] = 0
    for vector, values in (
        (basis["weights"], surrogate.weights),
        (basis["levels"][:free], surrogate.free),
        (basis["residuals"][free], surrogate.residual),
    ):
        vector[..., :rows], vector[..., rows : padded(rows)] = values, 0.0
    basis["triangle"][:free, :free], basis["along"][:free] = np.eye(free), 0.0
    basis["observations"], basis["to_exponents"][:free, :free] = rows, surrogate.to_plain * surrogate.scale
    basis["free_parts"][:free], basis["unit"] = surrogate.along, surrogate.scale
    return _thread.bases


@dataclass(frozen=True)
class TermJob:
    source: int  # the dataset
    parts: tuple[Expr, ...]
    surrogate: Surrogate
    guard: Guard
    temperament: Temperament
    grammar: Records
    walkers: Records
    archive: Records
    parcel: Parcel
    seed: tuple[int, ...]
    work: int

    def __call__(self, datasets: Sequence[Dataset]) -> Outcome:
        return self.run(features_of(datasets[self.source]).with_parts(self.parts))

    def run(self, features: Features) -> Outcome:
        scratch = thread_scratch(CAPACITY)
        desk, peers = np.zeros(1, DESK), np.zeros(len(self.parcel.peer_residuals), PEER)
        for field, value in self.temperament._asdict().items():
            desk[field] = value
        for peer, residual in zip(peers["residual"], self.parcel.peer_residuals, strict=True):
            peer[: len(residual)] = residual
        own = OWN_DONORS + ARCHIVE_DONORS
        donors = np.zeros(own + len(self.parcel.gifts), FRAGMENT)
        donors[own:] = self.parcel.gifts
        population = Population(
            copy_records(self.walkers),
            copy_records(self.archive),
            copy_records(self.parcel.guests),
            np.zeros(len(self.parcel.donors)),
            peers,
            desk,
        )
        bases = _load_basis(self.surrogate, self.grammar["fastest_wave"][0])
        sample = Sample(features.sample(len(self.surrogate.weights)), *self.guard, scratch)
        breeder = Breeder(copy_records(self.grammar), features.probe, donors, new_stream(*self.seed), scratch)
        anneal(bases, sample, breeder, population, self.work)
        counts = int(bases["spent"][0]), int(bases["scored"][0])
        return Outcome(
            population.walkers, population.archive, population.credit, peers["best"].copy(), *counts
        )


def merge_records(ours: Records, theirs: Records, field: str) -> Records:
    """In each place, the record with the lower field. Jobs may still hold `ours`, so it is not changed."""
    better = theirs[field] < ours[field]
    if not better.any():
        return ours
    merged = copy_records(ours)
    merged.view(np.uint8).reshape(len(ours), -1)[better] = theirs.view(np.uint8).reshape(len(ours), -1)[
        better
    ]
    return merged


def pick_records(records: Records, places: Flags | Integers) -> Records:
    return records.view(np.uint8).reshape(-1, records.itemsize)[places].ravel().view(records.dtype)


def copy_records(records: Records) -> Records:
    """As bytes: NumPy copies nested records field by field, a hundred times slower."""
    return records.view(np.uint8).copy().view(records.dtype)
