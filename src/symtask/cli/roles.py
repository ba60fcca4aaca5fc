"""From files, and the roles that flags give their columns, to tasks."""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from symtask.api.form_text import read_form, same_word
from symtask.cli.new_rows import as_trained, sigma_columns, typed_table
from symtask.cli.terminal import say
from symtask.data.files.reading import Reading, read_sheet
from symtask.data.files.sheet import Sheet
from symtask.data.tables.cells import holds_numbers, holds_times, is_categorical, is_mostly_empty
from symtask.data.tables.labels import labels
from symtask.data.tables.notation import Style
from symtask.data.tables.table import Source, Table, column_named
from symtask.data.tasks.inputs import Inputs
from symtask.data.tasks.prepare import prepare_like
from symtask.data.tasks.task import Task
from symtask.errors import InputError, SymtaskWarning
from symtask.expressions.tree import symbols


@dataclass(frozen=True)
class Roles:
    targets: Sequence[str]
    auxiliary: Sequence[str]
    group: str | None
    weight: str | None
    counts: str | None
    sigma: Sequence[str]
    ignored: Sequence[str]
    categories: Sequence[str]
    balanced: bool
    kept: Sequence[str]
    formulas: str  # a column that these name is asked for, too

    @property
    def exclusive(self) -> list[str]:
        """The columns that are not inputs. None of them can have a second role."""
        single = filter(None, (self.group, self.weight, self.counts))
        return [*self.targets, *self.auxiliary, *single, *dict.fromkeys(self.sigma), *self.ignored]


def check_form(form: str | None, roles: Roles) -> None:
    """The search never sees these columns, and would take their names for constants."""
    if form is not None:
        written = read_form(form)
        for name in symbols(written.formulas[0]):
            if name not in written.constants and any(
                same_word(name, each)
                for each in (*roles.ignored, *roles.sigma, roles.weight or "", roles.counts or "")
            ):
                raise InputError(f"The form reads {name!r}, but a flag keeps that column from the inputs.")


def tasks_in(files: Sequence[Path], roles: Roles, reading: Reading, quiet: bool) -> list[Task]:
    tasks: list[Task] = []
    known: list[str] = []
    for path, label in zip(files, _file_labels(files), strict=True):
        sheet = _aligned(_sheet(path, roles, reading, quiet), known)
        known = known or list(sheet.data.columns)
        with _blaming(path if label else None):
            tasks += _tasks(sheet, _spelled_as_in(sheet, roles), label)
    if roles.balanced and all(task.kind == "regression" for task in tasks):
        raise InputError(
            "--balanced is for classes; pass --categories with a target whose numbers are labels."
        )
    return tasks


def test_tasks_in(
    tests: Sequence[Path],
    files: Sequence[Path],
    tasks: Sequence[Task],
    roles: Roles,
    reading: Reading,
    quiet: bool,
) -> list[Task]:
    """The same tasks on other files' rows, whose columns are read as they were in training."""
    if len(tests) != len(files):
        raise InputError(
            f"Give --test once for each file, in their order: {len(files)} times, not {len(tests)}."
        )
    found, each_file = list[Task](), len(tasks) // len(files)
    for number, path in enumerate(tests):
        if any(os.path.realpath(path) == os.path.realpath(file) for file in files):
            raise InputError(f"{str(path)!r} holds the training rows, so it cannot be the test.")
        own = [task for task in tasks[number * each_file :][:each_file] if not task.auxiliary]
        sheet = _sheet(path, roles, reading, quiet)
        with _blaming(path), warnings.catch_warnings(action="ignore", category=SymtaskWarning):
            found += _checked_like(own, sheet, roles)
    return found


def _checked_like(tasks: Sequence[Task], sheet: Sheet, roles: Roles) -> Iterator[Task]:
    """Whatever would stop the test after the search stops it here."""
    encoding, source = Inputs(tasks[0].X, tasks[0].group).encoding, tasks[0].X.source
    sheet = as_trained(sheet, encoding, {task.y.name: source.styles.get(task.y.name) for task in tasks})
    for name in (*(column.name for column in encoding.columns), *filter(None, [roles.group])):
        sheet.name_of(name, encoding.header)
    X = typed_table(sheet, encoding, encoding.inputs, roles.group)
    weights, counts = (
        sheet.typed(sheet.name_of(name)) if name else None for name in (roles.weight, roles.counts)
    )
    for task in tasks:
        y = (sheet.typed if holds_numbers(task.y) else sheet.labels)(sheet.name_of(task.y.name))
        test = replace(task, X=X, y=y, sample_weight=weights, counts=counts, sigma=None, class_weight=None)
        # Unlike training rows, these may all be of one class.
        present = y if task.kind == "regression" else pd.Series(0.0, y.index).mask(labels(y).codes < 0)
        prepare_like(replace(test, y=present, kind="regression"), encoding, encoding.inputs, own_origin=False)
        yield test


