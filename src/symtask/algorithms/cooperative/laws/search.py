"""One family's law searches: one over all its tasks, and more when the tasks fall into clusters."""

import math
from collections.abc import Sequence
from enum import Enum, auto

import numpy as np

from symtask.algorithms.cooperative.laws.annealer import LawAnnealer
from symtask.algorithms.cooperative.laws.annealing.draft import Draft, to_draft
from symtask.algorithms.cooperative.laws.annealing.fitting import MOST_CONSTANTS
from symtask.algorithms.cooperative.laws.candidate import fit_draft, pool_of
from symtask.algorithms.cooperative.laws.family import Family
from symtask.algorithms.cooperative.laws.given_form import FormFitter, HoleAnnealer
from symtask.algorithms.cooperative.laws.snapping import snapped
from symtask.algorithms.cooperative.laws.suspects import gross_rows
from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.cooperative.terms.task_search import TaskSearch
from symtask.algorithms.cooperative.variation.postfix_buffer import LONGEST
from symtask.algorithms.protocol import Settings
from symtask.arrays import Floats
from symtask.expressions.postfix import encode
from symtask.expressions.tree import Expr, symbols
from symtask.fitting.problem import free_slots

LEAST_CLUSTER = 2


class Standing(Enum):
    """How a law describes its tasks, beside their own formulas."""

    UNTRIED = auto()
    LEADING = auto()
    PARTLY_USEFUL = auto()  # it suits some of them
    LOSING = auto()


