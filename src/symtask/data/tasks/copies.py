"""Rows that are copies of each other."""

from dataclasses import replace

import numpy as np
import pandas as pd

from symtask.arrays import Floats, Integers
from symtask.data.tasks.dataset import Dataset

# Copies are no accident if there are this share as many targets as distinct rows, or as many inputs.
VARIED = 2 / 3


def distinct_rows(lines: Floats) -> tuple[Integers, Integers]:
    """The first row of each kind, and each row's kind. `lines` is (columns, rows)."""
    hashes = pd.util.hash_pandas_object(pd.DataFrame(lines.T + 0.0), index=False).to_numpy()
    _, firsts, kinds = np.unique(hashes, return_index=True, return_inverse=True)
    return firsts, kinds


def with_copies_counted_once(dataset: Dataset) -> Dataset:
    """A formula that meets a row's noise meets its copies' too, so they are no further evidence for it.

    That is not so for classes, or a target of a few values, whose rows agree by chance.
    """
    if dataset.classes or (targets := len(pd.unique(dataset.target))) == dataset.rows:
        return dataset
    rows = len(distinct_rows(np.vstack([dataset.columns, dataset.target]))[0])
    if rows == dataset.rows and dataset.multiplicity == 1:
        return dataset
    is_varied = max(targets, len(distinct_rows(dataset.columns)[0])) >= VARIED * rows
    return replace(dataset, multiplicity=max(rows, 2) / dataset.rows) if is_varied else dataset
