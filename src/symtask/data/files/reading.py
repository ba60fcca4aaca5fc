"""From a user's file to a table: CSV and its relatives, workbooks and Parquet."""

import re
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from symtask.data.files.disk import STANDARD_STREAM, read_bytes
from symtask.data.files.grids import SEPARATORS, Grid, parquet_cells, text_grid
from symtask.data.files.layout import (
    AGAIN,
    UNNAMED,
    Header,
    check_header,
    find_header,
    side_columns,
    table_below,
)
from symtask.data.files.rows import other_rows
from symtask.data.files.shape import spans
from symtask.data.files.sheet import Sheet
from symtask.data.files.workbooks import column_position, workbook_grids
from symtask.data.tables.notation import Notation, usual_decimal
from symtask.data.tables.table import as_table, folded
from symtask.errors import InputError, counted, listed, suggestion, warn

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SAMPLE_ROWS = 1000
_NO_END = sys.maxsize


@dataclass(frozen=True)
class Reading:
    """What the user has said about their files."""

    sheet: str | None
    encoding: str | None
    notation: Notation
    rows: Sequence[tuple[int, int]] = ()  # the first and last of each range
    columns: Mapping[int, str] = field(default_factory=dict)  # names by position


def read_ranges(text: str) -> list[tuple[int, int]]:
    ranges = []
    for item in text.split(","):
        found = re.fullmatch(r"\s*([0-9]{1,12})\s*(-\s*([0-9]{1,12})?\s*)?", item)
        first, last = (int(found[1]), int(found[3] or _NO_END if found[2] else found[1])) if found else (0, 0)
        if not 0 < first <= last:
            raise InputError(f"--rows takes a file's row numbers, as in 5-40,44,50-, not {item.strip()!r}.")
        ranges.append((first, last))
    return sorted(ranges)


def read_positions(text: str) -> dict[int, str]:
    names, position = {}, -1
    for item in text.split(","):
        found = re.fullmatch(r"\s*([^=\s][^=]*?)\s*(?:=\s*(?:([A-Za-z]{1,3})|([1-9][0-9]{0,5}))\s*)?", item)
        if found:
            position = column_position(found[2]) if found[2] else int(found[3] or position + 2) - 1
        if not found or position in names:
            raise InputError(
                f"--columns takes one name for each column, as in time,signal or time=D,signal=5, "
                f"not {item.strip()!r}."
            )
        names[position] = found[1]
    return names


def read_sheet(path: Path, wanted: Collection[str], reading: Reading) -> Sheet:
    """`wanted` are names that the header is expected to have, which tell it from a title."""
    content = read_bytes(path)
    name = "standard input" if path == STANDARD_STREAM else repr(str(path))
    try:
        if reading.sheet is not None and not content.startswith(_WORKBOOK_STARTS):
            raise InputError("it is not a workbook, so --sheet does not apply")
        if content.startswith(b"PAR1"):
            sheet = _parquet_sheet(content, reading)
        else:
            sheet = _grid_sheet(content, name, wanted, reading)
        if sheet.data.empty:
            raise InputError(
                f"it has {'no data in those --rows' if reading.rows else 'a header but no rows'}"
            )
    except InputError as error:
        raise InputError(f"Cannot read {name}: {str(error).rstrip('.')}.".replace("?.", "?")) from None
    size = f"{counted(len(sheet.data), 'row')}, {counted(sheet.data.shape[1], 'column')}"
    mark = ", decimal commas" * (sheet.notation.mark == ",")
    return replace(sheet, description=f"Read {name}: {size}{sheet.description}{mark}.")


def _parquet_sheet(content: bytes, reading: Reading) -> Sheet:
    if reading.columns:
        raise InputError("Parquet names its columns, so --columns does not apply")
    cells, stored = parquet_cells(content)
    cells = cells.set_axis(list(as_table(cells).columns), axis=1)
    data, positions = _picked(cells, reading.rows), {name: k for k, name in enumerate(cells.columns)}
    return Sheet(cells, data, _notation(data, reading, None), positions, stored=stored)


