"""What sharing between tasks gains or costs: share="auto" over share="none", in CPU time and error."""

import time

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import log_loss

from benchmarks.harness.common import numpy_value
from benchmarks.harness.part_families import PARTS, draw_family, draw_rows, draw_tasks
from benchmarks.harness.runner import arguments, run_trials
from symtask import Task, search
from symtask.studies.dulava.problems import ASSIGNMENTS
from symtask.studies.kattan.problems import FUNCTIONS

SHARES = ("auto", "none")
# Each uses its own pair of inputs or its own functions, and can be found alone.
UNRELATED = (
    "a*b/(c + d)",
    "sqrt(g**2 + a**2)",
    "exp(-b/d)*c",
    "sin(c*g) + a",
    "log(d + a*g)",
    "b**2/a - c*d*g",
    "cos(a - d)/b",
)


def run(tasks, share, seed, effort):
    began = time.process_time()
    result = search(
        [task if isinstance(task, Task) else Task(*task) for task in tasks],
        share=share,
        effort=effort,
        n_jobs=1,
        random_state=seed,
    )
    return result, time.process_time() - began


def formulas_of(kind, seed, rng):
    return (
        list(rng.choice(UNRELATED, 5, replace=False))
        if kind == "unrelated"
        else draw_family(PARTS[seed % len(PARTS)], rng)
    )


