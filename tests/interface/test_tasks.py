import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from straight_lines import StraightLines

from symtask import InputError, SymtaskWarning, Task, search
from symtask.data.tasks.prepare import prepare

pytestmark = pytest.mark.filterwarnings("error")
Y = [1.0, 2.0, 4.0, 8.0]


def dataset(X, y=Y, **details):
    [prepared] = prepare([Task("y", X, y, **details)])
    return prepared.dataset


def fitted(X, y, **details):
    return search(Task("y", X, y, **details), algorithm=StraightLines())


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch, dict])
def test_frames_of_any_library(make):
    found = dataset(make({"a": [1, 2, 3, 4], "on": [True, False] * 2, "side": ["l", "r", "r", "l"]}))
    assert found.inputs == ("a", "on", "side=r")
    assert found.columns.tolist() == [[1, 2, 3, 4], [1, 0, 1, 0], [0, 1, 1, 0]]


def test_arrays_get_numbered_names():
    assert dataset(np.ones((4, 2))).inputs == dataset(pd.DataFrame(np.ones((4, 2)))).inputs == ("x0", "x1")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", " 2.5", "-3e2", "+4"], [1, 2.5, -300, 4]),
        (["1,5", "2", "\N{MINUS SIGN}0,25", "1.234,5"], [1.5, 2, -0.25, 1234.5]),
        (["1,234.5", "$2", "1 000", "12.5"], [1234.5, 2, 1000, 12.5]),
        (["10%", "12.5 %", "0", "150%"], [0.1, 0.125, 0, 1.5]),
        ([1, "2", 3.5, "4"], [1, 2, 3.5, 4]),
        (["TRUE", "false", "True", "FALSE"], [1, 0, 1, 0]),
        (["2024-01-30", "2024-02-01", "2024-03-01 12:00", "2024-01-31"], [0, 2, 31.5, 1]),
        (["30/01/2024", "01/02/2024", "1/3/2024", "31/01/2024"], [0, 2, 31, 1]),
        (["01/30/2024", "02/01/2024", "Mar 1, 2024", "31-Jan-24"], [0, 2, 31, 1]),
        (["30.12.99", "31.12.99", "13.01.00", "1.2.00"], [0, 1, 14, 33]),
        (["1 Jun 68", "1 Jun 69", "1 Jun 70", "1 Jun 76"], [0, 365, 730, 2922]),
        ([datetime.time(8), datetime.timedelta(hours=26), datetime.time(9, 30), "30:00"], [8, 26, 9.5, 30]),
        (["08:00", "08:30", "12:00:00", "9:15"], [8, 8.5, 12, 9.25]),
        (pd.date_range("2024-03-30", periods=4, freq="6h", tz="Europe/Paris"), [0, 6, 12, 18]),
    ],
)
def test_written_values(cells, values):
    assert dataset(pd.DataFrame({"a": cells})).columns.tolist() == [values]


@pytest.mark.parametrize("gap", ["n.d.", "", None, np.nan, "#DIV/0!", "-"])
def test_a_gap_costs_its_row_and_not_the_column(gap):
    with pytest.warns(SymtaskWarning, match="1 row with no value for 'a'"):
        found = dataset(pd.DataFrame({"a": ["1", gap, "3", "4"]}))
    assert (found.columns.tolist(), found.target.tolist()) == ([[1, 3, 4]], [1, 4, 8])


def test_a_gap_in_one_target_costs_only_that_task():
    X = np.arange(4.0)
    with pytest.warns(SymtaskWarning, match="1 row where the target 'c' is empty"):
        a, b, c = prepare([Task("a", X, Y), Task("b", X.copy(), Y), Task("c", X, [1, None, 3, 4])])
    assert a.dataset.columns is b.dataset.columns
    assert (b.dataset.rows, c.dataset.rows) == (4, 3)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("note", [None, None, None, "redo"], "is mostly empty"),
        ("name", ["ann", "bo", "cy", "di"], "holds row labels"),
        ("sample_id", [11, 12, 14, 17], "holds row labels"),
        ("Unnamed: 0", [0, 1, 2, 3], "holds row labels"),
    ],
)
def test_columns_that_are_no_inputs_are_left_out_by_name(name, cells, reason):
    with pytest.warns(SymtaskWarning, match=f"column '{name}', which {reason}"):
        found = dataset(pd.DataFrame({name: cells, "day": [1, 2, 3, 4]}))
    assert (found.inputs, found.rows) == (("day",), 4)


