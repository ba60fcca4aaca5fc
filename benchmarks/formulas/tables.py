"""Test errors on real tables (CSV files, the target last): of each tool's choice, and against time."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness.common import text_size
from benchmarks.harness.peers import Question
from benchmarks.harness.runner import arguments, run_trials
from benchmarks.harness.tools import TOOLS, ask

TEST_SHARE = 0.25
SIZES, OPERON_SECONDS, OUR_SECONDS = (20, 40, 80), 10, (0.0625, 0.125, 0.25, 0.5, 1, 2)
LONGER = (1, 10, 100)


def split(path, seed, rows=None):
    return shuffled(pd.read_csv(path), seed, rows)


def shuffled(table, seed, rows=None):
    """A question, and the answers for its test rows. `rows` cuts the training rows down."""
    table = np.random.default_rng(seed).permutation(table.to_numpy(float))
    test, train = np.split(table, [int(TEST_SHARE * len(table))])
    X, X_test = np.ascontiguousarray(train[:rows, :-1]), np.ascontiguousarray(test[:, :-1])
    return Question(X, train[:rows, -1].copy(), X_test, seed), test[:, -1]


def test_error(predictions, truth):
    """Over the variance. A formula that has no value on some test row is infinitely bad."""
    with np.errstate(all="ignore"):
        return float(
            np.nan_to_num(np.mean((predictions - truth) ** 2) / np.var(truth), nan=np.inf, posinf=np.inf)
        )


def on_table(path, seed, tool, limit, size):
    question, truth = split(path, seed)
    answer = ask(tool, limit, question._replace(size=size))
    chosen, within = answer.front[answer.chosen], [m for m in answer.front if text_size(m.text) <= size]
    fittest = min(within, key=lambda model: model.training_error, default=chosen)
    return {
        "chosen": test_error(chosen.predictions, truth),
        "chosen size": text_size(chosen.text),
        "within size": test_error(fittest.predictions, truth),
        "seconds": answer.seconds,
    }


def measured(options, runs):
    """`runs` are (tool, time limit, size)."""
    paths = sorted(options.data.glob("*.csv"))[:: options.every]
    keys = [(path, seed, *run) for run in runs for path in paths for seed in range(options.seeds)]
    table = pd.DataFrame(keys, columns=["table", "seed", "tool", "limit", "size"])
    table["table"] = [path.stem for path in table.table]
    return table.join(pd.DataFrame(run_trials(on_table, keys, options).values()))


def show(title, table):
    print(f"\n{title}\n{table.to_string(float_format='{:.3f}'.format)}", flush=True)


def show_medians(ratios):
    """Tuning looked at every second table."""
    halves = {"all": ratios, "tuning half": ratios[::2], "other half": ratios[1::2]}
    show("Median over tables", pd.DataFrame({name: half.median() for name, half in halves.items()}))


def equal_time(options):
    table = measured(options, [(tool, options.seconds, 60) for tool in options.tools])
    by_table = table.groupby(["table", "tool"], sort=False).chosen
    means, medians, worst = (by_table.agg(how).unstack() for how in ("mean", "median", "max"))
    for title, errors in {"mean": means, "median": medians, "worst": worst}.items():
        show(f"Test error of the chosen formula over the variance, {title} of the splits", errors)
    show("Medians of all runs", table.groupby("tool")[["seconds", "chosen size"]].median())
    show("Runs that failed", table.seconds.isna().groupby(table.tool).sum().to_frame())
    if len(options.tools) > 1:
        ratios = pd.DataFrame(
            {
                name: errors["symtask"] / errors.drop(columns="symtask").min(axis=1)
                for name, errors in {"by means": means, "by medians": medians}.items()
            }
        )
        show("symtask over the best peer", ratios)
        show_medians(ratios)


def plot(table, path):
    from matplotlib.figure import Figure

    names = table.table.unique()
    figure = Figure(figsize=(10, 2.4 * -(-len(names) // 3)), layout="constrained")
    for name, axes in zip(names, figure.subplots(-(-len(names) // 3), 3).flat, strict=False):
        curves = (
            table[table.table == name].groupby(["tool", "size", "limit"])[["seconds", "within size"]].median()
        )
        for (tool, size), curve in curves.groupby(["tool", "size"]):
            style = {"color": f"C{SIZES.index(size)}", "marker": "." if tool == "symtask" else "*"}
            axes.loglog(curve.seconds, curve["within size"], label=f"{tool}, size {size}", **style)
        axes.set(title=name, yscale="linear")
    figure.supxlabel("seconds")
    figure.supylabel("test error over variance")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right upper")
    figure.savefig(path, dpi=80)


def time_to_operon(options):
    runs = [("Operon", OPERON_SECONDS, size) for size in SIZES]
    table = measured(options, runs + [("symtask", limit, size) for size in SIZES for limit in OUR_SECONDS])
    errors = table.groupby(["tool", "table", "size", "limit"])[["within size", "seconds"]].median()
    goals, ours = errors.loc["Operon", "within size"].droplevel("limit"), errors.loc["symtask"]
    ratios = ours["within size"] / goals
    needed = ours.seconds.where(ratios <= 1, np.inf).groupby(["table", "size"]).min().unstack()
    show(f"Seconds to reach Operon's test error after {OPERON_SECONDS} s, by size", needed)
    show_medians(needed)
    show(
        "symtask's error over that, median over tables", ratios.groupby(["limit", "size"]).median().unstack()
    )
    if options.plot:
        plot(table, options.plot)


def longer_runs(options):
    table = measured(options, [("symtask", limit, 60) for limit in LONGER[::-1]])
    show("Test error of the chosen formula", table.set_index(["table", "seed", "limit"]).chosen.unstack())


def main():
    reports = {report.__name__: report for report in (equal_time, time_to_operon, longer_runs)}
    parser = arguments(__doc__, "folder of tables", seeds=10)
    parser.add_argument("report", choices=reports)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=TOOLS)
    parser.add_argument("--seconds", type=float, default=3.0, help="for equal_time")
    parser.add_argument("--every", type=int, default=1, help="take only every so many tables")
    parser.add_argument("--plot", type=Path, help="image file for time_to_operon")
    options = parser.parse_args()
    reports[options.report](options)


if __name__ == "__main__":
    main()
