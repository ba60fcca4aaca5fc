"""What a formula's structure costs, in nats: its nodes, how they nest, and inputs added as they are."""

import math

import numpy as np

from symtask.arrays import Floats, Records
from symtask.catalogue.nesting_counts import COUNTS
from symtask.expressions.operators import (
    ADD,
    CONSTANT,
    DIV,
    EXP,
    LAST_BINARY,
    LAST_LEAF,
    LOG,
    LOG10,
    MUL,
    NEG,
    OPERATORS,
    POW,
    SQRT,
    SQUARE,
    SUB,
    VARIABLE,
    WAVES,
)
from symtask.expressions.postfix import FIXED, is_power
from symtask.jit import inner, kernel

# The kinds of node, as the counts have them. Sums and products are plain, and so is the top of a formula.
PLAIN, RATIO, POWER, EXPONENTIAL, LOGARITHM, WAVE, OTHER = range(7)
_KINDS = {DIV: RATIO, EXP: EXPONENTIAL, LOG: LOGARITHM, LOG10: LOGARITHM} | {
    op: kind
    for kind, ops in {PLAIN: (ADD, SUB, MUL, NEG), POWER: (POW, SQUARE, SQRT), WAVE: WAVES}.items()
    for op in ops
}
KINDS = np.array([_KINDS.get(op, OTHER) for op in range(max(OPERATORS) + 1)])
# Each context is taken to be like the top with the weight of so many nodes. The counts are few.
SMOOTHING, MOST_NESTING_NATS = 3.0, 3.0
# Two inputs are alike if the ends of their ranges agree to this share. Unlike ones seldom share a factor.
ALIKE_SHARE, COINCIDENCE_NATS = 0.15, 5.0
# A form whose scale is not free fits only in one choice of the target's units, which is a coincidence.
UNSCALED_NATS = 3.0
# Nobody writes year*(year - 1970), nor picks a rare form where a usual one fits as well.
TWIN_NATS, RARITY_NATS = 15.0, 3.0


def _nesting_prices() -> Floats:
    """[context, kind]: how much rarer a kind of node is there than at the top."""
    counts = np.array(COUNTS, float)
    usual = (counts[0] + 0.5) / (counts[0] + 0.5).sum()
    there = (counts + SMOOTHING * usual) / (counts.sum(axis=1, keepdims=True) + SMOOTHING)
    prices = np.clip(np.log(usual / there), 0.0, MOST_NESTING_NATS).round(1)
    prices[PLAIN] = prices[:, PLAIN] = 0.0
    return np.asarray(prices)


NESTING_NATS = _nesting_prices()


@inner
def nesting_nats(code: Records) -> float:
    """A node's context is the nearest function around it, or else any power or denominator."""
    nats, contexts = 0.0, 0  # three bits for each operand that is still to come
    for i in range(len(code) - 1, -1, -1):
        op, context = code[i].op, contexts & 7
        contexts >>= 3
        if op <= LAST_LEAF:
            continue
        kind, by_constant = KINDS[op], VARIABLE < code[i - 1].op <= LAST_LEAF
        if is_power(code, i):
            kind = POWER
        elif (op == DIV and by_constant) or (i + 3 < len(code) and is_power(code, i + 3)):
            kind = PLAIN
        elif op == POW and not by_constant:
            kind = EXPONENTIAL
        nats += NESTING_NATS[context, kind]
        inside = kind if kind > POWER else max(context, kind)
        contexts &= 2**54 - 1
        if op <= LAST_BINARY:
            contexts = contexts << 3 | (context if op == DIV else inside)
        contexts = contexts << 3 | inside
    return nats


@inner
def number_nats(size: float) -> float:
    """Of a number that is not fitted. One like 2.25 is as good as fitted, having been picked from many."""
    return 6.3 if size % 0.5 else 1.3 if size <= 2 or size == 3 else 2.8


@kernel
def structure_nats(code: Records, inputs: int) -> float:
    """A code for the nodes, in which sums and products are the expected thing."""
    nats, run = nesting_nats(code), 1
    for i, node in enumerate(code):
        if node.op == VARIABLE:
            # Inputs added one after another are a set, whose order need not be stated.
            run = run + 1 if i + 1 < len(code) and code[i + 1].op in (ADD, SUB) else 1
            nats += 0.4 + 0.85 * math.log(max(inputs / run, 1.0))
        elif node.op <= LAST_LEAF:
            nats += number_nats(abs(node.value)) if node.op == CONSTANT and node.index == FIXED else 0.7
        elif node.op in (ADD, SUB, MUL):
            nats += 0.5
        elif node.op in WAVES:
            nats += 3.8  # a wave can follow almost any few points
        else:
            nats += 1.2 if node.op in (DIV, POW) else 1.8 if node.op == SQUARE else 2.5
    return nats


@kernel
def coincidence_nats(code: Records, box: Floats) -> float:
    """For each input that is added to an unlike one with no factor between them, as in `sex + IQ`."""
    nats = 0.0
    for i in range(1, len(code) - 1):
        before = i - 2 if code[i - 1].op in (ADD, SUB) else i - 1
        if code[i].op == VARIABLE == code[before].op and code[i + 1].op in (ADD, SUB):
            one, other = box[code[i].index], box[code[before].index]
            apart = max(abs(one[0] - other[0]), abs(one[1] - other[1]))
            nats += COINCIDENCE_NATS * (apart > ALIKE_SHARE * (one[1] - one[0] + other[1] - other[0]) / 2)
    return nats


@kernel
def is_scalable(code: Records) -> bool:
    """Whether the fitted constants can already multiply the code's value by anything."""
    stack = 0  # a bit for each operand
    for node in code:
        if node.op <= LAST_LEAF:
            stack = stack << 1 | (node.op != VARIABLE and node.index != FIXED)
        elif node.op <= LAST_BINARY:
            a, b = stack >> 1 & 1, stack & 1
            stack = stack >> 2 << 1 | (a | b if node.op in (MUL, DIV) else a & b)
        elif node.op not in (SQUARE, SQRT):
            stack = stack >> 1 << 1
    return stack & 1 == 1


def catalogue_nats(constants: int, is_rare: bool) -> float:
    """A standard form is one of a list. With two constants it costs a little more than a straight line."""
    return 2.5 + 2.0 * constants + RARITY_NATS * is_rare
