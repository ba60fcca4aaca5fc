"""From a user's file to a table: CSV and its relatives, workbooks and Parquet."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from symtask.errors import InputError, counted, listed, suggestion, warn
from symtask.files.disk import STANDARD_STREAM, read_bytes
from symtask.files.grids import SEPARATORS, Grid, parquet_cells, text_grid, workbook_grids
from symtask.files.layout import find_header, other_rows, table_below
from symtask.tasks.cells import typed
from symtask.tasks.notation import TEXT, Notation, usual_decimal
from symtask.tasks.table import as_table, folded

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Reading:
    """What the user has said about their files."""

    sheet: str | None
    encoding: str | None
    notation: Notation


@dataclass(frozen=True)
class Sheet:
    cells: pd.DataFrame  # every row under the header, as written
    data: pd.DataFrame  # the same, less any units, totals and notes
    notation: Notation
    separator: str | None
    description: str

    def typed(self, column: str) -> pd.Series:
        values: pd.Series = typed(column, self.notation.without_stated_gaps(self.data[column]), self.notation)
        return values

    def labels(self, column: str) -> pd.Series:
        """As written, except that a label such as 0,5 is 0.5 in a file of decimal commas."""
        cells = self.notation.without_stated_gaps(self.data[column])
        if (self.notation.decimal or self.notation.usual_decimal) != "," or cells.dtype != TEXT:
            return cells
        return cells.str.replace(r"^([+-]?[0-9]+),([0-9]+)$", r"\1.\2", regex=True)


def read_sheet(path: Path, wanted: Collection[str], reading: Reading) -> Sheet:
    """`wanted` are names that the header is expected to have, which tell it from a title."""
    content = read_bytes(path)
    name = "standard input" if path == STANDARD_STREAM else repr(str(path))
    try:
        cells, separator, details = _table(content, wanted, reading)
    except InputError as error:
        raise InputError(f"Cannot read {name}: {str(error).rstrip('.')}.".replace("?.", "?")) from None
    data = cells
    for kind, rows in other_rows(cells).items() if not content.startswith(b"PAR1") else ():
        warn(f"Left out row{'s' * (len(rows) > 1)} {listed(rows)} of {name} as {kind}.")
        data = data.drop(rows)
    if data.empty:
        raise InputError(f"Cannot read {name}: it has a header but no rows.")
    sample = data.iloc[:: 1 + len(data) // _SAMPLE_ROWS]
    notation = replace(
        reading.notation,
        usual_decimal=usual_decimal(sample),
        points_are_decimal=separator not in (";", None),
    )
    if (notation.decimal or notation.usual_decimal) == ",":
        details.append("decimal commas")
    size = f"{counted(len(data), 'row')}, {counted(data.shape[1], 'column')}"
    return Sheet(cells, data, notation, separator, f"Read {name}: {', '.join([size, *details])}.")


def _table(
    content: bytes, wanted: Collection[str], reading: Reading
) -> tuple[pd.DataFrame, str | None, list[str]]:
    """The cells under their names, the separator of a text file, and what was found out on the way."""
    details = []
    if content.startswith(_WORKBOOK_STARTS):
        grids = workbook_grids(content)
        sheet = _sheet_name(grids, wanted, reading.sheet)
        grid = grids[sheet]
        details.append(f"sheet {sheet!r}")
    elif reading.sheet is not None:
        raise InputError("it is not a workbook, so --sheet does not apply")
    elif content.startswith(b"PAR1"):
        return _distinctly_named(parquet_cells(content)), None, details
    else:
        grid = text_grid(content, reading.encoding)
    row = find_header(grid, wanted).row
    cells = _distinctly_named(table_below(grid, row))
    if grid.separator and grid.separator != "," and cells.shape[1] > 1:
        details.append(f"separated by {SEPARATORS[grid.separator]}")
    if row > 1:
        details.append(f"header in row {row}")
    return cells, grid.separator if cells.shape[1] > 1 or not grid.separator else ",", details


def _distinctly_named(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.set_axis(list(as_table(cells).columns), axis=1)


def _sheet_name(grids: dict[str, Grid], wanted: Collection[str], asked: str | None) -> str:
    if not grids:
        raise InputError("it is empty")
    if asked is not None:
        names = [name for name in grids if folded(name) == folded(asked)]
        if not names:
            raise InputError(f"it has no sheet {asked!r} with data{suggestion(asked, grids)}")
        return names[0]
    fits = {name: find_header(grid, wanted).wanted_names for name, grid in grids.items()}
    best = [name for name in grids if fits[name] == max(fits.values())]
    if len(best) > 1:
        raise InputError(f"the table could be on the sheets {listed(best)}; pass --sheet with one of them")
    return best[0]