def exact(kind, seed, share, effort):
    """The seconds to fit all exactly; a search that runs out of work counts with the time it had."""
    rng = np.random.default_rng([300, seed])
    formulas = formulas_of(kind, seed, rng)
    result, seconds = run(draw_tasks(formulas, 300, seed // len(PARTS) % 2, rng), share, seed, effort)
    fresh = draw_rows(2000, rng, margin=0.1)
    errors = [
        np.mean((model.predict(fresh) / numpy_value(truth, fresh) - 1) ** 2)
        for model, truth in zip(result.values(), formulas, strict=True)
    ]
    return {
        "seconds": seconds,
        "solved": np.mean(np.array(errors) < 1e-18),
        "all solved": bool(np.all(np.array(errors) < 1e-18)),
    }


def noisy(kind, seed, share, effort):
    """30 rows a task with 2% noise: the geometric mean of the test errors, against the noise-free truth."""
    rng = np.random.default_rng([400, seed])
    formulas = formulas_of(kind, seed, rng)
    result, seconds = run(
        draw_tasks(formulas, 30, seed // len(PARTS) % 2, rng, noise=0.02), share, seed, effort
    )
    fresh = draw_rows(2000, rng)
    truths = [numpy_value(truth, fresh) for truth in formulas]
    errors = [
        np.mean((model.predict(fresh) - y) ** 2) / np.var(y)
        for model, y in zip(result.values(), truths, strict=True)
    ]
    return {"seconds": seconds, "error": stats.gmean(np.clip(np.nan_to_num(errors, nan=1.0), 1e-5, 1.0))}


def _of_laws(laws, X):
    return [Task(name, X, pd.Series(law(*X.to_numpy().T), name=name)) for name, law in laws.items()]


def _errors(result, tests):
    """The geometric mean over tasks: of the squared error over the variance, or of the log loss."""
    errors = [
        log_loss(test.y, result[test.name].predict_proba(test.X))
        if test.kind == "classification"
        else np.mean((result[test.name].predict(test.X) - test.y) ** 2) / np.var(test.y)
        for test in tests
    ]
    return stats.gmean(np.clip(np.nan_to_num(errors, nan=1.0), 1e-5, 1.0))


def keijzer2(_, seed, share, effort):
    rng, laws = (
        np.random.default_rng([600, seed]),
        {f"f{k}": each.law for k, each in enumerate(ASSIGNMENTS["Keijzer2"])},
    )
    train, test = (
        _of_laws(laws, pd.DataFrame(rng.uniform(-3, 3, (rows, 2)), columns=["x", "y"]))
        for rows in (100, 1000)
    )
    result, seconds = run(train, share, seed, effort)
    return {"seconds": seconds, "error": _errors(result, test)}


def kattan_mixed(folder, seed, share, effort):
    rng, laws = np.random.default_rng([700, seed]), {name: FUNCTIONS[name] for name in ("F1", "F2", "F3")}
    train, test = (_of_laws(laws, pd.DataFrame({"x": rng.random(rows)})) for rows in (100, 200))
    for name in ("breast_cancer_wisconsin", "tic_tac_toe"):
        table = pd.read_csv(folder / f"{name}.csv").dropna().sample(frac=1, random_state=seed)
        for tasks, rows in ((train, table[len(table) // 3 :]), (test, table[: len(table) // 3])):
            tasks.append(Task(name, rows.drop(columns="target"), rows["target"], kind="classification"))
    result, seconds = run(train, share, seed, effort)
    return {"seconds": seconds, "error": _errors(result, test)}


def outputs(path, seed, share, effort):
    """Mean test error over variance, on a table whose last columns are the targets."""
    table = pd.read_csv(path).sample(frac=1, random_state=seed)
    targets = {"sarcos": 7, "concrete_slump": 3, "jura": 3}.get(path.stem, 2)
    test, train = table.iloc[: len(table) // 4], table.iloc[len(table) // 4 :]
    X, names = train.iloc[:, :-targets], table.columns[-targets:]
    result, seconds = run([(name, X, train[name]) for name in names], share, seed, effort)
    misses = (result.predict(test) - test[names]) ** 2
    return {"seconds": seconds, "error": (misses.fillna(np.inf).mean() / test[names].var()).mean()}


def planted(seed):
    """The share of all help that passed within two planted families; 3/7 is chance."""
    rng = np.random.default_rng([500, seed])
    formulas = [
        formula for part in rng.choice(PARTS, 2, replace=False) for formula in draw_family(part, rng)[:4]
    ]
    helped = run(draw_tasks(formulas, 300, False, rng), "auto", seed, 0.3)[0].transfer.to_numpy()
    return (helped[:4, :4].sum() + helped[4:, 4:].sum()) / helped.sum()


def ratio(ours, theirs):
    """The geometric mean of paired ratios, and its 95% interval."""
    logs = np.log(np.clip(ours, 0, 1e3) / np.clip(theirs, 0, 1e3))
    half = stats.t.ppf(0.975, len(logs) - 1) * stats.sem(logs)
    return f"{np.exp(logs.mean()):.2f} ({np.exp(logs.mean() - half):.2f} to {np.exp(logs.mean() + half):.2f})"


def compare(function, kind, efforts, options, halves=False):
    seeds = range(options.seeds)
    keys = [
        (kind, seed, share, effort) for seed in seeds for share, effort in zip(SHARES, efforts, strict=True)
    ]
    table = pd.DataFrame(run_trials(function, keys, options).values())
    ours, theirs = table[::2].reset_index(drop=True), table[1::2].reset_index(drop=True)
    tuned = ours.index % len(PARTS) < len(PARTS) // 2
    for half, rows in {
        "": slice(None),
        **({", tuned on": tuned, ", unseen": ~tuned} if halves else {}),
    }.items():
        figures = [
            f"{name} {ratio(ours[name][rows], theirs[name][rows])}"
            if name in ("seconds", "error")
            else f"{name} {ours[name][rows].mean():.2f} against {theirs[name][rows].mean():.2f}"
            for name in table
        ]
        print(
            function.__name__,
            f"{getattr(kind, 'stem', kind)}{half}, efforts {efforts}:",
            "; ".join(figures),
            flush=True,
        )


def main():
    parser = arguments(__doc__, "folder with multioutput/ and uci/", seeds=10)
    parser.add_argument("--only", nargs="+", default=["related", "unrelated", "planted", "outputs"])
    options = parser.parse_args()
    if "related" in options.only:
        compare(exact, "related", (2.0, 2.0), options, halves=True)
        compare(noisy, "related", (0.4, 0.4), options, halves=True)
    if "unrelated" in options.only:
        compare(exact, "unrelated", (1.0, 1.0), options)
        compare(noisy, "unrelated", (0.4, 0.4), options)
        compare(keijzer2, "", (1.0, 1.0), options)
        compare(kattan_mixed, options.data / "uci", (0.4, 0.4), options)
    if "planted" in options.only:
        shares = list(run_trials(planted, [(seed,) for seed in range(options.seeds)], options).values())
        print(f"Help within families: mean {np.mean(shares):.2f}, least {np.min(shares):.2f}")
    for path in sorted(options.data.glob("multioutput/*.csv")) if "outputs" in options.only else ():
        compare(outputs, path, (0.2, 0.2), options)
        if path.stem == "sarcos":
            compare(outputs, path, (0.2, 0.45), options)


if __name__ == "__main__":
    main()
