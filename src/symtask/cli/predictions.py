"""The columns that `symtask predict` adds to a user's table."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from symtask.api.result import Result
from symtask.cli.new_rows import as_trained, typed_table
from symtask.data.files.sheet import Sheet
from symtask.data.files.writing import check_simple
from symtask.data.tables.notation import as_text
from symtask.errors import InputError, counted, warn
from symtask.results.formula import intervals, routed_outputs
from symtask.results.prediction import Predictor, outside_inputs


def predictions(
    result: Result, names: Sequence[str] | None, sheet: Sheet, interval: float | None, probabilities: bool
) -> pd.DataFrame:
    """Columns for each target. A group that is asked for by name has its formula applied to every row."""
    predictors = result.predictors
    chosen = {
        name: predictors.get(name) or Predictor([replace(result[name], group=None)], result.laws)
        for name in names or predictors
    }
    classifies = [bool(each.example.classes) for each in chosen.values()]
    if interval is not None and all(classifies):
        raise InputError("A class has no interval; --probabilities says how sure a prediction is.")
    if probabilities and not any(classifies):
        raise InputError("Only classes have probabilities; --interval 0.95 says how sure a number is.")
    sharing = Counter(each.models[0].target for each in chosen.values())
    added = {}
    for name, predictor in chosen.items():
        target = predictor.models[0].target
        prefix = target if sharing[target] == 1 else name
        for suffix, values in _columns(predictor, prefix, sheet, interval, probabilities).items():
            if (heading := f"{prefix}_{suffix}") in sheet.cells.columns or heading in added:
                raise InputError(f"The table already has a column {heading!r}; rename or remove it.")
            added[heading] = values
    return pd.DataFrame(added).set_axis(sheet.data.index).reindex(sheet.cells.index)


def _columns(
    predictor: Predictor, prefix: str, sheet: Sheet, interval: float | None, probabilities: bool
) -> dict[str, Any]:
    example, law = predictor.example, predictor.new_group_law
    inputs = [name for model in predictor.models for name in model.formula.program.inputs]
    sheet, group = as_trained(sheet, example.encoding, {}), predictor.models[0].group
    table = typed_table(
        sheet, example.encoding, [*inputs, *(law.inputs if law else ())], group and group.column
    )
    routes = predictor.routes(table)
    columns: dict[str, Any]
    if example.classes:
        outputs = routed_outputs(example, routes, table)
        columns = {"predicted": pd.Series(example.predictions(outputs)).convert_dtypes()}
        if probabilities:
            chances = zip(example.classes, example.probabilities(outputs).T, strict=True)
            columns |= {f"probability_{label}": values for label, values in chances}
    elif interval is None:
        columns = {"predicted": routed_outputs(example, routes, table)[0]}
    else:
        bounds = intervals(example, routes, table, interval)
        columns = {"predicted": bounds["prediction"], "lower": bounds["lower"], "upper": bounds["upper"]}
    outside = outside_inputs(example, routes, table)
    if count := int((outside != "").sum()):
        warn(
            f"The inputs of {counted(count, 'row')} are outside their training ranges; "
            f"the column {prefix + '_outside'!r} names them."
        )
        columns["outside"] = pd.Series(outside).replace("", None)
    return columns


def records_json(sheet: Sheet, added: pd.DataFrame) -> str:
    """One object for each row: the table's own cells as text, and the predictions as values."""
    check_simple(sheet)
    cells = pd.DataFrame({name: as_text(each).mask(each.isna()) for name, each in sheet.cells.items()})
    table = cells.join(added.replace([math.inf, -math.inf], math.nan)).astype(object)
    return json.dumps(table.where(table.notna(), None).to_dict("records"), indent=1, allow_nan=False)
