"""The default classifier and cross-validated logistic regression, on paired stratified splits."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn import datasets
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness.runner import arguments, run_trials
from symtask import SymbolicClassifier


def table_of(source):
    """From a file, or one of scikit-learn's by its name."""
    if isinstance(source, str):
        return getattr(datasets, f"load_{source}")(as_frame=True).frame
    return pd.read_csv(source).dropna()


def classify(source, seed, effort):
    table = table_of(source)
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    train, test = train_test_split(np.arange(len(y)), test_size=0.3, stratify=y, random_state=seed)
    logistic = make_pipeline(StandardScaler(), LogisticRegressionCV(scoring="neg_log_loss", max_iter=1000))
    scores = {}
    for name, model, inputs in (
        ("symtask", SymbolicClassifier(effort=effort, n_jobs=1, random_state=seed), X),
        ("logistic", logistic, pd.get_dummies(X).astype(float)),
    ):
        chances = model.fit(inputs.iloc[train], y.iloc[train]).predict_proba(inputs.iloc[test])
        chances = np.nan_to_num(chances, nan=1 / len(model.classes_))
        scores[f"{name} log loss"] = log_loss(y.iloc[test], chances)
        scores[f"{name} error"] = np.mean(model.classes_[chances.argmax(axis=1)] != y.iloc[test])
    return scores


def main():
    parser = arguments(__doc__, "folder of CSV files, the class last", seeds=30)
    parser.add_argument("--effort", type=float, default=1.0)
    options = parser.parse_args()
    sources = [*sorted(options.data.glob("*.csv")), "iris", "wine"]
    found = run_trials(
        classify,
        [(source, seed, options.effort) for source in sources for seed in range(options.seeds)],
        options,
    )
    table = pd.DataFrame(found.values(), [getattr(key[0], "stem", key[0]) for key in found])
    gaps = (table["symtask log loss"] - table["logistic log loss"]).groupby(level=0)
    summary = (
        table.groupby(level=0)
        .mean()
        .assign(gap=gaps.mean(), margin=gaps.sem() * stats.t.ppf(0.975, options.seeds - 1))
    )
    print(summary.to_string(float_format="%.3f"))


if __name__ == "__main__":
    main()
