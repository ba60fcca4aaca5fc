"""Runs postfix code over columns, a block of rows at a time so that intermediates stay in the cache."""

import threading
from typing import NamedTuple

import numpy as np

from symtask.arrays import Floats, Records
from symtask.expressions.instructions import apply
from symtask.expressions.lanes import VECTOR_BYTES, WIDTH, address, aligned, load, splat, store
from symtask.expressions.operators import CONSTANT, LAST_BINARY, LAST_LEAF, VARIABLE
from symtask.jit import inner, kernel

BLOCK = 256
# Spare vectors keep the rows of a scratch array from all falling in the same cache sets.
BLOCK_BYTES = 8 * (BLOCK + WIDTH)

# Where a node's values for the current block are, and the node of its first operand.
# `stack` and `adjoint` are working space for the forward and the backward pass.
PLACE = np.dtype([(field, np.int64) for field in ("address", "step", "left", "stack", "adjoint")])


class Scratch(NamedTuple):
    """One thread's working memory, with an entry for each node of the longest code."""

    places: Records
    values: Floats  # per node a block of rows, then a vector for a value that all share; then adjoints


_thread = threading.local()


def thread_scratch(longest: int) -> Scratch:
    """Clearing a new one would take longer than most evaluations, so each thread keeps its own."""
    scratch: Scratch | None = getattr(_thread, "scratch", None)
    if scratch is None or len(scratch.places) < longest:
        scratch = _thread.scratch = Scratch(np.zeros(longest, PLACE), aligned((2 * longest, BLOCK + WIDTH)))
    return scratch


@inner
def sweep(code: Records, columns: Floats, start: int, scratch: Scratch, out: int) -> int:
    """Evaluate the block of rows at `start`, and return its length in vectors.

    The root's values go to the address `out`. If that is 0, every node's values are kept instead, where
    `scratch.places` says. Leaves are read in place, and subtrees of constants cost one vector.
    """
    places, base = scratch.places, address(scratch.values)
    vectors = min(BLOCK, columns.shape[1] - start) // WIDTH
    first_row, column_bytes = address(columns) + 8 * start, 8 * columns.shape[1]
    depth, root = 0, len(code) - 1
    for i in range(len(code)):
        node, place = code[i], places[i]
        place.address, place.step = base + i * BLOCK_BYTES + 8 * BLOCK, VECTOR_BYTES
        if node.op == CONSTANT:
            store(place.address, splat(node.value))
            place.step = 0
        elif node.op <= LAST_LEAF:
            place.address = first_row + column_bytes * (
                node.index if node.op == VARIABLE else int(node.value)
            )
        else:
            depth -= 2 if node.op <= LAST_BINARY else 1
            place.left = places[depth].stack
            a, b = places[place.left], places[i - 1]
            place.step = a.step | b.step
            if place.step:
                place.address = out if out and i == root else base + (depth if out else i) * BLOCK_BYTES
            apply(node.op, place.address, vectors if place.step else 1, a.address, a.step, b.address, b.step)
        places[depth].stack = i
        depth += 1
    if out and places[root].address != out:
        for i in range(vectors):
            store(out + i * VECTOR_BYTES, load(places[root].address + i * places[root].step))
    return vectors


@kernel
def evaluate(code: Records, columns: Floats, scratch: Scratch, out: Floats) -> None:
    """Write the code's value on each row to `out`. `columns` is (inputs, rows), as `lay_out` makes it."""
    for start in range(0, columns.shape[1], BLOCK):
        sweep(code, columns, start, scratch, address(out) + 8 * start)
