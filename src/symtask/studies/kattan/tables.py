"""The paper's five UCI tables, read from the user's folder."""

import warnings
from pathlib import Path

import pandas as pd

from symtask.data.files.reading import Reading, read_sheet
from symtask.data.tables.cells import holds_numbers
from symtask.data.tables.notation import Notation
from symtask.data.tasks.dataset import Dataset
from symtask.data.tasks.prepare import prepare
from symtask.data.tasks.task import Task
from symtask.errors import InputError, SymtaskWarning, counted, listed

# Each task's file, and its number of inputs. The class is the last column.
FILES = {
    "SPECTF": ("spectf_heart.csv", 44),
    "Fertility": ("fertility.csv", 9),
    "Blood": ("blood_transfusion.csv", 4),
    "Breast": ("breast_cancer_wisconsin.csv", 9),
    "Tic-Tac-Toe": ("tic_tac_toe.csv", 9),
}
# One number for each square, not indicators, so that the cyclic mapping of variables holds.
SQUARES = {"x": 1.0, "b": 0.0, "o": -1.0}
FEWEST_ROWS = 10


def _board(squares: pd.DataFrame) -> pd.DataFrame:
    marks = squares.apply(lambda column: column.astype("string").str.strip().str.lower())
    if strangers := sorted(set(marks.stack().dropna()) - set(SQUARES)):
        raise InputError(f"A square must be x, o or b, not {listed(strangers)}.")
    return marks.apply(lambda column: column.map(SQUARES).astype(float))


def _dataset(name: str, frame: pd.DataFrame, inputs: int) -> Dataset:
    if frame.shape[1] != inputs + 1:
        raise InputError(
            f"Expected {inputs} inputs and then the class, not {counted(frame.shape[1], 'column')}."
        )
    X = _board(frame.iloc[:, :-1]) if name == "Tic-Tac-Toe" else frame.iloc[:, :-1]
    if text := [column for column, cells in X.items() if not holds_numbers(cells)]:
        raise InputError(f"Column {text[0]!r} must hold numbers.")
    [task] = prepare([Task(name, X, frame.iloc[:, -1], kind="classification")])
    dataset = task.dataset
    if len(dataset.classes) != 2:
        raise InputError(f"The last column must hold two classes, not {len(dataset.classes)}.")
    if dataset.rows < FEWEST_ROWS:
        raise InputError(f"Expected at least {FEWEST_ROWS} complete rows, not {dataset.rows}.")
    return dataset


def read_tables(folder: Path) -> dict[str, Dataset]:
    """Rows with an empty cell are left out; the summary counts those that remain."""
    tables = {}
    for name, (file, inputs) in FILES.items():
        sheet = read_sheet(folder / file, (), Reading(None, None, Notation()))
        try:
            frame = pd.DataFrame({column: sheet.typed(column) for column in sheet.data.columns})
            with warnings.catch_warnings(action="ignore", category=SymtaskWarning):
                tables[name] = _dataset(name, frame, inputs)
        except InputError as error:
            raise InputError(f"{file}: {error}") from None
    return tables
