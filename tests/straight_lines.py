"""A tiny algorithm that keeps tests of the interface fast: least squares on the first 0, 1, 2, ... inputs."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from symtask.algorithms.protocol import Findings, Front
from symtask.expressions.operators import ADD, MUL
from symtask.expressions.program import Program
from symtask.expressions.tree import Number, Symbol, call


def fit_line(dataset, count, target):
    root = np.sqrt(dataset.weights)
    design = np.column_stack([np.ones(dataset.rows), *dataset.columns[:count]])
    intercept, *slopes = np.linalg.lstsq(design * root[:, None], target * root)[0].tolist()
    line = Number(intercept)
    for slope, name in zip(slopes, dataset.inputs, strict=False):
        line = call(ADD, line, call(MUL, Number(slope), Symbol(name)))
    return line


def fit_front(task, link, datasets):
    dataset = datasets[task]
    targets = [dataset.target]
    if dataset.classes and link == "logit":
        first = dataset.target == 0
        targets = [4.0 * (dataset.target == other) - 4.0 * first for other in range(1, len(dataset.classes))]
    counts = range(len(dataset.inputs) + 1)
    programs = [Program(tuple(fit_line(dataset, count, target) for target in targets)) for count in counts]
    return Front(tuple(programs), len(programs) - 1, link)


@dataclass
class StraightLines:
    epochs: int = 1
    link: str = "logit"

    def start(self, datasets, settings):
        return LineRun(self, len(datasets))


class LineRun:
    def __init__(self, algorithm, tasks):
        self.algorithm, self.tasks, self.done = algorithm, tasks, 0

    def plan(self):
        return [partial(fit_front, task, self.algorithm.link) for task in range(self.tasks)]

    def merge(self, outcomes):
        self.fronts, self.done = tuple(outcomes), self.done + 1

    def progress(self):
        return self.done / self.algorithm.epochs

    def finishing_cost(self):
        return 0.0

    def finish(self):
        return Findings(self.fronts, np.eye(self.tasks), {"epoch": list(range(self.done))})