class LawSearch:
    def __init__(self, family: Family, tasks: Sequence[TaskSearch], settings: Settings, rules: Rules) -> None:
        """`tasks` are the family's own searches; there are none if the user gave a form."""
        self.family, self.tasks, self.settings = family, tasks, settings
        self.rules, self.tuning, self.operators = rules, rules.tuning, sorted(rules.printable)
        self.checker = rules.checker(family.datasets)
        kind = LawAnnealer if not family.form else HoleAnnealer if family.form.holes else FormFitter
        self.root: LawAnnealer = kind(family, range(len(family.datasets)), rules)
        self.refits, self.has_reviewed_rows = 0, False
        usable = (guess for guess in rules.guesses if set(symbols(guess)) <= set(family.features.names))
        self.guesses = [] if family.form else [draft for guess in usable for draft in self.as_draft(guess)]
        self.root.guests += self.guesses
        self.children: dict[LawAnnealer, list[LawAnnealer]] = {}
        self.finished_at: dict[LawAnnealer, int] = {}  # the work done when all its tasks had exact formulas
        self.is_wanted = family.datasets[0].grouped or settings.share == "law"
        self.seeded: dict[int, float] = {}
        self.virtual_time, self.standing = 0.0, Standing.UNTRIED

    @property
    def annealers(self) -> list[LawAnnealer]:
        return self.descendants(self.root)

    def descendants(self, annealer: LawAnnealer) -> list[LawAnnealer]:
        return [
            annealer,
            *(each for child in self.children.get(annealer, ()) for each in self.descendants(child)),
        ]

    def is_done(self, annealer: LawAnnealer) -> bool:
        if isinstance(annealer, FormFitter):
            return not annealer.starts.has_job
        if self.tasks and all(self.tasks[task].is_finished for task in annealer.sampled):
            return annealer.spent > self.finished_at.setdefault(
                annealer, annealer.spent
            ) + self.tuning.law_shortening_work * (2 if annealer.is_exact or self.is_wanted else 0.6)
        return annealer.spent - annealer.improved_at > self.tuning.law_shortening_work and annealer.is_exact

    @property
    def active(self) -> bool:
        return not self.is_done(self.root)

    @property
    def is_leading(self) -> bool:
        return self.standing is Standing.LEADING

    @property
    def share(self) -> float:
        """Of its tasks' work. Groups keep a law for new groups even when each does better alone."""
        least = 0.25 if self.family.datasets[0].grouped else 0.06
        return {Standing.UNTRIED: 0.6, Standing.LEADING: 0.85, Standing.PARTLY_USEFUL: 0.5}.get(
            self.standing, least
        )

    @property
    def settles_everything(self) -> bool:
        """Whether an exact law has made the tasks' own searches pointless."""
        return not self.active and self.root.is_exact and len(self.root.sampled) == len(self.root.members)

    def next_annealer(self, work: int, most_at_once: int) -> LawAnnealer | None:
        ready = [
            each for each in self.annealers if each.walkers.out < most_at_once and not self.is_done(each)
        ]
        if not ready:
            return None
        annealer = min(ready, key=lambda each: each.virtual_time)
        annealer.virtual_time += work / self.promise(annealer)
        if (
            self.tasks
            and self.tuning.law_seeding
            and (annealer.jobs < 2 * len(annealer.sampled) or work > self.tuning.seeding_work)
        ):
            self.seed(annealer)
        return annealer

    def promise(self, annealer: LawAnnealer) -> float:
        """An annealer's share of the family's work: little for the side of a split that is losing."""
        share = 1.0
        for parent, children in self.children.items():
            if annealer is parent or annealer in children:
                lead = self.split_gain(parent) * (-1 if annealer is parent else 1)
                share *= 1.0 if lead > 0 else 0.5 if annealer is parent and lead > -25 else 0.12
        return share

    def rough_nats(self, annealer: LawAnnealer, with_rival: bool = True) -> float:
        """For each row: of the best law, where tasks that do better alone count as that."""
        if not annealer.has_law:
            return math.inf
        best, parts = annealer.best, annealer.task_nats(annealer.best)
        overhead = best["nats"] + annealer.pool.unit_nats.sum() - parts.sum()
        parts = np.minimum(parts, self.own_nats(annealer)) if with_rival else parts
        return float((overhead * annealer.share_sampled + parts.sum()) / annealer.pool.observations)

    def own_nats(self, annealer: LawAnnealer) -> Floats:
        """What the sampled rows cost under their tasks' own best formulas, roughly."""
        counts = annealer.pool.by_task(annealer.pool.joined.weights)
        if not self.tasks:
            return np.full(len(counts), math.inf)
        return np.asarray(counts * [self.tasks[task].nats_per_row for task in annealer.sampled])

    def count(self, annealer: LawAnnealer) -> float:
        return sum(float(self.family.parts[task].weights.sum()) for task in annealer.members)

    def split_gain(self, parent: LawAnnealer) -> float:
        """The nats that the children's laws save over the parent's."""
        children = self.children.get(parent, ())
        gain = sum(
            (self.rough_nats(parent) - self.rough_nats(child)) * self.count(child) for child in children
        )
        return gain if math.isfinite(gain) else 0.0

    def seed(self, annealer: LawAnnealer) -> None:
        """Offer the annealer a formula that one of its tasks has found alone: a new best, or else any."""
        task = annealer.sampled[annealer.jobs % len(annealer.sampled)]
        search = self.tasks[task]
        if search.best_fit.nats < self.seeded.get(task, math.inf) - 1:
            self.seeded[task] = search.best_fit.nats
            annealer.guests += self.as_draft(search.features.in_user_names(search.best_fit.expr))
        elif fitted := search.any_fit(np.random.default_rng(annealer.jobs)):
            annealer.guests += self.as_draft(search.features.in_user_names(fitted.expr))

    def as_draft(self, expr: Expr) -> list[Draft]:
        code = encode(expr, self.family.features.names)
        slots = free_slots(code)
        code["index"][slots] = np.arange(len(slots))
        fits = len(code) <= LONGEST - 4 and len(slots) <= MOST_CONSTANTS
        return [Draft(code, code["value"][slots], np.ones(len(slots), bool))] if fits else []

    def review(self, annealer: LawAnnealer) -> None:
        """Take stock after an annealer's job: often at first, then ever more rarely."""
        # An earlier review in this epoch may have replaced the split that the annealer was a side of.
        if not annealer.has_law or annealer not in self.annealers:
            return
        if isinstance(annealer, FormFitter):
            if annealer.starts.is_done and self.refits < self.tuning.most_form_refits:
                self.refits += 1
                self.review_rows(annealer)
            return
        if annealer is self.root and self.tasks:
            alone = float(self.own_nats(annealer).sum() / annealer.pool.observations)
            lead = alone - self.rough_nats(annealer, with_rival=False)
            shared = self.rough_nats(annealer) - max(self.split_gain(annealer), 0.0) / self.count(annealer)
            if lead > 0 or self.settings.share == "law":
                self.standing = Standing.LEADING
            else:
                self.standing = Standing.PARTLY_USEFUL if alone - shared > 0.02 else Standing.LOSING
        growth = 1.8 if self.is_leading else 4.0
        if (
            annealer.spent > max(growth * annealer.reviewed_at, self.tuning.first_law_review)
            and not annealer.is_exact
        ):
            annealer.reviewed_at = annealer.spent
            if (
                self.tasks
                and self.tuning.clusters
                and self.settings.share == "auto"
                and annealer.spent > 4 * self.tuning.first_law_review
            ):
                self.consider_split(annealer)
            if not self.family.form:
                annealer.guests += [self.tidied(annealer, draft) for draft in annealer.drafts(1)]
            self.review_rows(annealer)

    def review_rows(self, annealer: LawAnnealer) -> None:
        if annealer is not self.root or not self.review_outliers():
            annealer.review_noise()

    def tidied(self, annealer: LawAnnealer, draft: Draft) -> Draft:
        """Simplified, which mutation cannot do and which opens other mutations."""
        candidate = fit_draft(self.family, draft, annealer.sampled, annealer.pool, 0)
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
        for annealer in self.annealers:
            annealer.start_over(annealer.sample())
        return True

    def consider_split(self, annealer: LawAnnealer) -> None:
        """Some tasks may form a cluster: those that a short law fits about as well as anything does."""
        tasks = len(annealer.sampled)
        if annealer in self.children and self.split_gain(annealer) > 0:
            return
        if annealer is not self.root and self.promise(annealer) < 1:
            return
        if tasks < 2 * LEAST_CLUSTER or len(self.annealers) + 2 > self.tuning.most_law_annealers + 2 * (
            annealer in self.children
        ):
            return
        laws = annealer.archive[annealer.archive["nats"] < math.inf]
        nats = laws["task_nats"][:, :tasks] + annealer.pool.unit_nats
        counts = annealer.pool.by_task(annealer.pool.joined.weights)
        excess = nats - np.minimum(nats.min(axis=0), self.own_nats(annealer))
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
                annealer,
                to_draft(laws[pick], annealer.sampled),
                set(np.array(annealer.sampled)[inside[pick]].tolist()),
            )

    def split(self, annealer: LawAnnealer, draft: Draft, cluster: set[int]) -> None:
        """Tasks outside the sample are placed in the end, by which law suits them."""
        sides = [sorted(cluster), sorted(set(annealer.sampled) - cluster)]
        if {tuple(side) for side in sides} == {child.members for child in self.children.get(annealer, ())}:
            return
        self.children[annealer] = [LawAnnealer(self.family, side, self.rules) for side in sides]
        self.children = {
            parent: self.children[parent] for parent in self.annealers if parent in self.children
        }
        for child in self.children[annealer]:
            child.guests, child.virtual_time = [draft, *annealer.drafts(6)], annealer.virtual_time
        self.seeded = {}
