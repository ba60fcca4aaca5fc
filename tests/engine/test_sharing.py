"""Shared laws and transfer, through the public interface and under work budgets."""

import re
import sys

import numpy as np
import pandas as pd
import pytest
from formulas import with_numpy
from numba.core.dispatcher import Dispatcher

from symtask import Task, load, search
from symtask.algorithms.cooperative.laws.annealing.draft import Draft
from symtask.algorithms.cooperative.laws.annealing.penalties import form_nats
from symtask.algorithms.cooperative.laws.candidate import fit_draft, pool_of
from symtask.algorithms.cooperative.laws.family import Family
from symtask.algorithms.cooperative.objective import Objective
from symtask.data.tasks.dataset import Dataset
from symtask.expressions.parser import parse
from symtask.expressions.postfix import encode

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def study(curves, rows=14, noise=0.02, seed=0, high=8.0):
    """`curves` maps each group to its formula of x. The noise is a share of each group's size."""
    rng, tables = np.random.default_rng(seed), []
    for (group, text), count in zip(curves.items(), np.resize(rows, len(curves)), strict=True):
        x = rng.uniform(0.2, high, count)
        truth = with_numpy(text, {"x": x})
        y = truth + noise * np.sqrt(np.mean(truth**2)) * rng.normal(size=count)
        tables.append(pd.DataFrame({"g": group, "x": x, "y": y, "truth": truth}))
    return pd.concat(tables, ignore_index=True)


def fit(table, effort=0.12, inputs=("g", "x"), **options):
    return search([Task("y", table[list(inputs)], table["y"], group="g")], effort=effort, **options)


DECAYS = {f"s{k}": f"{a}*exp(-0.4*x)" for k, a in enumerate([3, 8, 5, 4.4, 9, 6.5])}


def test_one_law_with_one_constant_for_each_group():
    table = study(DECAYS)
    result = fit(table)
    [law] = result.laws
    assert (str(law.form), law.per_task, len(law.members)) == ("A*exp(-k*x)", ("A",), 6)
    np.testing.assert_allclose(law.constants["A"], [3, 8, 5, 4.4, 9, 6.5], rtol=0.03)
    np.testing.assert_allclose(result.predict(table)["y"][:14], with_numpy(result["s0"].formula, table[:14]))


def test_exact_groups_give_an_exact_law():
    [law] = fit(study({k: f"{k + 2}*x/({k % 3 + 0.5} + x)" for k in range(5)}, noise=0), effort=1).laws
    assert len(law.per_task) == 2 and law.form.size == 7 and law.standard_errors.max().max() < 1e-10


def test_an_odd_group_gets_its_own_formula():
    table = study(DECAYS | {"odd": "2 + sin(1.5*x)"}, rows=20)
    result = fit(table, effort=0.25)
    assert (str(result.laws[0].form), result.laws[0].members) == ("A*exp(-k*x)", tuple(DECAYS))
    assert result["odd"].formula.scores["r2"] > 0.99


def test_two_clusters_get_two_laws():
    waves = {f"w{k}": f"{k + 2.5}*sin({1 + k / 9}*x)" for k in range(5)}
    result = fit(study(DECAYS | waves, rows=20), effort=0.4)
    assert {law.members for law in result.laws} == {tuple(DECAYS), tuple(waves)}


def test_none_and_law_force_the_choice():
    table = study({"a": "x**2", "b": "3 + sin(2*x)", "c": "1/x"}, rows=30, noise=0.005)
    assert not fit(study(DECAYS), effort=0.03, share="none").laws
    assert not any(law.members for law in fit(table).laws)
    assert len(fit(table, effort=0.03, share="law").laws[0].members) == 3


def test_a_group_of_two_rows_gets_sensible_constants():
    curves = {k: f"{5 + k % 4}*x/({1 + k % 3 / 4} + x)" for k in range(9)}
    result = fit(study(curves, rows=[14] * 8 + [2], noise=0.03))
    x = np.linspace(0.5, 8, 9)
    np.testing.assert_allclose(
        result[8].predict(pd.DataFrame({"x": x})), with_numpy(curves[8], {"x": x}), rtol=0.15
    )


