"""`symtask predict`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from symtask.cli.flags import AsJson, FileFlags, ModelPath, Quiet, TaskNames, with_flags
from symtask.cli.terminal import say
from symtask.errors import InputError
lazy from symtask.api.result import load
lazy from symtask.cli.new_rows import as_trained, columns_read
lazy from symtask.cli.predictions import predictions, records_json
lazy from symtask.cli.printing import selected
lazy from symtask.data.files.disk import check_output, write_bytes
lazy from symtask.data.files.reading import read_sheet
lazy from symtask.data.files.writing import table_bytes


@with_flags(file_flags=FileFlags)
def predict(
    model: ModelPath,
    file: Annotated[Path, typer.Argument(help="The rows to predict; - is standard input.")],
    *,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv, .tsv, .xlsx or .parquet file.")
    ] = None,
    interval: Annotated[
        float | None,
        typer.Option(help="Add bounds that hold a new observation with this chance, such as 0.95."),
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add each class's probability.")
    ] = False,
    task: TaskNames = None,
    as_json: AsJson = False,
    quiet: Quiet = False,
    file_flags: FileFlags,
) -> None:
    """Add a model's predictions to a table.

    Writes the table's own rows and columns, plus TARGET_predicted for each target.
    """

    if output:
        check_output(output, [model, file], table=True)
        if as_json:
            raise InputError("--json prints to standard output, so it cannot be combined with -o.")
    result = load(model)
    models = selected(result, task)
    sheet = read_sheet(file, columns_read(models), file_flags.reading())
    if not quiet:
        say(sheet.description)
    for each in {(id(each.formula.encoding), each.target): each for each in models}.values():
        sheet = as_trained(sheet, each.formula.encoding, {} if each.formula.classes else {each.target: None})
    added = predictions(result, task, sheet, interval, probabilities)
    if as_json:
        print(records_json(sheet, added))
    elif output:
        write_bytes(output, table_bytes(sheet, added, output.suffix.lower()))
    elif sys.stdout.isatty():
        print(table_bytes(sheet, added, "", terminal=True).decode(), end="")
    else:
        sys.stdout.buffer.write(table_bytes(sheet, added, ""))
