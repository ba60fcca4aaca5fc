"""Who searches what: a term search for each task or class, and a law search for each family."""

from collections.abc import Sequence

import numpy as np

from symtask.algorithms.cooperative.laws.family import Family
from symtask.algorithms.cooperative.laws.search import LawSearch
from symtask.algorithms.cooperative.laws.standard import StandardSearch
from symtask.algorithms.cooperative.objective import Objective
from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.cooperative.terms.task_search import TaskSearch
from symtask.algorithms.cooperative.transfer.exchange import Exchange
from symtask.algorithms.cooperative.transfer.library import Library
from symtask.algorithms.cooperative.tuning import Tuning
from symtask.algorithms.protocol import Settings
from symtask.arrays import Integers
from symtask.data.tasks.dataset import Dataset
from symtask.fitting.gross_errors.outliers import relatives_in


def _families(datasets: Sequence[Dataset], settings: Settings) -> list[list[int]]:
    """The sets of tasks that get a law search."""
    families: dict[object, list[int]] = {}
    for number, dataset in enumerate(datasets):
        key = {"auto": dataset.family, "law": dataset.inputs}.get(settings.share, number)
        if not dataset.classes and (settings.form or not dataset.auxiliary):
            families.setdefault(key, []).append(number)
    return [numbers for numbers in families.values() if len(numbers) > 1 or settings.form]


def _labels(classes: int) -> Sequence[int | None]:
    """The classes that get a search of their own."""
    return [None] if not classes else [1] if classes == 2 else range(classes)


class SearchState:
    def __init__(self, datasets: Sequence[Dataset], settings: Settings, tuning: Tuning) -> None:
        self.datasets, self.max_size, rules = datasets, settings.max_size, Rules.of(settings, tuning)
        relatives = relatives_in(datasets)
        # A task of several classes has a search for each, so searches and datasets are numbered apart.
        self.tasks = [
            TaskSearch(
                source,
                Objective.of(dataset, relatives[source], settings.loss, label),
                rules,
                rules.checker([dataset]),
            )
            for source, dataset in enumerate(() if settings.form else datasets)
            for label in _labels(len(dataset.classes))
        ]
        self.searches_of: dict[int, list[TaskSearch]] = {}
        for task in self.tasks:
            self.searches_of.setdefault(task.source, []).append(task)
        self.exchange = Exchange(self.tasks, tuning, enabled=settings.share != "none")
        self.library = Library(self.exchange)
        self.laws: dict[LawSearch, list[int]] = {}
        for numbers in _families(datasets, settings):
            family = Family([datasets[number] for number in numbers], settings.form, settings.loss, rules)
            if settings.form or (family.symbols and np.ptp(family.target) > 0):
                own = [task for number in numbers for task in self.searches_of.get(number, ())]
                self.laws[LawSearch(family, own, settings, rules)] = numbers
        self.law_of = {number: search for search, numbers in self.laws.items() for number in numbers}
        lone = [task.source for task in self.tasks if not task.objective.classifies]
        lone = [number for number in lone if number not in self.law_of]
        self.lone = lone if len(lone) <= tuning.most_lone_tasks else []  # these get standard forms and rivals
        sets = [*map(tuple, self.laws.values()), *((number,) for number in self.lone)]
        self.standard = {
            numbers: StandardSearch([datasets[number] for number in numbers], settings.loss, rules)
            for numbers in (sets if tuning.standard_forms and not settings.form else ())
        }

    def outliers(self, numbers: Sequence[int]) -> list[Integers]:
        """Those of a family's tasks, or of a lone one."""
        law = self.law_of.get(numbers[0])
        return law.family.outliers if law else [self.searches_of[numbers[0]][0].objective.outliers]

    def is_exact(self, numbers: Sequence[int]) -> bool:
        law = self.law_of.get(numbers[0])
        return law.root.is_exact if law else self.searches_of[numbers[0]][0].is_finished

    def active_tasks(self) -> list[int]:
        settled = {search for search in self.laws if search.settles_everything}
        active = [
            number
            for number, task in enumerate(self.tasks)
            if task.active and self.law_of.get(task.source) not in settled
        ]
        main = {number for number in active if not self.datasets[self.tasks[number].source].auxiliary}
        return [number for number in active if number in main or (main and self.exchange.still_helps(number))]
