"""What a form pays beyond its fit: for its structure, and for how it behaves among and beyond the rows."""

import math
from typing import NamedTuple

from symtask.algorithms.cooperative.terms.annealing.surrogate_cost import BANNED, RISKY, risk_in
from symtask.arrays import Floats, Records
from symtask.expressions.evaluator import sweep
from symtask.expressions.intervals import enclose
from symtask.expressions.lanes import WIDTH, address
from symtask.expressions.operators import ADD, CONSTANT, DIV, LAST_LEAF, SUB, VARIABLE
from symtask.expressions.postfix import FIXED, subtree_start
from symtask.fitting.extrapolation import RISK_NATS, RISK_NATS_PER_NODE, WILD_NATS
from symtask.fitting.prior import UNSCALED_NATS, is_scalable, structure_nats
from symtask.fitting.solver import Fit, natural
from symtask.jit import inner, kernel

# x/(a*x + b) fits as a*x/(b + x) does, but only there is a constant in the target's units.
HIDDEN_SCALE_NATS = 1.5


class Outlook(NamedTuple):
    """Where a form's behaviour is checked."""

    boxes: Floats  # each task's ranges, then the family's, stretched upwards; none for a given form
    beyond: Floats  # a vector of rows for each of some inputs, which go on past that input's range
    limits: Floats  # the least and the most that a prediction can tamely be, and the fastest wave
    bounds: Floats  # working space for `enclose`
    values: Floats  # working space, as long as `beyond`


@kernel
def form_nats(code: Records, inputs: int) -> float:
    nats = structure_nats(code, inputs)
    if not is_scalable(code):
        return nats + UNSCALED_NATS
    is_over_a_sum = code[-1].op == DIV and code[-2].op in (ADD, SUB)
    is_hidden = is_over_a_sum and not is_scalable(code[: subtree_start(code, len(code) - 2)])
    return nats + HIDDEN_SCALE_NATS * is_hidden


@inner
def place_task(code: Records, fit: Fit, task: int) -> None:
    """Write one task's constants, or with the last index their means, into the code."""
    for node in code:
        if VARIABLE < node.op <= LAST_LEAF and node.index != FIXED:
            node.op, node.value = CONSTANT, natural(fit.values[task, node.index], fit.roles[node.index].sign)


@inner
def waywardness(code: Records, fit: Fit, outlook: Outlook) -> float:
    """From 0 to 1: how badly the code behaves when an input goes on for as far again."""
    if not enclose(code, outlook.boxes[-1], outlook.bounds):
        return 1.0
    sweep(code, outlook.beyond, 0, fit.scratch, address(outlook.values))
    worst = 0.0
    for start in range(0, len(outlook.values), WIDTH):
        line = outlook.values[start : start + WIDTH]
        for i in range(2, WIDTH):
            if not outlook.limits[0] <= line[i] <= outlook.limits[1]:
                return 1.0
            if (line[i] - line[i - 1]) * (line[1] - line[0]) < 0:
                worst = 0.6
    return worst


@kernel
def extrapolation_nats(code: Records, fit: Fit, outlook: Outlook) -> float:
    """The charge for the tasks' risks among their rows, and for wild behaviour just beyond them."""
    tasks = len(fit.errors)
    nats = worst = mean = 0.0
    for task in range(tasks if len(outlook.boxes) else 0):
        place_task(code, fit, task)
        risk = risk_in(code, outlook.boxes[task], outlook.bounds, outlook.limits[2])
        if risk == BANNED:
            return math.inf
        nats += (risk == RISKY) * (RISK_NATS + RISK_NATS_PER_NODE * len(code) * (nats == 0))
        wild = waywardness(code, fit, outlook)
        worst, mean = max(worst, wild), mean + wild / tasks
    place_task(code, fit, tasks)
    return nats + (worst + mean) / 2 * WILD_NATS
