"""A law's mixed model, linearised at its constants, as dense matrices over all rows and all unknowns."""

import numpy as np
from formulas import plain_slopes, plain_value
from scipy.linalg import block_diag, null_space

from symtask.expressions.postfix import decode
from symtask.expressions.tree import Symbol
from symtask.fitting.mixed import SPREAD_NATS
from symtask.fitting.score import PRIOR_WIDTH
from symtask.fitting.solver import COMMON


def named_form(code, inputs, count):
    """The form, and its constants' names."""
    names = [f"c{j}" for j in range(count)]
    return decode(code, list(map(Symbol, inputs)), list(map(Symbol, names))), names


def misses_and_slopes(form, names, inputs, pool, constants):
    """For each task, with its row of `constants`. Both are weighted, and in units of the row's deviation."""
    for part, values, deviations in zip(
        pool.parts, constants, np.split(pool.deviations, pool.starts[1:-1]), strict=False
    ):
        lines = dict(zip(inputs, part.columns, strict=True))
        lines |= {name: np.full(len(part.target), value) for name, value in zip(names, values, strict=True)}
        roots = np.sqrt(part.weights) / deviations
        yield (
            roots * (part.target - plain_value(form, lines)),
            roots[:, None] * plain_slopes(form, lines, names),
        )


def log_determinant_with(factor):
    """Of the identity plus factor @ factor.T."""
    return np.sum(np.log1p(np.linalg.svd(factor, compute_uv=False) ** 2))


def covariance_from(design):
    root = np.linalg.inv(np.linalg.qr(design, mode="r"))
    return root @ root.T


class PlainMixedModel:
    """Task t has constants mean + offset[t] + drift[t], with drift[t] normal; for a common one it is 0.

    The unknowns are the means, then each task's drifts. Constants are on the scale that they are fitted on.
    """

    def __init__(self, pool, inputs, code, count, fit):
        roles, self.precisions = fit.roles[:count], fit.precisions.copy()
        self.counts = np.array([part.weights.sum() for part in pool.parts])
        self.own, self.signs = roles["column"] != COMMON, roles["sign"].copy()
        self.spreads = np.zeros(count)
        self.spreads[self.own] = roles["prior_precision"][self.own] ** -0.5
        fitted = fit.values[:, :count]
        self.means = fitted[-1].copy()
        self.drifts = fitted[:-1] - fit.offsets[:, :count] - self.means
        self.constants = fitted.copy()
        logged = self.signs != 0
        self.constants[:, logged] = self.signs[logged] * np.exp(fitted[:, logged])

        tasks = list(misses_and_slopes(*named_form(code, inputs, count), inputs, pool, self.constants))
        self.errors = np.array([misses @ misses for misses, _ in tasks])
        self.misses, self.slopes = [], []  # from here on, in units of the task's noise
        for (misses, slopes), precision, constants in zip(
            tasks, self.precisions, self.constants, strict=False
        ):
            self.misses.append(np.sqrt(precision) * misses)
            self.slopes.append(np.sqrt(precision) * slopes * np.where(logged, constants, 1))

    def evidence(self, j):
        """Each task's estimate of constant j and its precision, by generalised least squares."""
        others, found = self.own & (np.arange(len(self.own)) != j), []
        for misses, slopes, drifts in zip(self.misses, self.slopes, self.drifts, strict=True):
            random = slopes[:, others] * self.spreads[others]
            weighed = np.linalg.solve(np.eye(len(misses)) + random @ random.T, slopes[:, j])
            precision = weighed @ slopes[:, j]
            step = weighed @ (misses + slopes[:, others] @ drifts[others]) / precision if precision else 0.0
            found.append((self.means[j] + drifts[j] + step, precision))
        return np.transpose(found)

    def task_nats(self):
        """Each task's, given the means: without the 2*pi, and without the price of its noise level."""
        misfits = [misses @ misses for misses in self.misses]
        drifts = np.sum((self.drifts[:, self.own] / self.spreads[self.own]) ** 2, axis=1)
        volumes = [log_determinant_with(slopes * self.spreads) for slopes in self.slopes]
        return (misfits + drifts + volumes - self.counts * np.log(self.precisions)) / 2

    @property
    def prior_widths(self):
        return PRIOR_WIDTH * np.where(self.signs, 1, np.hypot(self.means, self.spreads))

    def nats(self):
        """With the means integrated out too, each under a prior about its fitted value."""
        drifting = block_diag(*(slopes * self.spreads for slopes in self.slopes))
        everything = np.hstack([np.vstack(self.slopes) * self.prior_widths, drifting])
        volume = log_determinant_with(everything) - log_determinant_with(drifting)
        return self.task_nats().sum() + volume / 2 + SPREAD_NATS * self.own.sum()

    def covariances(self):
        """Of the means; of each task's constants; and of those, given the means. The means' prior is flat."""
        count, tasks = len(self.own), len(self.slopes)
        spreading = np.diag(self.spreads)
        design = np.hstack([np.vstack(self.slopes), block_diag(*(each @ spreading for each in self.slopes))])
        design = np.vstack([design, np.eye(count + count * tasks)[count:]])  # the drifts' prior, as more rows
        # Each task's constants, from the unknowns
        maps = np.array([np.hstack([np.eye(count), np.kron(row, spreading)]) for row in np.eye(tasks)])
        whole, given = covariance_from(design), covariance_from(design[:, count:])
        return whole[:count, :count], maps @ whole @ maps.mT, maps[..., count:] @ given @ maps[..., count:].mT


def restricted_nats(estimates, precisions, variance):
    """Minus the log density of the contrasts between estimates that differ by their errors and a variance."""
    estimates, precisions = estimates[precisions > 0], precisions[precisions > 0]
    contrasts = null_space(np.ones((1, len(estimates)))).T
    covariance = contrasts * (1 / precisions + variance) @ contrasts.T
    seen = contrasts @ estimates
    return (seen @ np.linalg.solve(covariance, seen) + np.linalg.slogdet(covariance)[1]) / 2


def noise_prior_nats(variances, common, spares, pooling):
    """Each task's variance is drawn to the common one as if by so many rows, and must then be stated."""
    ratios = common / variances
    return (pooling * (ratios - 1 - np.log(ratios)) + np.log1p(spares / pooling)) / 2


def noise_nats(variances, common, errors, spares, pooling):
    residuals = (spares * np.log(variances) + errors / variances) / 2
    return np.sum(residuals + noise_prior_nats(variances, common, spares, pooling))
