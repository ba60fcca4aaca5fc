import numpy as np
import pandas as pd
import pytest
from decay_study import QUICK

from symtask import InputError, SymbolicClassifier, SymtaskWarning, Task, search

RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.uniform(-1, 1, 150), "b": RNG.uniform(-1, 1, 150)})
GRADE = pd.Series(np.select([X["a"] < -0.3, X["a"] < 0.3], ["low", "mid"], "top"), name="grade")


def test_several_outputs_with_their_own_labels():
    Y = pd.DataFrame({"grade": GRADE, "positive": X["b"] > 0})
    model = SymbolicClassifier(**QUICK).fit(X, Y)
    assert [each.tolist() for each in model.classes_] == [["low", "mid", "top"], [False, True]]
    assert [each.shape for each in model.predict_proba(X)] == [(150, 3), (150, 2)]
    assert model.predict({"a": [0, 0.9], "b": [0.8, -0.8]}).tolist() == [["mid", True], ["top", False]]
    assert model.score(X, Y) == (model.predict(X) == Y).all(axis=1).mean() > 0.9


@pytest.mark.parametrize(
    ("weights", "chance"),
    [({}, 0.2), ({"class_weight": "balanced"}, 0.5), ({"class_weight": {"rare": 12}}, 0.75)],
)
def test_class_weights_move_the_odds(weights, chance):
    y = np.where(np.arange(150) % 5, "common", "rare")
    model = SymbolicClassifier(**QUICK, **weights).fit(X, y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(chance, abs=0.1)


def test_a_group_may_lack_classes_and_a_new_one_gets_none():
    table = X.assign(site=np.select([X["a"] < -0.7, (X["a"] > 0) & (X["b"] > 0)], ["one", "two"], "three"))
    model = SymbolicClassifier(group="site", **QUICK).fit(table, GRADE)
    chances = pd.DataFrame(model.predict_proba(table), columns=model.classes_).groupby(table["site"]).mean()
    assert chances.loc["one", "low"] > 0.9 and chances.loc["two", "low"] < 0.05
    assert model.score(table, GRADE) > 0.9
    with pytest.warns(SymtaskWarning) as notes:
        assert model.predict(table[:1].assign(site="four")).tolist() == [None]
    assert "not seen in training: 'four'" in str(notes[0].message)


def test_a_mix_with_regression_and_a_level_never_seen():
    table = X.assign(soil=np.where(X.index % 2, "clay", "sand"))
    wet = np.where(table["soil"] == "clay", "wet", "dry")
    result = search(
        [Task("state", table, wet, kind="classification"), Task("sum", X, X["a"] + X["b"])], **QUICK
    )
    rows = pd.DataFrame({"a": 0.25, "b": 0.5, "soil": ["clay", "peat"]})
    with pytest.warns(SymtaskWarning) as notes:
        found = result.predict(rows, interval=0.9)
    assert "not seen in training: 'peat'" in str(notes[0].message)
    assert found["state_prediction"].fillna("").tolist() == ["wet", ""]
    assert found[["sum_prediction", "sum_lower", "sum_upper"]].to_numpy() == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"class_weight": {"lo": 2}}, "did you mean 'low'"),
        ({"class_weight": {"low": -1}}, "positive"),
        ({"class_weight": "even"}, "'balanced', or a mapping"),
        ({"loss": "huber"}, "applies to regression"),
        ({"form": "k*a"}, "regression tasks only"),
        ({"auxiliary": "grade"}, "Every task is auxiliary"),
    ],
)
def test_options_that_do_not_fit_classes_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        SymbolicClassifier(**options).fit(X, GRADE)
