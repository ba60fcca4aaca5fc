"""The `symtask` command. Commands import the library only when they run, so that help is quick."""

import errno
import io
import os
import sys
from collections import Counter
from typing import Annotated, Any
lazy from importlib.metadata import version

import typer
from typer.core import TyperCommand

from symtask.cli.calibrate import calibrate
from symtask.cli.demo import demo
from symtask.cli.fit import fit
from symtask.cli.forms import forms
from symtask.cli.predict import predict
from symtask.cli.reproduce import reproduce
from symtask.cli.show import choose, show
from symtask.cli.terminal import plain_warnings, say
from symtask.errors import InputError

app = typer.Typer(
    add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)


class _Command(TyperCommand):
    """Of a repeated flag that takes one value, the parser would keep the last and say nothing."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, given = self.make_parser(ctx).parse_args(list(args))
        for flag, count in Counter(given).items():
            if count > 1 and isinstance(values[flag.name], str):
                raise InputError(f"{flag.opts[0]} is given {count} times, but takes one value.")
        return super().parse_args(ctx, args)


for command in (fit, predict, calibrate, show, choose, forms, reproduce, demo):
    app.command(cls=_Command)(command)


def _print_version(asked: bool) -> None:
    if asked:
        print("symtask", version("symtask"))
        raise typer.Exit


@app.callback()
def overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Find readable formulas for related data sets. Try: symtask demo"""


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a console keeps its encoding, which may lack a letter
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        try:
            with plain_warnings():
                app(arguments, prog_name="symtask")
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except InputError as error:
        say(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EPIPE):
            raise
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115 (Python would try to write the rest again as it exits)
        if error.errno != errno.EPIPE:
            say(f"Error: Cannot write the results: {os.strerror(error.errno).lower()}.")
        sys.exit(2)
