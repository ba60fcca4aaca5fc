"""Random expressions over every operator, and a plain NumPy reading of printed text."""

import ast

import numpy as np
from scipy.special import erf

from symtask.expressions.operators import OPERATORS
from symtask.expressions.tree import Call, Number, Symbol

NUMBERS = (2.0, -3.0, 0.5, -0.1, 1.2345678901234567, 7.0, 2.5e-7, np.pi)


def random_expression(random, names, depth):
    if depth == 0 or random.random() < 0.15:
        return Number(random.choice(NUMBERS)) if random.random() < 0.3 else Symbol(random.choice(names))
    operator = random.choice([*OPERATORS.values(), *(each for each in OPERATORS.values() if each.arity == 2)])
    return Call(
        operator.code, tuple(random_expression(random, names, depth - 1) for _ in range(operator.arity))
    )


class _QuotedNames(ast.NodeTransformer):
    def visit_Constant(self, node):
        if isinstance(node.value, str):
            return ast.parse(f"_columns[{node.value!r}]", mode="eval").body
        return ast.parse(f"float64({node.value!r})", mode="eval").body


def numpy_value(text, columns):
    """What NumPy makes of a printed formula. A quoted name is a column."""
    scope = {**vars(np), "erf": erf, "pdiv": lambda a, b: np.where(b == 0, 1.0, a / b), "_columns": columns}
    *definitions, last = (ast.unparse(_QuotedNames().visit(line)) for line in ast.parse(text).body)
    scope |= {name: values for name, values in columns.items() if not hasattr(np, name)}
    with np.errstate(all="ignore"):
        exec("\n".join(definitions), scope)
        return eval(last, scope)