def test_constants_mean_the_same_in_every_group():
    rates = study(
        {k: f"{k + 2}*exp(-{0.2 + k / 50}*x) + {7 - k}*exp(-{2 + k / 9}*x)" for k in range(6)}, 40, 0.002
    )
    constants = fit(rates, form="A*exp(-a*x) + B*exp(-b*x)").laws[0].constants
    assert np.ptp(np.sign(constants["a"] - constants["b"])) == 0
    waves = study({k: f"{k + 1}*cos({0.5 + k / 7}*x + {2.9 + k / 10})" for k in range(6)}, 40)
    constants = fit(waves, form="A*cos(w*x + p)").laws[0].constants
    assert np.ptp(constants["p"]) < 0.7 and constants[["A", "w"]].min().min() > 0


def test_says_what_cannot_be_identified():
    assert set(fit(study(DECAYS), form="A*B*exp(-k*x)").laws[0].unidentified) == {"A", "B"}


def test_a_form_with_a_hole():
    [law] = fit(
        study({k: f"{k + 2}*exp(-0.4*x) + 0.5*sqrt(x)" for k in range(5)}, noise=0),
        1,
        form="A*exp(-k*x) + f(x)",
    ).laws
    assert law.per_task == ("A",) and law.constants["k"].iloc[0] == pytest.approx(0.4)


@pytest.mark.filterwarnings("ignore::symtask.SymtaskWarning")
def test_a_label_that_is_a_quantity_explains_the_constants():
    curves = {t: f"5*exp(-{0.1 * np.exp(t / 30)}*x)" for t in (10, 20, 30, 35, 50, 60, 70)}
    result = fit(study(curves, noise=0.01))
    new = pd.DataFrame({"g": 42, "x": [1.0, 4.0]})
    np.testing.assert_allclose(
        result.predict(new)["y"], 5 * np.exp(-0.1 * np.exp(42 / 30) * new.x), rtol=0.02
    )


def test_subject_numbers_explain_nothing_even_when_sorted():
    sizes = np.sort(np.random.default_rng(0).uniform(2, 9, 10))
    assert not fit(study({k + 1: f"{a}*exp(-0.4*x)" for k, a in enumerate(sizes)})).laws[0].trends


@pytest.mark.filterwarnings("ignore::symtask.SymtaskWarning")
def test_a_mistyped_row_does_not_bend_its_group():
    table = study(DECAYS)
    table.loc[20, "y"] *= 100
    np.testing.assert_allclose(fit(table, 0.2).predict(table)["y"], table["truth"], rtol=0.06)


def related_tasks(auxiliary=False):
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (300, 5)), columns=list("abcdg"))
    u = np.sin(X.a * X.b + X.c)
    return X, [
        Task("easy", X, (2 * u * X.g).rename("easy"), auxiliary=auxiliary),
        Task("hard", X, (X.g * np.sin(X.d + u) / (X.d + u**2)).rename("hard")),
    ]


def test_an_easy_task_unlocks_a_hard_one_and_their_part_is_named():
    _, tasks = related_tasks()
    result = search(tasks, effort=0.5)
    assert result["hard"].formula.scores["rmse"] < 1e-12
    assert result.transfer.loc["hard", "easy"] > result.transfer.loc["easy", "hard"]
    assert {str(model.formula).splitlines()[0] for model in result.values()} == {"u = sin(a*b + c)"}
    assert search(tasks, effort=0.5, share="none")["hard"].formula.scores["rmse"] > 1e-6


def test_an_auxiliary_task_that_does_not_help_does_not_prolong_the_search():
    X, [easy, _] = related_tasks()
    noise = Task("noise", X, np.random.default_rng(1).normal(size=300), auxiliary=True)
    assert search([easy, noise], effort=1e6)["easy"].formula.scores["rmse"] < 1e-12


