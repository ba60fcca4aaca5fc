"""The operators' values and slopes along a run of rows. Operands are addresses of whole vectors.

An operand's `step` is VECTOR_BYTES, or 0 for a single vector that stands for every row.
"""

import math

from symtask.expressions.elementary import angle, cos, erf, exp, log, log10, sin, sinh_and_cosh, tanh
from symtask.expressions.lanes import (
    VECTOR_BYTES,
    Lanes,
    absolute,
    copy_sign,
    first_lane,
    is_nan,
    is_zero,
    libm_pow,
    load,
    negate,
    splat,
    sqrt,
    store,
    where,
)
from symtask.expressions.operators import (
    ABS,
    ACOS,
    ADD,
    ASIN,
    ATAN,
    COS,
    COSH,
    DIV,
    ERF,
    EXP,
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
)
from symtask.jit import inlined, linked

# Each product adds half an ulp, so higher powers go to the C library.
LARGEST_MULTIPLIED_POWER = 6


@inlined
def rare_operator(op: int, x: Lanes, y: Lanes) -> Lanes:
    if op == POW:
        return libm_pow(x, y)
    if op in (MIN, MAX):
        return where((x < y if op == MIN else x > y) | is_nan(x), x, y)
    if op == PDIV:
        return where(is_zero(y), 1.0, x / y)
    if op == ABS:
        return absolute(x)
    if op == NEG:
        return negate(x)
    if op == STEP:
        return where(x >= 0.0, 1.0, where(x < 0.0, 0.0, x))
    if op == TANH:
        return tanh(x)
    if op in (SINH, COSH):
        sinh, cosh = sinh_and_cosh(x)
        return sinh if op == SINH else cosh
    if op == LOG10:
        return log10(x)
    if op == ERF:
        return erf(x)
    if op == TAN:
        return sin(x) / cos(x)
    rise, run = absolute(x), splat(1.0)
    if op != ATAN:
        run = sqrt((1.0 - x) * (1.0 + x))
    if op == ACOS:
        rise, run = run, rise
    magnitude = angle(rise, run)
    return where(x < 0.0, math.pi - magnitude, magnitude) if op == ACOS else copy_sign(magnitude, x)


@inlined
def is_small_power(exponent: float) -> bool:
    return 1 <= exponent <= LARGEST_MULTIPLIED_POWER and exponent == int(exponent)


@linked
def apply(op: int, out: int, vectors: int, a: int, a_step: int, b: int, b_step: int) -> None:
    """Write `a op b` to `out`, which may be an operand. A unary operator gets its operand as both."""
    if op == ADD:
        for i in range(vectors):
            store(out + i * VECTOR_BYTES, load(a + i * a_step) + load(b + i * b_step))
    elif op == SUB:
        for i in range(vectors):
            store(out + i * VECTOR_BYTES, load(a + i * a_step) - load(b + i * b_step))
    elif op in (MUL, SQUARE):
        for i in range(vectors):
            store(out + i * VECTOR_BYTES, load(a + i * a_step) * load(b + i * b_step))
    elif op == DIV:
        for i in range(vectors):
            store(out + i * VECTOR_BYTES, load(a + i * a_step) / load(b + i * b_step))
    elif op == SQRT:
        for i in range(vectors):
            store(out + i * VECTOR_BYTES, sqrt(load(a + i * a_step)))
    elif op == EXP:
        for i in range(vectors):
            store(out + i * VECTOR_BYTES, exp(load(a + i * a_step)))
    elif op == LOG:
        for i in range(vectors):
            store(out + i * VECTOR_BYTES, log(load(a + i * a_step)))
    elif op == SIN:
        for i in range(vectors):
            store(out + i * VECTOR_BYTES, sin(load(a + i * a_step)))
    elif op == COS:
        for i in range(vectors):
            store(out + i * VECTOR_BYTES, cos(load(a + i * a_step)))
    elif op == POW and b_step == 0 and is_small_power(first_lane(load(b))):
        for i in range(vectors):
            product = base = load(a + i * a_step)
            for _ in range(1, int(first_lane(load(b)))):
                product = product * base
            store(out + i * VECTOR_BYTES, product)
    else:
        for i in range(vectors):
            store(out + i * VECTOR_BYTES, rare_operator(op, load(a + i * a_step), load(b + i * b_step)))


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
