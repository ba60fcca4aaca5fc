"""Learned transfer: tasks lend each other terms and whole sums; donors are drawn by how often they helped."""

from collections.abc import Iterator, Sequence

import numpy as np

from symtask.algorithms.cooperative.features import Features
from symtask.algorithms.cooperative.records import copy_records
from symtask.algorithms.cooperative.terms.annealer import Annealer
from symtask.algorithms.cooperative.terms.annealing.sums import MODEL, terms_of
from symtask.algorithms.cooperative.terms.jobs import Outcome, Parcel
from symtask.algorithms.cooperative.terms.task_search import TaskSearch
from symtask.algorithms.cooperative.tuning import Tuning
from symtask.algorithms.cooperative.variation.postfix_buffer import LONGEST, NO_DONOR, to_fragments
from symtask.arrays import Integers, Records
from symtask.expressions.operators import ABS, LOG, VARIABLE

# Who helps whom is a square table, so past this many tasks they share only laws.
MOST_TASKS = 2000


def match_inputs(donor: Features, receiver: Features) -> Integers:
    """For each of the donor's features, the receiver's of that name, else the one in that position."""
    places, own = {name: j for j, name in enumerate(receiver.names)}, len(receiver.base.names)
    pairs = enumerate(zip(donor.names, donor.inputs, strict=True))
    return np.array([places.get(name, places.get(source, j % own)) for j, (name, source) in pairs])


def _relabel(code: Records, matching: Integers) -> Records:
    variables = code["op"] == VARIABLE
    code["index"][variables] = matching[code["index"][variables]]
    return code


def _pieces(annealer: Annealer) -> list[Records]:
    terms = terms_of(annealer.best)
    return [code[:-2] if code["op"][-2:].tolist() == [ABS, LOG] else code for code in terms]


class Exchange:
    def __init__(self, tasks: Sequence[TaskSearch], tuning: Tuning, enabled: bool) -> None:
        self.tasks, self.tuning, self.is_small = tasks, tuning, len(tasks) <= MOST_TASKS
        self.enabled = enabled and len(tasks) > 1 and self.is_small
        shape = len(tasks), len(tasks) * self.is_small
        self.help, self.tries = np.zeros(shape), np.zeros(shape, np.float32)  # [receiver, donor]
        self.searched = np.zeros(shape[1], bool)
        self.helped: dict[int, tuple[float, int]] = {}
        self.offered: dict[tuple[int, int, object], float] = {}

    def draw_donors(self, receiver: int, count: int, rng: np.random.Generator) -> list[int]:
        if not self.enabled:
            return []
        appeal = (
            (self.help[receiver] + self.tuning.benefit_of_doubt) / (self.tries[receiver] + 1) * self.searched
        )
        appeal[receiver] = 0
        count = min(count, int(np.count_nonzero(appeal)))
        return (
            rng.choice(len(appeal), count, replace=False, p=appeal / appeal.sum()).tolist() if count else []
        )

    def pack(self, receiver: int, annealer: Annealer, rng: np.random.Generator) -> Parcel:
        task = self.tasks[receiver]
        donors = self.draw_donors(receiver, self.tuning.donors_per_job, rng)
        sibling = task.annealers[rng.integers(len(task.annealers))]
        sources = [
            (NO_DONOR, _pieces(other)) for other in (task.portfolio.leader, sibling) if other is not annealer
        ]
        guests: list[Records] = []
        for number, donor in enumerate(donors):
            matching = match_inputs(self.tasks[donor].features, task.features)
            if self.tuning.gifts:
                pieces = _pieces(self.tasks[donor].portfolio.leader)
                sources.append((number, [_relabel(code.copy(), matching) for code in pieces]))
            if self.tuning.guests:
                guests += self.guests_from(donor, receiver, annealer, number)
        gifts = [
            (codes[i], number)
            for number, codes in sources
            for i in rng.permutation(len(codes))[: self.tuning.gifts_per_source]
            if len(codes[i]) <= LONGEST - 4
        ]
        return Parcel(
            np.concatenate([np.zeros(0, np.uint8), *guests]).view(MODEL),
            to_fragments([code for code, _ in gifts], [number for _, number in gifts]),
            donors,
        )

    def guests_from(self, donor: int, receiver: int, annealer: Annealer, number: int) -> Iterator[Records]:
        """The donor's best sum in the same view, as bytes, if it has improved since it was last offered."""
        key = receiver, donor, annealer.view
        for twin in (each for each in self.tasks[donor].annealers if each.view == annealer.view):
            best = twin.best
            if best["count"] and best["error"] < self.offered.get(key, np.inf):
                self.offered[key] = 0.9 * best["error"]
                guest = copy_records(twin.archive[best["size"] : best["size"] + 1])
                guest["donor"] = number
                _relabel(guest["nodes"][0, : best["length"]], match_inputs(twin.features, annealer.features))
                yield guest.view(np.uint8)

    def still_helps(self, donor: int) -> bool:
        """Whether an auxiliary task has helped another recently enough to be worth more work."""
        spent, given = self.tasks[donor].spent, float(self.help[:, donor].sum())
        given_then, spent_then = self.helped.get(donor, (0.0, 0))
        if given > given_then + 0.1:
            self.helped[donor], spent_then = (given, spent), spent
        return self.enabled and spent < 2 * spent_then + self.tuning.auxiliary_patience

    def settle(self, receiver: int, parcel: Parcel, outcome: Outcome) -> None:
        if not self.enabled:
            return
        self.searched[receiver] = bool(self.tasks[receiver].annealers)
        np.add.at(self.help[receiver], list(parcel.donors), outcome.credit)
        self.tries[receiver, list(parcel.donors)] += 1