def _grid_sheet(content: bytes, name: str, wanted: Collection[str], reading: Reading) -> Sheet:
    details, first_row = "", reading.rows[0][0] if reading.rows else None
    if content.startswith(_WORKBOOK_STARTS):
        grids = workbook_grids(content)
        page = _sheet_name(grids, wanted, reading.sheet)
        grid, details = grids[page], f", sheet {page!r}"
    else:
        grid = text_grid(content, reading.encoding, first_row or 1)
    if reading.columns:
        if max(reading.columns) >= grid.cells.shape[1]:
            raise InputError(f"it has only {counted(grid.cells.shape[1], 'column')}, too few for --columns")
        header = Header(0, 0, 0, reading.columns)
        cells = table_below(grid._replace(cells=grid.cells[sorted(reading.columns)]), header)
    else:
        # The picked rows may start above the header.
        headers = [find_header(grid, wanted, row) for row in dict.fromkeys([first_row, None])]
        header = max(headers, key=lambda each: each.wanted_names)
        cells = table_below(grid, header)
        check_header(header, cells, wanted)
    separator = "," if grid.separator and cells.shape[1] == 1 else grid.separator
    headings = {k: header.names.get(k, f"{UNNAMED}{k}") for k in map(int, cells.columns)}
    data = _picked(cells, reading.rows)
    if side := [] if reading.columns or data.empty else side_columns(data, header, wanted):
        data = data.drop(columns=side).dropna(how="all")
        warn(f"Left out {listed(headings[k] for k in side)} of {name} as another table.")
    notation, ends = _notation(data, reading, separator), [end for ends in reading.rows for end in ends]
    left_out = other_rows(data, header, notation.mark, ends) if len(data) else {}
    if left_out:
        data = data.drop(np.concatenate(list(left_out.values())))
    data = data[[k for k in data.columns if k in header.names or data[k].notna().any()]]
    _check_widths(grid, data, header)
    for kind, rows in left_out.items():
        warn(f"Left out row{'s' * (len(rows) > 1)} {spans(rows)} of {name} as {kind}.")
    # Of columns that share a heading, the table's last stands for all.
    positions = {headings[k]: int(k) for k in [*cells.columns, *data.columns]}
    names = {k: name if positions[name] == k else f"{name}{AGAIN}{k + 1}" for k, name in headings.items()}
    cells, data = cells.rename(columns=names), data.rename(columns=headings)
    again = data.columns.duplicated("last")
    data, repeated = data.loc[:, ~again], set(map(folded, data.columns[again]))
    details += f", {grid.encoding} text" if grid.encoding else ""
    details += f", separated by {SEPARATORS[separator]}" if separator not in (",", None) else ""
    details += f", header in row {header.row}" if header.row > 1 else ""
    return Sheet(cells, data, notation, positions, separator, grid.encoding, repeated, description=details)


def _picked(cells: pd.DataFrame, ranges: Sequence[tuple[int, int]]) -> pd.DataFrame:
    within = [(first <= cells.index) & (cells.index <= last) for first, last in ranges]
    return cells[np.any(within, axis=0)] if ranges else cells


def _notation(data: pd.DataFrame, reading: Reading, separator: str | None) -> Notation:
    usual = usual_decimal(data.iloc[:: 1 + len(data) // _SAMPLE_ROWS])
    return replace(reading.notation, usual_decimal=usual, points_are_decimal=separator not in (";", None))


def _check_widths(grid: Grid, data: pd.DataFrame, header: Header) -> None:
    """A cell too many, or between spaces one too few, puts the cells after it in the wrong columns."""
    if grid.widths is None or data.empty:
        return
    width = grid.widths[header.row] if header.row else grid.widths[data.index].mode().max()
    long = data.loc[:, data.columns >= width].notna().any(axis=1) & bool(header.row)
    short = (grid.widths[data.index] < width) & (grid.separator == " ")
    if (wrong := long | short).any():
        row = wrong.idxmax()
        fault = "more cells than the header" if long[row] else "too few cells, and spaces do not show a gap"
        advice = f"{'correct it' if long[row] else 'write NA there'}, or pass --rows without it"
        if wrong.mean() > 0.5:  # so it is the header that is wrong
            advice = f"name the columns by position, as in --columns time=A,signal=C --rows {data.index[0]}-"
        raise InputError(f"row {row} has {fault}; {advice}")


def _sheet_name(grids: dict[str, Grid], wanted: Collection[str], asked: str | None) -> str:
    if not grids:
        raise InputError("it is empty")
    if asked is not None:
        if not (names := [name for name in grids if folded(name) == folded(asked)]):
            raise InputError(f"it has no sheet {asked!r} with data{suggestion(asked, grids)}")
        return names[0]
    fits = {name: len(grids) > 1 and find_header(grid, wanted).wanted_names for name, grid in grids.items()}
    best = [name for name in grids if fits[name] == max(fits.values())]
    if len(best) > 1:
        raise InputError(f"the table could be on the sheets {listed(best)}; pass --sheet with one of them")
    return best[0]
