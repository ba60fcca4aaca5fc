"""The search of one view of one task, between epochs."""

import math

import numpy as np

from symtask.algorithms.cooperative.features import Features
from symtask.algorithms.cooperative.objective import Working
from symtask.algorithms.cooperative.records import Walkers, merge_records
from symtask.algorithms.cooperative.terms.annealing.population import WALKER
from symtask.algorithms.cooperative.terms.annealing.projection import EXACT
from symtask.algorithms.cooperative.terms.annealing.sums import MODEL
from symtask.algorithms.cooperative.terms.annealing.surrogate_cost import FACTOR_NATS, NATS_PER_NODE
from symtask.algorithms.cooperative.terms.jobs import Guard, Outcome, Parcel, Temperament, TermJob
from symtask.algorithms.cooperative.terms.views import PLAIN, PRODUCT, TRANSFORMS, Surrogate, lift, values_on
from symtask.algorithms.cooperative.variation.postfix_buffer import NO_DONOR
from symtask.arrays import Integers, Record, Records
from symtask.expressions.evaluator import BLOCK
from symtask.expressions.tree import Expr
from symtask.fitting.constraints import ConstraintChecker
from symtask.fitting.extrapolation import stretched


def _guard(features: Features, surrogate: Surrogate, checker: ConstraintChecker | None) -> Guard:
    box, steps, view = features.box, np.zeros((len(features.names), 0)), surrogate.view
    if checker:
        box = features.of(checker.box)
        transform = TRANSFORMS[view.kind]
        if checker.directions and view.kind != PRODUCT:
            ends = checker.steps(BLOCK // 2)
            steps = features.of(
                np.hstack(ends if surrogate.unit * (transform.power or 1) > 0 else ends[::-1])
            )
    box = np.ascontiguousarray(box / features.scales[:, None])
    return Guard(
        box,
        stretched(box, features.origins / features.scales, features.rows),
        np.ascontiguousarray(steps / features.scales[:, None]),
    )


class Annealer:
    def __init__(
        self,
        features: Features,
        working: Working,
        surrogate: Surrogate,
        max_size: int,
        checker: ConstraintChecker | None,
    ) -> None:
        self.guard = _guard(features, surrogate, checker)
        self.features, self.working, self.surrogate, self.view = features, working, surrogate, surrogate.view
        self.rows = len(surrogate.weights)
        self.archive = np.zeros(max_size + 1, MODEL)
        self.archive["error"], self.archive["donor"], self.archive["size"] = np.inf, NO_DONOR, 1
        left = max(EXACT, float(surrogate.residual @ surrogate.residual)) * (1 + 2 / self.rows)
        self.archive["error"][1], self.archive["nats"][1] = left, FACTOR_NATS * len(surrogate.logged)
        self.archive["cost"] = self.rows / 2 * np.log(self.archive["error"]) + self.archive["nats"]
        self.walkers = Walkers(WALKER)
        self.spent = 0
        self.virtual_time = 0.0  # work done, over the share that it was due
        self.nats = math.inf  # roughly, of the best model as a formula for y
        self.unexplained = 1.0
        self.rated_error = math.inf

    @property
    def temperament(self) -> Temperament:
        least = max(0.002 if self.view.wide else 0.02, min(0.5 * NATS_PER_NODE / self.rows, 0.15))
        most = max(0.05 if self.view.wide else 0.4, 3 * least)
        factor_share = 0.75 if self.view.kind == PRODUCT else 0.0
        if self.view.wide:
            return Temperament(least, most, 0.1, factor_share, ambition=1.0, patience=150)
        return Temperament(least, most, 0.5, factor_share, ambition=0.15, patience=60)

    def job(self, source: int, grammar: Records, parcel: Parcel, seed: tuple[int, ...], work: int) -> TermJob:
        """`source` is the place of the task's dataset."""
        return TermJob(
            source,
            tuple(self.features.parts.values()),
            self.surrogate,
            self.guard,
            self.temperament,
            grammar,
            self.walkers.take(),
            self.archive,
            parcel,
            seed,
            work,
        )

    def absorb(self, outcome: Outcome) -> None:
        self.walkers.put_back(outcome.walkers)
        self.spent += outcome.spent
        self.archive = merge_records(self.archive, outcome.archive, "cost")

    def front(self, gain: float = 0.0) -> Integers:
        """The sizes whose model has less error than all smaller ones, by at least the share `gain`."""
        sizes, least = [], math.inf
        for model_size, error in enumerate(self.archive["error"].tolist()):
            if error < least * (1 - gain):
                sizes.append(model_size)
                least = error
        return np.array(sizes)

    def best_at(self, parsimony: float) -> Record:
        """The model that describes the rows best, if its own description counts so many times."""
        return self.archive[np.argmin(self.archive["cost"] + (parsimony - 1) * self.archive["nats"])]

    @property
    def best(self) -> Record:
        return self.archive[np.argmin(self.archive["cost"])]

    def favourites(self) -> list[Record]:
        """The best model, and a shorter one in case the rough measure flatters it."""
        return list({int(model["size"]): model for model in (self.best, self.best_at(2.0))}.values())

    def formula(self, model: Record) -> Expr:
        return lift(self.features, self.surrogate, model)

    def likely_size(self, model: Record) -> int:
        """About the size that a model will have as a formula for y."""
        own = self.likely_nats(model) / NATS_PER_NODE if self.view.kind == PRODUCT else model["size"]
        return int(max(own, model["size"]) + self.lifting_size)

    def likely_nats(self, model: Record) -> float:
        return float(model["nats"] + NATS_PER_NODE * self.lifting_size)

    @property
    def lifting_size(self) -> int:
        return int(self.view.kind != PLAIN)

    @np.errstate(all="ignore")
    def left_by(self, expr: Expr) -> float:
        """The share of y's variance on the wide sample that a formula does not explain."""
        unit = np.max(np.abs(self.working.target)) or 1.0
        y, weights = self.working.target / unit, self.working.weights
        residual = (y - values_on(self.features, expr, len(y)) / unit) * np.sqrt(weights)
        share = float(residual @ residual / (weights @ (y - np.average(y, weights=weights)) ** 2))
        return max(share, EXACT) if share < math.inf else math.inf

    def rate(self) -> None:
        """Measure the best model on y itself, if it has changed enough to matter."""
        best = self.best
        if best["error"] < 0.98 * self.rated_error:
            expr = self.formula(best)
            self.rated_error = best["error"]
            self.unexplained = self.left_by(expr)
            self.nats = 0.5 * len(self.working.target) * math.log(self.unexplained) + self.likely_nats(best)
