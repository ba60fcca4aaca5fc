"""The default search on one task or a few, through the public interface and under work budgets."""

import re

import numpy as np
import pandas as pd
import pytest
from formulas import with_numpy
from sklearn.linear_model import Ridge

from symtask import SymtaskWarning, Task, search

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def fit(X, y, effort=0.08, **options):
    return search([Task("y", X, y)], effort=effort, **options)["y"]


def table(rows, seed=0, **ranges):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({name: rng.uniform(*ends, rows) for name, ends in ranges.items()})


def noise(rows, size, seed=1):
    return np.random.default_rng(seed).normal(0, size, rows)


def relative_error(model, X, truth):
    return np.sqrt(np.mean((model.predict(X) - truth) ** 2) / np.mean(truth**2))


@pytest.mark.parametrize(
    "text",
    ["0.5*m*v**2", "m/sqrt(1 - (v/c)**2)", "(m + v)/(c + m*v)", "m*exp(-v/c)", "m*sin(v) + c", "1/(c - v)"],
)
def test_recovers_a_law_exactly(text):
    X, fresh = table(500, m=(1, 5), v=(1, 2), c=(3, 10)), table(500, 1, m=(0.5, 6), v=(0.5, 2.2), c=(2.8, 12))
    model = fit(X, with_numpy(text, X), effort=1)
    assert relative_error(model, fresh, with_numpy(text, fresh)) < 1e-11
    assert model.formula.size <= 13


@pytest.mark.parametrize(
    ("text", "operators"),
    [
        ("d*exp(-0.5*a*b/c) + 2", None),
        ("3*sqrt(a*b + c**2) + d", None),
        ("d*tanh(a*b/c)", "add,sub,mul,div,square,sqrt,exp,log,tanh"),
        ("a**4 - a**3 + 0.5*b**2 - b", None),
    ],
)
def test_recovers_a_law_that_approximations_hide(text, operators):
    X, fresh = (
        table(300, seed, **dict.fromkeys("abcd", ends)) for seed, ends in ((0, (1, 3)), (1, (0.5, 4)))
    )
    X, fresh = (each[[name for name in "abcd" if name in re.findall(r"\w+", text)]] for each in (X, fresh))
    model = fit(X, with_numpy(text, X), effort=1, operators=operators)
    assert relative_error(model, fresh, with_numpy(text, fresh)) < 1e-10


@pytest.mark.parametrize("text", ["0.5*m*(u**2 + v**2 + w**2)", "m*exp(-0.5*u**2)/v"])
def test_many_noisy_rows_give_the_law_with_its_plain_constants(text):
    X = table(6000, **dict.fromkeys("muvw", (1, 3)))
    y = with_numpy(text, X)
    assert str(fit(X, y + noise(6000, 0.02 * y.std()), effort=0.3).formula) == text


def test_a_constant_that_is_clearly_not_familiar_stays():
    X = table(2000, x=(1, 3))
    slope = fit(X, 2.01 * X.x + noise(2000, 0.05)).predict({"x": [1.0]})[0]
    assert slope == pytest.approx(2.01, abs=0.003)


def test_few_rows_of_many_weak_inputs_give_a_shrunk_formula():
    rng = np.random.default_rng(0)
    X, slopes = rng.normal(size=(2030, 10)), rng.normal(size=10)
    y = X @ slopes + rng.normal(0, 2, 2030)
    model = fit(X[:30], y[:30])
    ridge = Ridge(alpha=4).fit(X[:30], y[:30])  # with the prior and the noise known
    errors = [np.mean((each.predict(X[30:]) - y[30:]) ** 2) for each in (model, ridge)]
    assert errors[0] < 1.15 * errors[1] and len(model.formula.inputs) > 6
    assert "(-" not in str(model.formula)


def test_the_history_counts_the_terms_scored():
    X = table(100, x=(1, 3))
    scored = search([Task("y", X, X.x + noise(100, 0.1))], effort=0.02).history["terms_scored"]
    assert scored.iloc[0] > 100 and (np.diff(scored) > 0).all()


def test_a_law_reads_as_a_person_would_write_it():
    X = table(100, m=(1, 5), v=(1, 2))
    assert str(fit(X, X.v * X.m * X.v / 2).formula) == "0.5*m*v**2"


def test_every_formula_on_a_front_is_its_text():
    X = table(300, a=(-2, 2), b=(0.1, 9), year=(1990, 2020))
    y = np.tanh(X.a * X.b) + np.log(X.b) * (X.year - 1980) / 9 + noise(300, 0.05)
    model = fit(X, y, effort=0.15)
    sizes = [formula.size for formula in model.front]
    assert len(sizes) > 5 and sizes == sorted(set(sizes))
    for formula in model.front:
        assert np.isfinite(formula.predict(X)).all()
        np.testing.assert_allclose(formula.predict(X), with_numpy(formula, X), rtol=1e-10, atol=1e-10)


