"""Which parts of other tasks' formulas a task has as inputs, and when it swaps them for others."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from symtask.algorithms.cooperative.features import Features
from symtask.algorithms.cooperative.subexpressions import has_odd_number, parts_of
from symtask.algorithms.cooperative.transfer.exchange import Exchange, match_inputs
from symtask.arrays import Floats
from symtask.expressions.intervals import enclose
from symtask.expressions.operators import NEG
from symtask.expressions.postfix import encode
from symtask.expressions.tree import Expr, Symbol, call, size, substitute, symbols
from symtask.fitting.constants.rounding import round_constants
from symtask.fitting.extrapolation import stretched
from symtask.fitting.problem import Fitted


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


def _is_safe(features: Features, part: Expr) -> bool:
    code = encode(part, features.names)
    return enclose(code, stretched(features.box, features.origins, features.rows), np.empty((len(code), 3)))


class Library:
    def __init__(self, exchange: Exchange) -> None:
        self.exchange, self.tasks, self.tuning = exchange, exchange.tasks, exchange.tuning
        self.shelves: dict[int, tuple[Fitted, list[Expr]]] = {}  # by donor
        self.reviewed: dict[int, tuple[int, int]] = {}  # by receiver: its work, and the tasks solved, then
        self.lenders: dict[tuple[int, Expr], int] = {}  # by receiver and part, as are the next two
        self.tried_at: dict[tuple[int, Expr], int] = {}
        self.trials: Counter[tuple[int, Expr]] = Counter()

    def parts_from(self, donor: int) -> list[Expr]:
        """What the donor's best formula has to lend, in the user's names."""
        task = self.tasks[donor]
        fitted = task.best_fit
        if fitted.error > self.tuning.noisiest_donor * task.objective.constant.error:
            return []
        if donor not in self.shelves or self.shelves[donor][0] is not fitted:
            # Rounded as the donor will print it, a part can be shown once for both.
            plain = round_constants(task.objective.tidy_problem, fitted)
            parts = parts_of(task.features.in_user_names(plain.expr))
            parts = [min(part, task.refitter.tidy(call(NEG, part)), key=size) for part in parts]
            is_trusted = task.exact or len(fitted.slots) <= self.tuning.few_constants
            self.shelves[donor] = fitted, [part for part in parts if is_trusted or not has_odd_number(part)]
        return self.shelves[donor][1]

    def offers(self, receiver: int, rng: np.random.Generator) -> Iterator[tuple[Expr, int]]:
        """Parts in the receiver's names, each donor's best in turn. Exact donors are two turns ahead."""
        features, turns = self.tasks[receiver].features.base, []
        exact = [number for number, task in enumerate(self.tasks) if task.exact and number != receiver]
        exact = rng.permutation(exact)[: self.tuning.most_parts].tolist()
        exact.sort(key=lambda donor: -self.exchange.help[receiver, donor])
        for donor in dict.fromkeys(
            [*exact, *self.exchange.draw_donors(receiver, self.tuning.donors_for_parts, rng)]
        ):
            theirs = self.tasks[donor].features.base
            inputs = [Symbol(features.inputs[j]) for j in match_inputs(theirs, features)]
            names = dict(zip(theirs.inputs, inputs, strict=True))
            for rank, part in enumerate(self.parts_from(donor)):
                turns.append((max(rank - 2 * (donor in exact), -1), rank, substitute(part, names), donor))
        return ((part, donor) for *_, part, donor in sorted(turns, key=lambda turn: turn[:2]))

    def in_use(self, receiver: int) -> list[Expr]:
        task = self.tasks[receiver]
        return [part for name, part in task.features.parts.items() if name in symbols(task.best_fit.expr)]

    def credit(self, receiver: int, help_received: Floats) -> None:
        for part in self.in_use(receiver):
            help_received[receiver, self.lenders[receiver, part]] += self.tuning.part_credit

    def review(self, receiver: int, rng: np.random.Generator) -> None:
        """Swap unused parts for untried ones: ever more rarely, but soon after another task is solved."""
        task = self.tasks[receiver]
        if (
            not self.exchange.enabled
            or not self.tuning.subexpressions
            or task.checker
            or task.is_finished
            or task.spent < self.tuning.first_loan
        ):
            return
        solved = sum(other.exact is not None for other in self.tasks)
        reviewed_at, solved_then = self.reviewed.get(receiver, (0, 0))
        wait = min(reviewed_at * (0.15 if solved > solved_then else 1.0), self.tuning.longest_wait)
        if task.spent >= reviewed_at + max(wait, self.tuning.first_loan / 2):
            self.reviewed[receiver] = task.spent, solved
            self.credit(receiver, self.exchange.help)
            parts = self.next_parts(receiver, rng, counts_as_trial=solved == solved_then)
            if set(parts) != set(task.features.parts.values()):
                task.borrow(tuple(parts))

    def next_parts(self, receiver: int, rng: np.random.Generator, counts_as_trial: bool) -> list[Expr]:
        task = self.tasks[receiver]
        features, parts, rows = task.features, self.in_use(receiver), len(task.portfolio.working.target)
        sampled = features.columns[:, features.order[:rows]]
        known = np.vstack(
            [features.base.sample(rows)[:, :rows], *(features.value_of(part, sampled) for part in parts)]
        )
        room = len(parts) + self.tuning.most_parts if len(parts) < self.tuning.most_parts else 0
        for part, donor in self.offers(receiver, rng):
            key = receiver, part
            is_due = (
                part in features.parts.values()
                or self.tuning.retry_growth * self.tried_at.get(key, 0) < task.spent
            )
            is_wanted = len(parts) < room and is_due and self.trials[key] < self.tuning.most_trials
            # As an input, a part's poles are hidden, so only an exact formula can vouch for one.
            is_wanted = is_wanted and (self.tasks[donor].exact is not None or _is_safe(features.base, part))
            if is_wanted and (line := _novel(features, part, known)) is not None:
                parts.append(part)
                known = np.vstack([known, line])
                self.lenders[key], self.tried_at[key] = donor, task.spent
                self.trials[key] += counts_as_trial
        return parts

    def help_by_dataset(self, datasets: int) -> Floats:
        """[receiver, donor]: the logs of the errors that gifts removed, and a credit for parts in use."""
        by_task, by_dataset = self.exchange.help.copy(), np.zeros((datasets, datasets))
        for receiver in range(len(self.tasks)):
            self.credit(receiver, by_task)
        sources = [task.source for task in self.tasks]
        np.add.at(by_dataset, np.ix_(sources, sources), by_task)
        np.fill_diagonal(by_dataset, 0.0)
        return by_dataset
