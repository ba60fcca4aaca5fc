"""Intervals and standard errors, against what theory gives for simulated noise."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from symtask import Task, load, search

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
ROWS = 600
X = pd.DataFrame({"x": np.linspace(0.5, 10, ROWS)})
LINE, NORMAL = 3 * X.x.to_numpy(), np.random.default_rng(0).normal(size=ROWS)
WAYS = pytest.mark.parametrize("form", [None, "a*x"])


def fit(y, form, options=None, **told):
    return search(Task("y", X, y, **told), form=form, effort=0.05, **(options or {}))


def covered(result, noise):
    """The chance of a new observation in the 95% band, in each half of the range."""
    band = result.predict(X, interval=0.95)
    chances = noise.cdf(band["upper"]) - noise.cdf(band["lower"] - 1e-9)
    return chances.reshape(2, -1).mean(axis=1)


@WAYS
@pytest.mark.parametrize("told", ["sigma", "sample_weight", None])
def test_a_band_follows_noise_that_changes(form, told, tmp_path):
    sigma = 0.05 + 0.01 * (X.x.to_numpy() - 10) ** 2 / 4
    given = {"sigma": {"sigma": sigma}, "sample_weight": {"sample_weight": sigma**-2}, None: {}}[told]
    result = fit(LINE + sigma * NORMAL, form, **given)
    assert covered(result, stats.norm(LINE, sigma)) == pytest.approx(0.95, abs=0.025)
    result.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").predict(X, interval=0.9).equals(result.predict(X, interval=0.9))


@WAYS
def test_a_band_allows_for_rows_of_two_instruments(form):
    sigma = np.resize([0.02, 0.02, 0.02, 0.3], ROWS)
    result = fit(LINE + sigma * NORMAL, form, sigma=sigma)
    assert covered(result, stats.norm(LINE, sigma)) == pytest.approx(0.95, abs=0.015)


@WAYS
def test_a_band_of_counts_widens_and_stops_at_zero(form):
    result = fit(np.random.default_rng(0).poisson(LINE), form, {"loss": "poisson"})
    assert covered(result, stats.poisson(LINE)) == pytest.approx(0.95, abs=0.02)
    assert result.predict(X, interval=0.95)["lower"].min() == 0


@pytest.mark.parametrize("form", [None, "a*x + b"])
def test_a_band_is_not_centred_on_a_fitted_quantile(form):
    result = fit(LINE + 0.3 * NORMAL, form, {"loss": "quantile(0.9)"})
    assert covered(result, stats.norm(LINE, 0.3)) == pytest.approx(0.95, abs=0.02)


@WAYS
def test_an_anchor_neither_narrows_the_band_nor_fixes_the_noise_as_additive(form):
    anchor = {"constraints": "prediction(x=0) == 0"}
    plain, anchored = (fit(LINE + 0.3 * NORMAL, form, options).predict(X, 0.95) for options in ({}, anchor))
    assert np.ptp(anchored.iloc[300]) == pytest.approx(np.ptp(plain.iloc[300]), 0.01)
    assert "relative_rmse" in fit(LINE * (1 + 0.05 * NORMAL), form, anchor)["y"].formula.scores


def test_a_band_crosses_zero_where_the_formula_clearly_does():
    band = fit(32 - LINE + 0.3 * NORMAL, "a - b*x").predict({"x": [10.6, 20.0]}, interval=0.95)
    assert band["lower"][0] == 0 and band["lower"][1] < -28 < band["upper"][1] < -27


@pytest.mark.parametrize(("loss", "level"), [("absolute", 0.5), ("quantile(0.8)", 0.8)])
def test_standard_errors_of_quantile_regression(loss, level):
    factor = np.sqrt(level * (1 - level)) / stats.norm.pdf(stats.norm.ppf(level))
    design = np.c_[X.x, np.ones(ROWS)]
    expected = factor * np.sqrt(np.diag(np.linalg.inv(design.T @ design)))
    errors = fit(LINE + NORMAL, "a*x + b", {"loss": loss}).laws[0].standard_errors
    assert errors.to_numpy()[0] == pytest.approx(expected, 0.15)


@pytest.mark.parametrize(
    ("measure", "y", "options", "told"),
    [
        ("relative RMSE", (2 + np.exp(X.x)) / X.x * (1 + 0.03 * NORMAL), {}, {}),
        ("weighted RMSE", np.sin(X.x) + NORMAL * X.x / 20, {}, {"sigma": X.x}),
        ("mean loss", np.sin(X.x) + NORMAL / 9, {"loss": "quantile(0.9)"}, {}),
    ],
)
def test_the_errors_along_a_front_are_those_that_ordered_it(measure, y, options, told):
    from symtask.present.summary import front_section

    listing = front_section(fit(y, None, options, **told)["y"]).listing
    errors = [float(row[2]) for row in listing.rows]
    assert listing.headings[2:] == [measure] and len(errors) > 2 and errors == sorted(errors, reverse=True)


@pytest.mark.filterwarnings("ignore:The formula")
def test_tasks_that_time_did_not_reach_are_named():
    tasks = [Task(f"y{k}", X, pd.Series(np.sin(k * X.x), name=f"y{k}")) for k in range(1, 31)]
    with pytest.warns(UserWarning, match=r"ended before the turn of \d+ tasks, 'y"):
        search(tasks, time_limit=1e-3)


@pytest.mark.parametrize("form", ["a*x", None])
def test_weights_that_explain_the_noise_do_not_make_it_look_relative(form):
    x = np.geomspace(1, 100, 80)
    y = 2.3 * x + x * np.random.default_rng(0).normal(0, 0.05, 80)
    model = search(Task("y", {"x": x}, y, sample_weight=x**-2), form=form, effort=0.1)["y"]
    assert not model.formula.estimate.noise.relative
    assert model.formula.estimate.values == pytest.approx(np.mean(y / x), 1e-4)


def test_the_relative_error_shown_is_right_under_uneven_weights():
    y = np.exp(X.x) * (1 + 0.03 * NORMAL)
    formula = fit(y, "a*exp(b*x)", {}, sample_weight=np.where(X.x < X.x.median(), 3.0, 1.0))["y"].formula
    assert formula.scores["relative_rmse"] == pytest.approx(0.03, 0.15)
