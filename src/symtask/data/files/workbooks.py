"""The sheets of a workbook as grids."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
lazy from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported

from symtask.data.files.grids import Grid, numbered
from symtask.errors import InputError

# Stands in a cell whose formula was written by a program and never calculated by a spreadsheet.
UNCALCULATED = "#UNCALCULATED"
_FORMULA = re.compile(rb'<c r="([A-Z]+)([0-9]+)"([^>]*)><f\b[^>]*?(?:/>|>[^<]*</f>)(?:<v>([^<]*))?')


def column_position(letters: str) -> int:
    """0 for A, and 26 for AA."""
    return sum((ord(letter) - ord("A") + 1) * 26**k for k, letter in enumerate(reversed(letters.upper()))) - 1


def workbook_grids(content: bytes) -> dict[str, Grid]:
    grids = {}
    try:
        book, uncalculated = CalamineWorkbook.from_filelike(io.BytesIO(content)), _uncalculated(content)
        for name in book.sheet_names:
            try:
                sheet = book.get_sheet_by_name(name, load_merged_cells=True)
                merged = sheet.merged_cell_ranges
            except MergedCellsNotSupported:
                sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            cells = pd.DataFrame([[*map(_plain, row)] for row in rows], dtype=object)
            if places := uncalculated.get(name):
                ends = np.maximum(np.max(places, axis=0) + 1, cells.shape)
                cells = cells.reindex(index=range(ends[0]), columns=range(ends[1])).astype(object)
            values = cells.to_numpy(object, copy=True)
            for column in values.T:
                _restore_durations(column)
            for place in places or ():
                values[place] = UNCALCULATED
            for (top, left), (bottom, right) in merged:
                values[top : bottom + 1, left : right + 1] = values[top : top + 1, left : left + 1]
            if pd.notna(values).any():
                grids[name] = Grid(numbered(pd.DataFrame(values, dtype=object)))
    except (CalamineError, ValueError) as error:
        raise InputError(f"it is not a workbook that can be opened ({error})") from None
    return grids


def _plain(cell: Any) -> object:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 1e15 else cell
    if isinstance(cell, str):
        return cell.strip() or None
    if type(cell) is datetime.date:
        return datetime.datetime(cell.year, cell.month, cell.day)
    return getattr(cell, "value", cell)  # an error such as #DIV/0!


def _restore_durations(column: Any) -> None:
    """A time of 24 hours or more is stored as one of the first days of 1900."""
    kinds = [*map(type, column)]
    dates = [row for row, kind in enumerate(kinds) if kind is datetime.datetime]
    early = [row for row in dates if column[row] < datetime.datetime(1900, 3, 1)]
    if early and 2 * len(early) + kinds.count(datetime.time) > len(dates):
        column[early] -= datetime.datetime(1899, 12, 31)
        for row in (row for row, kind in enumerate(kinds) if kind is datetime.time):
            column[row] = datetime.datetime.combine(datetime.date.min, column[row]) - datetime.datetime.min


def _uncalculated(content: bytes) -> dict[str, list[tuple[int, int]]]:
    """By sheet, the formulas that have no result. Calamine reads them as empty, or as a placeholder of 0."""
    found = {}
    with (
        suppress(zipfile.BadZipFile, KeyError, ElementTree.ParseError),
        zipfile.ZipFile(io.BytesIO(content)) as book,
    ):
        stale = b'fullCalcOnLoad="1"' in book.read("xl/workbook.xml")
        for name, page in _pages(book):
            cells = _FORMULA.findall(page) if b"</f>" in page else []
            zeros = stale and all(value in (b"", b"0") for *_, value in cells)
            found[name] = [
                (int(row) - 1, column_position(letters.decode()))
                for letters, row, kind, value in cells
                if zeros or not (value or b't="str"' in kind)
            ]
    return found


def _pages(book: zipfile.ZipFile) -> Iterator[tuple[str, bytes]]:
    links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    paths = {link.attrib["Id"]: "xl/" + link.attrib["Target"].removeprefix("/xl/") for link in links}
    for sheet in ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        for link in (value for key, value in sheet.items() if key.endswith("}id")):
            yield sheet.attrib["name"], book.read(paths[link])
