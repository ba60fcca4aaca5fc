"""A row is set aside only if nothing bears it out."""

import numpy as np
import pandas as pd
import pytest

from symtask import SymtaskWarning, Task, load, search
from symtask.data.tasks.dataset import Dataset
from symtask.fitting.gross_errors.outliers import gross_errors

pytestmark = [
    pytest.mark.filterwarnings("ignore::symtask.SymtaskWarning"),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]


def noise(rows, seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, rows)


def dataset(columns, misses):
    columns = np.atleast_2d(columns).astype(float)
    names = tuple(f"x{j}" for j in range(len(columns)))
    return Dataset("y", names, columns, misses + noise(len(misses)), np.ones(len(misses)))


def set_aside(*datasets, relatives=()):
    rows = sum(each.rows for each in datasets)
    return [each.tolist() for each in gross_errors(datasets, np.zeros(rows), np.ones(rows), relatives)]


def spikes(rows, *places):
    return 20.0 * np.isin(np.arange(rows), places)


def test_scattered_typos_go_even_if_two_fall_side_by_side():
    places = [3, 40, 41, 77, 90, 120, 150, 181]
    assert set_aside(dataset(np.arange(200), spikes(200, *places))) == [places]


def test_a_neighbour_or_a_shoulder_bears_a_row_out():
    assert set_aside(dataset(np.arange(60), spikes(60, 30))) == [[30]]
    assert set_aside(dataset(np.arange(60), spikes(60, 30, 31))) == [[]]
    assert set_aside(dataset(np.arange(60), spikes(60, 30) + spikes(60, 29, 31) / 7)) == [[]]


def test_replicates_bear_a_row_out_or_speak_against_it():
    design = np.repeat(np.random.default_rng(0).random((6, 12)), 2, axis=1)
    assert set_aside(dataset(design, spikes(24, 6, 7))) == [[]]
    assert set_aside(dataset(design, spikes(24, 6))) == [[6]]


def test_a_regime_of_one_input_among_many_stays_and_a_typo_beside_it_goes():
    columns = np.random.default_rng(0).random((8, 300))
    assert set_aside(dataset(columns, spikes(300, 5) - 15.0 * (columns[3] > 0.98))) == [[5]]


def test_a_bump_in_two_inputs_stays():
    columns = np.random.default_rng(0).random((2, 900))
    assert set_aside(dataset(columns, 20.0 * (np.hypot(*(columns - 0.5)) < 0.05))) == [[]]


@pytest.mark.parametrize("places", [[17], [17, 80]])
def test_the_rows_of_a_rare_label_stay(places):
    columns = np.vstack([np.random.default_rng(0).random((30, 100)), spikes(100, *places) > 0])
    assert set_aside(dataset(columns, spikes(100, *places))) == [[]]


def test_the_same_place_in_another_group_bears_a_row_out():
    peaked, flat = (dataset(np.arange(40), spikes(40, *places)) for places in ([25], []))
    assert set_aside(peaked, flat, peaked) == [[], [], []]
    assert set_aside(peaked, flat, flat) == [[25], [], []]
    assert set_aside(peaked, relatives=[peaked, flat]) == [[]]
    assert set_aside(peaked, relatives=[flat, flat]) == [[25]]


def test_a_rare_label_is_fitted():
    X = pd.DataFrame(
        {"x": np.linspace(0, 10, 200), "kind": np.where(np.arange(200) % 35 == 9, "rare", "usual")}
    )
    truth = 1 + X.x + (X.kind == "rare") * (8 + 2 * X.x)
    model = search(Task("y", X, truth + noise(200)), effort=0.15)["y"]
    assert model.outliers == () and np.abs(model.predict(X) - truth).max() < 0.3


@pytest.mark.parametrize("share", ["auto", "none"])
def test_a_peak_in_every_group_stays(share):
    X = pd.DataFrame({"x": np.tile(np.arange(30.0), 3), "g": np.repeat([1, 2, 3], 30)})
    y = X.g * (3 + 0.1 * X.x + 25 * (X.x == 12)) + noise(90)
    result = search(Task("y", X, y, group="g"), effort=0.06, share=share)
    assert [model.outliers for model in result.values()] == [(), (), ()]


def test_supported_rows_that_are_missed_are_named(tmp_path):
    x = np.repeat(np.arange(40.0), 3)
    with pytest.warns(SymtaskWarning, match="misses data rows 61, 62, 63 by far"):
        result = search(Task("y", {"x": x}, 2 * x + 30 * (x == 20) + noise(120)), form="a*x + b")
    result.save(tmp_path / "model.json")
    assert result["y"].outliers == () and load(tmp_path / "model.json")["y"].missed == (61, 62, 63)


