"""How often 95% intervals hold a fresh observation, and a true constant, under each loss and weighting."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.harness.runner import arguments, run_trials
from symtask import Task, search

FORM, HALF_SATURATION, GROUPS, FRESH_ROWS = "a*x/(b + x)", 3.0, 6, 400


def normal(rng, x, mean):
    return mean + rng.normal(0, 1, len(x)), None


def heavy(rng, x, mean):
    return mean + rng.standard_t(3, len(x)), None


def proportional(rng, x, mean):
    return mean * (1 + rng.normal(0, 0.08, len(x))), None


def counts(rng, x, mean):
    return rng.poisson(mean).astype(float), None


def with_sigma(deviations):
    def draw(rng, x, mean):
        sigma = deviations(rng, x)
        return mean + rng.normal(0, sigma), sigma

    return draw


rising = with_sigma(lambda rng, x: 0.1 + 0.03 * x**2)
two_instruments = with_sigma(lambda rng, x: rng.choice([0.2, 2.0], len(x)))
means_of_replicates = with_sigma(lambda rng, x: 2 / np.sqrt(rng.integers(1, 20, len(x))))


class Scenario(NamedTuple):
    observe: Callable
    options: dict = {}  # noqa: RUF012
    told: str | None = None  # how the fit is told each row's noise
    height: float = 30.0
    offset: float = 0.0  # of the fitted quantile from the mean


SCENARIOS = {
    "auto": Scenario(normal),
    "auto, relative noise": Scenario(proportional),
    "squared": Scenario(normal, {"loss": "squared"}),
    "squared, rising noise": Scenario(rising, {"loss": "squared"}),
    "absolute": Scenario(normal, {"loss": "absolute"}),
    "absolute, heavy tails": Scenario(heavy, {"loss": "absolute"}),
    "huber, heavy tails": Scenario(heavy, {"loss": "huber"}),
    "quantile(0.9)": Scenario(normal, {"loss": "quantile(0.9)"}, offset=stats.norm.ppf(0.9)),
    "relative": Scenario(proportional, {"loss": "relative"}),
    "poisson": Scenario(counts, {"loss": "poisson"}),
    "poisson, few counts": Scenario(counts, {"loss": "poisson"}, height=6.0),
    "a formula": Scenario(normal, {"loss": "abs(y - prediction)**1.5"}),
    "sigma, rising": Scenario(rising, told="sigma"),
    "sigma, two instruments": Scenario(two_instruments, told="sigma"),
    "sigma, absolute": Scenario(rising, {"loss": "absolute"}, told="sigma"),
    "weights, rising": Scenario(rising, told="sample_weight"),
    "weights, replicates": Scenario(means_of_replicates, told="sample_weight"),
    "anchor": Scenario(normal, {"constraints": "prediction(x=0) == 0"}),
    "anchor, relative noise": Scenario(proportional, {"constraints": "prediction(x=0) == 0"}),
}


def draw(scenario, heights, rows, rng):
    group = np.repeat(np.arange(len(heights)), rows)
    x = rng.uniform(0.5, 10, len(group))
    y, sigma = scenario.observe(rng, x, heights[group] * x / (HALF_SATURATION + x))
    return pd.DataFrame({"g": [f"g{k}" for k in group], "x": x}), y, sigma


def trial(name, kind, rows, seed):
    scenario, rng, is_law = SCENARIOS[name], np.random.default_rng(seed), kind == "form, groups"
    heights = scenario.height * (np.exp(rng.normal(0, 0.2, GROUPS)) if is_law else np.ones(1))
    X, y, sigma = draw(scenario, heights, rows // 3 if is_law else rows, rng)
    told = {scenario.told: sigma if scenario.told == "sigma" else sigma**-2} if scenario.told else {}
    task = Task("y", X if is_law else X[["x"]], y, group="g" if is_law else None, **told)
    form = FORM + " + c" * bool(scenario.offset)
    options = {"effort": 0.1} if kind == "search" else {"form": form, "effort": 0.03}
    result = search(task, n_jobs=1, random_state=seed, **options, **scenario.options)
    fresh, observed, _ = draw(scenario, heights, FRESH_ROWS // len(heights), rng)
    band = result.predict(fresh, interval=0.95)
    inside, is_low = (band["lower"] <= observed) & (observed <= band["upper"]), fresh["x"] < 5.25
    found = {"all": inside.mean(), "low half": inside[is_low].mean(), "high half": inside[~is_low].mean()}
    if kind != "search":
        [law] = result.laws
        misses = np.abs(law.constants[["a", "b"]] - np.c_[heights, np.full(len(heights), HALF_SATURATION)])
        found["constants"] = np.mean(misses.to_numpy() <= 1.96 * law.standard_errors[["a", "b"]].to_numpy())
    return found


def main():
    parser = arguments(__doc__, seeds=100)
    parser.add_argument("--rows", type=int, default=60, help="of a task; a group has a third as many")
    parser.add_argument("--kinds", nargs="+", default=["search", "form", "form, groups"])
    parser.add_argument("--only", default="", help="the scenarios whose names hold this text")
    options = parser.parse_args()
    keys = [
        (name, kind, options.rows, seed)
        for name in SCENARIOS
        for kind in options.kinds
        for seed in range(options.seeds)
        if options.only in name
    ]
    table = pd.DataFrame(run_trials(trial, keys, options).values(), pd.MultiIndex.from_tuples(keys))
    print((100 * table.groupby(level=[0, 1], sort=False).mean()).to_string(float_format="%.1f", na_rep=""))


if __name__ == "__main__":
    main()
