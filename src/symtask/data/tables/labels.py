"""Columns of labels: groups, classes and the levels of a text input."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symtask.arrays import Integers
from symtask.data.tables.cells import is_categorical
from symtask.data.tables.notation import SHEET_ERRORS
from symtask.data.tables.table import Cells, folded
from symtask.errors import InputError, counted, listed, warn

_NO_LABEL = SHEET_ERRORS | frozenset({"N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>"})
_NUMERAL = re.compile(r"[+-]?[0-9]+(\.[0-9]*)?")


class Labels(NamedTuple):
    codes: Integers  # each cell's position in `values`, or -1 if it is empty
    values: list[Any]  # as they were first given, in order of appearance

    @property
    def texts(self) -> list[str]:
        return list(map(label_text, self.values))


def label_text(label: Any) -> str:
    """1.0 and 1 are one label, since one empty cell turns a column of integers into floats."""
    whole = isinstance(label, float) and label.is_integer()
    return unicodedata.normalize("NFC", str(int(label) if whole else label)).strip().removesuffix(" 00:00:00")


def plain_label(label: Any) -> str | float:
    """A label that JSON and other languages can hold: a date, for one, becomes its text."""
    return label if isinstance(label, str | int | float) else label_text(label)


def labels(cells: Cells) -> Labels:
    codes, distinct = pd.factorize(pd.Series(cells))
    values = [
        value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
        for value in distinct.tolist()
    ]
    texts = list(map(label_text, values))
    empty = {""} if is_categorical(cells) else {"", *_NO_LABEL}
    # R writes NA for a gap, but among other codes of two capitals it is a country or a region.
    if not is_categorical(cells) and sum(bool(re.fullmatch("[A-Z]{2}", text)) for text in texts) == 1:
        empty.add("NA")
    kept: dict[str, Any] = {}
    for text, value in zip(texts, values, strict=True):
        if text not in empty:
            kept.setdefault(text, value)
    positions = {text: position for position, text in enumerate(kept)}
    return Labels(np.array([*(positions.get(text, -1) for text in texts), -1])[codes], list(kept.values()))


def training_labels(name: str, cells: Cells) -> Labels:
    """Refuses to guess whether 'Treated' is 'treated': 'Aa' is not 'AA'."""
    found = labels(cells)
    seen: dict[str, str] = {}
    for text in [] if is_categorical(cells) else found.texts:
        if (other := seen.setdefault(folded(text), text)) != text:
            raise InputError(
                f"Column {name!r} has both {other!r} and {text!r}; spell them alike or, if they differ, "
                "mark the column with --categories (in Python, the dtype 'category')."
            )
    return found


def matched_labels(known: Sequence[str], name: str, cells: Cells) -> tuple[Integers, Labels]:
    """Each cell's position among the labels of the training data, or -1, and the labels that are new."""
    found = labels(cells)
    texts, exact = found.texts, {label_text(text): position for position, text in enumerate(known)}
    if strangers := [text for text in texts if text not in exact]:
        # Spreadsheets and pandas turn 007 into 7. A label that is also there as written is another one.
        absent: dict[object, list[str]] = {}
        for text in exact.keys() - set(texts):
            absent.setdefault(_loose(text), []).append(text)
        near = {text: absent[_loose(text)][0] for text in strangers if len(absent.get(_loose(text), ())) == 1}
        if near:
            warn(f"In column {name!r}, read {listed(near)} as {listed(near.values())}.")
        exact |= {text: exact[meant] for text, meant in near.items()}
    new = {text: position for position, text in enumerate(text for text in texts if text not in exact)}
    old_codes, new_codes = (
        np.array([*(among.get(text, -1) for text in texts), -1])[found.codes] for among in (exact, new)
    )
    return old_codes, Labels(new_codes, list(new))


def warn_unseen(name: str, new: Labels) -> None:
    if new.values:
        count = counted(len(new.values), "label")
        warn(f"Column {name!r} has {count} not seen in training: {listed(new.values)}.")


def positions_among(known: Sequence[str], name: str, cells: Cells) -> Integers:
    positions, new = matched_labels(known, name, cells)
    warn_unseen(name, new)
    return positions


def rows_of_each(codes: Integers, count: int) -> list[Integers]:
    """The rows that hold each code from 0 to count - 1, in their order."""
    rows = np.argsort(codes, kind="stable")
    return np.split(rows, np.searchsorted(codes[rows], np.arange(count)))[1:]


def _loose(text: str) -> object:
    return float(text) if len(text) < 16 and _NUMERAL.fullmatch(text) else folded(text)


def as_quantity(label: str) -> float | None:
    """The number that a group's label reads as. Leading zeros, as in 007, mark a mere name."""
    is_number = re.fullmatch(r"[-+]?(0|[1-9]\d*)?(\.\d+)?([eE][-+]?\d{1,2})?", label) and re.match(
        r"[-+.]*\d", label
    )
    return float(label) if is_number else None
