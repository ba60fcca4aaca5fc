"""Whatever users pass as X, seen as named columns of equal length."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy import pyarrow as pa

from symtask.arrays import Integers
from symtask.data.tables.notation import Style
from symtask.errors import InputError, listed, suggestion

# A one-dimensional NumPy array or a pandas Series.
type Cells = Any


class Source(NamedTuple):
    """What is known of a table that is part of a file."""

    layout: tuple[str, ...]  # the file's columns from A on, with "" for one that is not in the table
    styles: Mapping[str, Style]
    kept: Collection[str]  # inputs that the user asked for, whatever they look like


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, Cells]
    rows: int
    named: bool  # otherwise the columns are called x0, x1, ...
    source: Source | None = None

    def subset(self, rows: Integers) -> Table:
        columns = {name: take(cells, rows) for name, cells in self.columns.items()}
        return replace(self, columns=columns, rows=len(rows))


class _FrameColumns(Mapping[str, Cells]):
    """Taking a column from a frame costs as much as predicting a row, so it waits until one is needed."""

    def __init__(self, frame: pd.DataFrame, labels: Mapping[str, Any]) -> None:
        self.frame, self.labels = frame, labels

    def __getitem__(self, name: str) -> Cells:
        return _plain_series(self.frame[self.labels[name]])

    def __contains__(self, name: object) -> bool:
        return name in self.labels

    def __iter__(self) -> Iterator[str]:
        return iter(self.labels)

    def __len__(self) -> int:
        return len(self.labels)


def take(cells: Cells, rows: Integers) -> Cells:
    return cells.iloc[rows] if isinstance(cells, pd.Series) else cells[rows]


def has_names(X: Any) -> bool:
    if hasattr(type(X), "collect"):
        raise InputError(f"A {type(X).__name__} holds no rows yet; call its collect() first.")
    return (isinstance(X, Mapping) and not hasattr(X, "toarray")) or hasattr(X, "columns")


def as_table(X: Any) -> Table:
    """From a pandas, Polars or Arrow table, a mapping of names to columns, a Series or an array."""
    if isinstance(X, Table):
        return X
    if isinstance(X, pd.Series):
        X = X.to_frame()
    if isinstance(X, pd.DataFrame):
        named = not X.columns.equals(pd.RangeIndex(X.shape[1])) if X.columns.dtype.kind == "i" else True
        labels = X.columns.tolist()
        by_name = _table(zip(labels, labels, strict=True), len(X), named).columns
        is_plain = all(isinstance(label, str) for label in labels)
        if is_plain:
            return Table(_FrameColumns(X, by_name), len(X), named)
        return _table(((label, _plain_series(cells)) for label, cells in X.items()), len(X), named)
    if has_names(X):
        names = X.column_names if hasattr(X, "column_names") else getattr(X, "columns", X)
        if len(set(names)) < len(names):
            _table(zip(names, names, strict=True), 0, True)
        columns = [(name, as_cells(X[name], f"Column {name!r}")) for name in names]
        lengths = sorted({len(cells) for _, cells in columns}) or [0]
        if len(lengths) > 1:
            raise InputError(f"The columns differ in length, from {lengths[0]} to {lengths[-1]} rows.")
        return _table(columns, lengths[0], True)
    array = _array(X, "X")
    if array.ndim not in (1, 2):
        raise InputError(f"X must be a dense table of rows and columns, not of {array.ndim} dimensions.")
    return _table(enumerate([array] if array.ndim == 1 else array.T), len(array), False)


def as_cells(values: Any, what: str) -> Cells:
    if isinstance(values, pd.Series | pd.Categorical):
        return _plain_series(pd.Series(values))
    if not has_names(values) and hasattr(values, "is_null"):  # Polars or Arrow, which NumPy would flatten
        return _from_arrow(values)
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        return values.iloc[:, 0]
    array = np.atleast_1d(_array(values, what))
    if array.shape[1:] not in ((), (1,)):
        raise InputError(f"{what} must be one column, but its shape is {array.shape}.")
    return array.reshape(-1)


def _from_arrow(values: Any) -> Cells:
    column = values.to_arrow() if hasattr(values, "to_arrow") else values
    if pa.types.is_floating(column.type) or (pa.types.is_integer(column.type) and not column.null_count):
        return np.asarray(column)
    if pa.types.is_dictionary(column.type):  # older releases cannot convert Polars' unsigned indices
        column = column.cast(pa.dictionary(pa.int32(), column.type.value_type))
    return column.to_pandas(integer_object_nulls=True)


def _plain_series(cells: pd.Series) -> pd.Series:
    """An Arrow dictionary is what pandas calls a category."""
    if isinstance(cells.dtype, pd.ArrowDtype) and hasattr(cells.dtype.pyarrow_dtype, "value_type"):
        return pd.Series(_from_arrow(cells.array.__arrow_array__()).array, cells.index, name=cells.name)
    return cells


def _array(values: Any, what: str) -> Any:
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data)
    try:
        array = np.asarray(values)
        # NumPy would turn the 1 of [1, "a"] into text.
        return np.asarray(values, object) if array.dtype.kind == "U" and array is not values else array
    except ValueError:
        raise InputError(f"{what} has rows of different lengths.") from None


def _table(columns: Iterable[tuple[Any, Cells]], rows: int, named: bool) -> Table:
    pairs = [(str(name).strip() if named else f"x{name}", cells) for name, cells in columns]
    if len(dict(pairs)) < len(pairs):
        [(name, count)] = Counter(name for name, _ in pairs).most_common(1)
        raise InputError(f"{count} columns are called {name!r}; give each its own name.")
    return Table(dict(pairs), rows, named)


def folded(name: str) -> str:
    """The same for names that differ only in letter case, spacing or what cannot be seen."""
    visible = re.sub("[\u200b\u2060\ufeff]", "", unicodedata.normalize("NFC", name))
    return " ".join(visible.split()).casefold()


def column_named(name: str, names: Collection[str], taken: Collection[str] = ()) -> str:
    """The one of `names` that is meant, letter case and spaces aside. Those `taken` mean only themselves."""
    if name in names:
        return name
    free = [other for other in names if other not in taken]
    matches = [other for other in free if folded(other) == folded(name)]
    rivals = [
        other for other in taken if other not in names and other != name and folded(other) == folded(name)
    ]
    if len(matches) != 1 or rivals:
        ending = suggestion(name, free)
        ending = ending if ending.endswith("?") else f"; the columns are {listed(names, 24)}."
        raise InputError(f"There is no column {name!r}{ending}")
    return matches[0]
