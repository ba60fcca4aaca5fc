"""`symtask calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from symtask.cli.flags import (
    AsJson,
    Counts,
    FileFlags,
    ModelPath,
    Quiet,
    Sigma,
    TaskNames,
    Weight,
    with_flags,
)
from symtask.cli.terminal import plain_warnings, say
lazy from symtask.api.result import load
lazy from symtask.cli.new_rows import calibration_tasks, columns_read
lazy from symtask.cli.printing import print_json, selected
lazy from symtask.data.files.disk import check_output
lazy from symtask.data.files.reading import read_sheet


@with_flags(file_flags=FileFlags)
def calibrate(
    model: ModelPath,
    file: Annotated[Path, typer.Argument(help="Measurements of new groups; - is standard input.")],
    *,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Save the larger model here.")] = None,
    name: Annotated[
        str | None,
        typer.Option(help="The new group's label, if no column holds it. The default is the file's name."),
    ] = None,
    task: TaskNames = None,
    weight: Weight = None,
    counts: Counts = None,
    sigma: Sigma = None,
    as_json: AsJson = False,
    quiet: Quiet = False,
    file_flags: FileFlags,
) -> None:
    """Fit a saved law's constants to new groups.

    The form stays as it is, so a few rows of each group are enough.
    """

    if output:
        check_output(output, [model, file])
    result = load(model)
    models, known = selected(result, task), set(result)
    sheet = read_sheet(file, columns_read(models), file_flags.reading())
    if not quiet:
        say(sheet.description)
    with plain_warnings() as notes:
        for each in calibration_tasks(result, models, sheet, name, file.stem, weight, counts, sigma or []):
            result.calibrate(each)
    added = [name for name in result if name not in known]
    if output:
        result.save(output)
    print_json(result, added, notes) if as_json else print(result.summary(added, full=True))
    if not quiet:
        say(f"Saved the model to {str(output)!r}." if output else "Add -o new.json to save the model.")
