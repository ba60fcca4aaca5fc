"""The columns that `symtask predict` adds to a user's table."""

import json
from collections import Counter
from collections.abc import Sequence

import pandas as pd

from symtask.api.result import Result
from symtask.api.task_model import TaskModel
from symtask.errors import InputError
from symtask.files.reading import Sheet
from symtask.tasks.notation import TEXT
from symtask.tasks.table import Table, column_named


def columns_read(models: Sequence[TaskModel]) -> set[str]:
    return {name for model in models for name in (*model.formula.encoding.header, model.target)}


def predictions(result: Result, names: Sequence[str] | None, sheet: Sheet) -> pd.DataFrame:
    """A column for each target. A group that is asked for by name has its formula applied to every row."""
    sources = result.sources
    chosen = {name: sources.get(name) or [result[name]] for name in names or sources}
    sharing = Counter(models[0].target for models in chosen.values())
    added = {}
    for name, models in chosen.items():
        formula, target = models[0].formula, models[0].target
        heading = f"{target if sharing[target] == 1 else name}_predicted"
        if heading in sheet.cells.columns or heading in added:
            raise InputError(f"The table already has a column {heading!r}; rename or remove it.")
        table = _typed_table(sheet, models)
        outputs = result.predictors[name].outputs(table) if name in sources else formula.outputs(table)
        values = pd.Series(formula.predictions(outputs), sheet.data.index)
        added[heading] = values.convert_dtypes() if formula.classes else values
    return pd.DataFrame(added).reindex(sheet.cells.index)


def _typed_table(sheet: Sheet, models: Sequence[TaskModel]) -> Table:
    """Only the columns that the formulas read have to make sense."""
    encoding = models[0].formula.encoding
    columns = {str(name): sheet.notation.without_stated_gaps(cells) for name, cells in sheet.data.items()}
    used = (encoding.inputs[name].column for model in models for name in model.formula.program.inputs)
    for column in dict.fromkeys(used):
        if not column.levels:
            name = column_named(column.name, columns, encoding.header)
            columns[name] = sheet.typed(name)
    return Table(columns, len(sheet.data), named=True)


def records_json(sheet: Sheet, added: pd.DataFrame) -> str:
    """One object for each row: the table's own cells as text, and the predictions as values."""
    table = sheet.cells.astype(TEXT).join(added).astype(object)
    return json.dumps(table.where(table.notna(), None).to_dict("records"), indent=1, allow_nan=False)
