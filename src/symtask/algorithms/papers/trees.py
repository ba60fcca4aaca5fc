"""A population of postfix trees, and the variation that all the papers' algorithms share.

A lone leaf has height 0. Crossover and mutation points are drawn uniformly from a tree's nodes.
"""

from typing import NamedTuple

import numpy as np

from symtask.algorithms.random_stream import Stream, draw, uniform
from symtask.arrays import Integers, Records
from symtask.expressions.operators import CONSTANT, LAST_BINARY, LAST_LEAF, SQUARE, STEP, VARIABLE
from symtask.expressions.postfix import FIXED, NODE, arity, subtree_start
from symtask.jit import inner

TALLEST_NEW_TREE = 10
SHAPE = np.dtype([("size", np.int64), ("height", np.int64)])


class Forest(NamedTuple):
    """Tree i is `nodes[starts[i]:starts[i + 1]]`. Parents come first; offspring are added in order."""

    nodes: Records
    starts: Integers
    heights: Integers


class Grammar(NamedTuple):
    """Which trees may be made."""

    operators: Integers
    has_constants: bool
    least_constant: float
    greatest_constant: float
    least_first_height: int
    greatest_first_height: int
    mutation_height: int
    max_height: int
    max_size: int


class Nursery(NamedTuple):
    """All that variation needs: the grammar, random numbers and working memory."""

    grammar: Grammar
    stream: Stream
    sprout: Records  # a new random tree
    open_depths: Integers  # the depths of the operands that it still lacks
    shapes: Records  # the subtree under each node of the tree planted, grafted or measured last


def new_nursery(grammar: Grammar, stream: Stream) -> Nursery:
    largest = 2 ** (TALLEST_NEW_TREE + 1)
    sprout, shapes = np.empty(largest, NODE), np.empty(max(largest, grammar.max_size), SHAPE)
    return Nursery(grammar, stream, sprout, np.empty(TALLEST_NEW_TREE + 2, np.int64), shapes)


@inner
def span(forest: Forest, member: int) -> slice:
    return slice(forest.starts[member], forest.starts[member + 1])


@inner
def under(code: Records, root: int) -> slice:
    return slice(subtree_start(code, root), root + 1)


@inner
def copy_nodes(code: Records, out: Records, start: int) -> int:
    """Copy forwards, so that a tree may move down its own array. Returns where the copy ends."""
    for i in range(len(code)):
        out[start + i] = code[i]
    return start + len(code)


@inner
def put(forest: Forest, member: int, code: Records, height: int) -> None:
    forest.starts[member + 1] = copy_nodes(code, forest.nodes, forest.starts[member])
    forest.heights[member] = height


@inner
def relabel(code: Records, inputs: int) -> None:
    """Kattan's cyclic mapping, in place: variables past a task's last input start again at its first."""
    for i in range(len(code)):
        if code[i].index >= inputs:
            code[i].index %= inputs


@inner
def measure(code: Records, shapes: Records) -> int:
    """Write the size and height of every subtree, and return the size of the tree as printed."""
    printed, size, height = len(code), 0, 0
    for i in range(len(code)):
        # Arithmetic, not branches: a random tree's arities cannot be predicted.
        op, left = code[i].op, shapes[max(i - 1 - size, 0)]
        has_right, has_left = op > LAST_LEAF, (op > LAST_LEAF) & (op <= LAST_BINARY)
        size = 1 + has_right * size + has_left * left.size
        height = has_right * (1 + max(height, has_left * left.height))
        shapes[i].size, shapes[i].height = size, height
        printed += (op == SQUARE) | (op == STEP)
    return printed


@inner
def allowed_height(code: Records, nursery: Nursery) -> int:
    """The tree's height, or -1 if it breaks a limit."""
    size = measure(code, nursery.shapes)
    height = nursery.shapes[len(code) - 1].height
    return height if size <= nursery.grammar.max_size and height <= nursery.grammar.max_height else -1


@inner
def random_tree(nursery: Nursery, inputs: int, full_to: int, height: int) -> slice:
    """Operators above depth `full_to`, leaves at depth `height`, and any primitive in between.

    Returns where the tree lies in `nursery.sprout`.
    """
    grammar, stream, depths = nursery.grammar, nursery.stream, nursery.open_depths
    operators, leaves = len(grammar.operators), inputs + grammar.has_constants
    # Written from the root backwards, prefix order is the postfix order of the mirror image.
    start, missing, depths[0] = len(nursery.sprout), 1, 0
    while missing:
        start, missing = start - 1, missing - 1
        node, depth = nursery.sprout[start], depths[missing]
        first = operators if depth >= height else 0
        end = operators if depth < min(full_to, height) else operators + leaves
        choice = first + draw(stream, end - first)
        node.index, node.value = FIXED, 0.0
        if choice < operators:
            node.op = grammar.operators[choice]
            for _ in range(arity(node.op)):
                depths[missing] = depth + 1
                missing += 1
        elif choice - operators < inputs:
            node.op, node.index = VARIABLE, choice - operators
        else:
            spread = grammar.greatest_constant - grammar.least_constant
            node.op, node.value = CONSTANT, grammar.least_constant + spread * uniform(stream)
    return slice(start, len(nursery.sprout))


@inner
def plant(forest: Forest, member: int, inputs: int, nursery: Nursery) -> None:
    """Ramped half-and-half: members take the heights in turn, one full and one grown tree of each."""
    least, greatest = nursery.grammar.least_first_height, nursery.grammar.greatest_first_height
    for aim in range(least + member // 2 % (greatest - least + 1), -1, -1):
        code = nursery.sprout[random_tree(nursery, inputs, aim if member % 2 else 1, aim)]
        height = allowed_height(code, nursery)
        if height >= 0:
            put(forest, member, code, height)
            return


@inner
def graft(forest: Forest, child: int, parent: int, cut: int, piece: Records, nursery: Nursery) -> None:
    """The child is the parent with `piece` for the subtree at `cut`, or its copy if that breaks a limit."""
    host, start = forest.nodes[span(forest, parent)], forest.starts[child]
    before, after = host[: subtree_start(host, cut)], host[cut + 1 :]
    if len(before) + len(piece) + len(after) <= nursery.grammar.max_size:
        end = copy_nodes(before, forest.nodes, start)
        end = copy_nodes(piece, forest.nodes, end)
        forest.starts[child + 1] = copy_nodes(after, forest.nodes, end)
        forest.heights[child] = allowed_height(forest.nodes[span(forest, child)], nursery)
        if forest.heights[child] >= 0:
            return
    put(forest, child, host, allowed_height(host, nursery))


@inner
def random_point(forest: Forest, member: int, stream: Stream) -> int:
    return draw(stream, forest.starts[member + 1] - forest.starts[member])
