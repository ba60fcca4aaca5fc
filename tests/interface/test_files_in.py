"""A file as people save it gives the result of the clean file, or an error that names the cause."""

import io
import json
import sys
from pathlib import Path

import pandas as pd
import pytest

from symtask import load
from symtask.data.tables.notation import TEXT, only_plain_numbers, plain_numbers

FIT = "fit data --target conc --group subject --json"


def formulas(finished):
    assert finished.status == 0, finished.err
    return {task["name"]: (task["rows"], task["formula"]) for task in json.loads(finished.out)["tasks"]}


def workbook(**sheets):
    content = io.BytesIO()
    with pd.ExcelWriter(content, engine="xlsxwriter") as book:
        for name, (table, row) in sheets.items():
            table.to_excel(book, sheet_name=name, startrow=row, startcol=row, index=False)
    return content.getvalue()


def csv(table, **options):
    return table.to_csv(index=False, lineterminator="\n", **options)


def under_header(table, line):
    return csv(table).replace("conc\n", f"conc\n{line}\n", 1)


SAVED_AS = {
    "tabs": lambda table: csv(table, sep="\t"),
    "spaces": lambda table: table.to_string(index=False),
    "semicolons and decimal commas": lambda table: "sep=;\n" + csv(table, sep=";", decimal=","),
    "quoted decimal commas": lambda table: csv(table, decimal=","),
    "thousands": lambda table: csv(table.assign(dose=table["dose"].map("{:,}".format))),
    "points for thousands": lambda table: csv(
        table.assign(dose=table["dose"].map("{:,}".format).str.replace(",", ".")), sep=";", decimal=","
    ),
    "byte-order mark": lambda table: csv(table).encode("utf-8-sig"),
    "Windows": lambda table: csv(table).replace("\n", "\r\n").encode("cp1252"),
    "old Mac": lambda table: csv(table).replace("\n", "\r"),
    "UTF-16": lambda table: csv(table, sep="\t").encode("utf-16"),
    "title": lambda table: "Study 4, second run,,\nconc,mg/l\n\n" + csv(table),
    "blank rows": lambda table: csv(table).replace("\n", "\n,,,\n\n"),
    "stray spaces": lambda table: csv(table).replace(",", " , "),
    "trailing commas": lambda table: csv(table).replace("\n", ",,\n"),
    "capitals": lambda table: csv(table.rename(columns={"conc": "CONC", "subject": "Subject"})),
    "all quoted": lambda table: csv(table, quoting=1),
    "a space before quotes": lambda table: csv(table, quoting=1).replace(",", ", "),
    "no last line end": lambda table: csv(table).rstrip(),
    "row numbers": lambda table: table.to_csv(),
    "units": lambda table: under_header(table, ",mg,h,mg/l"),
    "comment": lambda table: under_header(table, "# checked"),
    "total and note": lambda table: csv(table) + "Total,19000,30.875,38142.625\n\nSource: lab book 3\n",
    "joined files": lambda table: csv(table[:5]) + csv(table[5:]),
    "not detected": lambda table: under_header(table, "007,100,n.d.,5"),
    "workbook": lambda table: workbook(notes=(pd.DataFrame({"by": ["lab"]}), 0), results=(table, 2)),
    "Parquet": lambda table: table.set_index("subject").to_parquet(),
}


def save(content):
    Path("data").write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.mark.parametrize("form", SAVED_AS)
def test_the_same_result_as_the_clean_file(symtask, study, form):
    save(csv(study))
    clean = formulas(symtask(FIT + " -o model.json"))
    assert [(name, rows) for name, (rows, _) in clean.items()] == [("007", 5), ("Zoë", 5)]
    save(SAVED_AS[form](study))
    assert formulas(symtask(FIT)) == clean
    predicted = [row["conc_predicted"] for row in json.loads(symtask("predict model.json data --json").out)]
    assert [value for value in predicted if value is not None] == pytest.approx(study["conc"].tolist())


