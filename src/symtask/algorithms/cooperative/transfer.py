"""Learned transfer: tasks lend each other terms and whole sums; donors are drawn by how often they helped."""

from collections.abc import Sequence

import numpy as np

from symtask.algorithms.cooperative.annealing import MOST_PEERS
from symtask.algorithms.cooperative.explorer import Explorer
from symtask.algorithms.cooperative.features import Features
from symtask.algorithms.cooperative.fragment import LONGEST, NO_DONOR, to_fragments
from symtask.algorithms.cooperative.jobs import Outcome, Parcel, copy_records
from symtask.algorithms.cooperative.model import MODEL, terms_of
from symtask.algorithms.cooperative.task_search import EARLY_VIEWS, TaskSearch
from symtask.arrays import Floats, Integers, Records
from symtask.expressions.operators import ABS, LOG, VARIABLE

DONORS_PER_JOB, GIFTS_PER_SOURCE = 2, 5
# An untried donor counts as having helped this much in one try.
BENEFIT_OF_DOUBT = 0.05


def match_inputs(donor: Features, receiver: Features) -> Integers:
    """For each of the donor's features, the receiver's of that name, else the one in that position."""
    places = {name: j for j, name in enumerate(receiver.names)}
    pairs = enumerate(zip(donor.names, donor.inputs, strict=True))
    return np.array([places.get(name, places.get(source, j % len(places))) for j, (name, source) in pairs])


def _relabel(code: Records, matching: Integers) -> Records:
    variables = code["op"] == VARIABLE
    code["index"][variables] = matching[code["index"][variables]]
    return code


def _pieces(explorer: Explorer) -> list[Records]:
    terms = terms_of(explorer.best)
    return [code[:-2] if code["op"][-2:].tolist() == [ABS, LOG] else code for code in terms]


class Exchange:
    def __init__(self, tasks: Sequence[TaskSearch], enabled: bool) -> None:
        self.tasks, self.enabled = tasks, enabled and len(tasks) > 1
        self.help = np.zeros((len(tasks), len(tasks)))  # [receiver, donor]
        self.tries = np.zeros((len(tasks), len(tasks)), np.float32)
        self.searched = np.array([bool(task.explorers) for task in tasks])
        self.mail: list[dict[int, Records]] = [{} for _ in tasks]
        self.offered: dict[tuple[int, int, object], float] = {}

    def draw_donors(self, receiver: int, count: int, rng: np.random.Generator) -> list[int]:
        appeal = (self.help[receiver] + BENEFIT_OF_DOUBT) / (self.tries[receiver] + 1) * self.searched
        appeal[receiver] = 0
        count = min(count, int(np.count_nonzero(appeal))) if self.enabled else 0
        return (
            rng.choice(len(appeal), count, replace=False, p=appeal / appeal.sum()).tolist() if count else []
        )

    def pack(self, receiver: int, explorer: Explorer, rng: np.random.Generator) -> Parcel:
        task = self.tasks[receiver]
        drawn = self.draw_donors(receiver, max(DONORS_PER_JOB, MOST_PEERS), rng)
        donors = drawn[:DONORS_PER_JOB]
        sibling = task.explorers[rng.integers(len(task.explorers))]
        sources = [(NO_DONOR, _pieces(other)) for other in (task.leader, sibling) if other is not explorer]
        guests = []
        for number, donor in enumerate(donors):
            matching = match_inputs(self.tasks[donor].features, task.features)
            sources.append(
                (number, [_relabel(code.copy(), matching) for code in _pieces(self.tasks[donor].leader)])
            )
            for twin in self.tasks[donor].explorers:
                key, best = (receiver, donor, explorer.view), twin.best
                if (
                    twin.view == explorer.view
                    and best["count"]
                    and best["error"] < self.offered.get(key, np.inf)
                ):
                    self.offered[key] = 0.9 * best["error"]
                    guest = copy_records(twin.archive[best["size"] : best["size"] + 1])
                    guest["donor"] = number
                    _relabel(guest["nodes"][0, : best["length"]], matching)
                    guests.append(guest.view(np.uint8))
        peers = [
            peer for peer in drawn if self.shares_rows(receiver, peer) and explorer.view == EARLY_VIEWS[0]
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
            [residual for peer in peers if (residual := self.tasks[peer].leader.residual) is not None],
        )

    def shares_rows(self, task: int, peer: int) -> bool:
        ours, theirs = self.tasks[task], self.tasks[peer]
        return (
            ours.features is theirs.features
            and theirs.active
            and theirs.leader.residual is not None
            and np.array_equal(ours.working.weights, theirs.working.weights)
        )

    def by_dataset(self, datasets: int) -> Floats:
        """[receiver, donor]: the help received, in nats of error."""
        sources, help_received = (
            np.array([task.source for task in self.tasks]),
            np.zeros((datasets, datasets)),
        )
        np.add.at(help_received, np.ix_(sources, sources), self.help)
        np.fill_diagonal(help_received, 0.0)
        return help_received

    def settle(self, receiver: int, parcel: Parcel, outcome: Outcome) -> None:
        np.add.at(self.help[receiver], list(parcel.donors), outcome.credit)
        self.tries[receiver, list(parcel.donors)] += 1
        for peer, fragment in zip(parcel.peers, outcome.for_peers, strict=True):
            if fragment["length"]:
                self.mail[peer][receiver] = fragment["nodes"][: fragment["length"]].copy()
