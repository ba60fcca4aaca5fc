"""How many known formulas symtask fits exactly, on one core."""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import is_exact, numpy_value, processor, warm_up
from symtask import Task, search
from symtask.expressions.operators import DEFAULT_OPERATORS

ROWS = 10_000
# Fresh points reach this share of each range beyond both of its ends.
MARGIN = 0.05


def sample(variables, rng, margin=0.0):
    return pd.DataFrame(
        {
            name: rng.uniform(low - margin * (high - low), high + margin * (high - low), ROWS)
            for name, low, high in variables
        }
    )


def attempt(problem, seed, **options):
    rng, variables = np.random.default_rng(seed), json.loads(problem.variables)
    table = sample(variables, rng)
    task = Task(problem.name, table, numpy_value(problem.formula, table))
    result = search([task], n_jobs=1, random_state=seed, **options)
    formula = result[problem.name].formula
    return is_exact(formula, problem.formula, sample(variables, rng, MARGIN)), result.seconds, formula


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formulas", type=Path, help="CSV with columns name, formula and variables")
    parser.add_argument("--seconds", type=float, default=10.0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--also", nargs="*", default=[], help="operators beyond the default ones")
    arguments = parser.parse_args()
    warm_up()
    rows = []
    for problem in pd.read_csv(arguments.formulas).itertuples():
        operators = [*DEFAULT_OPERATORS, *arguments.also]
        exact, seconds, formula = attempt(
            problem, arguments.seed, time_limit=arguments.seconds, operators=operators
        )
        rows.append((exact, seconds))
        print(f"{problem.name:10} {'exact' if exact else 'missed':6} {seconds:5.2f} s  {formula}", flush=True)
    exact, seconds = map(np.array, zip(*rows, strict=True))
    print(f"{exact.sum()} of {len(exact)} exact; odd rows {exact[::2].sum()}, even rows {exact[1::2].sum()}")
    print(f"{np.sum(exact & (seconds < 1))} within 1 s; median {np.median(seconds[exact]):.2f} s")
    print(processor())


if __name__ == "__main__":
    main()
