"""From files, and the roles that flags give their columns, to tasks."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from symtask.cli.terminal import say
from symtask.errors import InputError
from symtask.files.reading import Reading, Sheet, read_sheet
from symtask.tasks.cells import holds_numbers, holds_times, is_categorical
from symtask.tasks.labels import labels
from symtask.tasks.table import column_named
from symtask.tasks.task import Task


@dataclass(frozen=True)
class Roles:
    targets: Sequence[str]
    group: str | None
    weight: str | None
    ignored: Sequence[str]
    categories: Sequence[str]

    @property
    def exclusive(self) -> list[str]:
        """The columns that are not inputs. None of them can have a second role."""
        return [*self.targets, *filter(None, (self.group, self.weight)), *self.ignored]


def tasks_in(files: Sequence[Path], roles: Roles, reading: Reading, quiet: bool) -> list[Task]:
    tasks: list[Task] = []
    known: list[str] = []
    for path, label in zip(files, _file_labels(files), strict=True):
        sheet = read_sheet(path, [*roles.exclusive, *roles.categories], reading)
        if not quiet:
            say(sheet.description)
        sheet = _aligned(sheet, known)
        known = known or list(sheet.data.columns)
        try:
            tasks += _tasks(sheet, _spelled_as_in(sheet, roles), label)
        except InputError as error:
            raise InputError(f"{str(path)!r}: {error}") if label else error from None
    return tasks


def _aligned(sheet: Sheet, known: Sequence[str]) -> Sheet:
    """The sheet with the first file's spelling and order of columns, so that their tasks are alike."""
    spellings = {}
    for name in known:
        with suppress(InputError):
            spellings[column_named(name, list(sheet.data.columns), known)] = name
    order = list(dict.fromkeys([*spellings, *sheet.data.columns]))
    return replace(sheet, data=sheet.data[order].rename(columns=spellings))


def _file_labels(files: Sequence[Path]) -> list[str]:
    """The shortest spelling that tells the files apart."""
    if len(files) == 1:
        return [""]
    if len(set(map(os.path.realpath, files))) < len(files):
        raise InputError("The same file is given twice.")
    spellings = ([path.stem for path in files], [path.name for path in files], list(map(str, files)))
    return next(labels for labels in spellings if len(set(labels)) == len(files))


def _spelled_as_in(sheet: Sheet, roles: Roles) -> Roles:
    def find(name: str) -> str:
        return column_named(name.strip(), list(sheet.data.columns))

    found = Roles(
        [find(name) for name in roles.targets],
        roles.group and find(roles.group),
        roles.weight and find(roles.weight),
        list(dict.fromkeys(find(name) for name in roles.ignored)),
        [find(name) for name in roles.categories],
    )
    for name in found.exclusive:
        if found.exclusive.count(name) > 1:
            raise InputError(
                f"Column {name!r} is named twice among --target, --group, --weight and --ignore."
            )
    return found


def _tasks(sheet: Sheet, roles: Roles, file_label: str) -> list[Task]:
    def column(name: str) -> pd.Series:
        cells = sheet.data[name]
        if name in roles.categories or name == roles.group:
            cells = sheet.notation.without_stated_gaps(cells)
            return cells.astype("category") if name in roles.categories else cells
        return sheet.typed(name)

    names = [name for name in sheet.data.columns if name == roles.group or name not in roles.exclusive]
    X = pd.DataFrame({name: column(name) for name in names}, sheet.data.index)
    weights = sheet.typed(roles.weight) if roles.weight else None
    tasks = []
    for target in roles.targets:
        y = column(target).rename(target)
        name = (
            target if not file_label else file_label if len(roles.targets) == 1 else f"{file_label}.{target}"
        )
        tasks.append(Task(name, X, y, kind=_kind(y), sample_weight=weights, group=roles.group))
    return tasks


def _kind(y: pd.Series) -> str:
    if is_categorical(y) or y.dtype.kind == "b":
        return "classification"
    if holds_numbers(y):
        return "regression"
    classes = len(labels(y).values)
    if holds_times(y) or 2 * classes > len(y):
        raise InputError(f"The target {y.name!r} holds neither numbers nor a few classes that repeat.")
    return "classification"
