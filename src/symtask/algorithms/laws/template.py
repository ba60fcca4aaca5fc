"""Where a law search starts: the user's form with its holes, or one constant that may become anything."""

from collections.abc import Sequence

import numpy as np

from symtask.algorithms.cooperative.fragment import CAPACITY
from symtask.algorithms.cooperative.grammar import GRAMMAR, new_grammar
from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.laws.family import Draft, Family
from symtask.algorithms.laws.fitting import LAW, MOST_CONSTANTS, MOST_HOLES
from symtask.algorithms.laws.variation import Template
from symtask.algorithms.protocol import Form
from symtask.arrays import Floats, Records
from symtask.errors import InputError
from symtask.expressions.postfix import FIXED, encode
from symtask.expressions.tree import Symbol
from symtask.fitting.mixed import ALWAYS_COMMON
from symtask.fitting.pooled import Pool
from symtask.fitting.solver import new_fit


def to_laws(drafts: Sequence[Draft], members: Sequence[int], precisions: Floats) -> Records:
    laws = np.zeros(len(drafts), LAW)
    for law, draft in zip(laws, drafts, strict=True):
        length, count = len(draft.code), len(draft.means)
        law["length"], law["count"], law["nats"] = length, count, np.inf
        law["nodes"][:length], law["own"][:count] = draft.code, draft.own & (len(members) > 1)
        law["values"][: len(members) + 1, :count] = draft.table(members)
        law["precisions"][: len(members)] = precisions
        law["holes"] = [0, length] if draft.holes is None else draft.holes
    return laws


def to_draft(law: Records, members: Sequence[int]) -> Draft:
    values = law["values"][: len(members) + 1, : law["count"]].copy()
    own = law["own"][: law["count"]].astype(bool)
    code = law["nodes"][: law["length"]].copy()
    return Draft(code, values[-1], own, dict(zip(members, values, strict=False)), law["holes"].copy())


def _scales(pool: Pool) -> Floats:
    """Sizes that a constant may have: plain numbers, and the data's own in their likely powers."""
    y = np.abs(pool.joined.target[pool.joined.target != 0])
    heights = np.quantile(y, [0.0, 0.5, 1.0]) if len(y) else np.ones(3)
    scales = [1.0, 1.0, 1.0, 0.3, 3.0, *heights]
    for column in pool.joined.columns:
        typical, span = np.abs(column).mean() or 1.0, np.ptp(column) or 1.0
        scales += [
            *np.quantile(column, [0.1, 0.3, 0.5, 0.7, 0.9]),
            span / 5,
            span / 20,
            1 / span,
            5 / span,
            20 / span,
        ]
        scales += [typical**power * height for power in (-3, -2, -1, 1, 2) for height in (1.0, heights[1])]
    return np.array([scale for scale in scales if scale and np.isfinite(scale)])


@np.errstate(all="ignore")
def new_template(family: Family, members: Sequence[int], pool: Pool, rules: Rules) -> Template:
    features = family.features
    form = family.form or Form(Symbol("\0"), {"\0": tuple(features.inputs)})
    names = [*family.named, *form.holes]
    code = encode(form.expr, features.names, dict.fromkeys(names, 1.0))
    if len(code) > CAPACITY - 8 or len(names) > MOST_CONSTANTS or len(form.holes) > MOST_HOLES:
        raise InputError(
            f"The form is too large: it may have {CAPACITY - 8} nodes and {MOST_CONSTANTS} constants "
            f"and holes, {MOST_HOLES} of them holes."
        )
    # Each hole starts as 1, or as a constant if the form has no other.
    places = [
        int(np.flatnonzero((code["index"] == names.index(hole)) & (code["value"] == 1))[0])
        for hole in form.holes
    ]
    holes, grammars = np.zeros((MOST_HOLES, 2), np.int64), np.zeros(len(places), GRAMMAR)
    rows = int(np.median(np.diff(pool.starts)))
    for number, (place, inputs) in enumerate(sorted(zip(places, form.holes.values(), strict=True))):
        holes[number] = place, place + 1
        weights = np.where(family.group_constant, 0.3, 1.0) * np.isin(features.inputs, inputs)
        if not weights.any():
            raise InputError("A hole of the form has no input that varies, so write a constant in its place.")
        grammars[number] = new_grammar(rules, weights, rows)[0]
    names = family.named or names[:1]
    code["index"][places] = np.where(code["index"][places] < len(names), 0, FIXED)
    start = Draft(code, np.ones(len(names)), family.choices(len(names)) != ALWAYS_COMMON, holes=holes)
    roles = new_fit(1, len(family.named), 1).roles
    roles["low"], roles["high"] = family.bounds(len(roles)).T
    laws = to_laws([start], members, pool.first_precisions)
    return Template(laws, roles, grammars, _scales(pool), max(len(features.names), 1))
