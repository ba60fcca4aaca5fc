"""Rebuilds src/symtask/catalogue/nesting_counts.py: what stands within what, in formulas that people wrote.

They are the standard forms, the named laws, NIST's models and ODEBench's systems. Feynman's are left out,
since they measure the search.
"""

import ast
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness.runner import arguments
from symtask.catalogue import nesting_counts
from symtask.catalogue.forms import standard_forms

KINDS = ("input", "ratio", "power", "exp", "log", "wave", "other")
TOP, RATIO, POWER, EXP, LOG, WAVE, OTHER = range(len(KINDS))
FUNCTIONS = {"sqrt": POWER, "exp": EXP, "log": LOG, "log10": LOG, "sin": WAVE, "cos": WAVE, "tan": WAVE}
HEADING = '''"""How often each kind of node stands within each other kind, in {} formulas that people wrote.

`python -m benchmarks.nesting_counts` writes this file. A row is what encloses, and the first is nothing.
"""

# The columns: {}.
COUNTS = (
'''


def is_input(node):
    return isinstance(node, ast.Name) and node.id.rstrip("0123456789") == "x"


def count(node, within, counts):
    """What has no input in it is a constant, however it is written."""
    if not any(map(is_input, ast.walk(node))):
        return
    match node:
        case ast.Name():
            kind, parts = TOP, []
        case ast.BinOp(op=ast.Div()) if any(map(is_input, ast.walk(node.right))):
            kind, parts = RATIO, [(node.left, within), (node.right, max(within, RATIO))]
        case ast.BinOp(op=ast.Pow()) if any(map(is_input, ast.walk(node.right))):
            kind, parts = EXP, [(node.left, EXP), (node.right, EXP)]
        case ast.BinOp(op=ast.Pow()):
            kind, parts = POWER, [(node.left, max(within, POWER))]
        case ast.Call():
            kind = FUNCTIONS.get(node.func.id, OTHER)
            parts = [(each, max(within, POWER) if kind == POWER else kind) for each in node.args]
        case _:
            kind, parts = None, [(each, within) for each in ast.iter_child_nodes(node)]
    if kind is not None:
        counts[within, kind] += 1
    for part, context in parts:
        count(part, context, counts)


def main():
    folder = arguments(__doc__, "folder of known formulas").parse_args().data
    named = pd.read_csv(folder / "named_laws.csv")
    formulas = [
        *(form.formula for form in standard_forms().values()),
        *named["formula"],
        *pd.read_csv(folder / "nist_models.csv")["formula"].unique(),
        *(part for system in pd.read_csv(folder / "odebench.csv")["rhs"] for part in system.split("|")),
    ]
    counts = np.zeros((len(KINDS), len(KINDS)), int)
    for formula in formulas:
        count(ast.parse(formula.strip(), mode="eval").body, TOP, counts)
    rows = (
        f"    {tuple(row)},  # {name}\n"
        for name, row in zip(("top", *KINDS[1:]), counts.tolist(), strict=True)
    )
    Path(nesting_counts.__file__).write_text(
        HEADING.format(len(formulas), ", ".join(KINDS)) + "".join(rows) + ")\n"
    )


if __name__ == "__main__":
    main()
