"""Simulated studies: one law, a few tasks with their own constants, a handful of noisy rows each."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from benchmarks.harness.common import numpy_value


class LawFamily(NamedTuple):
    name: str
    formula: str
    inputs: dict
    own: dict  # each task's constants are uniform in these ranges
    common: dict


X10 = {"x": (0.1, 10)}
# The search was tuned on the first half only.
FAMILIES = (
    LawFamily("saturation", "a*x/(b + x)", X10, {"a": (2, 8), "b": (0.5, 3)}, {}),
    LawFamily("decay", "a*exp(-b*x) + c", X10, {"a": (3, 9), "b": (0.2, 0.9)}, {"c": 1.0}),
    LawFamily("logistic growth", "a/(1 + exp(-b*(x - c)))", X10, {"a": (5, 15), "c": (3, 6)}, {"b": 1.1}),
    LawFamily("dose-response", "a/(1 + (b/x)**c)", X10, {"a": (60, 100), "b": (1.5, 4)}, {"c": 2.6}),
    LawFamily(
        "resonance", "a/sqrt((b**2 - x**2)**2 + (c*x)**2)", X10, {"a": (20, 60), "b": (4, 6)}, {"c": 2.0}
    ),
    LawFamily("absorption", "a*(exp(-b*x) - exp(-c*x))", X10, {"a": (5, 12), "b": (0.1, 0.3)}, {"c": 1.4}),
    LawFamily("power law", "a*x**b", X10, {"a": (1, 4), "b": (0.4, 1.4)}, {}),
    LawFamily(
        "inhibition", "a*x/(b*(1 + z) + x)", {"x": (0.2, 10), "z": (0, 4)}, {"a": (3, 9), "b": (0.5, 2)}, {}
    ),
    LawFamily("charging", "a*(1 - exp(-b*x))", X10, {"a": (2, 10), "b": (0.2, 0.8)}, {}),
    LawFamily("Gompertz growth", "a*exp(-b*exp(-c*x))", X10, {"a": (50, 120), "c": (0.3, 0.6)}, {"b": 4.0}),
    LawFamily("peak", "a*exp(-(x - b)**2/c)", X10, {"a": (1, 3), "b": (3.5, 6.5)}, {"c": 5.0}),
    LawFamily("Arrhenius", "a*exp(-b/x)", {"x": (280, 400)}, {"a": (1e3, 1e4), "b": (1800, 2600)}, {}),
    LawFamily("ring-down", "a*exp(-b*x)*cos(c*x)", X10, {"a": (1, 3), "b": (0.1, 0.3)}, {"c": 1.2}),
    LawFamily("substrate inhibition", "a*x/(b + x + x**2/c)", X10, {"a": (5, 15), "b": (0.5, 2)}, {"c": 4.0}),
    LawFamily("Lorentzian", "a/(1 + (x - b)**2/c)", X10, {"a": (2, 6), "b": (4, 6)}, {"c": 2.5}),
    LawFamily("drag", "a*z*x**2 + b*x", {"x": (1, 10), "z": (0.5, 2)}, {"a": (0.2, 0.8), "b": (1, 4)}, {}),
)


def draw_constants(family, tasks, rng):
    return [
        {name: rng.uniform(*ends) for name, ends in family.own.items()} | family.common for _ in range(tasks)
    ]


def draw_rows(family, constants, rows, rng, noise=0.0, beyond=False):
    """The noise in `y` is a share of each task's RMS. `beyond` draws x from half a range past its own."""
    tables = []
    for task, values in enumerate(constants):
        table = {name: rng.uniform(*ends, rows) for name, ends in family.inputs.items()}
        if beyond:
            low, high = family.inputs["x"]
            table["x"] = rng.uniform(high, 1.5 * high - 0.5 * low, rows)
        truth = numpy_value(family.formula, table | values)
        y = truth + noise * np.sqrt(np.mean(truth**2)) * rng.standard_normal(rows)
        tables.append(pd.DataFrame({"group": f"g{task}", **table, "y": y, "truth": truth}))
    return pd.concat(tables, ignore_index=True)


def true_form_predictions(family, constants, train, tests):
    """Least squares on the true form from the true values, knowing which constants are common."""

    def predict(vector, table):
        own = vector[len(family.common) :].reshape(len(constants), -1)[table["group"].str[1:].astype(int)]
        values = dict(zip(family.common, vector, strict=False)) | dict(zip(family.own, own.T, strict=True))
        return numpy_value(family.formula, {name: table[name].to_numpy() for name in family.inputs} | values)

    start = [*family.common.values(), *(values[name] for values in constants for name in family.own)]
    sizes = np.sqrt((train["y"] ** 2).groupby(train["group"]).transform("mean")).to_numpy()
    best = least_squares(
        lambda vector: (predict(vector, train) - train["y"].to_numpy()) / sizes, start, x_scale="jac"
    )
    return [predict(best.x, table) for table in tests]
