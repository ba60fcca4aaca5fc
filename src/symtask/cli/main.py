"""The `symtask` command. Commands import the library only when they run, so that help is quick."""

import io
import sys
from typing import Annotated

import typer

from symtask.cli.calibrate import calibrate
from symtask.cli.demo import demo
from symtask.cli.fit import fit
from symtask.cli.predict import predict
from symtask.cli.reproduce import reproduce
from symtask.cli.show import choose, show
from symtask.cli.terminal import plain_warnings, say
from symtask.errors import InputError

app = typer.Typer(
    add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)
app.command()(fit)
app.command()(predict)
app.command()(calibrate)
app.command()(show)
app.command()(choose)
app.command()(reproduce)
app.command()(demo)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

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
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a console without Unicode
    try:
        with plain_warnings():
            app(arguments, prog_name="symtask")
    except InputError as error:
        say(f"Error: {error}")
        sys.exit(2)
