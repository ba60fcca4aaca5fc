"""What the annealers charge for a formula apart from its fit, worked out on trees."""

import math

import numpy as np

from symtask.expressions.intervals import enclose
from symtask.expressions.operators import ADD, COS, DIV, EXP, LOG, MUL, POW, SIN, SQUARE, SUB, TAN
from symtask.expressions.postfix import encode
from symtask.expressions.tree import Call, Number, postorder, size

OPERATOR_NATS = {ADD: 0.5, SUB: 0.5, MUL: 0.5, DIV: 1.2, POW: 1.2, SQUARE: 1.8, SIN: 3.8, COS: 3.8, TAN: 3.8}
OTHER_OPERATOR_NATS, INPUT_NATS, FITTED_NATS, NUMBER_NATS = 2.5, 0.4, 0.7, 1.3


def plain_structure(expr, inputs):
    """A symbol that is no input is a fitted constant. Inputs added in a row are a set, and so cost less."""
    nats, run = 0.0, 1
    for node, is_added in _nodes(expr):
        if isinstance(node, Call):
            nats += OPERATOR_NATS.get(node.op, OTHER_OPERATOR_NATS)
        elif isinstance(node, Number):
            nats += NUMBER_NATS
        elif node.name not in inputs:
            nats += FITTED_NATS
        else:
            run = run + 1 if is_added else 1
            nats += INPUT_NATS + 0.85 * math.log(max(len(inputs) / run, 1))
    return nats


def _nodes(expr, is_added=False):
    """From left to right, each with whether it follows a plus or minus sign."""
    for place, arg in enumerate(expr.args if isinstance(expr, Call) else ()):
        yield from _nodes(arg, place == 1 and expr.op in (ADD, SUB))
    yield expr, is_added


def printed_nodes(expr):
    """exp(log(f)*c) is printed as f**c, which saves two."""
    powers = 0
    for node in postorder(expr):
        match node:
            case Call(op=outer, args=(Call(op=join, args=(Call(op=inner), Number())),)):
                powers += (outer, join, inner) == (EXP, MUL, LOG)
    return size(expr) - 2 * powers


def span(expr, inputs, box):
    """How far apart the bounds on a formula are: infinitely, if it may have a pole or a hole in the box."""
    code = encode(expr, inputs)
    bounds = np.empty((len(code), 3))
    return bounds[-1, 1] - bounds[-1, 0] if enclose(code, box, bounds) else math.inf


def widest_wave(expr, inputs, box):
    """The most radians that a sine or cosine runs through."""
    waves = [node for node in postorder(expr) if isinstance(node, Call) and node.op in (SIN, COS)]
    return max((span(wave.args[0], inputs, box) for wave in waves), default=0.0)
