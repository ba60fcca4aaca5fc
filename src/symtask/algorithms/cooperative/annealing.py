"""The term search: walkers anneal sums of terms, and an archive keeps the best sum of each size."""

import math
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.appraisal import (
    BANNED,
    NATS_PER_NODE,
    RISKY,
    SAFE,
    exponents_nats,
    terms_nats,
)
from symtask.algorithms.cooperative.fragment import (
    CAPACITY,
    FRAGMENT,
    LONGEST,
    NO_DONOR,
    extend,
    put,
    written,
)
from symtask.algorithms.cooperative.model import (
    MODEL,
    MOST_TERMS,
    append_term,
    copy_without,
    core,
    is_factor,
    term,
    term_size,
)
from symtask.algorithms.cooperative.mutation import Breeder, around, regroup, shift, vary
from symtask.algorithms.cooperative.projection import (
    EXACT,
    LEAST_NOVELTY,
    STRIDE,
    Sample,
    charge,
    falls,
    left_out_error,
    loss_without,
    project,
    refine,
    risk,
    solve_coefficients,
    weighted_column,
)
from symtask.algorithms.random_stream import draw, uniform
from symtask.arrays import Floats, Record, Records
from symtask.expressions.lanes import address
from symtask.expressions.operators import ABS, ADD, CONSTANT, LOG, SUB
from symtask.fitting.algebra import dot
from symtask.fitting.description import wildness
from symtask.jit import inner, kernel

BATCH = 32
# On precise data long sums gain for ever by approximating, which is slow and finds no law.
MODEST_SIZE = 36.0
NONE = -1
# A model with a risky term must have less than half the error of a safe one.
RISK_FACTOR = 2.0
# Likewise for a model that goes against a direction that the user asked for.
FALLING_FACTOR = 30.0
# A term that is wild just beyond the rows must gain this share of the error.
WILD_SHARE = 0.15
# The first donors are the walker's own terms and some from the archive; other searches give the rest.
OWN_DONORS, ARCHIVE_DONORS = 6, 6
MOST_PEERS = 4
# Two coefficients whose logarithms differ by less may be worth making one.
ALIKE = 0.4
SWAP, HOPEFUL, ADDITION = range(3)

# A walker minimises log(error) plus its `fare`, up to a size of `cap`.
WALKER = np.dtype(
    [
        ("model", MODEL),
        ("cost", np.float64),
        ("record", np.float64),
        ("price", np.float64),
        ("heat", np.float64),
        ("cap", np.int64),
        ("stalled", np.int64),
    ],
    align=True,
)
# A peer is another task on the same rows. Every candidate is also scored on what it has left to explain.
PEER = np.dtype([("residual", np.float64, STRIDE), ("score", np.float64), ("best", FRAGMENT)], align=True)
DESK = np.dtype(
    [
        ("base", MODEL),
        ("trial", MODEL),
        ("winner", MODEL),
        ("child", FRAGMENT),
        ("finalists", FRAGMENT, 3),
        ("promise", np.float64, 3),
        ("winning_cost", np.float64),
        ("least_price", np.float64),
        ("most_price", np.float64),
        ("daring", np.float64),  # the share of risky candidates that get scored
        ("factor_share", np.float64),  # the share of new terms that are log(abs(...))
        ("ambition", np.float64),  # the share of restarts that may grow past MODEST_SIZE
        ("patience", np.int64),
    ],
    align=True,
)


class Population(NamedTuple):
    walkers: Records
    archive: Records  # MODELs, by size
    guests: Records  # MODELs from other tasks, to try as they are
    credit: Floats  # by donor: how much its pieces improved the archive
    peers: Records
    desk: Records  # one DESK


@inner
def best_within(archive: Records, size: int) -> int:
    best = 1
    for other in range(2, min(size + 1, len(archive))):
        if archive[other].error < archive[best].error:
            best = other
    return best


@inner
def fare(walker: Record, model: Record) -> float:
    """A walker pays half by the node, and half by the description."""
    return float(walker.price * (model.size + model.nats / NATS_PER_NODE) / 2)


