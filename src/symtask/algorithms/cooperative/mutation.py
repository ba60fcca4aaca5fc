"""Random changes to an expression. New constants are sized from the values that they act on."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.fragment import (
    CAPACITY,
    FRAGMENT,
    FRESH,
    LONGEST,
    NO_DONOR,
    apply_constant,
    extend,
    insert_constant,
    put,
    to_fragments,
    written,
)
from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.protocol import MACRO_ARGUMENTS, MOST_MACROS
from symtask.algorithms.random_stream import Stream, draw, normal, uniform
from symtask.arrays import Floats, Record, Records
from symtask.expressions.evaluator import Scratch, sweep
from symtask.expressions.lanes import WIDTH, address
from symtask.expressions.operators import (
    ACOS,
    ADD,
    ASIN,
    CONSTANT,
    COS,
    DIV,
    EXP,
    LAST_BINARY,
    LAST_LEAF,
    LOG,
    MUL,
    POW,
    SIN,
    SQRT,
    SQUARE,
    STEP,
    SUB,
    TAN,
    VARIABLE,
)
from symtask.expressions.postfix import FIXED, arity, encode, subtree_start
from symtask.jit import inner

CHOICES, FIRST_MACRO = 256, 32
# What a subtree can be wrapped in: any unary operator, or a binary one that takes a new constant.
WRAP_WEIGHTS = {
    ADD: 3.0,
    MUL: 0.5,
    DIV: 1.5,
    SQUARE: 2.0,
    EXP: 2.0,
    SIN: 1.2,
    COS: 1.2,
    POW: 1.0,
    SQRT: 1.3,
    LOG: 1.0,
}
JOIN_WEIGHTS = {ADD: 2.0, SUB: 1.0, MUL: 3.0, DIV: 3.0}

# The tables list each choice as often as it should be drawn. The rest describes the last `survey`.
GRAMMAR = np.dtype(
    [
        ("wraps", np.int64, CHOICES),
        ("joins", np.int64, CHOICES),
        ("inputs", np.int32, 16 * CHOICES),
        ("allows", np.uint8, 32),
        ("fastest_wave", np.float64),
        ("values", np.float64, WIDTH),
        ("mean", np.float64),
        ("spread", np.float64),
        ("low", np.float64),
        ("high", np.float64),
        ("first", FRAGMENT),
        ("spare", FRAGMENT),
        ("macros", FRAGMENT, MOST_MACROS),
        ("banned", np.int64, FIRST_MACRO),  # for each operator, a bit for each that may not be inside it
        ("has_bans", np.int64),
        ("inside", np.int64, CAPACITY),
    ],
    align=True,
)


class Breeder(NamedTuple):
    grammar: Records  # one GRAMMAR
    probe: Floats  # the columns on one vector of rows
    donors: Records  # fragments to take pieces from
    stream: Stream
    scratch: Scratch


def _table(choices: Sequence[int], weights: Sequence[float] | Floats, length: int) -> Floats:
    edges = np.cumsum(weights) / np.sum(weights)
    return np.asarray(choices)[np.searchsorted(edges, (np.arange(length) + 0.5) / length)]


def new_grammar(rules: Rules, input_weights: Floats, rows: int) -> Records:
    grammar = np.zeros(1, GRAMMAR)
    allowed = set(rules.operators)
    binary = sorted(op for op in allowed if op <= LAST_BINARY) or [ADD]
    wraps = sorted((allowed - {SUB}) | {ADD} | ({POW} if {EXP, LOG} <= allowed else set()))
    wraps += [FIRST_MACRO + number for number in range(len(rules.macros))]
    codes = [encode(macro, MACRO_ARGUMENTS) for macro in rules.macros]
    grammar["macros"][0, : len(codes)] = to_fragments(codes, [NO_DONOR] * len(codes))
    for outer, inside in rules.constraints.nestings if rules.constraints else ():
        grammar["banned"][0, outer] |= 1 << inside
    grammar["has_bans"] = grammar["banned"].any()
    grammar["wraps"] = _table(
        wraps, [WRAP_WEIGHTS.get(op, 0.5 if op < FIRST_MACRO else 4.0) for op in wraps], CHOICES
    )
    grammar["joins"] = _table(binary, [JOIN_WEIGHTS.get(op, 0.5) for op in binary], CHOICES)
    grammar["inputs"] = _table(range(len(input_weights)), input_weights, 16 * CHOICES)
    grammar["allows"][0, list(allowed)] = True
    # In radians per standard deviation: about two rows a cycle.
    grammar["fastest_wave"] = max(0.8 * rows, 2.0)
    return grammar


@inner
def survey(breeder: Breeder, child: Record, start: int) -> Record:
    """Describe the values of the subtree that was written from `start` on."""
    grammar = breeder.grammar[0]
    sweep(child.nodes[start : child.length], breeder.probe, 0, breeder.scratch, address(grammar.values))
    mean, square, low, high = 0.0, 0.0, math.inf, -math.inf
    for value in grammar.values:
        mean, low, high = mean + value / WIDTH, min(low, value), max(high, value)
    for value in grammar.values:
        square += (value - mean) ** 2 / WIDTH
    grammar.mean, grammar.low, grammar.high = mean, low, high
    grammar.spread = math.sqrt(square) if square > 0 else abs(mean) + (mean == 0)
    return grammar


@inner
def around(stream: Stream, low: float, high: float) -> float:
    """A number between two positive ones, evenly on a log scale."""
    return low * math.exp(uniform(stream) * math.log(high / low))


@inner
def either_sign(stream: Stream, value: float) -> float:
    return value if uniform(stream) < 0.5 else -value


@inner
def shift(breeder: Breeder, child: Record, start: int, inside: float) -> None:
    """Add a constant. The result crosses zero with chance `inside`, and is otherwise positive."""
    seen, stream = survey(breeder, child, start), breeder.stream
    gap = seen.spread * around(stream, 0.1, 6.0)
    plain = uniform(stream) < 0.35 and 0.02 < seen.spread < 50
    if uniform(stream) < inside:
        apply_constant(child, ADD, -1.0 if plain else -seen.mean + seen.spread * normal(stream))
    elif uniform(stream) < 0.65:
        apply_constant(child, ADD, either_sign(stream, 1.0) if plain else gap - seen.low)
    else:
        insert_constant(child, start, 1.0 if plain else seen.high + gap)
        put(child, SUB)


@inner
def apply_macro(breeder: Breeder, child: Record, start: int, macro: Record) -> None:
    """Write a user's operator around the subtree. Its other arguments are constants or inputs."""
    stream, grammar = breeder.stream, breeder.grammar[0]
    seen, spare, length = survey(breeder, child, start), grammar.spare, start
    for node in written(macro):
        length += child.length - start if node.op == VARIABLE and node.index == 0 else 1
    if length > LONGEST:
        return
    spare.length = 0
    extend(spare, child.nodes[start : child.length])
    subtree = spare.length
    for _ in range(len(MACRO_ARGUMENTS) - 1):
        if uniform(stream) < 0.2:
            variable(breeder, spare)
        else:
            size = abs(seen.mean) + seen.spread if uniform(stream) < 0.6 else 1.0
            insert_constant(spare, spare.length, size * around(stream, 0.2, 3.0))
    child.length = start
    for i in range(macro.length):
        argument = macro.nodes[i].index
        if macro.nodes[i].op != VARIABLE:
            extend(child, macro.nodes[i : i + 1])
        else:
            extend(child, spare.nodes[subtree + argument - 1 if argument else 0 : subtree + argument])


