"""Tasks that may share a law, with their rows in common terms."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from symtask.algorithms.cooperative.features import Features, Inputs
from symtask.algorithms.cooperative.laws.annealing.draft import Draft
from symtask.algorithms.cooperative.laws.annealing.fitting import MOST_CONSTANTS
from symtask.algorithms.cooperative.laws.annealing.penalties import Outlook
from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.cooperative.selection.novelty import is_curve
from symtask.algorithms.cooperative.variation.postfix_buffer import CAPACITY
from symtask.algorithms.protocol import Form
from symtask.arrays import Flags, Floats, Integers
from symtask.data.tasks.dataset import Dataset
from symtask.expressions.lanes import WIDTH, lay_out
from symtask.expressions.tree import Symbol, symbols
from symtask.fitting.extrapolation import FAR_BEYOND
from symtask.fitting.mixed import ALWAYS_COMMON, ALWAYS_OWN, UNDECIDED
from symtask.fitting.pooled import Part, Pool, PooledFit
from symtask.fitting.problem import root_mean_square

MOST_STRETCHED_INPUTS = 3


class Family:
    """Tasks are numbered by their place in `datasets`."""

    def __init__(
        self, datasets: Sequence[Dataset], form: Form | None, loss: str, rules: Rules | None = None
    ) -> None:
        """`rules` are those of a search that writes the form."""
        self.datasets, self.form, self.loss, self.rules = datasets, form, loss, rules
        self.is_curve = rules is not None and not form and is_curve(datasets, rules)
        self.target = np.concatenate([dataset.target for dataset in datasets])
        columns = np.hstack([dataset.columns for dataset in datasets])
        joined = Dataset(
            datasets[0].family, datasets[0].inputs, columns, self.target, np.ones(len(self.target))
        )
        self.outliers = [np.zeros(0, np.int64)] * len(datasets)
        self.features = Features(Inputs.of(joined, keep=symbols(form.expr) if form else ()))
        self.symbols = [Symbol(name) for name in self.features.names]
        taken = () if form is None else (*joined.inputs, *form.holes)
        self.named = [name for name in symbols(form.expr) if name not in taken] if form else []

    def bounds(self, count: int) -> Floats:
        given = [self.form.bounds.get(name, (-np.inf, np.inf)) for name in self.named] if self.form else []
        return np.array(given + [(-np.inf, np.inf)] * (count - len(given)), float).reshape(count, 2)

    def choices(self, count: int = MOST_CONSTANTS) -> Integers:
        choices = np.full(count, UNDECIDED)
        for j, name in enumerate(self.named):
            if self.form and name in self.form.common | self.form.per_task:
                choices[j] = ALWAYS_COMMON if name in self.form.common else ALWAYS_OWN
        return choices

    def part(self, task: int, most_rows: int | None = None) -> Part:
        dataset = self.datasets[task]
        rows = np.delete(np.arange(dataset.rows), self.outliers[task])
        if most_rows is not None and len(rows) > most_rows:
            rows = rows[np.random.default_rng(task).choice(len(rows), most_rows, replace=False)]
        return self.part_of(task, rows)

    def part_of(self, task: int, rows: Integers) -> Part:
        dataset = self.datasets[task]
        weights = dataset.importance[rows]
        weights = weights * (dataset.multiplicity / weights.mean())
        return Part(
            self.features.of(dataset.columns[:, rows]), dataset.target[rows], weights, self.levels[task]
        )

    @cached_property
    def levels(self) -> list[float]:
        """How noisy the weights make each task beside the others. Only groups' weights are in one unit."""
        if not self.datasets[0].grouped:
            return [1.0] * len(self.datasets)
        deviations = [
            (1.0 if each.sigma is None else each.sigma) / np.sqrt(each.weights) for each in self.datasets
        ]
        levels = np.array([each.min() / root_mean_square(each.min() / each) for each in deviations])
        return list((levels / root_mean_square(levels)).tolist())

    def kept(self, task: int) -> Dataset:
        return self.datasets[task].without(self.outliers[task])

    def set_aside(self, outliers: list[Integers]) -> None:
        self.outliers = outliers
        self.parts = [self.part(task) for task in range(len(self.datasets))]

    @cached_property
    def parts(self) -> list[Part]:
        return [self.part(task) for task in range(len(self.datasets))]

    @cached_property
    def boxes(self) -> Floats:
        return np.array(
            [[part.columns.min(axis=1), part.columns.max(axis=1)] for part in self.parts]
        ).mT.copy()

    @cached_property
    def group_constant(self) -> Flags:
        """Which features have one value in each task."""
        return np.asarray(np.all(self.boxes[:, :, 0] == self.boxes[:, :, 1], axis=0))

    @cached_property
    def _beyond(self) -> tuple[Floats, Floats]:
        """The ranges stretched upwards, and rows along which one input at a time runs through them."""
        features = self.features
        middle, box, lines = np.median(features.values(features.order), axis=1), features.box.copy(), []
        stretched = np.unique(features.sources[~self.group_constant])
        for source in stretched if len(stretched) <= MOST_STRETCHED_INPUTS else ():
            twins = features.sources == source
            reach = np.ptp(features.box[twins], axis=1)
            line = np.repeat(middle[:, None], WIDTH, axis=1)
            line[twins] = features.box[twins, 1:] + reach[:, None] * np.linspace(-0.02, 1.0, WIDTH)
            box[twins, 1] += reach
            lines.append(line)
        return box, lay_out(np.hstack([*lines, np.repeat(middle[:, None], WIDTH * (not lines), axis=1)]))

    def outlook(self, members: Sequence[int]) -> Outlook:
        box, beyond = self._beyond
        low, high = (
            min(part.target.min() for part in self.parts),
            max(part.target.max() for part in self.parts),
        )
        far = FAR_BEYOND * max(-low, high)
        # A target that stays on one side of zero, noise aside, is expected to go on doing so.
        limits = [0.0 if low > -0.05 * high else -far, 0.0 if high < -0.05 * low else far]
        wave = max(0.8 * np.median([len(self.parts[task].target) for task in members]), 2.0)
        boxes = np.concatenate([self.boxes[list(members)], box[None]])
        if self.form and not self.form.holes:
            boxes = boxes[:0]
        return Outlook(
            boxes, beyond, np.array([*limits, wave]), np.zeros((CAPACITY, 3)), np.zeros(beyond.shape[1])
        )

    def start(self, draft: Draft, members: Sequence[int], pool: Pool) -> PooledFit:
        count = len(draft.means)
        return PooledFit.start(
            pool, draft.code, draft.table(members), draft.own, self.bounds(count), self.choices(count)
        )

    def restarted(self, fitted: PooledFit, pool: Pool) -> PooledFit:
        """The same law and constants, on other rows or weights of the same tasks."""
        bounds, choices = self.bounds(fitted.count), fitted.mixed.choices
        return PooledFit.start(pool, fitted.code, fitted.values, fitted.own, bounds, choices)
