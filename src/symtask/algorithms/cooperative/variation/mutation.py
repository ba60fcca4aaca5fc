"""Random changes to an expression."""

import math

from symtask.algorithms.cooperative.variation.grammar import CHOICES, Breeder, is_admissible, is_small
from symtask.algorithms.cooperative.variation.postfix_buffer import FRESH, NO_DONOR, extend, put, written
from symtask.algorithms.cooperative.variation.subtrees import around, either_sign, join, piece, variable, wrap
from symtask.algorithms.random_stream import draw, uniform
from symtask.arrays import Record, Records
from symtask.expressions.operators import ADD, CONSTANT, DIV, LAST_BINARY, LAST_LEAF, MUL, STEP, VARIABLE
from symtask.expressions.postfix import FIXED, subtree_start
from symtask.fitting.prior import nesting_nats
from symtask.jit import inner


@inner
def change_node(breeder: Breeder, child: Record) -> None:
    """Give the last node another input, value or binary operator."""
    stream, grammar, node = breeder.stream, breeder.grammar[0], child.nodes[child.length - 1]
    if node.op == VARIABLE:
        child.length -= 1
        variable(breeder, child)
    elif node.op <= LAST_LEAF:
        node.index = FRESH if node.index == FIXED else node.index
        # A nudge moves what has no slope to follow, such as the place of a step.
        nudge = 1 + either_sign(stream, around(stream, 3e-4, 0.1))
        leap = around(stream, 0.2, 5.0) * (-1 if uniform(stream) < 0.25 else 1)
        node.value *= nudge if uniform(stream) < (0.7 if grammar.allows[STEP] else 0.15) else leap
    else:
        node.op = grammar.joins[draw(stream, CHOICES)]


@inner
def regroup(breeder: Breeder, code: Records) -> None:
    """Reorder sums and products in place, so that other runs of their operands become subtrees."""
    stream, spare = breeder.stream, breeder.grammar[0].spare
    for root in range(len(code)):
        op = code[root].op
        if not ADD <= op <= DIV or uniform(stream) < 0.5:
            continue
        right = subtree_start(code, root - 1)
        below = code[right - 1].op
        if ADD <= below <= DIV and (below >= MUL) == (op >= MUL) and uniform(stream) < 0.7:
            start, end = subtree_start(code, right - 2), root + 1  # (a*b)/c becomes (a/c)*b
        elif op in (ADD, MUL) and code[root - 1].op != CONSTANT:
            start, end = subtree_start(code, right - 1), root
        else:
            continue
        spare.length = 0
        extend(spare, code[right:end])
        extend(spare, code[start:right])
        for i in range(spare.length):
            code[start + i] = spare.nodes[i]


@inner
def mutate(breeder: Breeder, child: Record, parent: Records) -> None:
    """Write the parent with one subtree changed. An empty parent gives a new piece."""
    stream, grammar = breeder.stream, breeder.grammar[0]
    child.length = 0
    if not len(parent):
        piece(breeder, child)
        return
    root = len(parent) - 1 if uniform(stream) < 0.25 else draw(stream, len(parent))
    start, kind = subtree_start(parent, root), uniform(stream)
    extend(child, parent[:start])
    if kind < 0.1:
        piece(breeder, child)
    elif kind < 0.22 and root > start:  # keep one operand, or some deeper part
        inner_root = start + draw(stream, root - start)
        if uniform(stream) < 0.7:
            inner_root = root - 1
            if parent[root].op <= LAST_BINARY and uniform(stream) < 0.6:
                inner_root = subtree_start(parent, root - 1) - 1
        extend(child, parent[subtree_start(parent, inner_root) : inner_root + 1])
    elif kind < 0.26 and parent[root].op > LAST_BINARY:
        extend(child, parent[start:root])
        wrap(breeder, child, start)
    elif kind < 0.3 and grammar.allows[DIV]:
        piece(breeder, child)
        extend(child, parent[start : root + 1])
        put(child, DIV)
    else:
        extend(child, parent[start : root + 1])
        if kind < 0.36 and parent[root].op <= LAST_BINARY:
            change_node(breeder, child)
        elif kind < 0.54 and (root > start or parent[root].op == VARIABLE):
            wrap(breeder, child, start)
        else:
            middle = child.length
            piece(breeder, child)
            join(breeder, child, start, middle, grammar.joins[draw(stream, CHOICES)])
    extend(child, parent[root + 1 :])


@inner
def vary(breeder: Breeder, child: Record, parent: Records, longest: int) -> bool:
    """One mutation or two. False if the child is longer than `longest`, or is turned down unseen."""
    grammar, original = breeder.grammar[0], parent
    first = grammar.first
    first.donor = child.donor = NO_DONOR
    if uniform(breeder.stream) < 0.3:
        mutate(breeder, first, parent)
        if first.length > longest:
            return False
        parent, child.donor = first.nodes[: first.length], first.donor
    mutate(breeder, child, parent)
    code = written(child)
    if child.length > longest or (grammar.keeps_small and not is_small(code)):
        return False
    # So each nesting is drawn as much less often as people write it.
    nested = nesting_nats(code) if grammar.follows_prior else 0.0
    if nested and uniform(breeder.stream) > math.exp(nesting_nats(original) - nested):
        return False
    return not grammar.has_bans or is_admissible(grammar, code)
