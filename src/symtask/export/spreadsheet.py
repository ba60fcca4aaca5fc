"""A formula for a spreadsheet whose row 2 holds the training table's columns, from A on."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from symtask.errors import InputError
from symtask.export.functions import Function
from symtask.expressions.operators import LOG, NEG, OPERATORS, PDIV, STEP
from symtask.expressions.text import ATOM, POWER, SIGNED, Piece, Printer, number_text
from symtask.tasks.dates import SECONDS_IN
from symtask.tasks.encoding import Input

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


def _reference(each: Input, header: Sequence[str]) -> str:
    column, place = each.column, cell(header.index(each.column.name))
    if each.level is not None:
        return f"IF(EXACT({place},{_literal(each.level)}),1,0)"
    if column.unit is None:
        return place
    if column.origin:
        start = datetime.fromisoformat(column.origin)
        seconds = (start - datetime(start.year, start.month, start.day)).total_seconds()
        time = f"-{number_text(seconds)}/86400" if seconds else ""
        place = f"({place}-DATE({start.year},{start.month},{start.day}){time})"
    per_day = SECONDS_IN["days"] // SECONDS_IN[column.unit]
    return place if per_day == 1 else f"({place}*{per_day})"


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
        return f"{self.bracketed(base, ATOM)}^{self.bracketed(exponent, ATOM)}", POWER

    def function(self, op: int, args: list[str]) -> str:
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
    scores = [printer.text(expr) for expr in function.program.outputs]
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
    return _short_enough("=" + text)
