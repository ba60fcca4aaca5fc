"""What the texts of options have in common: statements, numbers, and bounds such as 0 < k < 5."""

import ast
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from symtask.errors import InputError
from symtask.expressions.parser import expression, statements
from symtask.expressions.program import Program
from symtask.expressions.tree import Symbol, symbols

type Bounds = dict[str, tuple[float, float]]


def statements_of(option: str, value: Any) -> list[ast.stmt]:
    texts = [value] if isinstance(value, str) else value
    if not isinstance(texts, Sequence) or not all(isinstance(text, str) for text in texts):
        raise InputError(f"{option} must be text, or a list of texts, not {value!r:.40}.")
    return statements("\n".join(line.strip() for text in texts for line in text.splitlines()))


def number_in(option: str, node: ast.expr) -> float:
    expr = expression(node, None)
    value = math.nan if symbols(expr) else float(Program((expr,)).evaluate(np.zeros((0, 1)))[0, 0])
    if not math.isfinite(value):
        raise InputError(f"In the {option}, {ast.unparse(node)!r} must be a number.")
    return value


def narrow(option: str, bounds: Bounds, comparison: ast.Compare) -> None:
    sides = [comparison.left, *comparison.comparators]
    for sign, pair in zip(comparison.ops, itertools.pairwise(sides), strict=True):
        lower, upper = pair if isinstance(sign, ast.Lt | ast.LtE) else pair[::-1]
        is_cap = isinstance(expression(lower, None), Symbol)
        name, limit = (expression(lower, None), upper) if is_cap else (expression(upper, None), lower)
        is_order = isinstance(sign, ast.Lt | ast.LtE | ast.Gt | ast.GtE)
        if not (is_order and isinstance(name, Symbol)) or symbols(expression(limit, None)):
            raise InputError(
                f"In the {option}, {ast.unparse(comparison)!r} must compare one name with numbers, "
                "as in 0 < k < 5."
            )
        (low, high), value = bounds.get(name.name, (-math.inf, math.inf)), number_in(option, limit)
        low, high = bounds[name.name] = (low, min(high, value)) if is_cap else (max(low, value), high)
        if not low < high:
            raise InputError(f"In the {option}, the bounds leave {name.name!r} no range of values.")
