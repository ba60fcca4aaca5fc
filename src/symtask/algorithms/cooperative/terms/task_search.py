"""One task's search: what it is fitted to, its best formula so far, and when it is done."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from symtask.algorithms.cooperative.objective import Objective
from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.cooperative.selection.front import Finished, build_front
from symtask.algorithms.cooperative.selection.refit import Refitter
from symtask.algorithms.cooperative.terms.annealer import Annealer
from symtask.algorithms.cooperative.terms.denoising import LEAST_ROWS, denoised
from symtask.algorithms.cooperative.terms.portfolio import LATER_VIEWS, PRODUCTS, SUMS, Portfolio
from symtask.algorithms.cooperative.terms.probes import motifs_of
from symtask.algorithms.cooperative.terms.shortlist import likely_laws, plain_product, shortlist
from symtask.algorithms.cooperative.terms.starts import guessed_models, starting_models
from symtask.algorithms.cooperative.terms.views import PLAIN, View
from symtask.expressions.tree import Expr, Symbol, symbols
from symtask.fitting.constraints import ConstraintChecker
from symtask.fitting.problem import Fitted, root_mean_square

MEAN_NATS = 3.0


class TaskSearch:
    def __init__(
        self, source: int, objective: Objective, rules: Rules, checker: ConstraintChecker | None
    ) -> None:
        """`source` is the place of the task's dataset."""
        self.source, self.rules, self.checker = source, rules, checker
        self.tuning, self.portfolio = rules.tuning, Portfolio(source, rules, checker)
        self.spent, self.virtual_time = 0, 0.0
        self.improved_at = self.studied_at = self.fitted_at = self.reviewed_at = 0
        self.objective, self.features = objective, objective.features
        self.refitter = Refitter(objective, rules, checker)
        self.exact: Fitted | None = None
        self._best_fit: Fitted | None = None
        self.deadline, self.is_unreviewed = math.inf, False
        self.best_nats = self.fitted_nats = math.inf
        self.has_all_views = False
        self.is_waiting = bool(self.features.names and np.ptp(objective.target) > 0)

    def begin(self) -> None:
        """Open the first views. Of a thousand tasks that follow a law, most may never need them."""
        if self.is_waiting:
            self.is_waiting = False
            self.adopt(*self.objective.without_suspects([self.objective.constant]))
            for view in (SUMS,) if self.objective.classifies else (SUMS, PRODUCTS):
                self.portfolio.open(view)
            if self.guesses:
                self.portfolio.offer(self.portfolio.find(SUMS), guessed_models(self.features, self.guesses))

    @property
    def guesses(self) -> list[Expr]:
        return [guess for guess in self.rules.guesses if set(symbols(guess)) <= set(self.features.names)]

    @property
    def annealers(self) -> list[Annealer]:
        return self.portfolio.annealers

    @property
    def active(self) -> bool:
        return self.is_waiting or (bool(self.annealers) and self.spent < self.deadline)

    @property
    def is_finished(self) -> bool:
        return self.exact is not None or not (self.annealers or self.is_waiting)

    def adopt(self, objective: Objective, pilot: Fitted) -> None:
        """Search for the objective, as it looks near the pilot formula. What was found so far is refitted."""
        self.objective, self.refitter = objective, Refitter(objective, self.rules, self.checker)
        self.features, self.exact = objective.features, None
        self.deadline, self.is_unreviewed = math.inf, False
        self.checked: dict[View, tuple[int, float]] = {}
        self._best_fit = self.pilot = objective.best_of([pilot.expr])
        self.portfolio.aim(self.features, objective.working(self.pilot))
        self.fitted_nats = math.inf
        self.best_nats = min((annealer.nats for annealer in self.annealers), default=math.inf)

    def borrow(self, parts: tuple[Expr, ...]) -> None:
        """Search with these parts as further inputs. They must include those of the best formula."""
        objective = replace(self.objective, features=self.features.with_parts(parts))
        self.adopt(objective, self._best_fit or self.objective.constant)
        self.review(self.annealers.copy())

    @property
    def best_fit(self) -> Fitted:
        """The best formula so far, by a full fit. That takes a while, so it may be somewhat out of date."""
        if self.exact or not self._best_fit:
            return self.exact or self.objective.constant
        if self.best_nats < self.fitted_nats and self.spent > 1.3 * self.fitted_at:
            self.fitted_at, self.fitted_nats = self.spent, self.best_nats
            leader = self.portfolio.leader
            fits = [self.refitter.quick_fit(leader.formula(model)) for model in leader.favourites()]
            self._best_fit = min([self._best_fit, *filter(None, fits)], key=lambda fitted: fitted.nats)
        return self._best_fit

    def any_fit(self, rng: np.random.Generator) -> Fitted | None:
        """A good formula of some view, which may be a better start for a law than the best is."""
        if not self.annealers:
            return None
        annealer = self.annealers[rng.integers(len(self.annealers))]
        return self.refitter.quick_fit(annealer.formula(annealer.best_at(rng.uniform(0.1, 1.0))))

    @property
    def nats_per_row(self) -> float:
        """Of the best formula so far, in the target's units."""
        if self.is_waiting:  # that is the mean, and most of a thousand tasks are not worth a fit
            target, weights, _ = self.objective.kept
            deviation = root_mean_square(
                (target - np.average(target, weights=weights)) * np.sqrt(weights / weights.mean())
            )
            return math.log(deviation) + 0.5 + MEAN_NATS / self.objective.count
        score = self.best_fit.score + self.refitter.price_of_parts(self.best_fit)
        return score.nats / self.objective.tidy_problem.count

    def review(self, annealers: Sequence[Annealer]) -> None:
        """Take stock after these annealers' jobs."""
        for annealer in annealers:
            annealer.rate()
            if annealer.nats < self.best_nats - 1:
                self.improved_at, self.best_nats = self.spent, annealer.nats
            self.check_exact(annealer)
        if self.is_unreviewed:  # a pole can make a formula exact on a gross error
            self.review_objective()
            self.is_unreviewed = False
        if self.spent < self.tuning.early_work or self.exact or not self.annealers:
            return
        self.review_views()
        reweighs = self.objective.option not in ("auto", "squared")
        growth, first = (
            (self.tuning.reweighing_growth, 0)
            if reweighs
            else (self.tuning.review_growth, self.tuning.first_review)
        )
        if self.spent > max(growth * self.reviewed_at, first):
            self.review_objective()
            if (
                not self.reviewed_at
                and (trial := self.objective.without_local_suspects()) is not self.objective
            ):
                self.adopt(trial, self.best_fit)
            self.reviewed_at = self.spent
            if not reweighs and self.spent > self.tuning.first_denoising and self.features.rows >= LEAST_ROWS:
                self.denoise()

    def review_views(self) -> None:
        portfolio = self.portfolio
        if not self.has_all_views:
            self.has_all_views = True
            starts = starting_models(self.features, portfolio.working, self.rules)
            portfolio.offer(portfolio.find(SUMS), starts)
            if self.features.plain <= self.tuning.most_wave_inputs:
                portfolio.probe(list(map(Symbol, self.features.names[: self.features.plain])), factors=False)
            for view in () if self.objective.classifies else LATER_VIEWS:
                portfolio.open(view)
        is_precise = portfolio.leader.unexplained < self.tuning.precise
        is_due = self.spent > max(
            1.6 * self.studied_at, self.tuning.first_review if is_precise else self.tuning.first_rough_study
        )
        if is_due and not self.objective.classifies:
            self.studied_at = self.spent
            plain = portfolio.best_of_sums
            formulas = self.best_fit.expr, self.refitter.tidy(plain.formula(plain.best))
            portfolio.probe(motifs_of(formulas))

    def denoise(self) -> None:
        if (
            self.tuning.denoising
            and self.annealers
            and self.portfolio.leader.unexplained > self.tuning.nearly_exact
        ):
            rivals = shortlist(self.annealers, self.tuning.denoising_drafts)
            rivals += [annealer.formula(annealer.best) for annealer in self.annealers]
            self.portfolio.aim_narrow(denoised(self.objective, self.best_fit, rivals))

    def review_objective(self) -> None:
        leader, pilots = self.portfolio.leader, [self.best_fit]
        if self.objective.option == "auto":
            shorter = [leader.formula(leader.archive[size]) for size in leader.front(0.6)[:-1][-4:]]
            pilots += filter(None, (self.objective.tidy_problem.fit(each, tries=0) for each in shorter))
        objective, pilot = self.objective.without_suspects(pilots)
        if self.exact and objective is self.objective:
            return
        if objective is self.objective:
            objective, pilot = objective.with_best_noise(pilot, self.relative_formulas)
        if objective is not self.objective or (objective.loss and pilots[0] is not self.pilot):
            self.adopt(objective, pilot)

    def relative_formulas(self) -> list[Expr]:
        """The best of views that weigh errors relative to the target."""
        annealers = map(self.portfolio.find, (PRODUCTS, View(PLAIN, wide=False)))
        return [annealer.formula(annealer.best) for annealer in annealers if annealer]

    def check_exact(self, annealer: Annealer) -> None:
        best = annealer.best
        size, error = self.checked.get(annealer.view, (0, math.inf))
        is_new = best["error"] < error / 100 or (best["size"] < size and best["error"] < 1e-14)
        if best["error"] > self.tuning.nearly_exact or not is_new:
            return
        self.checked[annealer.view] = int(best["size"]), float(best["error"])
        fitted = self.refitter.exact_form(annealer.formula(best))
        if (
            fitted
            and self.refitter.as_constrained(fitted) is fitted
            and (not self.exact or self.refitter.is_plainer(fitted, self.exact))
        ):
            self.exact = fitted
            self.deadline = self.spent + self.tuning.shortening_work_per_node * (
                max(0, fitted.size - 7) + 15 * max(0, len(fitted.slots) - 2)
            )
            self.is_unreviewed = fitted.risky

    def finish(self, most_drafts: int) -> Finished:
        self.begin()
        if not self.has_all_views and self.annealers and not self.exact:  # time ran out before its turn
            self.review_views()
        drafts = [
            *self.guesses,
            *([self._best_fit.expr] if self._best_fit else []),
            *shortlist(self.annealers, most_drafts),
            *(plain_product(products) if (products := self.portfolio.find(PRODUCTS)) else []),
            *(
                []
                if self.exact or not self.tuning.narrow_favourites
                else likely_laws(self.annealers, self.objective.tidy_problem, most_drafts // 3)
            ),
        ]
        candidates = self.refitter.candidates(list(dict.fromkeys(drafts)), self.exact)
        return build_front(self.refitter, candidates, self.guesses)
