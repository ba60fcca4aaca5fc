"""A table as the bytes of a file. No text in it becomes a spreadsheet formula."""

import io
from pathlib import Path

import pandas as pd

from symtask.errors import InputError
from symtask.expressions.text import printable
from symtask.files.reading import Sheet
from symtask.tasks.cells import holds_numbers
from symtask.tasks.notation import TEXT, as_text, matches, written_numbers

_EXCEL_ROWS = 1_048_575


def check_table_name(path: Path) -> None:
    if path.suffix.lower() in (".xls", ".xlsm", ".xlsb", ".ods", ".json", ".gz", ".zip"):
        raise InputError(f"Cannot write {str(path)!r}: tables are written as .csv, .tsv, .xlsx or .parquet.")


def table_bytes(sheet: Sheet, added: pd.DataFrame, suffix: str, terminal: bool = False) -> bytes:
    """The sheet's rows and columns and then `added`, in the format that the file's suffix asks for."""
    decimal = sheet.notation.decimal or sheet.notation.usual_decimal or "."
    if suffix in (".xlsx", ".parquet"):
        kept = {name: _stored(cells, decimal, suffix == ".parquet") for name, cells in sheet.cells.items()}
        table = pd.DataFrame(kept).join(added)
        return table.to_parquet(index=False) if suffix == ".parquet" else _workbook(table)
    separator = "\t" if suffix == ".tsv" else sheet.separator if sheet.separator in ("\t", ";") else ","
    if suffix == ".csv" and separator == "\t":
        separator = ","
    table = pd.DataFrame({name: _inert(cells, terminal) for name, cells in sheet.cells.join(added).items()})
    header = list(_inert(pd.Series(table.columns), terminal))
    return table.to_csv(
        index=False, header=header, sep=separator, decimal=decimal, lineterminator="\n"
    ).encode()


def _inert(cells: pd.Series, terminal: bool) -> pd.Series:
    """A spreadsheet calculates a CSV cell that starts like a formula, unless an apostrophe leads it."""
    if holds_numbers(cells):
        return cells
    text = as_text(cells)
    active = matches(text, r"(?s)\s*(?:[=@].+|[+-].*[0-9A-Za-z].*)")
    for decimal in ".,":
        active[active] = pd.isna(written_numbers(text[active], decimal))
    text = text.mask(active, "'" + text)
    return text.map(printable) if terminal else text


def _stored(cells: pd.Series, decimal: str, one_type: bool) -> pd.Series:
    """Text that is a number becomes that number, unless digits would be lost, as in 007."""
    if cells.dtype != TEXT:
        mixed = cells.dtype == object and pd.api.types.infer_dtype(cells) in ("mixed", "mixed-integer")
        return cells.astype(TEXT) if mixed and one_type else cells
    text = cells.fillna("")
    values = pd.Series(written_numbers(text, decimal), cells.index).mask(matches(text, "0[0-9].*|[0-9]{16,}"))
    if values.count() == cells.count():
        return values
    return cells if one_type else cells.astype(object).mask(values.notna(), values)


def _workbook(table: pd.DataFrame) -> bytes:
    import xlsxwriter

    if len(table) > _EXCEL_ROWS:
        raise InputError(
            f"A workbook holds {_EXCEL_ROWS:,} rows, not {len(table):,}; write .csv or .parquet."
        )
    content = io.BytesIO()
    options = {
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
        "remove_timezone": True,
        "nan_inf_to_errors": True,
    }
    with xlsxwriter.Workbook(content, options) as book:
        page = book.add_worksheet()
        page.add_write_handler(str, lambda page, *cell: page.write_string(*cell))
        page.write_row(0, 0, list(table.columns))
        for row, cells in enumerate(table.to_numpy(object), 1):
            page.write_row(row, 0, [None if pd.isna(cell) else cell for cell in cells])
    return content.getvalue()
