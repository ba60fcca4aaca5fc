import io
import json
from pathlib import Path

import pandas as pd
import pytest
from decay_study import FORM, TEMPERATURES, decays, fit_law

from symtask import load

STUDY, NEW = (decays(each).drop(columns="start") for each in (TEMPERATURES, [56]))
FIT = "fit study.csv -t conc -g temp --effort 0.01 --n-jobs 1"


@pytest.fixture(scope="module")
def result():
    return fit_law(STUDY)


@pytest.fixture(autouse=True)
def files(command, result):
    STUDY.assign(error=0.1).to_csv("wide.csv", index=False)
    STUDY.to_csv("study.csv", index=False)
    NEW.to_csv("new.csv", index=False)
    NEW.drop(columns="temp").to_csv("56.csv", index=False)
    result.save("model.json")


def test_the_command_finds_what_python_finds(command, result):
    assert command(FIT, "--form", FORM).out == f"{result}\n" == command("show model.json").out
    [law] = json.loads(command("show model.json --json").out)["laws"]
    assert law["form"] == FORM and law["constants"]["44"]["k"] == result.laws[0].constants.loc["44", "k"]


@pytest.mark.filterwarnings("ignore::symtask.SymtaskWarning")
def test_intervals_for_a_new_group(command, result):
    _, out, err = command("predict model.json new.csv --interval 0.9")
    table = pd.read_csv(io.StringIO(out)).drop(columns=list(NEW))
    assert list(table) == ["conc_predicted", "conc_lower", "conc_upper"] and "typical constants" in err
    assert table.to_numpy() == pytest.approx(result.predict(NEW, interval=0.9).to_numpy())


@pytest.mark.parametrize("rows", ["new.csv", "56.csv", "56.csv --name 56"])
def test_calibrating(command, rows):
    _, out, _ = command(f"calibrate model.json {rows} -o larger.json")
    assert "\n56 " in out and "\n44 " not in out and len(load("model.json")) == 8
    assert load("larger.json").laws[0].constants.loc["56", "k"] == pytest.approx(0.224, abs=0.01)


def test_a_gross_error_is_named_by_its_row_in_the_file(command):
    table = STUDY.assign(conc=STUDY["conc"].mask(STUDY.index == 40, 900))
    Path("study.csv").write_text("Oven runs\n\n" + table.to_csv(index=False))
    _, out, err = command(FIT, "--form", FORM)
    assert "'conc': row 44." in out and "'conc': row 44." in err
    assert Path("study.csv").read_text().splitlines()[43].endswith("900.0")


def test_labels_with_decimal_commas_are_the_same_quantities(command):
    table = STUDY.assign(temp=STUDY["temp"] / 8).round(4)
    table.to_csv("study.csv", index=False)
    table.to_csv("commas.csv", index=False, sep=";", decimal=",")
    clean = command(FIT, "--form", FORM, "-o", "model.json").out
    assert "trend" in clean and command(FIT.replace("study", "commas"), "--form", FORM).out == clean
    assert command("predict model.json commas.csv -q").err == ""


def test_a_large_sigma_takes_a_rows_say_away(command):
    Path("data.csv").write_text("x,y,error\n1,2,0.01\n2,4,0.01\n3,9,100\n")
    [law] = json.loads(command("fit data.csv -t y --sigma error --form k*x --effort 0.01 --json").out)["laws"]
    assert law["constants"]["y"]["k"] == pytest.approx(2, 1e-4)


def test_a_test_file_and_an_auxiliary_target(symtask):
    Path("train.csv").write_text("x,y,z\n1,2,1\n2,4,0\n3,6,1\n")
    Path("test.csv").write_text("Y;X\n8,5;4\n10,5;5\n")
    found = json.loads(symtask("fit train.csv -t y --auxiliary z --test test.csv --json").out)
    assert [task["name"] for task in found["tasks"]] == ["y", "z"]
    assert found["test"]["scores"]["y"]["rmse"] == pytest.approx(0.5)


def test_probabilities_of_numbered_classes(command):
    Path("data.csv").write_text("x,y\n" + "".join(f"{x},{1 + x // 20}\n" for x in range(60)))
    command("fit data.csv -t y --categories y --balanced --effort 0.01 --n-jobs 1 -o classes.json")
    row = json.loads(command("predict classes.json data.csv --probabilities --json").out)[-1]
    assert row["y_predicted"] == "3" and row["y_probability_3"] > 0.8
    assert sum(row[f"y_probability_{label}"] for label in "123") == pytest.approx(1)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("calibrate model.json study.csv -o larger.json", "already has"),
        ("calibrate model.json new.csv -o model.json", "also an input"),
        ("calibrate model.json new.csv --name 57", "names the groups"),
        ("predict model.json study.csv --interval 95", "between 0 and 1"),
        ("predict model.json study.csv --probabilities", "Only classes"),
        (f"{FIT} --form A*exp(-k*tiem)", "write 'time'"),
        (f"{FIT} --test study.csv", "training rows"),
        (f"{FIT} --test 56.csv", "no column 'temp'"),
        (f"{FIT} --test new.csv --holdout last", "use one of them"),
        (f"{FIT} --report study.csv", "also an input"),
        (f"{FIT} --report out -o out", "same file"),
        (f"{FIT} --balanced", "for classes"),
        ("fit wide.csv -t conc --ignore error --form error*time", "keeps that column"),
        ("fit wide.csv -t conc -t temp --sigma error", "once for each target"),
    ],
)
def test_bad_commands_get_one_sentence_and_change_no_file(command, line, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = command(f"{line} -q")
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_laws_excel_formula_reads_the_columns_of_the_file(command):
    rows = "".join(f"{k * x + 1},{g},{x}\n" for g, k in (("p", 2), ("q", 5)) for x in range(3, 20, 3))
    Path("lines.csv").write_text("y,g,x\n" + rows)
    command("fit lines.csv -t y -g g --form k*x+1 -o model.json")
    law = command("show model.json --format excel").out.splitlines()[0]
    assert law.startswith("law") and "D2*C2" in law
