"""Runs all of the thesis's experiments and reports on them."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from symtask.arrays import Floats
from symtask.studies.claims import judged
from symtask.studies.dulava import claims, experiments, figures
from symtask.studies.dulava.experiments import (
    COMPARED,
    ERROR,
    EXACT,
    HEIGHT,
    STEPS,
    Comparison,
    Scale,
    checkpoints,
)
from symtask.studies.dulava.problems import ASSIGNMENTS, TASKS
from symtask.studies.report import Report, claims_markdown, long_table, markdown
from symtask.studies.trials import DEFAULT_SEARCH, Mapper, refusals

FINAL_NAMES = ["MFO (8.1)", *COMPARED[1:], "MFO (8.2)", DEFAULT_SEARCH, "MFO, same time"]


class Measurements(NamedTuple):
    """What the functions of `experiments` return, with runs as the first axis."""

    scale: Scale
    bloat: Floats
    tuning: dict[str, Floats]
    comparisons: list[list[Comparison]]  # runs, assignments


def calls(scale: Scale) -> int:
    return scale.runs * (2 + len(experiments.tuning_stages(scale.nodes)))


def measure(scale: Scale, mapper: Mapper = map) -> Measurements:
    seeds = range(scale.runs)
    comparisons = list(mapper(partial(experiments.comparison_run, scale.nodes), seeds))
    bloat = np.array(list(mapper(partial(experiments.bloat_run, scale.bloat_generations), seeds)))
    tuning = {
        stage: np.array(
            list(mapper(partial(experiments.tuning_run, [*methods.values()], scale.nodes), seeds))
        )
        for stage, methods in experiments.tuning_stages(scale.nodes).items()
    }
    return Measurements(scale, bloat, tuning, comparisons)


def _add_bloat(report: Report, bloat: Floats) -> None:
    means = bloat.mean(axis=0)
    axes = {"case": experiments.BLOAT_CASES, "generation": range(means.shape[1])}
    report.tables["bloat"] = long_table(means, ["error", "height"], **axes)
    report.figures["bloat"] = figures.bloat(means)


def _add_tuning(report: Report, measured: Measurements) -> None:
    nodes, stages, tables, winners = checkpoints(measured.scale.nodes), {}, [], []
    for stage, methods in experiments.tuning_stages(measured.scale.nodes).items():
        means = measured.tuning[stage].mean(axis=0)
        errors = experiments.relative(means[..., ERROR], stage.startswith("MFO"))
        lines = np.stack([errors, means[..., HEIGHT].mean(axis=(1, 2))], axis=-1)
        stages[stage] = dict(zip(methods, lines, strict=True))
        axes = {"stage": [stage], "setting": list(methods), "nodes": nodes}
        tables.append(long_table(lines, ["relative_error", "height"], **axes))
        winners.append(f"{stage}: `{list(methods)[errors[:, -1].argmin()]}`")
    report.tables["tuning"] = pd.concat(tables)
    report.figures["tuning"] = figures.tuning(nodes / 1000, stages)
    report.sections.append(
        f"The settings with the least relative error in our runs are, for {'; for '.join(winners)}. "
        "They read: evaluation, local improvement, height threshold, height limit; or population size, "
        "mating or crossover probability."
    )


def _curves(comparisons: Sequence[Sequence[Comparison]]) -> list[Floats]:
    """(runs, assignments, tasks, checkpoints) for each of COMPARED."""
    return [np.array([[each.curves[i] for each in run] for run in comparisons]) for i in range(len(COMPARED))]


def _final_errors(comparisons: Sequence[Sequence[Comparison]]) -> Floats:
    """(runs, FINAL_NAMES, assignments, tasks)."""

    def errors(each: Comparison) -> list[Floats]:
        limited = [np.sqrt(np.square(trial.residuals).mean(axis=1)) for trial in (each.default, each.rematch)]
        return [*(lines[:, STEPS - 1] for lines in each.curves), each.curves[0][:, -1], *limited]

    return np.maximum([list(map(errors, run)) for run in comparisons], EXACT).swapaxes(1, 2)


def _add_curves(report: Report, measured: Measurements, default: Floats) -> None:
    nodes = checkpoints(measured.scale.nodes, 3)
    means = [runs.mean(axis=0) for runs in _curves(measured.comparisons)]
    mfo, single = means[claims.MFO], means[claims.SO]
    report.figures["auxiliary"] = figures.auxiliary(nodes[:STEPS] / 1000, means, default)
    report.figures["concurrent"] = figures.concurrent(nodes / 1000, mfo, single, default)
    report.tables["curves"] = pd.concat(
        long_table(errors, ["error"], method=[name], task=TASKS, nodes=nodes[: errors.shape[-1]])
        for name, errors in zip(COMPARED, means, strict=True)
    )
    compiled = np.array([mfo.mean(axis=1), list(map(experiments.compiled, single))])
    axes = {"method": ["MFO", "SO"], "assignment": list(ASSIGNMENTS), "nodes": nodes}
    report.tables["compiled"] = long_table(compiled, ["error"], **axes)


def _add_finals(report: Report, comparisons: Sequence[Sequence[Comparison]], finals: Floats) -> None:
    runs, timed = range(len(finals)), ["MFO (8.2)", *COMPARED[1:], *FINAL_NAMES[-2:]]
    seconds = [
        [(*each.seconds, each.default.seconds, each.rematch.seconds) for each in run] for run in comparisons
    ]
    times = long_table(np.array(seconds), timed, run=runs, assignment=list(ASSIGNMENTS))
    report.tables["seconds"] = times
    report.tables["errors"] = long_table(np.moveaxis(finals, 1, -1), FINAL_NAMES, run=runs, task=TASKS)
    report.tables["controls"] = judged(claims.control_claims(finals))
    cells = [
        [
            "" if np.isnan(errors).any() else f"{errors.mean():.2g} ({np.mean(errors <= EXACT):.0%})"
            for errors in task
        ]
        for task in finals.reshape(len(finals), len(FINAL_NAMES), -1).T
    ]
    limit, taken, again = (f"{1000 * times[name].median():.0f} ms" for name in FINAL_NAMES[-3:])
    report.sections += [
        "The thesis gives MFO the Always improvement and SO On height. As a control, which the thesis "
        "does not have, SO gets Always too:",
        claims_markdown(report.tables["controls"]),
        "Mean training RMSE, and in brackets the share of runs that fit exactly (RMSE under 1e-9):",
        markdown(long_table(np.array(cells), FINAL_NAMES, task=TASKS)),
        "The default search has its own operators, and the time that MFO (8.2) has just taken as its "
        f"`time_limit`: {limit} for an assignment at the median. It took {taken}, so the last column "
        f"gives MFO that time in turn ({again}).",
    ]
    for name, each_run in zip(ASSIGNMENTS, zip(*comparisons, strict=True), strict=True):
        report.sections += refusals(name, (run.default for run in each_run))


def reported(measured: Measurements) -> Report:
    finals = _final_errors(measured.comparisons)
    listed = [
        *claims.bloat_claims(measured.bloat[..., HEIGHT]),
        *claims.tuning_claims({stage: runs[..., -1, ERROR] for stage, runs in measured.tuning.items()}),
        *claims.comparison_claims(finals),
    ]
    report = Report("Dulava (2024): multifactorial GP", measured.scale.runs, judged(listed))
    _add_bloat(report, measured.bloat)
    _add_tuning(report, measured)
    _add_curves(report, measured, finals[:, FINAL_NAMES.index(DEFAULT_SEARCH)].mean(axis=0))
    _add_finals(report, measured.comparisons, finals)
    report.sections += [
        "![Section 5.1: height and error without bloat control](bloat.png)",
        "![Section 7.2: the four tuning stages](tuning.png)",
        "![Section 8.1: one task with auxiliary tasks](auxiliary.png)",
        "![Section 8.2: all tasks at once](concurrent.png)",
    ]
    return report
