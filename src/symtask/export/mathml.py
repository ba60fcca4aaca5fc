"""MathML, which browsers typeset without a script or a network."""

import math
from html import escape

from symtask.expressions.operators import ABS, ADD, DIV, MUL, OPERATORS, SQRT, STEP, SUB
from symtask.expressions.sums import is_long_sum
from symtask.expressions.text import ATOM, POWER, PRODUCT, SIGNED, SUM, Piece, Printer, number_text, printable
from symtask.expressions.tree import Call, Expr

_MINUS = "<mo>&#x2212;</mo>"
_SIGNS = {ADD: "<mo>+</mo>", SUB: _MINUS, MUL: '<mo lspace="0.1em" rspace="0.1em">&#xB7;</mo>'}
_NEGATIVE = '<mo lspace="0" rspace="0">&#x2212;</mo>'


def _fenced(inside: str, left: str = "(", right: str = ")") -> str:
    """Some fonts stretch a bracket far more than one line needs."""
    sign = "<mo>" if "<mfrac>" in inside else '<mo stretchy="false">'
    return f"<mrow>{sign}{left}</mo>{inside}{sign}{right}</mo></mrow>"


class MathPrinter(Printer):
    minus = _NEGATIVE

    def bracketed(self, piece: Piece, at_least: int) -> str:
        return piece[0] if piece[1] >= at_least else _fenced(piece[0])

    def number(self, value: float) -> Piece:
        digits, _, exponent = number_text(abs(value)).partition("e")
        text = "<mi>&#x3C0;</mi>" if abs(value) == math.pi else f"<mn>{digits}</mn>"
        if exponent:
            text += f"<mo>&#xD7;</mo><msup><mn>10</mn><mrow>{self.number(int(exponent))[0]}</mrow></msup>"
        return _NEGATIVE * (value < 0) + text, PRODUCT if exponent else SIGNED if value < 0 else ATOM

    def name(self, name: str) -> str:
        text = f"<mi>{escape(printable(name))}</mi>"
        return _fenced(text, "[", "]") if "=" in name else text  # an indicator is no equation

    def call(self, op: int, args: list[Piece]) -> Piece:
        if op == DIV:
            return f"<mfrac><mrow>{args[0][0]}</mrow><mrow>{args[1][0]}</mrow></mfrac>", POWER
        if op in _SIGNS:
            return self.infix(args[0], _SIGNS[op], args[1], PRODUCT if op == MUL else SUM)
        return super().call(op, args)

    def power(self, base: Piece, exponent: Piece) -> Piece:
        return f"<msup><mrow>{self.bracketed(base, ATOM)}</mrow><mrow>{exponent[0]}</mrow></msup>", POWER

    def function(self, op: int, args: list[str]) -> str:
        if op == SQRT:
            return f"<msqrt>{args[0]}</msqrt>"
        if op == ABS:
            return _fenced(args[0], "|", "|")
        if op == STEP:
            return _fenced(f"{args[0]}<mo>&#x2265;</mo><mn>0</mn>", "[", "]")
        return f"<mi>{OPERATORS[op].name}</mi>" + _fenced("<mo>,</mo>".join(args))


def to_mathml(expr: Expr, name: str | None = None) -> str:
    """An element for each term of a sum, since a browser breaks lines only between elements."""
    printer, terms, between = MathPrinter(), [], "<br>" if is_long_sum(expr) else "<wbr>"
    while isinstance(expr, Call) and expr.op in (ADD, SUB):
        terms.append(printer.infix(("<mi></mi>", ATOM), _SIGNS[expr.op], printer.piece(expr.args[1]), SUM)[0])
        expr = expr.args[0]
    terms.append(("" if name is None else printer.name(name) + "<mo>=</mo>") + printer.text(expr))
    return between.join(f'<math displaystyle="true">{term}</math>' for term in reversed(terms))
