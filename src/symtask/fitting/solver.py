"""The solver: weighted, penalised Levenberg-Marquardt for constants that are common or per task.

Each task's own constants touch only its rows, so they are eliminated task by task and a step takes
time in proportion to the number of tasks. Other losses than the squared one reweight the rows.
"""

import math
from typing import NamedTuple

import numpy as np

from symtask.arrays import Floats, Integers, Records
from symtask.expressions.algebra.derivative import differentiate
from symtask.expressions.evaluator import BLOCK, BLOCK_BYTES, Scratch, sweep, thread_scratch
from symtask.expressions.lanes import VECTOR_BYTES, WIDTH, address, aligned, load, store
from symtask.expressions.operators import CONSTANT, PER_TASK
from symtask.expressions.postfix import FIXED
from symtask.fitting.algebra import back_substitute, clear, dot, eliminate, multiply
from symtask.jit import inner, kernel

# `column` is where a per-task constant is spread over the rows, or COMMON. `prior_precision` is of the
# prior that draws each task's value towards their mean. A `sign` of 1 or -1 puts the constant on a log
# scale: it stands for sign*exp(value). `low` and `high` bound the value; `held` says what may not move.
ROLE = np.dtype(
    [
        ("column", np.int64),
        ("prior_precision", np.float64),
        ("sign", np.float64),
        ("low", np.float64),
        ("high", np.float64),
        ("natural_low", np.float64),  # kept while on a log scale, which cannot hold zero or less
        ("held", np.int64),
    ]
)
COMMON = -1
LOOSE, MEAN_HELD, HELD = range(3)
FIRST_DAMPING, LEAST_DAMPING, MOST_DAMPING = 1e-5, 1e-15, 1e7


class Rows(NamedTuple):
    """The tasks' rows end to end, padded to whole vectors."""

    columns: Floats  # the inputs, then any room for per-task constants
    target: Floats
    weights: Floats  # multiply the residuals; 0 in the padding
    starts: Integers  # each task's first row, then the end


class Fit(NamedTuple):
    """The constants being fitted, and the solver's working memory."""

    roles: Records  # (constants,)
    values: Floats  # (tasks + 1, constants): each task's, then the means; a common value fills its column
    offsets: Floats  # (tasks, constants): how far from the mean each task's value is expected to be
    precisions: Floats  # (tasks,) multiply each task's squared residuals
    grams: Floats  # (tasks, constants + 1, constants + 1): upper triangle of [Jacobian, residual] squared
    errors: Floats  # (tasks,) sums of squared weighted residuals
    systems: Floats  # each task's equations for [its own constants, the shared unknowns], then the total's
    trial: Floats
    step: Floats
    block: Floats
    scratch: Scratch


def new_fit(tasks: int, constants: int, longest: int) -> Fit:
    roles = np.zeros(constants, ROLE)
    roles[:] = (COMMON, 0.0, 0.0, -np.inf, np.inf, -np.inf, LOOSE)
    unknowns = 2 * constants + 1
    return Fit(
        roles,
        values=np.zeros((tasks + 1, constants)),
        offsets=np.zeros((tasks, constants)),
        precisions=np.ones(tasks),
        grams=np.zeros((tasks, constants + 1, constants + 1)),
        errors=np.zeros(tasks),
        systems=np.zeros((tasks + 1, unknowns, unknowns)),
        trial=np.zeros((tasks + 1, constants)),
        step=np.zeros(unknowns),
        block=aligned((constants + 1, BLOCK + WIDTH)),
        scratch=thread_scratch(longest),
    )


@inner
def natural(value: float, sign: float) -> float:
    return sign * math.exp(value) if sign else value


@inner
def place_values(code: Records, rows: Rows, roles: Records, values: Floats) -> None:
    """Write common constants into the code, and per-task ones into their columns."""
    tasks = len(rows.starts) - 1
    for i in range(len(code)):
        node = code[i]
        if node.op in (CONSTANT, PER_TASK) and node.index != FIXED:
            role = roles[node.index]
            if role.column == COMMON:
                node.op, node.value = CONSTANT, natural(values[tasks, node.index], role.sign)
                continue
            node.op, node.value = PER_TASK, role.column
            column = rows.columns[role.column]
            for task in range(tasks):
                value = natural(values[task, node.index], role.sign)
                for row in range(
                    rows.starts[task], rows.starts[task + 1] if task + 1 < tasks else len(column)
                ):
                    column[row] = value


