"""One stretch of term search, as a pure function of the data."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.features import Features, features_of
from symtask.algorithms.cooperative.records import copy_records
from symtask.algorithms.cooperative.terms.annealing.population import (
    ARCHIVE_DONORS,
    OWN_DONORS,
    WORKSPACE,
    Population,
)
from symtask.algorithms.cooperative.terms.annealing.projection import BASIS, Sample
from symtask.algorithms.cooperative.terms.annealing.walk import anneal
from symtask.algorithms.cooperative.terms.views import Surrogate
from symtask.algorithms.cooperative.variation.grammar import Breeder
from symtask.algorithms.cooperative.variation.postfix_buffer import CAPACITY, FRAGMENT
from symtask.algorithms.random_stream import new_stream
from symtask.arrays import Floats, Records
from symtask.data.tasks.dataset import Dataset
from symtask.expressions.evaluator import thread_scratch
from symtask.expressions.lanes import aligned, padded
from symtask.expressions.tree import Expr

_thread = threading.local()


class Temperament(NamedTuple):
    """The fields of a WORKSPACE that set how a view is searched."""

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


class Outcome(NamedTuple):
    walkers: Records
    archive: Records
    credit: Floats
    spent: int
    scored: int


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
        workspace = np.zeros(1, WORKSPACE)
        for field, value in self.temperament._asdict().items():
            workspace[field] = value
        own = OWN_DONORS + ARCHIVE_DONORS
        donors = np.zeros(own + len(self.parcel.gifts), FRAGMENT)
        donors[own:] = self.parcel.gifts
        population = Population(
            copy_records(self.walkers),
            copy_records(self.archive),
            copy_records(self.parcel.guests),
            np.zeros(len(self.parcel.donors)),
            workspace,
        )
        bases = _load_basis(self.surrogate, self.grammar["fastest_wave"][0])
        sample = Sample(features.sample(len(self.surrogate.weights)), *self.guard, scratch)
        breeder = Breeder(copy_records(self.grammar), features.probe, donors, new_stream(*self.seed), scratch)
        anneal(bases, sample, breeder, population, self.work)
        counts = int(bases["spent"][0]), int(bases["scored"][0])
        return Outcome(population.walkers, population.archive, population.credit, *counts)
