"""`symtask fit`."""

from pathlib import Path
from typing import Annotated

import typer

from symtask.api.options import Options, checked
from symtask.cli.flags import AsJson, FileFlags, Quiet, WholeFront, with_flags
from symtask.cli.terminal import plain_warnings, say

Columns = list[str] | None


@with_flags(options=Options, file_flags=FileFlags)
def fit(
    files: Annotated[list[Path], typer.Argument(help="CSV, TSV, Excel or Parquet; - is standard input.")],
    *,
    target: Annotated[
        list[str], typer.Option("--target", "-t", help="A column to predict. May be repeated.")
    ],
    group: Annotated[
        str | None, typer.Option("--group", "-g", help="The column that names each row's task.")
    ] = None,
    ignore: Annotated[Columns, typer.Option(help="A column that is no input. May be repeated.")] = None,
    categories: Annotated[Columns, typer.Option(help="An input or target whose numbers are labels.")] = None,
    weight: Annotated[str | None, typer.Option(help="A column of row weights; 2 counts a row twice.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the model here, as JSON.")
    ] = None,
    front: WholeFront = False,
    as_json: AsJson = False,
    quiet: Quiet = False,
    options: Options,
    file_flags: FileFlags,
) -> None:
    """Find formulas for the targets of one or more tables.

    Each target, each group and each file is a task, and all are searched together.
    """
    from symtask.api.search import search
    from symtask.cli.printing import print_json, print_tables
    from symtask.cli.roles import Roles, tasks_in
    from symtask.files.disk import check_output

    options.verbose = not quiet
    checked(vars(options))
    if output:
        check_output(output, files)
    roles = Roles(target, group, weight, ignore or [], categories or [])
    with plain_warnings() as notes:
        result = search(tasks_in(files, roles, file_flags.reading(), quiet), **vars(options))
    try:
        if output:
            result.save(output)
    finally:  # a full disk must not cost the formulas too
        models = list(result.values())
        print_json(result, models, notes) if as_json else print_tables(models, front)
    if not quiet:
        saved = f"Saved the model to {str(output)!r}." if output else "Add -o model.json to save the model."
        say(f"Searched for {result.seconds:.1f} s. {saved}")
