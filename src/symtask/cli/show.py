"""`symtask show` and `symtask choose`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from symtask.cli.flags import AllRows, AsJson, ModelPath, TaskNames, WholeFront
from symtask.errors import InputError
lazy from symtask.api.result import load
lazy from symtask.cli.printing import print_exports, print_json, print_tables, selected
lazy from symtask.data.files.disk import check_output


class Format(StrEnum):
    text = "text"
    latex = "latex"
    sympy = "sympy"
    python = "python"
    c = "c"
    excel = "excel"


def show(
    model: ModelPath,
    language: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="The language.")
    ] = Format.text,
    task: TaskNames = None,
    front: WholeFront = False,
    full: AllRows = False,
    as_json: AsJson = False,
) -> None:
    """Print or export a saved model's formulas."""
    if language != Format.text and (front or as_json):
        raise InputError(f"--format {language} cannot be combined with --front or --json.")
    result = load(model)
    if as_json:
        print_json(result, task)
    elif language == Format.text:
        print_tables(result, task, front, full)
    else:
        print_exports(result, task, language.value)


def choose(
    model: ModelPath,
    size: Annotated[int, typer.Option(help="Take the most accurate formula of at most this size.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Save the new model here.")],
    task: TaskNames = None,
) -> None:
    """Save a model that predicts with other formulas.

    `symtask show MODEL --front` lists the formulas to choose from.
    """

    check_output(output, [model])
    result = load(model)
    models = selected(result, task)
    for each in models:
        each.choose(size=size)
    result.save(output)
    print_tables(result, task, whole_front=False, full=False)
