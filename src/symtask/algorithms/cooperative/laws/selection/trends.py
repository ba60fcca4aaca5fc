"""Per-task constants as formulas of what is fixed in each task: a dose, or a label that is a quantity."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.laws.family import Family
from symtask.arrays import Floats
from symtask.expressions.algebra.simplify import simplify
from symtask.expressions.operators import ADD, DIV, EXP, LOG, MUL, NEG, POW, SQUARE, SUB
from symtask.expressions.tree import Expr, Number, Symbol, call, internal_name, substitute
from symtask.fitting.constants.places import shortest_within
from symtask.fitting.estimate import with_numbers
from symtask.fitting.pooled import PooledFit, invert

# What a trend must gain when each task is predicted from the others, and more for each further degree.
TREND_NATS, LABEL_NATS, DEGREE_NATS, DEGREE_NATS_PER_TASK = 3.5, 5.5, 2.5, 0.3
# Labels 1, 2, 3, ... are likely to be mere numbering, perhaps by size. They must explain nearly everything.
NUMBERING_RATIO = 300.0
MOST_DEGREE = 4
# The trend was chosen from several, which in simulations about triples the variance of its slope.
CHOICE_INFLATION = 3.0


class Design(NamedTuple):
    """A polynomial in one function of one covariate."""

    argument: Expr
    matrix: Floats  # (tasks, degree + 1)
    least_gain: float

    def left_out(self, values: Floats) -> Floats:
        """Each task's value as predicted from the others'."""
        basis = np.linalg.qr(self.matrix)[0]
        residual = values - basis @ (basis.T @ values)
        return np.asarray(values - (residual.T / np.maximum(1 - np.sum(basis**2, axis=1), 1e-12)).T)


def _covariates(family: Family, members: Sequence[int]) -> Iterator[tuple[str, Floats, float]]:
    features = family.features
    for j in np.flatnonzero(family.group_constant & (features.origins == 0)):
        yield features.names[j], family.boxes[list(members), j, 0], TREND_NATS
    labels = [dataset.label for dataset in family.datasets if dataset.label]
    if len(labels) == len(family.datasets):
        every = np.array([value for _, value in labels])
        is_numbering = np.all(every % 1 == 0) and np.ptp(every) < 1.5 * len(every)
        least = len(members) / 2 * math.log(NUMBERING_RATIO) if is_numbering else LABEL_NATS
        yield labels[0][0], every[list(members)], max(least, LABEL_NATS)


def _designs(family: Family, members: Sequence[int]) -> Iterator[Design]:
    for name, values, least_gain in _covariates(family, members):
        z = Symbol(name)
        origin = float(f"{values.mean():.3g}") if np.abs(values).min() > 5 * np.ptp(values) else 0.0
        options: list[tuple[Expr, Floats]] = [
            (call(SUB, z, Number(origin)) if origin else z, values - origin)
        ]
        if values.min() > 0:
            options += [(call(LOG, z), np.log(values)), (call(DIV, Number(1.0), z), 1 / values)]
        for rank, (argument, x) in enumerate(options):
            for degree in range(1, min(MOST_DEGREE, (len(np.unique(x)) - 2) // 2) + 1):
                gain = (
                    least_gain
                    + max(DEGREE_NATS, DEGREE_NATS_PER_TASK * len(values)) * (degree - 1)
                    + 0.3 * rank
                )
                yield Design(argument, np.vander(x, degree + 1, increasing=True), gain)


def left_out_error(fitted: PooledFit, designs: Mapping[int, Design]) -> float:
    """The squared error of predicting each task from the others' constants, without its own rows."""
    values = fitted.fit.values.copy()
    level = Design(Number(1.0), np.ones((len(values) - 1, 1)), 0.0)
    for j in np.flatnonzero(fitted.own).tolist():
        values[:-1, j] = designs.get(j, level).left_out(values[:-1, j])
    values = np.clip(values, fitted.fit.roles["low"], fitted.fit.roles["high"])
    return float(fitted.errors_at(values).sum()) + 1e-300


@np.errstate(all="ignore")
def choose_designs(fitted: PooledFit, family: Family, members: Sequence[int]) -> dict[int, Design]:
    """For each constant that has a trend, its design."""
    designs, own, tasks = list(_designs(family, members)), np.flatnonzero(fitted.own).tolist(), len(members)
    if not designs or not own:
        return {}
    chosen = {}
    for j in own:
        values = fitted.fit.values[:-1, j]
        without = float(np.var(values)) * (tasks / (tasks - 1)) ** 2
        errors = [np.mean((values - design.left_out(values)) ** 2) + 1e-24 * without for design in designs]
        gains = tasks / 2 * np.log(without / np.array(errors)) - [design.least_gain for design in designs]
        if gains.max() > 0:
            chosen[j] = designs[int(np.argmax(gains))]
    # Constants that make up for each other must follow one design, or their errors no longer cancel.
    without = left_out_error(fitted, {})
    separately = tasks / 2 * math.log(without / left_out_error(fitted, chosen) + 1e-300)
    gains = np.nan_to_num(
        [tasks / 2 * np.log(without / left_out_error(fitted, dict.fromkeys(own, d))) for d in designs]
    )
    best = int(np.argmax(gains - [design.least_gain for design in designs]))
    if gains[best] > max(designs[best].least_gain, separately + DEGREE_NATS):
        return dict.fromkeys(own, designs[best])
    return chosen


