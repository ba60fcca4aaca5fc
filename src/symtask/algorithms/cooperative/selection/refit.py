"""From a lifted sum to a fitted formula: simplified, with plain constants, and within the user's rules."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from symtask.algorithms.cooperative.objective import Objective
from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.cooperative.variation.grammar import SMALL_TERM_NODES
from symtask.expressions.algebra.simplify import expanded, simplify
from symtask.expressions.operators import ADD, CONSTANT, DIV, EXP, LOG, MUL, NEG, POW, SQRT, SQUARE, SUB
from symtask.expressions.postfix import encode
from symtask.expressions.sums import terms_of
from symtask.expressions.tree import Expr, Symbol, size, substitute, symbols
from symtask.fitting.constants.rounding import nats_if_snapped, nearly_plain, plain_score, snap, within_reach
from symtask.fitting.constraints import ConstraintChecker
from symtask.fitting.prior import structure_nats
from symtask.fitting.problem import Fitted, Problem, free_slots
from symtask.fitting.score import CONSTANT_NATS, Score

# Refitting a borrowed part's constants must be announced.
REFIT_NATS = 2.0


class Refitter:
    def __init__(self, objective: Objective, rules: Rules, checker: ConstraintChecker | None) -> None:
        self.objective, self.features = objective, objective.features
        self.tuning = rules.tuning
        self.is_curve = rules.has_standard_forms and not objective.classifies and self.features.plain == 1
        self.operators, self.max_size, self.checker = rules.printable, rules.max_size, checker
        self.largest_term = rules.largest_term

    def shortest(self, expr: Expr) -> Expr:
        return simplify(expr, self.features.positive, self.operators)

    def tidy(self, expr: Expr) -> Expr:
        """A long sum that only approximates is easier to read as small terms than in fewer nodes."""
        largest = SMALL_TERM_NODES + 2 if self.tuning.small_terms else math.inf
        return simplify(expr, self.features.positive, self.operators, largest)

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
        is_readable = (
            fitted.size <= self.largest_term or max(map(size, terms_of(fitted.expr))) <= self.largest_term
        )
        return needed <= allowed and self.printed_size(fitted) <= self.max_size and is_readable

    def exact_form(self, expr: Expr) -> Fitted | None:
        problem = self.objective.tidy_problem
        fitted = problem.fit(self.shortest(expr))
        if not fitted:
            return None
        # Only now are equal coefficients equal enough to be collected. And a long formula may be creeping
        # towards a short one, in a valley that no local test of its constants sees the end of.
        for guess in (fitted.expr, nearly_plain(fitted, 1e-4), nearly_plain(fitted, 2e-2)):
            simpler = problem.fit(self.shortest(guess))
            fitted = simpler if simpler and plain_score(simpler) < plain_score(fitted) else fitted
        if fitted.error > 1e-12 * problem.count:
            return None
        fitted = snap(problem, fitted, self.shortest, rounds=12)
        for rewrite in (self.written_out, self.respelled):
            other = rewrite(fitted)
            if other and problem.is_exact(other) and self.printed_size(other) < self.printed_size(fitted):
                fitted = other
        if problem.is_exact(fitted) and self.is_allowed(fitted):
            return fitted if self.objective.whole_problem is problem else self.on_all(fitted)
        return None

    def on_all(self, fitted: Fitted) -> Fitted | None:
        """The sample's exact formula, if it is exact on the other rows too."""
        whole = self.objective.whole_problem
        refitted = whole.fit(fitted.expr, tries=2)
        return fitted if refitted and whole.is_exact(refitted) else None

    def quick_fit(self, expr: Expr) -> Fitted | None:
        fitted = self.objective.tidy_problem.fit(self.tidy(expr), tries=12)
        return fitted if fitted and self.is_allowed(fitted) else None

    def written_out(self, fitted: Fitted) -> Fitted | None:
        """The formula with its borrowed parts simplified into it, and their constants fitted to this task."""
        parts = {name: part for name, part in self.features.parts.items() if name in symbols(fitted.expr)}
        is_known = all(name in self.features.names for part in parts.values() for name in symbols(part))
        return self.quick_fit(substitute(fitted.expr, parts)) if parts and is_known else None

    def respelled(self, fitted: Fitted) -> Fitted | None:
        """The formula multiplied out and simplified anew, with an input and its twin as one."""
        features = self.features
        sources = features.mixed_twins(fitted.expr)
        twins = {
            name: features.in_user_names(Symbol(name))
            for name, source in zip(features.names, features.inputs, strict=True)
            if source in sources
        }
        expr = self.shortest(expanded(substitute(fitted.expr, twins)))
        other = self.quick_fit(expr) if expr != fitted.expr and size(expr) <= fitted.size + 4 else None
        return snap(self.objective.tidy_problem, other, self.tidy, rounds=4) if other else None

    def price_of_parts(self, fitted: Fitted) -> Score:
        """What its borrowed parts cost where no other task pays for them, as when it is set against a law."""
        if not self.features.parts:
            return Score()
        code = encode(self.features.in_user_names(fitted.expr), self.features.column_names)
        return Score(
            constants=CONSTANT_NATS * max(len(free_slots(code)) - len(fitted.slots), 0),
            structure=structure_nats(code, len(fitted.names)) - fitted.score.structure,
        )

    def is_plainer(self, fitted: Fitted, other: Fitted) -> bool:
        """Of two exact formulas, in which a familiar number costs next to nothing."""
        ours, theirs = (plain_score(each) + self.price_of_parts(each) for each in (fitted, other))
        return ours < theirs

    def with_own_constants(self, fitted: Fitted) -> Fitted | None:
        """As `written_out`, but the structure that another task has paid for stays cheap."""
        refitted = self.written_out(fitted)
        if not refitted or refitted.error > fitted.error:
            return None
        structure = min(refitted.score.structure, fitted.score.structure + REFIT_NATS)
        return replace(refitted, score=replace(refitted.score, structure=structure))

    def candidates(self, drafts: Sequence[Expr], exact: Fitted | None) -> list[Fitted]:
        problem = self.objective.tidy_problem
        found = filter(None, [self.objective.constant, exact, *map(self.quick_fit, drafts)])
        fits = sorted(found, key=lambda fitted: fitted.nats)
        if exact and not self.checker:
            # A borrowed part counts for little, but of exact formulas the shortest in print is best.
            return [
                each for each in fits if each is exact or each.nats > exact.nats + 1 or len(each.code) == 1
            ]
        fits = sorted(
            [*fits, *filter(None, map(self.with_own_constants, fits[:3]))], key=lambda fitted: fitted.nats
        )
        for fitted in fits[:3]:
            if twins := self.features.mixed_twins(fitted.expr):
                fits += filter(None, [self.quick_fit(substitute(fitted.expr, twins))])
        # Snapping matters for the choice, so those that it may bring to the top get it.
        rivals = [fitted for fitted in fits if len(fitted.code) > 1 and within_reach(fitted, fits[0].nats)]
        rivals.sort(key=nats_if_snapped)
        snapped = [snap(problem, fitted, self.tidy, rounds=6) for fitted in rivals[: 2 + len(drafts) // 10]]
        if snapped and (other := self.respelled(min(snapped, key=lambda fitted: fitted.nats))):
            snapped.append(other)
        return [fitted for fitted in fits + snapped if self.is_allowed(fitted)]

    def as_constrained(self, fitted: Fitted, problem: Problem | None = None) -> Fitted | None:
        """The formula itself if it meets the user's constraints, or a mended one that does."""
        printed = self.features.in_user_names(fitted.expr)
        mended = self.checker.mended(printed, self.tidy) if self.checker else printed
        if mended is printed:
            return fitted
        if mended is None or not set(symbols(mended)) <= set(self.features.names):
            return None
        refitted = (problem or self.objective.tidy_problem).fit(mended, tries=0)
        return refitted if refitted and self.is_allowed(refitted) else None