@inner
def wrap(breeder: Breeder, child: Record, start: int) -> None:
    """Put a function around the subtree, after shifting or scaling it into that function's useful range."""
    stream, grammar = breeder.stream, breeder.grammar[0]
    op, bare = grammar.wraps[draw(stream, CHOICES)], uniform(stream) < 0.45
    if op == ADD:
        shift(breeder, child, start, 0.3)
        return
    if op >= FIRST_MACRO:
        apply_macro(breeder, child, start, grammar.macros[op - FIRST_MACRO])
        return
    seen = survey(breeder, child, start)
    reach = max(-seen.low, seen.high)
    if op == MUL:
        apply_constant(child, MUL, either_sign(stream, around(stream, 0.3, 3.0)))
        return
    if op in (DIV, LOG, SQRT, POW):
        if not bare or (seen.low < 0 and op != DIV):
            shift(breeder, child, start, 0.0)
    elif op in (SIN, COS, TAN):
        if not bare or not 0.1 < seen.spread < 8:
            rate = around(stream, 0.4, 5.0 if uniform(stream) < 0.75 else grammar.fastest_wave) / seen.spread
            if uniform(stream) < 0.3 and 0.1 < seen.spread < 8:
                rate = (0.5, 2.0, math.pi, 2 * math.pi)[draw(stream, 4)]
            apply_constant(child, MUL, rate)
            if uniform(stream) < 0.25:
                apply_constant(child, ADD, either_sign(stream, 3 * uniform(stream)))
    elif op in (ASIN, ACOS):
        if reach > 1:
            apply_constant(child, MUL, around(stream, 0.4, 0.9) / reach)
    elif op == EXP:
        if not bare or reach > 6 or uniform(stream) < 0.5:
            rate = around(stream, 0.2, 4.0) / seen.spread * (1 if uniform(stream) < 0.35 else -1)
            if abs(rate * seen.mean) > 30:
                apply_constant(child, ADD, -seen.mean)
            apply_constant(child, MUL, rate)
    else:
        spread = seen.spread
        if not bare:
            shift(breeder, child, start, 0.9)
        if op != SQUARE and op > LAST_BINARY and (not bare or reach > 10):
            apply_constant(child, MUL, around(stream, 0.3, 3.0) / spread)
    if op == DIV:
        insert_constant(child, start, 1.0)
        child.nodes[start].index = FIXED
    elif op == POW and grammar.allows[EXP] and grammar.allows[LOG]:
        put(child, LOG)  # much faster than the C library's power
        apply_constant(child, MUL, either_sign(stream, around(stream, 0.3, 4.0)))
        op = EXP
    elif op <= LAST_BINARY:
        insert_constant(child, child.length, seen.mean if op != POW else around(stream, 0.3, 4.0))
    put(child, op)


