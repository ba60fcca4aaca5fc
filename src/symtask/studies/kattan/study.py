"""Runs the paper's sets of tasks and reports on them."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp

from symtask.data.tasks.dataset import Dataset
from symtask.studies.claims import judged
from symtask.studies.kattan import figures
from symtask.studies.kattan.claims import set_claims
from symtask.studies.kattan.experiments import METHODS, Outcome, Scale, set_run, stacked
from symtask.studies.kattan.problems import FUNCTIONS, SETS
from symtask.studies.report import Report, long_table, markdown
from symtask.studies.trials import Mapper, refusals

type Measurements = dict[str, list[Outcome]]


def possible_sets(tables: Mapping[str, Dataset]) -> list[str]:
    return [name for name, tasks in SETS.items() if set(tasks) <= {*FUNCTIONS, *tables}]


def calls(scale: Scale, tables: Mapping[str, Dataset]) -> int:
    return scale.runs * len(possible_sets(tables))


def measure(scale: Scale, tables: Mapping[str, Dataset], mapper: Mapper = map) -> Measurements:
    """`tables` holds the classification tasks. Sets that need a missing one are left out."""
    return {
        name: list(mapper(partial(set_run, SETS[name], tables, scale.generations), range(scale.runs)))
        for name in possible_sets(tables)
    }


def _tables(name: str, outcomes: Sequence[Outcome]) -> dict[str, pd.DataFrame]:
    tasks, runs = SETS[name], range(len(outcomes))
    results = np.stack([stacked(outcomes, "errors"), stacked(outcomes, "sizes")], axis=-1)
    sizes, pm = stacked(outcomes, "mean_sizes").mean(axis=0), stacked(outcomes, "pm").mean(axis=0)
    generations = range(sizes.shape[-1])
    return {
        "runs": long_table(results, ["test_error", "size"], set=[name], run=runs, method=METHODS, task=tasks),
        "seconds": long_table(stacked(outcomes, "seconds"), list(METHODS), set=[name], run=runs),
        "tree_sizes": long_table(
            sizes, ["mean_size"], set=[name], method=METHODS[:2], task=tasks, generation=generations
        ),
        "pm": long_table(pm, ["constructive_share"], set=[name], first_task=tasks, second_task=tasks),
    }


def _error_table(runs: pd.DataFrame) -> pd.DataFrame:
    by_method = runs.groupby(["set", "task", "method"], sort=False)
    table = by_method["test_error"].agg(["mean", "median", "min"])
    return table.assign(median_size=by_method["size"].median()).reset_index()


def _compact(errors: pd.DataFrame) -> pd.DataFrame:
    """A line for each task, and a column for each method."""
    lines: dict[tuple[str, str], list[str]] = {}
    for name, task, _, *averages, size in errors.itertuples(index=False):
        cell = "" if np.isnan(size) else " / ".join(f"{value:.2g}" for value in averages) + f" ({size:.0f})"
        lines.setdefault((name, task), []).append(cell)
    return pd.DataFrame([[*key, *cells] for key, cells in lines.items()], columns=["set", "task", *METHODS])


def _time_table(seconds: pd.DataFrame) -> pd.DataFrame:
    by_set = seconds.groupby("set", sort=False)
    tests = [ks_2samp(runs[METHODS[0]], runs[METHODS[1]]).pvalue for _, runs in by_set]
    return by_set[list(METHODS)].mean().assign(**{"Kolmogorov-Smirnov p": tests}).reset_index()


def reported(measured: Measurements, tables: Mapping[str, Dataset]) -> Report:
    claims = [claim for name, outcomes in measured.items() for claim in set_claims(name, outcomes)]
    verdicts = judged(claims).rename(columns={"section": "set"})
    report = Report("Kattan et al. (2020): GP-Tasking", len(measured["regression"]), verdicts)
    parts = [_tables(name, outcomes) for name, outcomes in measured.items()]
    report.tables = {table: pd.concat(part[table] for part in parts) for table in parts[0]}
    report.tables["errors"] = _error_table(report.tables["runs"])
    report.tables["run_times"] = _time_table(report.tables["seconds"])
    for name, field, draw in ("tree_sizes", "mean_sizes", figures.tree_sizes), ("pm", "pm", figures.pm_maps):
        report.figures[name] = draw(
            {each: stacked(runs, field).mean(axis=0) for each, runs in measured.items()}
        )
    if left_out := [name for name in SETS if name not in measured]:
        report.sections.append(
            f"Left out: the {' and the '.join(left_out)} set, which need the five UCI tables (`--data`)."
        )
    if tables:
        rows = ", ".join(f"{name} {dataset.rows}" for name, dataset in tables.items())
        report.sections.append(f"The complete rows of each table were used: {rows}.")
    for name, outcomes in measured.items():
        report.sections += refusals(f"the {name} set", (outcome.default for outcome in outcomes))
    report.sections += [
        "Test error as mean / median / least over the runs, and in brackets the median size of the formula. "
        "The error is the mean absolute error for F1 to F5, and otherwise the share of wrong classes.",
        markdown(_compact(report.tables["errors"])),
        "Mean seconds for all five tasks on one thread, and the test between the two GPs' times. The default "
        "search, with its own operators and the training and validation rows, had the time that GP-Tasking "
        "had just taken as its `time_limit`.",
        markdown(report.tables["run_times"]),
        "![Tree sizes by generation](tree_sizes.png)",
        "![PM at the end of a run: the share of crossovers that beat both parents](pm.png)",
    ]
    return report
