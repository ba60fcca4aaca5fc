"""Fitting one candidate form to a sample of a family's tasks, inside the search."""

import math
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.laws.annealing.penalties import Outlook, extrapolation_nats
from symtask.algorithms.cooperative.terms.annealing.surrogate_cost import work_of
from symtask.algorithms.cooperative.variation.postfix_buffer import CAPACITY, written
from symtask.algorithms.random_stream import Stream, draw, normal
from symtask.arrays import Floats, Record, Records
from symtask.expressions.operators import ADD, DIV, LAST_BINARY, LAST_LEAF, MUL, NEG, SUB, VARIABLE
from symtask.expressions.postfix import FIXED, NODE
from symtask.fitting.algebra import eliminate
from symtask.fitting.mixed import MixedModel, settle
from symtask.fitting.solver import (
    COMMON,
    HELD,
    LOOSE,
    Fit,
    Rows,
    natural,
    own_count,
    reduce_tasks,
    restart_tasks,
    solve,
)
from symtask.jit import inner, plain

MOST_TASKS, MOST_CONSTANTS, MOST_HOLES = 24, 14, 6
MOST_STAGES = 4

# It starts like a FRAGMENT, whose constants hold their means. `values` and `roles` are as in a Fit.
# `holes` are the ranges of nodes that may change. `nats` includes `structure`.
LAW = np.dtype(
    [
        ("length", np.int64),
        ("donor", np.int64),
        ("nodes", NODE, CAPACITY),
        ("count", np.int64),
        ("nats", np.float64),
        ("structure", np.float64),
        ("holes", np.int64, (MOST_HOLES, 2)),
        ("values", np.float64, (MOST_TASKS + 1, MOST_CONSTANTS)),
        ("own", np.uint8, MOST_CONSTANTS + 2),
        ("precisions", np.float64, MOST_TASKS),
        ("errors", np.float64, MOST_TASKS),
        ("task_nats", np.float64, MOST_TASKS),
    ],
    align=True,
)


class Study(NamedTuple):
    rows: Rows
    fit: Fit
    mixed: MixedModel
    outlook: Outlook
    starts: Floats  # working space for `restart_tasks`


@inner
def is_linear(code: Records, roles: Records, degrees: Floats) -> bool:
    """Whether the code is linear in the constants that are not held."""
    depth = 0
    for node in code:
        if node.op <= LAST_LEAF:
            degree = (
                1.0 if node.op != VARIABLE and node.index != FIXED and not roles[node.index].held else 0.0
            )
        else:
            depth -= 2 if node.op <= LAST_BINARY else 1
            a, b = degrees[depth, 0], degrees[depth + (node.op <= LAST_BINARY), 0]
            degree = max(a, b) if node.op in (ADD, SUB, NEG) else a + b if node.op == MUL else 2 * (a + b)
            if node.op == DIV:
                degree = a + 2 * b
        degrees[depth, 0] = degree
        depth += 1
    return degrees[0, 0] <= 1


@inner
def load(law: Record, study: Study, template: Records) -> None:
    """Start the solver at the law's values, on the plain scale and with a weak prior."""
    fit, tasks = study.fit, len(study.fit.errors)
    for task in range(tasks):
        fit.precisions[task] = law.precisions[task]
    for j in range(law.count):
        role, mean, square = fit.roles[j], law.values[tasks, j], 0.0
        role.low, role.high = (
            (template[j].low, template[j].high) if j < len(template) else (-math.inf, math.inf)
        )
        for task in range(tasks + 1):
            value = law.values[task, j] if law.own[j] else mean
            fit.values[task, j] = min(max(value, role.low), role.high)
            square += value * value / (tasks + 1)
        role.column = study.mixed.first_column + j if law.own[j] else COMMON
        role.prior_precision, role.sign, role.held = law.own[j] / (square + 1e-200), 0.0, LOOSE


@inner
def store(law: Record, study: Study) -> None:
    fit, tasks = study.fit, len(study.fit.errors)
    for task in range(tasks):
        law.precisions[task], law.errors[task] = fit.precisions[task], fit.errors[task]
        law.task_nats[task] = study.mixed.tallies[task].nats
    for j in range(law.count):
        law.own[j] = fit.roles[j].column != COMMON
        for task in range(tasks + 1):
            law.values[task, j] = natural(fit.values[task, j], fit.roles[j].sign)


