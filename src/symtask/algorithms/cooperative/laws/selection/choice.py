"""The last word for a family: one law, a few, or a formula for each task, whichever describes it best."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.laws.annealer import LawAnnealer
from symtask.algorithms.cooperative.laws.candidate import Candidate, fit_draft, pool_of, with_best_noise
from symtask.algorithms.cooperative.laws.search import LEAST_CLUSTER, LawSearch, Standing
from symtask.algorithms.cooperative.laws.selection.publish import contender, publish
from symtask.algorithms.cooperative.laws.selection.trends import choose_designs, left_out_error
from symtask.algorithms.cooperative.laws.snapping import snapped
from symtask.algorithms.cooperative.selection.rivals import Ranking
from symtask.algorithms.protocol import GUESS, Rival
from symtask.arrays import Floats
from symtask.errors import InputError
from symtask.expressions.tree import size
from symtask.fitting.estimate import SharedLaw
from symtask.fitting.score import Score

DRAFTS, HURRIED_DRAFTS, MANY_CONSTANTS = 8, 3, 3
# A task's own formula has a noise level of its own to state, and the task must be singled out.
LEAVING_NATS = 3.0
# A task's own formula is finished and compared only if its rough nats come within this of the law's.
ROUGHNESS, ROUGHNESS_PER_ROW = 8.0, 0.1


class Arrangement(NamedTuple):
    laws: list[Candidate]
    score: Score


def is_lawful(law: SharedLaw) -> bool:
    """Whether it meets the user's constraints as printed, for each task and for the population."""
    printed = (each.program.outputs[0] for each in (law.typical, *law.estimates.values()))
    return law.checker is None or all(map(law.checker.accepts, printed))


