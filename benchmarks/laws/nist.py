"""Given forms against NIST's certified constants and standard errors, with no starting values."""

import json

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from benchmarks.harness.runner import arguments, run_trials
from symtask import Task, search


def certified_digits(folder, row):
    """The fewest digits that agree, among the constants and among their errors.

    Like terms can come in any order and a sign can move, so each constant is matched by its size.
    """
    problem = pd.read_csv(folder / "nist_models.csv").iloc[row]
    table, values = (
        pd.read_csv(folder / "nist" / f"{problem['name']}.csv"),
        json.loads(problem["certified_values"]),
    )
    y = table["y"] if problem["response"] == "y" else np.log(table["y"])
    form = f"{problem['formula']}; constant({', '.join(values)})"
    result = search([Task("y", table.drop(columns="y"), y)], form=form, loss="squared", n_jobs=1)
    [law], names = result.laws, list(values)
    ours = np.abs([law.constants[names].iloc[0], law.standard_errors[names].iloc[0]])
    theirs = np.abs(
        [list(values.values()), [json.loads(problem["certified_std_devs"])[name] for name in names]]
    )
    misses = np.nan_to_num(np.abs(ours[:, :, None] / theirs[:, None] - 1), nan=1e9, posinf=1e9)
    matched = misses[:, *linear_sum_assignment(misses[0])]
    return problem["name"], *np.minimum(-np.log10(matched.max(axis=1) + 1e-300), 11), result.seconds


def main():
    options = arguments(__doc__, "folder with nist_models.csv and nist/").parse_args()
    keys = [(options.data, row) for row in range(len(pd.read_csv(options.data / "nist_models.csv")))]
    table = pd.DataFrame(
        run_trials(certified_digits, keys, options).values(),
        columns=["problem", "constants", "errors", "seconds"],
    )
    print(table.to_string(float_format="%.1f"))
    print(f"{np.sum(table[['constants', 'errors']].min(axis=1) >= 4)} of {len(table)} agree to 4 digits")


if __name__ == "__main__":
    main()
