"""Printed constants claim no more than the data give, and no less."""

import numpy as np
import pandas as pd
import pytest
from formulas import with_numpy

from symtask import InputError, Task, load, search
from symtask.algorithms.cooperative.laws.annealing.draft import Draft
from symtask.algorithms.cooperative.laws.candidate import pool_of
from symtask.algorithms.cooperative.laws.family import Family
from symtask.algorithms.cooperative.laws.selection.differences import with_real_differences
from symtask.data.tasks.prepare import prepare
from symtask.expressions.parser import parse
from symtask.expressions.postfix import encode
from symtask.fitting.constants.familiar import familiar_number

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
RNG = np.random.default_rng(0)
X = pd.DataFrame({"x": RNG.uniform(1, 3, 200), "r": RNG.uniform(1, 3, 200)})


def formula(X, y, **options):
    return search(Task("y", X, y), **options)["y"].formula


@pytest.mark.parametrize(
    ("value", "error"), [(3.1, 0.05), (1.6, 0.03), (6.3, 0.02), (0.318, 0.001), (0.33, 0.004)]
)
def test_a_measured_constant_is_not_taken_for_a_familiar_one(value, error):
    assert familiar_number(value, error) is None


def test_hardly_one_measured_constant_in_a_thousand_gets_endless_digits():
    values = np.geomspace(0.07, 14, 40_000).tolist()
    found = [familiar_number(value, 1e-4 * value) for value in values]
    assert 0 < sum(number is not None and len(repr(number)) > 8 for number in found) < 42


@pytest.mark.parametrize("text", ["2*pi*x", "-x/(4*pi*r**2)", "x**(2/3) + x/3"])
def test_pi_and_thirds_are_written_as_such(text):
    assert str(formula(X, with_numpy(text, X))) == text


def test_pi_is_not_spelled_out_beyond_the_size_limit():
    assert str(formula(X, 2 * np.pi * X.x, max_size=3)).startswith("6.28318530717")


@pytest.mark.parametrize("size", [0.0, 0.01])
@pytest.mark.parametrize("form", [None, "a*exp(v/b) + c"])
def test_the_small_values_of_a_wide_target_count(size, form):
    v = np.linspace(-24, 96, 300)
    truth = 3e-9 * (np.exp(v / 2) - 1)
    found = formula({"v": v}, truth * np.random.default_rng(0).normal(1, size, 300), form=form, effort=0.3)
    assert found.predict({"v": v}) == pytest.approx(truth, rel=1e-10 + 2 * size, abs=0)


def test_a_constant_keeps_its_digits_where_a_few_rows_dwarf_the_rest():
    table = pd.DataFrame({"e": 10 ** RNG.uniform(-18, -16, 600), "t": RNG.uniform(0, 2 * np.pi, 600)})
    y = 3.3266e-57 / table.e**2 / np.sin(table.t / 2) ** 4
    assert formula(table, y).predict(table) == pytest.approx(y, rel=1e-9, abs=0)


def test_the_zeros_of_a_sine_are_no_small_values():
    x = np.linspace(0, 4, 33)
    assert str(formula({"x": x}, np.sin(2 * np.pi * x))) == "sin(2*pi*x)"


@pytest.mark.parametrize("rows", [50, 100])
def test_an_exact_formula_is_finite_between_its_rows(rows):
    x = np.linspace(-3, 3, rows)
    assert str(formula({"x": x}, np.sqrt(np.abs(x)))) == "(x**2)**0.25"


HILL = "bottom + (top - bottom)/(1 + (dose/half)**slope)"


def assay(halves, slopes, bottoms, noise=0.02):
    rng, dose, tables = np.random.default_rng(1), np.repeat(np.geomspace(0.01, 100, 9), 2), []
    for k, (half, slope, bottom) in enumerate(zip(halves, slopes, bottoms, strict=True)):
        y = bottom + (2 - bottom) / (1 + (dose / half) ** slope) + rng.normal(0, noise, len(dose))
        tables.append(pd.DataFrame({"curve": f"c{k}", "dose": dose, "y": y}))
    table = pd.concat(tables)
    return Task("y", table[["curve", "dose"]], table["y"], group="curve")