@inner
def judge(
    basis: Record, sample: Sample, population: Population, walker: Record, model: Record, error: float
) -> None:
    """Offer the model that the basis holds to the archive, and as this step's winner."""
    desk, archive = population.desk[0], population.archive
    if not error < math.inf or model.size >= len(archive):
        return
    # Leaving rows out never lowers the error, so most models can skip it.
    model.nats, half_rows = terms_nats(model, len(sample.box)), basis.observations / 2
    if (
        half_rows * math.log(error) + model.nats > archive[model.size].cost
        and math.log(error) + fare(walker, model) > desk.winning_cost
    ):
        return
    solve_coefficients(basis, model)
    model.nats += exponents_nats(basis, model)
    error = max(error, EXACT) if error < 1e-18 else left_out_error(basis, basis.free + model.count)
    factor = 1.0
    for j in range(model.count):
        wild = wildness(core(term(model, j)), sample.box, sample.wider_box, basis.bounds[:])
        factor = RISK_FACTOR if model.risky[j] else min(factor * (1 + WILD_SHARE * wild), RISK_FACTOR)
    basis.spent += 30 * model.length
    error *= factor * (FALLING_FACTOR if sample.steps.shape[1] and falls(basis, sample, model) else 1.0)
    model.error, model.cost = error, half_rows * math.log(error) + model.nats
    if model.cost < archive[model.size].cost:
        rival = archive[best_within(archive, model.size)].error
        if model.donor != NO_DONOR and error < rival:
            population.credit[model.donor] += min(math.log(rival / error), 1.0)
        archive[model.size] = model
    cost = math.log(error) + fare(walker, model)
    if cost < desk.winning_cost and model.size <= walker.cap:
        desk.winning_cost, desk.winner = cost, model


@inner
def prune(basis: Record, sample: Sample, walker: Record, model: Record, error: float) -> float:
    """Drop the terms that do not earn their size, and as many more as the walker's cap demands."""
    while model.count and error < math.inf:
        solve_coefficients(basis, model)
        weakest, least = 0, math.inf
        for j in range(model.count):
            worth = math.log1p(loss_without(basis, model, j) / max(error, EXACT)) / term_size(term(model, j))
            if worth < least:
                weakest, least = j, worth
        if least > walker.price and model.size <= walker.cap:
            break
        copy_without(model, model, weakest, weakest)
        error = project(basis, sample, model, weakest)
    return error


@inner
def keep(fragment: Record, child: Record) -> None:
    fragment.length, fragment.donor = 0, child.donor
    extend(fragment, written(child))


@inner
def breed(breeder: Breeder, desk: Record, parent: Records) -> bool:
    """Put a variant of the term, or a new term, in `desk.child`."""
    child, stream = desk.child, breeder.stream
    factor = is_factor(parent)
    if not len(parent) or uniform(stream) < 0.1:
        factor = uniform(stream) < desk.factor_share
    gifts = breeder.donors[OWN_DONORS + ARCHIVE_DONORS :]
    if len(gifts) and uniform(stream) < 0.02:
        keep(child, gifts[draw(stream, len(gifts))])
    elif not vary(breeder, child, core(parent), LONGEST - 4):
        return False
    if factor:
        # The inputs' logs are free, so only a sum makes a new factor.
        if child.nodes[child.length - 1].op not in (ADD, SUB) and uniform(stream) < 0.7:
            shift(breeder, child, 0, 0.25)
        put(child, ABS)
        put(child, LOG)
    return True


@inner
def nominate(desk: Record, role: int, promise: float) -> None:
    if promise < desk.promise[role]:
        desk.promise[role] = promise
        keep(desk.finalists[role], desk.child)


