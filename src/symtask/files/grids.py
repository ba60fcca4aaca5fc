"""A file as a grid of cells, before anything is known of its header."""

import codecs
import csv
import io
import itertools
import logging
import re
from collections import Counter
from typing import NamedTuple

import pandas as pd

from symtask.errors import InputError
from symtask.tasks.cells import FILE_ROW
from symtask.tasks.notation import TEXT

# The separator and the header are looked for in this many rows.
TOP_ROWS = 200
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}


class Grid(NamedTuple):
    cells: pd.DataFrame  # labelled with the file's row numbers; an empty cell is NA
    separator: str | None = None
    widths: tuple[int, ...] = ()  # in a text file, how many fields each of the top rows has


def workbook_grids(content: bytes) -> dict[str, Grid]:
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(
            io.BytesIO(content), None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except (CalamineError, ValueError) as error:
        raise InputError(f"it is not a workbook that can be opened ({error})") from None
    trimmed = {name: cells.map(_trimmed).astype(object) for name, cells in sheets.items()}
    return {name: Grid(numbered(cells)) for name, cells in trimmed.items() if cells.notna().any(axis=None)}


def _trimmed(cell: object) -> object:
    return (cell.strip() or None) if isinstance(cell, str) else cell


def parquet_cells(content: bytes) -> pd.DataFrame:
    from pyarrow import ArrowException

    try:
        cells = pd.read_parquet(io.BytesIO(content))
    except (ArrowException, OSError):
        raise InputError("it is a damaged Parquet file") from None
    named_index = [name for name in cells.index.names if name and name not in cells.columns]
    return numbered((cells.reset_index(named_index) if named_index else cells).rename(columns=str))


def numbered(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.set_axis(pd.RangeIndex(1, len(cells) + 1, name=FILE_ROW))


def text_grid(content: bytes, encoding: str | None) -> Grid:
    text = _decoded(content, encoding)
    lines = [line[0] for line in itertools.islice(re.finditer(r".*\n|.+", text), TOP_ROWS)]
    try:
        separator = _separator(lines)
        widths = _widths(lines, separator)
        cells = _regular_cells(text, separator, widths)
        if cells is None:
            cells = _ragged_cells(text, separator, widths)
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(_complaint(str(error))) from None
    trimmed = {position: column.str.strip() for position, column in cells.items()}
    cells = pd.DataFrame(
        {position: _without_blanks(column) for position, column in trimmed.items()}, copy=False
    )
    return Grid(numbered(cells), separator, widths)


def _without_blanks(column: pd.Series) -> pd.Series:
    blank = column == ""
    return column.mask(blank) if blank.any() else column


def _regular_cells(text: str, separator: str, widths: tuple[int, ...]) -> pd.DataFrame | None:
    """Arrow's much quicker reading of a file whose every line is one row of the same width, or None."""
    import pyarrow as pa
    import pyarrow.csv

    loose_quotes = '"' in text and (' "' in text or text.count('"') % 2)
    if separator == " " or len(set(widths)) > 1 or loose_quotes:
        return None
    names = list(map(str, range(widths[0])))
    try:
        table = pa.csv.read_csv(
            pa.BufferReader(text.encode()),
            pa.csv.ReadOptions(column_names=names),
            pa.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows != text.count("\n") + (not text.endswith("\n")):
        return None
    cells: pd.DataFrame = table.to_pandas(types_mapper=lambda _: pd.api.types.pandas_dtype(TEXT))
    return cells.set_axis(range(len(names)), axis=1)


def _ragged_cells(text: str, separator: str, widths: tuple[int, ...]) -> pd.DataFrame:
    return pd.read_csv(
        io.BytesIO(text.encode()),
        sep=r"\s+" if separator == " " else separator,
        names=list(range(max(widths) + 1)),
        dtype=TEXT,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )


def _decoded(content: bytes, encoding: str | None) -> str:
    from bs4.dammit import UnicodeDammit

    try:
        stated = [codecs.lookup(encoding).name] if encoding else []
    except LookupError:
        raise InputError(f"{encoding!r} is not a known encoding") from None
    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # the errors below say it better
    decoded = UnicodeDammit(content, stated, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    if "\0" in text or (text and decoded.contains_replacement_characters):
        raise InputError(
            "it is not CSV, Excel or Parquet; if it is text in another encoding, pass --encoding"
        )
    if not decoded.markup or not text or text.isspace():
        raise InputError("it is empty")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _widths(lines: list[str], separator: str) -> tuple[int, ...]:
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    return tuple(map(len, csv.reader(lines, delimiter=separator, skipinitialspace=True)))


def _separator(lines: list[str]) -> str:
    """The one that gives most rows the same number of fields. Commas lose ties: they may be decimal marks."""
    lines = [line for line in lines if line.strip()]
    if (
        all(re.fullmatch(r"[+-]?[0-9]+,[0-9]+\s*", line) for line in lines if "," in line)
        and "," not in lines[0]
    ):
        lines = [line.replace(",", ".") for line in lines]
    agreeing = {
        separator: max(Counter(width for width in _widths(lines, separator) if width > 1).values(), default=0)
        for separator in SEPARATORS
    }
    best = max("\t;|,", key=lambda separator: agreeing[separator])
    return " " if 2 * agreeing[best] <= len(lines) < 2 * agreeing[" "] else best


def _complaint(message: str) -> str:
    if found := re.search(r"Expected \d+ fields in line (\d+)", message):
        return f"row {found[1]} has more cells than the header"
    if found := re.search(r"inside string starting at row (\d+)", message):
        return f"a quotation mark in row {int(found[1]) + 1} is never closed"
    return f"it is not a table ({message.strip()})"
