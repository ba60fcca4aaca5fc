"""What happens to a promising sum: it is fitted, pruned and merged, and offered to the archive."""

import math

from symtask.algorithms.cooperative.terms.annealing.population import Population, best_within
from symtask.algorithms.cooperative.terms.annealing.projection import (
    EXACT,
    Sample,
    falls,
    left_out_error,
    loss_without,
    project,
    refine,
    risk,
    solve_coefficients,
)
from symtask.algorithms.cooperative.terms.annealing.sums import (
    append_term,
    copy_without,
    core,
    is_factor,
    term,
    term_size,
)
from symtask.algorithms.cooperative.terms.annealing.surrogate_cost import (
    NATS_PER_NODE,
    SAFE,
    exponents_nats,
    terms_nats,
)
from symtask.algorithms.cooperative.variation.postfix_buffer import (
    CAPACITY,
    LONGEST,
    NO_DONOR,
    extend,
    put,
    written,
)
from symtask.arrays import Record
from symtask.expressions.operators import ADD, SUB
from symtask.fitting.extrapolation import RISK_FACTOR, WILD_SHARE, wildness
from symtask.jit import inner

NONE = -1
# A model that goes against a direction that the user asked for has its error counted so many times.
FALLING_FACTOR = 30.0
# Two coefficients whose logarithms differ by less may be worth making one.
ALIKE = 0.4
# A donor is credited with the logarithm of the least error that its gift removed, up to this.
MOST_CREDIT = 10.0


@inner
def fare(walker: Record, model: Record) -> float:
    """A walker pays half by the node, and half by the description."""
    return float(walker.price * (model.size + model.nats / NATS_PER_NODE) / 2)


@inner
def consider(
    basis: Record, sample: Sample, population: Population, walker: Record, model: Record, error: float
) -> None:
    """Offer the model that the basis holds to the archive, and as this step's winner."""
    workspace, archive = population.workspace[0], population.archive
    if not error < math.inf or model.size >= len(archive):
        return
    # Leaving rows out never lowers the error, so most models can skip it.
    model.nats, half_rows = terms_nats(model, sample.box), basis.observations / 2
    basis.spent += 25 * model.length
    if (
        half_rows * math.log(error) + model.nats > archive[model.size].cost
        and math.log(error) + fare(walker, model) > workspace.winning_cost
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
        rival = archive[best_within(archive, len(archive))].error
        if model.donor != NO_DONOR and error < rival:
            population.credit[model.donor] += min(math.log(rival / error), MOST_CREDIT)
        archive[model.size] = model
    cost = math.log(error) + fare(walker, model)
    if cost < workspace.winning_cost and model.size <= walker.cap:
        workspace.winning_cost, workspace.winner = cost, model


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
    """Fit all the model's inner constants together, and consider the result."""
    trial = population.workspace[0].trial
    copy_without(trial, model, NONE, NONE)
    for j in range(trial.count):
        trial.risky[j] = risk(basis, sample, term(trial, j)) != SAFE
    error = project(basis, sample, trial, 0)
    while error == math.inf and basis.failed < trial.count:
        copy_without(trial, trial, basis.failed, basis.failed)
        error = project(basis, sample, trial, basis.failed)
    error = refine(basis, sample, trial, 0, error, math.inf)
    consider(basis, sample, population, walker, trial, error)
    error = prune(basis, sample, walker, trial, error)
    consider(basis, sample, population, walker, trial, error)
    most = max(error, EXACT) * math.exp(2 * walker.price)
    while error < most and trial.length < CAPACITY:
        first = merge_alike(basis, trial, population.workspace[0].child)
        error = math.inf if first == NONE else project(basis, sample, trial, first)
        consider(basis, sample, population, walker, trial, error)
