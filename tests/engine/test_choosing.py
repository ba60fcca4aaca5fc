"""Which formula is chosen for measured rows, and what is said of the others."""

import numpy as np
import pandas as pd
import pytest

from symtask import Task, load, search
from symtask.algorithms.cooperative.selection.novelty import curve_rate, novelty
from symtask.expressions.parser import parse
from symtask.expressions.postfix import encode
from symtask.expressions.sums import terms_of
from symtask.expressions.tree import size, symbols
from symtask.fitting.prior import coincidence_nats, structure_nats

RNG = np.random.default_rng


def price(text):
    return structure_nats(encode(parse(text), ["x", "z"]), 2)


def test_a_node_costs_more_where_people_seldom_write_it():
    assert price("sin(exp(x))*z") > price("sin(z)*exp(x)") + 2
    assert price("1/(1 + exp(x))") < price("1/(1 + z)*exp(x)")
    assert price("x**2.25") > price("x**2.5") > price("x**1.5")


def test_only_unlike_inputs_pay_for_sharing_a_factor():
    names, box = ["sex", "IQ", "before", "after"], np.array([[0, 1], [70, 140], [0, 10], [0.5, 9.8]])
    costs = [
        coincidence_nats(encode(parse(text), names), box)
        for text in ("sex + IQ", "after - before", "2*sex + IQ")
    ]
    assert costs[0] > 0 and costs[1:] == [0, 0]


def test_two_coefficients_that_happen_to_agree_stay_apart():
    rng = RNG(0)
    X = pd.DataFrame({"age": rng.uniform(20, 60, 80), "IQ": rng.uniform(80, 130, 80)})
    formula = search(Task("y", X, 0.37 * (X.age + X.IQ) + rng.normal(0, 6, 80)), effort=0.2)["y"].formula
    assert sorted(map(symbols, terms_of(formula.program.outputs[0])))[-2:] == [["IQ"], ["age"]]


def test_structure_counts_more_where_neighbours_are_missed_alike():
    x, starts = RNG(0).permutation(np.linspace(0, 6, 400)), np.array([0, 400])
    noisy, smooth = (curve_rate(x, misses, starts, 400) for misses in (RNG(1).normal(size=400), np.sin(x)))
    assert noisy < 2 and smooth == pytest.approx(16)
    assert novelty(3.0, smooth).nats == 0 and novelty(500.0, None).nats == 30


def growth(seed):
    """Every plant is off alike on each day, as if the scales had been."""
    rng, days = RNG(seed), np.arange(1.0, 11)
    quirks = 1 + 0.02 * rng.normal(size=10)
    curves = [
        top / (1 + np.exp(0.8 * (4.5 - days))) * quirks + rng.normal(0, 0.15, 10)
        for top in np.linspace(8, 20, 10)
    ]
    return pd.DataFrame(
        {"plant": np.repeat(list("abcdefghij"), 10), "day": np.tile(days, 10), "y": np.ravel(curves)}
    )


def test_quirks_that_all_groups_share_do_not_buy_a_new_formula():
    table = growth(0)
    task = Task("y", table[["plant", "day"]], table["y"], group="plant")
    [name] = {search(task, effort=0.3, random_state=seed).laws[0].name for seed in range(2)}
    assert name in ("logistic_growth", "richards")


def test_a_clear_formula_still_beats_the_standard_forms():
    x = np.linspace(0.3, 5, 100)
    result = search(
        Task("y", {"x": x}, np.sqrt(x) + 0.3 * np.sin(3 * x) + RNG(0).normal(0, 0.05, 100)), effort=0.3
    )
    assert not result.laws and "sin(3*x)" in str(result["y"].formula)


def test_years_are_counted_from_their_start_and_never_both_ways():
    year = np.arange(1990.0, 2020)
    result = search(
        Task("y", {"year": year}, 40 * np.exp(0.11 * (year - 1990)) * RNG(0).normal(1, 0.02, 30)), effort=0.3
    )
    assert str(result.laws[0].form) == "A*exp(k*(year - 1990))"


def test_a_label_of_the_group_that_explains_nothing_stays_out_of_the_law():
    table = growth(1)
    table["shelf"] = np.repeat(RNG(2).uniform(1, 3, 10), 10)
    result = search(
        Task("y", table.drop(columns="y"), table["y"], group="plant"), effort=0.3, operators="add,mul,div,exp"
    )
    assert "shelf" not in result.laws[0].form.inputs


@pytest.mark.parametrize("group", ["plant", None])
def test_a_guess_is_ranked_however_far_behind(group):
    table = growth(0)[: 100 if group else 10]
    task = Task("y", table[["plant", "day"] if group else ["day"]], table["y"], group=group)
    result = search(task, effort=0.2, guesses="1.5*day")
    [guess] = result.rivals.query("name == 'guess'").itertuples()
    assert guess.nats > 1 and "day" in guess.form and f"your guess {guess.form} by" in str(result)


def test_intervals_widen_beyond_the_rows_where_rivals_part(tmp_path):
    x = np.linspace(1, 8, 15)
    task = Task("y", {"x": x}, 10 * x / (5 + x) + RNG(0).normal(0, 0.15, 15))
    result, new = search(task, effort=0.3), {"x": [4.0, 40.0]}
    result.save(tmp_path / "model.json")
    band = load(tmp_path / "model.json").predict(new, interval=0.95)
    given = search(task, form=f"{result.laws[0].name}(x)").predict(new, interval=0.95)
    widening = (band["upper"] - band["lower"]) / (given["upper"] - given["lower"])
    assert band.equals(result.predict(new, interval=0.95))
    assert widening[0] == pytest.approx(1, abs=0.1) and widening[1] > 1.3


def test_many_weak_effects_give_small_terms_in_order_of_importance():
    rng = RNG(0)
    X = pd.DataFrame(rng.normal(size=(500, 7)), columns=list("abcdfgh"))
    y = X @ [0.4, 2.1, 0.7, 1.3, 0.9, 0.3, 0.5] + 0.4 * X.a**2 + 0.3 * X.b * X.d + rng.normal(0, 1.5, 500)
    formula = search(Task("y", X, y), effort=0.2)["y"].formula
    terms = terms_of(formula.program.outputs[0])
    assert symbols(terms[0]) == ["b"] and len(terms) > 6 and max(map(size, terms)) <= 15
    assert formula.scores["rmse"] < 1.53


def test_a_coefficient_that_happens_to_be_near_one_does_not_decide():
    x = np.linspace(0.5, 15, 27)
    y = 4.3 * (1 - np.exp(-0.2 * x)) + RNG(3).normal(0, 0.5, 27)
    results = [search(Task("y", {"x": x * unit}, y), effort=0.3) for unit in (1, 60)]
    first, second = ([law.name for law in result.laws] for result in results)
    assert first == second != []


def test_a_shrunk_sum_leaves_out_one_of_a_columns_labels():
    rng = RNG(0)
    X = pd.DataFrame(rng.normal(size=(60, 6)), columns=list("abcdfg")).assign(site=list("pqr") * 20)
    y = X.iloc[:, :6] @ rng.uniform(0.5, 1.5, 6) + np.tile([-3.0, 0.5, 2.5], 20) + rng.normal(0, 1.5, 60)
    inputs = search(Task("y", X, y), effort=0.1)["y"].formula.inputs
    assert len(inputs) > 6 and sum(name.startswith("site=") for name in inputs) == 2
