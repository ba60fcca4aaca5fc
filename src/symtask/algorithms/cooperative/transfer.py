"""Learned transfer: tasks lend each other terms and whole sums; donors are drawn by how often they helped."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from symtask.algorithms.cooperative.annealing import MOST_PEERS
from symtask.algorithms.cooperative.explorer import Explorer
from symtask.algorithms.cooperative.features import Features
from symtask.algorithms.cooperative.fragment import LONGEST, NO_DONOR, to_fragments
from symtask.algorithms.cooperative.jobs import Outcome, Parcel, copy_records
from symtask.algorithms.cooperative.model import MODEL, terms_of
from symtask.algorithms.cooperative.parts import parts_of
from symtask.algorithms.cooperative.task_search import EARLY_VIEWS, TaskSearch
from symtask.arrays import Floats, Integers, Records
from symtask.expressions.operators import ABS, LOG, VARIABLE
from symtask.expressions.tree import Expr, Symbol, substitute, symbols
from symtask.fitting.problem import Fitted
from symtask.fitting.rounding import round_constants

# Who helps whom is a square table, so past this many tasks they share only laws.
MOST_TASKS = 2000
DONORS_PER_JOB, GIFTS_PER_SOURCE = 2, 5
# An untried donor counts as having helped this much in one try.
BENEFIT_OF_DOUBT = 0.05
AUXILIARY_PATIENCE = 300_000_000
MOST_PARTS, DONORS_FOR_PARTS, PART_CREDIT = 5, 3, 1.0
# A task first borrows parts after this much work, since an easy one is done by then.
FIRST_LOAN, LONGEST_WAIT = 24_000_000, 1_000_000_000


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


@np.errstate(all="ignore")
def _novel(features: Features, part: Expr, known: Floats) -> Floats | None:
    """The part on the sampled rows, unless it is not finite on every row or only repeats a known line."""
    values = features.value_of(part, features.columns)
    if not np.all(np.abs(values) < 1e100) or not np.ptp(values) > 1e-9 * np.abs(values).max() > 1e-100:
        return None
    line = values[features.order[: known.shape[1]]]
    lines = np.vstack([known, line])
    lines = lines - lines.mean(axis=1, keepdims=True)
    lines /= np.linalg.norm(lines, axis=1, keepdims=True)
    return None if np.any(np.abs(lines[:-1] @ lines[-1]) > 1 - 1e-9) else line


class Exchange:
    def __init__(self, tasks: Sequence[TaskSearch], enabled: bool) -> None:
        self.tasks, self.is_small = tasks, len(tasks) <= MOST_TASKS
        self.enabled = enabled and len(tasks) > 1 and self.is_small
        shape = len(tasks), len(tasks) * self.is_small
        self.help, self.tries = np.zeros(shape), np.zeros(shape, np.float32)  # [receiver, donor]
        self.searched = np.zeros(shape[1], bool)
        self.mail: list[dict[int, Records]] = [{} for _ in tasks]
        self.helped: dict[int, tuple[float, int]] = {}
        self.lent: dict[int, tuple[Fitted, list[Expr]]] = {}
        self.parts_reviewed: dict[int, tuple[int, int]] = {}
        self.lenders: dict[tuple[int, Expr], int] = {}
        self.tried_at: dict[tuple[int, Expr], int] = {}
        self.trials: Counter[tuple[int, Expr]] = Counter()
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
            ours.features.base is theirs.features.base
            and theirs.active
            and theirs.leader.residual is not None
            and np.array_equal(ours.working.weights, theirs.working.weights)
        )

    def parts_from(self, donor: int) -> list[Expr]:
        """What the donor's best formula has to lend, in the user's names."""
        task = self.tasks[donor]
        fitted = task.best_fit
        if self.lent.get(donor, (None,))[0] is not fitted:
            # Rounded as the donor will print it, a part can be shown once for both.
            plain = round_constants(task.objective.tidy_problem, fitted)
            self.lent[donor] = fitted, parts_of(task.features.in_user_names(plain.expr))
        return self.lent[donor][1]

    def offers(self, receiver: int, rng: np.random.Generator) -> Iterator[tuple[Expr, int]]:
        """Parts in the receiver's names, from exact donors first, each donor's best in turn."""
        features, lists = self.tasks[receiver].features.base, []
        exact = [number for number, task in enumerate(self.tasks) if task.exact and number != receiver]
        exact = sorted(
            rng.permutation(exact)[:MOST_PARTS].tolist(), key=lambda donor: -self.help[receiver, donor]
        )
        for donor in dict.fromkeys([*exact, *self.draw_donors(receiver, DONORS_FOR_PARTS, rng)]):
            theirs = self.tasks[donor].features.base
            inputs = [Symbol(features.inputs[j]) for j in match_inputs(theirs, features)]
            names = dict(zip(theirs.inputs, inputs, strict=True))
            lists.append([(substitute(part, names), donor) for part in self.parts_from(donor)])
        # Exact donors get two turns before the others' first.
        turns = [
            (max(rank - 2 * (donor in exact), -1), rank, part, donor)
            for each in lists
            for rank, (part, donor) in enumerate(each)
        ]
        yield from ((part, donor) for *_, part, donor in sorted(turns, key=lambda turn: turn[:2]))

    def review_parts(self, receiver: int, rng: np.random.Generator) -> None:
        """Now and then, swap the parts that a task has not used for others that it has not tried."""
        task = self.tasks[receiver]
        if not self.enabled or task.inspector or task.is_finished or task.spent < FIRST_LOAN:
            return
        solved = sum(other.exact is not None for other in self.tasks)
        reviewed_at, solved_then = self.parts_reviewed.get(receiver, (0, 0))
        wait = min(reviewed_at * (0.15 if solved > solved_then else 1.0), LONGEST_WAIT)
        if task.spent < reviewed_at + max(wait, FIRST_LOAN / 2):
            return
        self.parts_reviewed[receiver] = task.spent, solved
        features, used = task.features, symbols(task.best_fit.expr)
        parts = [part for name, part in features.parts.items() if name in used]
        for part in parts:
            self.help[receiver, self.lenders[receiver, part]] += PART_CREDIT
        known = features.base.sample(len(task.working.target))[:, : len(task.working.target)]
        known = np.vstack(
            [
                known,
                *(
                    features.value_of(part, features.columns[:, features.order[: known.shape[1]]])
                    for part in parts
                ),
            ]
        )
        room = len(parts) + MOST_PARTS if len(parts) < MOST_PARTS else 0
        for part, donor in self.offers(receiver, rng):
            # A part that did not help gets another try only when the task has worked much longer.
            is_due = (
                self.tried_at.get((receiver, part), 0) * 5 < task.spent or part in features.parts.values()
            )
            if (
                len(parts) < room
                and is_due
                and self.trials[receiver, part] < 2
                and (line := _novel(features, part, known)) is not None
            ):
                parts.append(part)
                known = np.vstack([known, line])
                self.lenders[receiver, part], self.tried_at[receiver, part] = donor, task.spent
                self.trials[receiver, part] += solved == solved_then
        if set(parts) != set(features.parts.values()):
            task.borrow(tuple(parts))

    def still_helps(self, donor: int) -> bool:
        """Whether an auxiliary task has helped another recently enough to be worth more work."""
        spent, given = self.tasks[donor].spent, float(self.help[:, donor].sum())
        given_then, spent_then = self.helped.get(donor, (0.0, 0))
        if given > given_then + 0.1:
            self.helped[donor], spent_then = (given, spent), spent
        return self.enabled and spent < 2 * spent_then + AUXILIARY_PATIENCE

    def by_dataset(self, datasets: int) -> Floats:
        """[receiver, donor]: the help received, in nats of error."""
        sources, help_received = (
            np.array([task.source for task in self.tasks]),
            np.zeros((datasets, datasets)),
        )
        np.add.at(help_received, np.ix_(sources, sources), self.help)
        for receiver, task in enumerate(self.tasks):
            for name in task.features.parts.keys() & symbols(task.best_fit.expr):
                help_received[task.source, sources[self.lenders[receiver, task.features.parts[name]]]] += (
                    PART_CREDIT
                )
        np.fill_diagonal(help_received, 0.0)
        return help_received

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
