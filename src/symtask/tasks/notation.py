"""Numbers as people write them: decimal commas, thousands marks, per cent, and words for a missing value."""

from dataclasses import dataclass
from typing import Final

import numpy as np
import pandas as pd

from symtask.arrays import Flags, Floats

TEXT: Final = "string[pyarrow]"
# These mean "missing" among numbers. Among labels most of them could be a label.
MISSING_WORDS = frozenset(
    {
        "",
        "na",
        "n/a",
        "n.a.",
        "nan",
        "nat",
        "null",
        "none",
        "missing",
        "nd",
        "n.d.",
        "n.d",
        "n/d",
        "<na>",
        "\\n",
    }
    | {"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "?"}
    | {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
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
_ORDINAL = "[0-9]+(?:st|nd|rd|th)"


@dataclass(frozen=True)
class Notation:
    """What is known of how a table writes its values."""

    decimal: str | None = None  # the mark that the user stated
    usual_decimal: str | None = None  # the mark in the table's other columns
    points_are_decimal: bool = True  # not among semicolons or in a workbook, where 1.234 may be thousands
    day_first: bool | None = None
    missing: tuple[str, ...] = ()
    command_line: bool = False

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
    return cells.astype(TEXT).fillna("")


def matches(text: pd.Series, pattern: str) -> Flags:
    return text.str.fullmatch(pattern).to_numpy(bool)


def plain_numbers(text: pd.Series) -> Floats:
    """NaN where the text is not a number as programs write it."""
    values, plain = np.full(len(text), np.nan), matches(text, _PLAIN)
    values[plain] = text[plain].astype(TEXT).astype("float64[pyarrow]").to_numpy(np.float64)
    return values


def only_plain_numbers(text: pd.Series) -> Floats | None:
    """The whole column in one quick step, or None if any cell holds something else."""
    try:
        values = text.astype(TEXT).astype("float64[pyarrow]")
    except ValueError:
        return None
    return np.asarray(values.to_numpy(np.float64, na_value=np.nan))


def written_numbers(text: pd.Series, decimal: str) -> Floats:
    """NaN where the text is not a number with that decimal mark."""
    other = "," if decimal == "." else "."
    bare = text.str.replace("\N{MINUS SIGN}", "-").str.replace("\N{EN DASH}", "-")
    bare = bare.str.replace(rf"^([+-]?)[{_CURRENCIES}] ?", r"\1", regex=True)
    per_cent = bare.str.endswith("%").to_numpy(bool)
    bare = bare.str.replace(f"[{_GROUP_MARKS}]?[{_CURRENCIES}%]$", "", regex=True)
    marks = f"[{other}{_GROUP_MARKS}]"
    grouped = matches(bare, f"[+-]?[1-9][0-9]{{0,2}}(?:{marks}[0-9]{{3}})+(?:[{decimal}][0-9]*)?")
    bare = bare.mask(grouped, bare.str.replace(marks, "", regex=True))
    bare = bare.mask(bare.str.contains(other, regex=False), "").str.replace(decimal, ".")
    return plain_numbers(bare.mask(per_cent, bare + "e-2"))


def looks_like_quantity(text: pd.Series) -> Flags:
    return matches(text, _QUANTITY) & ~matches(text, _ORDINAL)


def usual_decimal(cells: pd.DataFrame) -> str | None:
    """The decimal mark, if every column that can be read in only one way agrees on it."""
    # A workbook's own numbers say nothing of how its text cells are written.
    written = [cell if isinstance(cell, str) else "" for cell in cells.to_numpy(object).ravel()]
    text = pd.Series(written, dtype=TEXT)
    point, comma, filled = (
        np.reshape(found, cells.shape).sum(axis=0)
        for found in (*(~np.isnan(written_numbers(text, mark)) for mark in ".,"), (text != "").to_numpy(bool))
    )
    is_telling = (point != comma) & (2 * np.maximum(point, comma) > filled)
    marks = set(np.where(point > comma, ".", ",")[is_telling].tolist())
    return marks.pop() if len(marks) == 1 else None
