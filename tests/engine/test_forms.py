"""A given form reaches the least-squares optimum with no starting values, and in its conventional version."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import erf

from symtask import InputError, Task, search
from symtask.algorithms.cooperative.laws.forms.starts import find_drafts
from symtask.expressions.parser import parse
from symtask.expressions.postfix import encode
from symtask.fitting.mixed import UNDECIDED
from symtask.fitting.pooled import Part, Pool

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def curve(form, x, constants, noise=0.01, seed=0):
    y = eval(form.split(";")[0], {**vars(np), "erf": erf}, {"x": x, **constants})
    return y + noise * np.std(y / np.abs(y).max()) * np.abs(y).max() * np.random.default_rng(seed).normal(
        size=len(x)
    )


def fitted(form, x, y, seed=0, weights=None, **options):
    task = Task("y", {"x": x}, y, sample_weight=weights)
    return search([task], form=form, random_state=seed, **options).laws[0].constants.iloc[0]


def fitted_groups(form, x, groups, noise=0.01, **options):
    y = np.concatenate([curve(form, x, each, noise, seed) for seed, each in enumerate(groups)])
    X = {"x": np.tile(x, len(groups)), "g": np.repeat([f"g{k:02}" for k in range(len(groups))], len(x))}
    return search([Task("y", X, y, group="g")], form=form, **options).laws[0].constants


def gaussians(count):
    return " + ".join(f"A{k}*exp(-((x - m{k})/w{k})**2)" for k in range(count))


def numbered(**lists):
    return {f"{name}{k}": value for name, values in lists.items() for k, value in enumerate(values)}


DOSES = np.repeat([0, *np.geomspace(1e-10, 1e-4, 9)], 3)
HILL = "bottom + (top - bottom)/(1 + (x/E)**h)"
# Each truth is written in the conventional way, so these test the conventions too.
CASES = {
    "narrow peak": (
        "c + A*g**2/((x - m)**2 + g**2)",
        np.linspace(7000.2, 7000.8, 150),
        {"c": 300, "A": 1300, "m": 7000.41, "g": 0.01},
    ),
    "five peaks": (
        gaussians(5),
        np.linspace(400, 700, 400),
        numbered(A=[40, 25, 90, 30, 60], m=[430, 486, 589, 600, 656], w=[3, 6, 2, 4, 3]),
    ),
    "few rows on a peak": (
        "c + A*exp(-((x - m)/w)**2)",
        np.linspace(0, 1e4, 10_000),
        {"c": 1, "A": -2, "m": 6021, "w": 3},
    ),
    "years": ("K/(1 + exp(a - r*x))", np.arange(1990.0, 2025), {"K": 9e6, "a": 602, "r": 0.3}),
    "literal": ("c + A*exp(-x*s/1.6e-16)", np.linspace(0, 1, 20), {"c": 2, "A": 5, "s": 7e-16}),
    "many cycles": (
        "A*sin(2*pi*n*x + p) + c",
        np.linspace(0, 10, 5000),
        {"A": 1, "n": 73.3, "p": -2, "c": 0.5},
    ),
    "two waves": (
        "A*cos(v*x + p) + B*cos(w*x + q)",
        np.linspace(0, 1e-3, 400),
        {"A": 1, "v": 2e5, "p": 1, "B": 3, "w": 7e5, "q": -2.5},
    ),
    "beats": ("A*sin(w*x)*cos(v*x)", np.linspace(0, 2, 600), {"A": 2, "w": 440, "v": 31}),
    "falling edge": ("a*erf(b*x - c) + d", np.arange(1.0, 100), {"a": -18, "b": 0.07, "c": 4.3, "d": 18}),
    "molar doses": (HILL, DOSES, {"bottom": 30, "top": 100, "E": 3e-8, "h": 1.2}),
    "pole beside the rows": ("A*(m - x)**n", np.linspace(9e5, 9.99e5, 60), {"A": 2, "m": 1e6, "n": -0.5}),
    "fast decay first": (
        "A*exp(-a*x) + B*exp(-b*x)",
        np.geomspace(1e-9, 1e-5, 60),
        {"A": 1, "a": 5e7, "B": 2, "b": 1e6},
    ),
    "absorption faster than elimination": (
        "a/(V*(a - k))*(exp(-k*x) - exp(-a*x))",
        np.geomspace(0.1, 30, 40),
        {"a": 1.5, "k": 0.1, "V": 30},
    ),
    "only in both terms": (
        "e*((s/x)**9 - (s/x)**3)",
        np.linspace(2e-10, 9e-10, 40),
        {"e": 2e-21, "s": 2.5e-10},
    ),
    "vanishing target": ("A*exp(-k*x)", np.linspace(0, 5, 30), {"A": 1e-170, "k": 1}),
}


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("case", CASES)
def test_finds_the_conventional_optimum(case, seed):
    form, x, truth = CASES[case]
    constants = fitted(form, x, curve(form, x, truth, 0.002), seed, loss="squared")
    np.testing.assert_allclose(constants[list(truth)], list(truth.values()), rtol=0.02)


def test_growth_over_calendar_years():
    x = np.arange(2011.0, 2016)
    for form in ("a*exp(b*x + c)", "a*exp(b*x)"):
        assert fitted(form, x, 250 * np.exp(0.22 * (x - 2011)))["b"] == pytest.approx(0.22)


def test_a_wave_on_a_grid_is_the_slowest_of_its_aliases():
    x = np.arange(20.0)
    for seed, rate in enumerate(np.linspace(0.5, 2.9, 8)):
        y = curve("sin(w*x + 1)", x, {"w": rate}, 0.05, seed)
        period = fitted("A*cos(2*pi*x/P) + B*sin(2*pi*x/P)", x, y, seed)["P"]
        assert period == pytest.approx(2 * np.pi / rate, rel=0.02)


def test_bounds_choose_between_optima_and_overrule_conventions():
    x = np.linspace(0, 100, 200)
    y = curve(gaussians(2), x, numbered(A=[5, 1], m=[20, 70], w=[3, 3]))
    assert fitted(f"{gaussians(1)}; m0 > 50; 0 < w0 < 9", x, y, loss="squared")["m0"] == pytest.approx(
        70, abs=0.1
    )
    assert fitted("A*sin(w*x + p); 0 < p < 7; A > 0", x, np.sin(x - 1))["p"] == pytest.approx(2 * np.pi - 1)
    dip = fitted(f"{gaussians(1)}; A0 < 0", x, y - 2 * np.exp(-(((x - 45) / 2) ** 2)), loss="squared")
    assert dip["m0"] == pytest.approx(45, abs=0.1)


def test_weights_choose_between_optima():
    x = np.linspace(0, 100, 200)
    y = curve(gaussians(2), x, numbered(A=[5, 1], m=[20, 70], w=[3, 3]), 0.001)
    constants = fitted(gaussians(1), x, y, weights=np.where(x < 50, 0.001, 1), loss="squared")
    assert constants["m0"] == pytest.approx(70, abs=0.1)


def test_each_of_many_groups_has_its_own_peak():
    places = np.random.default_rng(0).uniform(1510, 1590, 30)
    groups = [{"A": 2, "m": m, "w": 0.7, "c": 1} for m in places]
    constants = fitted_groups("c + A*exp(-((x - m)/w)**2)", np.linspace(1500, 1600, 200), groups)
    np.testing.assert_allclose(constants["m"], places, atol=0.05)


def test_each_group_has_its_own_frequency():
    groups = [{"A": 1, "w": w, "p": 0.5} for w in (110, 147, 196, 247, 330)]
    constants = fitted_groups("A*sin(w*x + p)", np.linspace(0, 1, 300), groups)
    np.testing.assert_allclose(constants[["A", "w", "p"]], pd.DataFrame(groups), rtol=0.02)


def test_peaks_are_in_one_order_in_all_groups():
    groups = [numbered(A=[1 + k, 4 - k], m=[20 + 9 * k, 60 + 7 * k], w=[2, 3]) for k in range(4)]
    constants = fitted_groups(gaussians(2), np.linspace(0, 100, 200), groups)
    np.testing.assert_allclose(constants[list(groups[0])], pd.DataFrame(groups), rtol=0.02)


def test_groups_too_small_to_fit_alone():
    groups = [{"A": A, "m": 2004, "w": 4} for A in np.linspace(1, 5, 12)]
    constants = fitted_groups("A*exp(-((x - m)/w)**2)", np.array([2000.0, 2005, 2010]), groups, 0.003)
    np.testing.assert_allclose(constants[["A", "m", "w"]], pd.DataFrame(groups), rtol=0.01)


def test_a_flat_curve_does_not_turn_the_others_over():
    groups = [{"bottom": 0.1, "top": 1 + k / 4, "E": 1e-8 * 3**k, "h": 1 + k / 5} for k in range(4)]
    constants = fitted_groups(HILL, DOSES, [*groups, {"bottom": 1.8, "top": 1.82, "E": 1e-7, "h": 1}])
    np.testing.assert_allclose(
        constants[["top", "E", "h"]][:4], pd.DataFrame(groups)[["top", "E", "h"]], rtol=0.05
    )


def test_a_narrow_peak_beside_a_hole():
    x = np.linspace(800, 860, 240)
    y = curve("4*exp(-((x - 841.3)/0.6)**2) + x/10", x, {})
    constants = fitted("A*exp(-((x - m)/w)**2) + f(x)", x, y, effort=0.2)
    np.testing.assert_allclose(constants[["A", "m", "w"]], [4, 841.3, 0.6], rtol=0.02)


def test_the_shortest_run_keeps_what_it_found_beside_a_hole():
    x = np.linspace(0, 10, 300)
    assert fitted("A*sin(w*x) + f(x)", x, np.sin(47 * x) + 1, effort=1e-6)["w"] == pytest.approx(47)


def test_a_form_that_is_never_finite_is_refused():
    with pytest.raises(InputError, match="finite on every row"):
        fitted("a*log(-x**2 - b**2)", np.arange(9.0), np.arange(9.0))


def test_threads_do_not_change_the_constants():
    groups = [numbered(A=[1, 2], m=[20 + 9 * k, 70], w=[2, 3]) for k in range(3)]
    one, three = (fitted_groups(gaussians(2), np.linspace(0, 100, 90), groups, n_jobs=n) for n in (1, 3))
    pd.testing.assert_frame_equal(one, three, check_exact=True)


def test_drafts_from_a_code_and_a_pool():
    x = np.linspace(5e8, 6e8, 80)
    pool = Pool([Part(x[None], 3 * np.tanh((x - m) / 4e6), np.ones(80)) for m in (5.2e8, 5.7e8)])
    code = encode(parse("A*tanh((x - m)/w)"), ["x"], dict.fromkeys("Amw", 1.0))
    draft = find_drafts(code, pool, np.tile([-np.inf, np.inf], (3, 1)), np.full(3, UNDECIDED))[0]
    np.testing.assert_allclose(draft.table([0, 1])[:2], [[3, 5.2e8, 4e6], [3, 5.7e8, 4e6]])
