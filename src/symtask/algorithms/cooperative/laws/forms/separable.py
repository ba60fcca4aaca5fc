"""Least squares from many starts, for one task, by variable projection.

The linear constants are solved anew at every point tried. So a start needs only the nonlinear ones, and
steps need not follow the curved valley between an amplitude and its rate. The slopes are scaled and
orthogonalised, since their products, which the general solver uses, lose too many digits in awkward units.
"""

import math
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.laws.forms.anatomy import Anatomy
from symtask.arrays import Floats, Records
from symtask.expressions.algebra.derivative import differentiate
from symtask.expressions.evaluator import BLOCK, Scratch, sweep, thread_scratch
from symtask.expressions.lanes import VECTOR_BYTES, address, aligned, lay_out, load, store
from symtask.expressions.operators import CONSTANT
from symtask.expressions.postfix import FIXED
from symtask.fitting.algebra import back_substitute, clear, combine, dot, eliminate
from symtask.fitting.pooled import Part
from symtask.fitting.problem import root_mean_square, stack_rows
from symtask.fitting.solver import LEAST_DAMPING, MOST_DAMPING, Rows
from symtask.jit import inner, kernel

# A `solved` constant is a linear one that no bound holds. A `geometric` one steps by factors. `wanted` says
# whether its slopes are needed. `length` is what they were last divided by, and `unit` what in `gram`.
UNKNOWN = np.dtype(
    [(field, np.bool_) for field in ("linear", "solved", "geometric", "wanted")]
    + [(field, np.float64) for field in ("low", "high", "length", "unit")],
    align=True,
)
# A slope is put down to the others when less than this share of its square is its own.
LEAST_NOVELTY = 1e-20
FIRST_DAMPING = 1e-3


class Workspace(NamedTuple):
    code: Records
    running: Records  # the code with the values in hand, and only the wanted constants numbered
    unknowns: Records
    rows: Rows
    slopes: Floats  # (constants + 1, rows): by each constant, then the residuals
    gram: Floats
    system: Floats
    step: Floats
    trial: Floats
    scratch: Scratch


@inner
def linearise(space: Workspace, values: Floats) -> None:
    """Fill in the residuals and the wanted slopes."""
    code, rows, slopes, count = space.running, space.rows, address(space.slopes), len(values)
    length = len(rows.target)
    for i in range(len(code)):
        j = space.code[i].index
        if code[i].op == CONSTANT and j != FIXED:
            code[i].value, code[i].index = values[j], j if space.unknowns[j].wanted else FIXED
    for j in range(count):
        clear(slopes + 8 * length * j, length * space.unknowns[j].wanted)
    for start in range(0, length, BLOCK):
        vectors = sweep(code, rows.columns, start, space.scratch, 0)
        root, weights = space.scratch.places[len(code) - 1], address(rows.weights) + 8 * start
        for i in range(vectors):
            at = 8 * start + i * VECTOR_BYTES
            miss = load(address(rows.target) + at) - load(root.address + i * root.step)
            store(slopes + 8 * length * count + at, miss * load(address(rows.weights) + at))
        differentiate(code, space.scratch, vectors, weights, slopes + 8 * start, 8 * length)


@inner
def orthogonalise(space: Workspace) -> None:
    """Scale the slopes to length 1, and take each solved constant's out of the others and the residuals.

    The shares taken out are left in `space.system`, as a triangle for `back_substitute`.
    """
    count, length, slopes = len(space.unknowns), space.slopes.shape[1], address(space.slopes)
    for j in range(count):
        unknown, line = space.unknowns[j], slopes + 8 * length * j
        unknown.length = 1.0
        for _ in range(3 * unknown.wanted):  # again if the square overflows or underflows
            size = min(max(math.sqrt(dot(line, line, length)), 1e-150), 1e150)
            combine(line, 1 / size, line, 0.0, line, length)
            unknown.length *= size
            if 1e-150 < size < 1e150:
                break
    for j in range(count):
        line = slopes + 8 * length * j
        novelty = dot(line, line, length) if space.unknowns[j].solved else 0.0
        space.system[j, j] = 1.0 if novelty > LEAST_NOVELTY and space.unknowns[j].length else math.inf
        for k in range(count + 1):
            other, share = slopes + 8 * length * k, 0.0
            if space.system[j, j] == 1 and (
                k == count or (space.unknowns[k].wanted and (k > j or not space.unknowns[k].solved))
            ):
                share = dot(line, other, length) / novelty
                combine(other, 1.0, other, -share, line, length)
            if k > j:
                space.system[j, k] = share


@inner
def project(space: Workspace, values: Floats) -> float:
    """Solve the linear constants in `values`, and return the squared error."""
    count, length, unknowns = len(values), space.slopes.shape[1], space.unknowns
    for j in range(count):
        unknowns[j].solved = unknowns[j].linear
    while True:
        for j in range(count):
            unknowns[j].wanted = unknowns[j].solved
            values[j] = 0.0 if unknowns[j].solved else values[j]
        linearise(space, values)
        orthogonalise(space)
        back_substitute(space.system, count, count, space.step)
        worst, most = -1, 0.0
        for j in range(count):
            if unknowns[j].solved:
                free = space.step[j] / unknowns[j].length if space.step[j] else 0.0
                values[j] = min(max(free, unknowns[j].low), unknowns[j].high)
                if not abs(free) < math.inf:
                    return math.inf
                if abs(free - values[j]) * unknowns[j].length > most:
                    worst, most = j, abs(free - values[j]) * unknowns[j].length
        if worst < 0:
            residuals = address(space.slopes) + 8 * length * count
            error = dot(residuals, residuals, length)
            return error if error < math.inf else math.inf
        unknowns[worst].solved = False


