"""LaTeX for maths mode (with amsmath), in the order of the printed formula."""

import math

from symtask.export.letters import latex_name
from symtask.expressions.operators import ABS, DIV, MUL, OPERATORS, SQRT, STEP
from symtask.expressions.program import Program
from symtask.expressions.text import ATOM, POWER, PRODUCT, Piece, Printer, number_text


class LatexPrinter(Printer):
    brackets = (r"\left(", r"\right)")

    def number(self, value: float) -> Piece:
        digits, _, exponent = number_text(value).partition("e")
        if not exponent:
            return (r"\pi", ATOM) if value == math.pi else super().number(value)
        return rf"{digits} \times 10^{{{exponent}}}".removeprefix(r"1 \times "), PRODUCT

    def name(self, name: str) -> str:
        return latex_name(name)

    def call(self, op: int, args: list[Piece]) -> Piece:
        if op == DIV:
            return rf"\frac{{{args[0][0]}}}{{{args[1][0]}}}", POWER
        if op == MUL:
            return self.infix(args[0], r" \cdot ", args[1], PRODUCT)
        return super().call(op, args)

    def power(self, base: Piece, exponent: Piece) -> Piece:
        return f"{{{self.bracketed(base, ATOM)}}}^{{{exponent[0]}}}", POWER

    def function(self, op: int, args: list[str]) -> str:
        if op in (SQRT, ABS):
            return rf"\sqrt{{{args[0]}}}" if op == SQRT else rf"\left|{args[0]}\right|"
        if op == STEP:
            return rf"\left[{args[0]} \geq 0\right]"
        command = OPERATORS[op].latex or OPERATORS[op].name
        return rf"\{command}\left({', '.join(args)}\right)"


def to_latex(program: Program) -> str:
    printer = LatexPrinter()
    outputs = r",\quad ".join(map(printer.text, program.outputs))
    definitions = [f"{printer.name(name)} = {printer.text(expr)}" for name, expr in program.definitions]
    return outputs + (r"\quad\text{where}\quad " + r",\quad ".join(definitions) if definitions else "")
