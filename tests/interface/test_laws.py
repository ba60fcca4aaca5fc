import copy

import numpy as np
import pandas as pd
import pytest
from decay_study import FORM, QUICK, TEMPERATURES, decays, fit_law, task_of
from scipy.optimize import curve_fit
from straight_lines import StraightLines

from symtask import InputError, SymbolicRegressor, SymtaskWarning, Task, load, search

STUDY, NEW = decays(TEMPERATURES), decays([56], seed=1)


@pytest.fixture(scope="module")
def fitted():
    return fit_law(STUDY)


@pytest.fixture
def result(fitted):
    return copy.deepcopy(fitted)


def test_a_law_has_each_groups_constants(result):
    [law] = result.laws
    assert (str(law.form), law.per_task, law.unidentified) == (FORM, ("A", "k"), ())
    assert law.members == tuple(result) == tuple(law.constants.index) and list(law.trends) == ["k"]
    truth = np.column_stack([STUDY["start"].unique(), 0.004 * np.array(TEMPERATURES)])
    assert law.constants[["A", "k"]].to_numpy() == pytest.approx(truth, rel=0.05)
    assert law.constants["k (s.e., conditional on the form)"].equals(law.standard_errors["k"])
    rows = STUDY.join(law.constants.rename(index=int), on="temp")
    assert law.form.predict(rows) == pytest.approx(result.predict(STUDY)["conc"], abs=0.03)


def test_one_tasks_constants_and_errors_are_those_of_least_squares():
    sigma = np.linspace(1, 3, len(NEW))
    task = Task("conc", NEW[["time"]], NEW["conc"], sigma=sigma)
    [law] = search(task, form=FORM, loss="squared", **QUICK).laws
    values, covariance = curve_fit(
        lambda t, A, k: A * np.exp(-k * t), NEW["time"], NEW["conc"], [10, 0.2], sigma
    )
    assert law.constants.loc["conc", ["A", "k"]].tolist() == pytest.approx(values, 1e-5)
    assert law.standard_errors.loc["conc"].tolist() == pytest.approx(np.sqrt(np.diag(covariance)), 1e-3)


def test_the_summary_leads_with_the_law_and_has_the_formulas_digits(result):
    lines = str(result).splitlines()
    assert lines[:2] == ["Law shared by 8 groups of 'temp':", f"  conc = {FORM}"]
    assert lines[2].startswith(f"  k = {result.laws[0].trends['k']}")
    _, _, A, _, _, k, *_ = next(line for line in lines if line.startswith("44 ")).split()
    assert str(result[44].formula) == f"{A}*exp(-{k}*time)"
    assert "noise was taken as additive" in str(result) and "conditional on the form" in str(result)


def test_many_groups_get_a_short_summary_and_relative_noise_is_named():
    table = decays(range(20, 80), rows=6)
    table["conc"] = (
        table["start"] * np.exp(-0.8 * table["time"]) * np.random.default_rng(0).normal(1, 0.05, 360)
    )
    result = fit_law(table)
    assert len(str(result).splitlines()) < 32 and "45 more" in str(result) and "(median)" in str(result)
    assert "taken as relative" in str(result) and "\n79 " in result.summary(full=True)


def test_constants_that_cannot_be_told_apart_are_named():
    result = fit_law(STUDY, "A*B*exp(-k*time)")
    assert result.laws[0].unidentified == ("A", "B") and "cannot identify 'A', 'B'" in str(result)
    assert np.isinf(result.laws[0].standard_errors).all().to_dict() == {"A": True, "B": True, "k": False}


def test_bounds_declarations_and_holes_reach_the_search():
    [law] = fit_law(STUDY, f"{FORM}; 0 < k < 0.3; common(A)").laws
    assert law.per_task == ("k",) and law.constants["k"].max() == pytest.approx(0.3, abs=0.01)
    result = fit_law(STUDY, "A*f(time)", effort=0.03)
    assert {"A", "time"} < set(result.laws[0].form.inputs)
    assert min(model.formula.scores["r2"] for model in result.values()) > 0.9


def test_a_found_constant_is_not_called_after_a_column():
    table = STUDY.rename(columns={"conc": "b"}).assign(a=STUDY["temp"].map("run {}".format))
    result = search(Task("b", table[["a", "time"]], table["b"], group="a"), share="law", **QUICK)
    [law] = result.laws
    assert len(law.members) == 8 and law.per_task and not {"a", "b"} & {*law.constants}


def test_intervals_cover_fresh_observations(result):
    fresh = pd.concat([STUDY] * 20)
    truth = fresh["start"] * np.exp(-0.004 * fresh["temp"] * fresh["time"])
    observed = truth + np.random.default_rng(1).normal(0, 0.1, len(fresh))
    bounds = result.predict(fresh, interval=0.9)
    assert list(bounds) == ["prediction", "lower", "upper"] and bounds.index.equals(fresh.index)
    assert bounds["prediction"].equals(result.predict(fresh)["conc"].rename("prediction"))
    assert 0.82 < observed.between(bounds["lower"], bounds["upper"]).mean() < 0.96
    assert result[20].predict(STUDY[:12], interval=0.9).equals(bounds[:12])


def test_intervals_of_several_targets_without_a_law():
    X = STUDY[["time", "temp"]]
    Y = pd.DataFrame({"up": 2 * X["time"], "down": -X["temp"]}) + np.random.default_rng(0).normal(
        0, 1, (96, 2)
    )
    bounds = SymbolicRegressor(**QUICK).fit(X, Y).predict(X, interval=0.95)
    assert list(bounds) == [f"{name}_{part}" for name in Y for part in ("prediction", "lower", "upper")]
    assert (bounds["up_upper"] - bounds["up_lower"]).mean() == pytest.approx(2 * 1.96, rel=0.2)


