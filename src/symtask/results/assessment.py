"""Errors on rows that the search did not see, beside those of a linear model trained on the same rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
lazy from sklearn.dummy import DummyClassifier, DummyRegressor
lazy from sklearn.linear_model import LogisticRegression, RidgeCV
lazy from sklearn.preprocessing import StandardScaler

from symtask.arrays import Floats
from symtask.data.tables.cells import filled, numbers
from symtask.data.tables.labels import label_text, labels, positions_among
from symtask.data.tables.table import Table, as_table
from symtask.data.tasks.dataset import Dataset
from symtask.data.tasks.task import Task
from symtask.data.tasks.weights import column_of, counts_of, weights_of
from symtask.errors import InputError
from symtask.results.formula import Route, routed_outputs
from symtask.results.links import probabilities
from symtask.results.prediction import Predictor
from symtask.results.scores import class_scores, regression_scores

RIDGE_PENALTIES = np.geomspace(1e-6, 1e3, 19)


class Assessment(NamedTuple):
    rows: str  # which rows were the test
    scores: dict[str, dict[str, float]]  # by task as it was given
    chosen: dict[str, int]  # the formulas that were tested


def assess(predictor: Predictor, task: Task) -> dict[str, float]:
    """Both models are scored on the same rows: those that have a target, and that the formulas predict."""
    example, table = predictor.example, as_table(task.X)
    cells = column_of(task, task.y, "target", table.rows)
    if example.classes:
        target = positions_among([*map(label_text, example.classes)], task.name, cells).astype(float)
        present = labels(cells).codes >= 0
    else:
        target = numbers(task.name, cells)
        present = filled(f"The target {task.name!r}", cells, target)
    if not present.any():
        raise InputError(f"The test rows have no value of {task.name!r}.")
    counts, routes = counts_of(task, table.rows), predictor.routes(table)
    weights = weights_of(task, table.rows) * counts * present
    outputs = routed_outputs(example, routes, table)
    values = {"": probabilities(example.link, outputs) if example.classes else outputs}
    if all(model.data for model in predictor.models):
        values["linear_"] = _linear_values(predictor, routes, table)
    rows = np.flatnonzero((weights > 0) & ~np.isnan(outputs[0]))
    scored = int(counts[rows].sum())
    found: dict[str, float] = {"rows": scored, "unpredicted": int(counts[weights > 0].sum()) - scored}
    for prefix, lines in values.items() if len(rows) else ():
        shares = weights[rows] / weights[rows].sum()
        if example.classes:
            scores = class_scores(target[rows], lines[:, rows], shares)
        else:
            scores = regression_scores(target[rows], lines[0, rows], shares)
        found |= {prefix + name: score for name, score in scores.items()}
    if example.link == "threshold":
        found.pop("log_loss", None)
    return found


def _linear_values(predictor: Predictor, routes: Sequence[Route], table: Table) -> Floats:
    """A known group gets a model of its own rows, and new groups one of all the rows."""
    datasets = {id(model.formula): model.data for model in predictor.models if model.data}
    everything, example = list(datasets.values()), predictor.example
    inputs = example.encoding.values(table, everything[0].inputs)
    values, pooled = np.full((len(example.classes) or 1, table.rows), np.nan), None
    for route in routes:
        if id(route.formula) in datasets:
            model = _LinearModel([datasets[id(route.formula)]])
        else:
            model = pooled = pooled or _LinearModel(everything)
        values[:, route.rows] = model.values(inputs[:, route.rows])
    return values


class _LinearModel:
    """Ridge regression with its penalty chosen by leaving one out, or logistic regression."""

    def __init__(self, datasets: Sequence[Dataset]) -> None:
        X, self.classes = np.hstack([each.columns for each in datasets]).T, len(datasets[0].classes)
        y, weights = (
            np.concatenate([getattr(each, part) for each in datasets]) for part in ("target", "weights")
        )
        self.scaler = StandardScaler().fit(X)
        if np.ptp(y) == 0 or not np.ptp(X, axis=0).any():
            self.model: Any = DummyClassifier() if self.classes else DummyRegressor()
        else:
            self.model = LogisticRegression(max_iter=1000) if self.classes else RidgeCV(RIDGE_PENALTIES)
        self.model.fit(self.scaler.transform(X), y, sample_weight=weights / weights.mean())

    def values(self, columns: Floats) -> Floats:
        """(1, rows) of predictions, or (classes, rows) of probabilities. A gap is the mean."""
        X = self.scaler.transform(np.where(np.isfinite(columns.T), columns.T, self.scaler.mean_))
        if not self.classes:
            return np.asarray(self.model.predict(X))[None]
        chances = np.zeros((self.classes, len(X)))
        chances[self.model.classes_.astype(int)] = self.model.predict_proba(X).T
        return chances
