"""What can be told of a code without rows: its work, its description, and whether it may misbehave."""

from symtask.algorithms.cooperative.terms.annealing.sums import core, is_factor, term
from symtask.arrays import Floats, Record, Records
from symtask.expressions.intervals import enclose
from symtask.expressions.operators import CONSTANT, COS, LAST_LEAF, SIN, SQRT
from symtask.expressions.postfix import FIXED
from symtask.fitting.prior import coincidence_nats, structure_nats
from symtask.fitting.score import CONSTANT_NATS
from symtask.jit import inner

SAFE, RISKY, BANNED = range(3)
# A wave over more radians than this needs strong evidence, as a pole does.
CALM_WAVE = 30.0
# Estimates of the score, for choices that cannot wait for a full fit. Leaving rows out charges a term too.
NATS_PER_NODE, TERM_NATS, FACTOR_NATS, EXPONENT_NATS = 1.7, 3.0, 2.5, 7.0
PLAIN_EXPONENT = 0.04


@inner
def work_of(code: Records, rows: int, passes: int) -> int:
    """About the nanoseconds for one evaluation and some passes over the rows. Budgets count these."""
    units = 3 * passes
    for i in range(len(code)):
        units += 34 if code[i].op >= SQRT else 8 if code[i].op > LAST_LEAF else 0
    return units * rows // 28 + 25 * len(code) + 12 * passes


@inner
def terms_nats(model: Record, box: Floats) -> float:
    nats = 0.0
    for j in range(model.count):
        code = core(term(model, j))
        nats += structure_nats(code, len(box)) + coincidence_nats(code, box) + TERM_NATS
    for i in range(model.length):
        nats += CONSTANT_NATS * (model.nodes[i].op == CONSTANT and model.nodes[i].index != FIXED)
    return nats


@inner
def oddity(value: float) -> float:
    """From 0 to 1: how surely an exponent is not a whole or half number."""
    return min(((value - round(2 * value) / 2) / PLAIN_EXPONENT) ** 2, 1.0)


@inner
def exponents_nats(basis: Record, model: Record) -> float:
    """In a product, the coefficients of logarithms become exponents. They must be solved."""
    nats = 0.0
    for k in range(1, basis.free):
        exponent = 0.0
        for i in range(k, basis.free):
            exponent += basis.to_exponents[k, i] * (model.coefficients[i] + basis.free_parts[i])
        nats += FACTOR_NATS * (abs(exponent) > PLAIN_EXPONENT) + EXPONENT_NATS * oddity(exponent)
    for j in range(model.count):
        if is_factor(term(model, j)):
            nats += EXPONENT_NATS * oddity(model.coefficients[basis.free + j] * basis.unit)
    return nats


@inner
def risk_in(code: Records, box: Floats, bounds: Floats, fastest_wave: float) -> int:
    """RISKY if the code may have a pole or a hole in the box, or waves fast; BANNED if too fast to sample."""
    if not enclose(code, box, bounds):
        return RISKY
    widest = 0.0
    for i in range(len(code)):
        if code[i].op in (SIN, COS):
            widest = max(widest, bounds[i - 1, 1] - bounds[i - 1, 0])
    return BANNED if widest > 4 * fastest_wave else RISKY if widest > CALM_WAVE else SAFE