def _sheet(path: Path, roles: Roles, reading: Reading, quiet: bool) -> Sheet:
    sheet = read_sheet(path, [*roles.exclusive, *roles.categories, *roles.kept], reading)
    if not quiet:
        say(sheet.description)
    return sheet


@contextmanager
def _blaming(path: Path | None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{str(path)!r}: {error}") if path else error from None


def _aligned(sheet: Sheet, known: Sequence[str]) -> Sheet:
    """The sheet with the first file's spelling and order of columns, so that their tasks are alike."""
    spellings = {}
    for name in known:
        with suppress(InputError):
            spellings[column_named(name, list(sheet.data.columns), known)] = name
    order = list(dict.fromkeys([*spellings, *sheet.data.columns]))
    positions = {spellings.get(name, name): position for name, position in sheet.positions.items()}
    cells, data = (each.rename(columns=spellings) for each in (sheet.cells, sheet.data[order]))
    return replace(sheet, cells=cells, data=data, positions=positions)


def _file_labels(files: Sequence[Path]) -> list[str]:
    """The shortest spelling that tells the files apart."""
    if len(files) == 1:
        return [""]
    if len(set(map(os.path.realpath, files))) < len(files):
        raise InputError("The same file is given twice.")
    spellings = ([path.stem for path in files], [path.name for path in files], list(map(str, files)))
    return next(labels for labels in spellings if len(set(labels)) == len(files))


def _spelled_as_in(sheet: Sheet, roles: Roles) -> Roles:
    find = sheet.name_of
    written = (
        [
            name
            for name in sheet.data.columns
            if re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", roles.formulas)
        ]
        if roles.formulas.strip()
        else []
    )
    found = Roles(
        [find(name) for name in roles.targets],
        [find(name) for name in roles.auxiliary],
        roles.group and find(roles.group),
        roles.weight and find(roles.weight),
        roles.counts and find(roles.counts),
        [find(name) for name in roles.sigma],
        list(dict.fromkeys(find(name) for name in roles.ignored)),
        [find(name) for name in roles.categories],
        roles.balanced,
        list(dict.fromkeys(map(find, roles.kept))),
        roles.formulas,
    )
    for name in found.exclusive:
        if [*found.exclusive, *found.kept].count(name) > 1:
            raise InputError(f"Column {name!r} is named twice among the flags that give columns their roles.")
    return replace(found, kept=[*found.kept, *written])


def _tasks(sheet: Sheet, roles: Roles, file_label: str) -> list[Task]:
    def column(name: str) -> pd.Series:
        if name in roles.categories or name == roles.group:
            cells = sheet.labels(name)
            return cells.astype("category") if name in roles.categories else cells
        if name not in (*roles.exclusive, *roles.kept) and is_mostly_empty(sheet.data[name]):
            return sheet.labels(name)  # it is left out, so its cells need make no sense
        cells, styles[name] = sheet.read(name)
        return cells

    styles: dict[str, Style] = {}
    names = [name for name in sheet.data.columns if name == roles.group or name not in roles.exclusive]
    placed = {position: name for name, position in sheet.positions.items()}
    layout = tuple(placed.get(position, "") for position in range(max(placed) + 1))
    X = Table(
        {name: column(name) for name in names}, len(sheet.data), True, Source(layout, styles, roles.kept)
    )
    weights, counts = (sheet.typed(name) if name else None for name in (roles.weight, roles.counts))
    targets, tasks = [*roles.targets, *roles.auxiliary], []
    for target, sigma in zip_longest(targets, sigma_columns(roles.sigma, len(roles.targets))):
        y = column(target).rename(target)
        kind = _kind(y)
        tasks.append(
            Task(
                target if not file_label else file_label if len(targets) == 1 else f"{file_label}.{target}",
                X,
                y,
                kind=kind,
                sample_weight=weights,
                counts=counts,
                class_weight="balanced" if roles.balanced and kind == "classification" else None,
                sigma=sheet.typed(sigma) if sigma else None,
                group=roles.group,
                auxiliary=target in roles.auxiliary,
            )
        )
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