@inner
def pass_work(law: Record, study: Study) -> int:
    """The work of one step of the solver."""
    tasks, count, own = len(study.fit.errors), law.count, own_count(study.fit.roles, law.count)
    rows = study.rows.starts[tasks]
    per_task = 90 + 5 * count * count + (own + count) ** 2 * (own + 1) // 2
    return 3 * work_of(written(law), rows, (count * count + 5 * count) // 6) + tasks * per_task


@inner
def solve_linear(law: Record, study: Study) -> None:
    """Solve the constants that enter linearly, so that a new form starts at the data's level."""
    fit, code, tasks = study.fit, written(law), len(study.fit.errors)
    for j in range(law.count):
        fit.roles[j].held = HELD
    # Constants near the root come last in the code, and are the likeliest to be outer ones.
    for i in range(len(code) - 1, -1, -1):
        if VARIABLE < code[i].op <= LAST_LEAF and code[i].index != FIXED and fit.roles[code[i].index].held:
            fit.roles[code[i].index].held = LOOSE
            fit.roles[code[i].index].held = (
                LOOSE if is_linear(code, fit.roles, study.outlook.bounds) else HELD
            )
    for j in range(law.count):
        fit.roles[j].prior_precision *= fit.roles[j].held == HELD
    solve(code, law.count, study.rows, fit, plain(1), 1e-3)
    for j in range(law.count):
        role = fit.roles[j]
        if role.column != COMMON and not role.held:
            mean = square = 0.0
            for task in range(tasks):
                mean += fit.values[task, j] / tasks
                square += fit.values[task, j] ** 2 / tasks
            fit.values[tasks, j], role.prior_precision = mean, 1 / (square + 1e-200)
        role.held = LOOSE


@inner
def hope(law: Record, study: Study, cost: float) -> float:
    """A description length that the form is unlikely to beat, from its error at the old noise levels."""
    fit, rows, nats = study.fit, 0.0, 0.0
    for task in range(len(fit.errors)):
        rows += study.mixed.tallies[task].count
        nats -= 0.5 * study.mixed.tallies[task].count * math.log(fit.precisions[task])
    own = own_count(fit.roles, law.count)
    return (
        nats
        + 0.5 * rows * (1 + math.log(cost / rows + 1e-300))
        + 0.8 * len(fit.errors) * min(own, 2)
        + law.count
    )


@inner
def reseat(law: Record, study: Study, stream: Stream, jitter: float) -> None:
    """Restart every task from one task's constants, or near its own, and keep what fits no worse.

    This frees tasks from poor optima, and brings swapped rates or turned phases into line.
    """
    fit, tasks = study.fit, len(study.fit.errors)
    example = draw(stream, tasks)
    for j in range(law.count):
        fit.values[tasks, j] = fit.values[example, j]
        for task in range(tasks):
            study.starts[task, j] = fit.values[task if jitter else example, j] * math.exp(
                jitter * normal(stream)
            )
    restart_tasks(written(law), law.count, study.rows, fit, study.starts, plain(8))


@inner
def has_redundancy(count: int, named: int, fit: Fit) -> bool:
    """Whether the search wrote a constant whose work the ones before it can do."""
    tasks, roles, shared = len(fit.errors), fit.roles, fit.systems[-1]
    for j in range(count):
        roles[j].prior_precision *= 2.0**-100  # a prior would hide it
    reduce_tasks(count, fit, 1e-13)
    eliminate(shared, count, count)
    redundant, own = False, 0
    for j in range(count):
        roles[j].prior_precision *= 2.0**100
        whole = novel = 0.0
        for task in range(tasks):
            whole += fit.precisions[task] * fit.grams[task, j, j]
            novel += fit.systems[task, own, own] if fit.systems[task, own, own] < math.inf else 0.0
        own += roles[j].column != COMMON
        redundant |= (
            j >= named
            and not 3e-11 * whole < (shared[j, j] if roles[j].column == COMMON else novel) < math.inf
        )
    return redundant


@inner
def score_law(law: Record, study: Study, goal: float, named: int) -> int:
    """Fit the loaded law in stages while its nats may yet fall below `goal`. Returns the work done."""
    fit, code, work = study.fit, written(law), pass_work(law, study)
    law.nats, spent, before = math.inf, 0, math.inf
    for stage in range(MOST_STAGES if named < law.count else 3 * MOST_STAGES):
        cost = solve(code, law.count, study.rows, fit, 3 + stage, 3e-3)
        spent += (3 + stage) * work
        now = hope(law, study, cost)
        # A fit that is still falling fast gets the benefit of the doubt.
        slack = 0.6 * study.rows.starts[-1] if stage == 0 else 2 * (before - now)
        if not now - slack < goal or has_redundancy(law.count, named, fit):
            return spent
        if before - now < 1:
            break
        before = now
    if not before < goal + 0.05 * study.rows.starts[-1]:
        return spent
    for tally in study.mixed.tallies:
        tally.used = min(own_count(fit.roles, law.count), 0.8 * tally.count)
    nats = settle(code, law.count, study.rows, fit, study.mixed, plain(2), plain(True))
    if nats < goal + 20:
        nats += extrapolation_nats(code, fit, study.outlook)
        law.nats = nats + law.structure
        store(law, study)
    return spent + 16 * work
