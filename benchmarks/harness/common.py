"""What the benchmarks share: plain NumPy evaluation, one way of counting size, and a warm start."""

import ast
import importlib.util
import platform
from pathlib import Path

import numpy as np
from scipy.special import erf


def numpy_value(text, values):
    """Evaluate trusted formula text with NumPy alone."""
    with np.errstate(all="ignore"):
        return eval(text, {**vars(np), "Abs": np.abs, "erf": erf, "__builtins__": {}}, dict(values))


def text_size(text):
    """Operators, names and numbers; a negative number is one node, and square(x) counts as x**2."""
    nodes = list(ast.walk(ast.parse(text.strip(), mode="eval")))
    counted = sum(isinstance(node, ast.BinOp | ast.UnaryOp | ast.Name | ast.Constant) for node in nodes)
    counted += sum(isinstance(node, ast.Name) and node.id == "square" for node in nodes)
    return counted - sum(isinstance(n, ast.UnaryOp) and isinstance(n.operand, ast.Constant) for n in nodes)


def warm_up():
    """Load the kernels and the imports, which no tool is charged for."""
    from symtask import Task, search  # here, since the peers' environment imports this module too

    x = np.linspace(1, 2, 50)[:, None]
    search([Task("warm-up", x, np.sin(7 * x[:, 0] ** 2) + x[:, 0] ** 3)], effort=0.01, n_jobs=1)


def without(*mechanisms):
    """Options of `search` that turn off these switches of Tuning. Release 0.1.0 has none."""
    if not mechanisms or not importlib.util.find_spec("symtask.catalogue"):
        return {}
    from symtask.algorithms.cooperative.scheduling.run import Cooperative
    from symtask.algorithms.cooperative.tuning import Tuning

    return {"algorithm": Cooperative(Tuning(**dict.fromkeys(mechanisms, False)))}


def processor():
    listing = Path("/proc/cpuinfo")
    names = (
        [line for line in listing.read_text().splitlines() if "model name" in line]
        if listing.exists()
        else []
    )
    return names[0].partition(": ")[2] if names else platform.processor()
