"""Shared laws on simulated studies of 8 tasks with 12 rows each and 3% noise, against the truth."""

import numpy as np
import pandas as pd

from benchmarks.harness.common import without
from benchmarks.harness.group_baselines import eggp_views, mean_square, operon_groups
from benchmarks.harness.law_families import FAMILIES, draw_constants, draw_rows, true_form_predictions
from benchmarks.harness.runner import arguments, run_trials
from symtask import SymbolicRegressor

PEERS = {"eggp": eggp_views, "operon": operon_groups}


def small_study(number, seed, tool):
    """Each method's squared error, within the range and beyond it, over that of fitting the true form."""
    family, rng = FAMILIES[number], np.random.default_rng([100, number, seed])
    constants = draw_constants(family, 8, rng)
    train = draw_rows(family, constants, 12, rng, noise=0.03).drop(columns="truth")
    tests = [draw_rows(family, constants, 200, rng, beyond=beyond) for beyond in (False, True)]
    if tool in PEERS:
        found = PEERS[tool](train, tests, "y")
    else:
        model = SymbolicRegressor(
            group="group", share=tool, n_jobs=1, random_state=seed, **without("standard_forms")
        )
        model.fit(train.drop(columns="y"), train["y"])
        found = {f"symtask {tool}": [model.predict(test[train.columns[:-1]]) for test in tests]}
    best = true_form_predictions(family, constants, train, tests)
    return [
        (
            family.name,
            "tuned on" if number < len(FAMILIES) / 2 else "unseen",
            name,
            where,
            mean_square(ours, test.truth) / mean_square(ideal, test.truth),
        )
        for name, predictions in found.items()
        for where, ours, ideal, test in zip(("within", "beyond"), predictions, best, tests, strict=True)
    ]


def main():
    parser = arguments(__doc__, seeds=1)
    parser.add_argument("--tools", nargs="+", default=["auto", "none", *PEERS])
    options = parser.parse_args()
    keys = [
        (n, seed, tool)
        for n in range(len(FAMILIES))
        for seed in range(options.seeds)
        for tool in options.tools
    ]
    rows = [row for rows in run_trials(small_study, keys, options).values() for row in rows]
    table = pd.DataFrame(rows, columns=["family", "half", "tool", "where", "ratio"])
    for index in (["where", "family"], ["where", "half"], ["where"]):
        print(
            table.pivot_table("ratio", index, "tool", "median", sort=False).to_string(float_format="%.3g"),
            end="\n\n",
        )


if __name__ == "__main__":
    main()
