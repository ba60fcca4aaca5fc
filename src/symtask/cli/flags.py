"""Flags that several commands take, each group made from the fields of one dataclass."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from symtask.api.options import option
lazy from symtask.data.files.reading import Reading, read_positions, read_ranges
lazy from symtask.data.tables.notation import Notation

Command = Callable[..., None]
ModelPath = Annotated[Path, typer.Argument(help="A model saved by fit.", metavar="MODEL")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print only results, warnings and errors.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
WholeFront = Annotated[
    bool, typer.Option("--front", help="Print every formula, from simplest to most accurate.")
]
AllRows = Annotated[bool, typer.Option("--all", help="Print every task, however many there are.")]
Weight = Annotated[str | None, typer.Option(help="A column that says which rows matter more, in any unit.")]
Counts = Annotated[str | None, typer.Option(help="A column of how many observations each row stands for.")]
Sigma = Annotated[list[str] | None, typer.Option(help="A column of measurement errors; one for each target.")]
Scheduler = Annotated[
    str | None, typer.Option(help="Work on the Dask cluster with this scheduler.", metavar="ADDRESS")
]
TaskNames = Annotated[
    list[str] | None, typer.Option("--task", help="Only this task or group. May be repeated.")
]


class DecimalMark(StrEnum):
    point = "point"
    comma = "comma"


class DateOrder(StrEnum):
    dmy = "dmy"
    mdy = "mdy"
    ymd = "ymd"


@dataclass(frozen=True)
class FileFlags:
    sheet: str | None = option(None, str, "The sheet of a workbook.")
    rows: str | None = option(
        None, str, "The rows that hold the data, as the file numbers them: 5-40,44,50-."
    )
    columns: str | None = option(
        None, str, "Names for a file with no header, in order or by position: time,signal or time=D,signal=5."
    )
    decimal: DecimalMark | None = option(None, DecimalMark, "The decimal mark, where 1,234 is ambiguous.")
    dates: DateOrder | None = option(
        None, DateOrder, "Day, month or year first, where 01/02/24 is ambiguous."
    )
    missing: list[str] | None = option(
        None, list[str], "Text or a number that means no value. May be repeated."
    )
    encoding: str | None = option(None, str, "The encoding of a text file, such as cp1251.")

    def reading(self) -> Reading:
        notation = Notation(
            decimal=None if self.decimal is None else "," if self.decimal == DecimalMark.comma else ".",
            dates=self.dates and self.dates.value,
            missing=tuple(self.missing or ()),
            command_line=True,
        )
        rows = () if self.rows is None else read_ranges(self.rows)
        columns = {} if self.columns is None else read_positions(self.columns)
        return Reading(self.sheet, self.encoding, notation, rows, columns)


def with_flags(**groups: type) -> Callable[[Command], Command]:
    """Gives a command a flag for each field of each dataclass, and passes it the filled dataclasses."""
    flags = {
        name: [each for each in fields(group) if each.metadata["typed_as"]] for name, group in groups.items()
    }

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(**values: Any) -> None:
            for name, group in groups.items():
                values[name] = group(**{each.name: values.pop(each.name) for each in flags[name]})
            command(**values)

        parameters = [
            each for each in inspect.signature(command).parameters.values() if each.name not in groups
        ]
        for each in (each for group in flags.values() for each in group):
            typed_as, summary = each.metadata["typed_as"], each.metadata["summary"]
            kind = Annotated[typed_as | None, typer.Option(help=summary)]  # type: ignore[valid-type]
            parameters.append(
                inspect.Parameter(
                    each.name, inspect.Parameter.KEYWORD_ONLY, default=each.default, annotation=kind
                )
            )
        gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        gathered.__annotations__ = {each.name: each.annotation for each in parameters}
        return gathered

    return decorate
