"""The term search: walkers anneal sums of terms, and an archive keeps the best sum of each size."""

import math

from symtask.algorithms.cooperative.terms.annealing.acceptance import NONE, consider, fare, polish, prune
from symtask.algorithms.cooperative.terms.annealing.population import (
    ARCHIVE_DONORS,
    OWN_DONORS,
    Population,
    best_within,
)
from symtask.algorithms.cooperative.terms.annealing.projection import (
    EXACT,
    LEAST_NOVELTY,
    Sample,
    charge,
    project,
    refine,
    risk,
    weighted_column,
)
from symtask.algorithms.cooperative.terms.annealing.sums import (
    MOST_TERMS,
    append_term,
    copy_without,
    core,
    is_factor,
    term,
    term_size,
)
from symtask.algorithms.cooperative.terms.annealing.surrogate_cost import BANNED, RISKY, terms_nats
from symtask.algorithms.cooperative.variation.grammar import Breeder
from symtask.algorithms.cooperative.variation.mutation import regroup, vary
from symtask.algorithms.cooperative.variation.postfix_buffer import (
    CAPACITY,
    LONGEST,
    NO_DONOR,
    extend,
    put,
    written,
)
from symtask.algorithms.cooperative.variation.subtrees import around, shift
from symtask.algorithms.random_stream import draw, uniform
from symtask.arrays import Record, Records
from symtask.expressions.lanes import address
from symtask.expressions.operators import ABS, ADD, CONSTANT, LOG, SUB
from symtask.fitting.algebra import dot
from symtask.jit import inner, kernel

BATCH = 32
# On precise data long sums gain for ever by approximating, which is slow and finds no law.
MODEST_SIZE = 36.0
SWAP, HOPEFUL, ADDITION = range(3)


@inner
def keep(fragment: Record, child: Record) -> None:
    fragment.length, fragment.donor = 0, child.donor
    extend(fragment, written(child))


@inner
def breed(breeder: Breeder, workspace: Record, parent: Records) -> bool:
    """Put a variant of the term, or a new term, in `workspace.child`."""
    child, stream = workspace.child, breeder.stream
    factor = is_factor(parent)
    if not len(parent) or uniform(stream) < 0.1:
        factor = uniform(stream) < workspace.factor_share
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
def nominate(workspace: Record, role: int, promise: float) -> None:
    if promise < workspace.promise[role]:
        workspace.promise[role] = promise
        keep(workspace.finalists[role], workspace.child)


@inner
def screen(basis: Record, sample: Sample, population: Population, walker: Record, error: float) -> None:
    """Score `workspace.child` beside the base's terms and in place of the last one, from one evaluation."""
    workspace, rows, column = population.workspace[0], basis.rows, address(basis.column)
    base, code = workspace.base, written(workspace.child)
    levels, size = basis.free + base.count, term_size(code)
    novel = whole = weighted_column(basis, sample, code, column)
    charge(basis, code, levels + 3)
    basis.scored += 1
    if not 1e-200 < whole < 1e200:
        return
    part = 0.0
    for k in range(levels):
        part = dot(column, address(basis.levels[k]), rows)
        novel -= part * part
    along, price = dot(column, address(basis.residuals[levels]), rows), walker.price * size
    if novel > LEAST_NOVELTY * whole:
        promise = math.log(max(error - along * along / novel, 1e-12 * error)) + price
        if base.count < MOST_TERMS:
            nominate(workspace, ADDITION, promise)
        for i in range(len(code)):
            if code[i].op == CONSTANT:
                nominate(workspace, HOPEFUL, promise)
                break
    if base.count and novel + part * part > LEAST_NOVELTY * whole:
        last = basis.along[levels - 1]
        swapped = error + last * last - (along + last * part) ** 2 / (novel + part * part)
        if novel > LEAST_NOVELTY * whole or size < term_size(term(base, base.count - 1)):
            nominate(workspace, SWAP, math.log(max(swapped, 1e-12 * error)) + price)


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
    workspace = population.workspace[0]
    base, trial = workspace.base, workspace.trial
    last = max(base.count - 1, 0)
    for role in range(3):
        code = written(workspace.finalists[role])
        skip = NONE if role == ADDITION else last
        if workspace.promise[role] == math.inf or (role == HOPEFUL and not base.count):
            continue
        copy_without(trial, base, skip, skip)
        if trial.length + len(code) > CAPACITY:
            continue
        append_term(trial, code, risk(basis, sample, code) == RISKY)
        trial.donor = workspace.finalists[role].donor
        error = project(basis, sample, trial, last)
        trial.nats = terms_nats(trial, sample.box)
        # An addition may make room for itself, by displacing another term.
        room = max(trial.size - base.size - 2, 0) if role == ADDITION else 0
        allowed = math.exp(goal - fare(walker, trial) + walker.price * room)
        error = refine(basis, sample, trial, trial.count - 1, error, allowed)
        if role == ADDITION:
            consider(basis, sample, population, walker, trial, error)
            count = trial.count
            error = prune(basis, sample, walker, trial, error)
            if trial.count == count:
                break
        consider(basis, sample, population, walker, trial, error)


