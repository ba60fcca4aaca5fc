"""One formula, in the user's units and column names."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from symtask.api.links import class_positions, probabilities
from symtask.arrays import Floats
from symtask.errors import InputError, counted, warn
from symtask.expressions.program import Program
from symtask.expressions.text import program_text
from symtask.tasks.encoding import Encoding
from symtask.tasks.table import as_table


@dataclass(frozen=True, repr=False)
class Formula:
    """`str(formula)` is the model itself. A classifier's text is the score that `link` turns into a class."""

    program: Program
    encoding: Encoding
    classes: tuple[Any, ...] = ()
    link: str = "logit"
    scores: Mapping[str, float] = field(default_factory=dict, compare=False)  # on the training rows

    def __str__(self) -> str:
        return program_text(self.program)

    def __repr__(self) -> str:
        return f"Formula({str(self)!r})"

    @property
    def size(self) -> int:
        return self.program.size

    def predict(self, X: Any) -> Any:
        """A value or class for each row; NaN (None among text classes) where the formula has none."""
        outputs = self.outputs(X)
        if not self.classes:
            return outputs[0]
        return class_labels(self.classes, class_positions(self.link, outputs), np.isnan(outputs[0]))

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes), in the order of `classes`."""
        if not self.classes:
            raise InputError("Only a classification task has probabilities.")
        return probabilities(self.link, self.outputs(X)).T

    def outputs(self, X: Any) -> Floats:
        """The values of the formula's text, as (outputs, rows)."""
        outputs = self.program.evaluate(self.encoding.values(as_table(X), self.program.inputs))
        if not np.isfinite(outputs).all():
            undefined = ~np.isfinite(outputs).all(axis=0)
            outputs[:, undefined] = np.nan
            warn(f"No prediction for {counted(int(undefined.sum()), 'row')}, where the formula is undefined.")
        return outputs


def class_labels(classes: tuple[Any, ...], positions: Any, unknown: Any) -> Any:
    numeric = all(isinstance(label, int | float) for label in classes)
    choices = np.array(classes, None if numeric else object)
    if not unknown.any():
        return choices[positions]
    if choices.dtype.kind in "if":
        return np.where(unknown, np.nan, choices[positions])
    return np.where(unknown, np.array(None), choices[positions])
