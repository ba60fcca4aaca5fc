"""Single plots, each drawn on the axes that it is given."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from symtask.arrays import Floats
from symtask.data.tasks.dataset import Dataset
from symtask.expressions.program import Program
from symtask.expressions.text import printable, to_text
from symtask.present.layout import MEASURES, RANKING, measures_of
from symtask.results.links import class_positions
from symtask.results.task_model import TaskModel

INK, ACCENT = "#2b5d9b", "#c8501e"
MOST_POINTS, CURVE_POINTS, BAND = 3000, 200, 0.95
MOST_CLASS_LABELS = 12


def label(text: object, width: int = 32) -> str:
    text = printable(str(text))
    return text if len(text) <= width else f"{text[: width // 2]}...{text[3 - width // 2 :]}"


def points(axes: Axes, x: Floats, y: Floats) -> None:
    shown = np.random.default_rng(0).permutation(len(x))[:MOST_POINTS]
    many = len(shown) > 200
    axes.scatter(
        x[shown], y[shown], 5 if many else 14, INK, alpha=0.35 if many else 0.85, lw=0, rasterized=many
    )


def fit_panel(axes: Axes, model: TaskModel, data: Dataset) -> None:
    """A curve where one input decides, and otherwise the targets against their predictions."""
    axes.set_title(label(model.name))
    program, varying = model.formula.program, np.flatnonzero(np.ptp(data.columns, axis=1)).tolist()
    deciding = [k for k in varying if data.inputs[k] in program.inputs] or varying
    if data.classes:
        _confusion(axes, model, data)
        return
    axes.set_ylabel(label(model.target))
    if len(deciding) == 1:
        _curve(axes, model, data, deciding[0])
        return
    predictions = data.outputs(program)[0]
    points(axes, predictions, data.target)
    axes.axline((predictions[0],) * 2, slope=1, color=ACCENT, lw=1)
    axes.set_xlabel("prediction")


def _curve(axes: Axes, model: TaskModel, data: Dataset, line: int) -> None:
    grid = data.subset(np.zeros(CURVE_POINTS, np.int64))
    x = grid.columns[line] = np.linspace(*model.ranges[data.inputs[line]], CURVE_POINTS)
    if estimate := model.formula.estimate:
        columns = grid.columns[[data.inputs.index(name) for name in estimate.program.inputs]]
        axes.fill_between(x, *estimate.interval(columns, BAND), color=ACCENT, alpha=0.15, lw=0)
    axes.plot(x, grid.outputs(model.formula.program)[0], color=ACCENT, lw=1.3)
    points(axes, data.columns[line], data.target)
    axes.set_xlabel(label(data.inputs[line]))
    if model.set_aside:
        # A gross error would flatten the rest, so it is marked at the edge.
        low, high = axes.set_ylim(axes.get_ylim())
        outliers = model.set_aside
        axes.scatter(
            outliers.columns[line], outliers.target.clip(low, high), c="black", marker="x", clip_on=False
        )


def term_panel(axes: Axes, model: TaskModel, data: Dataset, term: Program) -> None:
    """Against the input that the term follows most closely."""
    data = data.subset(np.random.default_rng(0).permutation(data.rows)[:MOST_POINTS])
    values = data.outputs(term)[0]
    values -= values.mean()
    lines = pd.DataFrame({name: data.columns[data.inputs.index(name)] for name in term.inputs})
    likeness = lines.rank().corrwith(pd.Series(values).rank()).abs().fillna(0)
    likeness -= lines.nunique() <= 2  # an indicator is better shown by colour
    first, *others = likeness.sort_values(ascending=False, kind="stable").index
    if not data.classes:
        misses = data.target - data.outputs(model.formula.program)[0]
        axes.scatter(lines[first], values + misses, 5, "0.75", lw=0, rasterized=True)
    colours = lines[others[0]] if others else ACCENT
    axes.scatter(lines[first], values, 7, colours, lw=0, rasterized=True)
    axes.set_title(textwrap.fill(label(to_text(term.outputs[0]), 100), 34), fontsize=8)
    axes.set(
        xlabel=label(first, 22) + "".join(f"; colour: {label(name, 16)}" for name in others[:1]),
        ylabel=f"effect on {label(model.name, 18)}",
    )


def _confusion(axes: Axes, model: TaskModel, data: Dataset) -> None:
    found = class_positions(model.formula.link, data.outputs(model.formula.program))
    counts = np.zeros((len(data.classes),) * 2)
    np.add.at(counts, (data.target.astype(np.int64), found), 1)
    axes.imshow(counts, cmap="Blues", aspect="auto", vmin=0)
    axes.set(xlabel="predicted", ylabel=label(model.target))
    if len(counts) <= MOST_CLASS_LABELS:
        names = [label(each, 12) for each in data.classes]
        axes.set_xticks(range(len(names)), names, rotation=45 * (len(names) > 3))
        axes.set_yticks(range(len(names)), names)
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if count > counts.max() / 2 else "black"
            axes.text(column, row, f"{count:.0f}", ha="center", va="center", color=colour)


def residual_panel(axes: Axes, x: Floats, residuals: Floats, title: str, across: str) -> None:
    points(axes, x, residuals)
    axes.axhline(0, color=ACCENT, lw=1)
    axes.set(title=label(title), xlabel=across, ylabel="residual")


def front_panel(axes: Axes, model: TaskModel) -> None:
    measure = next(
        name for name in (*RANKING, "rmse", "log_loss", "error_rate") if name in measures_of(model.front)
    )
    sizes, errors = np.array([(formula.size, formula.scores[measure]) for formula in model.front]).T
    axes.plot(sizes, errors, "o-", color=INK, ms=3, lw=1, drawstyle="steps-post")
    axes.plot(sizes[model.chosen], errors[model.chosen], "o", color=ACCENT, ms=9, mfc="none", mew=1.5)
    axes.set(title=label(model.name), xlabel="size", ylabel=MEASURES[measure])
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    if 0 < 30 * errors.min() < errors.max():
        axes.set_yscale("log")
        axes.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
