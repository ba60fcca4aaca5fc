"""Random changes to a law: to what its holes hold, or to its constants' starting values."""

import math
from typing import NamedTuple

from symtask.algorithms.cooperative.laws.annealing.fitting import MOST_CONSTANTS, Study
from symtask.algorithms.cooperative.variation.grammar import Breeder
from symtask.algorithms.cooperative.variation.mutation import regroup, vary
from symtask.algorithms.cooperative.variation.postfix_buffer import (
    CAPACITY,
    LONGEST,
    apply_constant,
    extend,
    insert_constant,
    put,
    written,
)
from symtask.algorithms.cooperative.variation.subtrees import around, either_sign, piece, survey
from symtask.algorithms.random_stream import Stream, draw, uniform
from symtask.arrays import Record, Records
from symtask.expressions.operators import ADD, CONSTANT, DIV, EXP, LAST_BINARY, LAST_LEAF, MUL, SUB
from symtask.expressions.postfix import FIXED, arity, subtree_start
from symtask.fitting.mixed import ALWAYS_OWN, UNDECIDED
from symtask.fitting.prior import is_scalable
from symtask.jit import inner

OWN_DONORS = 2


class Template(NamedTuple):
    """What the user fixed. With no form, the whole law is one hole and no constant is named."""

    start: Records  # one LAW
    roles: Records  # of the named constants, which come first in every law
    hole_grammars: Records  # a GRAMMAR for each hole
    inputs: int


@inner
def without_constant(part: Record, code: Records, stream: Stream) -> None:
    """Write the code with a constant taken out with its operator, or made 1 or -1."""
    at, seen = 0, 0
    for i in range(len(code)):
        if code[i].op == CONSTANT:
            seen += 1
            at = i if draw(stream, seen) == 0 else at
    parent = at + 1
    while parent < len(code) and subtree_start(code, parent) > at:
        parent += 1
    removable = parent < len(code) and code[parent].op <= LAST_BINARY
    if seen and removable and (parent == at + 1 or code[parent].op in (ADD, MUL)) and uniform(stream) < 0.8:
        extend(part, code[:at])
        extend(part, code[at + 1 : parent])
        extend(part, code[parent + 1 :])
    else:
        extend(part, code)
        if seen:
            part.nodes[at].index, part.nodes[at].value = FIXED, math.copysign(1.0, code[at].value)


@inner
def saturate(breeder: Breeder, part: Record, code: Records) -> None:
    """Write the code with a subtree u made 1/(1/u + c), which starts as u and can level off or run away."""
    stream = breeder.stream
    root = len(code) - 1 if uniform(stream) < 0.4 else draw(stream, len(code))
    start = subtree_start(code, root)
    extend(part, code[: root + 1])
    seen = survey(breeder, part, start)
    amount = either_sign(stream, around(stream, 0.02, 0.7)) / max(-seen.low, seen.high)
    is_growth = code[root].op == EXP and code[root - 1].op == MUL and code[root - 2].op == CONSTANT
    for _ in range(1 if is_growth else 2):
        insert_constant(part, start, 1.0)
        part.nodes[start].index = FIXED
    if is_growth:
        part.nodes[root - 1].value *= -1
    else:
        put(part, DIV)
    apply_constant(part, ADD, amount)
    put(part, DIV)
    extend(part, code[root + 1 :])


