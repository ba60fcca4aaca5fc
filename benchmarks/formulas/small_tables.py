"""The chosen formula and ridge regression, on a few rows cut from real tables."""

import pandas as pd
from numpy import geomspace
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.formulas.tables import show, split, test_error
from benchmarks.harness.runner import arguments, run_trials
from symtask import SymbolicRegressor

ROWS = (8, 16, 40, 100)


def against_ridge(path, rows, seed, effort):
    question, truth = split(path, seed, rows)
    ours = SymbolicRegressor(effort=effort, n_jobs=1, random_state=seed)
    ridge = make_pipeline(StandardScaler(), RidgeCV(geomspace(1e-3, 1e3, 25)))
    errors = [
        test_error(model.fit(question.X, question.y).predict(question.X_test), truth)
        for model in (ours, ridge)
    ]
    return errors[0] / errors[1], str(next(iter(ours.result_.values())).formula)


def main():
    parser = arguments(__doc__, "folder of CSV files, the target last", seeds=10)
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--every", type=int, default=1, help="take only every so many tables")
    options = parser.parse_args()
    keys = [
        (path, rows, seed, options.effort)
        for path in sorted(options.data.glob("*.csv"))[:: options.every]
        for rows in ROWS
        for seed in range(options.seeds)
    ]
    table = pd.DataFrame(
        [(path.stem, rows, seed) for path, rows, seed, _ in keys], columns=["table", "rows", "seed"]
    )
    table[["ratio", "formula"]] = list(run_trials(against_ridge, keys, options).values())
    ratios = table.ratio.astype(float)
    for how in ("median", "max"):
        show(f"Test error over ridge's, {how}", ratios.groupby([table.table, table.rows]).agg(how).unstack())
    summary = {
        "median": "median",
        "worst": "max",
        "twice as bad": lambda each: (each > 2).sum(),
        "runs": "size",
    }
    show("All tables", ratios.groupby(table.rows).agg(**summary))
    is_tuned = table.table.isin(table.table.unique()[::2]).map({True: "tuning half", False: "other half"})
    show("By half", ratios.groupby(is_tuned).agg(**summary))
    with pd.option_context("display.max_colwidth", 120):
        show("The worst", table[ratios > 2])


if __name__ == "__main__":
    main()
