"""Least squares for a sum of terms: an orthonormal basis of the terms makes one more term cheap to score."""

import math
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.terms.annealing.sums import MOST_FREE, MOST_LEVELS, core, term
from symtask.algorithms.cooperative.terms.annealing.surrogate_cost import risk_in, work_of
from symtask.algorithms.cooperative.variation.postfix_buffer import CAPACITY
from symtask.arrays import Floats, Record, Records
from symtask.expressions.algebra.derivative import differentiate
from symtask.expressions.evaluator import BLOCK, Scratch, sweep
from symtask.expressions.instructions import apply
from symtask.expressions.lanes import VECTOR_BYTES, WIDTH, address, load, multiply_add, splat, total, where
from symtask.expressions.operators import CONSTANT, MUL
from symtask.expressions.postfix import FIXED
from symtask.fitting.algebra import back_substitute, clear, combine, dot, eliminate
from symtask.jit import inner

MOST_ROWS, MOST_CONSTANTS = 2048, 24
STRIDE = MOST_ROWS + WIDTH
# A term with less than this share of its square outside the others would need coefficients that cancel.
LEAST_NOVELTY = 1e-11
EXACT = 1e-25
# What a model explains of a row with more leverage than this is doubted.
LONE_ROW = 0.1

# A level is one column of the basis: the `free` ones, then one for each term. `residuals[k]` is what the
# first k levels leave of the target, and `triangle` has each column's parts along the levels.
BASIS = np.dtype(
    [
        ("weights", np.float64, STRIDE),
        ("column", np.float64, STRIDE),
        ("levels", np.float64, (MOST_LEVELS, STRIDE)),
        ("residuals", np.float64, (MOST_LEVELS + 1, STRIDE)),
        ("slopes", np.float64, (MOST_CONSTANTS, STRIDE)),
        ("triangle", np.float64, (MOST_LEVELS + 1, MOST_LEVELS + 1)),
        ("along", np.float64, MOST_LEVELS + 1),
        ("parts", np.float64, (MOST_CONSTANTS, MOST_LEVELS + 1)),
        ("normal", np.float64, (2, MOST_CONSTANTS, MOST_CONSTANTS + 1)),
        ("step", np.float64, MOST_LEVELS + 1),
        ("saved", np.float64, MOST_CONSTANTS),
        ("gains", np.float64, MOST_CONSTANTS),
        ("slots", np.int64, MOST_CONSTANTS),
        ("bounds", np.float64, (CAPACITY, 3)),
        ("fastest_wave", np.float64),
        ("to_exponents", np.float64, (MOST_FREE, MOST_FREE)),  # from the free levels' coefficients
        ("free_parts", np.float64, MOST_FREE),  # of the target, which `residuals` no longer have
        ("unit", np.float64),  # of the target
        ("observations", np.int64),
        ("rows", np.int64),  # with the padding
        ("free", np.int64),
        ("failed", np.int64),  # the term at which `project` last gave up
        ("spent", np.int64),
        ("scored", np.int64),  # terms
    ],
    align=True,
)


class Sample(NamedTuple):
    columns: Floats
    box: Floats  # each column's range over all the task's rows
    wider_box: Floats
    steps: Floats  # rows, then as many at which the sum must be no lower; at most a block in all
    scratch: Scratch


@inner
def charge(basis: Record, code: Records, passes: int) -> None:
    basis.spent += work_of(code, basis.rows, passes)


@inner
def risk(basis: Record, sample: Sample, code: Records) -> int:
    return risk_in(core(code), sample.box, basis.bounds[:], basis.fastest_wave)