@inner
def reduce(space: Workspace, values: Floats) -> None:
    """The nonlinear constants' normal equations, with the linear ones projected out."""
    count, length, slopes = len(values), space.slopes.shape[1], address(space.slopes)
    for unknown in space.unknowns:
        unknown.wanted = unknown.solved or not unknown.linear
    linearise(space, values)
    orthogonalise(space)
    for j in range(count):
        for k in range(j, count + 1):
            is_linear = space.unknowns[j].linear or (k < count and space.unknowns[k].linear)
            space.gram[j, k] = (
                0.0 if is_linear else dot(slopes + 8 * length * j, slopes + 8 * length * k, length)
            )
        space.unknowns[j].unit = space.unknowns[j].length


@inner
def propose(space: Workspace, values: Floats, error: float, damping: float) -> float:
    """Put the damped step's end in `space.trial`, and return the gain that it promises."""
    count, system, gram, gain = len(values), space.system, space.gram, 0.0
    for j in range(count):
        unknown, downhill = space.unknowns[j], gram[j, count]
        for k in range(j, count + 1):
            system[j, k] = gram[j, k]
        # A constant that hardly matters here would take a vast step, so its own size damps it too.
        stiffness = error / (values[j] * unknown.unit) ** 2 if values[j] else 0.0
        system[j, j] += damping * max(gram[j, j], stiffness)
        is_stuck = (values[j] <= unknown.low and downhill < 0) or (values[j] >= unknown.high and downhill > 0)
        if is_stuck or not gram[j, j] > LEAST_NOVELTY:
            system[j, j] = 0.0
    eliminate(system, count, count)
    back_substitute(system, count, count, space.step)
    for j in range(count):
        unknown = space.unknowns[j]
        change = space.step[j] / unknown.unit if space.step[j] else 0.0
        moved = values[j] + change
        if unknown.geometric and values[j]:
            moved = values[j] * math.exp(change / values[j])
        space.trial[j] = min(max(moved, unknown.low), unknown.high)
        gain += system[j, count] ** 2 / system[j, j]
    return gain


@kernel
def descend(space: Workspace, table: Floats, errors: Floats, tries: int, tolerance: float) -> int:
    """Improve each row of constants in `table`, and write its error. Returns the steps tried."""
    steps = 0
    for start in range(len(table)):
        values, error, damping, moved = table[start], math.inf, FIRST_DAMPING, False
        for j in range(len(values)):
            space.trial[j] = values[j]
        for attempt in range(tries + 1):
            steps += 1
            reached = project(space, space.trial)
            moved = reached < error
            if moved:
                error = reached
                for j in range(len(values)):
                    values[j] = space.trial[j]
            damping = max(damping / 8, LEAST_DAMPING) if moved else max(damping * 6, 1e-10)
            if attempt == tries or error == math.inf or damping > MOST_DAMPING:
                break
            if moved:
                reduce(space, values)
            # Damping hides what a long narrow valley has to give.
            while True:
                is_worthwhile = propose(space, values, error, damping) > tolerance * error
                if is_worthwhile or not moved or damping < LEAST_DAMPING:
                    break
                damping /= 1000
            if not is_worthwhile:
                break
        errors[start] = error
    return steps


class Separable:
    """A form on one task's rows. Errors are relative to the target's mean square, and `spent` is work."""

    def __init__(self, anatomy: Anatomy, bounds: Floats, part: Part) -> None:
        code, count = anatomy.code, len(anatomy.constants)
        unknowns = np.zeros(count, UNKNOWN)
        unknowns["linear"], unknowns["geometric"] = anatomy.linear, anatomy.prefactors
        unknowns["low"], unknowns["high"] = bounds.T
        self.roots, self.spent = np.sqrt(part.weights) / root_mean_square(part.target), 0
        rows = stack_rows(lay_out(part.columns), part.target, self.roots, [0, len(part.target)])
        self.space = Workspace(
            code,
            code.copy(),
            unknowns,
            rows,
            slopes=aligned((count + 1, len(rows.target))),
            gram=np.zeros((count, count + 1)),
            system=np.zeros((count, count + 1)),
            step=np.zeros(count),
            trial=np.zeros(count),
            scratch=thread_scratch(len(code)),
        )

    def improve(self, table: Floats, tries: int, tolerance: float = 1e-4) -> Floats:
        """The squared errors after some steps from each row of constants. The table is overwritten."""
        errors, space = np.zeros(len(table)), self.space
        steps = descend(space, table, errors, tries, tolerance)
        self.spent += steps * (3 if tries else 1) * (len(space.code) * len(space.rows.target) // 2 + 500)
        return errors
