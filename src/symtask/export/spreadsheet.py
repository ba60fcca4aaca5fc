"""A formula for a spreadsheet whose row 2 holds the training table's columns, from A on."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from symtask.data.tables.dates import SECONDS_IN
from symtask.data.tables.encoding import Column, Input
from symtask.errors import InputError
from symtask.export.functions import Function
from symtask.expressions.operators import LOG, MAX, MIN, NEG, OPERATORS, PDIV, STEP
from symtask.expressions.text import ATOM, POWER, SIGNED, Piece, Printer, number_text

LONGEST_FORMULA = 8192  # Excel's limit


def cell(position: int) -> str:
    letters = ""
    while position >= 0:
        position, letter = divmod(position, 26)
        letters, position = chr(ord("A") + letter) + letters, position - 1
    return letters + "2"


def _literal(label: Any) -> str:
    if not isinstance(label, str):
        return str(label).upper()
    chars = (char if char.isprintable() else f'"&UNICHAR({ord(char)})&"' for char in label.replace('"', '""'))
    return f'"{"".join(chars)}"'


def _holds(place: str, level: str) -> str:
    """Spaces around a label do not count. TRIM also makes one space of several inside it."""
    return f"EXACT(TRIM({place}),{_literal(re.sub(' +', ' ', level))})"


def _is_known(column: Column, header: Sequence[str]) -> str:
    """A spreadsheet would read an empty cell as 0, and a new label as none of the known ones."""
    place = cell(header.index(column.name))
    if column.levels:
        return f"OR({','.join(_holds(place, level) for level in column.levels)})"
    return f'{place}<>""'


def _as_number(text: str) -> str:
    """Only arithmetic refuses a cell of text: MIN and MAX skip it, and comparisons rank it above numbers."""
    return f"1*{text}" if re.fullmatch(r"\(*[A-Z]+2\)*", text) else text


def _reference(each: Input, header: Sequence[str]) -> str:
    column, place = each.column, cell(header.index(each.column.name))
    if each.level is not None:
        return f"IF({_holds(place, each.level)},1,0)"
    if column.unit is None:
        return place
    if column.origin:
        start = datetime.fromisoformat(column.origin)
        seconds = (start - datetime(start.year, start.month, start.day)).total_seconds()
        time = f"-{number_text(seconds)}/86400" if seconds else ""
        place = f"({place}-DATE({start.year},{start.month},{start.day}){time})"
    per_day = SECONDS_IN["days"] // SECONDS_IN[column.unit]
    return place if per_day == 1 else f"({place}*{per_day})"


def _magnitude(text: str) -> float | None:
    return abs(float(text)) if re.fullmatch(r"-?[0-9.]+(E-?[0-9]+)?", text) else None


class _SpreadsheetPrinter(Printer):
    def __init__(self, names: dict[str, str]) -> None:
        self.names = names

    def name(self, name: str) -> str:
        return self.names[name]

    def number(self, value: float) -> Piece:
        return self.signed(number_text(value).upper())

    def call(self, op: int, args: list[Piece]) -> Piece:
        if op == NEG:  # a spreadsheet reads -A2^2 as (-A2)^2
            return "-" + self.bracketed(args[0], ATOM), SIGNED
        return super().call(op, args)

    def power(self, base: Piece, exponent: Piece) -> Piece:
        """A spreadsheet takes odd roots of negative numbers, as in (-32)^0.2, and the model does not."""
        low, high = self.bracketed(base, ATOM), self.bracketed(exponent, ATOM)
        number = _magnitude(exponent[0])
        if number is None and (_magnitude(base[0]) is None or base[1] == SIGNED):
            return _short_enough(f"IF(AND({low}<0,{high}<>INT({high})),NA(),{low}^{high})"), ATOM
        if number and number < 1 and abs(1 / number % 2 - 1) < 1e-9:
            return _short_enough(f"IF({low}<0,NA(),{low}^{high})"), ATOM
        return f"{low}^{high}", POWER

    def function(self, op: int, args: list[str]) -> str:
        if op in (STEP, PDIV, MIN, MAX):
            args = list(map(_as_number, args))
        if op == STEP:
            return f"IF({args[0]}>=0,1,0)"
        if op == PDIV:
            return _short_enough(f"IF({args[1]}=0,1,({args[0]})/({args[1]}))")
        return f"{'LN' if op == LOG else OPERATORS[op].name.upper()}({','.join(args)})"


def _short_enough(text: str) -> str:
    if len(text) > LONGEST_FORMULA:
        raise InputError(f"This formula needs more than the {LONGEST_FORMULA:,} characters of an Excel cell.")
    return text


def excel_code(function: Function, header: Sequence[str]) -> str:
    printer = _SpreadsheetPrinter({each.name: _reference(each, header) for each in function.inputs})
    for name, expr in function.program.definitions:
        printer.names[name] = _short_enough(f"({printer.text(expr)})")
    scores = [_as_number(printer.text(expr)) for expr in function.program.outputs]
    labels = [_literal(label) for label in function.classes]
    if not labels:
        text = scores[0]
    elif len(labels) == 2:
        test = ">0" if function.cutoff is None else f">={function.cutoff}"
        text = f"IF({scores[0]}{test},{labels[1]},{labels[0]})"
    else:
        scores, text = ["0", *scores], labels[-1]
        for k in reversed(range(len(labels) - 1)):
            text = f"IF({scores[k]}>=MAX({','.join(scores[k + 1 :])}),{labels[k]},{text})"
    if known := [
        _is_known(column, header) for column in dict.fromkeys(each.column for each in function.inputs)
    ]:
        text = f"IF(AND({','.join(known)}),{text},NA())"
    return _short_enough("=" + text)
