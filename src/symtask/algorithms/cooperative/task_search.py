"""One task's explorers, and how the task's work is shared among them."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from symtask.algorithms.cooperative.denoising import LEAST_ROWS, denoised
from symtask.algorithms.cooperative.drafts import best_drafts, likely_laws
from symtask.algorithms.cooperative.explorer import Explorer
from symtask.algorithms.cooperative.finish import Finisher
from symtask.algorithms.cooperative.fragment import FRESH, NO_DONOR
from symtask.algorithms.cooperative.front import Finished, build_front
from symtask.algorithms.cooperative.jobs import Parcel, pick_records
from symtask.algorithms.cooperative.model import relabel, to_models
from symtask.algorithms.cooperative.mutation import new_grammar
from symtask.algorithms.cooperative.objective import NARROW, Objective
from symtask.algorithms.cooperative.parts import bare
from symtask.algorithms.cooperative.relevance import input_weights
from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.cooperative.starts import starting_models
from symtask.algorithms.cooperative.views import PLAIN, PRODUCT, TRANSFORMS, View, build, separable_part
from symtask.arrays import Records
from symtask.expressions.operators import ADD, MUL, SUB
from symtask.expressions.postfix import encode
from symtask.expressions.tree import Expr, Number, Symbol, call, chain_operands, substitute, symbols
from symtask.fitting.constraints import Inspector
from symtask.fitting.problem import Fitted, free_slots

EARLY_VIEWS = (View(PLAIN, wide=True), View(PRODUCT, wide=False))
# These open once a task has had some work, which most of a thousand tasks never get.
LATER_VIEWS = (
    *(View(kind, wide=False) for kind in (PLAIN, "1/y", "y**2", "1/y**2", "sin", "cos")),
    View("log", wide=True),
    View(PRODUCT, wide=True),
)
EARLY_WORK = 7_000_000
DIVIDED_KINDS = (PLAIN, "1/y", "y**2", "1/y**2")
# A view's error below this share is worth a full fit, to see whether the formula is exact.
NEARLY_EXACT = 1e-8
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
        self.explorers: list[Explorer] = []
        self.spent, self.debt = 0, 0.0
        self.improved_at = self.divided_at = self.fitted_at = self.reviewed_at = 0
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
            for view in EARLY_VIEWS[: 1 if self.objective.classifies else None]:
                self.open(view)
            if self.guesses and self.explorers:
                self.offer(self.explorers[0], to_models([self.terms_of(guess) for guess in self.guesses]))

    @property
    def guesses(self) -> list[Expr]:
        return [guess for guess in self.rules.guesses if set(symbols(guess)) <= set(self.features.names)]

    def terms_of(self, guess: Expr) -> list[Records]:
        features = self.features
        unscaled = {
            name: call(MUL, Symbol(name), Number(scale))
            for name, scale in zip(features.names, features.scales.tolist(), strict=True)
            if scale != 1
        }
        terms = [bare(part) for part, _ in chain_operands(guess, ADD, SUB) if symbols(part)]
        codes = [encode(substitute(part, unscaled), features.names) for part in terms]
        for code in codes:
            code["index"][free_slots(code)] = FRESH
        return codes

    def adopt(self, objective: Objective, pilot: Fitted) -> None:
        """Search for the objective, as it looks near the pilot formula. What was found so far is refitted."""
        self.objective, self.finisher = objective, Finisher(objective, self.rules, self.inspector)
        self.features, self.exact = objective.features, None
        self.deadline, self.is_unreviewed = math.inf, False
        self.checked: dict[View, tuple[int, float]] = {}
        self._best_fit = self.pilot = objective.best_of([pilot.expr])
        self.working = self.narrow_working = objective.working(self._best_fit)
        self.grammar = new_grammar(self.rules, input_weights(self.features, self.working), self.features.rows)
        self.best_nats = self.fitted_nats = math.inf
        self.reopen(self.explorers)
        self.best_nats = min((explorer.nats for explorer in self.explorers), default=math.inf)

    def reopen(self, former: Sequence[Explorer]) -> None:
        """Carry these explorers' models and walkers over to the present features and targets."""
        self.explorers = [explorer for explorer in self.explorers if explorer not in former]
        for old in former:
            if new := self.open(old.view):
                models = pick_records(old.archive, old.front(0.005 if old.view.wide else 0.1))
                self.offer(
                    new, pick_records(models, relabel(models, old.features.names, self.features.names))
                )
                new.debt, new.lanes = old.debt, old.lanes
                for lane in new.lanes.waiting:
                    lane["cost"] = lane["record"] = math.inf
                    lane["cap"] *= relabel(lane["model"], old.features.names, self.features.names)

    def borrow(self, parts: tuple[Expr, ...]) -> None:
        """Search with these parts as further inputs. They must include those of the best formula."""
        features = self.features.with_parts(parts)
        divisors = ((explorer, explorer.view.divisor) for explorer in self.explorers)
        self.explorers = [
            each for each, divisor in divisors if not divisor or set(symbols(divisor)) <= set(features.names)
        ]
        self.adopt(replace(self.objective, features=features), self._best_fit or self.objective.constant)
        self.review(self.explorers.copy())

    def open(self, view: View) -> Explorer | None:
        is_possible = TRANSFORMS[view.kind].needs <= set(self.rules.operators)
        working = self.working if view.wide else self.narrow_working
        if not is_possible or not (surrogate := build(self.features, working, view)):
            return None
        explorer = Explorer(self.features, self.working, surrogate, self.rules.max_size, self.inspector)
        explorer.debt = min((other.debt for other in self.explorers), default=0.0)
        self.explorers.append(explorer)
        return explorer

    def offer(self, explorer: Explorer, models: Records) -> None:
        """Fit and file some models now."""
        models["donor"] = NO_DONOR
        job = explorer.job(self.source, self.grammar, Parcel(models), (0,), work=0)
        explorer.absorb(job.run(self.features))
        explorer.rate()

    @property
    def active(self) -> bool:
        return self.is_waiting or (bool(self.explorers) and self.spent < self.deadline)

    @property
    def is_finished(self) -> bool:
        return self.exact is not None or not (self.explorers or self.is_waiting)

    @property
    def leader(self) -> Explorer:
        return min(self.explorers, key=lambda explorer: explorer.nats)

    @property
    def best_fit(self) -> Fitted:
        """The best formula so far, by a full fit. That takes a while, so it may be somewhat out of date."""
        if self.exact or not self._best_fit:
            return self.exact or self.objective.constant
        if self.best_nats < self.fitted_nats and self.spent > 1.3 * self.fitted_at:
            self.fitted_at, self.fitted_nats = self.spent, self.best_nats
            leader = self.leader
            fits = [self.finisher.quick_fit(leader.formula(model)) for model in leader.favourites()]
            self._best_fit = min([self._best_fit, *filter(None, fits)], key=lambda fitted: fitted.nats)
        return self._best_fit

    def any_fit(self, rng: np.random.Generator) -> Fitted | None:
        """A good short formula of some view, which may be a better start for a law than the best is."""
        if not self.explorers:
            return None
        explorer = self.explorers[rng.integers(len(self.explorers))]
        return self.finisher.quick_fit(explorer.formula(explorer.best_at(rng.uniform(0.1, 1.0))))

    @property
    def nats_per_row(self) -> float:
        """Of the best formula so far, in the target's units."""
        problem = self.objective.tidy_problem
        return self.finisher.nats_alone(self.best_fit) / problem.count + math.log(problem.scale)

    def share(self, explorer: Explorer) -> float:
        """On noisy data the best view gets most of the work. On precise data any view may hold the law."""
        leader = self.leader
        if explorer is leader or leader.nats == math.inf:
            return 1.0
        is_denoised = self.narrow_working is not self.working
        unexplained = leader.unexplained * (NARROW / len(self.features.order) if is_denoised else 1.0)
        precise = min(1.0, 0.03 * (1 + self.spent / 2e9) * max(1.0, 0.005 / unexplained))
        if explorer.view.wide:
            behind = (explorer.nats - leader.nats) / explorer.rows
            return max(0.03, math.exp(-15 * behind) * (1 - precise))
        return precise * (3.0 if explorer.view.kind == PRODUCT else 1.0)

    def next_explorer(self, work: int) -> Explorer | None:
        """The one that has had least of its share."""
        if not self.explorers:
            return None
        explorer = min(self.explorers, key=lambda explorer: explorer.debt)
        explorer.debt += work / self.share(explorer)
        return explorer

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
        if not self.divided_at:
            self.divided_at = 1
            self.offer(self.explorers[0], starting_models(self.features, self.working, self.rules.operators))
            for view in () if self.objective.classifies else LATER_VIEWS:
                self.open(view)
        for explorer in explorers:
            if (
                explorer in self.explorers
                and explorer.view == EARLY_VIEWS[1]
                and self.spent > 1.5 * self.divided_at
            ):
                self.divide(separable_part(self.features, explorer.surrogate, explorer.best))
        reweighs = self.objective.option not in ("auto", "squared")
        if self.spent > (
            REWEIGHING_GROWTH * self.reviewed_at
            if reweighs
            else max(REVIEW_GROWTH * self.reviewed_at, FIRST_REVIEW)
        ):
            self.reviewed_at = self.spent
            self.review_objective()
            if not reweighs and self.spent > FIRST_DENOISING and self.features.rows >= LEAST_ROWS:
                self.denoise()

    def denoise(self) -> None:
        if self.explorers and self.leader.unexplained > NEARLY_EXACT:
            rivals = best_drafts(self.explorers, DENOISING_DRAFTS)
            rivals += [explorer.formula(explorer.best) for explorer in self.explorers]
            self.narrow_working = denoised(self.objective, self.best_fit, rivals)
            self.reopen([explorer for explorer in self.explorers if not explorer.view.wide])

    def review_objective(self) -> None:
        leader, pilots = self.leader, [self.best_fit]
        is_settled = pilots[0] is self.pilot
        if self.objective.option == "auto":
            shorter = [leader.formula(leader.archive[size]) for size in leader.front(0.6)[:-1][-4:]]
            pilots += filter(None, (self.objective.tidy_problem.fit(each, tries=0) for each in shorter))
        objective, pilot = self.objective.without_suspects(pilots)
        if self.exact and objective is self.objective:
            return
        if objective is self.objective:
            objective = objective.with_best_noise(pilot, self.relative_formulas)
        if objective is not self.objective or (objective.loss and not is_settled):
            self.adopt(objective, pilot)

    def relative_formulas(self) -> list[Expr]:
        """The best of views that weigh errors relative to the target."""
        views = (View(PRODUCT, wide=False), View(PLAIN, wide=False))
        return [each.formula(each.best) for each in self.explorers if each.view in views]

    def check_exact(self, explorer: Explorer) -> None:
        best = explorer.best
        size, error = self.checked.get(explorer.view, (0, math.inf))
        is_new = best["error"] < error / 100 or (best["size"] < size and best["error"] < 1e-14)
        if best["error"] > NEARLY_EXACT or not is_new:
            return
        self.checked[explorer.view] = int(best["size"]), float(best["error"])
        fitted = self.finisher.exact_form(explorer.formula(best))
        if (
            fitted
            and self.finisher.as_constrained(fitted) is fitted
            and (not self.exact or fitted.nats < self.exact.nats)
        ):
            self.exact = fitted
            self.deadline = self.spent + SHORTENING_WORK * (
                max(0, fitted.size - 7) + 15 * max(0, len(fitted.slots) - 2)
            )
            self.is_unreviewed = fitted.risky

    def divide(self, divisor: Expr | None) -> None:
        """Search y over the inputs that are plain factors of it, which leaves fewer inputs to place."""
        self.divided_at = self.spent
        if divisor is not None and all(explorer.view.divisor != divisor for explorer in self.explorers):
            leader = self.leader
            self.explorers = [e for e in self.explorers if e.view.divisor is None or e is leader]
            for kind in DIVIDED_KINDS:
                self.open(View(kind, wide=False, divisor=divisor))

    def finish(self, most_drafts: int) -> Finished:
        self.begin()
        drafts = [
            *self.guesses,
            *([self._best_fit.expr] if self._best_fit else []),
            *best_drafts(self.explorers, most_drafts),
            *(
                []
                if self.exact
                else likely_laws(self.explorers, self.objective.tidy_problem, most_drafts // 3)
            ),
        ]
        return build_front(self.finisher, self.finisher.candidates(list(dict.fromkeys(drafts)), self.exact))
