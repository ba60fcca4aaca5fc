"""What a column's cells hold: numbers or labels."""

from typing import Any

import numpy as np
import pandas as pd

from symtask.arrays import Floats, Integers
from symtask.errors import InputError
from symtask.tasks.table import Cells


def holds_numbers(cells: Cells) -> bool:
    return bool(cells.dtype.kind in "fiub")


def typed(name: str, cells: Cells) -> Cells:
    """The column as numbers if that is what it holds."""
    return cells if holds_numbers(cells) else pd.Series(cells).infer_objects()


def numbers(name: str, cells: Cells) -> Floats:
    """Empty cells become NaN."""
    if not holds_numbers(cells):
        raise InputError(f"Column {name!r} must hold numbers.")
    return cells.to_numpy(np.float64) if isinstance(cells, pd.Series) else np.asarray(cells, np.float64)


def label_text(label: Any) -> str:
    """1.0 and 1 are one label: an empty cell turns a column of integers into floats."""
    whole = isinstance(label, float | np.floating) and float(label).is_integer()
    return str(int(label) if whole else label).strip()


def labels(cells: Cells) -> tuple[Integers, list[Any]]:
    """Each cell's position among the distinct labels (-1 if empty), and those labels in order of appearance."""
    codes, distinct = pd.factorize(pd.Series(cells))
    return codes.astype(np.int64), distinct.tolist()
