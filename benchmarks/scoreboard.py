"""One line for each thing that the search must be good at, alone or beside another commit or setting.

python -m benchmarks.scoreboard DATA --against HEAD~3
python -m benchmarks.scoreboard DATA --set share=none without=shrinkage --against .
"""

import argparse
import ast
import io
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from benchmarks.formulas import classification, recovery, tables
from benchmarks.harness import law_families, part_families
from benchmarks.harness.common import numpy_value, without
from benchmarks.harness.runner import arguments, run_trials
from benchmarks.laws import real_studies
from symtask import Task, search
from symtask.expressions.operators import DEFAULT_OPERATORS

ROOT = Path(__file__).parents[1]
DATA = "folder with truth/, single/, grouped/ and uci/"
EFFORT = 0.3
# One wild formula must not decide a line. Errors are shares of the variance.
LEAST_ERROR, MOST_ERROR = 1e-7, 2.0


def log_error(predictions, truth):
    return np.log(
        np.clip(tables.test_error(np.asarray(predictions), np.asarray(truth)), LEAST_ERROR, MOST_ERROR)
    )


def recovered(fit, data, problem, seed):
    number, noise = problem
    X, y, truth = recovery.problem(data / "truth", "feynman", number, seed)
    noisy = y + noise * np.sqrt(np.mean(y**2)) * np.random.default_rng(seed).standard_normal(len(y))
    result = fit(Task("y", X, noisy), operators=[*DEFAULT_OPERATORS, *recovery.FEYNMAN_FUNCTIONS])
    return float(recovery.recovers(str(result["y"].formula), truth, X[:500]))


def table_error(fit, data, problem, seed):
    name, rows = problem
    question, truth = tables.split(data / "single" / name, seed, rows)
    return log_error(fit(Task("y", question.X, question.y))["y"].predict(question.X_test), truth)


def weak_inputs_error(fit, data, number, seed):
    """Of a line in 10 inputs that all matter a little, from 30 noisy rows."""
    rng = np.random.default_rng([500, number, seed])
    X = rng.normal(size=(2030, 10))
    y = X @ rng.normal(size=10) + rng.normal(0, 2, len(X))
    return log_error(fit(Task("y", X[:30], y[:30]), effort=EFFORT / 5)["y"].predict(X[30:]), y[30:])


def study_error(fit, data, name, seed):
    train, test, target = real_studies.split(data / "grouped" / name, seed)
    result = fit(Task("y", train.drop(columns=target), train[target], group="group"))
    return log_error(result.predict(test.drop(columns=target))["y"], test[target])


def family_error(fit, data, number, seed):
    """Of a simulated law, within the range and beyond it."""
    family, rng = law_families.FAMILIES[number], np.random.default_rng([100, number, seed])
    constants, inputs = law_families.draw_constants(family, 8, rng), ["group", *family.inputs]
    train = law_families.draw_rows(family, constants, 12, rng, noise=0.03)
    result = fit(Task("y", train[inputs], train["y"], group="group"))
    tests = [law_families.draw_rows(family, constants, 200, rng, beyond=beyond) for beyond in (False, True)]
    return np.mean([log_error(result.predict(test[inputs])["y"], test["truth"]) for test in tests])


def transfer_error(fit, data, problem, seed):
    """Of different formulas that share a hard part."""
    (number, noise), rng = problem, np.random.default_rng([400, problem[0], seed])
    formulas = part_families.draw_family(part_families.PARTS[number], rng)
    tasks = part_families.draw_tasks(formulas, 30 if noise else 300, seed % 2, rng, noise=noise)
    result, fresh = fit([Task(*task) for task in tasks]), part_families.draw_rows(2000, rng)
    pairs = zip(result.values(), formulas, strict=True)
    return np.mean([log_error(model.predict(fresh), numpy_value(truth, fresh)) for model, truth in pairs])


def class_error(fit, data, name, seed):
    table = classification.table_of(data / "uci" / name if name.endswith(".csv") else name)
    train, test = train_test_split(table, test_size=0.3, stratify=table.iloc[:, -1], random_state=seed)
    model = fit(Task("y", train.iloc[:, :-1], train.iloc[:, -1], kind="classification"))["y"]
    chances = np.nan_to_num(model.predict_proba(test.iloc[:, :-1]), nan=1 / len(model.formula.classes))
    return np.log(log_loss(test.iloc[:, -1], chances))


def files(data, folder):
    return sorted(path.name for path in (data / folder).glob("*.csv"))


class Line(NamedTuple):
    measure: str  # a share is better higher. The others are geometric means, and better lower.
    trial: Callable
    problems: Callable


