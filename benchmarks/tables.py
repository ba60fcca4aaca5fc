"""symtask and Operon side by side, one core each, on every CSV file in a folder (target last)."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import processor, warm_up
from benchmarks.peers import contained, operon_front
from symtask import Task, search

SIZES = (20, 40)
TEST_SHARE = 0.25


def split(path, seed):
    table = pd.read_csv(path).to_numpy(float)
    test, train = np.split(np.random.default_rng(seed).permutation(table), [int(TEST_SHARE * len(table))])
    return train[:, :-1], train[:, -1], test[:, :-1], test[:, -1]


def symtask_front(X, y, X_test, seed, **budget):
    model = search([Task("y", X, y)], n_jobs=1, random_state=seed, **budget)["y"]
    front = [(f.size, np.mean((f.predict(X) - y) ** 2), f.predict(X_test), str(f)) for f in model.front]
    return front, model.front.index(model.formula)


def errors(front, chosen, y_test):
    """Test error over the variance: of the best trained model within each size, and of the tool's choice."""
    picks = {
        f"size {size}": min((entry for entry in front if entry[0] <= size), key=lambda entry: entry[1])
        for size in SIZES
    }
    picks["chosen"] = front[chosen]
    misses = {name: np.mean((entry[2] - y_test) ** 2) / np.var(y_test) for name, entry in picks.items()}
    return {name: miss if np.isfinite(miss) else np.inf for name, miss in misses.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, default=1.0, help="for symtask")
    parser.add_argument("--operon-seconds", type=int, default=10)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    warm_up()
    rows = []
    for path in sorted(arguments.folder.glob("*.csv")):
        for seed in range(arguments.seeds):
            X, y, X_test, y_test = split(path, seed)
            for tool, found in (
                ("symtask", symtask_front(X, y, X_test, seed, time_limit=arguments.seconds)),
                ("Operon", contained(operon_front, arguments.operon_seconds, X, y, X_test, seed)),
            ):
                rows.append({"table": path.stem, "tool": tool, **errors(*found, y_test)})
    medians = pd.DataFrame(rows).groupby(["tool", "table"]).median()
    ratios = medians.loc["symtask"] / medians.loc["Operon"]
    print(f"Test error over variance, median of {arguments.seeds} splits, on {processor()}")
    print(medians.unstack("tool").round(4), "\n\nsymtask over Operon", ratios.round(3), sep="\n")
    print("\nMedian over tables", ratios.median().round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main()
