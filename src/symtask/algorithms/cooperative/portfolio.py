"""One task's explorers: which views are open, and how the task's work is shared among them."""

import math
from collections.abc import Callable, Sequence

from symtask.algorithms.cooperative.explorer import Explorer
from symtask.algorithms.cooperative.features import Features
from symtask.algorithms.cooperative.fragment import NO_DONOR
from symtask.algorithms.cooperative.grammar import new_grammar
from symtask.algorithms.cooperative.jobs import Parcel, pick_records
from symtask.algorithms.cooperative.model import relabel
from symtask.algorithms.cooperative.objective import NARROW, Working
from symtask.algorithms.cooperative.probes import factors_of, wave_of, with_inverse
from symtask.algorithms.cooperative.reduction import separable_part, settled_terms
from symtask.algorithms.cooperative.relevance import input_weights
from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.cooperative.starts import guessed_models
from symtask.algorithms.cooperative.views import PLAIN, PRODUCT, TRANSFORMS, View, build, values_on
from symtask.arrays import Records
from symtask.expressions.tree import Expr, symbols
from symtask.fitting.constraints import Inspector

SUMS, PRODUCTS = View(PLAIN, wide=True), View(PRODUCT, wide=False)
# These open once a task has had some work, which most of a thousand tasks never get.
LATER_VIEWS = (
    *(View(kind, wide=False) for kind in (PLAIN, "1/y", "y**2", "1/y**2", "sin", "cos")),
    View("log", wide=True),
    View(PRODUCT, wide=True),
)
DIVIDED_KINDS, REDUCED_KINDS = (PLAIN, "1/y", "y**2", "1/y**2"), (PRODUCT, PLAIN, "1/y", "y**2")
# Shares of the work on precise data. A law that is plain in a minor view shows early, so that fades.
MAIN_SHARE, MINOR_SHARE, NEW_SHARE, NOVELTY_WORK = 3.0, 0.3, 2.0, 10_000_000