def test_standard_input(symtask, study, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(csv(study).encode())))
    assert list(formulas(symtask(FIT.replace("data", "-")))) == ["007", "Zoë"]


def test_a_run_starts_with_what_was_read_and_used(symtask, study):
    save("Trial\n" + csv(study.assign(note=None), sep=";", decimal=",") + "007;;1;1\n")
    assert symtask(FIT).err.splitlines()[:4] == [
        "Read 'data': 11 rows, 5 columns, separated by semicolons, header in row 2, decimal commas.",
        "Left out column 'note', which is empty.",
        "Left out 1 row with no value for 'dose'.",
        "Fitting 'conc' from 'dose', 'time', on 10 rows in 2 groups of 'subject'.",
    ]


TWO_SHEETS = {name: (pd.DataFrame({"x": [1, 3], "y": [k, 3 * k]}), 0) for k, name in enumerate("ab", 1)}


@pytest.mark.parametrize(
    ("content", "cause", "flag", "at_two"),
    [
        ("x;y\n1,000;1\n3,000;3\n", "'1,000' could be a decimal", "--decimal comma", 2),
        ("x;y\n1.000;1\n3.000;3\n", "'1.000' could be a decimal", "--decimal comma", 0.002),
        ("x,y\n1,1\n<LOD,7\n3,3\n", "'<LOD' in row 3", "--missing <LOD", 2),
        ("x,y\n2,5\n2,5\n4+,7\n4+,7\n", "'4+' in row 4", "--categories x", 5),
        ("x,y\n1,1\n3,3\n".encode("utf-16-le"), "another encoding", "--encoding utf-16-le", 2),
        (
            workbook(a=(pd.DataFrame({"x": ["1.000", "3.000"], "y": [0.5, 1.5]}), 0)),
            "'1.000'",
            "--decimal point",
            1,
        ),
        (workbook(**TWO_SHEETS), "sheets 'a', 'b'", "--sheet B", 4),
        ("x,y\n1,1\nnone,7\n3,3\n", "'none' in row 3", "--rows 2,4", 2),
        ("x y z\n1 1 0\n7 5\n3 3 0\n", "row 3 has too few cells", "--rows 2,4 --ignore z", 2),
        ("1,1\n3,3\n", "no header", "--columns x,y", 2),
        ("x,x,y\n0,1,1\n0,3,3\n", "columns are called", "--columns x=B,y", 2),
        ("x,sd,y,sd\n1,5,1,6\n3,7,3,9\n", "columns are called 'sd'", "--ignore sd", 2),
        ("x\ty\n650\t650\n2.514\t2514\n", "'2.514' could be a decimal", "--decimal comma", 2),
        ("x,y\n5,5\n2.500,2.500\n", "'2.500' could be a decimal", "--decimal point", 2),
    ],
    ids=range(14),
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(symtask, content, cause, flag, at_two):
    save(content)
    refused = symtask("fit data -t y")
    assert refused.status == 2 and cause in refused.err and flag.split()[0] in refused.err
    assert symtask(f"fit data -t y -o model.json {flag}").status == 0
    save("x\n2\n")
    assert json.loads(symtask("predict model.json data --json").out)[0]["y_predicted"] == pytest.approx(
        at_two
    )


@pytest.mark.parametrize(("order", "origin"), [("dmy", "2024-02-01"), ("mdy", "2024-01-02")])
def test_ambiguous_dates(symtask, order, origin):
    save("day,y\n01/02/2024,1\n03/04/2024,2\n")
    assert "--dates dmy" in symtask("fit data -t y").err
    assert f"'day' is in days since {origin}" in symtask(f"fit data -t y --dates {order}").out


def test_a_number_can_stand_for_a_gap(symtask):
    save("x,y\n1,1\n-999.0,7\n3,3\n")
    assert formulas(symtask("fit data -t y --json --missing=-999"))["y"][0] == 2


def test_one_column_of_decimal_commas(symtask):
    save("x,y\n1,2\n2,4\n")
    symtask("fit data -t y -o model.json")
    save("x\n1,5\n2,25\n")
    rows = json.loads(symtask("predict model.json data --json").out)
    assert [row["y_predicted"] for row in rows] == pytest.approx([3, 4.5])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        (",,\n,,\n", "it is empty"),
        ("x,y\n", "header but no rows"),
        ("x,y\n1,2\n", "at least two complete rows"),
        ("1,2\n3,4\n5,6\n", "no header"),
        ("x,y\n1,2\ninf,3\n", "infinity in row 3"),
        ("x,x,y\n1,2,3\n4,5,6\n", "columns are called 'x'"),
        ("x,y\n1,\n2,\n", "has no values"),
        ("x,y\n1,a\n2,b\n3,c\n", "neither numbers nor"),
        ("x,y\n1,a\n2,a\n", "only one class"),
        ("x,why\n1,2\n2,3\n", "no column 'y'"),
        ("y\n1\n2\n", "No column is left"),
        ("x,y\n1,2\n2,5,3\n4,5\n", "row 3 has more cells"),
        ("x,y\n" + "1,2\n" * 300 + "1,2,3,4,5\n", "row 302 has more cells"),
        ('x,y\n1,2\n"3,4\n5,6\n', "quotation mark in row 3"),
        (b"PK\x03\x04 cut short", "not a workbook"),
        (b"PAR1 cut short", "damaged Parquet"),
        (b"\x89PNG\0\0", "not CSV, Excel or Parquet"),
    ],
    ids=range(18),
)
def test_a_bad_file_gets_one_sentence_and_costs_nothing(symtask, content, cause):
    save(content)
    Path("model.json").write_text("old")
    status, out, err = symtask("fit data -q -t y -o model.json")
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err
    assert Path("model.json").read_text() == "old"


