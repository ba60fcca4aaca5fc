"""The time of each path that users call, on a small and a large input, beside a yardstick."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import curve_fit

from benchmarks.harness.common import numpy_value, processor, warm_up
from symtask import SymbolicRegressor, Task, load, search
from symtask.algorithms.registry import ALGORITHMS
from symtask.data.files.reading import Reading, read_sheet
from symtask.data.tables.notation import Notation

LOSSES = ("auto", "absolute", "huber", "quantile(0.9)", "relative", "poisson", "abs(y - prediction)**1.5")
CONSTRAINTS = ("increasing(a)", "0 <= prediction <= 50", "prediction(a=0) == 0", "never(exp(exp))")
FORM = "A*t/(K + t)"


def table(rows, seed=0):
    rng = np.random.default_rng([900, seed])
    X = pd.DataFrame(rng.uniform(0.5, 4, (rows, 5)), columns=list("abcdg"))
    return X.assign(y=X.a * (2 + np.sin(X.b)) / np.sqrt(X.c + 1) * rng.normal(1, 0.03, rows))


def study(groups, rows=12, first=0):
    rng = np.random.default_rng([901, first])
    group, t = np.repeat(np.arange(groups), rows), rng.uniform(0.1, 9, groups * rows)
    top, half = rng.lognormal([1.0, 0.5], 0.3, (groups, 2)).T
    y = top[group] * t / (half[group] + t) + rng.normal(0, 0.03, len(t))
    return pd.DataFrame({"group": [f"g{k + first}" for k in group], "t": t, "y": y})


def task_of(rows, **details):
    return Task("y", rows.drop(columns="y"), rows["y"], group="group" if "group" in rows else None, **details)


def seconds(action):
    """The median of as many calls as fit in a quarter of a second, after the first if that is quick."""
    times = []
    while sum(times) < 0.25:
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return float(np.median(times[1:] or times))


def row(path, size, ours, yardstick="", theirs=None):
    ours, theirs = (seconds(each) if callable(each) else each for each in (ours, theirs))
    beside = f"{1000 * theirs:.4g} | {ours / theirs:.2f}" if theirs else " | "
    print(f"| {path} | {size} | {1000 * ours:.4g} | {yardstick} | {beside} |", flush=True)


def reading(folder):
    def read(path):
        sheet = read_sheet(path, ["y"], Reading(None, None, Notation()))
        return [sheet.typed(column) for column in sheet.data]

    for suffix, writer, reader, large in (
        ("csv", pd.DataFrame.to_csv, pd.read_csv, 500_000),
        ("xlsx", pd.DataFrame.to_excel, partial(pd.read_excel, engine="calamine"), 20_000),
        ("parquet", pd.DataFrame.to_parquet, pd.read_parquet, 500_000),
    ):
        for rows in (200, large):
            writer(table(rows), path := folder / f"table.{suffix}", index=False)
            read(path)
            row(f"read .{suffix}", f"{rows:,} rows", partial(read, path), "pandas", partial(reader, path))


def fitting(_):
    def fit(task, **options):
        return search([task], n_jobs=1, **options).seconds

    for rows in (1000, 100_000):
        data = table(rows)
        plain = fit(task_of(data), loss="squared")
        row("fit, default", f"{rows:,} rows", fit(task_of(data)), "squared error", plain)
        classes = task_of(data.assign(y=data.y > 2.5), kind="classification")
        row("fit, two classes", f"{rows:,} rows", fit(classes), "squared error", plain)
    for groups in (8, 200):
        data = study(groups)
        each = [
            partial(curve_fit, saturation, *rows[["t", "y"]].to_numpy().T)
            for _, rows in data.groupby("group")
        ]
        alone = seconds(lambda each=each: [call() for call in each])
        row(
            "fit, a given form", f"{groups} groups", fit(task_of(data), form=FORM), "curve_fit of each", alone
        )
    for name in list(ALGORITHMS)[1:]:
        tasks = {
            rows: [Task(str(k), (data := table(rows, k)).iloc[:, :-1], data.y) for k in (0, 1)]
            for rows in (50, 2000)
        }
        search(tasks[50], algorithm=name, effort=0.01)
        for rows, pair in tasks.items():
            row(f"fit, `{name}`", f"2 tasks of {rows:,} rows", search(pair, algorithm=name, n_jobs=1).seconds)


def saturation(t, top, half):
    return top * t / (half + t)


def candidates(_):
    def cost(task, **options):
        result = search([task], n_jobs=1, effort=0.25, **options)
        return 1e6 * result.seconds / result.history.terms_scored.iloc[-1]

    for rows in (100, 20_000):
        task = task_of(table(rows))
        plain = cost(task, loss="squared")
        for option, values in {"loss": LOSSES, "constraints": CONSTRAINTS}.items():
            for value in values:
                ours = cost(task, **{option: value})
                row(f"a million terms, `{value}`", f"{rows:,} rows", ours, "squared error", plain)


def predicting(_):
    data = table(1000)
    model = SymbolicRegressor(effort=0.2).fit(data.drop(columns="y"), data.y)
    on_arrays = SymbolicRegressor(effort=0.2).fit(data.to_numpy()[:, :-1], data.y)
    formula, laws = model.result_["y"].formula, search([task_of(study(200))], form=FORM)
    print(f"| predict's formula is `{formula}` |")
    code = compile(str(formula), "formula", "eval")
    for rows in (1, 1_000_000):
        X, size = table(rows).drop(columns="y"), f"{rows:,} row{'s' * (rows > 1)}"
        columns = {name: X[name].to_numpy().copy() for name in X}
        plain = "NumPy", seconds(partial(eval, code, vars(np), columns))
        row("`formula.predict`, a mapping", size, partial(formula.predict, columns), *plain)
        row("estimator's `predict`, a DataFrame", size, partial(model.predict, X), *plain)
        row("estimator's `predict`, an array", size, partial(on_arrays.predict, X.to_numpy()), *plain)
        row("`result.predict`, a DataFrame", size, partial(model.result_.predict, X), *plain)
        row("`predict` with intervals", size, partial(formula.predict, X, 0.95), *plain)
        grouped, constants = study(200, max(rows // 200, 1))[:rows], laws.laws[0].constants
        row(
            "`result.predict`, 200 groups",
            size,
            partial(laws.predict, grouped),
            "pandas and NumPy",
            lambda rows=grouped, own=constants: numpy_value(FORM, rows.join(own, on="group")),
        )


def keeping(folder):
    for groups in (8, 200):
        result, size, path = (
            search([task_of(study(groups))], form=FORM),
            f"{groups} groups",
            folder / "model.json",
        )
        result.save(path)
        content = json.loads(path.read_text())
        row("save", size, partial(result.save, path), "json.dumps", partial(json.dumps, content, indent=1))
        row("load", size, partial(load, path), "json.loads", lambda path=path: json.loads(path.read_text()))
        for language in ("python", "c", "excel", "latex", "sympy"):
            result.code(language)
            row(f"export, {language}", size, partial(result.code, language))
        result.report(folder / "report.html")
        row("report", size, partial(result.report, folder / "report.html"))
        new = study(groups // 8, 6, first=1000)
        each = [
            partial(curve_fit, saturation, *rows[["t", "y"]].to_numpy().T) for _, rows in new.groupby("group")
        ]
        copies = iter([load(path) for _ in range(4)])
        times = []
        for copy in copies:
            began = time.perf_counter()
            copy.calibrate(task_of(new))
            times.append(time.perf_counter() - began)
        row(
            "calibrate",
            f"{groups // 8} new",
            min(times),
            "curve_fit of each",
            lambda each=each: [call() for call in each],
        )
    X = table(300).drop(columns="y")
    outputs = search([Task(f"y{k}", X, table(300, k).y + k * X.a) for k in range(200)], effort=0.01)
    row("report", "200 outputs", partial(outputs.report, folder / "report.html"))


def commands(folder):
    def command(*arguments):
        return partial(
            subprocess.run, [sys.executable, *arguments], cwd=folder, check=True, capture_output=True
        )

    symtask = partial(command, "-m", "symtask")
    study(8).to_csv(folder / "study.csv", index=False)
    study(1, first=1000).to_csv(folder / "new.csv", index=False)
    for rows in (1000, 500_000):
        table(rows).to_csv(folder / "table.csv", index=False)
        size = f"{rows:,} rows"
        copy = (
            "pandas reads and writes",
            seconds(command("-c", "import pandas; pandas.read_csv('table.csv').to_csv('copy.csv')")),
        )
        row(
            "`symtask fit`", size, symtask("fit", "table.csv", "-t", "y", "--n-jobs", "1", "-o", "table.json")
        )
        row("`symtask predict`", size, symtask("predict", "table.json", "table.csv", "-o", "out.csv"), *copy)
    start = "importing pandas", seconds(command("-c", "import pandas"))
    fit = "fit", "study.csv", "-t", "y", "-g", "group", "--form", FORM, "-o", "study.json"
    row("`symtask fit --form --report`", "8 groups", symtask(*fit, "--report", "study.html"), *start)
    row(
        "`symtask calibrate`",
        "1 new",
        symtask("calibrate", "study.json", "new.csv", "-o", "more.json"),
        *start,
    )
    row("`symtask show`", "8 groups", symtask("show", "study.json"), *start)
    row("`symtask show --format c`", "8 groups", symtask("show", "study.json", "--format", "c"), *start)
    for paper in ("dulava", "kattan"):
        row(f"`symtask reproduce {paper} --quick`", "", symtask("reproduce", paper, "--quick"))


def main():
    sections = {each.__name__: each for each in (reading, fitting, candidates, predicting, keeping, commands)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    names = parser.parse_args().only
    warnings.simplefilter("ignore")
    warm_up()
    print(f"{processor()}\n\n| Path | Input | ms | Yardstick | ms | Ratio |\n{'| --- ' * 6}|")
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            sections[name](Path(folder))


if __name__ == "__main__":
    main()
