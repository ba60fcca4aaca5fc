"""What the annealers charge for a formula apart from its fit, worked out on trees."""

import math

import numpy as np

from symtask.expressions.intervals import enclose
from symtask.expressions.operators import ADD, COS, DIV, EXP, LOG, MUL, POW, SIN, SQUARE, SUB, TAN
from symtask.expressions.postfix import encode
from symtask.expressions.tree import Call, Number, postorder, size
from symtask.fitting.prior import EXPONENTIAL, KINDS, NESTING_NATS, PLAIN, POWER

OPERATOR_NATS = {ADD: 0.5, SUB: 0.5, MUL: 0.5, DIV: 1.2, POW: 1.2, SQUARE: 1.8, SIN: 3.8, COS: 3.8, TAN: 3.8}
OTHER_OPERATOR_NATS, INPUT_NATS, FITTED_NATS, NUMBER_NATS = 2.5, 0.4, 0.7, 1.3


def plain_structure(expr, inputs):
    """A symbol that is no input is a fitted constant. Inputs added in a row are a set, and so cost less."""
    nats, run = plain_nesting(expr, inputs), 1
    for node, is_added in _nodes(expr):
        if isinstance(node, Call):
            nats += OPERATOR_NATS.get(node.op, OTHER_OPERATOR_NATS)
        elif isinstance(node, Number):
            size = abs(node.value)
            nats += NUMBER_NATS + (0 if size in (0, 0.5, 1, 1.5, 2, 3) else 5 if size % 0.5 else 1.5)
        elif node.name not in inputs:
            nats += FITTED_NATS
        else:
            run = run + 1 if is_added else 1
            nats += INPUT_NATS + 0.85 * math.log(max(len(inputs) / run, 1))
    return nats


def plain_nesting(expr, inputs, context=PLAIN):
    if not isinstance(expr, Call):
        return 0.0

    def is_constant(node):
        return not isinstance(node, Call) and getattr(node, "name", None) not in inputs

    kind, parts = KINDS[expr.op], expr.args
    match expr:
        case Call(op=outer, args=(Call(op=join, args=(Call(op=inner, args=(base,)), exponent)),)) if (
            outer,
            join,
            inner,
        ) == (EXP, MUL, LOG) and is_constant(exponent):
            kind, parts = POWER, [base]
        case Call(op=op, args=(_, right)) if op in (DIV, POW):
            kind = {(DIV, True): PLAIN, (POW, False): EXPONENTIAL}.get((op, is_constant(right)), kind)
    inside = kind if kind > POWER else max(kind, context)
    contexts = [context, inside] if expr.op == DIV else [inside] * len(parts)
    return NESTING_NATS[context, kind] + sum(
        map(plain_nesting, parts, [inputs] * len(parts), contexts, strict=True)
    )


def plain_coincidences(expr, inputs, box):
    """Each input that follows an unlike one in a sum."""
    nats = 0.0
    for node in postorder(expr):
        if isinstance(node, Call) and node.op in (ADD, SUB):
            left, right = node.args
            left = left.args[1] if isinstance(left, Call) and left.op in (ADD, SUB) else left
            if all(getattr(each, "name", None) in inputs for each in (left, right)):
                ranges = box[[inputs.index(left.name), inputs.index(right.name)]]
                nats += 5.0 * (np.ptp(ranges, axis=0).max() > 0.15 * np.ptp(ranges, axis=1).mean())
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
