"""Test errors, drift, and rows beyond the training ranges."""

import numpy as np
import pandas as pd
import pytest
from decay_study import TEMPERATURES, decays, fit_law, task_of
from straight_lines import StraightLines

from symtask import InputError, SymtaskWarning, Task, load, search

LINES = StraightLines()
X = pd.DataFrame({"x": np.random.default_rng(0).uniform(0, 1, 200)})


def test_the_last_rows_are_unseen_and_scored(tmp_path):
    y = 2 * X["x"] + 3 * (X.index >= 120)
    result = search(Task("y", X, y), holdout="last 40%", algorithm=LINES)
    assert result["y"].rows == 120 and result["y"].formula.scores["rmse"] < 1e-9
    errors = result.test_errors.loc["y"]
    assert errors[["rows", "rmse", "linear_rmse"]].tolist() == pytest.approx([80, 3, 3], 1e-4)
    assert errors["r2"] == pytest.approx(1 - 9 / np.var(y[120:]))
    result.save(tmp_path / "model.json")
    assert "Test errors on the last 40% of the rows" in str(load(tmp_path / "model.json"))
    result["y"].choose(size=1)
    assert result.test_errors is None and "Test errors" not in str(result)


def test_targets_lose_the_same_random_rows_in_every_group():
    table = decays(TEMPERATURES)
    tasks = [task_of(table), task_of(table, "start")]
    result, other = (search(tasks, holdout="random", algorithm=LINES, random_state=seed) for seed in (0, 1))
    assert {model.rows for model in result.values()} == {9} and result.test_errors["rows"].tolist() == [
        24,
        24,
    ]
    assert result["conc[20]"].data.columns is result["start[20]"].data.columns
    assert result["conc[20]"].data.columns.tolist() != other["conc[20]"].data.columns.tolist()


def test_whole_groups_are_predicted_by_the_law_or_counted_as_unpredicted():
    result = fit_law(decays(TEMPERATURES), holdout="groups")
    errors = result.test_errors.loc["conc"]
    assert (len(result), errors["rows"]) == (6, 24) and errors["rmse"] < errors["linear_rmse"]
    lawless = search(task_of(decays(TEMPERATURES)), holdout="groups", algorithm=LINES)
    assert "no score, for 24 rows of 'conc'" in str(lawless)


def test_separate_rows_of_classes():
    labels = np.where(X["x"] > 0.5, "high", "low")
    result = search(Task("y", X, labels, kind="classification"), algorithm=LINES)
    with pytest.warns(SymtaskWarning, match="not seen in training: 'odd'"):
        errors = result.test(Task("y", {"x": [0, 1, 1, 1, 1]}, ["low", "high", "low", "odd", None])).loc["y"]
    assert errors[["rows", "error_rate", "linear_error_rate"]].tolist() == [4, 0.5, 0.5]


def test_a_gap_that_the_formula_does_not_read_costs_the_test_no_row():
    result = search(Task("y", X.assign(other=X["x"] ** 2), 2 * X["x"]), algorithm=LINES)
    result["y"].choose(size=5)
    rows = {"x": [0.5, 1], "other": [np.nan, 1]}
    errors = result.test(Task("y", rows, [1, 2])).loc["y"]
    assert errors[["rows", "rmse", "linear_rmse"]].tolist() == pytest.approx([2, 0, 0], abs=1e-3)
    with pytest.raises(InputError, match="no value of 'y'"):
        result.test(Task("y", rows, [np.nan, np.nan]))


@pytest.mark.parametrize(("slope", "drifts"), [(0, False), (0.015, True)])
def test_drift_is_pointed_out(slope, drifts):
    y = X["x"] + slope * X.index + np.random.default_rng(1).normal(0, 1, len(X))
    assert ("drift with row order" in str(search(Task("y", X, y), algorithm=LINES))) == drifts


def test_rows_outside_the_training_ranges(study):
    result = search(Task("conc", study.drop(columns="conc"), study["conc"], group="subject"), algorithm=LINES)
    rows = {"subject": ["007", "007", "Zoë", "Zoë"], "dose": [900, 899, 899, 1000], "time": [7.5, 8, 8, 8]}
    assert result.outside(rows)["conc"].tolist() == ["", "dose, time", "dose", ""]


def test_a_new_group_beyond_the_trend_is_outside():
    with pytest.warns(SymtaskWarning, match="not seen"):
        outside = fit_law(decays(TEMPERATURES)).outside({"temp": [50, 500, 50], "time": [1, 1, 9]})
    assert outside["conc"].tolist() == ["", "temp", "time"]


@pytest.mark.parametrize(
    ("holdout", "cause"),
    [("groups", "group column"), ("lats", "did you mean 'last'"), ("last 0.4", "last 40%"), (0.2, "random")],
)
def test_a_bad_holdout_is_named(holdout, cause):
    with pytest.raises(InputError, match=cause):
        search(Task("y", X, X["x"]), holdout=holdout, algorithm=LINES)