def test_no_later_fit_needs_another_compilation():
    """The first fit's rehearsal compiles each kernel for one set of types, which must serve every fit."""
    fit(study(DECAYS), 0.03, form="A*exp(-k*x) + f(x); k > 0", loss="huber")
    X, tasks = related_tasks()
    search([*tasks, Task("kind", X.to_numpy(np.float32), X.a > 2, kind="classification")], effort=0.03)
    search(tasks, effort=0.02, constraints="increasing(a); 0 <= a <= 4", share="law")
    search([Task("flat", np.ones((5, 1)), np.arange(5))])
    modules = [
        module for name, module in sys.modules.items() if re.match(r"symtask\.(?!algorithms.papers)", name)
    ]
    kernels = {
        value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher)
    }
    assert len(kernels) > 8 and [kernel for kernel in kernels if len(kernel.signatures) > 1] == []


@pytest.mark.parametrize("group", [None, "g"])
def test_any_names_in_the_default_search(group, tmp_path):
    names = ["E", "lambda", "sin", "rain %", "a b", "a_b"]
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (90, 6)), columns=names)
    y = X.prod(axis=1) / X["a b"] ** 2 * (np.arange(90) % 3 + 2 if group else 1)
    X = X.assign(g=np.arange(90) % 3) if group else X
    search([Task("y", X, y, group=group)], effort=0.3).save(tmp_path / "model.json")
    result = load(tmp_path / "model.json")
    assert all(
        text in str(next(iter(result.values())).formula) for text in ('"lambda"', '"sin"', '"rain %"', "a_b")
    )
    np.testing.assert_allclose(result.predict(X[X.columns[::-1]])["y"], y, rtol=1e-11)


def test_standard_errors_allow_for_a_fitted_trend():
    levels, scores = np.array([10, 20, 30, 35, 50, 60, 70, 90]), []
    for seed in range(12):
        table = study({t: f"{3 + t % 7}*exp(-{0.004 * t}*x)" for t in levels}, seed=seed)
        [law] = fit(table, 0.02, form="A*exp(-k*x)").laws
        assert "k" in law.trends
        scores += list((law.constants["k"] - 0.004 * levels) / law.standard_errors["k"])
    assert 0.6 < np.std(scores) < 1.3


def test_a_class_that_nothing_predicts_gets_its_share():
    X = np.random.default_rng(0).normal(size=(150, 2))
    model = search([Task("y", X, np.arange(150) < 30, kind="classification")], effort=0.05)["y"]
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], 0.2, atol=0.01)


def test_rounding_does_not_keep_a_constant_per_group_on_exact_data():
    rng, group = np.random.default_rng(0), np.repeat(np.arange(10), 100)
    t, (rate, phase) = rng.uniform(0, 9.42, 1000), rng.uniform([0.2, -0.2], [1, 0.3], (10, 2))[group].T
    task = Task("y", {"g": group, "t": t}, np.exp(-rate * t) * np.cos(1.389 * t + phase), group="g")
    assert len(search(task).laws[0].per_task) == 2


def test_of_two_equal_forms_the_one_with_the_scale_in_front_is_cheaper():
    plain, hidden = (encode(parse(text), ["x"], {"a": 2, "b": 3}) for text in ("a*x/(b + x)", "x/(a*x + b)"))
    assert form_nats(plain, 1) < form_nats(hidden, 1) - 1


@pytest.mark.parametrize(("power", "is_absurd"), [(2, False), (8, True)])
def test_a_group_pays_for_exploding_where_the_others_were_measured(power, is_absurd):
    datasets = []
    for group, high in enumerate([2, 10, 10]):
        x = np.linspace(0.1, high, 12)
        y = 3 * x + (x / high) ** power + np.random.default_rng(group).normal(0, 0.01, 12)
        datasets.append(Dataset(str(group), ("x",), x[None], y, np.ones(12), grouped=True))
    text, members, family = f"3*x + a*x**{power}", range(3), Family(datasets, None, "auto")
    draft = Draft(encode(parse(text), ["x"], {"a": 0.1}), np.array([0.1]), np.array([True]))
    assert (
        fit_draft(family, draft, members, pool_of(family, members), 2).is_absurd_among_groups() == is_absurd
    )

    objective = Objective.of(datasets[0], datasets[1:], "auto", None)
    problem = objective.tidy_problem
    own = problem.fit(parse(text.replace("a", "0.1")))
    assert (problem.absurdity_nats(own, objective.other_groups) > problem.absurdity_nats(own)) == is_absurd
