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

from symtask import SymbolicClassifier, SymbolicRegressor, load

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
