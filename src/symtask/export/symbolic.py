"""SymPy expressions, built node by node: no text is ever handed to SymPy."""

import builtins
import math
import operator
import re
from collections.abc import Callable
from typing import Any

import sympy

from symtask.expressions.operators import OPERATORS
from symtask.expressions.text import is_plain, quoted
from symtask.expressions.tree import Call, Expr, Number, postorder

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "pdiv": lambda a, b: sympy.Piecewise((1, sympy.Eq(b, 0)), (a / b, True)),
    "div": operator.truediv,
    "min": sympy.Min,
    "max": sympy.Max,
    "abs": sympy.Abs,
    "log10": lambda a: sympy.log(a, 10),
    "square": lambda a: a**2,
    "step": lambda a: sympy.Heaviside(a, 1),
} | {name: getattr(operator, name) for name in ("add", "sub", "mul", "pow", "neg")}


def to_sympy(expr: Expr) -> Any:
    stack: list[Any] = []
    for node in postorder(expr):
        if isinstance(node, Call):
            name, count = OPERATORS[node.op].name, len(node.args)
            stack[-count:] = [(_FUNCTIONS.get(name) or getattr(sympy, name))(*stack[-count:])]
        else:
            stack.append(_number(node.value) if isinstance(node, Number) else sympy.Symbol(node.name))
    return stack[0]


class _TextPrinter(sympy.StrPrinter):
    def _print_Symbol(self, symbol: Any) -> str:
        """Bare, E would read back as Euler's number, and N or gamma as a function."""
        name: str = symbol.name
        is_free = is_plain(name) and not hasattr(sympy, name) and not hasattr(builtins, name)
        return name if is_free and re.fullmatch(r"\w+", name) else f"Symbol({quoted(name)})"

    def _print_Float(self, number: Any) -> str:
        """All the digits, where SymPy would stop at 15."""
        return repr(float(number)) if math.isfinite(number) else str(number)


def sympy_text(expr: Any) -> str:
    """One line that `sympy.sympify` reads back."""
    return str(_TextPrinter().doprint(expr))


def _number(value: float) -> Any:
    if value == math.pi:
        return sympy.pi
    return sympy.Integer(value) if value % 1 == 0 and abs(value) < 1e15 else sympy.Float(repr(float(value)))
