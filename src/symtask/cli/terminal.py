"""Messages go to standard error, one plain line each; standard output is for results."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from symtask.errors import SymtaskWarning
lazy from symtask.expressions.text import printable


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


@contextmanager
def plain_warnings() -> Iterator[list[str]]:
    """Shows each warning once, without Python's file and line, and lists them."""
    notes: list[str] = []

    def show(message: Warning | str, *_: object) -> None:
        if str(message) not in notes:
            notes.append(str(message))
            say(str(message))

    with warnings.catch_warnings(action="always", category=SymtaskWarning):
        warnings.showwarning = show  # type: ignore[assignment]
        yield notes
