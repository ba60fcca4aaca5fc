"""Simulated families of different formulas that share one hard part."""

import numpy as np
import pandas as pd

from benchmarks.harness.common import numpy_value

INPUTS = ("a", "b", "c", "d", "g")
# The search was tuned on the first half only.
PARTS = (
    "sqrt(a*b + c**2)",
    "exp(-a*b/(2*c))",
    "sin(a*b + c)",
    "a/(b + c**2)",
    "log(a + b*c)",
    "cos(2*a/b)*c",
    "sqrt(1 + (a/b)**2)",
    "exp(-(a - b)**2/c)",
)
# A family takes one easy use of the part and several harder ones.
EASY = ("3*U + d", "U*d + 2", "2*U*g", "U - d/g")
HARDER = (
    "d*U/(g + U**2)",
    "U*d + g*U**2",
    "g*sin(d + U)",
    "d/(2 + U**2) + g*U",
    "sqrt(d**2 + g*U**2)",
    "d*g + a*exp(-U**2)",
    "(d + U)/(g + b)",
    "U*log(d + g) + a*d",
    "d**2/g - b*U/d",
    "(g*U)**2/(d + a)",
)


def draw_family(part, rng):
    """From 4 to 8 formulas."""
    uses = [rng.choice(EASY), *rng.choice(HARDER, rng.integers(3, 8), replace=False)]
    return [use.replace("U", f"({part})") for use in uses]


def draw_rows(rows, rng, margin=0.0):
    return pd.DataFrame({name: rng.uniform(1 - margin, 3 + margin, rows) for name in INPUTS})


def draw_tasks(formulas, rows, shared_rows, rng, noise=0.0):
    """(name, X, y) of each formula, with noise as a share of its standard deviation."""
    common = draw_rows(rows, rng)
    tasks = []
    for number, formula in enumerate(formulas):
        X = common if shared_rows else draw_rows(rows, rng)
        y = numpy_value(formula, X)
        tasks.append(
            (f"y{number}", X, (y + noise * np.std(y) * rng.standard_normal(rows)).rename(f"y{number}"))
        )
    return tasks