@pytest.mark.parametrize(
    "cell", ["1_0", "0x10", "1e", "1d5", "1f", "True", "1,5", "\u0661", "-", "+.5E1", "-inf"]
)
def test_the_quick_reading_of_numbers_takes_no_more_than_the_careful_one(cell):
    text = pd.Series(["2", cell], dtype=TEXT)
    quick, careful = only_plain_numbers(text), plain_numbers(text)
    assert quick is None if pd.isna(careful[1]) else quick.tolist() == careful.tolist()


def test_an_open_quotation_mark_in_the_last_column_swallows_no_rows(symtask):
    save("x,y,note\n" + "1,2,a\n" * 250 + '3,4,"b\n5,6,c\n')
    status, _, err = symtask("fit data -t y")
    assert status == 2 and "quotation mark" in err


def predicted(symtask, content, flags=""):
    save(content)
    finished = symtask(f"predict model.json data --json {flags}")
    assert finished.status == 0, finished.err
    return [row["y_predicted"] for row in json.loads(finished.out)]


@pytest.mark.parametrize(
    ("training", "flag", "new", "expected"),
    [
        ("x;y\n500;0,5\n2.500;2,5\n", "", "x\n1.250\n750\n", [1.25, 0.75]),
        ("x;y\n500;0,5\n2.500;2,5\n", "", "x\n1.25\n", [0.00125]),
        ('x,y\n500,0.5\n"2,500",2.5\n', "", 'x\n"1,250"\n', [1.25]),
        ("x,y\n13/01/2024,0\n15/01/2024,2\n", "", "x\n01/02/2024\n", [19]),
        ("x,y\n01/13/2024,0\n01/15/2024,2\n", "", "x\n02/01/2024\n", [19]),
        ("x,y\n24-01-01,0\n24-01-04,3\n", "--dates ymd", "x\n24-02-01\n", [31]),
        ("x,y\n13/06/50,0\n13/06/98,17532\n", "", "x\n13/06/30\n13/06/00\n", [-7305, 18263]),
        ("x,y\n10%,1\n30%,3\n", "", "x\n0.2\n", [2]),
        ("x,y\n2,2\n1.125,1.125\n", "", "x\n3\n1.375\n", [3, 1.375]),
        ("x;y\n09.2023;0\n10.2023;3,0\n", "", "x\n11.2023\n", [6.1]),
        ("x;y\n12.2023;0\n1.2024;3,1\n", "", "x\n2.2024\n", [6.2]),
        ("x,y\n09/2023,0\n10/2023,30\n", "", "x\n11/2023\n", [61]),
        ("x,y\n1.2000,1.2\n2.2000,2.2\n", "", "x\n3.2010\n", [3.201]),
        ("x,y\n00:30.5,30.5\n75:00.0,4500\n", "", "x\n01:30\n", [90]),
        ("x,y\nmm:ss,s\n00:30,30\n01:00,60\n", "", "x\n0:02:00\n01:30\n", [120, 90]),
        ("x,y\nh:min,s\n00:30,1800\n01:00,3600\n", "", "x\n0:02:00\n", [120]),
    ],
    ids=range(16),
)
def test_predict_reads_values_as_training_did(symtask, training, flag, new, expected):
    save(training)
    assert symtask(f"fit data -t y -o model.json {flag}").status == 0
    assert predicted(symtask, new) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("training", "new", "cause"),
    [
        ("x,y\n10%,1\n30%,3\n", "x\n20\n", "had per cent signs in training, but has '20' in row 2"),
        ("x,y\n10,1\n30,3\n", "x\n20%\n", "had no per cent signs"),
        ("x;y\n500;0,5\n2.500;2,5\n", "x,z\n1.250,a\n", "--decimal"),
        ("x,y\n0.5,1\n2.5,3\n", "x;z\n1,250;a\n", "--decimal"),
    ],
    ids=range(4),
)
def test_predict_refuses_what_training_does_not_settle(symtask, training, new, cause):
    save(training)
    symtask("fit data -t y -o model.json")
    save(new)
    status, _, err = symtask("predict model.json data")
    assert status == 2 and cause in err


