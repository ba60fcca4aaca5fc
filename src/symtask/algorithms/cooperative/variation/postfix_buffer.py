"""A piece of postfix code with room to grow, and the ways to write into it."""

import numpy as np

from symtask.arrays import Record, Records
from symtask.expressions.operators import CONSTANT, SQUARE, STEP
from symtask.expressions.postfix import FIXED, NODE, is_power
from symtask.jit import inner, view

# A mutation at most joins two longest pieces and a few nodes, so writing needs no checks.
LONGEST, CAPACITY = 48, 128
NO_DONOR = -1
# The index of a constant that is to be fitted, until whoever fits it gives it its number.
FRESH = 1_000_000
# `donor` is the task that some of the nodes came from.
FRAGMENT = np.dtype([("length", np.int64), ("donor", np.int64), ("nodes", NODE, CAPACITY)], align=True)


def to_fragments(codes: list[Records], donors: list[int]) -> Records:
    fragments = np.zeros(len(codes), FRAGMENT)
    fragments["length"], fragments["donor"] = list(map(len, codes)), donors
    for nodes, code in zip(fragments["nodes"], codes, strict=True):
        nodes[: len(code)] = code
    return fragments


@view
def written(fragment: Record) -> Records:
    return fragment.nodes[: fragment.length]


@inner
def put(fragment: Record, op: int) -> None:
    node = fragment.nodes[fragment.length]
    node.op, node.index, node.value = op, FIXED, 0.0
    fragment.length += 1


@inner
def insert_constant(fragment: Record, at: int, value: float) -> None:
    nodes = fragment.nodes
    for i in range(fragment.length, at, -1):
        nodes[i] = nodes[i - 1]
    nodes[at].op, nodes[at].index, nodes[at].value = CONSTANT, FRESH, value
    fragment.length += 1


@inner
def apply_constant(fragment: Record, op: int, value: float) -> None:
    insert_constant(fragment, fragment.length, value)
    put(fragment, op)


@inner
def extend(fragment: Record, code: Records) -> None:
    for i in range(len(code)):
        fragment.nodes[fragment.length + i] = code[i]
    fragment.length += len(code)


@inner
def printed_size(code: Records) -> int:
    """As `tree.size` will count it, where exp(log(x)*c) is written x**c."""
    size = len(code)
    for i in range(len(code)):
        size += (code[i].op in (SQUARE, STEP)) - 2 * is_power(code, i)
    return size
