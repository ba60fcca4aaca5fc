"""One family's law searches: one over all its tasks, and more when the tasks fall into clusters."""

import math
from collections.abc import Sequence

import numpy as np

from symtask.algorithms.cooperative.fragment import LONGEST
from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.cooperative.task_search import TaskSearch
from symtask.algorithms.laws.candidate import fit_draft, pool_of, snapped
from symtask.algorithms.laws.explorer import LawExplorer
from symtask.algorithms.laws.family import Draft, Family
from symtask.algorithms.laws.fitting import MOST_CONSTANTS
from symtask.algorithms.laws.form_explorers import FormExplorer, HoleExplorer
from symtask.algorithms.laws.suspects import gross_rows
from symtask.algorithms.laws.template import to_draft
from symtask.algorithms.protocol import Settings
from symtask.arrays import Floats
from symtask.expressions.postfix import encode
from symtask.expressions.tree import Expr, symbols
from symtask.fitting.problem import free_slots

FIRST_REVIEW_WORK = 40_000_000
LEADING_SHARE = 0.85
# A job shorter than this is not worth the time to prepare a seed for, once each task has given one.
SEEDING_WORK = 12_000_000
MOST_EXPLORERS, LEAST_CLUSTER = 7, 2
# After an exact law is found, the search for a shorter one goes on for this much work.
SHORTENING_WORK = 150_000_000
# A given form is fitted again when its rows' weights change or its gross errors do, but only this often.
MOST_REFITS = 3


