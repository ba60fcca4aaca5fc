"""What mutation may write, and how often it draws each choice."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.cooperative.variation.postfix_buffer import (
    CAPACITY,
    FRAGMENT,
    NO_DONOR,
    printed_size,
    to_fragments,
)
from symtask.algorithms.protocol import MACRO_ARGUMENTS, MOST_MACROS
from symtask.algorithms.random_stream import Stream
from symtask.arrays import Flags, Floats, Record, Records
from symtask.expressions.evaluator import Scratch
from symtask.expressions.lanes import WIDTH
from symtask.expressions.operators import (
    ADD,
    COS,
    DIV,
    EXP,
    LAST_BINARY,
    LOG,
    MUL,
    POW,
    SIN,
    SQRT,
    SQUARE,
    SUB,
    VARIABLE,
)
from symtask.expressions.postfix import arity, encode
from symtask.jit import inner

CHOICES, FIRST_MACRO, MOST_INDICATORS = 256, 32, 1024
INDICATOR = 32  # its bit among those of the operators
SMALL_TERM_INPUTS, SMALL_TERM_NODES = 3, 13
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
        ("saturates", np.int64),
        ("indicators", np.uint8, MOST_INDICATORS),  # for each feature, whether it is only ever 0 or 1
        ("has_bans", np.int64),
        ("follows_prior", np.int64),
        ("keeps_small", np.int64),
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


def new_grammar(rules: Rules, input_weights: Floats, rows: int, indicators: Flags) -> Records:
    grammar = np.zeros(1, GRAMMAR)
    allowed = set(rules.operators)
    binary = sorted(op for op in allowed if op <= LAST_BINARY) or [ADD]
    wraps = sorted((allowed - {SUB}) | {ADD} | ({POW} if {EXP, LOG} <= allowed else set()))
    wraps += [FIRST_MACRO + number for number in range(len(rules.macros))]
    codes = [encode(macro, MACRO_ARGUMENTS) for macro in rules.macros]
    grammar["macros"][0, : len(codes)] = to_fragments(codes, [NO_DONOR] * len(codes))
    for outer, inside in rules.constraints.nestings if rules.constraints else ():
        grammar["banned"][0, outer] |= 1 << inside
    grammar["indicators"][0, : len(indicators)] = indicators[:MOST_INDICATORS]
    grammar["has_bans"] = grammar["banned"].any() or indicators.any()
    grammar["follows_prior"] = rules.tuning.mutations_follow_prior
    grammar["wraps"] = _table(
        wraps, [WRAP_WEIGHTS.get(op, 0.5 if op < FIRST_MACRO else 4.0) for op in wraps], CHOICES
    )
    grammar["joins"] = _table(binary, [JOIN_WEIGHTS.get(op, 0.5) for op in binary], CHOICES)
    grammar["inputs"] = _table(range(len(input_weights)), input_weights, 16 * CHOICES)
    grammar["allows"][0, list(allowed)] = True
    grammar["saturates"] = rules.tuning.saturation
    # In radians per standard deviation: about two rows a cycle.
    grammar["fastest_wave"] = max(0.8 * rows, 2.0)
    return grammar


@inner
def is_admissible(grammar: Record, code: Records) -> bool:
    """Whether it nests nothing that is banned, and bends no indicator: cos(male) only hides a constant."""
    depth, inside = 0, grammar.inside
    for node in code:
        below, own = 0, node.op
        for _ in range(arity(node.op)):
            depth -= 1
            below |= inside[depth]
        reads_only_indicators = below & (1 << VARIABLE | 1 << INDICATOR) == 1 << INDICATOR
        if below & grammar.banned[node.op] or (reads_only_indicators and node.op >= POW):
            return False
        if node.op == VARIABLE and node.index < MOST_INDICATORS and grammar.indicators[node.index]:
            own = INDICATOR
        inside[depth] = below | 1 << own
        depth += 1
    return True


@inner
def is_small(code: Records) -> bool:
    """Whether it can be read at a glance, and plotted, as one term of a sum."""
    inputs = 0
    for i in range(len(code)):
        is_new = code[i].op == VARIABLE
        for j in range(i if is_new else 0):
            is_new &= code[j].op != VARIABLE or code[j].index != code[i].index
        inputs += is_new
    return inputs <= SMALL_TERM_INPUTS and printed_size(code) <= SMALL_TERM_NODES