@inner
def weighted_column(basis: Record, sample: Sample, code: Records, out: int) -> float:
    """Write the term times the weights, and return its sum of squares."""
    for start in range(0, basis.rows, BLOCK):
        sweep(code, sample.columns, start, sample.scratch, out + 8 * start)
    apply(MUL, out, basis.rows // WIDTH, out, VECTOR_BYTES, address(basis.weights), VECTOR_BYTES)
    return dot(out, out, basis.rows)


@inner
def project(basis: Record, sample: Sample, model: Record, first: int) -> float:
    """Rebuild the levels from term `first` on. Returns the squared error: infinite if a term adds nothing."""
    rows = basis.rows
    for j in range(first, model.count):
        level, basis.failed = basis.free + j, j
        column, residual = address(basis.levels[level]), address(basis.residuals[level])
        whole = weighted_column(basis, sample, term(model, j), column)
        charge(basis, term(model, j), 3 * level + 7)
        if not 1e-200 < whole < 1e200:
            return math.inf
        for k in range(level):
            basis.triangle[k, level] = part = dot(column, address(basis.levels[k]), rows)
            combine(column, 1.0, column, -part, address(basis.levels[k]), rows)
        novel = dot(column, column, rows)
        if not novel > LEAST_NOVELTY * whole:
            return math.inf
        basis.triangle[level, level] = math.sqrt(novel)
        combine(column, 1 / math.sqrt(novel), column, 0.0, column, rows)
        basis.along[level] = dot(column, residual, rows)
        combine(address(basis.residuals[level + 1]), 1.0, residual, -basis.along[level], column, rows)
    residual = address(basis.residuals[basis.free + model.count])
    return dot(residual, residual, rows)


@inner
def solve_coefficients(basis: Record, model: Record) -> None:
    levels = basis.free + model.count
    for k in range(levels):
        basis.triangle[k, levels] = basis.along[k]
    back_substitute(basis.triangle[:], levels, levels, model.coefficients[:])


@inner
def left_out_error(basis: Record, levels: int) -> float:
    """The squared error of predicting each row from the others: a term on few rows gains little."""
    errors, doubts = splat(0.0), splat(0.0)
    target, residual = address(basis.residuals[basis.free]), address(basis.residuals[levels])
    for at in range(0, 8 * basis.rows, VECTOR_BYTES):
        leverage = splat(0.0)
        for k in range(levels):
            part = load(address(basis.levels[k]) + at)
            leverage = multiply_add(part, part, leverage)
        miss = where(leverage > 1 - 1e-9, 1.0, load(residual + at) / (1.0 - leverage))
        # Inner constants can bend a term to meet a row, which leaving it out of the linear fit cannot show.
        lone = where(
            leverage > LONE_ROW + 10 * levels / basis.rows, load(target + at) - load(residual + at), 0.0
        )
        errors, doubts = multiply_add(miss, miss, errors), multiply_add(lone, lone, doubts)
    basis.spent += (levels + 6) * basis.rows // 10
    return float(min(total(errors + doubts), 3 * total(errors)))


@inner
def falls(basis: Record, sample: Sample, model: Record) -> bool:
    """Whether the sum goes down on any of the sample's steps."""
    rows, values, sums = sample.steps.shape[1], address(basis.slopes[0]), basis.slopes[1]
    solve_coefficients(basis, model)
    clear(address(sums), rows)
    for j in range(model.count):
        sweep(term(model, j), sample.steps, 0, sample.scratch, values)
        combine(address(sums), 1.0, address(sums), model.coefficients[basis.free + j], values, rows)
        basis.spent += work_of(term(model, j), rows, 1)
    fallen = False
    for row in range(rows // 2):
        fallen |= not sums[row + rows // 2] >= sums[row] - 1e-13 * abs(sums[row])
    return fallen


@inner
def loss_without(basis: Record, model: Record, j: int) -> float:
    """How much the squared error grows without term j. The coefficients must be solved."""
    level, inverse, variance = basis.free + j, basis.step, 0.0
    for k in range(level, basis.free + model.count):
        rest = 1.0 if k == level else 0.0
        for i in range(level, k):
            rest -= inverse[i] * basis.triangle[i, k]
        inverse[k] = rest / basis.triangle[k, k]
        variance += inverse[k] ** 2
    return float(model.coefficients[level] ** 2 / variance)


@inner
def number_constants(basis: Record, model: Record, first: int) -> int:
    """List the fitted constants from term `first` on in `basis.slots`, and return how many there are."""
    count = 0
    for i in range(model.starts[first], model.length):
        if model.nodes[i].op == CONSTANT and model.nodes[i].index != FIXED:
            if count == MOST_CONSTANTS:
                return 0
            model.nodes[i].index, basis.slots[count] = count, i
            count += 1
    return count


@inner
def linearise(basis: Record, sample: Sample, model: Record, first: int, count: int) -> None:
    """The normal equations of the inner constants, with the coefficients projected out (Kaufman, 1975)."""
    rows, levels, slopes, normal = (
        basis.rows,
        basis.free + model.count,
        address(basis.slopes),
        basis.normal[0],
    )
    solve_coefficients(basis, model)
    p = 0
    for j in range(first, model.count):
        begin = p
        while p < count and basis.slots[p] < model.starts[j + 1]:
            basis.gains[p] = model.coefficients[basis.free + j]
            clear(address(basis.slopes[p]), rows)
            p += 1
        for start in range(0, rows if p > begin else 0, BLOCK):
            vectors = sweep(term(model, j), sample.columns, start, sample.scratch, 0)
            weights = address(basis.weights) + 8 * start
            differentiate(term(model, j), sample.scratch, vectors, weights, slopes + 8 * start, 8 * STRIDE)
        for _ in range(3 if p > begin else 0):
            charge(basis, term(model, j), (p - begin) * (levels + count // 2 + 4) // 3)
    for p in range(count):
        slope = address(basis.slopes[p])
        normal[p, count] = basis.gains[p] * dot(slope, address(basis.residuals[levels]), rows)
        for k in range(levels):
            basis.parts[p, k] = dot(slope, address(basis.levels[k]), rows)
        for q in range(p + 1):
            product = whole = dot(slope, address(basis.slopes[q]), rows)
            for k in range(levels):
                product -= basis.parts[p, k] * basis.parts[q, k]
            # A constant that only rescales or shifts its term has nothing left to do.
            idle = q == p and not product > 1e-13 * whole
            normal[q, p] = 0.0 if idle else product * basis.gains[p] * basis.gains[q]


@inner
def damped_step(basis: Record, count: int, damping: float) -> float:
    """Put the step in `basis.step`, and return the gain that it promises."""
    system, gain = basis.normal[1], 0.0
    for p in range(count):
        for q in range(p, count + 1):
            system[p, q] = basis.normal[0, p, q] * (1 + damping * (p == q))
    eliminate(system, count, count)
    back_substitute(system, count, count, basis.step[:])
    for p in range(count):
        gain += system[p, count] ** 2 / system[p, p]
    return gain


@inner
def refine(basis: Record, sample: Sample, model: Record, first: int, error: float, goal: float) -> float:
    """Fit the inner constants from term `first` on, while the squared error may yet fall below `goal`.

    The basis must match the model, and does again afterwards.
    """
    count = number_constants(basis, model, first)
    damping, moved, misses = 1e-4, True, 0
    for attempt in range(30 if count and error < math.inf else 0):
        if moved:
            linearise(basis, sample, model, first, count)
        gain = damped_step(basis, count, damping)
        if not gain > 3e-4 * error or error - 2.5 * gain > goal or error < EXACT:
            break
        for p in range(count):
            basis.saved[p] = model.nodes[basis.slots[p]].value
            model.nodes[basis.slots[p]].value += basis.step[p]
        moved = True
        for j in range(first, model.count):
            moved = moved and risk(basis, sample, term(model, j)) <= model.risky[j]
        trial = project(basis, sample, model, first) if moved else math.inf
        moved = trial < error
        if moved:
            error, slow = trial, trial > (0.7 if attempt > 5 else 0.998) * error
            damping /= 10
            if slow:
                break
        else:
            for p in range(count):
                model.nodes[basis.slots[p]].value = basis.saved[p]
            damping, misses = max(damping * 30, 0.02), misses + 1
            if misses > 3:
                break
    return error if moved else project(basis, sample, model, first)
