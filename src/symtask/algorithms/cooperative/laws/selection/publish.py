"""From a fitted candidate to a law that people can read: named constants, errors, and the population."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from symtask.algorithms.cooperative.laws.candidate import Candidate, placeholder
from symtask.algorithms.cooperative.laws.noise_shape import finished_under_loss
from symtask.algorithms.cooperative.laws.selection.differences import with_real_differences
from symtask.algorithms.cooperative.laws.selection.trends import choose_designs, follow_trends
from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.cooperative.selection.rivals import Contender, Ranking, signature
from symtask.arrays import Floats
from symtask.expressions.algebra.simplify import simplify
from symtask.expressions.operators import NEG
from symtask.expressions.tree import Expr, Symbol, call, substitute, symbols
from symtask.fitting.constants.places import round_each, round_in_turn
from symtask.fitting.estimate import Estimate, SharedLaw, fresh_names, with_numbers
from symtask.fitting.mixed import UNDECIDED
from symtask.fitting.pooled import PooledFit
from symtask.fitting.uncertainty.determination import errors_without_prior, undetermined, unidentified
from symtask.fitting.uncertainty.residuals import noise_correction, noise_for

# A last step that moves a constant by this factor, and gains less than this many nats, is it running away.
RUNAWAY_FACTOR, RUNAWAY_NATS = 3.0, 0.05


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


def contender(law: Candidate, rules: Rules) -> Contender:
    mark = signature(law.fitted.count, law.fitted.pool.joined.target - law.fitted.predictions())
    return Contender(
        law.final_score, mark, lambda: _readable(law, sorted(rules.printable))[0], law.formula, law.name
    )


def _typical_precision(precisions: Floats) -> float:
    """Of a new task's noise: the mean variance, unless a few odd tasks would decide it."""
    return max(1 / float(np.mean(1 / precisions)), float(np.median(precisions)) / 4)


def _polish(fitted: PooledFit, tolerance: float) -> None:
    # The slope by a constant such as the factor in a*exp(b*year) can be too large to square.
    roles, means = fitted.fit.roles, fitted.values[-1]
    for j in np.flatnonzero((means != 0) & (np.abs(means) < 1e-100) & (roles["sign"] == 0) & ~fitted.own):
        fitted.fit.values[:, j] = np.log(np.abs(means[j]))
        roles["sign"][j], roles["low"][j], roles["high"][j] = np.sign(means[j]), -np.inf, np.inf
    start, natural, before = fitted.fit.values.copy(), fitted.values, fitted.solve(0)
    gain = (before - fitted.solve(200, tolerance)) / 2
    if gain < RUNAWAY_NATS and np.any(np.abs(fitted.values) > RUNAWAY_FACTOR * np.abs(natural) + 1):
        fitted.fit.values[:] = start
    fitted.settle(0, decide=False)


def _rounded(fitted: PooledFit, shared: Floats, covariances: Floats) -> Floats:
    """Each task's constants as they are printed, then the typical ones."""
    values, own, signs = fitted.values, fitted.own, fitted.fit.roles["sign"]
    units, diagonals = np.where(signs == 0, 1.0, values), np.diagonal(fitted.informations(), axis1=1, axis2=2)
    effects = np.where(own, np.vstack([diagonals, diagonals.max(axis=0)]), diagonals.sum(axis=0))
    variances = np.where(own, np.diagonal([*covariances, shared], axis1=1, axis2=2), np.diag(shared))
    errors, leeways = np.sqrt(variances) * np.abs(units), np.abs(units) / np.sqrt(effects)
    natural = np.array([*covariances, shared]) * units[:, None] * units[..., None]
    options = [round_each(values, errors, leeways), round_in_turn(values, natural, ~own)]
    options.sort(key=lambda each: len(repr(each[:-1].tolist())))
    options.append(round_each(values, errors / 1000, leeways / 1000))
    # Errors tell only of small steps. A rounding can go too far, or past where the law is defined.
    return next((each for each in options if fitted.hardly_differs(each)), values)