class Chooser:
    def __init__(
        self,
        search: LawSearch,
        standard: Sequence[Candidate],
        own_score: Callable[[int], Score],
        hurried: bool,
    ) -> None:
        """`own_score` is that of a task's own best formula; it is slow."""
        self.search, self.family, self.own_score = search, search.family, own_score
        self.standard = list(filter(self.looks_lawful, standard))
        self.rivals: Sequence[Rival] = []  # once chosen, if one searched law has all the tasks
        self.drafts = HURRIED_DRAFTS if hurried else DRAFTS
        self.may_leave = bool(search.tasks) and search.settings.share == "auto"
        self.everyone = range(len(self.family.datasets))

    def ranked(self, annealer: LawAnnealer) -> list[Candidate]:
        """An annealer's best laws on all their tasks' rows, the best first."""
        pool, found = pool_of(self.family, annealer.members), list[Candidate]()
        examples = 2 if annealer.sampled == list(annealer.members) else 5
        most = self.drafts * (4 if self.search.checker else 1)
        for draft in annealer.drafts(most) or annealer.guests[:most]:
            candidate = fit_draft(self.family, draft, annealer.members, pool, examples)
            if not found and candidate.nats < math.inf:
                candidate = with_best_noise(candidate)
                pool = candidate.fitted.pool
            found += [candidate] * (candidate.nats < math.inf)
        found.sort(key=lambda candidate: candidate.final_score)
        found[:3] = [snapped(candidate, self.search.operators) for candidate in found[:3]]
        return [each for each in sorted(found, key=lambda each: each.final_score) if self.looks_lawful(each)]

    def looks_lawful(self, law: Candidate) -> bool:
        checker, form = self.search.checker, law.family.features.in_user_names(law.form())
        is_short = law.family.form is not None or size(form) <= self.search.rules.max_size
        formulas = map(law.formula, range(len(law.members), -1, -1))
        return is_short and (checker is None or all(map(checker.accepts, formulas)))

    def apart(self, tasks: Iterable[int]) -> Score:
        return sum((self.own_score(task) + Score(choices=LEAVING_NATS) for task in tasks), Score())

    def alone(self, task: int, rival: float) -> float:
        """The nats of a task's own formula, or infinity if it clearly cannot beat `rival`."""
        count = float(self.family.parts[task].weights.sum())
        if (
            not self.may_leave
            or self.search.tasks[task].nats_per_row * count > rival + ROUGHNESS + ROUGHNESS_PER_ROW * count
        ):
            return math.inf
        return self.apart([task]).nats

    def nats_by_task(self, law: Candidate) -> Floats:
        """What each of the family's tasks would cost under the law, with its population as it is."""
        others = [task for task in self.everyone if task not in law.members]
        nats = np.full(len(self.everyone), math.inf)
        nats[list(law.members)] = law.fitted.task_nats - law.tail_gains
        if others:
            nats[others] = law.nats_as_guests(others)
        return nats

    def arrange(self, laws: Sequence[Candidate]) -> Arrangement:
        """Give each task the law that suits it or its own formula, and refit the laws to their tasks."""
        costs = np.array([self.nats_by_task(law) for law in laws])
        alone = np.array([self.alone(task, rival) for task, rival in enumerate(costs.min(axis=0).tolist())])
        homes = np.where(alone + math.log(len(alone)) < costs.min(axis=0), -1, costs.argmin(axis=0))
        kept = []
        for number, law in enumerate(laws):
            members = tuple(np.flatnonzero(homes == number).tolist())
            if members != law.members and len(members) >= LEAST_CLUSTER:
                law = self.refit(law, members)
            if (
                members == law.members
                and law.nats < math.inf
                and self.looks_lawful(law)
                and not self.better_apart(law)
            ):
                kept.append(law)
        housed = {task for law in kept for task in law.members}
        apart = self.apart(task for task in self.everyone if task not in housed)
        labels = Score(choices=len(self.everyone) * math.log(max(len(kept), 1)))
        return Arrangement(kept, sum((law.final_score for law in kept), apart + labels))

    def better_apart(self, law: Candidate) -> bool:
        """Whether the law's tasks, all together, are described in less by their own formulas."""
        rough = (
            sum(
                self.search.tasks[task].nats_per_row * self.family.parts[task].weights.sum()
                for task in law.members
            )
            if self.may_leave
            else math.inf
        )
        if rough > law.nats + len(law.members) * ROUGHNESS / 2:
            return False
        return self.apart(law.members) < law.final_score

    def refit(self, law: Candidate, members: Sequence[int]) -> Candidate:
        """Tasks that have left may have bent the form, so the search's other forms get another chance."""
        pool = pool_of(law.family, members)
        if law.name:
            best = fit_draft(law.family, law.draft, members, pool, 4)
            return with_best_noise(best) if best.nats < math.inf else best
        annealer = min(self.search.annealers, key=lambda each: len(set(each.members) ^ set(members)))
        nats = np.where(
            np.isin(annealer.sampled, members), annealer.archive["task_nats"][:, : len(annealer.sampled)], 0
        ).sum(axis=1)
        rivals = annealer.drafts_by(
            np.where(
                annealer.archive["nats"] < math.inf, nats + 1.5 * annealer.archive["structure"], math.inf
            ),
            4,
        )
        best = min(
            (fit_draft(self.family, draft, members, pool, 4) for draft in [law.draft, *rivals]),
            key=lambda each: each.final_score,
        )
        if best.nats == math.inf:
            return best
        return snapped(with_best_noise(best), self.search.operators)

    def partitions(self, annealer: LawAnnealer, best: Candidate) -> list[list[Candidate]]:
        """The annealer's law alone, and the finest split below it that pays at each level."""
        options = [[best]]
        children = self.search.children.get(annealer, ())
        if children and self.search.split_gain(annealer) > -20:
            ranked = [(child, self.ranked(child)) for child in children]
            if all(candidates for _, candidates in ranked):
                sides = [self.partitions(child, candidates[0]) for child, candidates in ranked]
                options.append(
                    [
                        law
                        for side in sides
                        for law in min(side, key=lambda laws: sum(law.final_score.nats for law in laws))
                    ]
                )
        return options

    def laws_of_most(self, best: Candidate) -> list[list[Candidate]]:
        """The best law if odd tasks may leave, where that is another: the best of all may be their union."""
        root = self.search.root
        parts = root.archive["task_nats"][:, : len(root.sampled)] + root.pool.unit_nats
        savings = np.maximum(parts - self.search.own_nats(root) - LEAVING_NATS, 0.0).sum(axis=1)
        nats = root.archive["nats"] - savings
        if np.argmin(nats) == np.argmin(root.archive["nats"]):
            return []
        laws = (
            fit_draft(self.family, each, self.everyone, best.fitted.pool, 2)
            for each in root.drafts_by(nats, 1)
        )
        return [[snapped(law, self.search.operators)] for law in laws if law.nats < math.inf]

    def ranking(self, chosen: Candidate, others: Sequence[Candidate]) -> Ranking:
        """Of a law that all the tasks follow. One that scored better has lost for another reason."""
        rules, pool = self.search.rules, others[0].fitted.pool
        guesses = (fit_draft(self.family, draft, self.everyone, pool, 2) for draft in self.search.guesses)
        entries = [
            contender(law, rules) for law in (chosen, *others) if not law.final_score < chosen.final_score
        ]
        for each in (contender(law, rules) for law in guesses if law.nats < math.inf):
            entries.append(each._replace(score=max(each.score, chosen.final_score), name=GUESS))
        return Ranking(entries)

    def for_new_groups(
        self, candidates: Sequence[Candidate], chosen: Sequence[Candidate]
    ) -> Candidate | None:
        """The law that best predicts a task from the others, unless a chosen law will do for that."""
        has_covariates = self.family.datasets[0].label is not None or self.family.group_constant.any()
        main = next((law for law in chosen if len(law.members) > 0.7 * len(self.everyone)), None)
        # Trends in a law of many constants may not carry over to a new group, though it fits the known ones.
        is_served = (
            main.fitted.own.sum() < MANY_CONSTANTS or not has_covariates
            if main
            else len(chosen) > 1 and not has_covariates
        )
        if (
            is_served
            or not self.search.rules.tuning.law_for_new_groups
            or not self.may_leave
            or not self.family.datasets[0].grouped
        ):
            return None

        def error(law: Candidate) -> float:
            """For each row, and in the target's own units."""
            plain = replace(law.fitted, rows=pool_of(self.family, law.members).rows(law.fitted.count))
            squares = left_out_error(plain, choose_designs(law.fitted, self.family, law.members))
            return (
                squares * law.fitted.pool.scale**2 / law.fitted.pool.starts[-1]
                if squares < math.inf
                else math.inf
            )

        pool, root = candidates[0].fitted.pool, self.search.root
        simpler = [
            fit_draft(self.family, draft, self.everyone, pool, 2)
            for draft in root.simpler_drafts(self.drafts)
        ]
        others = [law for law in (*candidates, *simpler) if law.nats < math.inf and law not in chosen]
        # The best describer stays unless another is clearly better at this.
        best = min(others, key=lambda law: error(law) * (0.7 if law is candidates[0] else 1.0), default=None)
        return best if best and (not main or 3 * error(best) < error(main)) else None

    def choose(self) -> list[SharedLaw]:
        laws = list(filter(is_lawful, self.best_laws()))
        if self.family.form and not laws:
            needs = "meet the constraints" if self.search.checker else "make it finite on every row"
            is_anchored = self.search.checker and self.search.checker.constraints.anchors
            advice = "; an anchor does not set a constant, so write its value in the form" * bool(is_anchored)
            raise InputError(f"No values of the form's constants were found that {needs}{advice}.")
        return laws

    def best_laws(self) -> list[SharedLaw]:
        search = self.search
        if self.may_leave and not search.is_wanted and search.standing is Standing.LOSING:
            return []
        if search.root.has_law and not search.has_reviewed_rows and self.family.form:  # the run was cut short
            search.review_outliers()
        candidates = self.ranked(search.root)
        if not candidates:
            return []
        chosen = [min([candidates[0], *self.standard], key=lambda law: law.final_score)]
        if self.may_leave:
            options = self.partitions(search.root, candidates[0]) + self.laws_of_most(candidates[0])
            options += [[law] for law in self.standard[:1]]
            chosen = min(map(self.arrange, options), key=lambda each: each.score).laws
        # Publishing carries a fit on, so the comparison comes first.
        population = self.for_new_groups(candidates, chosen)
        is_one = not self.family.form and [law.members for law in chosen] == [tuple(self.everyone)]
        ranking = self.ranking(chosen[0], [*candidates, *self.standard]) if is_one else None
        self.rivals = ranking.rivals(self.family.datasets[0].family) if ranking else []
        chosen.sort(key=lambda law: -len(law.members))
        laws = [publish(law, law.members, search.rules, ranking) for law in chosen]
        return laws + ([publish(population, (), search.rules)] if population else [])
