"""Mixed effects: which constants differ between tasks, by how much, and how noisy each task is.

A per-task constant is normal about its mean, on a log scale if that suits it. Given the others, each task
gives an estimate of it and a precision, as the studies in a meta-analysis do; the spread between tasks
is the one that makes those estimates likeliest.
"""

import math
from typing import NamedTuple

import numpy as np

from symtask.arrays import Integers, Records
from symtask.fitting.algebra import eliminate
from symtask.fitting.score import PRIOR_WIDTH
from symtask.fitting.solver import COMMON, Fit, Rows, natural, own_count, reduce_tasks, solve
from symtask.jit import inner, kernel

UNDECIDED, ALWAYS_COMMON, ALWAYS_OWN = range(3)
# What stating a constant's spread costs, and so the least that making it per task must gain.
SPREAD_NATS = 2.5
# A constant of one sign goes on a log scale unless the plain scale is this much likelier.
LOG_SCALE_HEAD_START = 1.5
# The tasks' noise variances are drawn together with the weight of this many rows: whichever is likeliest.
NOISE_POOLING = (1e6, 6.0, 1.0)
MOST_POOLING_ROUNDS = 30
# On exact data, estimates that differ by less than this share differ only by the arithmetic's rounding.
RESOLUTION = 1e-13

# `count` is how many observations the task's rows amount to, and `floor` its least noise variance.
# `used` is how many of them its constants take up. `nats` is the task's part of the description length.
TALLY = np.dtype(
    [
        (field, np.float64)
        for field in ("count", "floor", "used", "nats", "noise_nats", "estimate", "precision")
    ]
)


class MixedModel(NamedTuple):
    tallies: Records  # (tasks,)
    choices: Integers  # (constants,)
    first_column: int  # constant j is spread over column first_column + j


@inner
def weigh_evidence(j: int, count: int, fit: Fit, tallies: Records) -> None:
    """Each task's estimate of constant j and its precision, with its other own constants integrated out."""
    tasks, roles = len(tallies), fit.roles
    for task in range(tasks):
        system, gram, weight, p = fit.systems[task], fit.grams[task], fit.precisions[task], 0
        last = own_count(roles, count) - (roles[j].column != COMMON)
        for a in range(count):
            if a == j or roles[a].column == COMMON:
                continue
            q = p
            for b in range(a, count):
                if b != j and roles[b].column != COMMON:
                    system[p, q] = weight * gram[a, b]
                    q += 1
            drift = fit.values[task, a] - fit.offsets[task, a] - fit.values[tasks, a]
            system[p, p] += roles[a].prior_precision
            system[p, last] = weight * gram[min(a, j), max(a, j)]
            system[p, last + 1] = weight * gram[a, count] - roles[a].prior_precision * drift
            p += 1
        system[last, last], system[last, last + 1] = weight * gram[j, j], weight * gram[j, count]
        eliminate(system, last, last + 1)
        tally, precision = tallies[task], system[last, last]
        tally.precision, tally.estimate = 0.0, fit.values[task, j] - fit.offsets[task, j]
        if precision > 1e-13 * weight * gram[j, j]:
            blur = RESOLUTION * (1.0 if roles[j].sign else tally.estimate)
            tally.precision = precision / (1 + precision * blur * blur)
            tally.estimate += system[last, last + 1] / precision


@inner
def pool(tallies: Records, variance: float) -> tuple[float, float]:
    """The restricted nats of a variance between tasks, and a better variance (by Fisher scoring)."""
    total = centre = 0.0
    for tally in tallies:
        weight = tally.precision / (1 + variance * tally.precision)
        total += weight
        centre += weight * (tally.estimate - tallies[0].estimate)
    centre = centre / total + tallies[0].estimate
    squares = excess = misfit = 0.0
    inflation, logarithm = 1.0, 0.0
    for tally in tallies:
        weight = tally.precision / (1 + variance * tally.precision)
        misfit += weight * (tally.estimate - centre) ** 2
        share = weight / total
        squares += share * share * (1 - share) ** 2 + share * share * 1e-9
        excess += share * (share * (tally.estimate - centre) ** 2 - (1 - share) / total)
        inflation *= 1 + variance * tally.precision
        if inflation > 1e100:
            inflation, logarithm = 1.0, logarithm + math.log(inflation)
    step = excess / squares * (1 - 1 / len(tallies))
    return 0.5 * (misfit + logarithm + math.log(inflation * total)), max(variance + step, variance / 30)


