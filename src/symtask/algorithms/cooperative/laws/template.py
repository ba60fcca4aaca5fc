"""Where a law search starts: the user's form with its holes, or one constant that may become anything."""

from collections.abc import Sequence

import numpy as np

from symtask.algorithms.cooperative.laws.annealing.draft import Draft, to_laws
from symtask.algorithms.cooperative.laws.annealing.fitting import MOST_CONSTANTS, MOST_HOLES
from symtask.algorithms.cooperative.laws.annealing.variation import Template
from symtask.algorithms.cooperative.laws.family import Family
from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.cooperative.variation.grammar import GRAMMAR, new_grammar
from symtask.algorithms.cooperative.variation.postfix_buffer import CAPACITY
from symtask.algorithms.protocol import Form
from symtask.errors import InputError
from symtask.expressions.operators import CONSTANT
from symtask.expressions.postfix import FIXED, encode
from symtask.expressions.tree import Symbol, internal_name, symbols
from symtask.fitting.mixed import ALWAYS_COMMON
from symtask.fitting.pooled import Pool
from symtask.fitting.solver import new_fit


def _form(family: Family) -> Form:
    hole = internal_name("whole law")
    return family.form or Form(Symbol(hole), {hole: tuple(family.features.inputs)})


def form_draft(family: Family) -> Draft:
    """With every constant at 1. Each hole is the number 1, or a constant if the form has no other."""
    form = _form(family)
    names = [*family.named, *form.holes]
    code = encode(form.expr, family.features.names, dict.fromkeys(names, 1.0))
    if len(code) > CAPACITY - 8:
        raise InputError(f"The form is too large: it has {len(code)} nodes, and may have {CAPACITY - 8}.")
    if form.holes and (len(names) > MOST_CONSTANTS or len(form.holes) > MOST_HOLES):
        raise InputError(
            f"The form is too large: it may have {MOST_HOLES} holes, and {MOST_CONSTANTS} with its constants."
        )
    places = np.flatnonzero((code["op"] == CONSTANT) & (code["index"] >= len(family.named)))
    holes, count = np.zeros((MOST_HOLES, 2), np.int64), max(len(family.named), 1)
    holes[: len(places)] = places[:, None] + [0, 1]
    code["index"][places] = np.where(code["index"][places] < count, 0, FIXED)
    return Draft(code, np.ones(count), family.choices(count) != ALWAYS_COMMON, holes=holes)


def with_constant_holes(draft: Draft, named: int) -> Draft:
    """`form_draft`'s, with a constant in every hole."""
    assert draft.holes is not None
    code, places = draft.code.copy(), draft.holes[draft.holes[:, 1] > 0, 0]
    count = named + len(places)
    code["index"][places] = range(named, count)
    return Draft(code, np.ones(count), np.ones(count, bool), holes=draft.holes)


@np.errstate(all="ignore")
def new_template(family: Family, members: Sequence[int], pool: Pool, rules: Rules) -> Template:
    features, form = family.features, _form(family)
    grammars, rows = np.zeros(len(form.holes), GRAMMAR), int(np.median(np.diff(pool.starts)))
    for number, hole in enumerate(name for name in symbols(form.expr) if name in form.holes):
        weights = np.where(family.group_constant, 0.3, 1.0) * np.isin(features.inputs, form.holes[hole])
        if not weights.any():
            raise InputError("A hole of the form has no input that varies, so write a constant in its place.")
        grammars[number] = new_grammar(rules, weights, rows, features.indicators)[0]
    roles = new_fit(1, len(family.named), 1).roles
    roles["low"], roles["high"] = family.bounds(len(roles)).T
    laws = to_laws([form_draft(family)], members, pool.first_precisions)
    return Template(laws, roles, grammars, max(len(features.names), 1))