@inner
def variable(breeder: Breeder, child: Record) -> None:
    inputs = breeder.grammar[0].inputs
    put(child, VARIABLE)
    child.nodes[child.length - 1].index = inputs[draw(breeder.stream, len(inputs))]


@inner
def join(breeder: Breeder, child: Record, start: int, middle: int, op: int) -> None:
    """Combine the two subtrees that start at `start` and `middle`. Unlike sizes are matched before adding."""
    stream = breeder.stream
    if op not in (MUL, DIV, POW):
        end, child.length = child.length, middle
        seen = survey(breeder, child, start)
        level = seen.spread if uniform(stream) < 0.5 else math.hypot(seen.spread, seen.mean)
        child.length = end
        seen = survey(breeder, child, middle)
        ratio = level / math.hypot(seen.spread, seen.mean if level > seen.spread else 0.0)
        if uniform(stream) < 0.4 or not 0.03 < ratio < 30:
            apply_constant(child, MUL, either_sign(stream, ratio * around(stream, 0.1, 1.5)))
    put(child, op)


@inner
def piece(breeder: Breeder, child: Record) -> None:
    """Write a small new subtree, or one taken from a donor."""
    stream, grammar, start = breeder.stream, breeder.grammar[0], child.length
    kind = uniform(stream)
    donor = breeder.donors[draw(stream, len(breeder.donors))]
    if kind < 0.22 and donor.length:
        root = donor.length - 1 if uniform(stream) < 0.3 else draw(stream, donor.length)
        if VARIABLE < donor.nodes[root].op <= LAST_LEAF:
            root = donor.length - 1
        extend(child, donor.nodes[subtree_start(donor.nodes[:], root) : root + 1])
        child.donor = max(child.donor, donor.donor)
    else:
        variable(breeder, child)
        if kind > 0.75:
            middle = child.length
            variable(breeder, child)
            join(breeder, child, start, middle, grammar.joins[draw(stream, CHOICES)])
        while kind > 0.93 and grammar.allows[MUL] and child.length < start + 11:
            variable(breeder, child)
            put(child, DIV if uniform(stream) < 0.5 and grammar.allows[DIV] else MUL)
            kind = 1.4 * uniform(stream) + 0.2
    if uniform(stream) < 0.35:
        wrap(breeder, child, start)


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
def nests_badly(grammar: Record, code: Records) -> bool:
    depth, inside = 0, grammar.inside
    for node in code:
        below = 0
        for _ in range(arity(node.op)):
            depth -= 1
            below |= inside[depth]
        if below & grammar.banned[node.op]:
            return True
        inside[depth] = below | 1 << node.op
        depth += 1
    return False


@inner
def vary(breeder: Breeder, child: Record, parent: Records, longest: int) -> bool:
    """One mutation or two. False if the child is longer than `longest`, or has a banned nesting."""
    first = breeder.grammar[0].first
    first.donor = child.donor = NO_DONOR
    if uniform(breeder.stream) < 0.3:
        mutate(breeder, first, parent)
        if first.length > longest:
            return False
        parent, child.donor = first.nodes[: first.length], first.donor
    mutate(breeder, child, parent)
    grammar = breeder.grammar[0]
    return child.length <= longest and not (grammar.has_bans and nests_badly(grammar, written(child)))