class Portfolio:
    def __init__(self, source: int, rules: Rules, inspector: Inspector | None) -> None:
        self.source, self.rules, self.inspector = source, rules, inspector
        self.explorers: list[Explorer] = []
        self.is_bold = False
        self.probed: set[tuple[View, Expr]] = set()

    def aim(self, features: Features, working: Working) -> None:
        """Search these features and this target from now on."""
        self.features, self.working, self.narrow_working = features, working, working
        self.grammar = new_grammar(
            self.rules, input_weights(features, working, self.rules.tuning.input_relevance), features.rows
        )
        self._reopen(self.explorers)

    def aim_narrow(self, working: Working) -> None:
        self.narrow_working = working
        self._reopen([explorer for explorer in self.explorers if not explorer.view.wide])

    def _reopen(self, former: Sequence[Explorer]) -> None:
        """What these explorers have found is fitted again, and their walkers go on."""
        self.explorers, names = [each for each in self.explorers if each not in former], self.features.names
        for old in former:
            is_expressible = all(set(symbols(part)) <= set(names) for part in old.view.given)
            if is_expressible and (new := self.open(old.view)):
                models = pick_records(old.archive, old.front(0.005 if old.view.wide else 0.1))
                self.offer(new, pick_records(models, relabel(models, old.features.names, names)))
                new.debt, new.lanes, new.spent = old.debt, old.lanes, old.spent
                for lane in new.lanes.waiting:
                    lane["cost"] = lane["record"] = math.inf
                    lane["cap"] *= relabel(lane["model"], old.features.names, names)

    def open(self, view: View) -> Explorer | None:
        is_possible = TRANSFORMS[view.kind].needs <= set(self.rules.operators)
        t = self.rules.tuning
        is_possible &= {
            "1/y": t.reciprocal_view,
            "y**2": t.square_views,
            "1/y**2": t.square_views,
            "sin": t.sine_views,
            "cos": t.sine_views,
            PRODUCT: t.product_views,
        }.get(view.kind, True)
        is_possible &= t.wide_log_views or not view.wide or view == SUMS
        is_possible &= t.narrow_sums or view != View(PLAIN, wide=False)
        working = self.working if view.wide else self.narrow_working
        if not is_possible or not (surrogate := build(self.features, working, view)):
            return None
        explorer = Explorer(self.features, self.working, surrogate, self.rules.max_size, self.inspector)
        explorer.debt = min((other.debt for other in self.explorers), default=0.0)
        self.explorers.append(explorer)
        return explorer

    def find(self, view: View) -> Explorer | None:
        return next((explorer for explorer in self.explorers if explorer.view == view), None)

    def offer(self, explorer: Explorer | None, models: Records) -> None:
        """Fit and file some models now."""
        if explorer:
            models["donor"] = NO_DONOR
            job = explorer.job(self.source, self.grammar, Parcel(models), (0,), work=0)
            explorer.absorb(job.run(self.features))
            explorer.rate()

    @property
    def leader(self) -> Explorer:
        return min(self.explorers, key=lambda explorer: explorer.nats)

    @property
    def best_of_sums(self) -> Explorer:
        sums = [each for each in self.explorers if each.view.kind == PLAIN and not each.view.given]
        return min(sums or self.explorers, key=lambda explorer: explorer.nats)

    def share(self, explorer: Explorer, spent: int) -> float:
        """On noisy data the best view gets most of the work. On precise data any view may hold the law."""
        leader, view = self.leader, explorer.view
        if (explorer is leader and view.wide) or leader.nats == math.inf:
            return 1.0
        is_denoised = self.narrow_working is not self.working
        unexplained = leader.unexplained * (NARROW / len(self.features.order) if is_denoised else 1.0)
        precise = min(1.0, 0.03 * (1 + spent / 2e9) * max(1.0, 0.005 / unexplained))
        if view.wide:
            behind = (explorer.nats - leader.nats) / explorer.rows
            return max(0.03, math.exp(-15 * behind) * (1 - precise))
        lasting = {PRODUCT: MAIN_SHARE, PLAIN: 1.0 if view.given else MAIN_SHARE}.get(view.kind, MINOR_SHARE)
        fading = NEW_SHARE * math.exp(-explorer.spent / NOVELTY_WORK)
        return max(precise * (lasting + fading), float(explorer is leader))

    def next_explorer(self, work: int, spent: int) -> Explorer | None:
        """The one that has had least of its share."""
        if not self.explorers:
            return None
        explorer = min(self.explorers, key=lambda explorer: explorer.debt)
        explorer.debt += work / self.share(explorer, spent)
        return explorer

    def _replace(self, views: Sequence[View], is_former: Callable[[View], bool]) -> None:
        if not any(map(self.find, views)):
            leader = self.leader
            self.explorers = [each for each in self.explorers if not is_former(each.view) or each is leader]
            for view in views:
                self.open(view)

    def probe(self, motifs: Sequence[Expr], factors: bool = True) -> None:
        """Offer the sums a wave of each motif, and the products each function of it."""
        features, operators, target = self.features, self.rules.operators, self.working.target
        arguments = [each for motif in motifs for each in with_inverse(motif, operators)]
        for explorer in self.explorers:
            view = explorer.view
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
                self.offer(explorer, guessed_models(features, guesses))

    def divide(self) -> None:
        """Search y over the inputs that are plain factors of it, which leaves fewer inputs to place."""
        products = self.find(PRODUCTS)
        if products and (divisor := separable_part(self.features, products.surrogate, products.best)):
            views = [View(kind, wide=False, divisor=divisor) for kind in DIVIDED_KINDS]
            self._replace(views, lambda view: view.divisor is not None)

    def subtract(self, formulas: Sequence[Expr]) -> None:
        """Search y less the terms that are settled. Bold guesses at them and safe ones take turns."""
        self.is_bold = not self.is_bold
        guesses = (
            settled_terms(each, bold) for bold in (self.is_bold, not self.is_bold) for each in formulas
        )
        if known := next(filter(None, guesses), None):
            views = [View(kind, wide=False, known=known) for kind in REDUCED_KINDS]
            self._replace(views, lambda view: view.known is not None)