def test_a_flat_curve_has_no_midpoint(tmp_path):
    result = search(assay([0.3, 1, 2, 5, 1], [1.2] * 5, [0.1, 0.2, 0.3, 0.1, 2.0]), form=HILL)
    result.save(tmp_path / "model.json")
    for each in (result, load(tmp_path / "model.json")):
        assert np.isinf(each.laws[0].standard_errors["half"]).tolist() == [False] * 4 + [True]
        rows = [line for line in str(each).splitlines() if line.startswith("c")]
        assert ["not determined" in row for row in rows[1:]] == [False] * 4 + [True]
    assert "shrunk towards the mean" in str(result) and "no clear difference: 'top', 'slope'" in str(result)


def test_a_plateau_that_the_rows_never_near_is_not_determined():
    t = np.arange(0.0, 22, 2)
    result = search(Task("y", {"t": t}, 40 * np.exp(0.08 * t + t**2 / 2000)), form="K/(1 + exp(-r*(t - t0)))")
    assert np.isinf(result.laws[0].standard_errors.loc["y"]).to_dict() == {"K": True, "r": False, "t0": True}
    assert str(result).count("not determined") == 3 and result.laws[0].constants["K"].item() < 1e12


def test_a_constant_that_is_merely_near_zero_is_determined():
    y = 2 * X.x + np.resize([0.1, -0.1], 200)
    errors = search(Task("y", X, y), form="a*x + b*r + c").laws[0].standard_errors
    assert np.isfinite(errors.to_numpy()).all()


def test_a_constant_and_its_error_end_at_one_place():
    lines = str(search(assay([0.3, 1, 2, 5], [1.2] * 4, [0.1, 0.4, 0.7, 0.2]), form=HILL)).splitlines()
    cells = [line.split() for line in lines if line.startswith(("c0", "c1", "c2", "c3"))]
    pairs = [(row[k - 1], row[k + 1]) for row in cells for k, cell in enumerate(row) if cell == "+/-"]
    assert len(pairs) == 8 and all(len(a.split(".")[1]) == len(b.split(".")[1]) for a, b in pairs)


def lines(slopes, x):
    table = pd.DataFrame([(g, each) for g in slopes for each in x], columns=["g", "x"])
    y = 5 + table.g.map(slopes) * table.x + np.random.default_rng(0).normal(0, 0.02, len(table))
    return Task("y", table, y, group="g")


@pytest.mark.filterwarnings("ignore::symtask.SymtaskWarning")
def test_constraints_hold_for_calibrated_groups_and_along_a_trend(tmp_path):
    slopes, x = {g: 0.1 * g - 0.5 for g in (10, 15, 25, 30, 45, 50)}, np.linspace(0, 4, 9)
    rules = "increasing(x); prediction <= 30"
    search(lines(slopes, x), form="a + b*x", constraints=rules).save(tmp_path / "model.json")
    result = load(tmp_path / "model.json")
    falling, steep, between = (result.predict({"g": [g, g], "x": [0, 4]})["y"] for g in (1, 90, 40))
    assert 0 <= falling[1] - falling[0] < 0.1 and 29.5 < steep[1] <= 30
    assert between[1] == pytest.approx(19, abs=0.3)
    steeper = lines({66: 6.6}, x)
    free = search(lines(slopes, x), form="a + b*x").calibrate(steeper).predict({"x": [4]})
    assert 29.9 < result.calibrate(steeper).predict({"x": [4]}) <= 30 < free
    with pytest.raises(InputError, match="meet the constraints on its rows"):
        result.calibrate(lines({20: 1.5}, np.linspace(0, 400, 9)))


def test_a_rate_over_calendar_years_has_its_error():
    year = np.arange(1990.0, 2021)
    y = 3 * np.exp(0.25 * (year - 1990)) + np.random.default_rng(0).normal(0, 20, 31)
    raw, shifted = (
        search(Task("y", {"year": year}, y), form=form, loss="squared").laws[0].standard_errors["b"].item()
        for form in ("a*exp(b*year)", "a*exp(b*(year - 1990))")
    )
    assert raw == pytest.approx(shifted, 1e-3)


@pytest.mark.parametrize(("step", "differs"), [(0.0, False), (0.004, True)])
def test_a_common_constant_is_set_free_if_a_test_rejects_it(step, differs):
    task = lines({name: 1 + step * k for k, name in enumerate("abcdefgh")}, np.linspace(0, 4, 9))
    family, members = Family([each.dataset for each in prepare([task])], None, "squared"), range(8)
    draft = Draft(
        encode(parse("a + b*x"), ["x"], {"a": 5, "b": 1}), np.array([5.0, 1]), np.array([True, False])
    )
    fitted = family.start(draft, members, pool_of(family, members))
    fitted.settle(3, decide=False)
    assert with_real_differences(fitted, family).own[1] == differs
