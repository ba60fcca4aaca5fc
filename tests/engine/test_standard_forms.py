"""The catalogue: its entries, forms by name, and forms that compete by default."""

import numpy as np
import pandas as pd
import pytest
from formulas import with_numpy

from symtask import InputError, Task, load, search
from symtask.catalogue.forms import standard_forms
from symtask.cli.main import main
from symtask.expressions.parser import parse
from symtask.expressions.program import Program

FORMS = standard_forms()
X = np.linspace(0.25, 12, 24)


def evaluate(text, **values):
    program = Program((parse(text),))
    lines = np.broadcast_arrays(*(np.atleast_1d(values[name]) for name in program.inputs))
    return program.evaluate(np.array(lines, float))[0]


def noisy(text, size=0.02, seed=0):
    truth = with_numpy(text, {"x": X})
    return truth + size * truth.std() * np.random.default_rng(seed).normal(size=len(X))


def curve(name, **constants):
    return lambda x: evaluate(FORMS[name].formula, x=x, **constants)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_an_entry_speaks_only_of_its_own_constants(form):
    texts = [*form.derived.values(), *(side for need in form.needs for side in need.split(" <= "))]
    read = {name for text in texts for name in Program((parse(text),)).inputs}
    assert {*form.positive, *read} <= {*form.constants, "low", "high"} and len(form.constants) > 1


def derived(quantity):
    """Each form that has the quantity, as a function, with the quantity's value."""
    for form in FORMS.values():
        if quantity in form.derived:
            constants = {name: 1.1 + 0.7 * (k * 3 % 5) for k, name in enumerate(form.constants)}
            constants |= {"ke": 0.3, "ka": 2.0, "fall": 5.0, "rise": 1.0, "baseline": 0.0, "plateau": 0.0}
            yield form.name, curve(form.name, **constants), evaluate(form.derived[quantity], **constants)[0]


def test_derived_quantities_are_what_they_are_called():
    grid = np.linspace(1e-9, 60, 600_001)
    for _, f, time in (*derived("peak_time"), *derived("optimum")):
        assert grid[np.argmax(f(grid))] == pytest.approx(time, abs=1e-3)
    for _, f, area in derived("AUC"):
        assert np.trapezoid(f(grid), grid) == pytest.approx(area, 1e-4)
    for _, f, time in derived("doubling_time"):
        assert f(time) == pytest.approx(2 * f(0.0))
    for name, f, time in derived("half_life"):
        start = 30.0 if name.startswith("oral") else 0.0
        assert f(start + time) == pytest.approx(f(start) / 2)
    for _, f, width in derived("FWHM"):
        heights = f(grid - 30)
        assert np.ptp(grid[heights > heights.max() / 2]) == pytest.approx(width, abs=1e-3)
    for _, f, dose in derived("EC90"):
        assert (f(dose) - f(0.0)) / (f(1e9) - f(0.0)) == pytest.approx(0.9)
    for _, f, slope in derived("greatest_slope"):
        assert np.diff(f(grid)).max() / 1e-4 == pytest.approx(slope, 1e-4)


def test_a_form_by_name_is_fitted_named_and_saved(tmp_path):
    result = search(
        Task("y", {"dose": X}, noisy("2 + 9*x**2.5/(4**2.5 + x**2.5)")), form="hill(dose); E0 >= 0"
    )
    result.save(tmp_path / "model.json")
    [law] = load(tmp_path / "model.json").laws
    assert law.name == "hill" and "Form (hill):" in str(result)
    assert law.constants.iloc[0][["EC50", "hill"]].tolist() == pytest.approx([4, 2.5], 0.05)


def test_named_forms_combine_and_give_way_to_columns():
    y = noisy("3*exp(-(x - 3)**2) + 2*exp(-(x - 8)**2/2)")
    [law] = search(Task("y", {"mu": X}, y), form="gaussian(mu) + gaussian(mu)").laws
    assert law.name is None
    assert sorted(law.constants.iloc[0][["mu_2", "mu_3"]]) == pytest.approx([3, 8], 0.02)


def test_a_named_form_takes_one_input():
    with pytest.raises(InputError, match="hill takes one input"):
        search(Task("y", {"x": X}, X), form="hill(x, k)")


def test_groups_get_the_standard_form_on_every_seed(tmp_path):
    curves = [f"{top}/(1 + exp(-0.9*(x - {5 + top / 20})))" for top in (8, 11, 14, 19)]
    table = pd.concat(
        pd.DataFrame({"g": k, "x": X, "y": noisy(text, seed=k)}) for k, text in enumerate(curves)
    )
    for seed in range(2):
        result = search(Task("y", table[["g", "x"]], table["y"], group="g"), effort=0.2, random_state=seed)
        assert [law.name for law in result.laws] == ["logistic_growth"]
    result.save(tmp_path / "model.json")
    rivals = load(tmp_path / "model.json").rivals
    assert rivals.equals(result.rivals) and len(rivals) and (rivals["nats"] >= 0).all()


def test_a_lone_task_gets_it_too_unless_the_operators_are_chosen():
    task = Task("y", {"x": X}, noisy("47*x/(3.4 + x)"))
    assert search(task, effort=0.25).laws[0].name == "michaelis_menten"
    assert not search(task, effort=0.25, operators="add,mul,div").laws


def test_a_line_stays_a_line_and_the_best_standard_form_is_named():
    result = search(Task("y", {"x": X}, noisy("4.7*x + 13", 0.1)), effort=0.25)
    assert not result.laws and result["y"].formula.size == 5
    assert result.rivals["name"].dropna().iloc[0] in str(result)


def test_a_peak_outside_the_rows_does_not_compete():
    gaussian = FORMS["gaussian"]
    assert gaussian.suits(0, 10, [1, 5, 2]) and not gaussian.suits(0, 10, [1, 14, 2])
    assert not FORMS["power_law"].suits(-1, 10) and not FORMS["arrhenius"].suits(1990, 2020)


def test_the_command_lists_them_all(capsys):
    with pytest.raises(SystemExit):
        main(["forms"])
    listing = capsys.readouterr().out
    assert len(FORMS) >= 40 and all(form.formula in listing for form in FORMS.values())


def test_a_power_law_takes_several_inputs_and_competes_on_them():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 3, (30, 3)), columns=["span", "b", "load"])
    y = 7 * table["span"] ** 4.3 * table["b"] ** -2.7 * table["load"] ** -1.25 * rng.normal(1, 0.1, 30)
    for options in ({"effort": 0.3}, {"form": "power_law(span, b, load)"}):
        [law] = search(Task("y", table, y), **options).laws
        assert law.name == "power_law" and str(law.form) == "a*span**b_2*b**b_3*load**b_4"
        assert law.constants.iloc[0, 1:4].tolist() == pytest.approx([4.3, -2.7, -1.25], abs=0.15)


def test_a_form_reads_the_varying_input_whatever_columns_come_before_it():
    """Most samples of these groups lack the one that is marked."""
    table = pd.concat(
        pd.DataFrame(
            {
                "g": k,
                **{f"mark{j}": float(k == j) for j in range(6)},
                "x": X,
                "y": noisy(f"{20 + k}*x/(3.4 + x)", seed=k),
            }
        )
        for k in range(30)
    )
    result = search(Task("y", table.drop(columns="y"), table["y"], group="g"), effort=0.15)
    assert str(result.laws[0].form) == "Vmax*x/(Km + x)"