def test_categories_are_taken_as_written():
    assert dataset({"g": pd.Categorical(["Aa", "AA", "aa", "AA"])}).inputs == ("g=AA", "g=Aa", "g=aa")
    assert dataset({"region": ["NA", "EU", "NA", "EU"]}).columns.tolist() == [[1, 0, 1, 0]]


def test_zero_weights_drop_rows():
    found = dataset(np.arange(4), sample_weight=[0.5, 0, 0.25, 0.25])
    assert (found.target.tolist(), found.weights.tolist()) == ([1, 4, 8], [1, 0.5, 0.5])


def test_classes_are_sorted_labels():
    found = dataset(np.arange(4), ["pass", "fail", "fail ", "pass"], kind="classification")
    assert (found.classes, found.target.tolist()) == (("fail", "pass"), [1, 0, 0, 1])


def test_groups_are_tasks_of_one_family(study):
    first, second = prepare([Task("conc", study[["subject", "time"]], study["conc"], group="Subject")])
    assert (first.dataset.name, second.dataset.name) == ("007", "Zoë")
    assert first.dataset.family == second.dataset.family
    assert second.dataset.target.tolist() == study["conc"][5:].tolist()


@pytest.mark.parametrize(
    ("X", "y", "details", "cause"),
    [
        ({"a": [1, 2, np.inf, 4]}, Y, {}, "'a' has infinity in data row 3"),
        ({"a": ["1", "2", "3O", "4"]}, Y, {}, "looks like numbers but has '3O' in data row 3"),
        ({"a": ["5 mg", "5 mg", "1 g", "1 g"]}, Y, {}, "looks like numbers but has '5 mg'"),
        ({"a": ["1,234", "2,345", "5", "6"]}, Y, {}, "decimal or a number of thousands"),
        ({"a": ["01/02/2024", "03/04/2024"] * 2}, Y, {}, "day or the month"),
        ({"a": ["24-01-04", "24-01-07"] * 2}, Y, {}, "'24-01-04' could start with the day or the year"),
        ({"a": ["13/06/10", "13/06/35", "13/06/45", "13/06/50"]}, Y, {}, "four digits"),
        ({"a": ["10%", "14", "18%", "22%"]}, Y, {}, "14 in data row 2 has no per cent sign"),
        ({"a": ["None", "1", "2", "5"]}, Y, {}, "has 'None' in data row 1"),
        ({"a": ["red", "red\u200b", "blue", "blue"]}, Y, {}, r"both 'red' and 'red\\u200b'"),
        ({"a": ["Red", "red", "blue", "blue"]}, Y, {}, "both 'Red' and 'red'"),
        (pd.DataFrame(np.ones((4, 2)), columns=["a", "a "]), Y, {}, "2 columns are called 'a'"),
        (np.ones((4, 0)), Y, {}, "No column is left"),
        ([[1], [2, 3]], Y, {}, "different lengths"),
        ([1, 2, 3], Y, {}, "4 values, but X has 3 rows"),
        ([1], [1], {}, "at least two complete rows"),
        (Y, [np.nan] * 4, {}, "has no values"),
        (Y, list("abab"), {}, "must hold numbers"),
        (Y, list("aaaa"), {"kind": "classification"}, "only one class"),
        (Y, Y, {"kind": "regress"}, "did you mean 'regression'"),
        (Y, Y, {"sample_weight": [1, -1, 1, 1]}, "not negative"),
        ({"a": Y, "site": Y}, Y, {"group": "sight"}, "no column 'sight'"),
        ({"a": Y[::-1], "site": Y}, Y, {"group": "site"}, "No two rows share"),
    ],
)
def test_bad_data_is_named(X, y, details, cause):
    with pytest.raises(InputError, match=cause):
        dataset(X, y, **details)


def test_predict_matches_columns_by_name(study):
    model = fitted(study[["dose", "time"]], study["dose"] - study["time"])["y"]
    assert model.predict({"extra": ["x"], " TIME": [1], "dose": [5]}) == pytest.approx([4])
    assert model.predict([[5, 1]]) == pytest.approx([4])
    with pytest.raises(InputError, match="no column 'time'; did you mean 'tim'"):
        model.predict({"dose": [5], "tim": [1]})