def test_a_new_group_follows_the_trend_with_wider_intervals(result):
    with pytest.warns(SymtaskWarning, match="1 group not seen in training, '56'"):
        bounds = result.predict(pd.concat([NEW, STUDY[:1]]), interval=0.95).to_numpy()
    assert bounds[:12, 0] == pytest.approx(STUDY["start"].mean() * np.exp(-0.224 * NEW["time"]), rel=0.05)
    assert np.ptp(bounds[0]) > 5 * np.ptp(bounds[-1])


def test_a_new_group_whose_label_is_no_number_cannot_follow_a_trend_in_it(result):
    with pytest.warns(SymtaskWarning) as notes:
        assert result.predict(NEW.assign(temp="hot"))["conc"].isna().all()
    assert "No prediction for 12 rows" in str(notes[-1].message)
    with pytest.raises(InputError, match="follow 'temp', so 'hot' needs one number"):
        result.calibrate(Task("hot", NEW[["time"]], NEW["conc"]))


@pytest.mark.filterwarnings("error::symtask.SymtaskWarning")
@pytest.mark.parametrize(
    "task",
    [
        task_of(NEW[:1]),
        Task("conc", NEW[:2], NEW["conc"][:2]),
        Task("56", NEW[["time"]][:3], NEW["conc"][:3]),
    ],
)
def test_a_few_rows_calibrate_a_new_group(result, task):
    model = result.calibrate(task)
    assert model is result[56] and result.laws[0].members[-1] == result.laws[0].constants.index[-1] == "56"
    assert result.predict(NEW)["conc"].tolist() == pytest.approx(NEW["conc"], abs=0.4)


def test_calibrating_several_groups_adds_all_or_none(result):
    with pytest.raises(InputError, match="already has '20'"):
        result.calibrate(task_of(decays([50, 20])))
    with (
        pytest.warns(SymtaskWarning, match="read '020' as '20'"),
        pytest.raises(InputError, match="has '20'"),
    ):
        result.calibrate(task_of(NEW.assign(temp="020")))
    assert len(result) == 8
    assert list(result.calibrate(task_of(decays([50, 60])))) == ["50", "60"] == list(result)[8:]


def test_separate_tables_share_a_law_and_their_dates_start_apart():
    def table(temp, rows):
        days = pd.Timestamp("2024-01-01") + pd.to_timedelta(10 * temp + rows["time"], "D")
        return Task(f"oven {temp}", {"time": days}, rows["conc"])

    result = search([table(*each) for each in STUDY.groupby("temp")], form=FORM, **QUICK)
    result.calibrate(table(56, NEW))
    first = NEW["start"][0] * np.exp(-0.224 * 0.2)
    assert result.laws[0].constants.loc["oven 56", ["A", "k"]].tolist() == pytest.approx([first, 0.224], 0.03)


@pytest.mark.filterwarnings("ignore::symtask.SymtaskWarning")
def test_everything_survives_saving(result, tmp_path):
    result.calibrate(task_of(NEW))
    result.save(tmp_path / "model.json")
    again, rows = load(tmp_path / "model.json"), decays([20, 56, 99])
    assert str(again) == str(result) and again.laws[0].constants.equals(result.laws[0].constants)
    assert again.predict(rows, interval=0.9).equals(result.predict(rows, interval=0.9))
    assert again.calibrate(task_of(rows[-3:])).formula == result.calibrate(task_of(rows[-3:])).formula


def test_a_task_that_is_given_another_formula_leaves_the_law():
    result = search(task_of(STUDY), share="law", **QUICK)
    result[20].choose(size=1)
    assert "20" not in result.laws[0].members and "Formulas of their own" in str(result)


def test_a_gross_error_is_named_by_the_users_row_and_not_scored():
    table = STUDY.copy()
    table.loc[3, "time"], table.loc[40, "conc"] = np.nan, 900.0
    with pytest.warns(SymtaskWarning) as notes:
        result = fit_law(table)
    assert result[68].outliers == (41,) and result[68].formula.scores["rmse"] < 0.2
    assert "data row 41." in str(notes[-1].message) and "data row 41." in str(result)


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (lambda result: result.predict(STUDY, interval=95), "between 0 and 1"),
        (lambda result: result.calibrate(Task("56", NEW[["start"]], NEW["conc"])), "no column 'time'"),
        (lambda _: search(task_of(STUDY), algorithm=StraightLines()).predict(STUDY, 0.9), "default search"),
        (lambda _: search(task_of(STUDY), algorithm=StraightLines()).calibrate(task_of(NEW)), "no law"),
        (lambda _: fit_law(STUDY, loss="hubert"), "not a known loss"),
        (lambda _: fit_law(STUDY, algorithm="mfo"), "form applies to the default search only"),
        (lambda _: search(task_of(STUDY), loss="huber", algorithm="gp"), "loss applies to the default"),
        (lambda _: search(task_of(STUDY), share="law", algorithm="gp"), "share applies to the default"),
        (lambda _: search(task_of(STUDY, sigma=STUDY["time"] - 0.2)), "positive number.*data row 1"),
        (lambda _: search(task_of(STUDY, auxiliary=True)), "Every task is auxiliary"),
    ],
)
def test_what_cannot_be_done_is_named(fitted, use, cause):
    with pytest.raises(InputError, match=cause):
        use(fitted)