def test_an_undefined_row_gets_nan_and_a_warning():
    X = table(100, x=(1, 9))
    with pytest.warns(SymtaskWarning, match="undefined"):
        predictions = fit(X, np.log(X.x)).predict(pd.DataFrame({"x": [-1.0, 1.0]}))
    assert np.isnan(predictions[0]) and predictions[1] == 0


@pytest.mark.parametrize(("group", "targets"), [(None, 2), (None, 5), ("g", 2)])
def test_threads_do_not_change_the_answer(group, targets):
    X = table(120, a=(0, 3), b=(1, 2)).assign(g=np.arange(120) % 4)
    tasks = [
        Task(f"y{k}", X, (X.g + 1) * np.sin(X.a * X.b) ** k + noise(120, 0.1), group=group)
        for k in range(1, targets + 1)
    ]
    one, two = (search(tasks, effort=0.05, n_jobs=threads, random_state=5) for threads in (1, 2))
    assert [list(map(str, model.front)) for model in one.values()] == [
        list(map(str, model.front)) for model in two.values()
    ]


def test_any_scale():
    X = table(50, x=(1, 3))
    result = search([Task(name, X, scale * X.x) for name, scale in (("a", 1e23), ("b", 1e-23), ("c", 3.0))])
    assert [str(model.formula) for model in result.values()] == ["1e23*x", "1e-23*x", "3*x"]
    assert str(fit(X * 1e23, 2 * np.exp(X.x)).formula) == "2*exp(1e-23*x)"


@pytest.mark.parametrize(("origin", "span"), [(0, 10), (2000, 10), (1_700_000_000, 86_400)])
def test_a_far_off_input_fits_as_well_as_one_from_zero(origin, span):
    X = pd.DataFrame({"t": origin + np.linspace(0, span, 60)})
    truth = 5 * np.exp(-3 * (X.t - origin) / span)
    model = fit(X, truth + noise(60, 0.02))
    assert model.formula.size <= 8 and relative_error(model, X, truth) < 0.004


@pytest.mark.parametrize("value", [0.0, 0.1234567890123456, -7e30])
def test_a_constant_target_gives_that_constant(value):
    assert float(str(fit(table(20, x=(0, 1)), np.full(20, value)).formula)) == value


@pytest.mark.parametrize("rows", [10, 40, 400])
def test_pure_noise_gives_the_mean(rows):
    y = 5 + noise(rows, 1.0)
    assert float(str(fit(table(rows, a=(0, 1), b=(-3, 3)), y).formula)) == pytest.approx(y.mean(), abs=0.06)


@pytest.mark.parametrize("seed", range(3))
def test_ten_noisy_rows_give_a_simple_formula(seed):
    X = table(10, seed, x=(0, 5))
    assert fit(X, 3 * np.exp(-0.5 * X.x) * (1 + noise(10, 0.05, seed))).formula.size <= 9


def test_a_pole_that_the_rows_avoid():
    X = table(200, b=(0, 10), gap=(0.5, 2))
    X = pd.DataFrame({"a": X.b + X.gap, "b": X.b})
    assert str(fit(X, np.sqrt(X.a - X.b) + noise(200, 0.01)).formula) == "sqrt(a - b)"
    x = (X.a - X.b) * np.resize([-1, 1], 200)
    assert fit(pd.DataFrame({"x": x}), 1 / x + noise(200, 0.01)).formula.size == 3


@pytest.mark.parametrize("cycles", [12, 30])
def test_many_cycles_of_a_sine(cycles):
    X = table(400, t=(0, 1))
    truth = np.sin(2 * np.pi * cycles * X.t + 1)
    assert relative_error(fit(X, truth + noise(400, 0.05), effort=0.3), X, truth) < 0.02


def test_relative_noise_over_many_decades():
    X = 10 ** table(200, x=(-3, 3))
    truth = 2 * X.x**1.7
    assert np.max(np.abs(fit(X, truth * (1 + noise(200, 0.05))).predict(X) / truth - 1)) < 0.03


@pytest.mark.filterwarnings("ignore::symtask.SymtaskWarning")
@pytest.mark.parametrize("size", [0.0, 0.002])
def test_a_mistyped_target_does_no_harm(size):
    X = table(100, a=(1, 3), b=(1, 3))
    truth = X.a * X.b + np.sin(X.a)
    y = truth + noise(100, size)
    y[17] *= 100
    assert relative_error(fit(X, y), X, truth) < 1e-12 + size / 5


