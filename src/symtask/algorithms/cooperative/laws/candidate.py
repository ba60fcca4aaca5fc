"""A law fitted to all the rows of its tasks, and ranked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from symtask.algorithms.cooperative.laws.annealing.draft import Draft
from symtask.algorithms.cooperative.laws.annealing.fitting import MOST_TASKS
from symtask.algorithms.cooperative.laws.annealing.penalties import extrapolation_nats, form_nats
from symtask.algorithms.cooperative.laws.family import Family
from symtask.algorithms.cooperative.laws.forms.alignment import align, prefer_positive
from symtask.algorithms.cooperative.laws.merging import joined_chain, merge_constants
from symtask.algorithms.cooperative.laws.noise_shape import best_noise_shape
from symtask.arrays import Floats
from symtask.expressions.lanes import lay_out
from symtask.expressions.operators import ADD, CONSTANT, LAST_LEAF, SUB, VARIABLE
from symtask.expressions.postfix import FIXED, decode, encode
from symtask.expressions.program import Program
from symtask.expressions.simplify import simplify
from symtask.expressions.tree import Expr, Number, Symbol, chain_operands, internal_name
from symtask.fitting.constants.rounding import familiar_credit, likely_snaps
from symtask.fitting.extrapolation import FAR_AMONG_GROUPS, SPIKE_NATS_PER_NODE, is_absurd
from symtask.fitting.noise_shape import shape_nats
from symtask.fitting.pooled import Pool, PooledFit
from symtask.fitting.problem import values_of
from symtask.fitting.score import (
    IMPOSSIBLE,
    LEAST_ROWS_FOR_TAILS,
    Score,
    catalogue_nats,
    heavy_tail_gain,
    luck_nats,
)
from symtask.fitting.uncertainty.calibration import Population, fit_guests


def placeholder(j: int) -> str:
    """The simplifier puts it before the inputs in a product."""
    return internal_name(f"constant {j:02}")


@dataclass(frozen=True, eq=False)
class Candidate:
    family: Family
    members: tuple[int, ...]
    fitted: PooledFit

    @cached_property
    def score(self) -> Score:
        fitted = self.fitted
        if fitted.nats == math.inf:
            return IMPOSSIBLE
        return Score(
            residuals=fitted.residual_nats,
            constants=fitted.nats - fitted.residual_nats,
            structure=catalogue_nats(fitted.count)
            if self.name
            else form_nats(fitted.code, max(len(self.family.symbols), 1)),
            extrapolation=extrapolation_nats(fitted.code, fitted.fit, self.family.outlook(self.members)),
            choices=shape_nats(fitted.pool.knee, fitted.pool.observations),
        )

    @property
    def name(self) -> str | None:
        return self.family.form.name if self.family.form else None

    @property
    def nats(self) -> float:
        return self.score.nats

    @cached_property
    def tail_gains(self) -> Floats:
        """For each task, as its own formula would have."""
        pool, fit, tallies = self.fitted.pool, self.fitted.fit, self.fitted.mixed.tallies
        if pool.pilot is not None or tallies["count"].max() < LEAST_ROWS_FOR_TAILS:
            return np.zeros(len(self.members))
        residuals = (pool.joined.target - self.fitted.predictions()) * np.sqrt(pool.joined.weights)
        counts = tallies["count"] * (fit.errors > tallies["count"] * tallies["floor"])
        return np.array(
            list(map(heavy_tail_gain, np.split(residuals, pool.starts[1:-1]), counts, strict=True))
        )

    @cached_property
    def final_score(self) -> Score:
        """With the items that a task's own formula gets in the end."""
        if self.nats == math.inf:
            return self.score
        common, errors = ~self.fitted.own, np.sqrt(np.diag(self.fitted.covariances()[0]))
        credit = familiar_credit(self.fitted.values[-1, common], errors[common])
        nodes, tails = len(self.fitted.code), float(self.tail_gains.sum())
        spikes = SPIKE_NATS_PER_NODE * nodes * self.is_absurd_among_groups()
        return (
            self.score
            + credit
            + Score(residuals=-tails, extrapolation=spikes, choices=0.0 if self.name else luck_nats(nodes))
        )

    def is_absurd_among_groups(self) -> bool:
        """Whether some task's formula is, on the other tasks' rows but for what is fixed within each."""
        family = self.family
        if len(self.members) < 2 or not family.datasets[0].grouped or (family.form and not family.form.holes):
            return False
        code, columns = self.draft.code, lay_out(family.features.values(family.features.order[:1024]))
        slots = np.flatnonzero((code["op"] == CONSTANT) & (code["index"] != FIXED))
        for task, values in list(zip(self.members, self.fitted.values, strict=False))[:MOST_TASKS]:
            code["value"][slots] = values[code["index"][slots]]
            columns[family.group_constant] = family.boxes[task, family.group_constant, :1]
            if is_absurd(values_of(code, columns), family.target, FAR_AMONG_GROUPS):
                return True
        return False

    @property
    def draft(self) -> Draft:
        values, code = self.fitted.values, self.fitted.code.copy()
        fitted = (code["op"] > VARIABLE) & (code["op"] <= LAST_LEAF) & (code["index"] != FIXED)
        code["op"][fitted], code["value"][fitted] = CONSTANT, values[-1, code["index"][fitted]]
        return Draft(code, values[-1], self.fitted.own, dict(zip(self.members, values, strict=False)))

    def form(self, constants: Sequence[Expr] | None = None) -> Expr:
        constants = constants or [Symbol(placeholder(j)) for j in range(self.fitted.count)]
        return decode(self.fitted.code, self.family.symbols, constants)

    def nats_as_guests(self, tasks: Sequence[int]) -> Floats:
        """What other tasks would cost if their constants were drawn from this law's population."""
        fitted = self.fitted
        noise = fitted.pool.noise(None, float(np.median(fitted.fit.precisions)), 0.0)
        population = Population(
            fitted.code, fitted.fit.roles, fitted.fit.values[-1], fitted.fit.values[:-1], noise
        )
        return np.nan_to_num(fit_guests(population, pool_of(self.family, tasks)).task_nats, nan=math.inf)


