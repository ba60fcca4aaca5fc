"""A short law plus a smooth error, from differences, interpolation, drift or coarse steps: is the law chosen?

It is if the chosen formula has at most four nodes more than the law, and is as near it as the rows are.
The catalogue is off. Every other law was kept out of tuning.
"""

import numpy as np
import pandas as pd
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import RegularGridInterpolator

from benchmarks.harness.common import numpy_value, text_size, without
from benchmarks.harness.runner import arguments, run_trials
from symtask import Task, search

ROWS, LOW, HIGH = 400, 1.0, 4.0
LAWS = [
    "2.3*x*v",
    "1.7*x/(x + v)",
    "3.1*exp(-0.7*x)*v",
    "0.4*x**2 + 1.3*v",
    "5.2*x/v**2",
    "2.6*sqrt(x*v)",
    "1.9*x - 0.6*x*v",
    "v*sin(x)",
    "4.4/(x + 0.8*v)",
    "1.2*v*log(x) + 3.3",
    "0.7*x**3/v",
    "6.1*exp(-x/v)",
]


def value(law, x, v):
    return numpy_value(law, {"x": x, "v": v})


def differences(law, x, v, time):
    """The central difference of its integral along the path."""
    return np.gradient(cumulative_trapezoid(value(law, x, v), time, initial=0), time, edge_order=2)


def interpolation(law, x, v, time):
    """From a coarse table of its signed square."""
    grid = np.linspace(LOW, HIGH, 5)
    table = value(law, grid[:, None], grid)
    squares = RegularGridInterpolator((grid, grid), table * np.abs(table))(np.c_[x, v])
    return np.sign(squares) * np.sqrt(np.abs(squares))


def drift(law, x, v, time):
    return value(law, x, v) * (1 + 0.01 * time / time[-1])


def coarse_steps(law, x, v, time):
    """The mean over a step, as a simulator reports it."""
    return np.mean([value(law, x * np.exp(step * v / HIGH), v + step**2) for step in (-0.3, 0, 0.3)], axis=0)


ERRORS = {each.__name__: each for each in (differences, interpolation, drift, coarse_steps)}


def trial(law, error, seed, off):
    rng, time = np.random.default_rng([LAWS.index(law), seed]), np.linspace(0, 20, ROWS)
    x, v = (
        (LOW + HIGH + (HIGH - LOW) * np.sin(rate * time + rng.uniform(0, 6))) / 2 for rate in (1.0, 1.618)
    )
    truth = value(law, x, v)
    miss = ERRORS[error](law, x, v, time) - truth
    miss *= 10 ** rng.uniform(-4, np.log10(0.03)) * truth.std() / np.sqrt(np.mean(miss**2))
    task = Task("y", {"x": x, "v": v}, truth + miss)
    formula = search(task, n_jobs=1, random_state=seed, **without("standard_forms", *off))["y"].formula
    is_near = np.mean((formula.predict({"x": x, "v": v}) - truth) ** 2) < 1.5 * np.mean(miss**2)
    return is_near and formula.size <= text_size(law) + 4, formula.size, str(formula)[:70]


def main():
    parser = arguments(__doc__, seeds=1)
    parser.add_argument("--halves", nargs="+", choices=["tuning", "other"], default=["tuning", "other"])
    parser.add_argument("--without", nargs="+", default=[], help="switches of Tuning")
    given = parser.parse_args()
    half_of = {law: half for half in given.halves for law in LAWS[half == "other" :: 2]}
    keys = [
        (law, error, seed, tuple(given.without))
        for law in half_of
        for error in ERRORS
        for seed in range(given.seeds)
    ]
    rows = [(half_of[key[0]], *key[:2], *found) for key, found in run_trials(trial, keys, given).items()]
    table = pd.DataFrame(rows, columns=["half", "law", "error", "chosen", "size", "formula"])
    print(table[~table["chosen"]].to_string(), table.groupby("half")[["chosen", "size"]].mean(), sep="\n")


if __name__ == "__main__":
    main()