def test_a_missing_column_is_not_taken_for_one_that_differs_in_case():
    model = fitted({"t": Y, "T": [3, 1, 4, 1]}, Y[::-1])["y"]
    with pytest.raises(InputError, match="no column 't'"):
        model.predict({"T": [1]})


def test_new_dates_count_from_the_training_origin():
    result = fitted({"day": pd.date_range("2024-01-01", periods=4)}, [0, 2, 4, 6])
    assert result["y"].predict({"day": ["2024-01-11"]}) == pytest.approx([20])
    assert "'day' is in days since 2024-01-01" in str(result)


def test_rows_of_an_unknown_group_or_level_get_no_prediction(study):
    study = study.replace("007", "Bo")
    X, new = (
        study[["subject", "dose", "time"]],
        pd.DataFrame({"subject": ["Zoë", "Al"], "dose": 1, "time": 1}),
    )
    for group in ("subject", None):
        result = fitted(X, study["conc"], group=group)
        with pytest.warns(SymtaskWarning) as seen:
            assert result.predict(new)["y"].tolist() == pytest.approx([15, np.nan], nan_ok=True)
        assert "not seen in training: 'Al'" in str(seen[0].message)


def test_a_label_that_lost_its_zeros_is_matched_aloud(study):
    result = fitted(study[["subject", "dose", "time"]], study["conc"], group="subject")
    with pytest.warns(SymtaskWarning, match="read '7' as '007'"):
        assert result.predict({"subject": [7], "dose": [1], "time": [1]})["y"][0] == pytest.approx(5)


CODES = ["1", "2", "2", "1"]


@pytest.mark.parametrize(
    "X",
    [
        pl.DataFrame({"g": pl.Series(CODES, dtype=pl.Categorical)}),
        pl.DataFrame({"g": pl.Series(CODES, dtype=pl.Enum(["2", "1", "3"]))}),
        pa.table({"g": pa.array(CODES).dictionary_encode()}),
        pa.table({"g": pa.array([1, 2, 2, 1]).dictionary_encode()}).to_pandas(types_mapper=pd.ArrowDtype),
    ],
    ids=range(4),
)
def test_categories_of_any_library_are_labels(X):
    assert dataset(X).inputs == ("g=2",)
    assert fitted(X, [0, 5, 5, 0])["y"].predict(X) == pytest.approx([0, 5, 5, 0])
    assert dataset(np.arange(4), X["g"], kind="classification").target.tolist() == [0, 1, 1, 0]


def test_a_few_codes_are_labels_though_one_is_a_number():
    assert dataset({"drive": [*"444444ffrr"]}, range(10)).inputs == ("drive=4", "drive=f", "drive=r")


def test_labels_are_the_same_in_any_unicode_form():
    composed, apart = "Zo\u00eb", "Zoe\u0308"
    model = fitted({"who": [composed, apart, "Al", "Al"]}, [3, 3, 1, 1])["y"]
    assert model.formula.inputs == (f"who={composed}",)
    assert model.predict({"who": [apart]}) == pytest.approx([3])


def test_a_target_in_another_row_order_gets_a_warning():
    table = pd.DataFrame({"a": [4, 2, 3, 1], "y": Y})
    with pytest.warns(SymtaskWarning, match="same index labels in different orders"):
        assert dataset(table.sort_values("a")[["a"]], table["y"]).target.tolist() == Y
    dataset(table[["a"]].set_axis(list("pqrs")), table["y"])


def test_an_input_equal_to_the_target_gets_a_warning():
    with pytest.warns(SymtaskWarning, match="input 'copy' equals the target 'y'"):
        dataset({"a": [3, 1, 4, 8], "copy": Y})


def test_a_lazy_frame_is_refused_with_the_remedy():
    lazy = pl.LazyFrame({"x": [1.0, 2.0, 3.0]})
    for task in (Task("a", lazy, [1, 2, 3]), Task("a", [1, 2, 3], lazy)):
        with pytest.raises(InputError, match=r"call its collect\(\)"):
            prepare([task])