LINES = {
    "exact recovery": Line("share", recovered, lambda _: [(k, 0.0) for k in range(1, 120, 2)]),
    "noisy recovery": Line("share", recovered, lambda _: [(k, (0.01, 0.1)[k % 2]) for k in range(0, 120, 5)]),
    "real tables": Line(
        "error",
        table_error,
        lambda data: [(name, rows) for name in files(data, "single") for rows in (None, 40)],
    ),
    "weak inputs": Line("error", weak_inputs_error, lambda _: range(10)),
    "real studies": Line("error", study_error, lambda data: files(data, "grouped")),
    "simulated laws": Line("error", family_error, lambda _: range(0, len(law_families.FAMILIES), 2)),
    "transfer": Line(
        "error", transfer_error, lambda _: [(k, 0.02 * (k % 2)) for k in range(len(part_families.PARTS))]
    ),
    "classes": Line("log loss", class_error, lambda data: [*files(data, "uci"), "iris", "wine"]),
}


# These measure the search, so the standard forms may not give it the answer.
KNOWN_FORMULAS = ("exact recovery", "noisy recovery", "simulated laws", "transfer")


def trial(side, options, data, line, problem, seed):
    """`side` only keeps apart the kept results of different code."""
    costs, options = [], dict(options)
    off = options.pop("without", "").split() + ["standard_forms"] * (line in KNOWN_FORMULAS)
    options |= without(*off)

    def fit(tasks, **more):
        began = time.process_time()
        result = search(tasks, **{"effort": EFFORT, "n_jobs": 1, "random_state": seed} | more | options)
        costs.extend([time.process_time() - began, result.history["terms_scored"].max() + 1])
        return result

    return LINES[line].trial(fit, data, problem, seed), *np.log(costs)


@contextmanager
def source_of(revision):
    """Workers that start within this import symtask from that commit, or for "." from the working tree."""
    folder = ROOT if revision == "." else ROOT / ".scoreboard" / revision
    if not folder.exists():  # it stays, so that its kernels need not be compiled again
        archive = subprocess.run(
            ["git", "archive", revision, "src"], cwd=ROOT, capture_output=True, check=True
        )
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as contents:
            contents.extractall(folder, filter="data")
    sys.path.insert(0, str(folder / "src"))  # a spawned process takes its parent's path
    try:
        yield
    finally:
        sys.path.pop(0)


def scores(revision, options, lines, given):
    """A value for each line, problem and seed. The line for speed has every trial's seconds."""
    if revision != ".":
        named = subprocess.run(
            ["git", "rev-parse", "--short", revision], cwd=ROOT, capture_output=True, text=True
        )
        if named.returncode:
            raise SystemExit(f"{revision!r} is no commit.")
        revision = named.stdout.strip()
    cases = [
        (name, problem, seed)
        for name in lines
        for problem in LINES[name].problems(given.data)
        for seed in range(given.seeds)
    ]
    with source_of(revision):
        found = run_trials(trial, [(revision, tuple(options), given.data, *case) for case in cases], given)
    values = {}
    for (name, problem, seed), (value, seconds, terms) in zip(cases, found.values(), strict=True):
        values[name, str(problem), seed], values["speed", f"{name} {problem}", seed] = value, seconds
        if name == "exact recovery":  # these searches stop when they are done, and no clock blurs this count
            values["work", str(problem), seed] = terms
    return pd.Series(values).rename_axis(["line", "problem", "seed"]).sort_index()


def mean_and_noise(values):
    """The noise is the standard error that the seeds give the mean of these problems."""
    variances = values.groupby(level="problem").var()
    return values.mean(), np.sqrt(variances.sum() / (len(values) / len(variances))) / len(variances)


def describe(name, ours, theirs):
    measure = LINES[name].measure if name in LINES else {"speed": "seconds", "work": "terms"}[name]
    is_share = measure == "share"

    def figure(values):
        mean, noise = mean_and_noise(values)
        return f"{mean:9.3f} +/- {noise:.3f}" if is_share else f"{np.exp(mean):9.3g} +/- {noise:5.1%}"

    text = f"{name:15} {measure:9}{figure(ours)}"
    if theirs is None:
        return text
    change, noise = mean_and_noise(ours - theirs)
    verdict = "the same" if abs(change) <= 2 * noise else "better" if (change > 0) == is_share else "WORSE"
    size = f"{change:+.3f} +/- {noise:.3f}" if is_share else f"{np.exp(change):.3f} x +/- {noise:.1%}"
    return f"{text}  against{figure(theirs)}   {size}  {verdict}"


def setting(text):
    name, _, value = text.partition("=")
    try:
        return name, ast.literal_eval(value)
    except ValueError, SyntaxError:
        return name, value


def main():
    parser = arguments(__doc__, DATA, seeds=3)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.set_defaults(workers=2)
    parser.add_argument(
        "--set", nargs="+", type=setting, default=[], help="as effort=1, or without=shrinkage"
    )
    parser.add_argument("--against", help="a commit, or . for the working tree, with its default options")
    parser.add_argument("--only", nargs="+", choices=LINES, default=list(LINES))
    given = parser.parse_args()
    if given.seeds < 2:
        parser.error("the noise needs two seeds or more")
    ours = scores(".", given.set, given.only, given)
    theirs = scores(given.against, [], given.only, given) if given.against else None
    for name in (*LINES, "work", "speed"):
        if name in ours:
            print(describe(name, ours[name], None if theirs is None else theirs[name]))


if __name__ == "__main__":
    main()
