"""The thesis's figures, from means over runs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from symtask.arrays import Floats
from symtask.studies.dulava.experiments import BLOAT_CASES, COMPARED, ERROR, HEIGHT, compiled
from symtask.studies.dulava.problems import ASSIGNMENTS, TASKS
from symtask.studies.report import panels, shared_legend
from symtask.studies.trials import DEFAULT_SEARCH

NODES_LABEL = "thousands of nodes scored"


def bloat(means: Floats) -> Figure:
    """`means` is (BLOAT_CASES, generations, ERROR or HEIGHT)."""
    figure, [[heights, errors]] = panels(1, 2, 9.0, 3.4)
    for case, lines in zip(BLOAT_CASES, means, strict=True):
        heights.plot(lines[:, HEIGHT], label=case)
        errors.plot(lines[:, ERROR])
    heights.set(xlabel="generation", ylabel="mean height", ylim=0)
    errors.set(xlabel="generation", ylabel="best RMSE so far", ylim=0)
    shared_legend(figure)
    return figure


def tuning(thousands: Floats, stages: Mapping[str, Mapping[str, Floats]]) -> Figure:
    """Each stage maps a setting's name to its (checkpoints, ERROR or HEIGHT) curves."""
    figure, grid = panels(len(stages), 2, row_height=3.1)
    for (heights, errors), (stage, settings) in zip(grid, stages.items(), strict=True):
        for place, (name, lines) in enumerate(settings.items()):
            # A colour for each local improvement or population size, and a dash for the other setting.
            dash, colour = divmod(place, 6) if "bloat" in stage else divmod(place, 3)[::-1]
            style = {"color": f"C{colour}", "linestyle": ("-", ":", "--")[dash]}
            heights.plot(thousands, lines[:, HEIGHT], **style)
            errors.plot(thousands, lines[:, ERROR], label=name, **style)
        heights.set(title=stage, xlabel=NODES_LABEL, ylabel="mean height")
        errors.set(xlabel=NODES_LABEL, ylabel="relative error")
        errors.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8, frameon=False)
    return figure


def _level(axes: Any, default: float) -> None:
    axes.axhline(default, color="black", linestyle="-.", linewidth=1.2, label=f"{DEFAULT_SEARCH}, final")


def auxiliary(thousands: Floats, means: Sequence[Floats], default: Floats) -> Figure:
    """`means` has (assignments, tasks, checkpoints) errors for each of COMPARED."""
    figure, grid = panels(len(ASSIGNMENTS), 3, row_height=2.4)
    for task, place in zip(TASKS, np.ndindex(default.shape), strict=True):
        for name, errors in zip(COMPARED, means, strict=True):
            grid[place].plot(thousands, errors[place][: len(thousands)], label=name)
        _level(grid[place], float(default[place]))
        top = grid[place].get_ylim()[1]
        grid[place].set(title=task, ylim=(-0.04 * top, 1.02 * top))
    figure.supylabel("mean of the best RMSE", fontsize=10)
    for axes in grid[-1]:
        axes.set_xlabel(NODES_LABEL)
    shared_legend(figure)
    return figure


def concurrent(thousands: Floats, mfo: Floats, single: Floats, default: Floats) -> Figure:
    """Errors are (assignments, tasks, checkpoints), and MFO has three times as many checkpoints."""
    figure, grid = panels(2, 2, row_height=3.6)
    steps = single.shape[-1]
    for place, (name, axes) in enumerate(zip(ASSIGNMENTS, grid.flat, strict=True)):
        for task, (joint, alone) in enumerate(zip(mfo[place], single[place], strict=True)):
            style = {"color": f"C{task}", "linewidth": 1}
            axes.plot(thousands, joint, label=f"MFO, task {task + 1}", **style)
            axes.plot(thousands[:steps], alone, "--", label=f"SO, task {task + 1}", **style)
            axes.plot(thousands[[steps - 1, -1]], alone[[-1, -1]], ":", **style)
        axes.plot(thousands, mfo[place].mean(axis=0), color="C3", linewidth=2.5, label="MFO, compiled")
        axes.plot(thousands, compiled(single[place]), "--", color="C3", linewidth=2.5, label="SO, compiled")
        level = float(default[place].mean())
        _level(axes, level)
        title = f"{name} ({DEFAULT_SEARCH}: {level:.2g})"
        axes.set(title=title, xlabel=NODES_LABEL, ylabel="mean of the best RMSE", yscale="log")
        # A task that every run solves would flatten the other lines.
        top = 1.3 * np.nanmax([np.nanmax(mfo[place]), np.nanmax(single[place]), level])
        axes.set_ylim(max(np.nanmin([np.nanmin(mfo[place]), level]) / 1.3, top / 1000), top)
    shared_legend(figure, 5)
    return figure
