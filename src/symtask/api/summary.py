"""Results as plain text. A formula ends its line and is never wrapped, so that it can be copied."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from symtask.api.formula import Formula
from symtask.api.links import THRESHOLD
from symtask.api.task_model import TaskModel
from symtask.errors import counted, listed
from symtask.expressions.text import printable
from symtask.tasks.encoding import Column
from symtask.tasks.prepare import Prepared

_HEADINGS = {"rmse": "RMSE", "r2": "R2", "error_rate": "error rate", "log_loss": "log loss"}


def summary(models: Sequence[TaskModel]) -> str:
    """The chosen formula of each task."""
    group = models[0].group
    title = (
        group.column
        if group and all(model.group and model.group.label == model.name for model in models)
        else "task"
    )
    rows = [([printable(model.name), f"{model.rows:,}"], model.formula) for model in models]
    return "\n".join([_table([printable(title), "rows"], rows), *_legend(models)])


def front_summary(model: TaskModel) -> str:
    """All of one task's formulas."""
    rows = [(["chosen" if k == model.chosen else ""], formula) for k, formula in enumerate(model.front)]
    return "\n".join([_table([printable(model.name)], rows), *_legend([model])])


def _table(headings: list[str], rows: Sequence[tuple[list[str], Formula]]) -> str:
    measures = [name for name in _HEADINGS if any(name in formula.scores for _, formula in rows)]
    cells = [[*headings, "size", *(_HEADINGS[name] for name in measures)]]
    cells += [
        [*lead, str(formula.size), *(_score(formula, name) for name in measures)] for lead, formula in rows
    ]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row, text in zip(cells, ["formula", *(str(formula) for _, formula in rows)], strict=True):
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        lead = "  ".join(
            [row[0] + gaps[0], *(gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True)), ""]
        )
        lines.append(lead + text.replace("\n", "\n" + " " * cell_len(lead)))
    return "\n".join(lines)


def _score(formula: Formula, name: str) -> str:
    if name not in formula.scores:
        return ""
    score = formula.scores[name]
    return f"{score:.4g}" if name == "rmse" or abs(score) > 100 else f"{round(score, 4) + 0.0:.4f}"


def _legend(models: Sequence[TaskModel]) -> Iterable[str]:
    lines = []
    for model in models:
        formula = model.formula
        lines += [
            f"{column.name!r} is in {column.meaning}." for column in formula.encoding.columns if column.unit
        ]
        if formula.classes and formula.link == "threshold":
            low, high = formula.classes
            lines.append(
                f"{model.source!r} is {high!r} where its formula is {THRESHOLD} or more, else {low!r}."
            )
        elif formula.classes:
            first, *others = formula.classes
            lines.append(f"{model.source!r} has the log odds of {listed(others, 100)} against {first!r}.")
    return dict.fromkeys([*lines, *outlier_notes(models), "Errors are on the training rows."])


def outlier_notes(models: Sequence[TaskModel]) -> list[str]:
    rows: dict[tuple[str, str], list[int]] = {}
    for model in models:
        if model.outliers:
            rows.setdefault((model.source, model.row_noun), []).extend(model.outliers)
    return [
        f"Set aside {noun}{'s' * (len(numbers) > 1)} {listed(sorted(numbers), 20)} of {source!r} as far from "
        "all the others, and left out of the scores; the loss 'squared' keeps every row."
        for (source, noun), numbers in rows.items()
    ]


def description(prepared: Sequence[Prepared]) -> str:
    """What a search is about to use."""
    sources: dict[str, list[Prepared]] = {}
    for each in prepared:
        sources.setdefault(each.source, []).append(each)
    alike: dict[str, list[str]] = {}
    for source, parts in sources.items():
        first, rows = parts[0], counted(sum(part.dataset.rows for part in parts), "row")
        columns = [_column_text(column) for column in first.encoding.columns]
        inputs = ", ".join(columns[:10]) + (f" and {len(columns) - 10:,} more" if len(columns) > 10 else "")
        classes = f" ({counted(len(first.dataset.classes), 'class')})" if first.dataset.classes else ""
        groups = f" in {counted(len(parts), 'group')} of {first.group.column!r}" if first.group else ""
        alike.setdefault(f"{classes} from {inputs}, on {rows}{groups}", []).append(source)
    lines = [f"Fitting {listed(names)}{rest}." for rest, names in alike.items()]
    return "\n".join(lines if len(lines) <= 6 else [*lines[:5], f"Fitting {len(sources):,} targets in all."])


def _column_text(column: Column) -> str:
    detail = counted(len(column.levels), "label") if column.levels else column.meaning
    return repr(column.name) + (f" ({detail})" if detail else "")
