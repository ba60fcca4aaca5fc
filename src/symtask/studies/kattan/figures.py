"""The paper's figures 5 to 10, with one panel for each set of tasks."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from symtask.arrays import Floats
from symtask.studies.kattan.problems import SETS
from symtask.studies.report import panels

PANEL_WIDTH = 3.8


def tree_sizes(means: Mapping[str, Floats]) -> Figure:
    """Each set's means are (the two GPs, tasks, generations)."""
    figure, [row] = panels(1, len(means), PANEL_WIDTH * len(means) + 0.5, 3.6)
    for axes, (name, (shared, separate)) in zip(row, means.items(), strict=True):
        axes.plot(shared[0], color="black", linewidth=2.5, label="GP-Tasking")
        for task, sizes in zip(SETS[name], separate, strict=True):
            axes.plot(sizes, linewidth=1.2, label=f"GP, {task}")
        axes.set(title=name, xlabel="generation", ylim=0)
        axes.legend(fontsize=8, frameon=False, loc="upper left")
    row[0].set_ylabel("mean nodes in a tree")
    return figure


def pm_maps(means: Mapping[str, Floats]) -> Figure:
    figure, [row] = panels(1, len(means), PANEL_WIDTH * len(means) + 0.5, 3.9)
    for axes, (name, pm) in zip(row, means.items(), strict=True):
        axes.imshow(np.ma.masked_array(pm, np.eye(len(pm), dtype=bool)), cmap="Reds", vmin=0)
        for (first, second), share in np.ndenumerate(pm):
            if first != second:
                colour = "white" if share > 0.6 * pm.max() else "black"
                axes.text(second, first, f"{share:.1%}", ha="center", va="center", color=colour, fontsize=9)
        axes.set_xticks(range(len(pm)), SETS[name], rotation=30, ha="right")
        axes.set_yticks(range(len(pm)), SETS[name])
        axes.set(title=name, xlabel="second task", ylabel="first task")
    return figure
