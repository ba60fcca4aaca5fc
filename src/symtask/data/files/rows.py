"""Which of the rows under a header are not data."""

from collections.abc import Collection
from itertools import pairwise

import numpy as np
import pandas as pd

from symtask.arrays import Flags, Integers
from symtask.data.files.layout import Header, heading
from symtask.data.files.shape import FIRST_ROWS, Shape, shape_of
from symtask.data.files.summaries import summary_rows
from symtask.data.tables.notation import as_text
from symtask.data.tables.table import folded

# A block under the table shows a cell that does not belong within this many rows.
_BLOCK_START = 3


def other_rows(
    table: pd.DataFrame, header: Header, decimal: str, named: Collection[int]
) -> dict[str, Integers]:
    """The rows' numbers, by what they are. If the user picked rows, those `named` are data."""
    shape, repeats = shape_of(table, decimal), _repeats(table, header)
    notes, headings = _notes_and_headings(table, shape, repeats)
    blocks, summaries = np.zeros((2, len(table)), bool)
    for before, end in pairwise([-1, *np.flatnonzero(repeats), len(table)]):
        start = before + 1 + int(np.argmin(np.append((notes | headings)[before + 1 : end], False)))
        notes[before + 1 : start] = True  # units and codes, which may come again without the names
        later = start + np.flatnonzero(headings[start:end])
        again = table.iloc[[*range(before + 1, start), *later]].duplicated()
        notes[later] |= again.to_numpy()[start - before - 1 :]
        if start < end and not named:
            length = _table_length(table, shape, slice(start, end), notes, headings & ~notes)
            blocks[start + length : end] = True
    free = ~table.index.isin(named)
    if (rest := ~(repeats | notes | blocks) | ~free).any():
        summaries[rest] = summary_rows(table if rest.all() else table[rest], shape.subset(rest), free[rest])
    kinds = {
        "a repeated header": repeats & free,
        "units or notes": notes & ~blocks & free,
        "another block": blocks,
        "a summary": summaries,
    }
    return {kind: table.index.to_numpy()[rows] for kind, rows in kinds.items() if rows.any()}


def _repeats(table: pd.DataFrame, header: Header) -> Flags:
    found, names = np.zeros(len(table), bool), {k: folded(name) for k, name in header.names.items()}
    first = min(names)
    if len(suspects := np.flatnonzero(as_text(table[first]).str.lower() == header.names[first].lower())):
        rows = table.iloc[suspects][list(names)].to_numpy(object)
        found[suspects] = [[folded(heading(cell)) for cell in cells] == [*names.values()] for cells in rows]
    return found


def _notes_and_headings(table: pd.DataFrame, shape: Shape, repeats: Flags) -> tuple[Flags, Flags]:
    """A note fills few cells, and a heading has words in place of several values.

    Neither has a number, nor a label that the rows of values have.
    """
    width = shape.filled[:FIRST_ROWS].any(axis=0).sum()
    filled, values, words = (cells.sum(axis=1) for cells in (shape.filled, shape.values, shape.words))
    gaps = shape.filled[:, shape.numeric].sum(axis=1) - values - words  # such as NA
    valued = values > 0 if shape.numeric.any() else filled >= min(2, int(width))
    wordy = words > np.maximum(values, 1)
    wordy[wordy] = (np.nan_to_num(shape.numbers[wordy], nan=1) == 1).all(axis=1)  # 1 is a unit too
    strange = (wordy | ~valued) & ~repeats
    for _, labels in table.loc[:, ~shape.numeric].items() if strange.any() else ():
        known = labels[valued & ~wordy & ~repeats].dropna().unique()
        strange[strange] = ~labels[strange].isin(known).to_numpy(bool)
    notes = strange & ~valued & (2 * (filled - gaps) <= width) & ((gaps == 0) | (words > 0))
    merged = strange & wordy
    merged[merged] = [len(set(row[pd.notna(row)])) == 1 for row in table[merged].to_numpy(object)]
    first = as_text(table.iloc[:, 0])
    comments = (first.str.startswith("# ") | (first == "#")).to_numpy(bool) & ~shape.values[:, -1]
    return notes | merged | (comments & ~repeats), strange & wordy & ~merged


def _table_length(table: pd.DataFrame, shape: Shape, section: slice, notes: Flags, headings: Flags) -> int:
    """How many of the section's rows come before a block of something else, such as results."""
    filled, words, notes, headings = (each[section] for each in (shape.filled, shape.words, notes, headings))
    apart = np.append(False, (np.diff(table.index[section]) > 1) | notes[:-1])  # after a blank row or a note
    length = int(np.argmax(np.append(headings & apart, True)))  # up to a table with a header of its own
    usual = filled[:FIRST_ROWS].mean(axis=0) > 2 / 3
    regular = (filled[:, usual].all(axis=1) & ~words.any(axis=1) & ~notes)[:length]
    if not regular.any() or regular[-1]:
        return length
    tail = np.arange(np.flatnonzero(regular)[-1] + 1, length)
    stray = (filled[tail] & ~filled[: tail[0]].any(axis=0)).any(axis=1)
    for k in np.flatnonzero(words[tail].any(axis=0)):  # a word that repeats may be a condition, as "none" is
        stray |= words[tail, k] & ~table.iloc[:, int(k)].iloc[section].duplicated(keep=False).to_numpy()[tail]
    valued = np.asarray(shape.values[section].any(axis=1))[:length]
    is_title = section.stop < len(table)  # of the next header, which needs no blank row before it
    for row in tail[stray]:
        starts = [each for each in range(max(row - _BLOCK_START + 1, tail[0]), row + 1) if apart[each]]
        # A lone row may be data with a word in it, if it is complete and has as many numbers.
        numbers = np.isfinite(shape.numbers[section][row]).sum()
        is_data = filled[row, usual].all() and numbers >= max(words[row].sum(), 1)
        is_block = starts and (valued[starts[-1] :].sum() > 1 or not is_data)
        if is_block or (is_title and (starts or length - row <= _BLOCK_START)) or not valued[row:].any():
            return int(max(starts, default=row))
    return length