def test_terms_do_not_spike_between_a_few_extreme_rows():
    X, fresh = table(300, a=(0, 1), b=(0, 1)), table(20_000, 1, a=(0, 1), b=(0, 1))
    y = (1 + X.a) * np.exp(noise(300, 1.0))
    assert np.max(np.abs(fit(X, y, effort=0.15).predict(fresh))) < y.max()


@pytest.mark.filterwarnings("ignore::symtask.SymtaskWarning")
@pytest.mark.parametrize("seed", range(3))
def test_no_pole_sits_just_past_a_sparse_tail(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"t": np.append(rng.uniform(505, 510, 596), [500.4, 502.2, 503.1, 504.0])})
    y = 6 / (X.t - 500) + noise(600, 1.0, seed)
    assert np.max(np.abs(fit(X, y).predict({"t": np.linspace(498, 500.4, 400)}))) < 4 * y.max()


def test_a_reading_that_piles_up_at_its_last_digit_may_next_be_zero():
    X = pd.DataFrame({"x": np.maximum(np.random.default_rng(0).exponential(0.05, 300).round(2), 0.01)})
    assert np.isfinite(fit(X, 0.02 / X.x + noise(300, 0.5)).predict({"x": [0.0]})).all()
    levels = pd.DataFrame({"x": np.resize(np.arange(1, 11) / 10, 300)})
    assert str(fit(levels, 3 / levels.x + noise(300, 0.5)).formula) == "3/x"


def test_sorted_rows_are_all_used():
    X = pd.DataFrame({"t": np.linspace(0, 10, 20_000)})
    truth = np.sin(X.t) + X.t / 3
    assert relative_error(fit(X, truth + noise(20_000, 0.1)), X, truth) < 0.003


def test_a_step():
    X = table(200, x=(0, 10))
    truth = 2.0 * (X.x > 6.3) + 1
    assert relative_error(fit(X, truth + noise(200, 0.02), operators="add,mul,step"), X, truth) < 0.01


def test_three_inputs_among_a_thousand():
    X = np.random.default_rng(0).uniform(-1, 1, (1000, 1000))
    assert str(fit(X, X[:, 5] * X[:, 77] * X[:, 900], effort=1).formula) == "x5*x77*x900"


def test_only_the_given_operators_and_size():
    X = table(100, x=(1, 3), z=(1, 3))
    for formula in fit(X, np.exp(X.x) / X.z, operators="add,mul", max_size=15).front:
        assert (
            formula.size <= 15
            and set(str(formula)) <= set("xz+-*(). e0123456789")
            and "**" not in str(formula)
        )


def test_weights_count_rows():
    X = pd.DataFrame({"x": [1.0, 1.0, 1.0]})
    assert str(search([Task("y", X, [0.0, 4.0, 9.0], sample_weight=[3, 1, 0])])["y"].formula) == "1"


def test_the_smallest_size_holds_a_proportion():
    X = table(60, x=(1, 300))
    assert str(fit(X, 2 * X.x + noise(60, 5.0), max_size=3).formula).endswith("*x")


def test_a_smooth_error_pays_for_no_nodes():
    time = np.linspace(0, 20, 400)
    X = pd.DataFrame({"x": 2.5 + np.sin(time), "v": 2.5 + np.cos(1.7 * time)})
    drifting = 1.7 * X.x / (X.x + X.v) + 0.002 * np.sin(X.x * X.v + time / 9)
    assert fit(X, drifting, effort=0.3).formula.size <= 9


def test_a_small_term_above_the_noise_is_kept():
    X = table(400, x=(1, 4), v=(1, 4))
    y = 3 * X.x + 0.02 * X.v**2 + noise(400, 0.001)
    assert "v" in fit(X, y, effort=0.3).formula.inputs


def test_no_formula_has_a_wave_of_an_indicator():
    X = table(200, x=(1, 4)).assign(treated=np.arange(200) % 2)
    model = fit(X, X.x * np.cos(X.treated) + noise(200, 0.05), effort=0.2)
    assert model.formula.scores["r2"] > 0.99
    assert not any(re.search(r"(sin|cos|sqrt|log)\(treated\)", str(formula)) for formula in model.front)


def test_the_front_as_a_table_with_test_errors():
    X, fresh = table(60, x=(1, 4)), table(30, 1, x=(1, 4))
    model = fit(X, X.x**2 + noise(60, 0.1))
    listing = model.table(fresh, fresh.x**2)
    assert listing.loc[listing["chosen"], "formula"].item() == str(model.formula)
    errors = [np.sqrt(np.mean((each.predict(fresh) - fresh.x**2) ** 2)) for each in model.front]
    assert listing["test_rmse"].tolist() == pytest.approx(errors) and "test_rmse" not in model.table()