@inner
def screen(basis: Record, sample: Sample, population: Population, walker: Record, error: float) -> None:
    """Score `desk.child` beside the base's terms and in place of the last one, from one evaluation."""
    desk, rows, column = population.desk[0], basis.rows, address(basis.column)
    base, code = desk.base, written(desk.child)
    levels, size = basis.free + base.count, term_size(code)
    novel = whole = weighted_column(basis, sample, code, column)
    charge(basis, code, levels + len(population.peers) + 3)
    basis.scored += 1
    if not 1e-200 < whole < 1e200:
        return
    part = varying = 0.0
    for k in range(levels):
        part = dot(column, address(basis.levels[k]), rows)
        novel -= part * part
        varying = varying if k else novel
    for peer in population.peers if varying > LEAST_NOVELTY * whole else population.peers[:0]:
        score = dot(column, address(peer.residual), rows) ** 2 / (varying * (size + 10))
        if score > peer.score:
            peer.score = score
            keep(peer.best, desk.child)
    along, price = dot(column, address(basis.residuals[levels]), rows), walker.price * size
    if novel > LEAST_NOVELTY * whole:
        promise = math.log(max(error - along * along / novel, 1e-12 * error)) + price
        if base.count < MOST_TERMS:
            nominate(desk, ADDITION, promise)
        for i in range(len(code)):
            if code[i].op == CONSTANT:
                nominate(desk, HOPEFUL, promise)
                break
    if base.count and novel + part * part > LEAST_NOVELTY * whole:
        last = basis.along[levels - 1]
        swapped = error + last * last - (along + last * part) ** 2 / (novel + part * part)
        if novel > LEAST_NOVELTY * whole or size < term_size(term(base, base.count - 1)):
            nominate(desk, SWAP, math.log(max(swapped, 1e-12 * error)) + price)


@inner
def stock_donors(breeder: Breeder, archive: Records, model: Record) -> None:
    for i in range(OWN_DONORS + ARCHIVE_DONORS):
        source = model if i < OWN_DONORS else archive[draw(breeder.stream, len(archive))]
        donor = breeder.donors[i]
        donor.length, donor.donor = 0, NO_DONOR
        if source.count:
            extend(donor, core(term(source, draw(breeder.stream, source.count))))


@inner
def try_finalists(basis: Record, sample: Sample, population: Population, walker: Record, goal: float) -> None:
    """Fit each finalist's constants. Swaps go first, because pruning an addition disturbs the basis."""
    desk = population.desk[0]
    base, trial = desk.base, desk.trial
    last = max(base.count - 1, 0)
    for role in range(3):
        code = written(desk.finalists[role])
        skip = NONE if role == ADDITION else last
        if desk.promise[role] == math.inf or (role == HOPEFUL and not base.count):
            continue
        copy_without(trial, base, skip, skip)
        if trial.length + len(code) > CAPACITY:
            continue
        append_term(trial, code, risk(basis, sample, code) == RISKY)
        trial.donor = desk.finalists[role].donor
        error = project(basis, sample, trial, last)
        trial.nats = terms_nats(trial, len(sample.box))
        # An addition may make room for itself, by displacing another term.
        room = max(trial.size - base.size - 2, 0) if role == ADDITION else 0
        allowed = math.exp(goal - fare(walker, trial) + walker.price * room)
        error = refine(basis, sample, trial, trial.count - 1, error, allowed)
        if role == ADDITION:
            judge(basis, sample, population, walker, trial, error)
            count = trial.count
            error = prune(basis, sample, walker, trial, error)
            if trial.count == count:
                break
        judge(basis, sample, population, walker, trial, error)


@inner
def merge_alike(basis: Record, model: Record, spare: Record) -> int:
    """Give the two terms of likest coefficients just one. Returns the first term that changed, or NONE."""
    solve_coefficients(basis, model)
    coefficients, first, second, least = model.coefficients[basis.free :], NONE, NONE, ALIKE
    for j in range(model.count):
        for k in range(j + 1, model.count):
            gap = abs(math.log(abs(coefficients[j] / coefficients[k])))
            fits = len(term(model, j)) + len(term(model, k)) < LONGEST - 4
            if gap < least and fits and not (is_factor(term(model, j)) or is_factor(term(model, k))):
                first, second, least = j, k, gap
    if first != NONE:
        spare.length, risky = 0, model.risky[first] or model.risky[second]
        extend(spare, term(model, first))
        extend(spare, term(model, second))
        put(spare, ADD if coefficients[first] * coefficients[second] > 0 else SUB)
        copy_without(model, model, first, second)
        append_term(model, written(spare), risky != 0)
    return first


