"""The default fit of real tables (CSV files, the target last): its test error, waves and longest term."""

import ast

import numpy as np
import pandas as pd

from benchmarks.formulas.tables import split, test_error
from benchmarks.harness.common import text_size
from benchmarks.harness.runner import arguments, run_trials
from symtask import Task, search


def longest_term(node):
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        return max(longest_term(node.left), text_size(ast.unparse(node.right)))
    return text_size(ast.unparse(node))


def trial(path, seed):
    question, truth = split(path, seed)
    formula = search(Task("y", question.X, question.y), n_jobs=1, random_state=seed)["y"].formula
    text, error = str(formula), test_error(formula.predict(question.X_test), truth)
    return (
        error,
        "sin(" in text or "cos(" in text,
        longest_term(ast.parse(text, mode="eval").body),
        formula.size,
    )


def main():
    given = arguments(__doc__, "folder of tables", seeds=5).parse_args()
    keys = [(path, seed) for path in sorted(given.data.glob("*.csv")) for seed in range(given.seeds)]
    errors, waves, longest, sizes = np.transpose(list(run_trials(trial, keys, given).values()))
    figures = {
        "test error over the variance, geometric mean": np.exp(np.log(errors).mean()),
        "share with a wave": waves.mean(),
        "longest term, median": np.median(longest),
        "size, median": np.median(sizes),
    }
    print(pd.Series(figures).round(3).to_string())


if __name__ == "__main__":
    main()
