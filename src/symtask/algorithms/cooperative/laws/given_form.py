"""The searches for a form that the user gave: for its constants alone, or for its holes too."""

import math
from collections.abc import Sequence
from dataclasses import replace

from symtask.algorithms.cooperative.laws.annealer import LawAnnealer, LawOutcome
from symtask.algorithms.cooperative.laws.annealing.draft import Draft, to_laws
from symtask.algorithms.cooperative.laws.candidate import fit_draft
from symtask.algorithms.cooperative.laws.family import Family
from symtask.algorithms.cooperative.laws.forms.starts import MOST_ROWS, StartOutcome, StartSearch
from symtask.algorithms.cooperative.laws.template import form_draft, with_constant_holes
from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.protocol import Job
from symtask.expressions.postfix import FIXED
from symtask.fitting.pooled import Pool

# Of the work on a form with holes, this share goes to finding constants for what the holes have come to hold.
START_SHARE = 0.25


class FormFitter(LawAnnealer):
    """With no holes there is nothing to anneal. Every task is searched."""

    def __init__(self, family: Family, members: Sequence[int], rules: Rules) -> None:
        super().__init__(family, members, rules, most_tasks=len(members))
        self.code, self.bounds = form_draft(family).code, family.bounds(len(family.named))
        self.starts, self.ranked = StartSearch(self.code, self.pool, self.bounds), list[Draft]()

    def sample(self) -> Pool:
        return Pool([self.family.part(task, MOST_ROWS) for task in self.sampled])

    @property
    def has_law(self) -> bool:
        return bool(self.starts.costs.min() < math.inf)

    @property
    def is_exact(self) -> bool:
        return False

    def job(self, seed: tuple[int, ...], work: int) -> Job:
        return self.starts.job(seed)

    def absorb(self, outcome: LawOutcome | StartOutcome) -> None:
        assert isinstance(outcome, StartOutcome)
        self.starts.absorb(outcome)
        self.spent, self.ranked = self.spent + outcome.spent, []

    def drafts(self, most: int) -> list[Draft]:
        if not self.ranked:
            found = self.starts.drafts(self.family.choices(len(self.bounds)), self.members)
            # The best of the search before this one matters until this one has come to every task.
            self.ranked = found if self.starts.is_done else found + self.guests
            if len(self.ranked) > 1:
                fits = [fit_draft(self.family, draft, self.members, self.pool, 2) for draft in self.ranked]
                self.ranked = [each.draft for each in sorted(fits, key=lambda each: each.nats)]
        return self.ranked[:most]

    def start_over(self, pool: Pool) -> None:
        self.guests, self.pool, self.ranked = self.drafts(1), pool, []
        self.starts = StartSearch(self.code, pool, self.bounds, self.guests[0].table(self.members))


class HoleAnnealer(LawAnnealer):
    """Annealing fills the holes. Between its jobs, the constants of what it finds are sought anew."""

    def __init__(self, family: Family, members: Sequence[int], rules: Rules) -> None:
        super().__init__(family, members, rules)
        self.given = form_draft(family)
        self.waiting, self.tried = [with_constant_holes(self.given, len(family.named))], set[bytes]()
        self.spent_on_starts = 0
        self.seek(self.given)

    def seek(self, draft: Draft) -> None:
        bounds, known = self.family.bounds(len(draft.means)), draft.table(self.sampled)
        self.sought, self.starts = draft, StartSearch(draft.code, self.pool, bounds, known, hurried=True)
        self.tried.add(_structure(draft))

    def found(self) -> list[Draft]:
        drafts = self.starts.drafts(self.family.choices(len(self.sought.means)), self.sampled)
        return [replace(draft, holes=self.sought.holes) for draft in drafts]

    def job(self, seed: tuple[int, ...], work: int) -> Job:
        if self.starts.is_done and (self.waiting or self.spent_on_starts < START_SHARE * self.spent):
            # A long filling may be doing the work of the form's own terms, so short ones get their turn too.
            drafts = self.waiting or [*super().drafts(1), *self.simpler_drafts(4)]
            self.waiting = [draft for draft in drafts if _structure(draft) not in self.tried]
            if self.waiting:
                self.seek(self.waiting.pop(0))
        # Annealing gets its half even while many tasks wait for their starts.
        is_turn = self.starts.has_job and self.spent_on_starts <= self.spent / 2
        return self.starts.job(seed) if is_turn else super().job(seed, work)

    def absorb(self, outcome: LawOutcome | StartOutcome) -> None:
        if isinstance(outcome, LawOutcome):
            super().absorb(outcome)
            return
        self.starts.absorb(outcome)
        self.spent += outcome.spent
        self.spent_on_starts += outcome.spent
        if self.starts.is_done and (drafts := self.found()):
            self.guests += drafts
            if self.sought is self.given:
                start = to_laws(drafts[:1], self.sampled, self.pool.first_precisions)
                self.template = self.template._replace(start=start)

    def drafts(self, most: int) -> list[Draft]:
        """A short run may end before the annealing has seen what the starts have found."""
        archived, unseen = super().drafts(most), self.guests if self.starts.is_done else self.found()
        return [*archived[:1], *unseen, *archived[1:]][:most]


def _structure(draft: Draft) -> bytes:
    return draft.code["op"].tobytes() + (draft.code["index"] == FIXED).tobytes()
