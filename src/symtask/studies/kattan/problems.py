"""The paper's five functions (table II), five tables (table III) and three sets of tasks."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from symtask.arrays import Floats
from symtask.data.tasks.dataset import Dataset

FUNCTIONS: dict[str, Callable[[Floats], Floats]] = {
    "F1": lambda x: 0.3 * x * np.sin(2 * np.pi * x),
    "F2": lambda x: 213.80940889 - 213.80940889 * np.exp(-0.54723748542 * x),
    "F3": lambda x: x**3 * np.exp(-x) * np.cos(x) * np.sin(x) * (np.sin(x) ** 2 * np.cos(x) - 1),
    "F4": lambda x: 1.57 + 24.3 * x,
    "F5": lambda x: x**3 + x**2 + x,
}
SETS = {
    "regression": tuple(FUNCTIONS),
    "classification": ("SPECTF", "Fertility", "Blood", "Breast", "Tic-Tac-Toe"),
    "mixed": ("F1", "F2", "F3", "Breast", "Tic-Tac-Toe"),
}
FUNCTION_ROWS = (50, 50, 200)
TABLE_SHARES = (0.40, 0.25)  # for training and validation


class Split(NamedTuple):
    training: Dataset
    validation: Dataset
    testing: Dataset
    seen: Dataset  # the training and validation rows together


def split(task: str, tables: Mapping[str, Dataset], seed: int) -> Split:
    """One run's rows. All the functions are sampled at the same points."""
    generator = np.random.default_rng(seed)
    if task in FUNCTIONS:
        x = generator.random(sum(FUNCTION_ROWS))
        dataset, counts = (
            Dataset(task, ("x",), x[None], FUNCTIONS[task](x), np.ones(len(x))),
            FUNCTION_ROWS[:2],
        )
    else:
        dataset = tables[task]
        counts = round(TABLE_SHARES[0] * dataset.rows), round(TABLE_SHARES[1] * dataset.rows)
    order = generator.permutation(dataset.rows)
    parts = [*np.split(order, np.cumsum(counts)), order[: sum(counts)]]
    return Split(*(dataset.subset(rows) for rows in parts))