@inner
def measure(code: Records, count: int, rows: Rows, fit: Fit, values: Floats, slopes: bool) -> float:
    """The penalised error at `values`. It fills `fit.errors` and, with `slopes`, `fit.grams`."""
    tasks, block = len(rows.starts) - 1, address(fit.block)
    residual = block + count * BLOCK_BYTES
    place_values(code, rows, fit.roles, values)
    task = 0
    for start in range(0, rows.starts[tasks], BLOCK):
        vectors = sweep(code, rows.columns, start, fit.scratch, 0)
        root, weights = fit.scratch.places[len(code) - 1], address(rows.weights) + 8 * start
        for i in range(vectors):
            at = i * VECTOR_BYTES
            miss = load(address(rows.target) + 8 * start + at) - load(root.address + i * root.step)
            store(residual + at, miss * load(weights + at))
        if slopes:
            clear(block, count * BLOCK_BYTES // 8)
            differentiate(code, fit.scratch, vectors, weights, block, BLOCK_BYTES)
        while task < tasks and rows.starts[task] < start + BLOCK:
            first, last = max(rows.starts[task], start), min(rows.starts[task + 1], start + BLOCK)
            skip, begins, gram = 8 * (first - start), first == rows.starts[task], fit.grams[task]
            error = dot(residual + skip, residual + skip, last - first)
            fit.errors[task] = error if begins else fit.errors[task] + error
            for j in range(count if slopes else 0):
                if fit.roles[j].sign:
                    scale, slope = natural(values[task, j], fit.roles[j].sign), block + j * BLOCK_BYTES + skip
                    multiply(slope, scale, last - first)
            for j in range(count if slopes else 0):
                for k in range(j, count + 1):
                    product = dot(
                        block + j * BLOCK_BYTES + skip, block + k * BLOCK_BYTES + skip, last - first
                    )
                    gram[j, k] = product if begins else gram[j, k] + product
            if last < rows.starts[task + 1]:
                break
            task += 1
    cost = 0.0
    for task in range(tasks):
        cost += fit.precisions[task] * fit.errors[task]
        for j in range(count):
            cost += (
                fit.roles[j].prior_precision
                * (values[task, j] - fit.offsets[task, j] - values[tasks, j]) ** 2
            )
    return cost


@inner
def own_count(roles: Records, count: int) -> int:
    own = 0
    for j in range(count):
        own += roles[j].column != COMMON
    return own


@inner
def is_stuck(role: Records, value: float, downhill: float) -> bool:
    return role.held == HELD or (value <= role.low and downhill < 0) or (value >= role.high and downhill > 0)


@inner
def reduce_tasks(count: int, fit: Fit, damping: float) -> None:
    """Eliminate each task's own constants, leaving the shared unknowns' equations in the last system.

    Shared unknown j is constant j if that is common, else its mean.
    """
    tasks, roles, own = len(fit.errors), fit.roles, own_count(fit.roles, count)
    shared, unknowns = fit.systems[tasks], own + count
    for j in range(count):
        for k in range(j, count + 1):
            shared[j, k] = 0.0
    for task in range(tasks):
        system, gram = fit.systems[task], fit.grams[task]
        for j in range(unknowns):
            for k in range(j, unknowns + 1):
                system[j, k] = 0.0
        next_own = 0
        for j in range(count):
            p = own + j if roles[j].column == COMMON else next_own
            next_own += roles[j].column != COMMON
            later_own = next_own
            system[p, p] = gram[j, j] * fit.precisions[task] * (1 + damping)
            system[p, unknowns] = gram[j, count] * fit.precisions[task]
            for k in range(j + 1, count):
                q = own + k if roles[k].column == COMMON else later_own
                later_own += roles[k].column != COMMON
                system[min(p, q), max(p, q)] = gram[j, k] * fit.precisions[task]
            if p < own:
                prior, mean = roles[j].prior_precision, own + j
                drift = prior * (fit.values[task, j] - fit.offsets[task, j] - fit.values[tasks, j])
                system[p, p] += prior
                system[p, unknowns] -= drift
                system[p, mean], system[mean, mean], system[mean, unknowns] = -prior, prior, drift
                if is_stuck(roles[j], fit.values[task, j], system[p, unknowns]):
                    system[p, p] = 0.0
        eliminate(system, own, unknowns)
        for j in range(count):
            for k in range(j, count + 1):
                shared[j, k] += system[own + j, own + k]


@inner
def propose_step(count: int, fit: Fit, damping: float) -> float:
    """Put the damped Gauss-Newton step's end in `fit.trial`, and return the gain that it promises."""
    tasks, roles, own = len(fit.errors), fit.roles, own_count(fit.roles, count)
    shared, step, gain = fit.systems[tasks], fit.step, 0.0
    reduce_tasks(count, fit, damping)
    for j in range(count):
        if roles[j].held or is_stuck(roles[j], fit.values[tasks, j], shared[j, count]):
            shared[j, j] = 0.0
    eliminate(shared, count, count)
    back_substitute(shared, count, count, step[own:])
    for j in range(count):
        gain += shared[j, count] ** 2 / shared[j, j]
    for task in range(tasks + 1):
        system, next_own = fit.systems[task], 0
        back_substitute(system, own if task < tasks else 0, own + count, step)
        for j in range(count):
            change = step[own + j]
            if task < tasks and roles[j].column != COMMON:
                change = step[next_own]
                gain += system[next_own, own + count] ** 2 / system[next_own, next_own]
                next_own += 1
            fit.trial[task, j] = min(max(fit.values[task, j] + change, roles[j].low), roles[j].high)
    return gain


@kernel
def solve(code: Records, count: int, rows: Rows, fit: Fit, tries: int, tolerance: float) -> float:
    """Improve the first `count` constants in `fit.values`, and return their penalised error.

    It stops after `tries` steps, or when a step would gain less than the share `tolerance`. The code,
    `fit.errors` and `fit.grams` are left at the values returned.
    """
    cost, damping, moved = math.inf, FIRST_DAMPING, True
    for attempt in range(tries + 1):
        last = attempt == tries or damping > MOST_DAMPING
        if moved:
            cost = measure(code, count, rows, fit, fit.values, True)
        if last or not cost < math.inf or not propose_step(count, fit, damping) > tolerance * cost:
            break
        moved = measure(code, count, rows, fit, fit.trial, False) < cost
        damping = max(damping / 8, LEAST_DAMPING) if moved else max(damping * 12, min(1e-4, damping * 1e3))
        for task in range(len(fit.values) if moved else 0):
            for j in range(count):
                fit.values[task, j] = fit.trial[task, j]
    if not moved:
        measure(code, count, rows, fit, fit.values, False)
    return cost if cost < math.inf else math.inf


@kernel
def restart_tasks(code: Records, count: int, rows: Rows, fit: Fit, starts: Floats, tries: int) -> None:
    """Refit each task's own constants from its row of `starts`, and keep them if they do better.

    `starts` has a spare last column, and is overwritten. The means and common constants stay.
    """
    tasks, roles = len(fit.errors), fit.roles
    for attempt in range(2):
        solve(code, count, rows, fit, tries * attempt, 1e-4)
        for task in range(tasks):
            cost = fit.precisions[task] * fit.errors[task]
            for j in range(count):
                roles[j].held = LOOSE if attempt else MEAN_HELD
                cost += (
                    roles[j].prior_precision
                    * (fit.values[task, j] - fit.offsets[task, j] - fit.values[tasks, j]) ** 2
                )
            if not (attempt and cost < starts[task, -1]):
                starts[task, -1] = cost
                for j in range(count):
                    if roles[j].column != COMMON:
                        fit.values[task, j], starts[task, j] = starts[task, j], fit.values[task, j]
