"""scikit-learn estimators over `search`."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from symtask.api.options import OPTION_NAMES, Options
from symtask.api.search import search
from symtask.arrays import Floats
from symtask.data.tables.labels import label_text
from symtask.data.tables.table import Table, as_table, column_named, has_names
from symtask.data.tasks.task import Task, target_name
from symtask.errors import InputError
from symtask.results.formula import Formula, indexed_like
from symtask.results.links import class_array

# Empty cells and text are the tasks' business.
_AS_GIVEN = {"dtype": None, "ensure_all_finite": False}


@dataclass(kw_only=True, eq=False, repr=False)
class _SymbolicEstimator(BaseEstimator, Options):
    group: str | int | None = None
    auxiliary: Sequence[str | int] | str | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.multi_output = True
        return tags

    def __sklearn_clone__(self) -> Any:
        """A live Dask client cannot be copied, but a copy of the estimator holds its address."""
        return BaseEstimator.__sklearn_clone__(copy.copy(self))

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = super().__getstate__()
        return state | {"result_": self.result_._without_rows()} if "result_" in state else state

    def _search(
        self, X: Any, targets: dict[str, Any], details: Sequence[dict[str, Any]], **common: Any
    ) -> None:
        """`details` and `common` are arguments of each target's `Task`, and of all."""
        table = as_table(X if has_names(X) else check_array(X, **_AS_GIVEN))
        named = [self.auxiliary] if isinstance(self.auxiliary, str | int) else self.auxiliary or ()
        helpers = {column_named(f"y{name}" if isinstance(name, int) else name, targets) for name in named}
        tasks = [
            Task(name, table, y, group=self.group, auxiliary=name in helpers, **own, **common)
            for (name, y), own in zip(targets.items(), details, strict=True)
        ]
        self.result_ = search(tasks, **{name: getattr(self, name) for name in OPTION_NAMES})
        self.n_features_in_ = len(table.columns)
        if table.named:
            self.feature_names_in_ = np.array(list(table.columns), object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _table(self, X: Any) -> Table:
        if not hasattr(self, "result_"):  # the check takes longer than predicting a row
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None, sigma: Any = None, counts: Any = None) -> Self:
        """`sigma` holds measurement errors: one for each row, or a table shaped like y."""
        targets, self._flat = _targets(y)
        self._search(
            X,
            targets,
            [{"sigma": each} for each in _for_each_target(sigma, len(targets))],
            sample_weight=sample_weight,
            counts=counts,
        )
        return self

    def predict(self, X: Any, interval: float | None = None) -> Any:
        """(rows,) or (rows, targets), as y was; with `interval`, the table of `Result.predict`."""
        if interval is not None:
            table = self._table(X)
            return indexed_like(X, self.result_.predict(table, interval))
        columns = [outputs[0] for _, outputs in self._outputs(X)]
        return columns[0] if self._flat else np.column_stack(columns)


def _targets(y: Any) -> tuple[dict[str, Any], bool]:
    """The columns of y by name, and whether y is one-dimensional."""
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None.")
    if not has_names(y) and np.asarray(y).ndim == 1:
        return {target_name(y): y}, True
    table = as_table(y)
    names = table.columns if table.named else (f"y{k}" for k in range(len(table.columns)))
    columns = zip(names, table.columns.values(), strict=True)
    return {name: pd.Series(cells, name=name) for name, cells in columns}, False


@dataclass(kw_only=True, eq=False, repr=False)
class SymbolicClassifier(ClassifierMixin, _SymbolicEstimator):
    """Finds formulas that score the classes of each column of y and, with `group`, of each group.

    `class_weight` is "balanced" or maps labels to weights; for several columns it may be a list of those.
    The other parameters are the options of `search`. After `fit`, `result_` holds the formulas.
    """

    class_weight: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, counts: Any = None) -> Self:
        targets, _ = _targets(y)
        for cells in map(np.asarray, targets.values()):
            if cells.dtype.kind == "f" and np.isfinite(present := cells[~np.isnan(cells)]).all():
                check_classification_targets(present)
        weights = (
            self.class_weight if isinstance(self.class_weight, list) else [self.class_weight] * len(targets)
        )
        if len(weights) != len(targets):
            raise InputError(f"class_weight lists {len(weights)} targets, but y has {len(targets)}.")
        details = [{"class_weight": each} for each in weights]
        self._search(X, targets, details, kind="classification", sample_weight=sample_weight, counts=counts)
        self.classes_ = _one_or_all(
            [class_array(each.example.classes) for each in self.result_.predictors.values()]
        )
        return self

    def predict(self, X: Any) -> Any:
        """(rows,), or (rows, targets) for several."""
        columns = [formula.predictions(outputs) for formula, outputs in self._outputs(X)]
        alike = len({column.dtype for column in columns}) == 1
        return columns[0] if len(columns) == 1 else np.array(columns, None if alike else object).T

    def predict_proba(self, X: Any) -> Any:
        """(rows, classes), in the order of `classes_`; a list of those for several targets."""
        return _one_or_all([formula.probabilities(outputs) for formula, outputs in self._outputs(X)])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows on which every target is right."""
        columns = [formula.predictions(outputs) for formula, outputs in self._outputs(X)]
        right = [
            np.equal([*map(label_text, found)], [*map(label_text, np.asarray(truth, object))])
            for found, truth in zip(columns, _targets(y)[0].values(), strict=True)
        ]
        return float(np.average(np.all(right, axis=0), weights=sample_weight))


def _one_or_all(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values
