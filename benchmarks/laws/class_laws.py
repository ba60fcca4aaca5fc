"""How often the shared law is the true form, on 10 tasks of 100 rows at several noise levels."""

import json

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from benchmarks.harness.common import numpy_value, text_size, without
from benchmarks.harness.law_families import LawFamily, draw_constants, draw_rows
from benchmarks.harness.runner import arguments, run_trials
from symtask import SymbolicRegressor

NOISES = (0.0, 0.001, 0.01, 0.1)


def is_true_form(law, family, constants, rng):
    """Whether it can match each task's noise-free curve, with no more constants than the truth needs.

    The truth may have one more, for its scale. A law that holds the truth and a spare term fails.
    """
    names, text = list(law.standard_errors), str(law.form)
    if len(names) > len(family.own) + len(family.common) + 1 or law.form.size > text_size(family.formula) + 5:
        return False
    for group, rows in draw_rows(family, constants, 200, rng).groupby("group"):
        columns = {name: rows[name].to_numpy() for name in family.inputs}

        def misses(vector, columns=columns, truth=rows["truth"].to_numpy()):  # noqa: B008
            return np.nan_to_num(
                numpy_value(text, columns | dict(zip(names, vector, strict=True))) / truth.std()
                - truth / truth.std(),
                nan=1e9,
            )

        start = law.constants.loc[group, names].to_numpy(float)
        if (
            np.mean(least_squares(misses, start, x_scale="jac", xtol=1e-15, ftol=1e-15, gtol=1e-15).fun ** 2)
            > 1e-14
        ):
            return False
    return len(law.per_task) <= len(family.own)


def class_law(path, row, noise, seed):
    problem, rng = pd.read_csv(path).iloc[row], np.random.default_rng([row, seed])
    ranges = [
        {name: (low, high) for name, low, high in json.loads(problem[key])}
        for key in ("variables", "per_task_parameters")
    ]
    family = LawFamily(problem["name"], problem["formula"], *ranges, json.loads(problem["shared_constants"]))
    constants = draw_constants(family, 10, rng)
    train = draw_rows(family, constants, 100, rng, noise)
    model = SymbolicRegressor(group="group", n_jobs=1, random_state=seed, **without("standard_forms")).fit(
        train[["group", *family.inputs]], train["y"]
    )
    laws = [law for law in model.result_.laws if len(law.members) == 10]
    found = bool(laws) and is_true_form(laws[0], family, constants, rng)
    return (
        family.name,
        noise,
        found,
        model.result_.seconds,
        str(laws[0].form) + f" {laws[0].per_task}" if laws else "no law for all",
    )


def main():
    parser = arguments(__doc__, "CSV of problems, as Class Symbolic Regression has them", seeds=5)
    parser.add_argument("--noises", type=float, nargs="+", default=NOISES)
    options = parser.parse_args()
    rows = range(len(pd.read_csv(options.data)))
    keys = [
        (options.data, row, noise, seed)
        for seed in range(options.seeds)
        for row in rows
        for noise in options.noises
    ]
    table = pd.DataFrame(
        run_trials(class_law, keys, options).values(), columns=["problem", "noise", "true", "seconds", "form"]
    )
    print(table[~table["true"]].to_string())
    print(table.pivot_table("true", "problem", "noise", margins=True).to_string(float_format="%.3f"))
    print(f"Median {table['seconds'].median():.1f} s a fit, longest {table['seconds'].max():.1f} s")


if __name__ == "__main__":
    main()
