"""Given forms in awkward units, with no starting values: how often is the least-squares optimum reached?

The problems are in forms.txt. A constant with a list of values makes groups. Noise is a share of each group's
standard deviation or, if "relative", of each value, and the rows are then weighted. A run succeeds if its
squared error is within a margin of least squares started from the truth.

The peers fit each group apart, and are told what a hole holds. `curve_fit` starts from its default.
`differential_evolution` needs a box, and gets ten times each true value on either side of zero.
"""

import hashlib
import re
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import curve_fit, differential_evolution, least_squares
from scipy.special import erf

from benchmarks.harness.runner import arguments, run_trials
from symtask import Task, search

# Groups are drawn towards their mean, and a hole may be filled another way, which both cost a little error.
MARGIN, WIDE_MARGIN = 1.001, 1.1
BOUND = re.compile(r"(?:(\S+) < )?([A-Za-z]) (?:< (\S+)|> (\S+))")


@dataclass
class Problem:
    name: str
    form: str
    inputs: str
    constants: str
    noise: str
    hole: str = ""


def problems():
    lines = Path(__file__).with_suffix(".txt").read_text().splitlines()[1:]
    return {each.name: each for each in (Problem(*line.split(" | ")) for line in lines)}


def halves():
    """Drawn by chance. No form is in both."""
    names = sorted(problems(), key=lambda name: hashlib.sha256(name.encode()).digest())
    return {"tuning": names[::2], "unseen": names[1::2]}


class Sample:
    """A problem's rows for one seed. Every group has the same inputs, and tables are (groups, rows)."""

    def __init__(self, problem, seed):
        rng = np.random.default_rng([seed, *problem.name.encode()])
        makers = {"lin": np.linspace, "log": np.geomspace, "rand": rng.uniform}
        makers |= {"repeat": np.repeat, "tile": np.tile}
        self.problem, self.inputs = problem, eval(f"dict({problem.inputs})", makers)
        given = eval(f"dict({problem.constants})", makers)
        self.names, self.own = list(given), np.array([np.ndim(value) > 0 for value in given.values()])
        self.truth = np.column_stack(np.broadcast_arrays(*given.values())).astype(float)
        formula, *statements = problem.form.split("; ")
        self.code = compile(re.sub(r"\bf\(\w\)", f"({problem.hole})", formula), "form", "eval")
        self.functions = {**vars(np), "erf": erf, **self.inputs}
        self.bounds = np.array([[-np.inf], [np.inf]]).repeat(len(given), axis=1)
        for match in filter(None, map(BOUND.fullmatch, statements)):
            low, name, high, above = match.groups()
            self.bounds[:, self.names.index(name)] = float(low or above or "-inf"), float(high or "inf")
        exact = np.array([self.curve(values) for values in self.truth])
        *relative, share = problem.noise.split()
        self.is_weighted = bool(relative)
        sizes = np.abs(exact) if relative else np.full_like(exact, exact.std(axis=1).mean())
        self.sigma = float(share) * sizes
        self.y = exact + self.sigma * rng.normal(size=exact.shape)

    @np.errstate(all="ignore")
    def curve(self, values):
        return eval(self.code, self.functions, dict(zip(self.names, values, strict=True)))

    @np.errstate(all="ignore")
    def misses(self, table):
        return np.nan_to_num((np.array([self.curve(row) for row in table]) - self.y) / self.sigma, nan=1e100)

    def least_error(self):
        """From the truth, with common constants kept common, and in units of the true values."""
        places = np.where(
            self.own, np.arange(self.truth.size).reshape(self.truth.shape), range(len(self.own))
        )
        unknowns, places = np.unique(places, return_inverse=True)
        units, columns = self.truth.ravel()[unknowns], unknowns % len(self.own)
        fitted = least_squares(
            lambda shares: self.misses((shares * units)[places]).ravel(),
            np.ones(len(units)),
            bounds=np.sort(self.bounds[:, columns] / units, axis=0),
            x_scale="jac",
            jac="3-point",
            diff_step=1e-9,
            xtol=1e-15,
        )
        return 2 * fitted.cost


