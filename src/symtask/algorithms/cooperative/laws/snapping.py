"""Simpler spellings of a law: constants merged or set to plain values, and terms or inputs dropped."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import reduce

import numpy as np

from symtask.algorithms.cooperative.laws.annealing.draft import Draft
from symtask.algorithms.cooperative.laws.candidate import Candidate, fit_draft, placeholder
from symtask.arrays import Floats
from symtask.expressions.algebra.simplify import simplify
from symtask.expressions.operators import ADD, CONSTANT, DIV, MUL, NEG, SUB
from symtask.expressions.postfix import FIXED, encode
from symtask.expressions.program import Program
from symtask.expressions.tree import (
    Call,
    Expr,
    Number,
    Symbol,
    call,
    chain_operands,
    postorder,
    substitute,
    symbols,
)
from symtask.fitting.constants.rounding import likely_snaps


def _joined_chain(operands: list[tuple[Expr, bool]], join: int, inverse: int) -> Expr:
    (first, straight), *rest = operands
    if not straight:
        first = call(NEG, first) if join == ADD else call(DIV, Number(1.0), first)
    return reduce(lambda so_far, part: call(join if part[1] else inverse, so_far, part[0]), rest, first)


def _has_long_fraction(expr: Expr) -> bool:
    return any(isinstance(node, Number) and node.value % 0.5 for node in postorder(expr))


def merge_constants(expr: Expr, constants: Collection[str], rename: Callable[[Expr], Expr]) -> Expr:
    """Replace each largest combination of constants and numbers with what `rename` gives for it.

    The simplifier makes 1.41 of sqrt(x + x), and such a number is better fitted too.
    """

    def is_constant(part: Expr) -> bool:
        return all(name in constants for name in symbols(part))

    if is_constant(expr):
        return rename(expr) if symbols(expr) or _has_long_fraction(expr) else expr
    if isinstance(expr, Symbol | Number):
        return expr
    for join, inverse in ((ADD, SUB), (MUL, DIV)):
        if expr.op in (join, inverse):
            operands = chain_operands(expr, join, inverse)
            fixed = [operand for operand in operands if is_constant(operand[0])]
            if len(fixed) > 1:
                operands = [
                    (_joined_chain(fixed, join, inverse), True),
                    *(each for each in operands if each not in fixed),
                ]
            merged = [(merge_constants(part, constants, rename), straight) for part, straight in operands]
            return _joined_chain(merged, join, inverse)
    return Call(expr.op, tuple(merge_constants(arg, constants, rename) for arg in expr.args))


def _rewritten(
    candidate: Candidate, form: Expr, operators: Sequence[int], absorbed: Mapping[str, Floats] = frozendict()
) -> Candidate:
    """A variant of the candidate's form, simplified and fitted from the candidate's constants.

    The `absorbed` inputs become constants, from their values in each task and then their mean.
    """
    family, rows = candidate.family, len(candidate.members) + 1
    columns = {placeholder(j): column for j, column in enumerate(candidate.fitted.values.T)} | dict(absorbed)
    merged: dict[Expr, Symbol] = {}
    form = merge_constants(
        simplify(form, family.features.positive, operators),
        columns,
        lambda part: merged.setdefault(part, Symbol(placeholder(len(merged)))),
    )
    programs = [Program((part,)) for part in merged]
    table = np.array(
        [each.evaluate_lines([columns[name] for name in each.inputs], rows)[0] for each in programs]
    )
    table = table.reshape(len(programs), rows).T
    code = encode(
        form, family.features.names, {placeholder(j): mean for j, mean in enumerate(table[-1].tolist())}
    )
    draft = Draft(
        code, table[-1], np.ptp(table, axis=0) > 0, dict(zip(candidate.members, table, strict=False))
    )
    return fit_draft(family, draft, candidate.members, candidate.fitted.pool, 0)


def _variants(candidate: Candidate, operators: Sequence[int]) -> Iterator[Candidate]:
    family, fitted, form = candidate.family, candidate.fitted, candidate.form()
    if twins := family.features.mixed_twins(form):
        yield _rewritten(candidate, substitute(form, twins), operators)
    for j in np.flatnonzero(family.group_constant).tolist():
        if (name := family.features.names[j]) in symbols(form):
            values = family.boxes[list(candidate.members), j, 0]
            yield _rewritten(candidate, form, operators, {name: np.append(values, values.mean())})
    names = [Symbol(placeholder(j)) for j in range(fitted.count)]
    errors, means, code = np.sqrt(np.diag(fitted.covariances()[0])), fitted.values[-1], candidate.draft.code
    slots = np.flatnonzero((code["op"] == CONSTANT) & (code["index"] != FIXED))
    for j, plain in likely_snaps(code, slots[~fitted.own[code["index"][slots]]].tolist(), means, errors)[:3]:
        yield _rewritten(candidate, candidate.form([*names[:j], Number(plain), *names[j + 1 :]]), operators)
    terms = chain_operands(form, ADD, SUB)
    for k in range(len(terms) if 1 < len(terms) < 4 else 0):
        yield _rewritten(candidate, _joined_chain(terms[:k] + terms[k + 1 :], ADD, SUB), operators)


def snapped(candidate: Candidate, operators: Sequence[int]) -> Candidate:
    """The candidate, made simpler for as long as that shortens the description."""
    if candidate.family.form:
        return candidate
    merged = _rewritten(candidate, candidate.form(), operators)
    is_shorter = len(merged.fitted.code) < len(candidate.fitted.code) and merged.nats < candidate.nats + 1
    hides_a_number = _has_long_fraction(
        simplify(candidate.form(), candidate.family.features.positive, operators)
    )
    if is_shorter or (
        hides_a_number and merged.fitted.count > candidate.fitted.count and merged.nats < np.inf
    ):
        return snapped(merged, operators)
    simpler = next((each for each in _variants(candidate, operators) if each.nats < candidate.nats), None)
    return snapped(simpler, operators) if simpler else candidate
