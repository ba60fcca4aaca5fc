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
from symtask.algorithms.cooperative.laws.noise_shape import best_noise_shape
from symtask.algorithms.cooperative.selection.novelty import curve_rate, novelty
from symtask.arrays import Floats
from symtask.catalogue.forms import standard_forms
from symtask.expressions.lanes import lay_out
from symtask.expressions.operators import CONSTANT, LAST_LEAF, VARIABLE
from symtask.expressions.postfix import FIXED, decode
from symtask.expressions.tree import Expr, Number, Symbol, internal_name
from symtask.fitting.constants.rounding import familiar_credit
from symtask.fitting.extrapolation import FAR_AMONG_GROUPS, SPIKE_NATS_PER_NODE, is_absurd
from symtask.fitting.noise_shape import shape_nats
from symtask.fitting.pooled import Pool, PooledFit
from symtask.fitting.prior import TWIN_NATS, catalogue_nats, coincidence_nats
from symtask.fitting.problem import values_of
from symtask.fitting.score import IMPOSSIBLE, LEAST_ROWS_FOR_TAILS, Score, heavy_tail_gain, luck_nats
from symtask.fitting.uncertainty.calibration import Population, fit_guests

# An input that is fixed within each group has few values, which a group's constants can absorb.
GROUP_INPUT_NATS = 3.0


def placeholder(j: int) -> str:
    """The simplifier puts it before the inputs in a product."""
    return internal_name(f"constant {j:02}")


@dataclass(frozen=True, eq=False)
class Candidate:
    family: Family
    members: tuple[int, ...]
    fitted: PooledFit
    breaking: float = 0.0  # in nats, as a lone task's own formulas are checked

    @cached_property
    def score(self) -> Score:
        fitted = self.fitted
        if fitted.nats == math.inf:
            return IMPOSSIBLE
        return Score(
            residuals=fitted.residual_nats,
            constants=fitted.nats - fitted.residual_nats,
            structure=self._structure_nats(),
            extrapolation=extrapolation_nats(fitted.code, fitted.fit, self.family.outlook(self.members)),
            choices=shape_nats(fitted.pool.knee, fitted.pool.observations),
        )

    def _structure_nats(self) -> float:
        family, code = self.family, self.draft.code
        if self.name:
            return catalogue_nats(self.fitted.count, standard_forms()[self.name].rare)
        features, read = family.features, code["index"][code["op"] == VARIABLE]
        return float(
            form_nats(code, max(len(family.symbols), 1))
            + coincidence_nats(code, features.box)
            + TWIN_NATS * len(features.mixed_twins(self.form()))
            + GROUP_INPUT_NATS * family.group_constant[read].sum()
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
            + self._novelty()
            + Score(
                residuals=-tails,
                extrapolation=spikes + self.breaking,
                choices=0.0 if self.name else luck_nats(nodes),
            )
        )

    def _novelty(self) -> Score:
        family, pool = self.family, self.fitted.pool
        if family.form or not (family.rules and family.rules.tuning.novelty):
            return Score()
        if not family.is_curve:
            return novelty(self.score.structure, None)
        columns, target, weights, _ = pool.joined
        precisions = weights * np.repeat(self.fitted.fit.precisions, np.diff(pool.starts))
        misses = (target - self.fitted.predictions()) * np.sqrt(precisions) / pool.deviations
        rate = curve_rate(columns[np.argmin(family.group_constant)], misses, pool.starts, pool.observations)
        return novelty(self.score.structure, rate)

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

    def formula(self, place: int) -> Expr:
        """In the user's names, with the constants of the member at that place; the last has their means."""
        return self.family.features.in_user_names(self.form(list(map(Number, self._values[place]))))

    @cached_property
    def _values(self) -> list[list[float]]:
        return list(self.fitted.values.tolist())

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