def by_symtask(sample, seed):
    groups, rows = sample.y.shape
    X = pd.DataFrame({name: np.tile(column, groups) for name, column in sample.inputs.items()})
    grouped = X.assign(group=[f"g{row // rows}" for row in range(len(X))]) if groups > 1 else X
    weights = sample.sigma.ravel() ** -2.0 if sample.is_weighted else None
    task = Task("y", grouped, sample.y.ravel(), group="group" if groups > 1 else None, sample_weight=weights)
    named = [name for name in sample.names if re.search(rf"\b{name}\b", sample.problem.form)]
    form = f"{sample.problem.form}; constant({', '.join(named)})"
    [law] = search([task], form=form, loss="squared", random_state=seed, n_jobs=1).laws
    constants = law.constants[law.standard_errors.columns]
    constants = constants.loc[[f"g{group}" for group in range(groups)]] if groups > 1 else constants
    table = X.join(pd.DataFrame(constants.to_numpy().repeat(rows, axis=0), columns=constants.columns))
    return (law.form.predict(table).reshape(groups, rows) - sample.y) / sample.sigma


def by_curve_fit(sample, seed):
    def fit(y, sigma):
        start = np.clip(np.ones(len(sample.names)), *sample.bounds)
        try:
            return curve_fit(
                lambda _, *values: sample.curve(values),
                y,
                y,
                start,
                sigma,
                bounds=sample.bounds,
                maxfev=10_000,
            )[0]
        except RuntimeError, ValueError:
            return start

    return sample.misses(list(map(fit, sample.y, sample.sigma, strict=True)))


def by_differential_evolution(sample, seed):
    @np.errstate(all="ignore")
    def fit(y, sigma, truth):
        def error(shares):
            curves = sample.curve((shares.T * np.abs(truth)).T[..., None])
            return np.fmin(np.sum(((curves - y) / sigma) ** 2, axis=-1), 1e100)

        box = np.clip(sample.bounds / np.abs(truth), -10, 10).T
        found = differential_evolution(error, box, seed=seed, vectorized=True, updating="deferred")
        return found.x * np.abs(truth)

    return sample.misses(list(map(fit, sample.y, sample.sigma, sample.truth, strict=True)))


TOOLS = {
    "symtask": by_symtask,
    "curve_fit": by_curve_fit,
    "differential_evolution": by_differential_evolution,
}


def trial(tool, name, seed):
    """Whether the optimum was reached, the error as a multiple of the optimum's, and the CPU seconds."""
    sample = Sample(problems()[name], seed)
    began = time.process_time()
    misses = TOOLS[tool](sample, seed)
    seconds = time.process_time() - began
    ratio = np.sum(misses**2) / sample.least_error()
    return ratio < (WIDE_MARGIN if len(sample.y) > 1 or sample.problem.hole else MARGIN), ratio, seconds


def main():
    parser = arguments(__doc__, seeds=3)
    parser.add_argument("--halves", nargs="+", choices=list(halves()), default=list(halves()))
    parser.add_argument("--tools", nargs="+", choices=list(TOOLS), default=list(TOOLS))
    options = parser.parse_args()
    half_of = {name: half for half in options.halves for name in halves()[half]}
    keys = [(tool, name, seed) for tool in options.tools for name in half_of for seed in range(options.seeds)]
    table = pd.DataFrame(
        [(half_of[key[1]], *key, *outcome) for key, outcome in run_trials(trial, keys, options).items()],
        columns=["half", "tool", "problem", "seed", "reached", "ratio", "seconds"],
    )
    print("symtask's misses:", table.query("tool == 'symtask' and not reached").to_string(), sep="\n")
    print(
        table.groupby(["half", "tool"])
        .agg(
            runs=("reached", "size"),
            reached=("reached", "mean"),
            median_seconds=("seconds", "median"),
            most_seconds=("seconds", "max"),
        )
        .to_string(float_format="%.3f")
    )


if __name__ == "__main__":
    main()