def test_a_guessed_encoding_is_stated_and_a_stated_one_is_obeyed(symtask):
    save("x,скорость\n1,2\n2,4\n".encode("cp1251"))
    refused = symtask("fit data -t скорость")
    assert refused.status == 2 and "windows-1252 text" in refused.err and "--encoding" in refused.err
    assert symtask("fit data -t скорость --encoding cp1251").status == 0
    assert "not utf-8 text" in symtask("fit data -t скорость --encoding utf-8").err
    save("x,y\n1,2\n2,4\n".encode("utf-8-sig"))
    assert "from 'x'" in symtask("fit data -t y --encoding utf-8").err


def test_quotation_marks_keep_their_cells_whole(symtask):
    save("x,y\n1,2\n2,4\n")
    symtask("fit data -t y -o model.json")
    for content in ('Title\nnote, x\n"a,  ""b""\nc", 1\n', 'note x\n"a,  ""b"" c"   1\nd 2\ne 3\n'):
        save(content)
        first = json.loads(symtask("predict model.json data --json").out)[0]
        assert (first["note"].replace("\n", " "), first["x"]) == ('a,  "b" c', "1")


def inputs(symtask, table, flags=""):
    save(csv(table))
    finished = symtask(f"fit data -t y -o model.json {flags}")
    assert finished.status == 0, finished.err
    model = load("model.json")["y"]
    return [column.name for column in model.formula.encoding.columns], model.rows


ROWS = pd.DataFrame({"u": [3, 1, 4, 1, 5, 9, 2, 6, 5, 3], "y": [2, 7, 1, 8, 2, 8, 1, 8, 2, 8]})


@pytest.mark.parametrize(
    ("name", "cells", "flags", "is_input"),
    [
        ("Lfd", range(1, 11), "", False),
        ("序号", range(10), "", False),
        ("Point No.", [*range(1, 6)] * 2, "", False),
        ("Lfd", range(1, 11), "--keep lfd", True),
        ("Lfd", range(1, 11), "--ignore u", True),
        ("t (s)", range(10), "", True),
        ("day", range(1, 11), "", True),
        ("Jahr", range(2001, 2011), "", True),
        ("Stufe", [*range(1, 6)] * 2, "", True),
    ],
)
def test_a_row_counter_is_no_input_unless_it_is_wanted(symtask, name, cells, flags, is_input):
    assert (name in inputs(symtask, ROWS.assign(**{name: cells}), flags)[0]) == is_input


