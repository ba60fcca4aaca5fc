"""What the user knows: constraints, guesses and operators of their own."""

import ast

import numpy as np
import pandas as pd
import pytest
from formulas import NAMES, plain_value, random_expression

from symtask import InputError, Task, search
from symtask.expressions.algebra.proofs import slope_range
from symtask.expressions.intervals import enclose
from symtask.expressions.postfix import encode

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
RNG = np.random.default_rng(0)
X = pd.DataFrame({"t": RNG.uniform(0.5, 10, 120), "rain %": RNG.uniform(1, 2, 120)})
NOISE = RNG.normal(0, 1, 120)
GRID = pd.DataFrame({"t": np.linspace(X.t.min(), X.t.max(), 3000), "rain %": 1.7})


def front(y, effort=0.1, **options):
    model = search([Task("y", X, y)], effort=effort, **options)["y"]
    assert len(model.front) > 1 and model.formula.scores["r2"] > 0.85
    return model.front


def test_slope_ranges_enclose_differences():
    rng, checked = np.random.default_rng(0), 0
    for _ in range(1500):
        expr, box = random_expression(rng, 3), np.sort(rng.normal(1, 1, (3, 2)), axis=1)
        code = encode(expr, NAMES)
        bounds = np.empty((len(code), 3))
        if enclose(code, box, bounds) and np.abs(bounds[:, :2]).max() < 1e6:
            low, high = slope_range(code, bounds, 0)
            points = dict(zip(NAMES, rng.uniform(*box.T, (50, 3)).T, strict=True))
            other = points | {"x": rng.uniform(*box[0], 50)}
            slopes = (plain_value(expr, other) - plain_value(expr, points)) / (other["x"] - points["x"])
            slack = 1e-5 * (1 + np.abs(slopes))
            assert np.all((low - slack <= slopes) & (slopes <= high + slack))
            checked += 1
    assert checked > 500


@pytest.mark.parametrize(("word", "sign"), [("increasing", 1), ("decreasing", -1)])
def test_direction_holds_even_against_the_data(word, sign):
    for formula in front(sign * (X.t + 1.6 * np.sin(X.t)) + 0.1 * NOISE, constraints=f"{word}(t)"):
        assert np.all(sign * np.diff(formula.predict(GRID)) >= -1e-12)


def test_bounds_hold():
    y = 100 / (1 + np.exp(8 - 2 * X.t)) + 3 * NOISE
    for formula in front(y, constraints="0 <= prediction <= 100"):
        assert formula.predict(GRID).min() >= 0 and formula.predict(GRID).max() <= 100


@pytest.mark.parametrize("anchors", [{0: 0}, {0: 0, 12: 9}])
def test_anchors_hold_whatever_the_other_inputs(anchors):
    constraints = [f"prediction(t={t}) == {value}" for t, value in anchors.items()]
    at = pd.DataFrame({"t": np.repeat(list(anchors), 2), "rain %": np.resize([1.1, 1.9], 2 * len(anchors))})
    for formula in front(10 * X.t / (2 + X.t) + 0.4 + 0.1 * NOISE, constraints=constraints):
        np.testing.assert_allclose(formula.predict(at), np.repeat(list(anchors.values()), 2), atol=1e-7)


def test_finite_on_a_wider_range():
    wide = pd.DataFrame({"t": np.linspace(-5, 30, 3501), "rain %": 0.0})
    for formula in front(np.log(X.t) + 0.02 * NOISE, constraints='-5 <= t <= 30; "rain %" >= 0'):
        assert np.isfinite(formula.predict(wide)).all()


def test_banned_nesting():
    y = np.exp(-3 * np.exp(-0.6 * X.t))
    assert str(front(y, effort=1)[-1]).count("exp") == 2
    for formula in front(y, constraints="never(exp(exp))"):
        calls = [node for node in ast.walk(ast.parse(str(formula))) if hasattr(node, "func")]
        assert not any(call.func.id == "exp" and "exp" in ast.unparse(call.args[0]) for call in calls)


def test_constraints_hold_for_each_group_of_a_law():
    groups = X.assign(g=np.arange(120) % 6)
    y = (groups.g + 3) * X.t / (2 + X.t) + 0.05 * NOISE
    result = search(
        [Task("y", groups, y, group="g")], effort=0.15, constraints="increasing(t); prediction(t=0) == 0"
    )
    assert len(result.laws[0].members) == 6
    for model in result.values():
        curve = model.predict(GRID.assign(t=np.linspace(0, 9, 3000)))
        assert curve[0] == pytest.approx(0, abs=1e-8) and np.all(np.diff(curve) >= 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"constraints": "increasing(t); decreasing(t)"}, "both increasing and decreasing"),
        ({"constraints": "5 <= prediction <= 1"}, "no range"),
        ({"constraints": "prediction >= 1; prediction(t=0) == 0"}, "outside the prediction's bounds"),
        (
            {"constraints": "increasing(t); prediction(t=0) == 1; prediction(t=1) == 0"},
            "against the direction",
        ),
        ({"constraints": "increasing(rain)"}, "not an input"),
        ({"constraints": "convex(t)"}, "not a constraint"),
        ({"constraints": "never(exp(foo))"}, "not an operator"),
        ({"constraints": "increasing(t)", "form": "a*(t - 5)**2"}, "meet the constraints"),
        ({"constraints": "increasing(t)", "algorithm": "gp"}, "constraints"),
        ({"guesses": ["2*time"]}, "not an input"),
        ({"operators": ["hill(x, k) = x/(1 + x)"]}, "arguments that it all uses"),
    ],
)
def test_what_cannot_be_done_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        search([Task("y", X, X.t)], effort=0.01, **options)


def test_a_guess_is_refitted_and_may_be_changed():
    hard = 2.5 * np.exp(-0.3 * X.t) * np.sin(4.1 * X["rain %"] * np.sqrt(X.t + 1.7))
    guess = '2*exp(-0.25*t)*sin(4*"rain %"*sqrt(t + 1.8))'
    assert (
        search([Task("y", X, hard + X.t)], effort=0.02, guesses=[guess])["y"].formula.scores["rmse"] < 1e-10
    )


def test_an_operator_of_ones_own():
    y = 3 * X.t / (1.5 + X.t)
    assert str(front(y, operators="add, mul, hill(x, k) = x/(k + x)")[-1]) == "3*t/(t + 1.5)"
