"""One formula, in the user's units and column names."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symtask.arrays import Floats, Integers
from symtask.data.tables.encoding import Encoding
from symtask.data.tables.labels import plain_label
from symtask.data.tables.table import Table, as_table
from symtask.errors import InputError, counted, suggestion, warn
from symtask.export.functions import Function, c_code, identifiers, python_code
from symtask.export.latex import to_latex
from symtask.export.spreadsheet import excel_code
from symtask.expressions.program import Program
from symtask.expressions.text import program_text
from symtask.expressions.tree import Expr, substitute
from symtask.fitting.estimate import Estimate
from symtask.results.links import THRESHOLD, class_labels, probabilities
lazy from symtask.export.symbolic import sympy, to_sympy

LANGUAGES = ("python", "c", "excel")


@dataclass(frozen=True, repr=False)
class Formula:
    """`str(formula)` is the model itself. A classifier's text is the score that `link` turns into a class."""

    program: Program
    encoding: Encoding
    classes: tuple[Any, ...] = ()
    link: str = "logit"
    scores: Mapping[str, float] = field(default_factory=dict, compare=False)  # on the training rows
    estimate: Estimate | None = field(default=None, compare=False)  # what intervals are made from
    law: int | None = field(default=None, compare=False)  # the `number` of the law that it is a case of

    def __str__(self) -> str:
        return program_text(self.program)

    def __repr__(self) -> str:
        return f"Formula({str(self)!r})"

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.latex()}$"

    @property
    def size(self) -> int:
        """The number of names, numbers and operators in the text."""
        return self.program.size

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names that the text reads, in the order of the training table's columns."""
        used = set(self.program.inputs)
        return tuple(name for name in self.encoding.inputs if name in used)

    def predict(self, X: Any, interval: float | None = None) -> Any:
        """A value or class for each row; NaN (None among text classes) where the formula has none.

        With `interval=0.95`, a table of `prediction`, `lower` and `upper`: where a new observation falls
        with that chance, if the formula's form is right.
        """
        if interval is None:
            return self.predictions(self.outputs(X))
        table = as_table(X)
        return indexed_like(X, intervals(self, [Route(self, np.arange(table.rows))], table, interval))

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes), in the order of `classes`."""
        return self.probabilities(self.outputs(X))

    def outputs(self, X: Any) -> Floats:
        """The values of the text, as (outputs, rows)."""
        table = as_table(X)
        lines = list(self.encoding.lines(table, self.program.inputs))
        return blank_undefined(self.program.evaluate_lines(lines, table.rows))

    def predictions(self, outputs: Floats) -> Any:
        return class_labels(self.link, outputs, self.classes) if self.classes else outputs[0]

    def probabilities(self, outputs: Floats) -> Floats:
        if not self.classes:
            raise InputError("Only a classification task has probabilities.")
        return probabilities(self.link, outputs).T

    def sympy(self) -> Any:
        """A SymPy expression over plain symbols; a `sympy.Tuple` of them for three or more classes."""
        defined: dict[str, Expr] = {}
        for name, expr in self.program.definitions:
            defined[name] = substitute(expr, defined)
        outputs = [to_sympy(substitute(expr, defined) if defined else expr) for expr in self.program.outputs]
        return outputs[0] if len(outputs) == 1 else sympy.Tuple(*outputs)

    def latex(self) -> str:
        """The text for LaTeX's maths mode."""
        return to_latex(self.program)

    def code(self, language: str = "python", name: str = "predict") -> str:
        """A "python" or "c" function of `inputs`, or an "excel" formula over the training columns."""
        if language not in LANGUAGES:
            raise InputError(f"There is no export to {language!r}{suggestion(str(language), LANGUAGES)}")
        function = self.function(name)
        if language == "excel":
            return excel_code(function, self.encoding.sheet_columns)
        return python_code([function]) if language == "python" else c_code([function])

    def function(self, name: str) -> Function:
        inputs = [self.encoding.inputs[each] for each in self.inputs]
        classes = tuple(map(plain_label, self.classes))
        cutoff = THRESHOLD if self.link == "threshold" else None
        return Function(identifiers([name])[name], self.program, inputs, classes, cutoff)


class Route(NamedTuple):
    formula: Formula
    rows: Integers
    ranges: Mapping[str, tuple[float, float]] = {}  # of the inputs that the formula was trained on
    covariates: Mapping[str, float] = {}  # what a new group's constants were worked out from


def input_reader(
    example: Formula, routes: Sequence[Route], table: Table
) -> Callable[[Program, Integers], Floats]:
    """Reads each of the table's columns once, however many formulas use it."""
    names = list(dict.fromkeys(name for route in routes for name in route.formula.program.inputs))
    values = example.encoding.values(table, names)
    return lambda program, rows: values[np.ix_(np.array([*map(names.index, program.inputs)], np.int64), rows)]


def routed_outputs(example: Formula, routes: Sequence[Route], table: Table) -> Floats:
    """(outputs, rows), each row by the formula of its route. `example` is like those formulas."""
    read = input_reader(example, routes, table)
    outputs = np.full((len(example.program.outputs), table.rows), np.nan)
    for formula, rows, *_ in routes:
        outputs[:, rows] = formula.program.evaluate(read(formula.program, rows))
    return blank_undefined(outputs)


def intervals(example: Formula, routes: Sequence[Route], table: Table, level: float) -> pd.DataFrame:
    if isinstance(level, bool) or not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"interval must be a chance between 0 and 1, such as 0.95, not {level!r:.40}.")
    if example.classes:
        raise InputError("A class has no interval; its probabilities say how sure a prediction is.")
    read, values = input_reader(example, routes, table), np.full((3, table.rows), np.nan)
    for formula, rows, *_ in routes:
        if formula.estimate is None:
            raise InputError("Only the default search's formulas have intervals.")
        values[0, rows] = formula.program.evaluate(read(formula.program, rows))[0]
        rows = rows[np.isfinite(values[0, rows])]
        values[1:, rows] = formula.estimate.interval(read(formula.estimate.program, rows), level)
    blank_undefined(values[:1])
    return pd.DataFrame(values.T, columns=["prediction", "lower", "upper"])


def indexed_like(X: Any, table: pd.DataFrame) -> pd.DataFrame:
    """The table, which must be a new one, gets X's index."""
    if isinstance(X, pd.DataFrame | pd.Series):
        table.index = X.index
    return table


def blank_undefined(outputs: Floats) -> Floats:
    """Overwrites with NaN each row that has an output that is not finite, and says so."""
    if not np.isfinite(outputs).all():
        undefined = ~np.isfinite(outputs).all(axis=0)
        outputs[:, undefined] = np.nan
        warn(
            f"No prediction for {counted(int(undefined.sum()), 'row')}, "
            f"first in data row {undefined.argmax() + 1}, "
            "where the formula is undefined or an input is empty or unknown."
        )
    return outputs