@inner
def restart(breeder: Breeder, population: Population, walker: Record) -> None:
    """Start again, from nothing or from the archive, with a new taste in sizes."""
    workspace, archive, stream = population.workspace[0], population.archive, breeder.stream
    largest = len(archive) - 1
    reach = 1.2 * largest if uniform(stream) < workspace.ambition else min(MODEST_SIZE, largest)
    walker.cap = min(largest, int(around(stream, min(14.0, largest), reach)))
    walker.price = around(stream, workspace.least_price, workspace.most_price)
    walker.heat = walker.price * around(stream, 1.0, 4.0)
    walker.cost = walker.record = math.inf
    walker.stalled = 0
    walker.model = archive[
        best_within(
            archive, 1 if uniform(stream) < 0.8 - 0.3 * workspace.ambition else 1 + draw(stream, walker.cap)
        )
    ]
    walker.model.donor = NO_DONOR


@inner
def step(basis: Record, sample: Sample, breeder: Breeder, population: Population, walker: Record) -> None:
    """Vary one term of the walker's model many times, fit the best variants, and perhaps move."""
    workspace, stream, model = population.workspace[0], breeder.stream, walker.model
    base = workspace.base
    chosen = draw(stream, model.count)
    dropped = draw(stream, model.count) if uniform(stream) < 0.15 else chosen
    copy_without(base, model, chosen, dropped)
    parent = term(model, chosen) if model.count else model.nodes[:0]
    if model.count:
        regroup(breeder, core(parent))
        append_term(base, parent, model.risky[chosen])
    error = project(basis, sample, base, 0)
    if not error < math.inf:
        walker.stalled = workspace.patience + 1
        return
    stock_donors(breeder, population.archive, model)
    workspace.winning_cost = workspace.promise[SWAP] = workspace.promise[HOPEFUL] = workspace.promise[
        ADDITION
    ] = math.inf
    daring = 1.0 if model.count and model.risky[chosen] else workspace.daring
    for _ in range(BATCH):
        basis.spent += 300
        if breed(breeder, workspace, parent[:0] if uniform(stream) < 0.15 else parent):
            level = risk(basis, sample, written(workspace.child))
            if level != BANNED and (level != RISKY or uniform(stream) < daring):
                screen(basis, sample, population, walker, max(error, EXACT))
    goal = walker.cost - walker.heat * math.log(1 - uniform(stream))
    try_finalists(basis, sample, population, walker, goal)
    if workspace.winning_cost < walker.record - 1e-3 and workspace.winner.count:
        polish(basis, sample, population, walker, workspace.winner)
    if workspace.winning_cost < goal:
        walker.model, walker.cost = workspace.winner, workspace.winning_cost
    walker.stalled += 1
    if walker.cost < walker.record - 1e-3:
        is_fresh = walker.cost < walker.record - walker.price
        walker.stalled = 0 if is_fresh else walker.stalled
        walker.record = walker.cost


@kernel
def anneal(bases: Records, sample: Sample, breeder: Breeder, population: Population, work: int) -> None:
    """Step the walkers in turn until about `work` nanoseconds' worth is done. The population is updated."""
    basis, workspace, walkers = bases[0], population.workspace[0], population.walkers
    guests = population.guests
    tried = 0
    while basis.spent < work or tried < len(guests):
        walker = walkers[draw(breeder.stream, len(walkers))]
        if walker.stalled > workspace.patience or not walker.cap:
            restart(breeder, population, walker)
        basis.spent += 2000
        if tried < len(guests):
            workspace.winning_cost = walker.cost
            polish(basis, sample, population, walker, guests[tried])
            if workspace.winning_cost < walker.cost:
                walker.model, walker.cost, walker.stalled = workspace.winner, workspace.winning_cost, 0
            tried += 1
        else:
            step(basis, sample, breeder, population, walker)
