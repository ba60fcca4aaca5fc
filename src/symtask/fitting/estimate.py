"""Fitted constants with their uncertainty: what prediction intervals and new groups need. Plain data."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
lazy from scipy.special import stdtrit

from symtask.arrays import Floats
from symtask.expressions.operators import ADD, NEG, SUB
from symtask.expressions.program import CHUNK_ROWS, Program
from symtask.expressions.sums import negated, starts_with_minus
from symtask.expressions.tree import Call, Expr, Number, Symbol, call
from symtask.fitting.constraints import ConstraintChecker
from symtask.fitting.noise import Noise

POPULATION_DRAWS, POPULATION_CHUNK = 2000, 256
NEAREST_GROUPS, BISECTIONS = 3, 8


def to_natural(values: Floats, signs: Floats) -> Floats:
    """From the scale on which constants are fitted: a sign of 1 or -1 marks a log scale."""
    return np.where(signs == 0, values, signs * np.exp(np.where(signs == 0, 0.0, values)))


def to_fitted(values: Floats, signs: Floats) -> Floats:
    return np.where(signs == 0, values, np.log(np.abs(np.where(signs == 0, 1.0, values))))


def fresh_names(taken: Sequence[str], letters: str = "abcdfghkmnpqrs") -> Iterator[str]:
    """Names for constants or intermediates that are like none of the inputs'."""
    numbered = (f"{letters[0]}{number}" for number in itertools.count(1))
    lowered = {name.lower() for name in taken}
    return (name for name in itertools.chain(letters, numbered) if name not in lowered)


def with_numbers(form: Expr, values: Mapping[str, float]) -> Expr:
    """The form with its constants' values, written `a - 2*x` where it would be `a + -2*x`."""
    if not isinstance(form, Call):
        return Number(values[form.name]) if isinstance(form, Symbol) and form.name in values else form
    args = tuple(with_numbers(arg, values) for arg in form.args)
    if form.op == NEG and (isinstance(args[0], Number) or starts_with_minus(args[0])):
        return negated(args[0])
    if form.op in (ADD, SUB) and starts_with_minus(args[1]):
        return call(ADD + SUB - form.op, args[0], negated(args[1]))
    return Call(form.op, args)


