"""A table as the bytes of a file. No text in it becomes a spreadsheet formula, and no code a number."""

import datetime
import decimal
import io
import math
import re
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa
lazy import xlsxwriter
lazy from pyarrow import parquet

from symtask.data.files.layout import AGAIN, UNNAMED
from symtask.data.files.sheet import Sheet
from symtask.data.tables.cells import holds_numbers
from symtask.data.tables.notation import MISSING_WORDS, TEXT, as_text, matches, written_numbers
from symtask.errors import InputError
from symtask.expressions.text import printable

_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS, _EXCEL_DIGITS = 1_048_575, 16_384, 32_767, 15
_TIME_FORMATS = {datetime.timedelta: "[h]:mm:ss", datetime.time: "hh:mm:ss", datetime.date: "yyyy-mm-dd"}
_TIME_FORMATS |= dict.fromkeys((datetime.datetime, pd.Timestamp), "yyyy-mm-dd hh:mm:ss")
# What a program writes for a number, so that the number gives back the text. Not 007, 1.10, +44 or 1E3.
_AS_PRINTED = r"-?(?:0|[1-9][0-9]{0,14})(?:[.,]0|[.,][0-9]{0,19}[1-9](?:e[+-][0-9]+)?)?|-?[1-9]e-[0-9]{2}"


def table_bytes(sheet: Sheet, added: pd.DataFrame, suffix: str, terminal: bool = False) -> bytes:
    """The sheet's rows and columns and then `added`, in the format that the file's suffix asks for."""
    if suffix == ".parquet":
        return _parquet(sheet, added)
    check_simple(sheet)
    names = [re.sub(f"(^{UNNAMED}|{AGAIN})[0-9]+$", "", str(name)) for name in [*sheet.cells, *added]]
    if suffix == ".xlsx":
        stored = pd.DataFrame({name: _stored(sheet, name) for name in sheet.cells.columns})
        return _workbook(stored.join(added), names)
    separator = "\t" if suffix == ".tsv" else sheet.separator if sheet.separator in ("\t", ";") else ","
    if suffix == ".csv" and separator == "\t":
        separator = ","
    table = pd.DataFrame({name: _inert(cells, terminal) for name, cells in sheet.cells.join(added).items()})
    header = list(_inert(pd.Series(names), terminal))
    return table.to_csv(
        index=False, header=header, sep=separator, decimal=sheet.notation.mark, lineterminator="\n"
    ).encode()


def check_simple(sheet: Sheet) -> None:
    if names := sheet.compound:
        raise InputError(f"Column {names[0]!r} holds lists, records or bytes; write .parquet with -o.")


def _inert(cells: pd.Series, terminal: bool) -> pd.Series:
    """A spreadsheet calculates a CSV cell that starts like a formula, unless an apostrophe leads it."""
    if holds_numbers(cells):
        return cells
    text = as_text(cells)
    active = matches(text, r"\s*(?s:[=@].+|[+-].*[0-9A-Za-z].*)")
    for mark in ".,":
        if active.any():
            active[active] = pd.isna(written_numbers(text[active], mark))
    text = text.mask(active, "'" + text) if active.any() else text
    return text.map(printable) if terminal else text


def _stored(sheet: Sheet, name: str) -> pd.Series:
    """Text becomes numbers where the model reads it so, or where nothing of it is lost."""
    cells = sheet.cells[name]
    if cells.dtype != TEXT:
        return cells
    values, read = pd.Series(written_numbers(cells.fillna(""), sheet.notation.mark), cells.index), cells
    with suppress(InputError):
        read = sheet.typed(name) if name in sheet.trained else cells
    if read.dtype.kind == "f":
        values = read.reindex(cells.index).fillna(values)
    else:
        numerals = cells[values.notna()]
        grouped = numerals.str.contains("," if sheet.notation.mark == "." else ".", regex=False)
        if not matches(numerals, _AS_PRINTED).all() or grouped.any() or numerals.nunique() > values.nunique():
            return cells
    if values.count() < cells.count():
        return cells.astype(object).mask(values.notna(), values)
    return values.astype("Int64") if matches(cells.dropna(), "-?[0-9]{1,15}").all() else values


def _parquet(sheet: Sheet, added: pd.DataFrame) -> bytes:
    table = sheet.stored
    if table is None:
        table = pa.table({name: _parquet_column(sheet, name) for name in sheet.cells.columns})
    for name, values in added.items():
        table = table.append_column(name, _of_one_type(values, values))
    content = io.BytesIO()
    parquet.write_table(table, content)
    return content.getvalue()


def _parquet_column(sheet: Sheet, name: str) -> pa.Array:
    """Among values, the words in rows that are no data become gaps, and so do those that are read as gaps."""
    cells = _stored(sheet, name)
    if cells.dtype == object and (words := cells.map(type).isin([str])).sum() < cells.count():
        is_gap = as_text(cells).str.lower().isin(MISSING_WORDS if name in sheet.trained else ())
        cells = cells.mask(words & (is_gap | ~cells.index.isin(sheet.data.index)))
    return _of_one_type(cells, sheet.cells[name])


def _of_one_type(cells: pd.Series, written: pd.Series) -> pa.Array:
    kinds = {type(cell) for cell in cells.dropna()} if cells.dtype == object else set()
    is_mixed = len(kinds) > 1 and kinds != {int, float}
    return pa.array(as_text(written).mask(written.isna()) if is_mixed else cells)


def _workbook(table: pd.DataFrame, names: list[str]) -> bytes:
    for count, most, what in ((len(table), _EXCEL_ROWS, "rows"), (len(names), _EXCEL_COLUMNS, "columns")):
        if count > most:
            raise InputError(f"A workbook holds {most:,} {what}, not {count:,}; write .csv or .parquet.")
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        page = book.add_worksheet()
        formats = {kind: book.add_format({"num_format": text}) for kind, text in _TIME_FORMATS.items()}
        for column, (name, (_, cells)) in enumerate(zip(names, table.items(), strict=True)):
            given = cells.astype(object).where(cells.notna(), "")
            for row, cell in enumerate(map(_for_excel, [name, *given])):
                if isinstance(cell, float):
                    page.write_number(row, column, cell)
                elif not isinstance(cell, str):
                    page.write(row, column, cell, formats.get(type(cell)))
                elif len(cell) > _EXCEL_CHARACTERS:
                    raise InputError(
                        f"A workbook's cell holds {_EXCEL_CHARACTERS:,} characters, but column {name[:40]!r} "
                        f"has one of {len(cell):,}; write .csv or .parquet."
                    )
                elif cell:
                    page.write_string(row, column, cell)
    return content.getvalue()


def _for_excel(cell: Any) -> Any:
    """Text in place of what a workbook would round, shift or refuse."""
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else str(cell)
    if isinstance(cell, int | decimal.Decimal):
        return cell if len(decimal.Decimal(cell).as_tuple().digits) <= _EXCEL_DIGITS else str(cell)
    if isinstance(cell, datetime.timedelta):
        return datetime.timedelta(seconds=cell.total_seconds())
    if isinstance(cell, datetime.date | datetime.time):
        return str(cell) if getattr(cell, "tzinfo", None) or getattr(cell, "year", 1900) < 1900 else cell
    return str(cell)
