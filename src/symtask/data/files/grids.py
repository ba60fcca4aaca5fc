"""A file as a grid of cells, before anything is known of its header."""

import codecs
import itertools
import logging
import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc
from pyarrow import csv
lazy from bs4.dammit import UnicodeDammit
lazy from pyarrow import parquet

from symtask.data.tables.cells import FILE_ROW
from symtask.data.tables.notation import TEXT
from symtask.errors import InputError

# The separator and the header are looked for in this many rows.
TOP_ROWS = 200
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_QUOTED = '"(?:[^"]|"")*+"'


class Grid(NamedTuple):
    cells: pd.DataFrame  # labelled with the file's row numbers and with positions; an empty cell is NA
    separator: str | None = None
    widths: pd.Series | None = None  # in a text file, how many fields each row has
    encoding: str | None = None  # unless it is UTF-8, or was stated


def numbered(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.set_axis(pd.RangeIndex(1, len(cells) + 1, name=FILE_ROW))


def parquet_cells(content: bytes) -> tuple[pd.DataFrame, pa.Table]:
    """Also the table with its own types."""
    try:
        table = parquet.ParquetFile(pa.BufferReader(content)).read()
        # As floats, long integers beside a null would lose digits.
        gappy = {each.type for each in table.columns if pa.types.is_integer(each.type) and each.null_count}
        cells = table.to_pandas(types_mapper=lambda kind: pd.ArrowDtype(kind) if kind in gappy else None)
    except pa.ArrowException, OSError:
        raise InputError("it is a damaged Parquet file") from None
    named_index = [name for name in cells.index.names if name and name not in cells.columns]
    return numbered((cells.reset_index(named_index) if named_index else cells).rename(columns=str)), table


def text_grid(content: bytes, encoding: str | None, first_row: int = 1) -> Grid:
    text, guessed = _decoded(content, encoding)
    start = max(first_row - 2, 0)
    lines = [line[0] for line in itertools.islice(re.finditer(r".*\n|.+", text), start + TOP_ROWS)]
    lines = [line for line in lines[start:] if line.strip()] or lines
    separator = _separator(lines)
    [(usual_width, _)] = Counter(_widths(lines, separator)).most_common(1)
    if _has_row_names(text, separator, usual_width):
        text = f'""{separator}{text}'
    cells, widths = _fields(_tidied(text, separator, usual_width), separator, usual_width)
    return Grid(cells, separator, widths, guessed)


def _decoded(content: bytes, stated: str | None) -> tuple[str, str | None]:
    text, guessed, is_garbled = "", None, False
    if stated:
        try:
            text = content.decode(stated).removeprefix("\ufeff")
        except LookupError:
            raise InputError(f"{stated!r} is not a known encoding") from None
        except UnicodeError:
            raise InputError(f"it is not {stated} text; pass another --encoding") from None
    else:
        logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # the error below says it better
        found = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
        if found.markup:
            text, guessed = found.unicode_markup or "", found.original_encoding
            is_garbled = found.contains_replacement_characters
    if is_garbled or "\0" in text:
        line = 1 + text.count("\n", 0, text.find("\ufffd" if is_garbled else "\0"))
        raise InputError(
            f"it is not CSV, Excel or Parquet, since line {line} has a byte that is no text; "
            "if it is text in another encoding, pass --encoding"
        )
    if not text or text.isspace():
        raise InputError("it is empty")
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    return text, None if guessed is None or codecs.lookup(guessed).name == "utf-8" else guessed


def _has_row_names(text: str, separator: str, width: int) -> bool:
    """R and pandas write no heading above them. R quotes them, and in print the header starts beyond them."""
    quoted = rf'".*\n{_QUOTED}{separator}(.*{separator})?[^"{separator}\s]+(.*")?\n'
    indented = re.match(r"( +).*\n(\S+) ", text)
    is_likely = re.match(quoted, text) or (indented and len(indented[1]) > len(indented[2]))
    return bool(is_likely) and _widths([text[: text.index("\n") + 1]], separator) == [width - 1]


def _spaced_fields(line: str, width: int) -> list[str]:
    """In a row of names, one may have spaces in it if that gives the row as many fields as the others."""
    fields = re.findall(rf"{_QUOTED}\S*|\S+", line) if '"' in line else line.split()
    if len(fields) > width > 0 and not re.search(r'"|(?<!\S)[-+.]?\d', line):
        for name in (r"\S+(?: \S+)*", r"\S+(?: +[(\[].*?[)\]])?"):  # up to a wider gap, or with its unit
            if len(names := re.findall(rf"(?:^# +)?{name}", line)) == width:
                return [f'"{name}"' for name in names]
    return fields


def _tidied(text: str, separator: str, width: int = 0) -> str:
    """Without the spaces that Arrow would take for empty cells, or that would hide an opening quote."""
    if separator == " ":
        return "\n".join(" ".join(_spaced_fields(line, width)) for line in text.split("\n"))
    if '"' in text and re.search(rf'(?m)(?:^|[{separator}]) +"', text):
        return re.sub(rf"(?m)(^|[{separator}]) *({_QUOTED})", r"\1\2", text)
    return text


def _parsed(text: str, separator: str, width: int, others: list[Any] | None = None) -> pa.Table:
    """The rows of that many fields. Any other is an error, or goes to `others`, which takes one thread."""

    def set_aside(row: Any) -> str:
        found.append(row)
        return "skip"

    found = [] if others is None else others
    content, names = text.encode(), list(map(str, range(width)))
    one_block = {"use_threads": False, "block_size": min(len(content) + 1, 2**30)}
    return csv.read_csv(
        pa.BufferReader(content),
        csv.ReadOptions(column_names=names, **{} if others is None else one_block),
        csv.ParseOptions(
            delimiter=separator,
            ignore_empty_lines=False,
            newlines_in_values='"' in text,
            invalid_row_handler=None if others is None else set_aside,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
    )


def _fields(text: str, separator: str, usual_width: int) -> tuple[pd.DataFrame, pd.Series]:
    """The cells, and each row's number of them."""
    # The last row is made blank, so it shows whether an open quotation mark has swallowed it.
    text += "\n" if text.endswith("\n") else "\n\n"
    others: list[Any] = []
    try:
        table = _parsed(text, separator, usual_width)
    except pa.ArrowInvalid:
        table = _parsed(text, separator, usual_width, others)
    widths = np.full(table.num_rows + len(others), usual_width)
    widths[[row.number - 1 for row in others]] = [row.actual_columns for row in others]
    if (others and others[-1].number == len(widths)) or table.columns[-1][-1].as_py():
        raise InputError(f"a quotation mark in row {len(widths)} is never closed")
    if widths.max() * len(widths) > 10 * widths.sum() + 1e7:  # the grid might not fit in memory
        raise InputError(f"row {widths.argmax() + 1} has far more cells than the others")
    if others:
        padded = "".join(row.text + separator * (widths.max() - row.actual_columns) + "\n" for row in others)
        rest = _parsed(padded, separator, int(widths.max()), [])
        places = np.argsort(widths != usual_width, kind="stable")
        table = pa.concat_tables([table, rest], promote_options="default").take(np.argsort(places))
    columns = {}
    for position, cells in enumerate(map(pc.utf8_trim_whitespace, table[:-1].columns)):
        if pc.any(blank := pc.equal(cells, "")).as_py():
            cells = pc.if_else(blank, None, cells)
        columns[position] = pd.array(cells, TEXT)
    grid = numbered(pd.DataFrame(columns, copy=False))
    return grid, pd.Series(widths[:-1], grid.index)


def _widths(lines: list[str], separator: str) -> list[int]:
    others: list[Any] = []
    single = _parsed(_tidied("".join(lines), separator) + "\n", separator, 1, others)
    return [row.actual_columns for row in others] + [1] * max(single.num_rows - 1, not others)


def _separator(lines: list[str]) -> str:
    """The one that gives most rows the same number of fields. Commas lose ties: they may be decimal marks."""
    decimals = (re.fullmatch(r"[+-]?[0-9]+,[0-9]+\s*", line) for line in lines if "," in line)
    if "," not in lines[0] and all(decimals):
        lines = [line.replace(",", ".") for line in lines]
    text, agreeing = "".join(lines), dict.fromkeys(SEPARATORS, 0)
    for separator in (each for each in SEPARATORS if each in text):
        counts = Counter(width for width in _widths(lines, separator) if width > 1)
        agreeing[separator] = max(counts.values(), default=0)
    best = max("\t;|,", key=lambda separator: agreeing[separator])
    return " " if 2 * agreeing[best] <= len(lines) < 2 * agreeing[" "] else best
