"""Models on standard output: as tables, as JSON, or in another language."""

import json
from collections.abc import Sequence
from typing import Any

import pandas as pd

from symtask.api.result import Result
from symtask.cli.terminal import say
from symtask.errors import InputError
from symtask.export.spreadsheet import cell
from symtask.present.exports import laws_followed
from symtask.present.layout import as_text
from symtask.present.summary import front_section
from symtask.results.law import Law
from symtask.results.model_file import finite, formula_entry, task_entry, test_entry
from symtask.results.task_model import TaskModel


def selected(result: Result, names: Sequence[str] | None) -> list[TaskModel]:
    try:
        return result.select(names)
    except KeyError as error:
        raise InputError(error.args[0]) from None


def print_tables(result: Result, names: Sequence[str] | None, whole_front: bool, full: bool) -> None:
    models = selected(result, names)
    print(as_text(map(front_section, models), full=True) if whole_front else result.summary(names, full))


def print_json(result: Result, names: Sequence[str] | None, notes: Sequence[str] = ()) -> None:
    document = {
        "tasks": [formula_entry(model.formula) | task_entry(model) for model in selected(result, names)],
        "laws": list(map(_law_entry, result.laws)),
        "rivals": [rival._asdict() for rival in result._rivals],
        "test": result.assessment and test_entry(result.assessment),
        "settings": result.settings,
        "notes": notes,
    }
    print(json.dumps(document, indent=1, allow_nan=False))


def _law_entry(law: Law) -> dict[str, Any]:
    def by_task(table: pd.DataFrame) -> dict[Any, Any]:
        return {
            task: {name: finite(value) for name, value in row.items()}
            for task, row in table.to_dict("index").items()
        }

    errors = law.standard_errors
    return {
        "form": str(law.form),
        "name": law.name,
        "members": law.members,
        "per_task": law.per_task,
        "trends": law.trends,
        "unidentified": law.unidentified,
        "constants": by_task(law.constants[errors.columns]),
        "standard_errors": by_task(errors),
    }


def print_exports(result: Result, names: Sequence[str] | None, language: str) -> None:
    models = selected(result, names)
    print(result.code(language, names), end="")
    if language == "excel":
        formulas = [
            *(law.form for law in laws_followed(models, result.laws)),
            *(model.formula for model in models),
        ]
        for header in dict.fromkeys(formula.encoding.sheet_columns for formula in formulas):
            cells = ", ".join(f"{cell(k)} is {name!r}" for k, name in enumerate(header) if name)
            say(f"Cells: {cells}. Enter the formula in row 2, then copy that cell to your rows.")