@inner
def best_spread(tallies: Records, variance: float) -> tuple[float, float]:
    """The likeliest variance between tasks, and how many nats it gains over none."""
    without, guess = pool(tallies, 0.0)
    best, least, trial = 0.0, without, variance if variance else guess
    for _ in range(5 if trial > 0 else 0):
        nats, better = pool(tallies, trial)
        if nats < least:
            best, least = trial, nats
        if abs(better - trial) < 0.1 * trial:
            break
        trial = better
    return best, without - least if least < math.inf else 0.0


@inner
def set_scale(j: int, fit: Fit, sign: float) -> None:
    """Move constant j to a log scale or back."""
    role, tasks = fit.roles[j], len(fit.errors)
    if sign == role.sign:
        return
    mean = natural(fit.values[tasks, j], role.sign)
    for task in range(tasks + 1):
        value = natural(fit.values[task, j], role.sign)
        fit.values[task, j] = math.log(abs(value)) if sign else value
    if sign:
        role.prior_precision *= mean * mean
        role.natural_low = role.low
        role.low = math.log(role.low) if role.low > 0 else -math.inf
        role.high = math.log(role.high) if sign > 0 else math.inf
    else:
        role.prior_precision /= mean * mean
        role.low, role.high = role.natural_low, math.exp(role.high)
    role.sign = sign


@inner
def choose_scale(j: int, fit: Fit) -> None:
    role, tasks = fit.roles[j], len(fit.errors)
    if role.sign or role.column == COMMON:
        return
    mean = fit.values[tasks, j]
    if mean < 0 and (role.low > -math.inf or role.high < math.inf):
        return
    logs = log_squares = squares = 0.0
    for task in range(tasks):
        ratio = fit.values[task, j] / mean
        if not ratio > 0:
            return
        logs += math.log(ratio) / tasks
        log_squares += math.log(ratio) ** 2 / tasks
        squares += (ratio - 1) ** 2 / tasks
    if (
        tasks * (0.5 * math.log((log_squares - logs * logs + 1e-30) / (squares + 1e-30)) + logs)
        < LOG_SCALE_HEAD_START
    ):
        set_scale(j, fit, math.copysign(1.0, mean))


@inner
def update_spreads(count: int, fit: Fit, mixed: MixedModel, decide: bool) -> bool:
    """Re-estimate each spread. With `decide`, also make the best change of role, and say if it did."""
    tallies, tasks = mixed.tallies, len(mixed.tallies)
    everyone, switch, most, switch_variance = 0.0, -1, 0.0, 0.0
    for tally in tallies:
        everyone += tally.count
    for tally in tallies:
        tally.used = count * tally.count / everyone
    for j in range(count if tasks > 1 else 0):
        role, open_to_change = fit.roles[j], decide and mixed.choices[j] == UNDECIDED
        if role.column == COMMON and not open_to_change:
            continue
        weigh_evidence(j, count, fit, tallies)
        variance, gain = best_spread(tallies, 0.0 if role.column == COMMON else 1 / role.prior_precision)
        benefit = gain - SPREAD_NATS if role.column == COMMON else SPREAD_NATS - gain
        if open_to_change and benefit > most:
            switch, most, switch_variance = j, benefit, variance
        if role.column != COMMON:
            role.prior_precision = 1 / variance if variance else 30 * role.prior_precision
            for tally in tallies:
                tally.used += tally.precision / (role.prior_precision + tally.precision) * (1 - 1 / tasks)
    if switch < 0:
        return False
    role = fit.roles[switch]
    if role.column == COMMON:
        role.column, role.prior_precision = mixed.first_column + switch, 1 / switch_variance
    else:
        set_scale(switch, fit, 0.0)
        role.column, role.prior_precision = COMMON, 0.0
        for task in range(tasks):
            fit.values[task, switch] = fit.values[tasks, switch]
    return True