@inner
def change_part(breeder: Breeder, part: Record, code: Records, whole: bool) -> bool:
    """Write a variant of what a hole holds. A whole law always gets a constant to set its scale."""
    stream, kind = breeder.stream, uniform(breeder.stream)
    part.length = 0
    if kind < 0.12:
        without_constant(part, code, stream)
        return True
    if kind > 0.94:  # trade one constant for a new scale elsewhere, which may differ less between tasks
        first = breeder.grammar[0].first
        root = draw(stream, len(code))
        first.length = 0
        extend(first, code[: root + 1])
        apply_constant(first, MUL, 1.0)
        extend(first, code[root + 1 :])
        without_constant(part, written(first), stream)
    elif (
        kind > 0.86
        and breeder.grammar[0].saturates
        and breeder.grammar[0].allows[DIV]
        and len(code) < LONGEST - 12
    ):
        saturate(breeder, part, code)
    elif kind < 0.24:
        extend(part, code)
        if kind < 0.15:
            apply_constant(part, ADD, 1e-3)
            return True
        piece(breeder, part)
        apply_constant(part, MUL, 1e-3)
        put(part, ADD)
    elif not vary(breeder, part, code, LONGEST - 4):
        return False
    for i in range(1, part.length):
        # Numbers made from 1s, such as exp(1), would be constants that cost nothing to state.
        if (
            part.nodes[i].op > LAST_LEAF
            and part.nodes[i - 1].op == CONSTANT == part.nodes[i - arity(part.nodes[i].op)].op
        ):
            return False
    root = part.length - 1
    is_sum = part.nodes[root].op in (ADD, SUB)
    if not is_scalable(written(part)) and uniform(stream) < (0.9 if whole and not is_sum else 0.5):
        apply_constant(part, MUL, 1.0)
    return part.length <= LONGEST


@inner
def inherit(law: Record, parent: Record, study: Study, named: int, stream: Stream) -> bool:
    """Number the law's constants, and give each the parent's values or its own new one."""
    tasks, taken = len(study.fit.errors), 0
    law.count = named
    for node in written(law):
        if node.op != CONSTANT or node.index == FIXED or node.index < named:
            continue
        if law.count == MOST_CONSTANTS:
            return False
        source, j = node.index, law.count
        inherited = source < parent.count and parent.values[tasks, source] != 0
        if inherited and taken >> source & 1:  # a copy must differ, or the two can never part
            node.value *= around(stream, 0.2, 5.0)
        for task in range(tasks + 1):
            share = parent.values[task, source] / parent.values[tasks, source] if inherited else 1.0
            law.values[task, j] = node.value * share
        law.own[j] = tasks > 1 and (parent.own[source] if inherited else uniform(stream) < 0.6)
        taken |= 1 << source if inherited else 0
        node.index = j
        law.count += 1
    if tasks > 1 and uniform(stream) < 0.25:
        for j in range(law.count):
            law.own[j] |= study.mixed.choices[j] in (UNDECIDED, ALWAYS_OWN)
    return True


@inner
def redraw(law: Record, study: Study, stream: Stream) -> None:
    """Move some constants by a random factor."""
    tasks, chance = len(study.fit.errors), uniform(stream)
    surely = draw(stream, law.count)
    for j in range(law.count):
        if j == surely or uniform(stream) < chance:
            factor = around(stream, 0.2, 5.0)
            value = law.values[tasks, j] * (factor if uniform(stream) < 0.6 else either_sign(stream, factor))
            for task in range(tasks + 1):
                law.values[task, j] = value


@inner
def reshape(breeder: Breeder, study: Study, template: Template, workspace: Record, parent: Record) -> bool:
    """Make `workspace.trial` the parent with one hole's contents changed."""
    law, part, hole = workspace.trial, workspace.part, draw(breeder.stream, len(template.hole_grammars))
    start, end = parent.holes[hole, 0], parent.holes[hole, 1]
    whole = end - start == parent.length
    regroup(breeder, parent.nodes[start:end])
    for i in range(OWN_DONORS):
        breeder.donors[i].length = 0
        extend(breeder.donors[i], parent.nodes[start:end])
    within = Breeder(
        template.hole_grammars[hole:], breeder.probe, breeder.donors, breeder.stream, breeder.scratch
    )
    if not change_part(within, part, parent.nodes[start:end], whole):
        return False
    growth = part.length - (end - start)
    if parent.length + growth > CAPACITY:
        return False
    law.length = start
    extend(law, written(part))
    extend(law, parent.nodes[end : parent.length])
    law.holes[hole, 1] += growth
    for later in range(hole + 1, len(template.hole_grammars)):
        law.holes[later, 0] += growth
        law.holes[later, 1] += growth
    return inherit(law, parent, study, len(template.roles), breeder.stream)
