"""One task's search: what it is fitted to, its best formula so far, and when it is done."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from symtask.algorithms.cooperative.denoising import LEAST_ROWS, denoised
from symtask.algorithms.cooperative.drafts import best_drafts, likely_laws
from symtask.algorithms.cooperative.explorer import Explorer
from symtask.algorithms.cooperative.finish import Finisher
from symtask.algorithms.cooperative.front import Finished, build_front
from symtask.algorithms.cooperative.objective import Objective
from symtask.algorithms.cooperative.portfolio import LATER_VIEWS, PRODUCTS, SUMS, Portfolio
from symtask.algorithms.cooperative.probes import motifs_of
from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.cooperative.starts import guessed_models, starting_models
from symtask.algorithms.cooperative.views import PLAIN, View
from symtask.expressions.tree import Expr, Symbol, symbols
from symtask.fitting.constraints import Inspector
from symtask.fitting.problem import Fitted, root_mean_square

EARLY_WORK = 7_000_000
MEAN_NATS = 3.0
# A view's error below this share is worth a full fit, to see whether the formula is exact.
# What was subtracted from y may be a little off, so there a larger one is.
NEARLY_EXACT, NEARLY_EXACT_REST = 1e-8, 1e-5
# A formula that leaves less than this share unexplained may have some of the law's own terms.
PRECISE, FIRST_ROUGH_STUDY = 3e-3, 300_000_000
MOST_WAVE_INPUTS = 10
# After an exact formula is found, the search for a shorter one gets this much work a node,
# and more if the formula has many constants, as a mere approximation does.
SHORTENING_WORK = 3_000_000
# The objective is reviewed after this much work, and then each time that the work has grown by a factor.
FIRST_REVIEW, REVIEW_GROWTH, REWEIGHING_GROWTH = 15_000_000, 2.5, 1.35
FIRST_DENOISING, DENOISING_DRAFTS = 150_000_000, 20


class TaskSearch:
    def __init__(self, source: int, objective: Objective, rules: Rules, inspector: Inspector | None) -> None:
        """`source` is the place of the task's dataset."""
        self.source, self.rules, self.inspector = source, rules, inspector
        self.portfolio = Portfolio(source, rules, inspector)
        self.spent, self.debt = 0, 0.0
        self.improved_at = self.divided_at = self.studied_at = self.fitted_at = self.reviewed_at = 0
        self.objective, self.features = objective, objective.features
        self.finisher = Finisher(objective, rules, inspector)
        self.exact: Fitted | None = None
        self._best_fit: Fitted | None = None
        self.deadline, self.is_unreviewed = math.inf, False
        self.best_nats = self.fitted_nats = math.inf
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
    def explorers(self) -> list[Explorer]:
        return self.portfolio.explorers

    @property
    def active(self) -> bool:
        return self.is_waiting or (bool(self.explorers) and self.spent < self.deadline)

    @property
    def is_finished(self) -> bool:
        return self.exact is not None or not (self.explorers or self.is_waiting)

    def adopt(self, objective: Objective, pilot: Fitted) -> None:
        """Search for the objective, as it looks near the pilot formula. What was found so far is refitted."""
        self.objective, self.finisher = objective, Finisher(objective, self.rules, self.inspector)
        self.features, self.exact = objective.features, None
        self.deadline, self.is_unreviewed = math.inf, False
        self.checked: dict[View, tuple[int, float]] = {}
        self._best_fit = self.pilot = objective.best_of([pilot.expr])
        self.portfolio.aim(self.features, objective.working(self.pilot))
        self.fitted_nats = math.inf
        self.best_nats = min((explorer.nats for explorer in self.explorers), default=math.inf)

    def borrow(self, parts: tuple[Expr, ...]) -> None:
        """Search with these parts as further inputs. They must include those of the best formula."""
        objective = replace(self.objective, features=self.features.with_parts(parts))
        self.adopt(objective, self._best_fit or self.objective.constant)
        self.review(self.explorers.copy())

    @property
    def best_fit(self) -> Fitted:
        """The best formula so far, by a full fit. That takes a while, so it may be somewhat out of date."""
        if self.exact or not self._best_fit:
            return self.exact or self.objective.constant
        if self.best_nats < self.fitted_nats and self.spent > 1.3 * self.fitted_at:
            self.fitted_at, self.fitted_nats = self.spent, self.best_nats
            leader = self.portfolio.leader
            fits = [self.finisher.quick_fit(leader.formula(model)) for model in leader.favourites()]
            self._best_fit = min([self._best_fit, *filter(None, fits)], key=lambda fitted: fitted.nats)
        return self._best_fit

    def any_fit(self, rng: np.random.Generator) -> Fitted | None:
        """A good formula of some view, which may be a better start for a law than the best is."""
        if not self.explorers:
            return None
        explorer = self.explorers[rng.integers(len(self.explorers))]
        return self.finisher.quick_fit(explorer.formula(explorer.best_at(rng.uniform(0.1, 1.0))))

    @property
    def nats_per_row(self) -> float:
        """Of the best formula so far, in the target's units."""
        if self.is_waiting:  # that is the mean, and most of a thousand tasks are not worth a fit
            target, weights, _ = self.objective.kept
            deviation = root_mean_square(
                (target - np.average(target, weights=weights)) * np.sqrt(weights / weights.mean())
            )
            return math.log(deviation) + 0.5 + MEAN_NATS / self.objective.count
        problem = self.objective.tidy_problem
        return self.finisher.nats_alone(self.best_fit) / problem.count + math.log(problem.scale)

    def review(self, explorers: Sequence[Explorer]) -> None:
        """Take stock after these explorers' jobs."""
        for explorer in explorers:
            explorer.rate()
            if explorer.nats < self.best_nats - 1:
                self.improved_at, self.best_nats = self.spent, explorer.nats
            self.check_exact(explorer)
        if self.is_unreviewed:  # a pole can make a formula exact on a gross error
            self.review_objective()
            self.is_unreviewed = False
        if self.spent < EARLY_WORK or self.exact or not self.explorers:
            return
        self.review_views(explorers)
        reweighs = self.objective.option not in ("auto", "squared")
        growth, first = (REWEIGHING_GROWTH, 0) if reweighs else (REVIEW_GROWTH, FIRST_REVIEW)
        if self.spent > max(growth * self.reviewed_at, first):
            self.review_objective()
            if (
                not self.reviewed_at
                and (trial := self.objective.without_local_suspects()) is not self.objective
            ):
                self.adopt(trial, self.best_fit)
            self.reviewed_at = self.spent
            if not reweighs and self.spent > FIRST_DENOISING and self.features.rows >= LEAST_ROWS:
                self.denoise()

    def review_views(self, explorers: Sequence[Explorer]) -> None:
        portfolio = self.portfolio
        if not self.divided_at:
            self.divided_at = 1
            starts = starting_models(self.features, portfolio.working, self.rules)
            portfolio.offer(portfolio.find(SUMS), starts)
            if self.features.plain <= MOST_WAVE_INPUTS:
                portfolio.probe(list(map(Symbol, self.features.names[: self.features.plain])), factors=False)
            for view in () if self.objective.classifies else LATER_VIEWS:
                portfolio.open(view)
        if (
            self.rules.tuning.dividing
            and self.spent > 1.5 * self.divided_at
            and portfolio.find(PRODUCTS) in explorers
        ):
            self.divided_at = self.spent
            portfolio.divide()
        is_precise = portfolio.leader.unexplained < PRECISE
        is_due = self.spent > max(1.6 * self.studied_at, FIRST_REVIEW if is_precise else FIRST_ROUGH_STUDY)
        if is_due and not self.objective.classifies:
            self.studied_at = self.spent
            plain = portfolio.best_of_sums
            formulas = self.best_fit.expr, self.finisher.tidy(plain.formula(plain.best))
            if is_precise and self.rules.tuning.subtracting:
                portfolio.subtract(formulas)
            portfolio.probe(motifs_of(formulas))

    def denoise(self) -> None:
        if (
            self.rules.tuning.denoising
            and self.explorers
            and self.portfolio.leader.unexplained > NEARLY_EXACT
        ):
            rivals = best_drafts(self.explorers, DENOISING_DRAFTS)
            rivals += [explorer.formula(explorer.best) for explorer in self.explorers]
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
            objective = objective.with_best_noise(pilot, self.relative_formulas)
        if objective is not self.objective or (objective.loss and pilots[0] is not self.pilot):
            self.adopt(objective, pilot)

    def relative_formulas(self) -> list[Expr]:
        """The best of views that weigh errors relative to the target."""
        explorers = map(self.portfolio.find, (PRODUCTS, View(PLAIN, wide=False)))
        return [explorer.formula(explorer.best) for explorer in explorers if explorer]

    def check_exact(self, explorer: Explorer) -> None:
        best = explorer.best
        size, error = self.checked.get(explorer.view, (0, math.inf))
        is_new = best["error"] < error / 100 or (best["size"] < size and best["error"] < 1e-14)
        if best["error"] > (NEARLY_EXACT if explorer.view.known is None else NEARLY_EXACT_REST) or not is_new:
            return
        self.checked[explorer.view] = int(best["size"]), float(best["error"])
        fitted = self.finisher.exact_form(explorer.formula(best))
        if (
            fitted
            and self.finisher.as_constrained(fitted) is fitted
            and (not self.exact or self.finisher.is_plainer(fitted, self.exact))
        ):
            self.exact = fitted
            self.deadline = self.spent + SHORTENING_WORK * (
                max(0, fitted.size - 7) + 15 * max(0, len(fitted.slots) - 2)
            )
            self.is_unreviewed = fitted.risky

    def finish(self, most_drafts: int) -> Finished:
        self.begin()
        if not self.divided_at and self.explorers and not self.exact:  # time ran out before its turn
            self.review_views(())
        drafts = [
            *self.guesses,
            *([self._best_fit.expr] if self._best_fit else []),
            *best_drafts(self.explorers, most_drafts),
            *(
                []
                if self.exact or not self.rules.tuning.narrow_favourites
                else likely_laws(self.explorers, self.objective.tidy_problem, most_drafts // 3)
            ),
        ]
        return build_front(self.finisher, self.finisher.candidates(list(dict.fromkeys(drafts)), self.exact))
