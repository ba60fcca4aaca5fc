"""How often each tool chooses the true formula, on the Feynman and Strogatz problems."""

import ast
import json

import numpy as np
import pandas as pd
import sympy

from benchmarks.harness.common import numpy_value
from benchmarks.harness.peers import Question
from benchmarks.harness.runner import arguments, run_trials
from benchmarks.harness.tools import TOOLS, ask

ROWS = 10_000
FEYNMAN_FUNCTIONS = ("asin", "acos", "tanh")


def problem(folder, suite, number, seed):
    """The inputs, the noise-free target, and the truth over x0, x1, ..."""
    row = pd.read_csv(folder / f"{suite}.csv").iloc[number]
    if suite == "feynman":
        names, lows, highs = zip(*json.loads(row.variables), strict=True)
        X = np.random.default_rng([seed, number]).uniform(lows, highs, (ROWS, len(names)))
        y = numpy_value(row.formula, zip(names, X.T, strict=True))
    else:
        table, names = pd.read_csv(folder / suite / f"{row.system}.csv"), ("x", "y")
        X, y = table[list(names)].to_numpy(), table[row["name"][-2:]].to_numpy()
    return X, y, sympy.sympify(row.formula, {name: sympy.Symbol(f"x{j}") for j, name in enumerate(names)})


def _rounded(text):
    tree = ast.parse(text.strip(), mode="eval")
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant):
            node.value = round(float(node.value), 3)
    return ast.unparse(tree)


def _is_constant(values, scale):
    return bool(np.all(np.abs(values - np.median(values)) <= 1e-9 * scale))


def recovers(text, truth, X):
    """SRBench's test: with constants rounded to 3 decimals, the difference or the ratio is a constant.

    That is judged on the rows, to 1e-9, so that no tool gains or loses by what SymPy can simplify.
    """
    inputs = {f"x{j}": line for j, line in enumerate(X.T)}
    try:
        found = numpy_value(_rounded(text), inputs) + np.zeros(len(X))
    except ArithmeticError, NameError, SyntaxError:  # such as 1/0.0, or SymPy's nan
        return False
    with np.errstate(all="ignore"):
        for spelling in (truth, truth.subs(sympy.pi, np.pi), sympy.nfloat(truth)):
            expected = numpy_value(_rounded(str(spelling)), inputs)
            ratio = found / expected
            if _is_constant(found - expected, np.std(expected)) or (
                np.median(ratio) != 0 and _is_constant(ratio, abs(np.median(ratio)))
            ):
                return True
    return False


def attempt(folder, suite, number, noise, tool, seconds, seed):
    X, y, truth = problem(folder, suite, number, seed)
    noisy = y + noise * np.sqrt(np.mean(y**2)) * np.random.default_rng(seed).standard_normal(len(y))
    also = FEYNMAN_FUNCTIONS if suite == "feynman" else ()
    answer = ask(tool, seconds, Question(X, noisy, X[:1], seed, also=also))
    text = answer.front[answer.chosen].text
    return {"recovered": recovers(text, truth, X[:500]), "seconds": answer.seconds, "text": text}


def main():
    parser = arguments(__doc__, "folder with feynman.csv, strogatz.csv and strogatz/", seeds=1)
    parser.add_argument("--suites", nargs="+", default=["feynman", "strogatz"])
    parser.add_argument(
        "--noise", nargs="+", type=float, default=[0.0, 0.01, 0.1], help="over the target's RMS"
    )
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=TOOLS)
    parser.add_argument("--seconds", type=float, default=10.0, help="0 gives symtask its default budget")
    parser.add_argument("--every", type=int, default=1, help="take only every so many problems")
    parser.add_argument("--misses", action="store_true", help="print the formulas that are not the truth")
    options = parser.parse_args()
    keys = [
        (options.data, suite, number, noise, tool, options.seconds or None, seed)
        for tool in options.tools
        for suite in options.suites
        for noise in options.noise
        for number in range(0, len(pd.read_csv(options.data / f"{suite}.csv")), options.every)
        for seed in range(options.seeds)
    ]
    table = pd.DataFrame(keys, columns=["data", "suite", "number", "noise", "tool", "limit", "seed"])
    table = table.join(pd.DataFrame(run_trials(attempt, keys, options).values()))
    for row in table[~table.recovered].itertuples() if options.misses else ():
        print(row.tool, row.suite, row.number, row.noise, row.text)
    table["tuning half"] = table.recovered.where(table.number % 2 == 0).astype(float)
    table["other half"] = table.recovered.where(table.number % 2 == 1).astype(float)
    table["within 1 s"] = table.recovered & (table.seconds < 1)
    counts = dict.fromkeys(["recovered", "tuning half", "other half", "within 1 s"], "sum")
    groups = table.groupby(["suite", "noise", "tool"], sort=False)
    print(
        groups.agg({"seed": "size", **counts, "seconds": "median"})
        .rename(columns={"seed": "runs"})
        .to_string()
    )


if __name__ == "__main__":
    main()