@inner
def pooled_noise(fit: Fit, tallies: Records, pooling: float, keep: bool) -> float:
    """The nats of the residuals if each task's variance is drawn to a common one. `keep` adopts them."""
    errors = spare = 0.0
    for task in range(len(tallies)):
        errors += fit.errors[task]
        spare += max(tallies[task].count - tallies[task].used, 0.05)
    common, nats = errors / spare + 1e-300, 0.0
    is_settled = pooling >= 100
    for attempt in range(MOST_POOLING_ROUNDS + 1):
        is_last = is_settled or attempt == MOST_POOLING_ROUNDS
        precisions = 0.0
        for task in range(len(tallies)):
            tally = tallies[task]
            spare = max(tally.count - tally.used, 0.05)
            variance = (fit.errors[task] + pooling * common) / (spare + pooling)
            precisions += 1 / variance
            if is_last:
                ratio = common / variance
                prior = 0.5 * (pooling * (ratio - 1 - math.log(ratio)) + math.log1p(spare / pooling))
                variance = max(variance, tally.floor)
                nats += prior + 0.5 * (spare * math.log(variance) + fit.errors[task] / variance)
                if keep:
                    fit.precisions[task], tally.noise_nats = 1 / variance, prior
        if is_last:
            break
        common, previous = len(tallies) / precisions + 1e-300, common
        is_settled = abs(common / previous - 1) < 0.003
    return nats


@inner
def update_noise(fit: Fit, tallies: Records) -> None:
    best, least = NOISE_POOLING[0], math.inf
    for pooling in NOISE_POOLING:
        nats = pooled_noise(fit, tallies, pooling, False) + 1.5 * (pooling < 100)
        if nats < least:
            best, least = pooling, nats
    pooled_noise(fit, tallies, best, True)


@inner
def prior_variance(fit: Fit, j: int) -> float:
    role = fit.roles[j]
    size = (
        1.0
        if role.sign
        else fit.values[-1, j] ** 2 + (1 / role.prior_precision if role.prior_precision else 0.0)
    )
    return float(PRIOR_WIDTH**2 * size + 1e-300)


@kernel
def common_constants_nats(count: int, fit: Fit) -> float:
    """What it costs to state them, and the means, as precisely as the data fix them (by Laplace)."""
    reduce_tasks(count, fit, 0.0)
    shared, nats = fit.systems[len(fit.errors)], 0.0
    for j in range(count):  # rounding can leave a direction that the data hardly fix with no cost, or less
        shared[j, j] = max(shared[j, j], 0.0) * (1 + 1e-12) + 1 / prior_variance(fit, j)
    eliminate(shared, count, count)
    # One at a time: the product of the pivots underflows when a constant has run away.
    for j in range(count):
        narrowing = shared[j, j] * prior_variance(fit, j)
        nats += 0.5 * math.log(narrowing) if 1 < narrowing < math.inf else 0.0
    return nats


@inner
def marginal_nats(count: int, fit: Fit, tallies: Records) -> float:
    """The description length of the data, with all the constants integrated out."""
    tasks, roles = len(tallies), fit.roles
    nats = common_constants_nats(count, fit)  # it leaves each task's pivots in `fit.systems`
    for task in range(tasks):
        tally, precision, p = tallies[task], fit.precisions[task], 0
        twice, narrowing = precision * fit.errors[task] - tally.count * math.log(precision), 1.0
        for j in range(count):
            if roles[j].column != COMMON:
                drift = fit.values[task, j] - fit.offsets[task, j] - fit.values[tasks, j]
                twice += roles[j].prior_precision * drift * drift
                pivot = fit.systems[task, p, p]
                narrowing *= pivot / roles[j].prior_precision if pivot < math.inf else 1.0
                p += 1
        tally.nats = 0.5 * (twice + math.log(max(narrowing, 1.0))) + tally.noise_nats
        nats += tally.nats
    return nats + SPREAD_NATS * own_count(roles, count)


@kernel
def settle(
    code: Records, count: int, rows: Rows, fit: Fit, mixed: MixedModel, rounds: int, decide: bool
) -> float:
    """Alternate fitting the constants with estimating noise and spreads, and return `marginal_nats`.

    With `decide`, constants also change between common and per task, and move to a log scale.
    """
    tolerance, tries, extra = min(0.05 / rows.starts[-1], 1e-4), 3 * rounds, count
    while True:
        for j in range(count if decide else 0):
            choose_scale(j, fit)
        if solve(code, count, rows, fit, tries, tolerance) == math.inf:
            return math.inf
        update_noise(fit, mixed.tallies)
        if rounds <= 0:
            nats = marginal_nats(count, fit, mixed.tallies)
            return nats if nats < math.inf else math.inf
        changed = update_spreads(count, fit, mixed, decide)
        extra -= changed
        rounds -= not changed or extra < 0 or rounds > 1