@np.errstate(all="ignore")
def publish(
    candidate: Candidate, chosen_by: Sequence[int], rules: Rules, ranking: Ranking | None = None
) -> SharedLaw:
    """The candidate's fit is carried on in place. `chosen_by` are the tasks whose formula the law is."""
    family, tasks, operators = candidate.family, len(candidate.members), sorted(rules.printable)
    fitted, loss = finished_under_loss(candidate.fitted, family)
    fitted = with_real_differences(fitted, family) if chosen_by else fitted
    candidate = replace(candidate, fitted=fitted)
    designs = choose_designs(fitted, family, candidate.members) if tasks > 3 else {}
    trends = follow_trends(fitted, designs)
    _polish(fitted, 1e-15 if family.form else 1e-7)
    form, names, flips = _readable(candidate, operators)
    order, fit, own, tallies = list(names), fitted.fit, fitted.own, fitted.mixed.tallies
    signs = fit.roles["sign"]
    shared, covariances, given = fitted.covariances()
    follow, own_errors = fitted.following()[1], errors_without_prior(fitted, shared, given)
    for j, trend in trends.items():
        covariances += trend.variances[:, None, None] * follow[:, :, j, None] * follow[:, None, :, j]
        shared[j, j] += trend.variances.mean()
    mirror = np.where(signs == 0, flips, 1.0)  # a flipped constant on a log scale keeps its logarithm

    def arranged(covariance: Floats) -> Floats:
        return np.asarray((covariance * mirror * mirror[:, None])[np.ix_(order, order)])

    datasets = [family.kept(task) for task in candidate.members]
    measured = np.array([dataset.measured.mean() for dataset in datasets])
    # The rows at an anchor are met exactly, and would make the noise look smaller.
    spare = np.maximum(tallies["count"] * measured - tallies["used"], 0.0)
    inflation = 1 + tallies["count"] @ (1 - measured) / max(spare.sum(), 1.0)
    shared, covariances = shared * inflation, covariances * inflation
    pooled = np.ptp(np.log(fit.precisions)) < 1e-3
    degrees = np.maximum(np.full(tasks, spare.sum()) if pooled else np.minimum(spare + 4, spare.sum()), 1.0)

    values, rounded = fitted.values, _rounded(fitted, shared, covariances)

    def estimate(row: int, covariance: Floats, between: float | None = None) -> Estimate:
        task = row if row < tasks else None
        precision = _typical_precision(fit.precisions) if task is None else fit.precisions[task]
        noise = fitted.pool.noise(task, precision, float(degrees.max() if task is None else degrees[task]))
        if fitted.pool.loss:
            level = fitted.pool.scale * (1.0 if task is None else fitted.pool.parts[task].level)
            noise = noise_for(loss, level / np.sqrt(precision), family.target, noise.degrees)
        rest = (signs * flips)[order], arranged(covariance), noise, (rounded[row] * flips)[order]
        return Estimate(form, tuple(names.values()), (values[row] * flips)[order], *rest, between)

    estimates = [estimate(row, covariances[row]) for row in range(tasks)]
    correction = noise_correction(estimates, datasets, loss, tallies["used"].sum() / tallies["count"].sum())
    hidden = unidentified(fitted)
    estimates = [
        replace(correction.applied(each), undetermined=undetermined(each, errors[order], dataset))
        for each, errors, dataset in zip(estimates, own_errors, datasets, strict=True)
    ]
    estimates = list(map(ranking.widened, estimates, range(tasks), strict=True)) if ranking else estimates
    drifts = (fit.values[:-1] - fit.offsets - fit.values[-1]) * own
    used = max((design.matrix.shape[1] for design in designs.values()), default=1)
    between = (drifts.T @ drifts + given.sum(axis=0)) / max(tasks - used, 1)
    return SharedLaw(
        typical=correction.applied(estimate(tasks, shared + between, float(max(tasks - used, 1)))),
        per_task=tuple(own[order].tolist()),
        bounds=family.bounds(fitted.count)[order],
        spreads=np.sqrt(np.diag(between))[order],
        shared_covariance=arranged(shared),
        trends={
            names[j]: with_numbers(call(NEG, each.formula), {}) if flips[j] < 0 else each.formula
            for j, each in trends.items()
            if j in names and symbols(each.formula)
        },
        estimates={dataset.name: each for dataset, each in zip(datasets, estimates, strict=True)},
        members=tuple(family.datasets[task].name for task in chosen_by),
        unidentified=tuple(name for j, name in names.items() if hidden[j]),
        family=family.datasets[0].family,
        made_common=tuple(
            names[j] for j in order if tasks > 1 and not own[j] and fitted.mixed.choices[j] == UNDECIDED
        ),
        checker=rules.checker(family.datasets),
        name=candidate.name,
    )
