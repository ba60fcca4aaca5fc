import numpy as np
import pandas as pd
import pytest

from symtask import InputError, SymbolicClassifier, SymtaskWarning, Task, search
from symtask.data.tasks.holdout import read_holdout, split
from symtask.data.tasks.prepare import prepare

QUICK = {"effort": 0.03, "n_jobs": 1}


@pytest.mark.parametrize("form", [None, "a*x/(b + x)"])
def test_the_unit_of_the_weights_changes_nothing(form):
    rng = np.random.default_rng(0)
    x, weights = rng.uniform(0, 10, 60), rng.integers(500, 3000, 60)
    y = 10 * x / (x + 2) + rng.normal(0, 0.2, 60)
    with pytest.warns(SymtaskWarning, match="give them as counts"):
        whole = search(Task("y", {"x": x}, y, sample_weight=weights), form=form, **QUICK)
    shares = search(Task("y", {"x": x}, y, sample_weight=weights / weights.sum()), form=form, **QUICK)
    assert str(whole) == str(shares)
    assert whole.predict({"x": x}, interval=0.95).equals(shares.predict({"x": x}, interval=0.95))


@pytest.fixture
def mortality():
    dose, dead = np.arange(6.0), np.array([2, 9, 17, 35, 48, 55])
    return pd.DataFrame(
        {"dose": [*dose, *dose], "dead": np.repeat([True, False], 6), "n": [*dead, *(60 - dead)]}
    )


def test_counted_classes_act_as_repeated_rows(mortality):
    repeated = mortality.loc[mortality.index.repeat(mortality["n"])]
    counted = SymbolicClassifier(**QUICK).fit(mortality[["dose"]], mortality["dead"], counts=mortality["n"])
    written_out = SymbolicClassifier(**QUICK).fit(repeated[["dose"]], repeated["dead"])
    assert str(counted.result_) == str(written_out.result_)
    assert counted.predict_proba(mortality[["dose"]])[[0, 5], 1] == pytest.approx([0.05, 0.93], abs=0.04)


def test_counts_too_many_to_write_out_keep_their_evidence():
    x, y, counts = np.arange(5.0), np.array([0.1, 0.9, 2.2, 2.9, 4.1]), np.array([3, 1, 2, 4, 2])
    few, many = (
        search(Task("y", {"x": x}, y, counts=counts * scale), form="a*x + b") for scale in (100, 1_000_000)
    )
    assert many["y"].rows == 12_000_000
    assert many.laws[0].constants["a"].item() == pytest.approx(np.polyfit(x, y, 1, w=np.sqrt(counts))[0])
    assert (few.laws[0].standard_errors / many.laws[0].standard_errors).to_numpy() == pytest.approx(100, 0.01)


def test_counts_on_the_command_line(command, mortality):
    mortality.to_csv("train.csv", index=False)
    mortality[:3].to_csv("test.csv", index=False)
    status, out, _ = command("fit train.csv -t dead --counts n --test test.csv --effort 0.03")
    assert status == 0
    assert [line.split()[1] for line in out.splitlines() if line.startswith("dead ")] == ["360", "28"]


@pytest.mark.parametrize(("counts", "cause"), [([1, 2.5, 1], "whole number"), ([1, -2, 1], "not negative")])
def test_a_bad_count_is_named(counts, cause):
    with pytest.raises(InputError, match=f"{cause}, but is not in data row 2"):
        search(Task("y", {"x": [1, 2, 3]}, [1, 2, 4], counts=counts))


@pytest.mark.parametrize("holdout", ["random", "last"])
def test_copies_of_a_row_stay_on_one_side(holdout):
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.repeat(np.arange(40), 3))
    task = Task("y", {"x": rng.random(40)[rows]}, rng.random(40)[rows])
    [kept], [held] = split(read_holdout(holdout), [task], prepare([task]), seed=0)
    assert len(held.y) == 30 and not set(held.y) & set(kept.dataset.target)


@pytest.mark.parametrize("as_counts", [False, True])
def test_copies_of_a_noisy_row_do_not_pay_for_a_longer_formula(as_counts):
    rng = np.random.default_rng(0)
    x, rows = rng.uniform(0, 1, 30), np.arange(30).repeat(1 if as_counts else 6)
    y = 3 * x + rng.normal(0, 0.3, 30)
    task = Task("y", {"x": x[rows]}, y[rows], counts=np.full(30, 6) if as_counts else None)
    assert search(task, effort=0.1)["y"].formula.size == 3


def test_a_rare_class_among_many_counted_rows_is_not_sampled_away():
    age = np.arange(18.0, 46)
    cases = np.rint(12_000 * np.exp(0.13 * age - 11))
    X, n = {"age": np.tile(age, 2)}, [*cases, *np.full(28, 12_000)]
    model = SymbolicClassifier(effort=0.1).fit(X, np.repeat([1, 0], 28), counts=n)
    assert model.predict_proba({"age": age})[:, 1] == pytest.approx(np.exp(0.13 * age - 11), 0.3)


def test_a_clear_effect_of_one_input_on_a_few_rows_of_classes_is_kept():
    dose, moved = np.repeat([0.8, 1, 1.2, 1.4, 1.6], 6), np.arange(30) % 6 < np.repeat([5, 5, 3, 2, 0], 6)
    assert SymbolicClassifier(effort=0.1).fit({"dose": dose}, moved).result_["y"].formula.inputs == ("dose",)
