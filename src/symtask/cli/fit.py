"""`symtask fit`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from symtask.api.options import Options, checked
from symtask.cli.flags import (
    AllRows,
    AsJson,
    Counts,
    FileFlags,
    Quiet,
    Scheduler,
    Sigma,
    Weight,
    WholeFront,
    with_flags,
)
from symtask.cli.terminal import plain_warnings, say
from symtask.errors import InputError, listed
lazy from symtask.api.search import search
lazy from symtask.cli.printing import print_json, print_tables
lazy from symtask.cli.roles import Roles, check_form, tasks_in, test_tasks_in
lazy from symtask.data.files.disk import check_output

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
    keep: Annotated[
        Columns, typer.Option(help="An input that looks like a row counter or notes. May be repeated.")
    ] = None,
    categories: Annotated[Columns, typer.Option(help="An input or target whose numbers are labels.")] = None,
    auxiliary: Annotated[
        Columns, typer.Option(help="A further target that is there to help the others.")
    ] = None,
    weight: Weight = None,
    counts: Counts = None,
    sigma: Sigma = None,
    balanced: Annotated[bool, typer.Option("--balanced", help="Make all classes matter equally.")] = False,
    test: Annotated[
        list[Path] | None, typer.Option(help="A file of rows to test on; one for each FILE.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the model here, as JSON.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML page of formulas and plots.")] = None,
    front: WholeFront = False,
    full: AllRows = False,
    as_json: AsJson = False,
    quiet: Quiet = False,
    scheduler: Scheduler = None,
    options: Options,
    file_flags: FileFlags,
) -> None:
    """Find formulas for the targets of one or more tables.

    Each target, each group and each file is a task, and all are searched together.
    """

    options.verbose, options.executor = not quiet, scheduler
    outputs = [path for path in (output, report, checked(vars(options)).checkpoint) if path]
    for path in outputs:
        check_output(path, [*files, *(test or ())])
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("Two of -o, --report and --checkpoint name the same file.")
    if test and options.holdout:
        raise InputError("--test and --holdout are two ways to test; use one of them.")
    roles = Roles(
        target,
        auxiliary or [],
        group,
        weight,
        counts,
        sigma or [],
        ignore or [],
        categories or [],
        balanced,
        keep or [],
        " ".join(str(text or "") for text in (options.form, options.guesses, options.constraints)),
    )
    check_form(options.form, roles)
    with plain_warnings() as notes:
        tasks = tasks_in(files, roles, file_flags.reading(), quiet)
        tests = test_tasks_in(test, files, tasks, roles, file_flags.reading(), quiet) if test else []
        result = search(tasks, **vars(options))
        with ExitStack() as steps:  # run last to first, and a failure of one does not cost the others
            if report:
                steps.callback(result.report, report)
            if as_json:
                steps.callback(print_json, result, None, notes)
            else:
                steps.callback(print_tables, result, None, front, full)
            if output:
                steps.callback(result.save, output)
            if test:
                result.test(tests, f"the rows of {listed(map(str, test))}")
    if not quiet:
        saved = f"Saved the model to {str(output)!r}." if output else "Add -o model.json to save the model."
        say(f"Searched for {result.seconds:.1f} s. {saved}")
