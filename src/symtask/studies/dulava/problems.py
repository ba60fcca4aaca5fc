"""The thesis's four assignments of three tasks each (chapter 6)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from symtask.arrays import Floats
from symtask.data.tasks.dataset import Dataset

ROWS = {1: 20, 2: 100}  # by the number of inputs


class Problem(NamedTuple):
    law: Callable[..., Floats]
    reach: float = 1.0  # each input lies between -reach and reach
    inputs: tuple[str, ...] = ("x",)


def keijzer(x: Floats) -> Floats:
    return 0.3 * x * np.sin(2 * np.pi * x)


ASSIGNMENTS = {
    "Koza": (
        Problem(lambda x: x**6 - 2 * x**4 + x**2),
        Problem(lambda x: x**5 - 2 * x**3 + x),
        Problem(lambda x: x**4 + x**3 + x**2 + x),
    ),
    "Nguyen": (
        Problem(lambda x: x**3 + x**2 + x),
        Problem(lambda x: x**5 + x**4 + x**3 + x**2 + x),
        Problem(lambda x: x**6 + x**5 + x**4 + x**3 + x**2 + x),
    ),
    "Keijzer": (Problem(keijzer, 1.0), Problem(keijzer, 2.0), Problem(keijzer, 3.0)),
    "Keijzer2": (
        Problem(lambda x, y: x * y + np.sin((x - 1) * (y - 1)), 3.0, ("x", "y")),
        Problem(lambda x, y: x**4 - x**3 + y**2 / 2 - y, 3.0, ("x", "y")),
        Problem(lambda x, y: 6 * np.sin(x) * np.cos(y), 3.0, ("x", "y")),
    ),
}
TASKS = [f"{name}-{number}" for name in ASSIGNMENTS for number in (1, 2, 3)]


def sample(assignment: str, seed: int) -> list[Dataset]:
    """One run's points. Tasks on one domain share them."""
    datasets = []
    for number, (law, reach, inputs) in enumerate(ASSIGNMENTS[assignment], 1):
        columns = np.random.default_rng(seed).uniform(-reach, reach, (len(inputs), ROWS[len(inputs)]))
        weights = np.ones(columns.shape[1])
        datasets.append(Dataset(f"{assignment}-{number}", inputs, columns, law(*columns), weights))
    return datasets
