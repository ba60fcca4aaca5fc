"""The one error that blames the input rather than the program, and the words that messages share."""

import difflib
import sys
import warnings
from collections.abc import Iterable


class InputError(ValueError):
    """Data, options or a file that cannot be used. The message is one sentence that names the cause."""


class SymtaskWarning(UserWarning):
    """Rows or columns were left out, a row has no prediction, or a search was cut short."""


def warn(message: str) -> None:
    level = 2  # rises to the user's own line
    while sys._getframe(level - 1).f_globals.get("__name__", "").startswith("symtask."):
        level += 1
    warnings.warn(message, SymtaskWarning, stacklevel=level)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def listed(values: Iterable[object], most: int = 8) -> str:
    texts = [repr(value) for value in values]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def suggestion(name: str, choices: Iterable[str]) -> str:
    """The end of a sentence about an unknown name: the nearest choice, or else all of them."""
    choices = list(choices)
    folded = {choice.casefold(): choice for choice in choices}
    near = difflib.get_close_matches(name.casefold(), folded, 1)
    near = near or [choice for choice in folded if name and choice.startswith(name.casefold())]
    if near:
        return f"; did you mean {folded[near[0]]!r}?"
    return f"; the choices are {listed(choices, 24)}." if choices else "."
