"""A file's table, and its columns as values or labels."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from symtask.data.files.workbooks import UNCALCULATED
from symtask.data.tables.cells import place, read_column
from symtask.data.tables.dates import MINUTES_FIRST
from symtask.data.tables.notation import TEXT, Notation, Style
from symtask.data.tables.table import column_named, folded
from symtask.errors import InputError


@dataclass(frozen=True)
class Sheet:
    cells: pd.DataFrame  # every row under the header, as written
    data: pd.DataFrame  # the same, less any units, summaries, notes and other blocks
    notation: Notation
    positions: Mapping[str, int]  # of the columns in the file
    separator: str | None = None
    encoding: str | None = None  # unless it is UTF-8, or was stated
    repeated: Collection[str] = ()  # folded headings of several columns, of which `data` has only one
    stored: Any = None  # a Parquet file's Arrow table
    description: str = ""
    trained: Mapping[str, Style] = field(default_factory=dict)  # the columns that a model reads as values

    def name_of(self, column: str, taken: Collection[str] = ()) -> str:
        """The file's own spelling."""
        try:
            return column_named(column.strip(), list(self.data.columns), taken)
        except InputError as error:
            if column.isascii() or self.separator is None:
                raise
            hint = f"The file was read as {self.encoding}" if self.encoding else "If the names look garbled"
            raise InputError(f"{error} ({hint}; --encoding sets another.)") from None

    def read(self, column: str) -> tuple[pd.Series, Style]:
        notation, style = self.notation, self.trained.get(column, Style())
        above = int(self.cells.index.searchsorted(self.data.index[0]))  # rows such as units
        if above and any(MINUTES_FIRST.search(str(unit)) for unit in self.cells[column].iloc[:above].tail(3)):
            style = style._replace(dates="ms")
        # Such a file is not written as the one in training was.
        if (style.decimal, self.separator) in ((",", ","), (".", ";")) and self.data.shape[1] > 1:
            notation, style = replace(notation, points_are_decimal=False), style._replace(decimal=None)
        return read_column(column, self._given(column), replace(notation, trained=style))

    def typed(self, column: str) -> pd.Series:
        return self.read(column)[0]

    def labels(self, column: str) -> pd.Series:
        """As written, except that a label such as 0,5 is 0.5 in a file of decimal commas."""
        cells = self._given(column)
        if self.notation.mark != "," or cells.dtype != TEXT:
            return cells
        return cells.str.replace(r"^([+-]?[0-9]+),([0-9]+)$", r"\1.\2", regex=True)

    def _given(self, column: str) -> pd.Series:
        cells = self.data[column]
        if folded(column) in self.repeated:
            raise InputError(
                f"Several columns are called {column!r}; give each its own name, pick one with --columns, "
                "or, if fit needs none of them, pass --ignore with it."
            )
        if column in self.compound:
            raise InputError(f"Column {column!r} holds lists, records or bytes; pass --ignore with it.")
        if cells.dtype == object and (empty := cells.isin([UNCALCULATED])).any():
            raise InputError(
                f"The formula in {place(cells, int(empty.argmax()))} of column {column!r} "
                "was never calculated; open the workbook in a spreadsheet program and save it."
            )
        return self.notation.without_stated_gaps(cells)

    @property
    def compound(self) -> list[str]:
        """The columns that only Parquet can hold."""
        fields = () if self.stored is None else self.stored.schema
        return [each.name for each in fields if each.type.num_fields or "binary" in str(each.type)]
