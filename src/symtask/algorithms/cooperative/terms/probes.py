"""Guesses that mutation seldom makes: each plain function of what an approximation keeps bending.

Where a law has tanh(a*b/c), an approximation has a long formula that is full of a*b/c.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from symtask.algorithms.cooperative.objective import WIDE
from symtask.algorithms.cooperative.periodogram import periodogram
from symtask.algorithms.cooperative.subexpressions import has_odd_number, pieces_of
from symtask.arrays import Floats
from symtask.expressions.operators import (
    ABS,
    ADD,
    COS,
    DIV,
    EXP,
    LAST_BINARY,
    LOG,
    MUL,
    SIN,
    SQRT,
    SQUARE,
    SUB,
    TAN,
)
from symtask.expressions.tree import Call, Expr, Number, Symbol, call, postorder, size, symbols

MOST_MOTIFS, LARGEST_MOTIF = 3, 12
LEAST_CYCLES, MOST_CYCLES, ROWS_PER_CYCLE = 2, 2048, 3
# Unlike 1, it is fitted.
ABOUT_ONE = 1.001
RATES = {EXP: (ABOUT_ONE, -ABOUT_ONE)} | dict.fromkeys((SIN, COS, TAN), (0.5, ABOUT_ONE, 2.0))


def motifs_of(formulas: Sequence[Expr]) -> list[Expr]:
    """The plain combinations of inputs that the formulas use most, and the input that they use most."""
    nodes = [node for formula in formulas for node in postorder(formula)]
    bent = (node for node in nodes if isinstance(node, Call) and node.op not in (ADD, SUB, MUL))
    arguments = (piece for node in bent for piece in pieces_of(node.args[node.op == DIV]))
    uses = Counter(
        piece
        for piece in arguments
        if len(symbols(piece)) > 1 and size(piece) <= LARGEST_MOTIF and not has_odd_number(piece)
    )
    inputs = Counter(node for node in nodes if isinstance(node, Symbol)).most_common(1)
    return [*sorted(uses, key=lambda piece: -uses[piece] * size(piece))[:MOST_MOTIFS], *dict(inputs)]


def with_inverse(motif: Expr, operators: Collection[int]) -> list[Expr]:
    if DIV not in operators or isinstance(motif, Symbol):
        return [motif]
    above, below = motif.args if isinstance(motif, Call) and motif.op == DIV else (motif, Number(1.0))
    return [motif, call(DIV, below, above)]


def factors_of(motif: Expr, operators: Collection[int]) -> Iterator[Expr]:
    """As terms of a product view."""
    for op in sorted(op for op in operators if op > LAST_BINARY and op not in (SQUARE, SQRT, ABS)):
        for rate in RATES.get(op, (ABOUT_ONE,)):
            factor = call(op, call(MUL, motif, Number(rate)))
            for offset in (ABOUT_ONE, -ABOUT_ONE) if op == EXP else (0.0,):
                yield call(LOG, call(ABS, call(ADD, factor, Number(offset)) if offset else factor))


def wave_of(argument: Expr, line: Floats, target: Floats, operators: Collection[int]) -> Expr | None:
    """The periodogram's peak, if it stands out. A random rate seldom falls close enough to many cycles."""
    distinct, op = len(np.unique(line)), SIN if SIN in operators else COS
    if op not in operators or distinct < 2 * LEAST_CYCLES * ROWS_PER_CYCLE or not np.ptp(line) < math.inf:
        return None
    # Rows drawn at random from a longer series show waves as fast as the whole does.
    rates, sums = periodogram(line, target, MOST_CYCLES if len(line) >= WIDE else distinct // ROWS_PER_CYCLE)
    powers = np.abs(sums) ** 2 * (rates * np.ptp(line) >= 2 * math.pi * LEAST_CYCLES)
    peak = int(np.argmax(powers))
    if not powers[peak] > math.log(len(rates)) + 3:
        return None
    rate = float(rates[peak])
    phase = float(np.angle(sums[peak]) - rate * line.min()) + (op == SIN) * math.pi / 2
    return call(op, call(ADD, call(MUL, argument, Number(rate)), Number(phase)))
