"""What the residuals of a finished fit say of its noise and its constants, whatever loss it was fitted by."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from symtask.arrays import Floats
from symtask.data.tasks.dataset import Dataset
from symtask.fitting.estimate import Estimate
from symtask.fitting.losses import MAD_TO_DEVIATION, Loss, Pointwise, is_relative
from symtask.fitting.noise import Noise, Profile, Scatter

MOST_ROWS, MOST_TASKS = 4096, 40
# Residuals under this share of the target are rounding, and their pattern means nothing.
EXACT_ERROR = 1e-11
# A profile has one of these numbers of knots. Each after the first must gain so many nats.
KNOTS, KNOT_NATS = (2, 3, 5, 8), 2.5
LEAST_ROWS_PER_KNOT, LEAST_FACTOR, MIXTURE_PARTS = 5, 0.01, 8
# Weights are taken to tell how noisy rows are, unless equal noise is this much likelier.
WEIGHTS_NATS = 3.0
# A robust fit's band heeds residuals up to this many robust deviations, or this quantile if that is further.
FURTHEST, FURTHEST_QUANTILE = 4.0, 0.97
# The density of the residuals is taken over this many deviations each way, over the rows' fifth root.
BANDWIDTH = 1.8


def _profile(lines: Mapping[str | None, Floats], squares: Floats, are_exact: bool = False) -> Profile:
    """The steps in the squares' mean that describe them best. Squared residuals are noisy; variances not."""
    best, most, overall = Profile(), math.log(len(lines)), float(np.mean(squares))
    for name, line in lines.items():
        distinct, levels, sizes = np.unique(line, return_inverse=True, return_counts=True)
        ordered = np.repeat(distinct, sizes)
        ranks = ((np.cumsum(sizes) - sizes / 2) / len(line))[levels]
        for knots in KNOTS:
            bins = (ranks * knots).astype(np.int64)
            bins = np.cumsum(np.bincount(bins) > 0)[bins] - 1
            rows = np.bincount(bins)
            if rows.min() < (1 if are_exact else LEAST_ROWS_PER_KNOT):
                break
            means = np.maximum(np.bincount(bins, squares) / rows / overall, LEAST_FACTOR**2)
            places = ordered[np.cumsum(rows) - (rows + 1) // 2]
            profile = Profile(name, tuple(places.tolist()), tuple(np.sqrt(means).tolist()))
            variances = np.interp(line, places, profile.factors) ** 2
            variances *= np.mean(squares / variances)
            # Heavy tails make uneven bins likelier (Koenker, 1981).
            dispersion = max(np.mean((squares / variances - 1) ** 2) / 2, 1e-3 if are_exact else 1.0)
            gain = float(np.sum(np.log(overall / variances))) / 2 / dispersion - KNOT_NATS * (len(rows) - 1)
            if gain > most:
                best, most = profile, gain
    return best


def _without_far_tails(scores: Floats) -> Floats:
    centre = np.median(scores)
    sizes = np.abs(scores - centre)
    reach = max(
        FURTHEST * MAD_TO_DEVIATION * np.median(sizes), np.quantile(sizes, FURTHEST_QUANTILE, method="lower")
    )
    return np.asarray(np.clip(scores, centre - reach, centre + reach))


class _Residuals(NamedTuple):
    """Some of the measured rows of some tasks, end to end."""

    lines: dict[str, Floats]
    predictions: Floats
    scores: Floats  # the residuals over the level of the fit's own noise
    variances: Floats  # what the weights make of that level, squared
    spare: Floats  # the share of each row's variance that fitting has left in its residual


def _residuals(estimates: Sequence[Estimate], datasets: Sequence[Dataset], used: float) -> _Residuals:
    found, names = [], estimates[0].program.inputs
    for estimate, whole in list(zip(estimates, datasets, strict=True))[:MOST_TASKS]:
        rows, weights = np.flatnonzero(whole.measured), whole.importance
        rows = rows[:: 1 + len(rows) * min(len(datasets), MOST_TASKS) // MOST_ROWS]
        columns = whole.columns[np.ix_(np.array([*map(whole.inputs.index, names)], np.int64), rows)]
        f, variances = estimate.program.evaluate(columns)[0], weights.mean() / weights[rows]
        level = estimate.noise.level(f)
        leverages = estimate.variance(columns) / level**2 / variances if used > 0.05 else np.ones(len(rows))
        found.append([*columns, f, (whole.target[rows] - f) / level, variances, leverages])
    *lines, f, scores, variances, leverages = np.hstack(found)
    spare = 1 - np.nan_to_num(used * leverages / leverages.mean(), nan=used)
    return _Residuals(dict(zip(names, lines, strict=True)), f, scores, variances, np.clip(spare, 0.1, 1.0))


def _best_profile(rows: _Residuals, squares: Floats) -> tuple[Profile, Floats]:
    """And each row's variance over its square. Known weights show it far more sharply than residuals do."""
    lines: dict[str | None, Floats] = dict([(None, rows.predictions), *rows.lines.items()])
    gain = np.log(np.mean(squares) / np.mean(squares / rows.variances)) - np.mean(np.log(rows.variances))
    is_known = np.ptp(rows.variances) > 0 and len(squares) * gain / 2 > -WEIGHTS_NATS
    expected = rows.variances if is_known else np.ones(len(squares))
    profile = _profile(lines, squares / expected)
    expected = expected * profile.at(rows.predictions, rows.lines) ** 2
    expected *= np.average(squares / expected, weights=rows.spare)
    profile = _profile(lines, expected, are_exact=True) if is_known else profile
    return profile, expected / profile.at(rows.predictions, rows.lines) ** 2


def _mixture(variances: Floats) -> tuple[float, ...]:
    parts = np.array_split(np.sort(variances), min(MIXTURE_PARTS, len(variances)))
    factors = np.sqrt([part.mean() / variances.mean() for part in parts])
    return tuple(factors.tolist()) if factors[-1] > 1.5 * factors[0] else (1.0,)


def noise_for(loss: Loss | None, level: float, target: Floats, degrees: float) -> Noise:
    """Of the shape that a loss expects, and of that level where the target is typical."""
    if not isinstance(loss, Pointwise) or not loss.power or not target.any():
        return Noise(level, 0.0, degrees)
    sizes = np.abs(target[target != 0])
    relative = level / float(np.mean(sizes)) ** loss.power
    return Noise(relative * (0.02 * sizes.min()) ** loss.power, relative, degrees, Scatter(loss.power))


class Correction(NamedTuple):
    """From the noise that a fit assumed to that of new observations."""

    factor: float
    scatter: Scatter

    def applied(self, estimate: Estimate) -> Estimate:
        noise = estimate.noise.times(self.factor)
        return replace(estimate, noise=replace(noise, scatter=self.scatter))


@np.errstate(all="ignore")
def noise_correction(
    estimates: Sequence[Estimate],
    datasets: Sequence[Dataset],
    loss: Loss | None,
    used: float,
    like: Correction | None = None,
) -> Correction:
    """For one form. `used` is the share of the observations that its constants take up.

    With `like`, the profile of another formula for the same rows is kept, which is quicker.
    """
    lowest, highest = min(each.target.min() for each in datasets), max(each.target.max() for each in datasets)
    scatter = estimates[0].noise.scatter._replace(sign=float(lowest >= 0) - float(highest <= 0))
    size = float(np.median(np.abs(datasets[0].target)))
    is_plain = not isinstance(loss, Pointwise) and all(
        each.anchors is None and not np.ptp(each.importance) for each in datasets
    )
    is_exact = estimates[0].noise.level(np.array(size)) < EXACT_ERROR * size
    if is_exact or (is_plain and like and like.scatter == scatter):
        return Correction(1.0, scatter)
    rows = _residuals(estimates, datasets, used)
    scores, bias = rows.scores, 0.0
    if not 0 < np.mean(scores**2) < math.inf:
        return Correction(1.0, scatter)
    if isinstance(loss, Pointwise):
        scores = _without_far_tails(scores) if loss.degree < 2 or is_relative(loss) else scores
        bias = float(np.mean(scores))
    squares = (scores - bias) ** 2 / rows.spare
    if like:
        profile = like.scatter.profile if like.scatter.profile.along in (None, *rows.lines) else Profile()
        variance = float(np.mean(squares / profile.at(rows.predictions, rows.lines) ** 2))
    else:
        profile, variances = _best_profile(rows, squares)
        variance, scatter = float(np.mean(variances)), scatter._replace(mixture=_mixture(variances))
    if (is_plain and profile == Profile()) or not variance > 0:
        return Correction(1.0, scatter)
    factor = math.sqrt(variance)
    if bias:
        bias = float(np.mean(scores / profile.at(rows.predictions, rows.lines))) / factor
    return Correction(factor, scatter._replace(bias=bias, profile=profile))


@np.errstate(all="ignore")
def as_least_squares(
    loss: Loss, y: Floats, f: Floats, weights: Floats, levels: Floats, constants: int
) -> tuple[Floats, Floats]:
    """A target and weights for which least squares has the loss's optimum f, and its standard errors too.

    These are pseudo-observations (Cox, 1983): each residual is replaced by the loss's slope over its mean
    curvature. The weights that find the optimum would claim far too much. `levels` are the noise's, roughly.
    """
    if not isinstance(loss, Pointwise) or loss.power:
        return y, weights * loss.working(y, f, 1.0)[1]

    def slopes(shift: Floats | float) -> Floats:
        return loss.working(y, f + shift, 0.02)[1] * (y - f - shift)

    scores = (y - f) / levels
    sizes = _profile({None: f}, _without_far_tails(scores) ** 2).at(f, {})
    spread = MAD_TO_DEVIATION * np.median(np.abs(scores / sizes - np.median(scores / sizes)))
    reach = BANDWIDTH * len(y) ** -0.2 * spread * sizes * levels
    usual = sum(loss.working(f + side * reach, f, 0.0)[1] for side in (1, -1)) / 2
    residuals, curvatures = slopes(0.0) / usual, (slopes(-reach) - slopes(reach)) / (2 * reach * usual)
    weights = weights * usual
    # The fit passes through as many rows as it has constants, and those say nothing of the density.
    free = np.argsort(np.abs(y - f) / reach, kind="stable")[min(constants, len(y) // 2) :]
    curvature = max(np.average(curvatures[free], weights=weights[free] + 1e-300), 1 / len(y))
    unevenness = np.mean(weights) * np.mean(weights * residuals**2) / np.mean((weights * residuals) ** 2)
    target = f + residuals / (curvature * np.sqrt(unevenness))
    return (target, weights) if np.isfinite(target * weights).all() else (y, np.ones(len(y)))
