"""SRBench 2025 at the default settings: test R2 on its black-box tables, and its first-principles laws.

A first-principles table is passed by a formula that is no longer than the accepted law, and whose squared
error is within the noise of that law's (F test, 95%).
"""

import numpy as np
import pandas as pd
from scipy.stats import f as fisher

from benchmarks.formulas.tables import shuffled, test_error
from benchmarks.harness.runner import arguments, run_trials
from symtask import Task, search

# Several targets are logarithms of the law's quantity.
LAWS = {
    "absorption": "-log(a + exp(-b*Xaxis0)); constant(a)",
    "bode": "a + b*exp(c*n)",
    "hubble": "a*D",
    "ideal_gas": "log(a*n*T/V)",
    "kepler": "b*a**1.5",
    "leavitt": "a + b*logP",
    "newton": "log(a*m1*m2/r**2)",
    "planck": "a + 3*log(nu) - b*nu/T - log(1 - exp(-b*nu/T))",
    "rydberg": "a - log(1/n_1**2 - 1/n_2**2)",
    "schechter": "a + b*log(L) - c*L",
    "supernovae_zr": "a/(b*exp(c*Xaxis0) + exp(-d*Xaxis0))",
    "tully_fisher": "a + b*log(DV)",
}


def black_box(path, seed):
    table = pd.read_csv(path)
    question, truth = shuffled(table[[*table.columns.drop("target"), "target"]], seed)
    result = search(Task("y", question.X, question.y), n_jobs=1, random_state=seed)
    return max(1 - test_error(result["y"].predict(question.X_test), truth), 0.0), result.seconds


def first_principles(path, seed):
    X = pd.read_csv(path)
    task = Task("y", X, X.pop("target"))
    found = search(task, n_jobs=1, random_state=seed)["y"].formula
    fit = search(task, form=LAWS[path.stem.removeprefix("first_principles_")], loss="squared", n_jobs=1)
    law, constants = fit["y"].formula, len(fit.laws[0].standard_errors.columns)
    ours, theirs = (np.mean((each.predict(X) - task.y) ** 2) for each in (found, law))
    spare = len(X) - constants
    is_close = (
        ours <= theirs * (1 + constants / spare * fisher.isf(0.05, constants, spare)) + 1e-12 * task.y.var()
    )
    return bool(is_close and found.size <= law.size), np.sqrt(ours / theirs), str(found)


def main():
    parser = arguments(__doc__, "folder of SRBench's tables", seeds=5)
    parser.add_argument("--only", choices=["black-box", "first-principles"])
    given = parser.parse_args()
    if given.only != "first-principles":
        keys = [(path, seed) for path in sorted(given.data.glob("[0-9]*.csv")) for seed in range(given.seeds)]
        found = run_trials(black_box, keys, given)
        runs = pd.DataFrame(found.values(), [path.stem for path, _ in keys], ["R2", "seconds"])
        print(runs.groupby(level=0).mean().round(3), runs.mean().round(3).to_dict(), sep="\n")
    if given.only != "black-box":
        keys = [(given.data / f"first_principles_{name}.csv", 0) for name in LAWS]
        found = run_trials(first_principles, keys, given)
        runs = pd.DataFrame(found.values(), list(LAWS), ["passed", "RMSE over the law's", "formula"])
        print(runs.to_string(float_format="%.2f"), f"Passed: {runs['passed'].sum()} of {len(runs)}", sep="\n")


if __name__ == "__main__":
    main()