class LawSearch:
    def __init__(self, family: Family, tasks: Sequence[TaskSearch], settings: Settings, rules: Rules) -> None:
        """`tasks` are the family's own searches; there are none if the user gave a form."""
        self.family, self.tasks, self.settings = family, tasks, settings
        self.rules, self.operators = rules, sorted(rules.printable)
        self.inspector = rules.inspector(family.datasets)
        kind = LawExplorer if not family.form else HoleExplorer if family.form.holes else FormExplorer
        self.root: LawExplorer = kind(family, range(len(family.datasets)), rules)
        self.refits, self.has_reviewed_rows = 0, False
        for guess in () if family.form else rules.guesses:
            self.root.guests += (
                self.as_draft(guess) if set(symbols(guess)) <= set(family.features.names) else []
            )
        self.children: dict[LawExplorer, list[LawExplorer]] = {}
        self.finished_at: dict[LawExplorer, int] = {}  # the work done when all its tasks had exact formulas
        self.is_wanted = family.datasets[0].grouped or settings.share == "law"
        self.seeded: dict[int, float] = {}
        self.debt, self.share = 0.0, 0.6

    @property
    def explorers(self) -> list[LawExplorer]:
        return self.descendants(self.root)

    def descendants(self, explorer: LawExplorer) -> list[LawExplorer]:
        return [
            explorer,
            *(each for child in self.children.get(explorer, ()) for each in self.descendants(child)),
        ]

    def is_done(self, explorer: LawExplorer) -> bool:
        if isinstance(explorer, FormExplorer):
            return not explorer.starts.has_job
        if self.tasks and all(self.tasks[task].is_finished for task in explorer.sampled):
            return explorer.spent > self.finished_at.setdefault(
                explorer, explorer.spent
            ) + SHORTENING_WORK * (2 if explorer.is_exact or self.is_wanted else 0.6)
        return explorer.spent - explorer.improved_at > SHORTENING_WORK and explorer.is_exact

    @property
    def active(self) -> bool:
        return not self.is_done(self.root)

    @property
    def is_leading(self) -> bool:
        """Whether the law describes its tasks better than their own formulas do."""
        return self.share == LEADING_SHARE

    @property
    def settles_everything(self) -> bool:
        """Whether an exact law has made the tasks' own searches pointless."""
        return not self.active and self.root.is_exact and len(self.root.sampled) == len(self.root.members)

    def next_explorer(self, work: int, most_at_once: int) -> LawExplorer | None:
        ready = [each for each in self.explorers if each.lanes.out < most_at_once and not self.is_done(each)]
        if not ready:
            return None
        explorer = min(ready, key=lambda each: each.debt)
        explorer.debt += work / self.promise(explorer)
        if (
            self.tasks
            and self.rules.tuning.law_seeding
            and (explorer.jobs < 2 * len(explorer.sampled) or work > SEEDING_WORK)
        ):
            self.seed(explorer)
        return explorer

    def promise(self, explorer: LawExplorer) -> float:
        """An explorer's share of the family's work: little for the side of a split that is losing."""
        share = 1.0
        for parent, children in self.children.items():
            if explorer is parent or explorer in children:
                lead = self.split_gain(parent) * (-1 if explorer is parent else 1)
                share *= 1.0 if lead > 0 else 0.5 if explorer is parent and lead > -25 else 0.12
        return share

    def rough_nats(self, explorer: LawExplorer, with_rival: bool = True) -> float:
        """For each row: of the best law, where tasks that do better alone count as that."""
        if not explorer.has_law:
            return math.inf
        best, parts = explorer.best, explorer.task_nats(explorer.best)
        overhead = best["nats"] + explorer.pool.unit_nats.sum() - parts.sum()
        parts = np.minimum(parts, self.own_nats(explorer)) if with_rival else parts
        return float((overhead * explorer.share_sampled + parts.sum()) / explorer.pool.joined.weights.sum())

    def own_nats(self, explorer: LawExplorer) -> Floats:
        """What the sampled rows cost under their tasks' own best formulas, roughly."""
        counts = explorer.pool.by_task(explorer.pool.joined.weights)
        if not self.tasks:
            return np.full(len(counts), math.inf)
        return np.asarray(counts * [self.tasks[task].nats_per_row for task in explorer.sampled])

    def count(self, explorer: LawExplorer) -> float:
        return sum(float(self.family.parts[task].weights.sum()) for task in explorer.members)

    def split_gain(self, parent: LawExplorer) -> float:
        """The nats that the children's laws save over the parent's."""
        children = self.children.get(parent, ())
        gain = sum(
            (self.rough_nats(parent) - self.rough_nats(child)) * self.count(child) for child in children
        )
        return gain if math.isfinite(gain) else 0.0

    def seed(self, explorer: LawExplorer) -> None:
        """Offer the explorer a formula that one of its tasks has found alone: a new best, or else any."""
        task = explorer.sampled[explorer.jobs % len(explorer.sampled)]
        search = self.tasks[task]
        if search.best_fit.nats < self.seeded.get(task, math.inf) - 1:
            self.seeded[task] = search.best_fit.nats
            explorer.guests += self.as_draft(search.features.in_user_names(search.best_fit.expr))
        elif fitted := search.any_fit(np.random.default_rng(explorer.jobs)):
            explorer.guests += self.as_draft(search.features.in_user_names(fitted.expr))

    def as_draft(self, expr: Expr) -> list[Draft]:
        code = encode(expr, self.family.features.names)
        slots = free_slots(code)
        code["index"][slots] = np.arange(len(slots))
        fits = len(code) <= LONGEST - 4 and len(slots) <= MOST_CONSTANTS
        return [Draft(code, code["value"][slots], np.ones(len(slots), bool))] if fits else []

    def review(self, explorer: LawExplorer) -> None:
        """Take stock after an explorer's job: often at first, then ever more rarely."""
        # An earlier review in this epoch may have replaced the split that the explorer was a side of.
        if not explorer.has_law or explorer not in self.explorers:
            return
        if isinstance(explorer, FormExplorer):
            if explorer.starts.is_done and self.refits < MOST_REFITS:
                self.refits += 1
                self.review_rows(explorer)
            return
        if explorer is self.root and self.tasks:
            alone = float(self.own_nats(explorer).sum() / explorer.pool.joined.weights.sum())
            lead = alone - self.rough_nats(explorer, with_rival=False)
            shared = self.rough_nats(explorer) - max(self.split_gain(explorer), 0.0) / self.count(explorer)
            # A law may also suit just some of the tasks.
            is_useful = alone - shared > 0.02
            self.share = (
                LEADING_SHARE
                if lead > 0 or self.settings.share == "law"
                else 0.5
                if is_useful
                else self.least_share
            )
        growth = 1.8 if self.is_leading else 4.0
        if explorer.spent > max(growth * explorer.reviewed_at, FIRST_REVIEW_WORK) and not explorer.is_exact:
            explorer.reviewed_at = explorer.spent
            if (
                self.tasks
                and self.rules.tuning.clusters
                and self.settings.share == "auto"
                and explorer.spent > 4 * FIRST_REVIEW_WORK
            ):
                self.consider_split(explorer)
            if not self.family.form:
                explorer.guests += [self.tidied(explorer, draft) for draft in explorer.drafts(1)]
            self.review_rows(explorer)

    def review_rows(self, explorer: LawExplorer) -> None:
        if explorer is not self.root or not self.review_outliers():
            explorer.review_noise()

    def tidied(self, explorer: LawExplorer, draft: Draft) -> Draft:
        """Simplified, which mutation cannot do and which opens other mutations."""
        candidate = fit_draft(self.family, draft, explorer.sampled, explorer.pool, 0)
        simple = snapped(candidate, self.operators).draft if candidate.nats < math.inf else draft
        return simple if len(simple.code) <= LONGEST - 4 else draft

    def review_outliers(self) -> bool:
        """Set aside the gross errors that the best law shows on all rows, and say whether they changed."""
        family, root, self.has_reviewed_rows = self.family, self.root, True
        if family.loss != "auto":
            return False
        law = fit_draft(
            family,
            root.drafts(1)[0],
            root.members,
            pool_of(family, root.members),
            int(len(root.sampled) < len(root.members)),
        )
        outliers = gross_rows(law) if law.fitted.nats < math.inf else family.outliers
        if all(map(np.array_equal, outliers, family.outliers, strict=True)):
            return False
        family.set_aside(outliers)
        for explorer in self.explorers:
            explorer.start_over(explorer.sample())
        return True

    @property
    def least_share(self) -> float:
        """Groups keep a law for new groups even when each does better alone."""
        return 0.25 if self.family.datasets[0].grouped else 0.06

    def consider_split(self, explorer: LawExplorer) -> None:
        """Some tasks may form a cluster: those that a short law fits about as well as anything does."""
        tasks = len(explorer.sampled)
        if explorer in self.children and self.split_gain(explorer) > 0:
            return
        if explorer is not self.root and self.promise(explorer) < 1:
            return
        if tasks < 2 * LEAST_CLUSTER or len(self.explorers) + 2 > MOST_EXPLORERS + 2 * (
            explorer in self.children
        ):
            return
        laws = explorer.archive[explorer.archive["nats"] < math.inf]
        nats = laws["task_nats"][:, :tasks] + explorer.pool.unit_nats
        counts = explorer.pool.by_task(explorer.pool.joined.weights)
        excess = nats - np.minimum(nats.min(axis=0), self.own_nats(explorer))
        inside = excess < 2 + 0.1 * counts
        sizes = inside.sum(axis=1)
        # The clearer the gap between the tasks inside and those outside, the likelier a real cluster.
        gaps = np.where(inside, math.inf, excess / counts).min(axis=1)
        merit = np.where(
            (sizes >= LEAST_CLUSTER) & (sizes <= tasks - LEAST_CLUSTER) & (gaps > 0.6),
            np.minimum(gaps, 1.5) * np.minimum(sizes, tasks - sizes),
            0,
        )
        pick = int(np.argmax(merit))
        if merit[pick] > 0:
            self.split(
                explorer,
                to_draft(laws[pick], explorer.sampled),
                set(np.array(explorer.sampled)[inside[pick]].tolist()),
            )

    def split(self, explorer: LawExplorer, draft: Draft, cluster: set[int]) -> None:
        """Tasks outside the sample are placed in the end, by which law suits them."""
        sides = [sorted(cluster), sorted(set(explorer.sampled) - cluster)]
        if {tuple(side) for side in sides} == {child.members for child in self.children.get(explorer, ())}:
            return
        self.children[explorer] = [LawExplorer(self.family, side, self.rules) for side in sides]
        self.children = {
            parent: self.children[parent] for parent in self.explorers if parent in self.children
        }
        for child in self.children[explorer]:
            child.guests, child.debt = [draft, *explorer.drafts(6)], explorer.debt
        self.seeded = {}
