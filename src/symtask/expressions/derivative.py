"""Derivatives with respect to a code's fitted constants, by one backward pass over its kept values."""

import math

from symtask.arrays import Records
from symtask.expressions.evaluator import BLOCK_BYTES, Scratch
from symtask.expressions.instructions import apply
from symtask.expressions.lanes import (
    VECTOR_BYTES,
    Lanes,
    address,
    copy_sign,
    is_zero,
    load,
    negate,
    splat,
    sqrt,
    store,
    where,
)
from symtask.expressions.operators import (
    ABS,
    ADD,
    ASIN,
    ATAN,
    COS,
    COSH,
    DIV,
    ERF,
    EXP,
    LAST_BINARY,
    LAST_LEAF,
    LOG,
    LOG10,
    MAX,
    MIN,
    MUL,
    NEG,
    PDIV,
    POW,
    SIN,
    SINH,
    SQRT,
    SQUARE,
    STEP,
    SUB,
    TAN,
    TANH,
    VARIABLE,
)
from symtask.expressions.postfix import FIXED
from symtask.jit import inlined, inner, linked


@inlined
def slope(op: int, second: int, x: Lanes, y: Lanes, result: Lanes, helper: Lanes) -> Lanes:
    """The derivative of `result = x op y` by its first or second operand."""
    if op == MUL:
        return x if second else y
    if op in (DIV, PDIV):
        return (negate(result) if second else splat(1.0)) / y
    if op == EXP:
        return result
    if op == SQUARE:
        return x + x
    if op in (SUB, NEG):
        return splat(-1.0)
    if op in (SIN, SINH, COSH):
        return helper
    if op == COS:
        return negate(helper)
    if op == LOG:
        return 1.0 / x
    if op == SQRT:
        return 0.5 / result
    if op == POW:
        return where(is_zero(result), 0.0, result * (helper if second else y / x))
    if op == ABS:
        return copy_sign(splat(1.0), x)
    if op in (MIN, MAX):
        is_first = where(is_zero(result - x), 1.0, 0.0)
        return 1.0 - is_first if second else is_first
    if op == TANH:
        return 1.0 - result * result
    if op == TAN:
        return 1.0 + result * result
    if op == ATAN:
        return 1.0 / (1.0 + x * x)
    if op == LOG10:
        return (1 / math.log(10.0)) / x
    if op == ERF:
        return (2 / math.sqrt(math.pi)) / helper
    if op == STEP:
        return splat(0.0)
    return (1.0 if op == ASIN else -1.0) / sqrt(1.0 - x * x)


@linked
def chain(
    op: int,
    second: int,
    out: int,
    vectors: int,
    above: int,
    a: int,
    a_step: int,
    b: int,
    b_step: int,
    result: int,
) -> None:
    """Write the adjoint `above` times the operator's slope to `out`."""
    if op in (SIN, COS) or (op == POW and second):
        apply(LOG if op == POW else SIN + COS - op, out, vectors, a, a_step, a, a_step)
    elif op in (SINH, COSH):
        apply(SINH + COSH - op, out, vectors, a, a_step, a, a_step)
    elif op == ERF:
        apply(SQUARE, out, vectors, a, a_step, a, a_step)
        apply(EXP, out, vectors, out, VECTOR_BYTES, out, VECTOR_BYTES)
    for i in range(vectors):
        at = i * VECTOR_BYTES
        x, y, value = load(a + i * a_step), load(b + i * b_step), load(result + i * (a_step | b_step))
        product = load(above + at) * slope(op, second, x, y, value, load(out + at))
        # 0 * inf arises where a root of zero or a saturated exponential hides the constant.
        store(out + at, where(is_zero(product - product), product, 0.0))


@inner
def differentiate(code: Records, scratch: Scratch, vectors: int, weights: int, out: int, stride: int) -> None:
    """After a `sweep` that kept its values, add each constant's derivative times the weights to its row.

    `weights` and `out` are addresses; the row of constant j starts `j * stride` bytes after `out`.
    """
    places, spare = scratch.places, address(scratch.values) + len(code) * BLOCK_BYTES
    for i in range(len(code)):
        node = code[i]
        if node.op <= LAST_LEAF:
            places[i].adjoint = node.op != VARIABLE and node.index != FIXED
        else:
            places[i].adjoint = places[i - 1].adjoint | places[places[i].left].adjoint
    # From here `adjoint` changes, parents first, from "holds a fitted constant" to an address.
    places[len(code) - 1].adjoint *= weights
    for i in range(len(code) - 1, -1, -1):
        op, place = code[i].op, places[i]
        if not place.adjoint:
            continue
        if op <= LAST_LEAF:
            row = out + code[i].index * stride
            apply(ADD, row, vectors, row, VECTOR_BYTES, place.adjoint, VECTOR_BYTES)
            continue
        a, b = places[place.left], places[i - 1]
        for second in range(2 if op <= LAST_BINARY else 1):
            child = i - 1 if second else place.left
            if not places[child].adjoint:
                continue
            if op == ADD or (op == SUB and not second):
                places[child].adjoint = place.adjoint
            else:
                target = places[child].adjoint = spare + child * BLOCK_BYTES
                chain(
                    op,
                    second,
                    target,
                    vectors,
                    place.adjoint,
                    a.address,
                    a.step,
                    b.address,
                    b.step,
                    place.address,
                )
