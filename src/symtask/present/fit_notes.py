"""What a reader must know before trusting a fit: rows set aside, rows missed, and a form that fits poorly."""

import math
from collections.abc import Iterator, Sequence

from symtask.errors import counted, listed
from symtask.results.task_model import TaskModel

# A few of many small groups show a pattern by chance.
POOR_SHARE, CERTAIN_ROWS = 0.2, 25
LEAST_R2 = 0.001


def _rows(noun: str, numbers: Sequence[int]) -> str:
    return f"{noun}{'s' * (len(numbers) > 1)} {listed(sorted(numbers), 20)}"


def _on_all_rows(models: Sequence[TaskModel]) -> str:
    scores = [model.formula.scores for model in models]
    if not any("rmse_all_rows" in each for each in scores):  # the file is of a format that lacks them
        return ""
    total = sum(model.rows for model in models)
    errors = (each.get("rmse_all_rows", each["rmse"]) for each in scores)
    rmse = math.hypot(
        *(error * math.sqrt(model.rows / total) for error, model in zip(errors, models, strict=True))
    )
    r2 = f" and R2 is {scores[0]['r2_all_rows']:.4f}" if len(models) == 1 else ""
    return f" On all rows the RMSE is {rmse:.4g}{r2}."


def _notes(source: str, models: Sequence[TaskModel]) -> Iterator[str]:
    noun = models[0].row_noun
    if outliers := [row for model in models for row in model.outliers]:
        yield (
            f"Set aside {counted(len(outliers), 'gross error')} in {source!r}: {_rows(noun, outliers)}. "
            f"The fit and its scores leave such rows out; the loss 'squared' does not.{_on_all_rows(models)}"
        )
    if missed := [row for model in models for row in model.missed]:
        yield (
            f"The formula for {source!r} misses {_rows(noun, missed)} by far, though other rows bear "
            f"{'them' if len(missed) > 1 else 'it'} out: it may lack a peak, a label or a regime."
        )
    poor = [model for model in models if "scatter" in model.formula.scores]
    if poor and (len(poor) >= POOR_SHARE * len(models) or max(model.rows for model in poor) >= CERTAIN_ROWS):
        scores = poor[0].formula.scores
        yield (
            f"The form fits {listed(model.name for model in poor)} poorly: the RMSE "
            f"{f'of {poor[0].name!r} ' * (len(poor) > 1)}is {scores['rmse']:.2g}, but neighbouring rows "
            f"agree to about {scores['scatter']:.2g}. Either it lacks something, or its best constants were "
            "not found, which bounds can help with. The standard errors are too small."
        )
    elif all(map(_explains_nothing, models)):
        is_relative = "relative_rmse" in models[0].formula.scores
        yield f"The formula for {source!r} has no less squared error than the mean has" + (
            ", since it was fitted to relative errors."
            if is_relative
            else "; its best constants may have been missed."
        )


def _explains_nothing(model: TaskModel) -> bool:
    formula = model.formula
    is_fitted = formula.estimate is not None and bool(formula.inputs) and "loss" not in formula.scores
    return is_fitted and formula.scores["r2"] < LEAST_R2


def fit_warnings(models: Sequence[TaskModel]) -> list[str]:
    sources: dict[str, list[TaskModel]] = {}
    for model in models:
        sources.setdefault(model.source, []).append(model)
    return [note for source, group in sources.items() for note in _notes(source, group)]
