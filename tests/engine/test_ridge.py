"""Shrunk linear models against scikit-learn's, and the posterior that constants are simplified with."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from symtask import Task, search
from symtask.fitting.constants import ridge as module
from symtask.fitting.constants.rounding import Posterior


@pytest.fixture
def one_prior(monkeypatch):
    """A precision of 2 on each of four standardised slopes, with no term dropped or rounded."""
    monkeypatch.setattr(module, "SIGNALS", np.array([2.0]))
    monkeypatch.setattr(module, "DROPPING_NATS_PER_ROW", 0.0)
    monkeypatch.setattr(module, "DIGITS_SHARE", 0.0)
    X = np.random.default_rng(0).normal(size=(60, 4))
    return (X - X.mean(axis=0)) / X.std(axis=0)


def shrunk(X, y, most=9, widths=1.0):
    ones = np.ones(X.shape[1])
    return module.ridge(X.T, y, np.ones(len(X)), widths * ones, ones, most)


def test_a_narrower_prior_is_ridge_regression_on_a_smaller_column(one_prior):
    X, widths = one_prior, np.array([1, 1, 0.3, 0.3])
    y = X.sum(axis=1) + np.random.default_rng(1).normal(size=60)
    theirs = Ridge(alpha=widths @ widths / 2).fit(X * widths, y)
    np.testing.assert_allclose(
        shrunk(X, y, widths=widths).coefficients[0, 1:], theirs.coef_ * widths, rtol=1e-8
    )


def test_squared_error_matches_ridge_regression(one_prior):
    X = one_prior
    y = 7 + X @ [1.0, -2.0, 0.5, 3.0] + np.random.default_rng(1).normal(size=60)
    ours, theirs = shrunk(X, y), Ridge(alpha=2).fit(X, y)
    np.testing.assert_allclose(ours.coefficients[0], [theirs.intercept_, *theirs.coef_], rtol=1e-8)
    assert ours.gain > 20


def test_three_classes_match_multinomial_regression(one_prior):
    X = one_prior
    labels = np.argmax(X[:, :3] + np.random.default_rng(1).normal(size=(60, 3)), axis=1)
    ours = shrunk(X, np.eye(3)[labels].T)
    theirs = LogisticRegression(C=0.5, tol=1e-10).fit(X, labels)
    expected = np.column_stack([theirs.intercept_, theirs.coef_])
    np.testing.assert_allclose(ours.coefficients, expected[1:] - expected[0], atol=0.02)


def test_the_terms_that_matter_least_go_first(one_prior):
    X = one_prior
    y = X @ [0.1, -2.0, 0.2, 3.0] + np.random.default_rng(1).normal(0, 0.3, 60)
    assert np.flatnonzero(shrunk(X, y, most=2).coefficients[0, 1:]).tolist() == [1, 3]


def test_noise_gains_nothing():
    rng = np.random.default_rng(0)
    gains = [shrunk(rng.normal(size=(5, 40)).T, rng.normal(size=40)).gain for _ in range(20)]
    assert np.median(gains) < -1


def test_tying_two_constants_is_the_constrained_least_squares():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 3)) * [1, 50, 0.1], rng.normal(size=30)
    y += X @ [2.0, -2.1, 5.0]
    posterior = Posterior(np.linalg.lstsq(X, y)[0], X.T @ X)
    posterior.tie(0, 1)
    both, other = np.linalg.lstsq(np.column_stack([X[:, 0] - X[:, 1], X[:, 2]]), y)[0]
    np.testing.assert_allclose(posterior.values, [both, -both, other], rtol=1e-7)


def test_classes_that_a_line_separates_get_a_shrunk_model_of_all_three():
    rng = np.random.default_rng(0)
    labels = np.arange(3090) % 3
    X = rng.normal(size=(3, 8))[labels] + rng.normal(size=(3090, 8))
    model = search([Task("y", X[:90], labels[:90], kind="classification")], effort=0.03)["y"]
    rival = LogisticRegression().fit(X[:90], labels[:90])
    losses = [
        -np.log(each.predict_proba(X[90:])[np.arange(3000), labels[90:]]).mean() for each in (model, rival)
    ]
    assert losses[0] < 1.15 * losses[1]