def pool_of(family: Family, members: Sequence[int]) -> Pool:
    return Pool([family.parts[task] for task in members])


def fit_draft(family: Family, draft: Draft, members: Sequence[int], pool: Pool, examples: int) -> Candidate:
    """`examples` is how many tasks' constants the others are restarted from; 0 if they are aligned."""
    fitted = family.start(draft, members, pool)
    if fitted.settle(0, decide=False) < math.inf or len(draft.values) < len(members):
        fitted.solve(10)
        if examples:
            align(fitted, examples)
            prefer_positive(fitted)
    fitted.settle(3, decide=True)
    return Candidate(family, tuple(members), fitted)


def with_best_noise(candidate: Candidate) -> Candidate:
    shaped = replace(candidate, fitted=best_noise_shape(candidate.fitted, candidate.family))
    return shaped if candidate.family.loss != "auto" else min(candidate, shaped, key=lambda each: each.nats)


def _rewritten(candidate: Candidate, form: Expr, operators: Sequence[int]) -> Candidate:
    """A variant of the candidate's form, simplified and fitted from the candidate's constants."""
    family = candidate.family
    form = simplify(form, family.features.positive, operators)
    columns = {placeholder(j): column for j, column in enumerate(candidate.fitted.values.T)}
    merged: dict[Expr, Symbol] = {}
    form = merge_constants(
        form, columns, lambda part: merged.setdefault(part, Symbol(placeholder(len(merged))))
    )
    programs = [Program((part,)) for part in merged]
    table = np.array(
        [each.evaluate(np.array([columns[name] for name in each.inputs]))[0] for each in programs]
    )
    table = table.reshape(len(programs), len(candidate.members) + 1).T
    code = encode(
        form, family.features.names, {placeholder(j): mean for j, mean in enumerate(table[-1].tolist())}
    )
    draft = Draft(
        code, table[-1], np.ptp(table, axis=0) > 0, dict(zip(candidate.members, table, strict=False))
    )
    return fit_draft(family, draft, candidate.members, candidate.fitted.pool, 0)


def snapped(candidate: Candidate, operators: Sequence[int]) -> Candidate:
    """Set a common constant to a plain value, or drop a term, while that shortens the description."""
    if candidate.family.form:
        return candidate
    fitted, names = candidate.fitted, [Symbol(placeholder(j)) for j in range(candidate.fitted.count)]
    merged = _rewritten(candidate, candidate.form(), operators)
    if len(merged.fitted.code) < len(fitted.code) and merged.nats < candidate.nats + 1:
        return snapped(merged, operators)
    errors, means, code = np.sqrt(np.diag(fitted.covariances()[0])), fitted.values[-1], candidate.draft.code
    slots = np.flatnonzero((code["op"] == CONSTANT) & (code["index"] != FIXED))
    options = likely_snaps(code, slots[~fitted.own[code["index"][slots]]].tolist(), means, errors)
    forms = [candidate.form([*names[:j], Number(plain), *names[j + 1 :]]) for j, plain in options[:3]]
    terms = chain_operands(candidate.form(), ADD, SUB)
    forms += [
        joined_chain(terms[:k] + terms[k + 1 :], ADD, SUB)
        for k in range(len(terms) if 1 < len(terms) < 4 else 0)
    ]
    for form in forms:
        simpler = _rewritten(candidate, form, operators)
        if simpler.nats < candidate.nats:
            return snapped(simpler, operators)
    return candidate