@pytest.mark.parametrize("row", [4, 13, 25])
def test_a_typo_does_not_wreck_a_form_and_all_rows_are_scored_too(row):
    dose = np.repeat(np.geomspace(1e-9, 1e-4, 10), 3)
    y = 4 + 96 / (1 + (dose / 2e-7) ** 1.3) + 25 * noise(30)
    y[row] += 150
    result = search(Task("y", {"dose": dose}, y), form="low + (high - low)/(1 + (dose/half)**slope)")
    assert result["y"].outliers == (row + 1,)
    assert result.laws[0].constants.loc["y", ["half", "slope"]].tolist() == pytest.approx([2e-7, 1.3], 0.2)
    rmse = np.sqrt(np.mean((result["y"].predict({"dose": dose}) - y) ** 2))
    assert f"On all rows the RMSE is {rmse:.4g}" in str(result)


def test_a_row_that_alone_decides_a_constant_is_no_typo():
    x = np.append(np.linspace(0, 3, 19), 9.0)
    result = search(Task("y", {"x": x}, 1 + 0.002 * np.exp(x) + noise(20)), form="a + b*exp(x)")
    assert result["y"].outliers == () and result.laws[0].constants["b"].item() == pytest.approx(0.002, 0.02)


def test_a_typo_is_caught_beside_an_anchor():
    x = np.linspace(1, 9, 60)
    y = 2 * x + noise(60) + spikes(60, 7) * 5
    assert search(Task("y", {"x": x}, y), effort=0.05, constraints="prediction(x=0) == 0")["y"].outliers == (
        8,
    )


def test_a_form_that_misses_a_pattern_says_so():
    x = np.linspace(0, 10, 80)
    task = Task("y", {"x": x}, x + np.sin(x) + noise(80))
    assert "poorly" in str(search(task, form="a*x + b"))
    assert "poorly" not in str(search(task, form="a*x + b*sin(x)"))


@pytest.mark.parametrize("row", [7, 19])
def test_a_typo_gets_no_term_of_its_own(row):
    x = np.linspace(16, 170, 20)
    y = 35 + x / 3 + 12 * noise(20)
    y[row] = y[row] / 10 if row == 19 else y[row] - 14
    model = search(Task("y", {"x": x}, y), effort=0.5)["y"]
    assert model.formula.size <= 7 and np.abs(model.predict({"x": x}) - 35 - x / 3).max() < 2.5


def test_an_end_row_that_carries_on_the_fall_stays():
    t = np.array([0.1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13])
    y = 4 * np.exp(-0.2 * t) + 1.5 * np.exp(-5 * t) + noise(14) / 2
    assert search(Task("y", {"t": t}, y), effort=0.3)["y"].outliers == ()


def test_a_form_spends_no_term_on_a_typo():
    t = np.arange(150.0)
    y = 25 + 40 * np.exp(-0.013 * t) + 30 * np.exp(-0.08 * t) + noise(150)
    y[-1] /= 10
    result = search(Task("y", {"t": t}, y), form="c + a*exp(-k*t) + b*exp(-m*t)")
    assert result["y"].outliers == (150,)
    assert result.laws[0].constants.loc["y", ["k", "m"]].tolist() == pytest.approx([0.08, 0.013], 0.05)


def test_a_quantile_is_not_called_a_poor_fit_but_a_useless_form_is():
    x = np.linspace(0, 10, 80)
    assert "poorly" not in str(
        search(Task("y", {"x": x}, x + noise(80)), form="a*x + b", loss="quantile(0.97)")
    )
    assert "no less squared error" in str(
        search(Task("y", {"x": x}, 0.1 + 3 * noise(80)), form="a*exp(-50*x)")
    )


def test_swapped_cells_do_not_decide_a_form():
    rng = np.random.default_rng(0)
    height = rng.normal(170, 9, 200).round()
    weight = (1.15 * height - 130 + rng.normal(0, 8, 200)).round()
    weight[20] += 38  # a heavy person
    height[11], weight[11] = 57, 166
    result = search(Task("y", {"x": height}, weight), form="a + b*x")
    assert result["y"].outliers == (12,)
    assert result.laws[0].constants["b"].item() == pytest.approx(1.15, abs=0.15)


@pytest.mark.parametrize("form", ["a*x", None])
def test_stated_errors_are_the_only_weights(form):
    x = np.geomspace(1, 300, 60)
    y, sigma = 2 * x * (1 + 3 * noise(60)), np.sqrt(x)
    model = search(Task("y", {"x": x}, y, sigma=sigma), form=form, max_size=3, effort=0.1)["y"]
    assert model.formula.estimate.values == pytest.approx(
        np.sum(x * y / sigma**2) / np.sum(x * x / sigma**2), 1e-4
    )
