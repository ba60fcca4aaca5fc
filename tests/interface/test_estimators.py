import datetime
import os
import pickle

import numpy as np
import pandas as pd
import pytest
from random_formulas import numpy_value
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from straight_lines import StraightLines

from symtask import SymbolicClassifier, SymbolicRegressor, SymtaskWarning, load
from symtask.api.options import checked

LINES = StraightLines()


@pytest.mark.filterwarnings("ignore::symtask.SymtaskWarning")
@parametrize_with_checks(
    [SymbolicRegressor(effort=0.005, n_jobs=1), SymbolicClassifier(effort=0.005, n_jobs=1)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "Weights are relative; counts repeat rows."
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_groups_and_several_targets(study):
    X, Y = study[["subject", "dose", "time"]], study[["conc"]].assign(half=study["conc"] / 2)
    model = SymbolicRegressor(group="subject", algorithm=LINES).fit(X, Y)
    assert list(model.result_) == ["conc[007]", "conc[Zoë]", "half[007]", "half[Zoë]"]
    mixed = [7, 0, 9, 3]
    assert model.predict(X.iloc[mixed, ::-1]) == pytest.approx(Y.iloc[mixed].to_numpy())
    assert pickle.loads(pickle.dumps(model)).predict(X).tolist() == model.predict(X).tolist()
    assert clone(model).get_params()["group"] == "subject"


def test_a_group_column_of_an_array_is_given_by_position():
    X = np.array([[1, 0], [1, 1], [2, 0], [2, 1]])
    model = SymbolicRegressor(group=0, algorithm=LINES).fit(X, [0, 1, 5, 3])
    assert model.result_[2].predict([[2, 2]]) == pytest.approx([1])


def test_inside_a_pipeline_and_a_grid_search(study):
    pipeline = make_pipeline(StandardScaler(), SymbolicRegressor(algorithm=LINES))
    grid = GridSearchCV(pipeline, {"symbolicregressor__effort": [1, 2]}, cv=2)
    assert grid.fit(study[["dose", "time"]], study["dose"] + study["time"]).best_score_ == pytest.approx(1)


@pytest.mark.parametrize("link", ["logit", "threshold"])
def test_classes_keep_their_labels(link):
    X, y = np.arange(6.0)[:, None], pd.Series(["ok"] * 3 + ["broken"] * 3)
    model = SymbolicClassifier(algorithm=StraightLines(link=link)).fit(X, y)
    assert model.predict(X).tolist() == y.tolist()
    assert model.classes_[model.predict_proba(X).argmax(axis=1)].tolist() == y.tolist()
    with pytest.warns(UserWarning, match="No prediction for 1 row"):
        assert model.predict([[np.nan], [0]]).tolist() == [None, "ok"]


def test_the_default_search_with_any_names(tmp_path):
    names = ["E", "lambda", "sin", "rain %", "a b", "a_b"]
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (60, 6)), columns=names)
    y = X["E"] * X["lambda"] + X["sin"] - X["rain %"] + 2 * X["a b"] - 3 * X["a_b"]
    model = SymbolicRegressor(n_jobs=1).fit(X, y)
    assert model.predict(X + 1) == pytest.approx(y + X["E"] + X["lambda"])
    model.result_.save(tmp_path / "model.json")
    for formula in load(tmp_path / "model.json")["y"].front:
        np.testing.assert_allclose(formula.predict(X), numpy_value(str(formula), dict(X.items())), 1e-9)


@pytest.mark.parametrize("names", [["b", "a"], ["x1", "x2"]])
def test_after_an_array_a_frame_goes_by_position(names, tmp_path):
    X = np.array([[1.0, 0], [0, 1], [2, 3], [5, 1]])
    model = SymbolicRegressor(algorithm=LINES).fit(X, X @ [1, 10])
    model.result_.save(tmp_path / "model.json")
    for predict in (model.predict, load(tmp_path / "model.json")["y"].predict):
        with pytest.warns(SymtaskWarning, match="by position"):
            assert predict(pd.DataFrame([[2, 3]], columns=names)) == pytest.approx([32])
    assert model.predict({"x1": [3], "x0": [2]}) == pytest.approx([32])


@pytest.mark.parametrize(
    "labels",
    [
        (" low", "top "),
        ("e\u0301", "z"),
        (1, "a"),
        (False, True),
        (1.0, 2.0),
        (2**63 - 2, 2**63 - 1),
        (b"a", b"b"),
        (datetime.date(2024, 1, 1), datetime.date(2024, 6, 1)),
        (pd.Timestamp("2024-01-01"), pd.Timestamp("2024-06-01")),
    ],
    ids=range(9),
)
def test_class_labels_come_back_as_given(labels, tmp_path):
    X, y = np.arange(6.0)[:, None], [labels[0]] * 3 + [labels[1]] * 3
    model = SymbolicClassifier(algorithm=LINES).fit(X, y)
    found = model.predict(X).tolist()
    assert (found, list(map(type, found)), tuple(model.classes_)) == (y, list(map(type, y)), labels)
    model.result_.save(tmp_path / "model.json")
    assert len(set(load(tmp_path / "model.json")["y"].predict(X))) == 2


def test_a_pickled_estimator_holds_no_training_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"g": np.repeat(list("abc"), 20), "t": rng.uniform(1, 2, 60)})
    y = X["t"] * np.repeat([1, 2, 3], 20) + rng.normal(0, 0.01, 60)
    model = SymbolicRegressor(group="g", form="k*t", effort=0.01, n_jobs=1).fit(X, y)
    content = pickle.dumps(model)
    assert not any(value.tobytes() in content for value in (*X["t"].to_numpy(), *y.to_numpy()))
    assert pickle.loads(content).predict(X, 0.9).equals(model.predict(X, 0.9))
    assert model.result_["a"].data.rows == 20


def test_the_default_threads_stay_within_a_limit_on_the_processors(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # joblib takes the least of this and a container's quota
    assert (checked({}).threads, checked({"n_jobs": 3}).threads) == (1, 3)
