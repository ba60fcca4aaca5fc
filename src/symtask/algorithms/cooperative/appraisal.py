"""What can be told of a code without any rows: the work to evaluate it, and whether it may misbehave."""

from symtask.arrays import Floats, Records
from symtask.expressions.intervals import enclose
from symtask.expressions.operators import COS, LAST_LEAF, SIN, SQRT
from symtask.jit import inner

SAFE, RISKY, BANNED = range(3)
# A wave over more radians than this needs strong evidence, as a pole does.
CALM_WAVE = 30.0


@inner
def work_of(code: Records, rows: int, passes: int) -> int:
    """About the nanoseconds for one evaluation and some passes over the rows. Budgets count these."""
    units = 3 * passes
    for i in range(len(code)):
        units += 34 if code[i].op >= SQRT else 8 if code[i].op > LAST_LEAF else 0
    return units * rows // 28 + 25 * len(code) + 12 * passes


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
