"""Learned transfer: tasks lend each other terms and whole sums; donors are drawn by how often they helped."""

from collections.abc import Iterator, Sequence

import numpy as np

from symtask.algorithms.cooperative.explorer import Explorer
from symtask.algorithms.cooperative.features import Features
from symtask.algorithms.cooperative.fragment import LONGEST, NO_DONOR, to_fragments
from symtask.algorithms.cooperative.jobs import Outcome, Parcel, copy_records
from symtask.algorithms.cooperative.model import MODEL, terms_of
from symtask.algorithms.cooperative.population import MOST_PEERS
from symtask.algorithms.cooperative.portfolio import SUMS
from symtask.algorithms.cooperative.task_search import TaskSearch
from symtask.arrays import Integers, Records
from symtask.expressions.operators import ABS, LOG, VARIABLE

# Who helps whom is a square table, so past this many tasks they share only laws.
MOST_TASKS = 2000
DONORS_PER_JOB, GIFTS_PER_SOURCE = 2, 5
# An untried donor counts as having helped this much in one try.
BENEFIT_OF_DOUBT = 0.05
AUXILIARY_PATIENCE = 300_000_000


def match_inputs(donor: Features, receiver: Features) -> Integers:
    """For each of the donor's features, the receiver's of that name, else the one in that position."""
    places, own = {name: j for j, name in enumerate(receiver.names)}, len(receiver.base.names)
    pairs = enumerate(zip(donor.names, donor.inputs, strict=True))
    return np.array([places.get(name, places.get(source, j % own)) for j, (name, source) in pairs])


def _relabel(code: Records, matching: Integers) -> Records:
    variables = code["op"] == VARIABLE
    code["index"][variables] = matching[code["index"][variables]]
    return code


def _pieces(explorer: Explorer) -> list[Records]:
    terms = terms_of(explorer.best)
    return [code[:-2] if code["op"][-2:].tolist() == [ABS, LOG] else code for code in terms]


class Exchange:
    def __init__(self, tasks: Sequence[TaskSearch], enabled: bool) -> None:
        self.tasks, self.is_small = tasks, len(tasks) <= MOST_TASKS
        self.enabled = enabled and len(tasks) > 1 and self.is_small
        shape = len(tasks), len(tasks) * self.is_small
        self.help, self.tries = np.zeros(shape), np.zeros(shape, np.float32)  # [receiver, donor]
        self.searched = np.zeros(shape[1], bool)
        self.mail: list[dict[int, Records]] = [{} for _ in tasks]
        self.helped: dict[int, tuple[float, int]] = {}
        self.offered: dict[tuple[int, int, object], float] = {}

    def draw_donors(self, receiver: int, count: int, rng: np.random.Generator) -> list[int]:
        if not self.enabled:
            return []
        appeal = (self.help[receiver] + BENEFIT_OF_DOUBT) / (self.tries[receiver] + 1) * self.searched
        appeal[receiver] = 0
        count = min(count, int(np.count_nonzero(appeal)))
        return (
            rng.choice(len(appeal), count, replace=False, p=appeal / appeal.sum()).tolist() if count else []
        )

    def pack(self, receiver: int, explorer: Explorer, rng: np.random.Generator) -> Parcel:
        task = self.tasks[receiver]
        drawn = self.draw_donors(receiver, max(DONORS_PER_JOB, MOST_PEERS), rng)
        donors = drawn[:DONORS_PER_JOB]
        sibling = task.explorers[rng.integers(len(task.explorers))]
        sources = [
            (NO_DONOR, _pieces(other)) for other in (task.portfolio.leader, sibling) if other is not explorer
        ]
        guests: list[Records] = []
        for number, donor in enumerate(donors):
            matching = match_inputs(self.tasks[donor].features, task.features)
            task.rules.tuning.gifts and sources.append(
                (
                    number,
                    [_relabel(code.copy(), matching) for code in _pieces(self.tasks[donor].portfolio.leader)],
                )
            )
            if task.rules.tuning.guests:
                guests += self.guests_from(donor, receiver, explorer, number)
        peers = [
            peer
            for peer in drawn
            if self.shares_rows(receiver, peer) and explorer.view == SUMS and task.rules.tuning.peers
        ]
        for sender, code in self.mail[receiver].items():
            sources.append((len(donors), [code]))
            donors.append(sender)
        self.mail[receiver] = {}
        gifts = [
            (codes[i], number)
            for number, codes in sources
            for i in rng.permutation(len(codes))[:GIFTS_PER_SOURCE]
            if len(codes[i]) <= LONGEST - 4
        ]
        return Parcel(
            np.concatenate([np.zeros(0, np.uint8), *guests]).view(MODEL),
            to_fragments([code for code, _ in gifts], [number for _, number in gifts]),
            donors,
            peers,
            [
                residual
                for peer in peers
                if (residual := self.tasks[peer].portfolio.leader.residual) is not None
            ],
        )

    def guests_from(self, donor: int, receiver: int, explorer: Explorer, number: int) -> Iterator[Records]:
        """The donor's best sum in the same view, as bytes, if it has improved since it was last offered."""
        key = receiver, donor, explorer.view
        for twin in (each for each in self.tasks[donor].explorers if each.view == explorer.view):
            best = twin.best
            if best["count"] and best["error"] < self.offered.get(key, np.inf):
                self.offered[key] = 0.9 * best["error"]
                guest = copy_records(twin.archive[best["size"] : best["size"] + 1])
                guest["donor"] = number
                _relabel(guest["nodes"][0, : best["length"]], match_inputs(twin.features, explorer.features))
                yield guest.view(np.uint8)

    def shares_rows(self, task: int, peer: int) -> bool:
        ours, theirs = self.tasks[task], self.tasks[peer]
        return (
            ours.features.base is theirs.features.base
            and theirs.active
            and theirs.portfolio.leader.residual is not None
            and np.array_equal(ours.portfolio.working.weights, theirs.portfolio.working.weights)
        )

    def still_helps(self, donor: int) -> bool:
        """Whether an auxiliary task has helped another recently enough to be worth more work."""
        spent, given = self.tasks[donor].spent, float(self.help[:, donor].sum())
        given_then, spent_then = self.helped.get(donor, (0.0, 0))
        if given > given_then + 0.1:
            self.helped[donor], spent_then = (given, spent), spent
        return self.enabled and spent < 2 * spent_then + AUXILIARY_PATIENCE

    def settle(self, receiver: int, parcel: Parcel, outcome: Outcome) -> None:
        if not self.enabled:
            return
        self.searched[receiver] = bool(self.tasks[receiver].explorers)
        np.add.at(self.help[receiver], list(parcel.donors), outcome.credit)
        self.tries[receiver, list(parcel.donors)] += 1
        for peer, fragment in zip(parcel.peers, outcome.for_peers, strict=True):
            if fragment["length"]:
                code = fragment["nodes"][: fragment["length"]].copy()
                if np.all(code["index"][code["op"] == VARIABLE] < len(self.tasks[peer].features.base.names)):
                    self.mail[peer][receiver] = code
