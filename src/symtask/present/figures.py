"""A result's figures. Each function fills one and returns its caption, or None if it has nothing to draw."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
lazy from matplotlib import pyplot

from symtask import checks
from symtask.errors import InputError
from symtask.expressions.program import Program
from symtask.expressions.sums import is_long_sum, terms_of
from symtask.expressions.tree import symbols
from symtask.present.panels import BAND, fit_panel, front_panel, label, residual_panel, term_panel
from symtask.results.models import Models
from symtask.results.task_model import TaskModel

type Drawing = Callable[[Figure, Models, Sequence[TaskModel]], str | None]

# Names are text, whatever dollar signs they hold.
STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.use_mathtext": False,
}
MOST_FITS, MOST_FRONTS, MOST_TARGETS, MOST_TICKS, ACROSS = 24, 8, 6, 30, 4


def _grid(figure: Figure, count: int, across: int = ACROSS) -> list[Axes]:
    across = min(count, across)
    down = math.ceil(count / across)
    width, height = (5.2, 3.4) if across <= 2 else (10.4 / across, 2.3)
    figure.set_size_inches(width * across, height * down)
    return [figure.add_subplot(down, across, k + 1) for k in range(count)]


def _sample(models: Sequence[TaskModel], most: int) -> tuple[Sequence[TaskModel], str]:
    """All the models or, of too many, some from the best fitted to the worst; and a sentence on that."""
    if len(models) <= most:
        return models, ""
    ranked = sorted(
        models,
        key=lambda model: model.formula.scores.get("error_rate", 1 - model.formula.scores.get("r2", 0)),
    )
    picks = np.linspace(0, len(models) - 1, most).round().astype(int)
    return [
        ranked[k] for k in picks
    ], f" These are {most} of {len(models):,} tasks, from the best fitted to the worst."


def fits(figure: Figure, result: Models, models: Sequence[TaskModel]) -> str | None:
    shown, remark = _sample([model for model in models if model.data], MOST_FITS)
    if not shown:
        return None
    for axes, model in zip(_grid(figure, len(shown)), shown, strict=True):
        if model.data:
            fit_panel(axes, model, model.data)
    band = f" A band holds {BAND:.0%} of new observations, if the form is right."
    crosses = " A cross marks a row that was set aside."
    return (
        "The training rows and the chosen formulas."
        + band * any(axes.get_xlabel() not in ("prediction", "predicted") for axes in figure.axes)
        + crosses * any(model.outliers for model in shown)
        + remark
    )


def terms(figure: Figure, result: Models, models: Sequence[TaskModel]) -> str | None:
    sums = [
        model
        for model in models
        if model.formula.law is None and is_long_sum(model.formula.program.outputs[0])
    ]
    panels = [
        (model, model.data, Program((term,), model.formula.program.definitions))
        for model in sums
        if model.data and len(model.formula.program.outputs) == 1
        for term in terms_of(model.formula.program.outputs[0])
        if symbols(term)
    ]
    if not panels:
        return None
    for axes, panel in zip(_grid(figure, len(panels[:MOST_FITS])), panels, strict=False):
        term_panel(axes, *panel)
    remark = f" These are the first {MOST_FITS} of {len(panels):,} terms." * (len(panels) > MOST_FITS)
    return (
        "What each term of a long sum adds, about its mean. Grey points add the row's residual to that. "
        "Colour shows a term's second input, from dark for its least value to light."
    ) + remark


def residuals(figure: Figure, result: Models, models: Sequence[TaskModel]) -> str | None:
    sources: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {}
    for model in models:
        if model.data and not model.data.classes:
            predictions = model.data.outputs(model.formula.program)[0]
            sources.setdefault(model.source, []).append((predictions, model.data.target - predictions))
    if not sources:
        return None
    shown = list(sources)[:MOST_TARGETS]
    panels = iter(_grid(figure, 2 * len(shown), 2 if len(shown) == 1 else 4))
    for source in shown:
        predictions, misses = np.hstack(sources[source])
        order = "rows in order" + ", group by group" * (len(sources[source]) > 1)
        residual_panel(next(panels), predictions, misses, source, "prediction")
        residual_panel(next(panels), np.arange(1.0, len(misses) + 1), misses, source, order)
    remark = f" These are the first {len(shown)} of {len(sources):,} targets." * (len(shown) < len(sources))
    return "Target minus prediction. A pattern is something that the formulas miss." + remark


def front(figure: Figure, result: Models, models: Sequence[TaskModel]) -> str | None:
    shown, remark = _sample([model for model in models if len(model.front) > 1], MOST_FRONTS)
    if not shown:
        return None
    for axes, model in zip(_grid(figure, len(shown)), shown, strict=True):
        front_panel(axes, model)
    return "The training error of the best formula of each size. The ring marks the chosen one." + remark


def transfer(figure: Figure, result: Models, models: Sequence[TaskModel]) -> str | None:
    names = [model.name for model in models]
    if result.transfer is None or len(names) < 2 or not result.transfer.loc[names, names].any(axis=None):
        return None
    figure.set_size_inches(6.4, 5.2)
    axes = figure.add_subplot()
    figure.colorbar(
        axes.imshow(result.transfer.loc[names, names].to_numpy(), cmap="Blues"), label="help given"
    )
    ticks = range(0, len(names), math.ceil(len(names) / MOST_TICKS))
    axes.set_xticks(ticks, [label(names[k], 20) for k in ticks], rotation=90)
    axes.set_yticks(ticks, [label(names[k], 20) for k in ticks])
    axes.set(xlabel="donor", ylabel="receiver")
    return "How much the task of each column helped the task of each row."


DRAWINGS: dict[str, Drawing] = {
    "fits": fits,
    "terms": terms,
    "residuals": residuals,
    "front": front,
    "transfer": transfer,
}
_NEEDS = {
    "fits": "the training rows, which a saved model does not keep",
    "terms": "a long sum of terms, and the training rows, which a saved model does not keep",
    "residuals": "a regression's training rows, which a saved model does not keep",
    "front": "a task with several formulas",
    "transfer": "tasks that helped each other",
}


def pyplot_figure(result: Models, kind: str, models: Sequence[TaskModel]) -> Figure:
    draw = DRAWINGS[checks.choice("kind of plot", kind, [*DRAWINGS])]
    with matplotlib.rc_context(STYLE):
        figure = pyplot.figure(layout="constrained")
        if draw(figure, result, models) is None:
            pyplot.close(figure)
            raise InputError(f"A plot of the {kind} needs {_NEEDS[kind]}.")
    return figure
