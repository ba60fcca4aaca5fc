"""Formulas as text. Brackets follow the tree, so the text computes in the same order as the evaluator."""

import json
import keyword
import math
import unicodedata

from symtask.expressions.operators import ADD, DIV, MUL, NEG, OPERATORS, POW, SQUARE, STEP, SUB
from symtask.expressions.program import Program
from symtask.expressions.tree import Call, Expr, Number, postorder

# How tightly a piece of text holds together.
SUM, PRODUCT, SIGNED, POWER, ATOM = range(5)
Piece = tuple[str, int]

FUNCTIONS = {operator.text: code for code, operator in OPERATORS.items() if operator.text.isidentifier()}
RESERVED = {*FUNCTIONS, "pi", "inf", "nan", "__debug__"}


def number_text(value: float) -> str:
    """The shortest digits that read back as the same number."""
    digits, _, exponent = repr(float(value)).partition("e")
    digits = digits.removesuffix(".0")
    if exponent:
        return f"{digits}e{int(exponent)}"
    leading = digits.rstrip("0")
    zeros = len(digits) - len(leading)
    if zeros < 6:
        return digits
    whole = leading.lstrip("-")
    return f"{value:.{len(whole) - 1}e}".partition("e")[0] + f"e{zeros + len(whole) - 1}"


def printable(text: str) -> str:
    """Escapes every character that a terminal would act on."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def quoted(text: str) -> str:
    """A Python string literal, on one line."""
    return printable(json.dumps(text, ensure_ascii=False))


def is_plain(name: str) -> bool:
    """Whether Python reads the bare name as itself: it folds some letters, such as the micro sign."""
    stable = name.isidentifier() and name.isprintable() and unicodedata.normalize("NFKC", name) == name
    return stable and not keyword.iskeyword(name) and name not in RESERVED


class Printer:
    """Writes Python syntax over NumPy's functions. Other languages override what differs."""

    brackets = ("(", ")")
    minus = "-"

    def text(self, expr: Expr) -> str:
        return self.piece(expr)[0]

    def piece(self, expr: Expr) -> Piece:
        stack: list[Piece] = []
        for node in postorder(expr):
            if isinstance(node, Call):
                stack[-len(node.args) :] = [self.call(node.op, stack[-len(node.args) :])]
            else:
                stack.append(
                    self.number(node.value) if isinstance(node, Number) else (self.name(node.name), ATOM)
                )
        return stack[0]

    def number(self, value: float) -> Piece:
        return self.signed("pi" if value == math.pi else number_text(value))

    def name(self, name: str) -> str:
        return name if is_plain(name) else quoted(name)

    def call(self, op: int, args: list[Piece]) -> Piece:
        if op in (ADD, SUB):
            return self.infix(args[0], f" {OPERATORS[op].text} ", args[1], SUM)
        if op in (MUL, DIV):
            return self.infix(args[0], OPERATORS[op].text, args[1], PRODUCT)
        if op == NEG:
            return self.minus + self.bracketed(args[0], POWER), SIGNED
        if op in (POW, SQUARE):
            return self.power(args[0], args[1] if op == POW else self.number(2.0))
        return self.function(op, [text for text, _ in args]), ATOM

    def power(self, base: Piece, exponent: Piece) -> Piece:
        return f"{self.bracketed(base, ATOM)}**{self.bracketed(exponent, ATOM)}", POWER

    def function(self, op: int, args: list[str]) -> str:
        return f"{OPERATORS[op].text}({', '.join([*args, '1'] if op == STEP else args)})"

    def infix(self, left: Piece, sign: str, right: Piece, strength: int) -> Piece:
        needed = ATOM if right[0].startswith(self.minus) else strength + 1
        return self.bracketed(left, strength) + sign + self.bracketed(right, needed), strength

    def bracketed(self, piece: Piece, at_least: int) -> str:
        text, strength = piece
        return text if strength >= at_least else text.join(self.brackets)

    def signed(self, number: str) -> Piece:
        return number, SIGNED if number.startswith("-") else ATOM


def to_text(expr: Expr) -> str:
    return Printer().text(expr)


def program_text(program: Program) -> str:
    """A line `u = ...` for each definition, then the outputs, separated by commas."""
    printer = Printer()
    lines = [f"{printer.name(name)} = {printer.text(expr)}" for name, expr in program.definitions]
    return "\n".join([*lines, ", ".join(map(printer.text, program.outputs))])