@pytest.mark.parametrize("names", [["Nr", "Woche"], ["Woche", "Nr."], ["Lfd", "Woche"]], ids=range(3))
def test_of_two_counters_the_likelier_variable_stays(symtask, names):
    counters = {name: range(name != "Woche", 10 + (name != "Woche")) for name in names}
    assert inputs(symtask, ROWS[["y"]].assign(**counters))[0] == ["Woche"]


@pytest.mark.parametrize(("name", "seconds"), [("t (mm:ss)", 90), ("t [min]", 90), ("t (hh:mm)", 5400)])
def test_a_heading_says_whether_minutes_come_first(symtask, name, seconds):
    save(f"{name},y\n00:00,0\n01:30,{seconds}\n")
    symtask("fit data -t y -o model.json")
    assert predicted(symtask, f"{name}\n0:00:10\n") == pytest.approx([10])


@pytest.mark.parametrize("form", ["{}-Okt-23", "2023年11月{}日", "Okt-2{}"])
def test_dates_that_are_not_read_are_not_called_row_labels(symtask, form):
    save(csv(ROWS[["y"]].assign(day=[form.format(k) for k in range(10)])))
    assert "dates in a form that is not read" in symtask("fit data -t y").err


def test_a_counter_that_the_form_names_is_an_input(command):
    assert inputs(command, ROWS.assign(step=range(10)), "--form a*step+b*u --effort 0.01")[0] == ["u", "step"]


def test_a_counter_beside_a_clock_may_start_anywhere(symtask):
    logged = ROWS.assign(stamp=pd.date_range("2024-01-01", periods=10), RECORD=range(4821, 4831))
    assert inputs(symtask, logged)[0] == ["u", "stamp"]


@pytest.mark.parametrize(
    "notes",
    [
        ["ok", None, "ok", "redo", None, "ok", "ok", None, "redo", "ok"],
        ["ok"] * 7 + [None, "a bubble", "late"],
        [None] * 7 + ["12", "5 min late", "7"],
    ],
    ids=range(3),
)
def test_notes_cost_no_rows(symtask, notes):
    assert inputs(symtask, ROWS.assign(Bemerkung=notes)) == (["u"], 10)


def test_a_factor_with_a_gap_is_no_note(symtask):
    assert inputs(symtask, ROWS.assign(sex=[*"mfmfmfmfm", None])) == (["u", "sex"], 9)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("x,w,y\nlow,1,1\nhigh,1,2\n", "must hold numbers"),
        ("x,w,y\n1,1,\n2,1,\n", "has no values"),
        ("x,w,y\n1,1,a\n2,1,b\n", "must hold numbers"),
        ("x,w,y\n1,1,inf\n", "infinity"),
        ("x,w,y\n1,-1,1\n", "not negative"),
        ("z,w,y\n1,1,1\n", "no column 'x'"),
    ],
    ids=range(6),
)
def test_a_bad_test_file_is_refused_before_the_search(symtask, content, cause):
    save("x,w,y\n1,0.5,2\n2,1,4\n")
    Path("test").write_text(content)
    status, out, err = symtask("fit data -t y --weight w --test test")
    assert (status, out) == (2, "") and cause in err and "Fitting" not in err


def test_a_test_file_needs_only_the_inputs_and_is_read_as_training_was(symtask):
    save("note;x;y\na;500;1.000\nb;1.500;3.000\nc;0,5;1\n")
    Path("test").write_text("x\ty\n1.250\t2.500\n")
    scores = json.loads(symtask("fit data -t y --test test --json").out)["test"]["scores"]["y"]
    assert (scores["rows"], scores["rmse"]) == (1, pytest.approx(0, abs=1e-6))
