"""New subtrees. Their constants are sized from the values that they act on."""

import math

from symtask.algorithms.cooperative.variation.grammar import CHOICES, FIRST_MACRO, Breeder
from symtask.algorithms.cooperative.variation.postfix_buffer import (
    LONGEST,
    NO_DONOR,
    apply_constant,
    extend,
    insert_constant,
    put,
    written,
)
from symtask.algorithms.protocol import MACRO_ARGUMENTS
from symtask.algorithms.random_stream import Stream, draw, normal, uniform
from symtask.arrays import Record
from symtask.expressions.evaluator import sweep
from symtask.expressions.lanes import WIDTH, address
from symtask.expressions.operators import (
    ACOS,
    ADD,
    ASIN,
    DIV,
    EXP,
    LAST_BINARY,
    LAST_LEAF,
    LOG,
    LOG10,
    MUL,
    POW,
    SQRT,
    SQUARE,
    SUB,
    VARIABLE,
    WAVES,
)
from symtask.expressions.postfix import FIXED, subtree_start
from symtask.jit import inner

# A shorter piece would soon have come up by chance, so its donor gets no credit.
LEAST_GIFT = 5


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
    if op in (DIV, LOG, LOG10, SQRT, POW):
        if not bare or (seen.low < 0 and op != DIV):
            shift(breeder, child, start, 0.0)
    elif op in WAVES:
        if not bare or not 0.1 < seen.spread < 8:
            rate = around(stream, 0.4, 5.0 if uniform(stream) < 0.75 else grammar.fastest_wave) / seen.spread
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
        child.donor = max(child.donor, donor.donor if child.length - start >= LEAST_GIFT else NO_DONOR)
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
