"""From the explorers' sums to a front of formulas, simplified, refitted on all rows and rounded."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.annealing import WILD_SHARE
from symtask.algorithms.cooperative.explorer import Explorer
from symtask.algorithms.cooperative.objective import Objective
from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.protocol import Front
from symtask.errors import InputError
from symtask.expressions.operators import ADD, CONSTANT, DIV, EXP, LOG, MUL, NEG, POW, SQRT, SQUARE, SUB
from symtask.expressions.postfix import decode, encode
from symtask.expressions.program import Program
from symtask.expressions.simplify import simplify
from symtask.expressions.tree import Expr, Symbol, size, substitute, symbols
from symtask.fitting.constraints import Inspector
from symtask.fitting.description import structure_nats
from symtask.fitting.estimate import Estimate, fresh_names
from symtask.fitting.pooled import invert
from symtask.fitting.problem import Fitted, Problem, free_slots
from symtask.fitting.rounding import nearly_plain, round_constants, snap

# A longer formula is listed only if it has this much less squared error.
LEAST_GAIN = 0.003
REFIT_NATS, SPIKE_NATS_PER_NODE, CONSTANT_NATS = 2.0, 2.5, 4.0


class Draft(NamedTuple):
    size: int
    error: float
    expr: Expr


class Finisher:
    def __init__(self, objective: Objective, rules: Rules, inspector: Inspector | None) -> None:
        self.objective, self.features = objective, objective.features
        self.operators, self.max_size, self.inspector = rules.printable, rules.max_size, inspector

    def tidy(self, expr: Expr) -> Expr:
        return simplify(expr, self.features.positive, self.operators)

    def printed_size(self, fitted: Fitted) -> int:
        return (
            size(self.features.in_user_names(fitted.expr))
            if len(self.features.names) > self.features.plain
            else fitted.size
        )

    def is_allowed(self, fitted: Fitted) -> bool:
        """Whether it fits the size limit and needs only the user's operators, powers being shorthand."""
        ops, allowed = fitted.code["op"], self.operators
        needed = set(ops[ops > CONSTANT].tolist()) - {ADD, SUB, MUL, NEG, POW}
        powers = np.flatnonzero(ops == POW)
        exponents = np.where(ops[powers - 1] == CONSTANT, fitted.code["value"][powers - 1], 0.1)
        if POW in allowed or {EXP, LOG} <= allowed:
            needed -= {SQUARE} if POW in allowed else set()
        else:
            needed |= {DIV} if np.any(exponents < 0) else set()
            needed |= {POW} if np.any(exponents % 0.5) else {SQRT} if np.any(exponents % 1) else set()
        return needed <= allowed and self.printed_size(fitted) <= self.max_size

    def exact_form(self, expr: Expr) -> Fitted | None:
        problem = self.objective.tidy_problem
        fitted = problem.fit(self.tidy(expr))
        if not fitted:
            return None
        # Only now are equal coefficients equal enough to be collected. And a long formula may be creeping
        # towards a short one, in a valley that no local test of its constants sees the end of.
        for guess in (fitted.expr, nearly_plain(fitted, 1e-4), nearly_plain(fitted, 2e-2)):
            simpler = problem.fit(self.tidy(guess))
            fitted = simpler if simpler and simpler.nats < fitted.nats else fitted
        if fitted.error > 1e-12 * problem.count:
            return None
        fitted = snap(problem, fitted, self.tidy, rounds=12)
        written_out = self.written_out(fitted)
        if written_out and problem.is_exact(written_out) and written_out.size < self.printed_size(fitted) - 3:
            fitted = written_out
        if problem.is_exact(fitted) and self.is_allowed(fitted):
            return fitted if self.objective.whole_problem is problem else self.on_all(fitted)
        return None

    def on_all(self, fitted: Fitted) -> Fitted | None:
        """The sample's exact formula, if it is exact on the other rows too."""
        whole = self.objective.whole_problem
        refitted = whole.fit(fitted.expr, tries=2)
        return fitted if refitted and whole.is_exact(refitted) else None

    def drafts(self, explorers: Sequence[Explorer], most: int) -> list[Expr]:
        """The explorers' sums that look good on y before any refit: about `most` of them."""
        drafts = []
        least = min((explorer.unexplained for explorer in explorers), default=1.0)
        for explorer in explorers:
            is_close = explorer.view.wide and explorer.unexplained < 1.5 * least
            for model_size in explorer.front(
                LEAST_GAIN if is_close or explorer.unexplained == least else 0.3
            ):
                expr = explorer.formula(explorer.archive[model_size])
                error = explorer.misses(expr)[1] * (
                    2
                    if explorer.archive[model_size]["risky"][: explorer.archive[model_size]["count"]].any()
                    else 1
                )
                if error < math.inf:
                    drafts.append(Draft(explorer.likely_size(model_size), error, expr))
        drafts.sort(key=lambda draft: draft[:2])
        gain = LEAST_GAIN
        while True:
            kept, least = [], math.inf
            for draft in drafts:
                # A refit may gain more for a short formula from another view than this ranking shows.
                if draft.error < least * (1 - gain) or (draft.size <= 12 and draft.error < 1.3 * least):
                    kept.append(draft.expr)
                    least = min(least, draft.error)
            if len(kept) <= most or gain > 0.5:
                return [
                    kept[i]
                    for i in np.unique(np.linspace(len(kept) - 1, 0, min(most + 2, len(kept))).astype(int))
                ]
            gain *= 1.5

    def quick_fit(self, expr: Expr) -> Fitted | None:
        fitted = self.objective.tidy_problem.fit(self.tidy(expr), tries=12)
        return fitted if fitted and self.is_allowed(fitted) else None

    def written_out(self, fitted: Fitted) -> Fitted | None:
        """The formula with its borrowed parts simplified into it, and their constants fitted to this task."""
        parts = {name: part for name, part in self.features.parts.items() if name in symbols(fitted.expr)}
        is_known = all(name in self.features.names for part in parts.values() for name in symbols(part))
        return self.quick_fit(substitute(fitted.expr, parts)) if parts and is_known else None

    def nats_alone(self, fitted: Fitted) -> float:
        """With the full price of any borrowed part, as when the formula is set against a law."""
        printed = self.features.in_user_names(fitted.expr) if self.features.parts else fitted.expr
        code = encode(printed, (*self.features.column_names, *self.features.names))
        extra = structure_nats(code, len(fitted.names)) - structure_nats(fitted.code, len(fitted.names))
        return fitted.nats + (
            extra + CONSTANT_NATS * max(len(free_slots(code)) - len(fitted.slots), 0)
            if self.features.parts
            else 0.0
        )

    def with_own_constants(self, fitted: Fitted) -> Fitted | None:
        """As `written_out`, but the structure that another task has paid for stays cheap."""
        refitted, names = self.written_out(fitted), self.features.names
        if not refitted or refitted.error > fitted.error:
            return None
        discount = structure_nats(refitted.code, len(names)) - structure_nats(fitted.code, len(names))
        return replace(refitted, nats=refitted.nats - max(discount - REFIT_NATS, 0.0))

    def candidates(self, drafts: Sequence[Expr], exact: Fitted | None) -> list[Fitted]:
        problem = self.objective.tidy_problem
        found = filter(None, [self.objective.constant, exact, *map(self.quick_fit, drafts)])
        fits = sorted(found, key=lambda fitted: fitted.nats)
        if (
            exact and not self.inspector
        ):  # a borrowed part counts for little, but of exact formulas the shortest in print is best
            return [
                each
                for each in fits
                if each is exact
                or (each.nats > exact.nats + 1 and self.is_allowed(each))
                or len(each.code) == 1
            ]
        fits = sorted(
            [*fits, *filter(None, map(self.with_own_constants, fits[:3]))], key=lambda fitted: fitted.nats
        )
        # Snapping matters for the choice, so the few that may be chosen get it.
        snapped = [snap(problem, fitted, self.tidy, rounds=4) for fitted in fits[:4] if len(fitted.code) > 1]
        return [fitted for fitted in fits + snapped if self.is_allowed(fitted)]

    def front(self, drafts: Sequence[Expr], exact: Fitted | None) -> tuple[Front, float]:
        """The front, and the description length of its chosen formula in the target's units."""
        problem = self.objective.tidy_problem
        candidates = self.candidates(drafts, exact)
        fits, chosen = self.pareto(problem, candidates)
        objective = self.objective.without_gross_errors(fits[chosen], every_row=True)
        if objective.whole_problem is not problem:
            problem, tries = objective.whole_problem, 2 if objective is self.objective else 12
            candidates = list(
                filter(
                    None, (problem.fit(each.expr, tries) for each in (candidates if self.inspector else fits))
                )
            )
            fits, chosen = self.pareto(problem, candidates)
        if self.inspector:
            # Rounding comes first here, since the constraints must hold for the formula as printed.
            pairs = ((self.rounded(problem, fitted), fitted) for fitted in candidates)
            lawful = list(
                filter(
                    None,
                    (
                        self.as_constrained(short, problem) or self.as_constrained(full, problem)
                        for short, full in pairs
                    ),
                )
            )
            if not lawful:
                raise InputError(
                    "No formula was found that meets the constraints; loosen them, or search longer."
                )
            fits, chosen = self.pareto(problem, lawful)
        rounded = fits if self.inspector else [self.rounded(problem, fitted) for fitted in fits]
        estimates = tuple(self.estimate(problem, *pair) for pair in zip(fits, rounded, strict=True))
        programs = tuple(Program((self.features.in_user_names(fitted.expr),)) for fitted in rounded)
        nats = self.nats_alone(fits[chosen]) + problem.count * math.log(problem.scale)
        outliers = tuple(objective.outliers.tolist())
        return Front(
            programs, chosen, estimates=() if problem.classifies else estimates, outliers=outliers
        ), nats

    def rounded(self, problem: Problem, fitted: Fitted) -> Fitted:
        """A constant target keeps all its digits."""
        return round_constants(problem, fitted) if fitted.error or len(fitted.code) > 1 else fitted

    def as_constrained(self, fitted: Fitted, problem: Problem | None = None) -> Fitted | None:
        """The formula itself if it meets the user's constraints, or a mended one that does."""
        printed = self.features.in_user_names(fitted.expr)
        mended = self.inspector.mended(printed, self.tidy) if self.inspector else printed
        if mended is printed:
            return fitted
        if mended is None or not set(symbols(mended)) <= set(self.features.names):
            return None
        refitted = (problem or self.objective.tidy_problem).fit(mended, tries=0)
        return refitted if refitted and self.is_allowed(refitted) else None

    def estimate(self, problem: Problem, fitted: Fitted, rounded: Fitted) -> Estimate:
        names = tuple(islice(fresh_names(self.features.column_names), len(fitted.slots)))
        form = decode(fitted.code, list(map(Symbol, fitted.names)), list(map(Symbol, names)))
        degrees = max(problem.count - len(names), 1.0)
        variance = fitted.error / degrees
        noise = problem.noise(fitted, degrees)
        covariance = invert(fitted.curvature) * variance
        signs = np.zeros(len(names))
        return Estimate(
            self.features.in_user_names(form), names, fitted.values, signs, covariance, noise, rounded.values
        )

    def pareto(self, problem: Problem, fits: Sequence[Fitted]) -> tuple[list[Fitted], int]:
        """From short to accurate, and the place of the best description. A risky one must halve the error."""
        fits = list({id(fitted): fitted for fitted in fits}.values())
        spiky = [len(fitted.code) > 1 and problem.spikes(fitted) for fitted in fits]
        nats = [
            fitted.nats - problem.tail_gain(fitted) + SPIKE_NATS_PER_NODE * len(fitted.code) * spikes
            for fitted, spikes in zip(fits, spiky, strict=True)
        ]
        best = fits[int(np.argmin(nats))]
        best_size = self.printed_size(best)
        ranked = sorted(
            (
                (
                    self.printed_size(fitted),
                    fitted is not best,
                    fitted.error * (2 if fitted.risky or spiky[i] else 1 + WILD_SHARE * fitted.wildness),
                    i,
                )
                for i, fitted in enumerate(fits)
            )
        )
        kept, least, last_size = [], math.inf, 0
        for printed, _, error, i in ranked:
            beats_best = printed < best_size and fits[i].error <= best.error
            if fits[i] is best or (
                error < least * (1 - LEAST_GAIN) and printed > last_size and not beats_best
            ):
                kept.append(fits[i])
                least, last_size = fits[i].error, printed
                if problem.is_exact(fits[i]) and printed >= best_size:
                    break
        return kept, next(i for i, fitted in enumerate(kept) if fitted is best)
