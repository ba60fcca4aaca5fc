"""How many fresh observations 95% prediction intervals cover after a full search, and how wide they are."""

import numpy as np
import pandas as pd

from benchmarks.harness.common import without
from benchmarks.harness.law_families import FAMILIES, draw_constants, draw_rows
from benchmarks.harness.runner import arguments, run_trials
from symtask import SymbolicRegressor


def coverage(number, seed):
    """The share covered, and the median width over that of the noise's own 95% range."""
    family, rng, found = FAMILIES[number], np.random.default_rng([200, number, seed]), []
    constants = draw_constants(family, 48, rng)
    rows = draw_rows(family, constants, 112, rng, noise=0.03)
    task = rows["group"].str[1:].astype(int)
    is_training = (task < 8) & (rows.groupby("group").cumcount() < 12)
    inputs = ["group", *family.inputs]
    model = SymbolicRegressor(group="group", n_jobs=1, random_state=seed, **without("standard_forms")).fit(
        rows.loc[is_training, inputs], rows.loc[is_training, "y"]
    )
    noise = 0.03 * np.sqrt((rows["truth"] ** 2).groupby(task).transform("mean"))
    for kind, test in (("seen", rows[(task < 8) & ~is_training]), ("unseen", rows[task >= 8].iloc[::4])):
        bands = model.predict(test[inputs], interval=0.95)
        width = np.median((bands["upper"] - bands["lower"]) / (3.92 * noise[test.index]))
        found.append((kind, test["y"].between(bands["lower"], bands["upper"]).mean(), width))
    return found


def main():
    options = arguments(__doc__, seeds=1).parse_args()
    keys = [(number, seed) for number in range(len(FAMILIES)) for seed in range(options.seeds)]
    rows = [row for rows in run_trials(coverage, keys, options).values() for row in rows]
    table = pd.DataFrame(rows, columns=["groups", "covered", "width"]).groupby("groups")
    print(table.agg({"covered": ["mean", "min", "max"], "width": "median"}).to_string(float_format="%.3f"))


if __name__ == "__main__":
    main()
