"""One task's annealers: which views are open, and how the task's work is shared among them."""

import math
from collections.abc import Sequence
from dataclasses import replace

from symtask.algorithms.cooperative.features import Features
from symtask.algorithms.cooperative.objective import NARROW, Working
from symtask.algorithms.cooperative.records import pick_records
from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.cooperative.terms.annealer import Annealer
from symtask.algorithms.cooperative.terms.annealing.sums import relabel
from symtask.algorithms.cooperative.terms.jobs import Parcel
from symtask.algorithms.cooperative.terms.probes import factors_of, wave_of, with_inverse
from symtask.algorithms.cooperative.terms.relevance import input_weights
from symtask.algorithms.cooperative.terms.starts import guessed_models
from symtask.algorithms.cooperative.terms.views import PLAIN, PRODUCT, TRANSFORMS, View, build, values_on
from symtask.algorithms.cooperative.variation.grammar import new_grammar
from symtask.algorithms.cooperative.variation.postfix_buffer import NO_DONOR
from symtask.arrays import Records
from symtask.expressions.operators import WAVES
from symtask.expressions.tree import Expr
from symtask.fitting.constraints import ConstraintChecker

SUMS, PRODUCTS = View(PLAIN, wide=True), View(PRODUCT, wide=False)
# These open once a task has had some work, which most of a thousand tasks never get.
LATER_VIEWS = (
    *(View(kind, wide=False) for kind in (PLAIN, "1/y", "y**2", "1/y**2")),
    View("log", wide=True),
    View(PRODUCT, wide=True),
)


class Portfolio:
    def __init__(self, source: int, rules: Rules, checker: ConstraintChecker | None) -> None:
        self.source, self.rules, self.checker = source, rules, checker
        self.annealers: list[Annealer] = []
        self.probed: set[tuple[View, Expr]] = set()

    def aim(self, features: Features, working: Working) -> None:
        """Search these features and this target from now on."""
        self.features, self.working, self.narrow_working = features, working, working
        self.input_weights = input_weights(features, working, self.rules.tuning.input_relevance)
        self.grammars: dict[tuple[bool, bool], Records] = {}
        self._reopen(self.annealers)

    def grammar(self, view: View) -> Records:
        """Among many inputs a wave follows any noisy rows, so wide views write none of their own."""
        rules, features = self.rules, self.features
        is_table = view.wide and features.plain > rules.tuning.few_inputs
        key = (
            is_table and rules.tuning.waves_need_evidence,
            is_table and view == SUMS and rules.tuning.small_terms,
        )
        if key not in self.grammars:
            rules = replace(
                rules, operators=tuple(op for op in rules.operators if not (key[0] and op in WAVES))
            )
            self.grammars[key] = new_grammar(rules, self.input_weights, features.rows, features.indicators)
            self.grammars[key]["keeps_small"] = key[1]
        return self.grammars[key]

    def aim_narrow(self, working: Working) -> None:
        self.narrow_working = working
        self._reopen([annealer for annealer in self.annealers if not annealer.view.wide])

    def _reopen(self, former: Sequence[Annealer]) -> None:
        """What these annealers have found is fitted again, and their walkers go on."""
        self.annealers, names = [each for each in self.annealers if each not in former], self.features.names
        for old in former:
            if new := self.open(old.view):
                models = pick_records(old.archive, old.front(0.005 if old.view.wide else 0.1))
                self.offer(new, pick_records(models, relabel(models, old.features.names, names)))
                new.virtual_time, new.walkers, new.spent = old.virtual_time, old.walkers, old.spent
                for lane in new.walkers.waiting:
                    lane["cost"] = lane["record"] = math.inf
                    lane["cap"] *= relabel(lane["model"], old.features.names, names)

    def is_enabled(self, view: View) -> bool:
        tuning = self.rules.tuning
        if view.wide:
            return view == SUMS or tuning.wide_log_views
        by_kind = {PLAIN: tuning.narrow_sums, PRODUCT: True, "1/y": tuning.reciprocal_view}
        return by_kind.get(view.kind, tuning.square_views)

    def open(self, view: View) -> Annealer | None:
        is_possible = TRANSFORMS[view.kind].needs <= set(self.rules.operators) and self.is_enabled(view)
        working = self.working if view.wide else self.narrow_working
        if not is_possible or not (surrogate := build(self.features, working, view)):
            return None
        annealer = Annealer(self.features, self.working, surrogate, self.rules.max_size, self.checker)
        annealer.virtual_time = min((other.virtual_time for other in self.annealers), default=0.0)
        self.annealers.append(annealer)
        return annealer

    def find(self, view: View) -> Annealer | None:
        return next((annealer for annealer in self.annealers if annealer.view == view), None)

    def offer(self, annealer: Annealer | None, models: Records) -> None:
        """Fit and file some models now."""
        if annealer:
            models["donor"] = NO_DONOR
            job = annealer.job(self.source, self.grammar(annealer.view), Parcel(models), (0,), work=0)
            annealer.absorb(job.run(self.features))
            annealer.rate()

    @property
    def leader(self) -> Annealer:
        return min(self.annealers, key=lambda annealer: annealer.nats)

    @property
    def best_of_sums(self) -> Annealer:
        sums = [each for each in self.annealers if each.view.kind == PLAIN]
        return min(sums or self.annealers, key=lambda annealer: annealer.nats)

    def share(self, annealer: Annealer, spent: int) -> float:
        """On noisy data the best view gets most of the work. On precise data any view may hold the law."""
        leader, view, tuning = self.leader, annealer.view, self.rules.tuning
        if (annealer is leader and view.wide) or leader.nats == math.inf:
            return 1.0
        is_denoised = self.narrow_working is not self.working
        unexplained = leader.unexplained * (NARROW / len(self.features.order) if is_denoised else 1.0)
        precise = min(1.0, 0.03 * (1 + spent / 2e9) * max(1.0, 0.005 / unexplained))
        if view.wide:
            behind = (annealer.nats - leader.nats) / annealer.rows
            return max(0.03, math.exp(-15 * behind) * (1 - precise))
        lasting = tuning.main_share if view.kind in (PRODUCT, PLAIN) else tuning.minor_share
        fading = tuning.new_share * math.exp(-annealer.spent / tuning.novelty_work)
        return max(precise * (lasting + fading), float(annealer is leader))

    def next_annealer(self, work: int, spent: int) -> Annealer | None:
        """The one that has had least of its share."""
        if not self.annealers:
            return None
        annealer = min(self.annealers, key=lambda annealer: annealer.virtual_time)
        annealer.virtual_time += work / self.share(annealer, spent)
        return annealer

    def probe(self, motifs: Sequence[Expr], factors: bool = True) -> None:
        """Offer the sums a wave of each motif, and the products each function of it."""
        features, operators, target = self.features, self.rules.operators, self.working.target
        arguments = [each for motif in motifs for each in with_inverse(motif, operators)]
        for annealer in self.annealers:
            view = annealer.view
            new = [each for each in arguments if (view, each) not in self.probed]
            if view == SUMS and self.rules.tuning.wave_probes:
                waves = (
                    wave_of(each, values_on(features, each, len(target)), target, operators) for each in new
                )
                guesses = list(filter(None, waves))
            elif factors and self.rules.tuning.factor_probes and view.kind == PRODUCT and not view.wide:
                guesses = [factor for each in new for factor in factors_of(each, operators)]
            else:
                continue
            self.probed |= {(view, each) for each in new}
            if guesses:
                self.offer(annealer, guessed_models(features, guesses))
