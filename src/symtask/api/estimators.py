"""scikit-learn estimators over `search`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from symtask.api.formula import Formula, indexed_like
from symtask.api.links import class_array
from symtask.api.options import OPTION_NAMES, Options
from symtask.api.search import search
from symtask.arrays import Floats
from symtask.errors import InputError
from symtask.tasks.table import Table, as_table, column_named, has_names
from symtask.tasks.task import Task, target_name

# Empty cells and text are the tasks' business.
_AS_GIVEN = {"dtype": None, "ensure_all_finite": False}


@dataclass(kw_only=True, eq=False, repr=False)
class _SymbolicEstimator(BaseEstimator, Options):
    group: str | int | None = None
    auxiliary: Sequence[str | int] | str | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _search(
        self, X: Any, targets: dict[str, Any], kind: str, sample_weight: Any, sigma: Any = None
    ) -> None:
        table = as_table(X if has_names(X) else check_array(X, **_AS_GIVEN))
        named = [self.auxiliary] if isinstance(self.auxiliary, str | int) else self.auxiliary or ()
        helpers = {column_named(f"y{name}" if isinstance(name, int) else name, targets) for name in named}
        tasks = [
            Task(
                name,
                table,
                y,
                kind=kind,
                sample_weight=sample_weight,
                sigma=errors,
                group=self.group,
                auxiliary=name in helpers,
            )
            for (name, y), errors in zip(targets.items(), _for_each_target(sigma, len(targets)), strict=True)
        ]
        self.result_ = search(tasks, **{name: getattr(self, name) for name in OPTION_NAMES})
        self.n_features_in_ = len(table.columns)
        if table.named:
            self.feature_names_in_ = np.array(list(table.columns), object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _table(self, X: Any) -> Table:
        check_is_fitted(self)
        return as_table(X if has_names(X) else validate_data(self, X, reset=False, **_AS_GIVEN))

    def _outputs(self, X: Any) -> list[tuple[Formula, Floats]]:
        table = self._table(X)
        return [(each.example, each.outputs(table)) for each in self.result_.predictors.values()]


def _for_each_target(sigma: Any, count: int) -> list[Any]:
    if sigma is None or np.ndim(sigma) < 2 or np.shape(sigma)[1] == 1:
        return [sigma] * count
    if np.shape(sigma)[1] != count:
        raise InputError(f"sigma has {np.shape(sigma)[1]} columns, but y has {count}.")
    return list(as_table(sigma).columns.values())


class SymbolicRegressor(RegressorMixin, _SymbolicEstimator):
    """Finds a formula for each column of y and, if `group` names a column of X, for each of its values.

    The other parameters are the options of `search`. After `fit`, `result_` holds the formulas.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, sigma: Any = None) -> Self:
        """`sigma` holds measurement errors: one for each row, or a table shaped like y."""
        if y is None:
            raise InputError("fit requires y to be passed, but the target y is None.")
        flat = not has_names(y) and np.asarray(y).ndim == 1
        self._search(
            X, {target_name(y): y} if flat else _target_columns(y), "regression", sample_weight, sigma
        )
        self._flat = flat
        return self

    def predict(self, X: Any, interval: float | None = None) -> Any:
        """(rows,) or (rows, targets), as y was; with `interval`, the table of `Result.predict`."""
        if interval is not None:
            table = self._table(X)
            return indexed_like(X, self.result_.predict(table, interval))
        columns = [outputs[0] for _, outputs in self._outputs(X)]
        return columns[0] if self._flat else np.column_stack(columns)


def _target_columns(y: Any) -> dict[str, Any]:
    table = as_table(y)
    names = table.columns if table.named else (f"y{k}" for k in range(len(table.columns)))
    return {
        name: pd.Series(cells, name=name) for name, cells in zip(names, table.columns.values(), strict=True)
    }


class SymbolicClassifier(ClassifierMixin, _SymbolicEstimator):
    """Finds a formula that scores the classes in y; with `group`, one for each value of that column of X.

    The other parameters are the options of `search`. After `fit`, `result_` holds the formulas.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        given = y if isinstance(y, pd.Series) else column_or_1d(y, warn=True)
        present = np.asarray(given[pd.notna(given)])
        if present.dtype.kind == "f" and np.isfinite(present).all():
            check_classification_targets(present)
        self._search(X, {target_name(y): given}, "classification", sample_weight)
        self.classes_ = class_array(next(iter(self.result_.values())).formula.classes)
        return self

    def predict(self, X: Any) -> Any:
        [(formula, outputs)] = self._outputs(X)
        return formula.predictions(outputs)

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes), in the order of `classes_`."""
        [(formula, outputs)] = self._outputs(X)
        return formula.probabilities(outputs)