class Trend(NamedTuple):
    formula: Expr
    variances: Floats  # of its value at each task, beyond that of the mean


def _regress_alike(fitted: PooledFit, j: int, design: Design) -> tuple[Floats, Floats]:
    """Plain least squares on the tasks' values: the same weights for every constant, so errors cancel."""
    basis, triangle = np.linalg.qr(design.matrix)
    leverages = np.sum(basis**2, axis=1) - 1 / len(basis)
    return np.linalg.solve(triangle, basis.T @ fitted.fit.values[:-1, j]), leverages / fitted.fit.roles[
        "prior_precision"
    ][j]


def _regress_weighted(fitted: PooledFit, j: int, design: Design) -> tuple[Floats, Floats]:
    """Weighted least squares on each task's own estimate of constant j, which no prior has drawn in."""
    fit, own = fitted.fit, fitted.own
    priors = np.where(np.arange(fitted.count) == j, 0.0, fit.roles["prior_precision"])
    downhill = fit.grams[:, :-1, -1] * fit.precisions[:, None] - priors * (
        fit.values[:-1] - fit.offsets - fit.values[-1]
    )
    everyone, place = np.ones(len(downhill), bool), int(own[:j].sum())
    covariances = invert(fitted.informations()[np.ix_(everyone, own, own)] + np.diag(priors[own]))[:, place]
    estimates = fit.values[:-1, j] + np.sum(covariances * downhill[:, own], axis=1)
    roots = 1 / np.sqrt(covariances[:, place] + 1 / fit.roles["prior_precision"][j])
    basis, triangle = np.linalg.qr(design.matrix * roots[:, None])
    coefficients = np.linalg.solve(triangle, basis.T @ (estimates * roots))
    return coefficients, np.maximum(np.sum(basis**2, axis=1) / roots**2 - 1 / np.sum(roots**2), 0.0)


def _formula(design: Design, coefficients: Floats, sign: float, tolerance: float) -> Expr:
    reaches = np.abs(design.matrix).max(axis=0)
    rounded = [
        shortest_within(c, tolerance / reach) for c, reach in zip(coefficients.tolist(), reaches, strict=True)
    ]
    # An offset argument stays whole through the simplifier as a symbol.
    is_offset = not isinstance(design.argument, Symbol) and design.argument[0] == SUB
    whole = internal_name("argument")
    x = Symbol(whole) if is_offset else design.argument
    powers = [x, call(SQUARE, x), *(call(POW, x, Number(float(power))) for power in range(3, len(rounded)))]
    terms = [call(MUL, Number(c), power) for c, power in zip(rounded[1:], powers, strict=False)]
    total = reduce(lambda a, b: call(ADD, a, b), terms)
    if sign and abs(rounded[0]) < 200:
        factor = shortest_within(math.exp(coefficients[0]), tolerance * math.exp(coefficients[0]))
        total = call(MUL, Number(sign * factor), call(EXP, total))
    else:
        total = call(ADD, total, Number(rounded[0]))
        total = call(EXP, total) if sign else total
        total = call(NEG, total) if sign < 0 else total
    return substitute(
        simplify(total) if len(terms) == 1 else with_numbers(total, {}), {whole: design.argument}
    )


def follow_trends(fitted: PooledFit, designs: Mapping[int, Design]) -> dict[int, Trend]:
    """Refit with the constants drawn to their trends rather than their means, and give those trends."""
    fit = fitted.fit

    def error(regress: Callable[[PooledFit, int, Design], tuple[Floats, Floats]]) -> float:
        values = fit.values.copy()
        for j, design in designs.items():
            values[:-1, j] = design.matrix @ regress(fitted, j, design)[0]
        return float(fitted.errors_at(values) @ fit.precisions)

    # Weighting is the more efficient, but fails where constants can stand in for each other.
    regress = (
        _regress_weighted
        if error(_regress_weighted) < 1.1 * error(_regress_alike) and len(designs) < 3
        else _regress_alike
    )
    for _ in range(3 if designs else 0):
        fitted.solve(0)
        for j, (coefficients, _) in {j: regress(fitted, j, design) for j, design in designs.items()}.items():
            trend = designs[j].matrix @ coefficients
            fit.offsets[:, j], fit.values[-1, j] = trend - trend.mean(), trend.mean()
        fitted.settle(2, decide=False)
    # Only the data's own precision says how many digits matter, since the trends' errors may cancel.
    tolerances = 0.05 / np.sqrt(np.diagonal(fitted.informations(), axis1=1, axis2=2).max(axis=0) + 1e-300)
    trends = {}
    for j, design in designs.items():
        coefficients, variances = regress(fitted, j, design)
        trends[j] = Trend(
            _formula(design, coefficients, float(fit.roles["sign"][j]), tolerances[j]),
            CHOICE_INFLATION * variances,
        )
    return trends
