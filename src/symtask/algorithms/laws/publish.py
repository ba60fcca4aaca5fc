"""From a fitted candidate to a law that people can read: named constants, errors, and the population."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from symtask.algorithms.laws.candidate import Candidate, placeholder
from symtask.algorithms.laws.noise_shape import under_loss
from symtask.algorithms.laws.trends import choose_designs, follow_trends
from symtask.arrays import Flags, Floats
from symtask.expressions.operators import NEG
from symtask.expressions.simplify import simplify
from symtask.expressions.tree import Expr, Symbol, call, substitute, symbols
from symtask.fitting.estimate import Estimate, SharedLaw, fresh_names, to_natural, with_numbers
from symtask.fitting.pooled import invert
from symtask.fitting.rounding import round_each

# A constant is not identified if the others can stand in for all but this share of what it does.
LEAST_OWN_EFFECT = 1e-13
LOSS_ROUNDS = 20


def _readable(candidate: Candidate, operators: Sequence[int]) -> tuple[Expr, dict[int, str], Floats]:
    """The form, its constants' names in reading order, and the signs taken out of the constants."""
    family, values = candidate.family, candidate.fitted.values
    named = len(family.named)
    flips = np.where(np.all(values < 0, axis=0) & (np.arange(values.shape[1]) >= named), -1.0, 1.0)
    marks = [Symbol(placeholder(j)) for j in range(len(flips))]
    form = candidate.form(
        [call(NEG, mark) if flip < 0 else mark for mark, flip in zip(marks, flips, strict=True)]
    )
    if family.form is None or family.form.holes:
        form = simplify(form, family.features.positive, operators)
    order = [marks.index(Symbol(name)) for name in symbols(form) if Symbol(name) in marks]
    label = family.datasets[0].label
    fresh = fresh_names([*family.datasets[0].inputs, *family.named, *(label[:1] if label else ())])
    names = {j: family.named[j] if j < named else next(fresh) for j in order}
    form = substitute(family.features.in_user_names(form), {placeholder(j): Symbol(names[j]) for j in order})
    return form, names, flips


def _typical_precision(precisions: Floats) -> float:
    """Of a new task's noise: the mean variance, unless a few odd tasks would decide it."""
    return max(1 / float(np.mean(1 / precisions)), float(np.median(precisions)) / 4)


def _unidentified(informations: Floats, own: Flags, values: Floats) -> Flags:
    """Constants for which others can stand in: by a shift in all tasks, by a factor, or within each task."""

    def is_hidden(information: Floats) -> Flags:
        effects = np.diagonal(information, axis1=-2, axis2=-1)
        return (np.diagonal(invert(information), axis1=-2, axis2=-1) * effects > 1 / LEAST_OWN_EFFECT) | (
            effects == 0
        )

    factors = np.where(own, values, 1.0)
    hidden = is_hidden(informations.sum(axis=0)) | is_hidden(
        np.sum(informations * factors[:, None] * factors[..., None], axis=0)
    )
    hidden[own] |= is_hidden(informations[np.ix_(np.ones(len(values), bool), own, own)]).all(axis=0)
    return hidden


@np.errstate(all="ignore")
def publish(candidate: Candidate, chosen_by: Sequence[int], operators: Sequence[int]) -> SharedLaw:
    """The candidate's fit is carried on in place. `chosen_by` are the tasks whose formula the law is."""
    family, fitted, tasks = candidate.family, candidate.fitted, len(candidate.members)
    if family.loss not in ("auto", "squared"):
        fitted = under_loss(fitted, family, LOSS_ROUNDS)
        candidate = replace(candidate, fitted=fitted)
    designs = choose_designs(fitted, family, candidate.members) if tasks > 3 else {}
    trends = follow_trends(fitted, designs)
    fitted.solve(200, 1e-15 if family.form else 1e-7)
    fitted.settle(0, decide=False)
    form, names, flips = _readable(candidate, operators)
    order, fit, own, tallies = list(names), fitted.fit, fitted.own, fitted.mixture.tallies
    signs, informations = fit.roles["sign"], fitted.informations()
    shared, covariances, given = fitted.covariances()
    follow = fitted.following()[1]
    for j, trend in trends.items():
        covariances += trend.variances[:, None, None] * follow[:, :, j, None] * follow[:, None, :, j]
        shared[j, j] += trend.variances.mean()
    mirror = np.where(signs == 0, flips, 1.0)  # a flipped constant on a log scale keeps its logarithm

    def arranged(covariance: Floats) -> Floats:
        return np.asarray((covariance * mirror * mirror[:, None])[np.ix_(order, order)])

    total = informations.sum(axis=0)
    rounded = round_each(
        fit.values, signs, np.where(own, np.diagonal(informations, axis1=1, axis2=2), np.diag(total))
    )
    spare = np.maximum(tallies["count"] - tallies["used"], 0.0)
    pooled = np.ptp(np.log(fit.precisions)) < 1e-3
    degrees = np.maximum(np.full(tasks, spare.sum()) if pooled else np.minimum(spare + 4, spare.sum()), 1.0)

    def estimate(row: int, covariance: Floats, task: int | None, between: float | None = None) -> Estimate:
        precision = _typical_precision(fit.precisions) if task is None else fit.precisions[task]
        noise = fitted.pool.noise(task, precision, float(degrees.max() if task is None else degrees[task]))
        values = (to_natural(fit.values[row], signs) * flips)[order]
        rest = (signs * flips)[order], arranged(covariance), noise, (rounded[row] * flips)[order]
        return Estimate(form, tuple(names.values()), values, *rest, between)

    drifts = (fit.values[:-1] - fit.offsets - fit.values[-1]) * own
    used = max((design.matrix.shape[1] for design in designs.values()), default=1)
    between = (drifts.T @ drifts + given.sum(axis=0)) / max(tasks - used, 1)
    unclear = _unidentified(informations, own, np.where(signs == 0, fit.values[:-1], 1.0))
    return SharedLaw(
        typical=estimate(tasks, shared + between, None, float(max(tasks - used, 1))),
        per_task=tuple(own[order].tolist()),
        bounds=family.bounds(fitted.count)[order],
        spreads=np.sqrt(np.diag(between))[order],
        shared_covariance=arranged(shared),
        trends={
            names[j]: with_numbers(call(NEG, each.formula), {}) if flips[j] < 0 else each.formula
            for j, each in trends.items()
            if j in names and symbols(each.formula)
        },
        estimates={
            family.datasets[task].name: estimate(row, covariances[row], row)
            for row, task in enumerate(candidate.members)
        },
        members=tuple(family.datasets[task].name for task in chosen_by),
        unidentified=tuple(name for j, name in names.items() if unclear[j]),
        family=family.datasets[0].family,
    )
