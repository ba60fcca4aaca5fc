"""The rows on which Kattan's methods pick the tree to return."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from symtask.data.tasks.dataset import Dataset
from symtask.errors import InputError, listed


def held_out(dataset: Dataset, fraction: float, seed: int) -> tuple[Dataset, Dataset]:
    """Training and validation rows. With no row to spare, the training rows serve as both."""
    count = min(round(fraction * dataset.rows), dataset.rows - 1)
    if count == 0:
        return dataset, dataset
    order = np.random.default_rng(seed).permutation(dataset.rows)
    return dataset.subset(order[count:]), dataset.subset(order[:count])


def matching(dataset: Dataset, given: Sequence[Dataset]) -> Dataset:
    """The given rows of the same name, with their inputs in the dataset's order."""
    rows = next((each for each in given if each.name == dataset.name), None)
    if rows is None:
        raise InputError(f"validation has no task called {dataset.name!r}.")
    if missing := [name for name in dataset.inputs if name not in rows.inputs]:
        raise InputError(f"The validation rows of {dataset.name!r} lack the inputs {listed(missing)}.")
    if rows.classes != dataset.classes:
        raise InputError(
            f"The validation rows of {dataset.name!r} must be of the same kind and classes as the task."
        )
    lines = [rows.inputs.index(name) for name in dataset.inputs]
    return replace(rows, inputs=dataset.inputs, columns=rows.columns[lines])
