"""The linear algebra that kernels share: long vectors given by address, and small symmetric systems."""

import math

from symtask.arrays import Floats
from symtask.expressions.lanes import (
    VECTOR_BYTES,
    WIDTH,
    lane_numbers,
    load,
    multiply_add,
    splat,
    store,
    total,
    where,
)
from symtask.jit import inner


@inner
def dot(a: int, b: int, rows: int) -> float:
    """It reads, and ignores, up to a vector past the last row."""
    even = odd = splat(0.0)
    end = rows // WIDTH * VECTOR_BYTES
    for at in range(0, end, VECTOR_BYTES):
        even, odd = odd, multiply_add(load(a + at), load(b + at), even)
    if rows % WIDTH:
        even = even + where(lane_numbers() < float(rows % WIDTH), load(a + end) * load(b + end), 0.0)
    return float(total(even + odd))


@inner
def combine(out: int, p: float, a: int, q: float, b: int, rows: int) -> None:
    """out = p*a + q*b, on whole vectors."""
    for at in range(0, 8 * rows, VECTOR_BYTES):
        store(out + at, multiply_add(load(a + at), p, load(b + at) * q))


@inner
def multiply(out: int, factor: float, rows: int) -> None:
    """It reads up to a vector past the last row, and writes that back as it was."""
    for first in range(0, rows, WIDTH):
        values = load(out + 8 * first)
        store(out + 8 * first, where(lane_numbers() < float(rows - first), values * factor, values))


@inner
def clear(out: int, rows: int) -> None:
    for at in range(0, 8 * rows, VECTOR_BYTES):
        store(out + at, splat(0.0))


@inner
def eliminate(system: Floats, pivots: int, unknowns: int) -> None:
    """Eliminate the first unknowns from a symmetric system. Their pivots stay on the diagonal.

    Only the upper triangle is used, and column `unknowns` is the right-hand side. An unknown that the
    system does not determine gets an infinite pivot, which leaves it at zero.
    """
    for i in range(pivots):
        if not system[i, i] > 0:
            system[i, i] = math.inf
            continue
        inverse = 1 / system[i, i]
        for j in range(i + 1, unknowns):
            factor = system[i, j] * inverse
            if factor != 0:
                for k in range(j, unknowns + 1):
                    system[j, k] -= factor * system[i, k]


@inner
def back_substitute(system: Floats, pivots: int, unknowns: int, solution: Floats) -> None:
    """Solve an upper triangle for its first unknowns, given the others in `solution`."""
    for i in range(pivots - 1, -1, -1):
        rest = system[i, unknowns]
        for j in range(i + 1, unknowns):
            rest -= system[i, j] * solution[j]
        solution[i] = rest / system[i, i]
