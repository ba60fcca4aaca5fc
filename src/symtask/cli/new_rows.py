"""A file's rows as a saved model needs them: for predicting, testing and calibrating."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from symtask.api.result import Result
from symtask.data.files.sheet import Sheet
from symtask.data.tables.encoding import Encoding
from symtask.data.tables.notation import Style
from symtask.data.tables.table import Table, column_named, folded
from symtask.data.tasks.task import Task
from symtask.errors import InputError, listed
from symtask.results.law import laws_for
from symtask.results.task_model import TaskModel


def columns_read(models: Sequence[TaskModel]) -> set[str]:
    return {name for model in models for name in (*model.formula.encoding.header, model.target)}


def sigma_columns(sigma: Sequence[str], targets: int) -> Sequence[str | None]:
    if sigma and len(sigma) != targets:
        raise InputError(
            f"Give --sigma once for each target, in their order: {targets} times, not {len(sigma)}."
        )
    return sigma or [None] * targets


def as_trained(sheet: Sheet, encoding: Encoding, targets: Mapping[str, Style | None]) -> Sheet:
    """The sheet, set to read these columns in the way that they were read in training."""
    styles = {column.name: column.style for column in encoding.columns if not column.levels} | dict(targets)
    own = {_found(name, sheet.positions, encoding.header): style for name, style in styles.items()}
    return replace(
        sheet, trained={**sheet.trained, **{name: style or Style() for name, style in own.items() if name}}
    )


def typed_table(sheet: Sheet, encoding: Encoding, inputs: Iterable[str], group: str | None) -> Table:
    """Only the columns behind `inputs` have to make sense. One that is absent is missed when it is read."""
    needed = {
        encoding.inputs[name].column.name: encoding.inputs[name].column
        for name in inputs
        if name in encoding.inputs
    }
    columns = {str(name): cells for name, cells in sheet.data.items()}
    for known in encoding.header:
        name = _found(known, columns, encoding.header)
        if name and known in needed and not needed[known].levels:
            columns[name] = sheet.typed(name)
        elif name and (known in needed or folded(known) == folded(group or "")):
            columns[name] = sheet.labels(name)
        elif not name and known in needed and not (encoding.named and known.isascii()):
            sheet.name_of(known, encoding.header)  # a file is never read by position, and may be misdecoded
    return Table(columns, len(sheet.data), named=True)


def _found(name: str, names: Collection[str], taken: Collection[str] = ()) -> str | None:
    with suppress(InputError):
        return column_named(name, names, taken)
    return None


def calibration_tasks(
    result: Result,
    models: Sequence[TaskModel],
    sheet: Sheet,
    label: str | None,
    file_name: str,
    weight: str | None,
    counts: str | None,
    sigma: Sequence[str],
) -> list[Task]:
    """One for each target that has a law and is in the file."""

    def column(name: str) -> pd.Series:
        return sheet.typed(sheet.name_of(name))

    followers = {name for law in result.laws if len(law.estimates) > 1 for name in law.estimates}
    lawful = {
        model.source if model.group else model.target: model
        for model in models
        if (laws_for(model.source, result.laws) if model.group else model.name in followers)
    }
    if not lawful:
        raise InputError("The model has no law that several tasks share; fit it with --share law.")
    examples = [model for model in lawful.values() if _found(model.target, list(sheet.data.columns))]
    examples = examples or list(lawful.values())
    if len({model.target for model in examples}) < len(examples):
        raise InputError(f"The new groups could belong to {listed(lawful)}; pass --task with one of them.")
    inputs = [name for law in result.laws for name in law.inputs]
    tasks = []
    for model, errors in zip(examples, sigma_columns(sigma, len(examples)), strict=True):
        sheet = as_trained(sheet, model.formula.encoding, {})
        table = typed_table(sheet, model.formula.encoding, inputs, model.group and model.group.column)
        name = label or file_name or "new"
        if not model.group:
            name += f".{model.target}" * (len(examples) > 1)
        elif label or not _found(model.group.column, table.columns):
            if _found(model.group.column, table.columns):
                raise InputError(f"The column {model.group.column!r} names the groups, so --name cannot.")
            labels = pd.Series(name, sheet.data.index)
            table = Table({**table.columns, model.group.column: labels}, table.rows, named=True)
        tasks.append(
            Task(
                model.source if model.group else name,
                table,
                column(model.target).rename(model.target),
                sample_weight=column(weight) if weight else None,
                counts=column(counts) if counts else None,
                sigma=column(errors) if errors else None,
            )
        )
    return tasks
