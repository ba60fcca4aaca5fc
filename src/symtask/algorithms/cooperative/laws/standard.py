"""The standard forms compete with what the search writes: all on one input, and a power law on a few."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.features import origin_of
from symtask.algorithms.cooperative.laws.annealing.draft import Draft
from symtask.algorithms.cooperative.laws.candidate import Candidate, fit_draft, pool_of, with_best_noise
from symtask.algorithms.cooperative.laws.family import Family
from symtask.algorithms.cooperative.laws.forms.starts import StartSearch
from symtask.algorithms.cooperative.laws.template import form_draft
from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.cooperative.selection.novelty import varying_inputs
from symtask.algorithms.protocol import Form
from symtask.arrays import Integers
from symtask.catalogue.forms import standard_forms
from symtask.data.tasks.dataset import Dataset
from symtask.expressions.operators import SUB
from symtask.expressions.tree import Expr, Number, Symbol, call, size, symbols

# All forms are tried on a few tasks, the best of those on many, and the best of those on all.
SCREENED_TASKS, SCREENED_ROWS, SAMPLED_TASKS, SAMPLED_ROWS = 3, 120, 10, 500
SEMIFINALISTS, FINALISTS, MANY_ROWS = 7, 3, 10_000
MOST_FACTORS = 6


class Trial(NamedTuple):
    nats: float
    form: Form
    draft: Draft | None


def _range_of(datasets: Sequence[Dataset], name: str) -> tuple[float, float]:
    j = datasets[0].inputs.index(name)
    return min(each.columns[j].min() for each in datasets), max(each.columns[j].max() for each in datasets)


def _is_shown(law: Candidate) -> bool:
    standard, typical = standard_forms()[str(law.name)], np.median(law.fitted.values[:-1], axis=0)
    name = next(name for name in symbols(law.form()) if name in law.family.features.inputs)
    return law.nats < math.inf and standard.suits(*_range_of(law.family.datasets, name), typical.tolist())


@dataclass(frozen=True)
class StandardJob:
    """One form on samples of some tasks' rows, which it carries."""

    form: Form
    samples: dict[int, Dataset]  # by their place in the family
    loss: str
    hurried: bool

    @np.errstate(all="ignore")
    def __call__(self, datasets: Sequence[Dataset] = ()) -> Trial:
        family, members = Family(list(self.samples.values()), self.form, self.loss), range(len(self.samples))
        pool, count = pool_of(family, members), len(family.named)
        starts = StartSearch(form_draft(family).code, pool, family.bounds(count), hurried=self.hurried)
        fits = [fit_draft(family, each, members, pool, 2) for each in starts.run(family.choices(count))]
        best = min(fits, key=lambda law: law.nats, default=None)
        if best is None or best.nats == math.inf or not _is_shown(best := with_best_noise(best)):
            return Trial(math.inf, self.form, None)
        draft = replace(best.draft, values=dict(zip(self.samples, best.draft.values.values(), strict=True)))
        return Trial(best.nats, self.form, draft)


def _forms_for(datasets: Sequence[Dataset], rules: Rules) -> Iterator[Form]:
    names = [datasets[0].inputs[j] for j in varying_inputs(datasets)] if rules.has_standard_forms else []
    if not 0 < len(names) <= MOST_FACTORS:
        return
    taken = [*datasets[0].inputs, *map(str, (datasets[0].label or ())[:1])]
    ranges = [_range_of(datasets, name) for name in names]
    origin = max(origin_of(*ranges[0]), 0.0)
    are_factors = all(low > 0 for low, _ in ranges)
    for standard in standard_forms().values():
        is_possible = standard.suits(*ranges[0]) if len(names) == 1 else standard.factor and are_factors
        if is_possible and not standard.by_name_only:
            arguments: list[Expr] = list(map(Symbol, names))
            if origin and standard.from_start:
                arguments[0] = call(SUB, arguments[0], Number(origin))
            expr, bounds = standard.applied(arguments, taken)
            if size(expr) <= rules.max_size:
                yield Form(expr, bounds=bounds, name=standard.name)


class StandardSearch:
    """Two rounds of jobs, each in one epoch. Their seeds are fixed, so every search finds the same fits."""

    def __init__(self, datasets: Sequence[Dataset], loss: str, rules: Rules) -> None:
        self.datasets, self.loss, self.rules = datasets, loss, rules
        self.is_screened = False
        self.trials: list[Trial] = []

    @cached_property
    def waiting(self) -> list[Form]:
        """The forms for the next round. A search that ends before the first need not parse any."""
        return list(_forms_for(self.datasets, self.rules))

    def jobs(self, outliers: Sequence[Integers]) -> list[StandardJob]:
        rng = np.random.default_rng(0)
        tasks = rng.permutation(len(self.datasets))[:SAMPLED_TASKS].tolist()
        if not self.is_screened:
            tasks = sorted(tasks, key=lambda task: -self.datasets[task].rows)[:SCREENED_TASKS]
        most = max((SAMPLED_ROWS if self.is_screened else SCREENED_ROWS) // len(tasks), 40)
        kept = {task: self.datasets[task].without(outliers[task]) for task in sorted(tasks)}
        samples = {
            task: each.subset(np.sort(rng.permutation(each.rows)[:most])) for task, each in kept.items()
        }
        return [StandardJob(form, samples, self.loss, not self.is_screened) for form in self.waiting]

    def absorb(self, trials: Sequence[Trial]) -> None:
        self.trials = sorted((trial for trial in trials if trial.draft), key=lambda trial: trial.nats)
        self.waiting = [] if self.is_screened else [trial.form for trial in self.trials[:SEMIFINALISTS]]
        self.is_screened = True

    @property
    def finalists(self) -> list[Trial]:
        """Fitting one to all the rows of a large table takes long."""
        return self.trials[: FINALISTS if sum(each.rows for each in self.datasets) < MANY_ROWS else 1]

    def candidates(self, outliers: list[Integers]) -> list[Candidate]:
        """On all the rows but these, the best first."""
        found, everyone = [], range(len(self.datasets))
        for trial in self.finalists:
            assert trial.draft
            family = Family(self.datasets, trial.form, self.loss)
            family.set_aside(outliers)
            # A sample may lack inputs that other tasks vary in, so its code numbers them otherwise.
            draft = replace(trial.draft, code=form_draft(family).code)
            law = fit_draft(family, draft, everyone, pool_of(family, everyone), 3)
            found += [with_best_noise(law)] if law.nats < math.inf else []
        return sorted(filter(_is_shown, found), key=lambda law: law.final_score)
