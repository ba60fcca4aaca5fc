"""Numbers as people write them: decimal commas, thousands marks, per cent, and words for a missing value."""

import datetime
from dataclasses import dataclass
from typing import Final, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from symtask.arrays import Flags, Floats

TEXT: Final = "string[pyarrow]"
SHEET_ERRORS = frozenset({"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"})
# These mean "missing" among numbers. Among labels most of them could be a label.
MISSING_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "nat", "null", "missing", "nd", "n.d.", "n.d", "n/d", "<na>", "\\n"}
    | {"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "?"}
    | set(map(str.lower, SHEET_ERRORS))
)
_EXPONENT = "(?:[eE][+-]?[0-9]+)?"
_PLAIN = rf"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}|(?i:inf|infinity))"
_GROUP_MARKS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_CURRENCIES = "$€£¥"
# Also "<0.5", "(3)" and "5 mg", which are quantities that cannot be read rather than labels.
_QUANTITY = (
    rf"[<>≤≥~=(]* ?[+-]?[{_CURRENCIES}]?[.,]?[0-9][0-9.,{_GROUP_MARKS}]*{_EXPONENT}"
    r"(?:[)*%+-]| ?[a-zµμ°±].*| [A-Z].{0,5})?"
)
MONTH_AND_YEAR = "(?:0?[1-9]|1[0-2])[-/.](?:19|20)[0-9]{2}"
_ORDINAL = "[0-9]+(?:st|nd|rd|th)"


class Style(NamedTuple):
    """How a column was written in training, which settles what new rows leave open. None is not known."""

    decimal: str | None = None
    per_cent: bool | None = None
    dates: str | None = None  # the order of a date's or a time's parts, such as "dmy"
    century: int | None = None  # the first of the 100 years that a two-digit year can mean


@dataclass(frozen=True)
class Notation:
    """What is known of how a table writes its values."""

    decimal: str | None = None  # the mark that the user stated
    usual_decimal: str | None = None  # the mark in the table's other columns
    points_are_decimal: bool = True  # not among semicolons or in a workbook, where 1.234 may be thousands
    dates: str | None = None  # the order that the user stated
    missing: tuple[str, ...] = ()
    command_line: bool = False
    trained: Style = Style()  # noqa: RUF009 (it is immutable)

    @property
    def mark(self) -> str:
        """The decimal mark of the table as a whole."""
        return self.decimal or self.usual_decimal or "."

    def advice(self, flag: str, in_python: str) -> str:
        return f"pass {flag}" if self.command_line else in_python

    def without_stated_gaps(self, cells: pd.Series) -> pd.Series:
        """Empties the cells that the user says are missing, such as "LOD" or -999."""
        if not self.missing:
            return cells
        stated = pd.Series(self.missing, dtype=TEXT).str.strip().str.lower()
        text = as_text(cells).str.strip().str.lower()
        codes = plain_numbers(stated.str.replace(",", "."))
        return cells.mask(text.isin(stated) | np.isin(plain_numbers(text.str.replace(",", ".")), codes))


def as_text(cells: pd.Series) -> pd.Series:
    if cells.dtype == object or cells.dtype.kind == "m":
        cells = pd.Series(list(map(_clock_if_duration, cells)), cells.index, object, cells.name)
    return cells.astype(TEXT).fillna("")


def _clock_if_duration(cell: object) -> object:
    """26:00:00, as a spreadsheet shows it, where Python writes "1 day, 2:00:00"."""
    if not isinstance(cell, datetime.timedelta):
        return cell
    hours, rest = divmod(abs(cell), datetime.timedelta(hours=1))
    minutes_on = (datetime.datetime(2000, 1, 1) + rest).time().isoformat()[2:]
    return f"{'-' * (cell.days < 0)}{hours}{minutes_on}"


def matches(text: pd.Series, pattern: str) -> Flags:
    return text.str.fullmatch(f"(?:{pattern})").to_numpy(bool)  # pandas 2 anchors only the outer branches


def plain_numbers(text: pd.Series) -> Floats:
    """NaN where the text is not a number as programs write it."""
    values, plain = np.full(len(text), np.nan), matches(text, _PLAIN)
    values[plain] = pa.array(text.astype(TEXT)).filter(plain).cast(pa.float64())
    return values


def only_plain_numbers(text: pd.Series) -> Floats | None:
    """The whole column in one quick step, or None if any cell holds something else."""
    cells = pa.array(text if text.dtype == TEXT else text.astype(TEXT))
    try:
        cells[:100].cast(pa.float64())  # Arrow is slow to give up on many cells
        return np.asarray(cells.cast(pa.float64()).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None


def written_numbers(text: pd.Series, decimal: str) -> Floats:
    """NaN where the text is not a number with that decimal mark."""
    other = "," if decimal == "." else "."
    simple = text.str.replace(".", " ").str.replace(",", ".") if decimal == "," else text
    values = plain_numbers(simple)
    rest = np.isnan(values) & text.str.contains("[0-9]").to_numpy(bool)
    if not rest.any():
        return values
    bare = text[rest].str.replace("\N{MINUS SIGN}", "-").str.replace("\N{EN DASH}", "-")
    bare = bare.str.replace(rf"^([+-]?)[{_CURRENCIES}] ?", r"\1", regex=True)
    per_cent = bare.str.endswith("%").to_numpy(bool)
    bare = bare.str.replace(f"[{_GROUP_MARKS}]?[{_CURRENCIES}%]$", "", regex=True)
    marks = f"[{other}{_GROUP_MARKS}]"
    grouped = matches(bare, f"[+-]?[1-9][0-9]{{0,2}}(?:{marks}[0-9]{{3}})+(?:[{decimal}][0-9]*)?")
    bare = bare.mask(grouped, bare.str.replace(marks, "", regex=True))
    bare = bare.mask(bare.str.contains(other, regex=False), "").str.replace(decimal, ".")
    values[rest] = plain_numbers(bare.mask(per_cent, bare + "e-2"))
    return values


def may_be_thousands(text: pd.Series) -> bool:
    """As 2.500 may be beside 650, for decimals are seldom written so. 1.125 beside 2 is usual enough."""
    form = r"[^0-9]*|[+-]?(?:[0-9]{1,3}|[1-9][0-9]{0,2}\.[0-9]{3})"
    signs = r"[+-]?[0-9]+", r"[+-]?(?:[0-9]{2,}|.*\...0)"
    if not (matches(text.iloc[:100], form).all() and text.str.contains(".", regex=False).any()):
        return False
    return all(matches(text, sign).any() for sign in signs) and bool(matches(text, form).all())


def looks_like_quantity(text: pd.Series) -> Flags:
    return matches(text, _QUANTITY) & ~matches(text, _ORDINAL)


def usual_decimal(cells: pd.DataFrame) -> str | None:
    """The decimal mark, if every column that can be read in only one way agrees on it."""
    # A workbook's own numbers say nothing of how its text cells are written.
    written = [cell if isinstance(cell, str) else "" for cell in cells.to_numpy(object).ravel()]
    text = pd.Series(written, dtype=TEXT).str.replace(f"^{MONTH_AND_YEAR}$", "", regex=True)
    point, comma, filled = (
        np.reshape(found, cells.shape).sum(axis=0)
        for found in (*(~np.isnan(written_numbers(text, mark)) for mark in ".,"), (text != "").to_numpy(bool))
    )
    is_telling = (point != comma) & (2 * np.maximum(point, comma) > filled)
    marks = set(np.where(point > comma, ".", ",")[is_telling].tolist())
    return marks.pop() if len(marks) == 1 else None
