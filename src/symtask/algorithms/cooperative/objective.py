"""What one task's formulas are fitted to: its target, its loss, and any rows set aside as gross errors."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.features import Features, features_of
from symtask.arrays import Floats, Integers
from symtask.data.tasks.dataset import Dataset
from symtask.expressions.lanes import lay_out
from symtask.expressions.operators import ADD
from symtask.expressions.tree import Expr, Number, call
from symtask.fitting.constants.rounding import each_without_a_constant
from symtask.fitting.gross_errors.outliers import (
    LEAST_ROWS,
    MOST_SHARE,
    are_typos,
    gross_errors,
    local_suspects,
)
from symtask.fitting.losses import Logistic, Loss, Proportional, loss_for
from symtask.fitting.noise_shape import best_shape, knees_for, shape_nats
from symtask.fitting.problem import Fitted, Problem

# Noisy data need many rows to tell formulas apart; precise data need few, and those are quicker.
WIDE, NARROW = 1024, 192
STEP_SHARE = 0.1  # of the target's range
MOST_RIVALS = 8


class Working(NamedTuple):
    """A least-squares problem on the wide sample that stands in for the loss."""

    target: Floats
    weights: Floats
    noise: float = 0.0  # in the target, if that is known


@dataclass(frozen=True, eq=False)
class Objective:
    features: Features
    dataset: Dataset
    relatives: Sequence[Dataset]  # other groups, whose rows may bear out its own
    target: Floats
    option: str  # the user's `loss`
    loss: Loss | None
    outliers: Integers = field(default_factory=lambda: np.zeros(0, np.int64))

    @classmethod
    def of(cls, dataset: Dataset, relatives: Sequence[Dataset], option: str, label: int | None) -> Objective:
        """With a `label`, the objective is to tell that class from the others."""
        y, count, features = dataset.target, dataset.observations, features_of(dataset)
        if label is None:
            return cls(features, dataset, relatives, y, option, loss_for(option, y, y - np.median(y)))
        # Half a row of doubt for each side keeps the constants finite when the classes separate.
        is_label = y == label
        share = float(np.average(is_label, weights=dataset.importance))
        chances = np.where(is_label, 1 - 0.5 / (share * count + 1), 0.5 / ((1 - share) * count + 1))
        return cls(features, dataset, relatives, chances, "logistic", Logistic())

    @property
    def count(self) -> float:
        return self.dataset.observations

    @cached_property
    def weights(self) -> Floats:
        return self.dataset.importance

    @property
    def classifies(self) -> bool:
        return isinstance(self.loss, Logistic)

    @cached_property
    def kept(self) -> Working:
        """All rows, with the outliers made harmless."""
        if not len(self.outliers):
            return Working(self.target, self.weights)
        target, weights = self.target.copy(), self.weights.copy()
        target[self.outliers], weights[self.outliers] = np.median(target), 0.0
        return Working(target, weights)

    def _problem(self, rows: Integers | slice, columns: Floats) -> Problem:
        target, weights = self.kept.target[rows], self.kept.weights[rows]
        count = self.count * np.count_nonzero(weights) / len(self.target)
        return Problem(
            self.features.names,
            columns,
            self.features.box,
            self.features.origins,
            target,
            weights * (count / weights.sum()),
            self.loss,
        )

    @cached_property
    def tidy_problem(self) -> Problem:
        return self._problem(self.features.order, self.features.tidy_columns)

    @cached_property
    def whole_problem(self) -> Problem:
        is_small = len(self.features.order) == len(self.target)
        return self.tidy_problem if is_small else self._problem(slice(None), self.features.whole_columns)

    @cached_property
    def other_groups(self) -> tuple[Floats, Floats] | None:
        """Some of their rows, and the targets of all. A group's next row may well be like one of those."""
        if not (self.dataset.grouped and self.relatives):
            return None
        columns = np.hstack([each.columns[:, :: 1 + each.rows // 64] for each in self.relatives])
        targets = np.concatenate([each.target for each in (self.dataset, *self.relatives)])
        return lay_out(self.features.of(columns)), targets

    @cached_property
    def constant(self) -> Fitted:
        target, weights, _ = self.kept
        mean = float(np.average(target, weights=weights) if np.ptp(target) else target[0])
        fitted = self.tidy_problem.fit(Number(math.log(mean / (1 - mean)) if self.classifies else mean))
        assert fitted is not None
        return fitted

    @np.errstate(all="ignore")
    def working(self, pilot: Fitted) -> Working:
        problem = self.tidy_problem
        target, weights = problem.target[:WIDE], problem.weights[:WIDE]
        if self.loss:
            target, factors = self.loss.working(target, problem.predictions(pilot.code)[:WIDE], 1.0)
            weights = weights * factors
        return Working(target, weights / weights.max())

    def _gross_errors(self, pilot: Fitted, problem: Problem) -> Integers:
        rows = self.features.order if problem is self.tidy_problem else np.arange(len(self.target))
        f = problem.predictions(pilot.code)
        weights = self.weights[rows] * (self.loss.working(f, f, 1.0)[1] if self.loss else 1.0)
        dataset = self.dataset.subset(rows) if problem is self.tidy_problem else self.dataset
        [found] = gross_errors([dataset], f, 1 / np.sqrt(weights + 1e-300), self.relatives)
        if len(found):  # a row on the wrong side of a step shows that the step is misplaced
            jumps = problem.jumps_beside(pilot, found)
            ratios = np.abs(self.target[rows[found]] - f[found]) / jumps
            found = found[~((ratios < 1.2) & (jumps > STEP_SHARE * np.ptp(problem.target)))]
        return np.sort(rows[found])

    def _with_outliers(self, outliers: Integers) -> Objective:
        return self if np.array_equal(outliers, self.outliers) else replace(self, outliers=outliers)

    def without_gross_errors(self, pilot: Fitted, every_row: bool = False) -> Objective:
        """Itself if the pilot's residuals show the same gross errors as are set aside."""
        if self.option != "auto":
            return self
        return self._with_outliers(
            self._gross_errors(pilot, self.whole_problem if every_row else self.tidy_problem)
        )

    def without_local_suspects(self) -> Objective:
        """Every formula so far may have bent to meet them. They return if a later one predicts them."""
        if self.option != "auto":
            return self
        return self._with_outliers(np.union1d(self.outliers, local_suspects(self.dataset, self.relatives)))

    def without_lone_rows(
        self, pilot: Fitted, rivals: Sequence[Fitted], tidy: Callable[[Expr], Expr]
    ) -> Objective:
        """Itself, unless the pilot has a term for a typo: a shorter formula does as well elsewhere."""
        problem, order = self.tidy_problem, self.features.order
        if (
            self.option != "auto"
            or len(order) < LEAST_ROWS
            or len(pilot.slots) < 2
            or problem.is_exact(pilot)
        ):
            return self
        if not 0 < len(lone := problem.lone_rows(pilot)) < len(order) / 4:
            return self
        trial = self._with_outliers(np.union1d(self.outliers, order[lone]))
        shorter = sorted((each for each in rivals if each.size < pilot.size), key=lambda each: each.nats)
        pruned = map(tidy, each_without_a_constant(pilot))
        best = trial.best_of([pilot.expr, *pruned, *(each.expr for each in shorter[:MOST_RIVALS])])
        if best.size >= pilot.size:
            return self
        f = problem.predictions(best.code)
        weights = self.weights[order] * (self.loss.working(f, f, 1.0)[1] if self.loss else 1.0)
        typos = are_typos(self.dataset.subset(order), f, 1 / np.sqrt(weights + 1e-300), lone, self.relatives)
        outliers = np.union1d(self.outliers, order[lone[typos]])
        return self._with_outliers(outliers) if len(outliers) <= 1 + MOST_SHARE * len(self.target) else self

    def without_suspects(self, pilots: Sequence[Fitted]) -> tuple[Objective, Fitted]:
        """A long formula can bend to meet a gross error, so the rows that any pilot suspects are tried.

        Those stay out that the best formula, fitted without them, still misses grossly. It is returned too.
        """
        found = [self._gross_errors(pilot, self.tidy_problem) for pilot in pilots if self.option == "auto"]
        trial = self._with_outliers(np.unique(np.concatenate([self.outliers, *found])))
        if not len(trial.outliers):
            return self, pilots[0]
        best = trial.best_of([pilot.expr for pilot in pilots])
        return self._with_outliers(trial._gross_errors(best, trial.tidy_problem)), best

    def with_best_noise(
        self, pilot: Fitted, rivals: Callable[[], Sequence[Expr]]
    ) -> tuple[Objective, Fitted]:
        """With Huber's bend or the shape of the noise brought up to date, and the best formula under that."""
        problem = self.tidy_problem
        if self.option.strip().lower() == "huber":
            residuals = problem.target - problem.predictions(pilot.code)
            return replace(self, loss=loss_for("huber", self.target, residuals)), pilot
        sizes = np.abs(problem.target[problem.target != 0])
        is_open = self.option == "auto" and self.dataset.sigma is None
        if not is_open or len(sizes) < 6 or np.quantile(sizes, 0.95) < 4 * np.quantile(sizes, 0.1):
            return self, pilot
        # The rows at an anchor are met exactly, which says nothing of the noise.
        measured = self._with_outliers(np.union1d(self.outliers, np.flatnonzero(~self.dataset.measured)))
        loss, best = measured._likeliest_noise(pilot, rivals())
        return self._with_loss(loss), best

    def _with_loss(self, loss: Loss | None) -> Objective:
        return self if loss == self.loss else replace(self, loss=loss)

    def _likeliest_noise(self, pilot: Fitted, rivals: Sequence[Expr]) -> tuple[Loss | None, Fitted]:
        problem = self.tidy_problem
        y, f, knees = (
            problem.target,
            problem.predictions(pilot.code),
            knees_for(problem.target / problem.magnitude),
        )
        losses = {knee: Proportional(knee * problem.magnitude) for knee in knees}
        lowest = losses[knees[-1]]
        if problem.neglects_small_values(pilot):
            return lowest, pilot
        # An offset that only the smallest values show is lost on a formula that was fitted to the large ones.
        offset = np.average(y - f, weights=problem.weights * lowest.working(y, y, 1.0)[1] + 1e-300)
        formulas = [pilot.expr, call(ADD, pilot.expr, Number(float(offset))), *rivals]
        # Refitting is slow, so the formulas first show as they are whether relative noise has a chance.
        errors = np.array([problem.errors_under([None, *losses.values()], formula) for formula in formulas])
        nats = problem.count / 2 * np.log(errors[:, 1:] / errors[:, 0].min() + 1e-300)
        if nats.min() > -shape_nats(knees[0], problem.count):
            return None, pilot
        nats += [shape_nats(knee, problem.count) for knee in knees]
        row, column = divmod(int(np.argmin(nats)), len(knees))

        def refit(last: tuple[Loss | None, Fitted], knee: float) -> tuple[Loss | None, Fitted]:
            starts = dict.fromkeys([last[1].expr, formulas[row]])
            return losses.get(knee), self._with_loss(losses.get(knee)).best_of(list(starts))

        additive = refit((None, pilot), math.inf)
        if self._with_loss(None).tidy_problem.neglects_small_values(additive[1]):
            return lowest, pilot
        return best_shape(additive, knees[column:], refit, lambda each: each[1].nats, problem.count)

    def best_of(self, formulas: Sequence[Expr]) -> Fitted:
        fits = (self.tidy_problem.fit(formula, tries=6) for formula in formulas)
        return min([self.constant, *filter(None, fits)], key=lambda fitted: fitted.nats)
