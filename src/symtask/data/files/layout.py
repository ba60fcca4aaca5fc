"""Where the table starts in a grid, and what its columns are called."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from symtask.data.files.grids import TOP_ROWS, Grid
from symtask.data.tables.table import folded
from symtask.errors import InputError

# With its position, these name a column that has no heading, and one whose heading another has.
UNNAMED, AGAIN = "Unnamed: ", ", column: "
_NUMBER = re.compile(r"[+-]?[0-9.,]+(e[+-]?[0-9]+)?", re.IGNORECASE)


class Header(NamedTuple):
    wanted_names: int
    words: int
    row: int
    names: Mapping[int, str]  # by position


def heading(cell: object) -> str:
    return " ".join(str(cell).split()).removeprefix("# ")


def find_header(grid: Grid, wanted: Collection[str], first_row: int | None = None) -> Header:
    """The row with most of the wanted names, then most words: the first such, or the last before the data."""
    top = grid.cells.loc[:first_row].tail(TOP_ROWS) if first_row else grid.cells.head(TOP_ROWS)
    wanted, candidates, above = set(map(folded, wanted)), [], dict[int, str]()
    for row, cells, filled in zip(top.index, top.to_numpy(object), top.notna().to_numpy(), strict=True):
        names = {int(k): heading(cells[k]) for k in filled.nonzero()[0]}
        words = {name for name in names.values() if not _NUMBER.fullmatch(name)}
        own = {k: name for k, name in names.items() if folded(name) in wanted} if words else {}
        # In a header of two rows, a name that spans both is only in the upper one.
        inherited = {k: name for k, name in above.items() if own and k not in names}
        found = set(map(folded, (own | inherited).values()))
        candidates.append(Header(len(found), len(words), row, names | inherited))
        above = own
    return max(reversed(candidates) if first_row else candidates, key=lambda header: header[:2])


def table_below(grid: Grid, header: Header) -> pd.DataFrame:
    """The rows under the header that are not blank, and the columns that have a name or a cell."""
    body = grid.cells.loc[header.row + 1 :]
    filled = body.notna().to_numpy()
    if not filled.any():
        raise InputError("it has a header but no rows" if header.names else "it is empty")
    used = filled.any(axis=0) | body.columns.isin(header.names)
    rows = np.asarray(filled.any(axis=1))
    return (body if rows.all() else body[rows]).loc[:, used]


def side_columns(table: pd.DataFrame, header: Header, wanted: Collection[str]) -> list[int]:
    """Those of another table, which lies beyond an empty column and is of another length."""
    wanted, names = set(map(folded, wanted)), {k: folded(name) for k, name in header.names.items()}
    lengths = table.count().groupby(np.cumsum(np.diff(table.columns, prepend=0) > 1)).transform("max")
    asked = {names[k]: k for k in sorted(names, reverse=True) if names[k] in wanted}  # the first of each
    ratios = lengths / max(lengths.loc[[*asked.values()] or lengths.index].max(), 1)
    side = ratios[~ratios.between(0.9, 1.1) & ~ratios.index.isin(asked.values())]
    return [int(k) for k in side.index if side[k] < 1 or names.get(k) not in asked]


def check_header(header: Header, table: pd.DataFrame, wanted: Collection[str]) -> None:
    """Refuses a row of data, even one with an instrument's settings beside it."""
    top, wanted = table.head(TOP_ROWS), set(map(folded, wanted))
    names = [header.names.get(int(k), "") for k in top.columns[2 * top.count() > len(top)]]
    numbers = sum(bool(_NUMBER.fullmatch(name)) for name in names)
    named = any(folded(name) in wanted for name in names) if wanted else numbers < len(names)
    if not header.words or (numbers and 2 * numbers >= len(names) and not named):
        raise InputError(
            "it has no header with those names; name its columns by position, as in --columns time=A,signal=C"
        )
