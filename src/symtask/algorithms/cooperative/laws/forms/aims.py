"""Formulas for a constant's likely values, from the part that it plays in a form.

A constant matters where it makes a sum cross zero or balances its terms, where it brings a function's
argument to about 1 or changes it by about 1, and where it brings the whole form to the data. Each of these
is an equation at two points among the rows, a centre and a flank, and its solution is an aim.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from symtask.algorithms.cooperative.laws.forms.anatomy import Anatomy, Path, Step
from symtask.expressions.operators import (
    ABS,
    ADD,
    DIV,
    EXP,
    LOG,
    LOG10,
    MAX,
    MIN,
    MUL,
    NEG,
    POW,
    SQRT,
    SQUARE,
    SUB,
    WAVES,
)
from symtask.expressions.tree import Expr, Number, Symbol, call, substitute, symbols

# Random numbers that an aim may read. SIZE is about 1, HEIGHT is the target's near the centre, and RATE is
# a peak of the periodogram along the aim's `wave`.
SIZE, SIGN, HEIGHT, RATE = DRAWN = tuple(map(Symbol, ("size", "sign", "height", "rate")))
ABOUT_ONE = call(MUL, SIZE, SIGN)
SUMS, SCALINGS = (ADD, SUB, MIN, MAX), (MUL, DIV, NEG, ABS, SQUARE, SQRT)


class Aim(NamedTuple):
    """It reads the inputs at the centre under their names, and at the flank under `flank_name`."""

    value: Expr
    wave: Expr | None = None


def flank_name(name: str) -> str:
    return f"{name} at the flank"


def _undone(step: Step, want: Expr) -> Expr | None:
    """The operand that gives the step's operator the wanted value, or at least its size."""
    op, other, size = step.node.op, step.sibling, call(ABS, want)
    if op in (ADD, MUL):
        return call(SUB if op == ADD else DIV, want, other)
    if op in (SUB, DIV):
        return call(op, other, want) if step.side else call(ADD if op == SUB else MUL, want, other)
    if op == POW and step.side:
        return call(DIV, call(LOG, size), call(LOG, other))
    return {
        POW: call(POW, size, call(DIV, Number(1.0), other)),
        SQUARE: call(SQRT, size),
        SQRT: call(SQUARE, want),
        EXP: call(LOG, size),
        LOG: call(EXP, want),
        LOG10: call(POW, Number(10.0), want),
        NEG: call(NEG, want),
        **dict.fromkeys((ABS, MIN, MAX), want),
    }.get(op)


def _along(path: Path, leaf: Expr) -> Expr:
    for step in path:
        leaf = step.around(leaf)
    return leaf


def _solution(path: Path, want: Expr) -> Expr:
    """The value at the foot of the path that makes its top `want`."""
    for step in reversed(path):
        want = _undone(step, want) or want
    return want


def _at_flank(anatomy: Anatomy, expr: Expr) -> Expr:
    return substitute(expr, {name: Symbol(flank_name(name)) for name in anatomy.inputs})


def _balances(anatomy: Anatomy, term: Path, step: Step) -> Iterator[Aim]:
    """The term cancels the rest of its sum at the centre, as a position does, or matches it at the flank."""
    opposite = call(NEG, step.sibling) if step.node.op == ADD else step.sibling
    yield Aim(_solution(term, opposite))
    yield Aim(_at_flank(anatomy, _solution(term, call(MUL, call(NEG, opposite), SIZE))))


def _rates(anatomy: Anatomy, term: Path, step: Step) -> Iterator[Aim]:
    """The term changes a function's argument by about 1 from centre to flank, or makes a wave of the data."""
    if step.node.op == POW:  # base**term is exp(term*log(base))
        term = (*term, Step(call(MUL, SIZE, call(LOG, step.sibling)), 0))
    line = _along(term, Number(1.0))
    if anatomy.varies(line):
        value = _at_flank(anatomy, _solution(term, call(MUL, line, RATE)))
        change = call(SUB, _at_flank(anatomy, line), line)
        yield Aim(substitute(value, {RATE.name: call(DIV, ABOUT_ONE, change)}))
        if step.node.op in WAVES:
            yield Aim(value, line)


def _aims_along(anatomy: Anatomy, path: Path) -> Iterator[Aim]:
    """`whole` is the way up so far. `term` is that without its sums, until it has passed a function."""
    whole: Path = ()
    term: Path | None = ()
    for step in path:
        op, can_be_undone = step.node.op, _undone(step, SIZE) is not None
        if anatomy.linear[anatomy.constants_in(step.sibling)].any():
            if op in SUMS:
                continue
            return  # a linear constant sets the scale from here on
        if (
            op in SCALINGS
            or (op == POW and not step.side)
            or (can_be_undone and not anatomy.varies(step.node))
        ):
            term = None if term is None else (*term, step)
        elif op in SUMS:
            yield from () if term is None else _balances(anatomy, term, step)
        else:
            yield Aim(_at_flank(anatomy, _solution(whole, ABOUT_ONE)))
            yield from () if term is None else _rates(anatomy, term, step)
            if not can_be_undone:
                return
            term = None
        whole = (*whole, step)
    yield from (Aim(_solution(way, HEIGHT)) for way in (whole, term) if way is not None)


def _fixed_point(value: Expr, name: str) -> Expr:
    """The size of c for which c = value, if the value is some power of c."""
    at_one, at_e = (call(LOG, call(ABS, substitute(value, {name: Number(c)}))) for c in (1.0, math.e))
    return call(EXP, call(DIV, at_one, call(SUB, Number(1.0), call(SUB, at_e, at_one))))


def aims_of(anatomy: Anatomy, j: int) -> list[Aim]:
    """Equations with the constant on both sides, as in (s/x)**12 = (s/x)**6, are a last resort."""
    name = anatomy.constants[j]
    aims = dict.fromkeys(aim for path in anatomy.paths[j] for aim in _aims_along(anatomy, path))
    explicit = [aim for aim in aims if name not in symbols(aim.value)]
    return explicit or [Aim(_fixed_point(aim.value, name)) for aim in aims]