@inner
def polish(basis: Record, sample: Sample, population: Population, walker: Record, model: Record) -> None:
    """Fit all the model's inner constants together, and judge the result."""
    trial = population.desk[0].trial
    copy_without(trial, model, NONE, NONE)
    for j in range(trial.count):
        trial.risky[j] = risk(basis, sample, term(trial, j)) != SAFE
    error = project(basis, sample, trial, 0)
    while error == math.inf and basis.failed < trial.count:
        copy_without(trial, trial, basis.failed, basis.failed)
        error = project(basis, sample, trial, basis.failed)
    error = refine(basis, sample, trial, 0, error, math.inf)
    judge(basis, sample, population, walker, trial, error)
    error = prune(basis, sample, walker, trial, error)
    judge(basis, sample, population, walker, trial, error)
    most = max(error, EXACT) * math.exp(2 * walker.price)
    while error < most and trial.length < CAPACITY:
        first = merge_alike(basis, trial, population.desk[0].child)
        error = math.inf if first == NONE else project(basis, sample, trial, first)
        judge(basis, sample, population, walker, trial, error)


@inner
def restart(breeder: Breeder, population: Population, walker: Record) -> None:
    """Start again, from nothing or from the archive, with a new taste in sizes."""
    desk, archive, stream = population.desk[0], population.archive, breeder.stream
    largest = len(archive) - 1
    reach = 1.2 * largest if uniform(stream) < desk.ambition else min(MODEST_SIZE, largest)
    walker.cap = min(largest, int(around(stream, min(14.0, largest), reach)))
    walker.price = around(stream, desk.least_price, desk.most_price)
    walker.heat = walker.price * around(stream, 1.0, 4.0)
    walker.cost = walker.record = math.inf
    walker.stalled = 0
    walker.model = archive[
        best_within(
            archive, 1 if uniform(stream) < 0.8 - 0.3 * desk.ambition else 1 + draw(stream, walker.cap)
        )
    ]
    walker.model.donor = NO_DONOR


@inner
def step(basis: Record, sample: Sample, breeder: Breeder, population: Population, walker: Record) -> None:
    """Vary one term of the walker's model many times, fit the best variants, and perhaps move."""
    desk, stream, model = population.desk[0], breeder.stream, walker.model
    base = desk.base
    chosen = draw(stream, model.count)
    dropped = draw(stream, model.count) if uniform(stream) < 0.15 else chosen
    copy_without(base, model, chosen, dropped)
    parent = term(model, chosen) if model.count else model.nodes[:0]
    if model.count:
        regroup(breeder, core(parent))
        append_term(base, parent, model.risky[chosen])
    error = project(basis, sample, base, 0)
    if not error < math.inf:
        walker.stalled = desk.patience + 1
        return
    stock_donors(breeder, population.archive, model)
    desk.winning_cost = desk.promise[SWAP] = desk.promise[HOPEFUL] = desk.promise[ADDITION] = math.inf
    daring = 1.0 if model.count and model.risky[chosen] else desk.daring
    for _ in range(BATCH):
        basis.spent += 300
        if breed(breeder, desk, parent[:0] if uniform(stream) < 0.15 else parent):
            level = risk(basis, sample, written(desk.child))
            if level != BANNED and (level != RISKY or uniform(stream) < daring):
                screen(basis, sample, population, walker, max(error, EXACT))
    goal = walker.cost - walker.heat * math.log(1 - uniform(stream))
    try_finalists(basis, sample, population, walker, goal)
    if desk.winning_cost < walker.record - 1e-3 and desk.winner.count:
        polish(basis, sample, population, walker, desk.winner)
    if desk.winning_cost < goal:
        walker.model, walker.cost = desk.winner, desk.winning_cost
    walker.stalled += 1
    if walker.cost < walker.record - 1e-3:
        is_fresh = walker.cost < walker.record - walker.price
        walker.stalled = 0 if is_fresh else walker.stalled
        walker.record = walker.cost


@kernel
def anneal(bases: Records, sample: Sample, breeder: Breeder, population: Population, work: int) -> None:
    """Step the walkers in turn until about `work` nanoseconds' worth is done. The population is updated."""
    basis, desk, walkers = bases[0], population.desk[0], population.walkers
    guests = population.guests
    tried = 0
    while basis.spent < work or tried < len(guests):
        walker = walkers[draw(breeder.stream, len(walkers))]
        if walker.stalled > desk.patience or not walker.cap:
            restart(breeder, population, walker)
        basis.spent += 2000
        if tried < len(guests):
            desk.winning_cost = walker.cost
            polish(basis, sample, population, walker, guests[tried])
            if desk.winning_cost < walker.cost:
                walker.model, walker.cost, walker.stalled = desk.winner, desk.winning_cost, 0
            tried += 1
        else:
            step(basis, sample, breeder, population, walker)