@dataclass(frozen=True, eq=False)
class Estimate:
    """One task's constants in a form. Their errors are conditional on that form being right."""

    form: Expr
    names: tuple[str, ...]
    values: Floats  # unrounded
    signs: Floats
    covariance: Floats  # on the fitted scale
    noise: Noise
    rounded: Floats  # as printed
    # For a group that was never seen: the degrees of freedom of the spread between groups.
    between_degrees: float | None = None
    undetermined: tuple[str, ...] = ()  # the constants that this task's rows leave open
    # Other forms that fit about as well, with their chances. They read no input that this form does not.
    rivals: tuple[tuple[float, Expr], ...] = ()

    @cached_property
    def program(self) -> Program:
        return Program((with_numbers(self.form, dict(zip(self.names, self.rounded.tolist(), strict=True))),))

    @property
    def standard_errors(self) -> Floats:
        errors = np.sqrt(np.diag(self.covariance)) * np.where(self.signs == 0, 1.0, np.abs(self.values))
        return np.where([name in self.undetermined for name in self.names], np.inf, errors)

    def _predict(self, columns: Floats, shifts: Floats) -> Floats:
        """(shifts, rows), with the constants moved by each row of `shifts` on the fitted scale."""
        values = to_natural(to_fitted(self.values, self.signs) + shifts, self.signs)
        program, rows = Program((self.form,)), columns.shape[1]
        lines = dict(zip(self.program.inputs, np.tile(columns, len(shifts)), strict=True))
        lines |= dict(zip(self.names, np.repeat(values.T, rows, axis=1), strict=True))
        sheet = np.array([lines[name] for name in program.inputs]).reshape(-1, rows * len(shifts))
        return program.evaluate(sheet)[0].reshape(len(shifts), rows)

    def _axes(self) -> Floats:
        """Rows whose outer products add up to the covariance."""
        units = np.sqrt(np.diag(self.covariance))
        units = np.where(np.isfinite(units) & (units > 0), units, 1.0)
        variances, directions = np.linalg.eigh(np.nan_to_num(self.covariance / units / units[:, None]))
        return np.asarray(directions.T * np.sqrt(np.maximum(variances, 0))[:, None] * units)

    @np.errstate(all="ignore")
    def interval(self, columns: Floats, level: float) -> Floats:
        """(2, rows): where a new observation falls with that chance. `columns` are `program.inputs`."""
        method, chunk = (
            (self._linearise, CHUNK_ROWS)
            if self.between_degrees is None
            else (self._simulate, POPULATION_CHUNK)
        )
        parts = (method(columns[:, i : i + chunk], level) for i in range(0, columns.shape[1], chunk))
        return np.hstack([np.zeros((2, 0)), *parts])

    def variance(self, columns: Floats) -> Floats:
        """Of each prediction, from the constants' errors."""
        variance, step = np.zeros(columns.shape[1]), 1e-3
        for axis in self._axes():
            # Along a direction that the data do not fix, only a small step stays where predictions are level.
            reach = np.abs(axis) / np.where(self.signs == 0, np.abs(self.values) + 1e-300, 1.0)
            length = min(step, 1e-6 / max(reach.max(), 1e-300)) if reach.max() > 1 else step
            up, down = self._predict(columns, np.array([axis, -axis]) * length)
            variance += np.nan_to_num((up - down) / (2 * length)) ** 2
        return variance

    def _deviations(self, predictions: Floats, columns: Floats) -> Floats:
        return self.noise.deviation(predictions, dict(zip(self.program.inputs, columns, strict=True)))

    def _linearise(self, columns: Floats, level: float) -> Floats:
        predictions = self.program.evaluate(columns)[0]
        deviations = self._deviations(predictions, columns)
        centre = predictions + self.noise.scatter.bias * deviations
        variances = (deviations * self.noise.widening(level)) ** 2 + self.variance(columns)
        below, above = stdtrit(self.noise.degrees, (1 + level) / 2) * np.sqrt(
            variances + self._disagreement(predictions, columns)
        )
        return self.noise.within_sign(np.array([centre - below, centre + above]), predictions, deviations)

    def _disagreement(self, predictions: Floats, columns: Floats) -> Floats:
        """(2, rows): the variance that rivals add below the predictions, and above them."""
        lines, variances = (
            dict(zip(self.program.inputs, columns, strict=True)),
            np.zeros((2, len(predictions))),
        )
        for chance, formula in self.rivals:
            rival = Program((formula,))
            gaps = (
                rival.evaluate_lines([lines[name] for name in rival.inputs], len(predictions))[0]
                - predictions
            )
            variances += chance * np.where(np.isfinite(gaps**2) & [gaps < 0, gaps > 0], gaps**2, 0.0)
        return variances

    def _simulate(self, columns: Floats, level: float) -> Floats:
        """Groups differ too much for a linear approximation, so draw them; always the same ones."""
        rng, degrees = np.random.default_rng(0), max(self.between_degrees or 1.0, 1.0)
        normals = rng.standard_normal((POPULATION_DRAWS // 2, len(self.names) + 1))
        normals = np.vstack([normals, -normals])
        widths = np.sqrt(degrees / rng.chisquare(degrees, (POPULATION_DRAWS, 1)))
        truths = self._predict(columns, widths * normals[:, 1:] @ self._axes())
        scores = normals[:, :1] * self.noise.widening(level) + self.noise.scatter.bias
        draws = truths + self._deviations(truths, columns) * scores
        ends = [(1 - level) / 2, (1 + level) / 2]
        band = np.nanquantile(np.where(np.isfinite(draws), draws, np.nan), ends, axis=0)
        predictions = self.program.evaluate(columns)[0]
        return self.noise.within_sign(band, predictions, self._deviations(predictions, columns))


@dataclass(frozen=True, eq=False)
class SharedLaw:
    """One form for several tasks, and the population that their constants come from."""

    typical: Estimate  # for a group that was never seen, before any trend
    per_task: tuple[bool, ...]
    bounds: Floats  # (constants, 2)
    spreads: Floats  # between tasks, about any trend, on the fitted scale
    shared_covariance: Floats  # of the common constants and the means
    # A constant's typical value as a formula of what is constant within each group: inputs or the label.
    trends: Mapping[str, Expr]
    estimates: Mapping[str, Estimate]  # by task
    # The tasks whose chosen formula it is. With none, the law is kept only to predict new groups.
    members: tuple[str, ...]
    unidentified: tuple[str, ...]  # constants that the data cannot tell apart from the others
    family: str
    made_common: tuple[str, ...] = ()  # the constants that the data, not the user, made common
    checker: ConstraintChecker | None = None  # the user's constraints, which new groups must meet too
    name: str | None = None  # if it is a standard form

    @property
    def covariates(self) -> tuple[str, ...]:
        return Program(tuple(self.trends.values())).inputs

    def for_new_group(self, covariates: Mapping[str, float]) -> Estimate:
        """The population's constants for a group with these values of `covariates`."""
        values, rounded = self.typical.values.copy(), self.typical.rounded.copy()
        for name, trend in self.trends.items():
            program, j = Program((trend,)), self.typical.names.index(name)
            values[j] = program.evaluate(np.array([[covariates[source]] for source in program.inputs]))[0, 0]
            rounded[j] = float(f"{values[j]:.8g}") if math.isfinite(values[j]) else math.nan
        estimate = replace(self.typical, values=values, rounded=rounded)
        if not self.checker or not self.trends or not np.isfinite(values).all():
            return estimate
        return self.nearest_lawful(estimate, self.checker) or self.typical

    @np.errstate(all="ignore")
    def nearest_lawful(self, estimate: Estimate, checker: ConstraintChecker) -> Estimate | None:
        """The estimate, moved as little as it takes towards known groups' constants, which are lawful."""

        def is_lawful(values: Floats) -> bool:
            return checker.accepts(replace(estimate, rounded=values).program.outputs[0])

        def distance(values: Floats) -> float:
            change = (to_fitted(values, estimate.signs) - to_fitted(start, estimate.signs))[own]
            return float(change @ precision @ change)

        def edge(lawful: Floats) -> Floats:
            unlawful = start
            for _ in range(BISECTIONS):
                middle = np.array([float(f"{value:.6g}") for value in (lawful + unlawful) / 2])
                middle = np.where(lawful == unlawful, lawful, middle)
                lawful, unlawful = (middle, unlawful) if is_lawful(middle) else (lawful, middle)
            return lawful

        start, own = estimate.rounded, np.array(self.per_task)
        if is_lawful(start):
            return estimate
        precision = np.linalg.pinv(np.nan_to_num(estimate.covariance[np.ix_(own, own)]), rcond=0)
        known = sorted((each.rounded for each in (self.typical, *self.estimates.values())), key=distance)
        moved = [own, *np.eye(len(own), dtype=bool)[own]]  # all the group's own constants, or just one
        ends = [np.where(which, values, start) for values in known[:NEAREST_GROUPS] for which in moved]
        best = min(map(edge, filter(is_lawful, ends)), key=distance, default=None)
        return None if best is None else replace(estimate, values=best, rounded=best)
