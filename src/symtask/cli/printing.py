"""Models on standard output: as tables, as JSON, or in another language."""

import json
from collections.abc import Sequence

from symtask.api.model_file import formula_entry, task_entry
from symtask.api.result import Result
from symtask.api.summary import front_summary, summary
from symtask.api.task_model import TaskModel
from symtask.cli.terminal import say
from symtask.errors import InputError, suggestion
from symtask.export.functions import identifiers
from symtask.export.spreadsheet import cell
from symtask.expressions.text import printable, quoted


def selected(result: Result, names: Sequence[str] | None) -> list[TaskModel]:
    """The named tasks; a target's name stands for all its groups."""
    choices = result.sources | {name: [model] for name, model in result.items()}
    for name in names or ():
        if name not in choices:
            raise InputError(f"The model has no task {name!r}{suggestion(name, choices)}")
    return list({model.name: model for name in names or result for model in choices[name]}.values())


def print_tables(models: Sequence[TaskModel], whole_front: bool) -> None:
    print("\n\n".join(map(front_summary, models)) if whole_front else summary(models))


def print_json(result: Result, models: Sequence[TaskModel], notes: Sequence[str] = ()) -> None:
    tasks = [formula_entry(model.formula) | task_entry(model) for model in models]
    document = {"tasks": tasks, "settings": result.settings, "notes": notes}
    print(json.dumps(document, indent=1, allow_nan=False))


def print_exports(models: Sequence[TaskModel], language: str) -> None:
    several = len(models) > 1
    names = identifiers(f"predict_{model.name}" for model in models).values() if several else ["predict"]
    comment = {"python": "#", "c": "//", "latex": "%"}.get(language)
    for model, name in zip(models, names, strict=True):
        formula = model.formula
        if comment:
            text = formula.latex() if language == "latex" else formula.code(language, name)
            # Two blank lines keep a name out of the place where Python looks for a file's encoding.
            print(f"\n\n{comment} task {quoted(model.name)}\n{text.rstrip()}" if several else text.rstrip())
        else:
            text = formula.code("excel") if language == "excel" else printable(str(formula.sympy()))
            print(f"{quoted(model.name)}: {text}" if several else text)
    if language == "excel":
        for header in dict.fromkeys(model.formula.encoding.header for model in models):
            say("Cells: " + ", ".join(f"{cell(k)} is {name!r}" for k, name in enumerate(header)) + ".")
