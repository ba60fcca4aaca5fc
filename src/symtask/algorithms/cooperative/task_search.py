"""One task's explorers, and how the task's work is shared among them."""

import math
from collections.abc import Sequence

import numpy as np

from symtask.algorithms.cooperative.explorer import Explorer
from symtask.algorithms.cooperative.features import Features
from symtask.algorithms.cooperative.finish import Finisher
from symtask.algorithms.cooperative.mutation import new_grammar
from symtask.algorithms.cooperative.views import PLAIN, PRODUCT, TRANSFORMS, View, build, separable_part
from symtask.expressions.tree import Expr
from symtask.fitting.problem import Fitted

FIRST_VIEWS = (
    View(PLAIN, wide=True),
    View(PRODUCT, wide=False),
    *(View(kind, wide=False) for kind in (PLAIN, "1/y", "y**2", "1/y**2", "sin", "cos")),
    View("log", wide=True),
    View(PRODUCT, wide=True),
)
DIVIDED_KINDS = (PLAIN, "1/y", "y**2", "1/y**2")
# A view's error below this share is worth a full fit, to see whether the formula is exact.
NEARLY_EXACT = 1e-11
# After an exact formula is found, the search for a shorter one gets this much work a node.
SHORTENING_WORK = 3_000_000


class TaskSearch:
    def __init__(self, features: Features, operators: Sequence[int], max_size: int) -> None:
        self.features, self.operators, self.max_size = features, operators, max_size
        self.finisher = Finisher(features, operators, max_size)
        self.explorers: list[Explorer] = []
        self.exact: Fitted | None = None
        self.spent, self.deadline = 0, math.inf
        self.debt = 0.0
        self.improved_at, self.best_nats = 0, math.inf
        self.divided_at = 0
        self.checked: dict[View, tuple[int, float]] = {}
        if len(features.names) and np.ptp(features.target) > 0:
            weights = np.where(features.origins == 0, 1.0, 2.0)
            self.grammar = new_grammar(operators, weights, len(features.target))
            for view in FIRST_VIEWS:
                self.open(view)

    def open(self, view: View) -> None:
        if TRANSFORMS[view.kind].needs <= set(self.operators) and (surrogate := build(self.features, view)):
            explorer = Explorer(self.features, surrogate, self.max_size)
            explorer.debt = min((other.debt for other in self.explorers), default=0.0)
            self.explorers.append(explorer)

    @property
    def active(self) -> bool:
        return bool(self.explorers) and self.spent < self.deadline

    @property
    def leader(self) -> Explorer:
        return min(self.explorers, key=lambda explorer: explorer.nats)

    def share(self, explorer: Explorer) -> float:
        """On noisy data the best view gets most of the work. On precise data any view may hold the law."""
        leader = self.leader
        if explorer is leader or leader.nats == math.inf:
            return 1.0
        precise = min(1.0, 0.03 * (1 + self.spent / 2e9) * max(1.0, 0.005 / leader.unexplained))
        if explorer.view.wide:
            behind = (explorer.nats - leader.nats) / explorer.rows
            return max(0.03, math.exp(-15 * behind) * (1 - precise))
        return precise * (3.0 if explorer.view.kind == PRODUCT else 1.0)

    def next_explorer(self, work: int, taken: Sequence[Explorer], lanes: int) -> Explorer | None:
        """The one that has had least of its share, among those with a lane left in this epoch."""
        ready = [explorer for explorer in self.explorers if taken.count(explorer) < lanes]
        if not ready:
            return None
        explorer = min(ready, key=lambda explorer: explorer.debt)
        explorer.debt += work / self.share(explorer)
        return explorer

    def review(self, explorer: Explorer) -> None:
        """Take stock after an explorer's job."""
        explorer.rate()
        if explorer.nats < self.best_nats - 1:
            self.improved_at, self.best_nats = self.spent, explorer.nats
        self.check_exact(explorer)
        if (
            explorer.view == View(PRODUCT, wide=False)
            and self.spent > 1.5 * self.divided_at
            and not self.exact
        ):
            self.divide(separable_part(self.features, explorer.surrogate, explorer.best))

    def check_exact(self, explorer: Explorer) -> None:
        best = explorer.best
        size, error = self.checked.get(explorer.view, (0, math.inf))
        if best["error"] > NEARLY_EXACT or (best["size"] >= size and best["error"] > error / 100):
            return
        self.checked[explorer.view] = int(best["size"]), float(best["error"])
        fitted = self.finisher.exact_form(explorer.formula(best))
        if fitted and (not self.exact or fitted.nats < self.exact.nats):
            self.exact = fitted
            self.deadline = self.spent + SHORTENING_WORK * max(0, fitted.size - 7)

    def divide(self, divisor: Expr | None) -> None:
        """Search y over the inputs that are plain factors of it, which leaves fewer inputs to place."""
        self.divided_at = self.spent
        if divisor is not None and all(explorer.view.divisor != divisor for explorer in self.explorers):
            leader = self.leader
            self.explorers = [e for e in self.explorers if e.view.divisor is None or e is leader]
            for kind in DIVIDED_KINDS:
                self.open(View(kind, wide=False, divisor=divisor))
