import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from symtask import load
from symtask.cli.demo import ENZYMES, NOISE


@pytest.fixture
def fitted(symtask, study):
    study.to_csv("study.csv", index=False)
    return symtask("fit study.csv --target conc --group subject -o model.json")


def process(*arguments, **environment):
    command = [sys.executable, "-X", "importtime", "-m", "symtask", *arguments]
    done = subprocess.run(
        command, capture_output=True, encoding="utf-8", check=True, env=os.environ | environment
    )
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_imports_no_large_library():
    out, imported = process("fit", "--help")
    assert "--time-limit" in out and "typer" in imported
    assert not imported & {"numpy", "pandas", "numba"}


def test_redirected_output_is_utf_8_whatever_the_locale(tmp_path):
    (tmp_path / "data.csv").write_text("größe,y\n" + "".join(f"{x},{3 * x}\n" for x in range(1, 21)), "utf-8")
    out, imported = process("fit", str(tmp_path / "data.csv"), "-t", "y", PYTHONIOENCODING="ascii")
    assert "3*größe" in out
    assert not imported & {"sklearn", "sympy", "matplotlib"}


def test_the_demo_says_that_it_is_simulated_and_fits_to_the_noise(tmp_path):
    out, _ = process("demo", "--effort", "0.1", "--data", str(tmp_path / "study.csv"))
    assert "simulated" in out
    for enzyme in ENZYMES:
        _, found = (line.removeprefix(enzyme) for line in out.splitlines() if line.startswith(enzyme))
        assert float(found.split()[-2]) < 2 * NOISE
    assert list(pd.read_csv(tmp_path / "study.csv")) == ["enzyme", "substrate", "rate"]


def test_fit_prints_what_show_prints_and_writes_only_what_was_asked(symtask, fitted):
    assert fitted.out == symtask("show model.json").out
    assert all(str(model.formula) in fitted.out for model in load("model.json").values())
    assert sorted(os.listdir()) == ["model.json", "study.csv"]


def test_predict_keeps_every_row_and_cell(symtask, fitted):
    Path("new.csv").write_text(
        "note;time;dose;subject\na;1,50;010;Zoë\nb;n.d.;1;007\nc;1;1;new\nd;0;2;007\n", "utf-8"
    )
    _, out, err = symtask("predict model.json new.csv")
    assert [line.rsplit(";", 2)[0] for line in out.splitlines()] == Path("new.csv").read_text(
        "utf-8"
    ).splitlines()
    values = pd.read_csv(io.StringIO(out), sep=";", decimal=",")["conc_predicted"]
    assert values.fillna(-1).tolist() == pytest.approx([34.5, -1, -1, 4])
    assert "No prediction for 2 rows" in err


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_written_tables_keep_text_as_text(symtask, fitted, suffix):
    Path("new.csv").write_text("=1+1,subject,dose,time\n{=2*3},007,-2,1\n@SUM(A1),007,1,1\n-,007,1,1\n")
    assert symtask(f"predict model.json new.csv -o out.{suffix}").status == 0
    if suffix in ("csv", "tsv"):
        table, guard = (
            pd.read_csv(f"out.{suffix}", sep="," if suffix == "csv" else "\t", dtype={"subject": str}),
            "'",
        )
    else:
        table = (
            pd.read_parquet("out.parquet")
            if suffix == "parquet"
            else pd.read_excel("out.xlsx", dtype=object, engine="calamine")
        )
        guard = ""
    assert table[f"{guard}=1+1"].tolist() == ["{=2*3}", f"{guard}@SUM(A1)", "-"]
    assert table.iloc[0, 1:].tolist() == ["007", -2, 1, pytest.approx(-1), "dose"]


def test_names_cannot_act_on_the_terminal(symtask):
    Path("data.csv").write_text("g,[bold]x\x1b[2J,y\n" + "\x1b]0;a\x07,1,2\n\x1b]0;a\x07,2,3\n")
    status, out, err = symtask("fit data.csv -t y -g g --front")
    assert status == 0 and "[bold]x" in out
    assert (out + err).replace("\n", "").isprintable()


def test_one_task_for_each_file(symtask):
    Path("steel.csv").write_text("strain,stress\n1,5\n2,10\n")
    Path("brass.csv").write_text("Stress,STRAIN\n2,1\n4,2\n")
    symtask("fit steel.csv brass.csv -t stress -o model.json")
    Path("new.csv").write_text("strain\n1.5\n")
    both = {"strain": "1.5", "steel_predicted": pytest.approx(7.5), "brass_predicted": pytest.approx(3)}
    assert json.loads(symtask("predict model.json new.csv --json").out) == [both]
    assert symtask("predict model.json new.csv --task steel").out.startswith("strain,stress_predicted\n")


def test_a_group_named_as_the_task_needs_no_group_column(symtask, fitted):
    Path("new.csv").write_text("dose,time\n1,1\n")
    [row] = json.loads(symtask("predict model.json new.csv --task Zoë --json").out)
    assert row["conc_predicted"] == pytest.approx(15)


@pytest.mark.parametrize(("low", "high", "flag"), [("ok", "worn", ""), ("01", "02", "--categories y")])
def test_a_target_of_labels_is_classified(symtask, low, high, flag):
    Path("data.csv").write_text(f"x,y\n1,{low}\n2,{low}\n8,{high}\n9,{high}\n")
    assert f"log odds of {high!r} against {low!r}" in symtask(f"fit data.csv -t y -o model.json {flag}").out
    rows = json.loads(symtask("predict model.json data.csv --json").out)
    assert [row["y_predicted"] for row in rows] == [low, low, high, high]


def test_weights_and_ignored_columns(symtask):
    Path("data.csv").write_text("x,junk,w,y\n1,<3,3,0\n1,2,1,4\n2,1,0,99\n")
    [task] = json.loads(symtask("fit data.csv -t y --weight w --ignore junk --json").out)["tasks"]
    assert float(task["front"][0]["formula"]) == pytest.approx(1)


def test_choosing_another_formula(symtask, fitted):
    symtask("choose model.json --size 6 --task 007 -o small.json")
    assert [model.formula.size for model in load("small.json").values()] == [5, 9]
    assert symtask("show small.json --task 007 --front").out.splitlines()[2].split()[:2] == ["chosen", "5"]


def test_exports_of_several_tasks(symtask, fitted):
    scope = {}
    exec(symtask("show model.json --format python").out, scope)
    assert (scope["predict_007"](1, 1), scope["predict_Zoe"](dose=1, time=1)) == pytest.approx((5, 15))
    model = load("model.json")["007"].formula
    for language, text in {
        "latex": model.latex(),
        "c": model.code("c", "predict_007"),
        "excel": model.code("excel"),
    }.items():
        assert symtask(f"show model.json --task 007 --format {language}").out == text.rstrip() + "\n"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit absent.csv -t conc", "no such file"),
        ("fit . -t conc", "is a directory"),
        ("fit study.csv -t conk", "did you mean 'conc'"),
        ("fit study.csv -t conc --ignore conc", "named twice"),
        ("fit study.csv ./study.csv -t conc", "given twice"),
        ("fit study.csv -t conc --operators add,sine", "did you mean 'sin'"),
        ("fit study.csv -t conc --time-limit 0", "positive"),
        ("fit study.csv -t conc --sheet a", "not a workbook"),
        ("fit study.csv -t conc -o study.csv", "also an input"),
        ("fit study.csv -t conc -o link.csv", "also an input"),
        ("fit study.csv -t conc -o absent/model.json", "folder does not exist"),
        ("fit study.csv -t conc -o .", "it is a folder"),
        (f"fit study.csv -t conc -o {'m' * 300}.json", "name too long"),
        (f"fit study.csv -t conc --report {'m' * 300}.html", "name too long"),
        ("fit study.csv -t conc -o results.xlsx", "must not end in .xlsx"),
        ("fit study.csv -t conc -g subject --group time", "--group is given 2 times"),
        ("fit study.csv -t conc --weight dose --weight time", "--weight is given 2 times"),
        ("fit study.csv -t conc --ignore dose --keep dose", "named twice"),
        ("fit study.csv -t conc --rows 9-3", "--rows takes"),
        ("fit study.csv -t conc --rows 50-", "no data in those --rows"),
        ("fit study.csv -t conc --columns conc=1,dose=A", "--columns takes"),
        ("fit study.csv -t conc --columns conc=Z", "only 4 columns"),
        ("fit study.csv -t conc --encoding ascii", "not ascii text"),
        ("fit study.csv -t conc --encoding hex", "not a known encoding"),
        ("predict model.json study.csv -o model.json", "also an input"),
        ("predict model.json study.csv -o out.csv --json", "cannot be combined"),
        ("predict model.json study.csv -o out.xls", "written as .csv"),
        ("predict study.csv model.json", "not a symtask model"),
        ("show model.json --task zoe", "did you mean 'Zoë'"),
        ("show model.json --format c --json", "cannot be combined"),
        ("choose model.json --size 0 -o small.json", "has size 1"),
        ("demo --data study.csv", "already exists"),
    ],
)
def test_bad_commands_get_one_sentence_and_change_no_file(symtask, fitted, line, cause):
    os.symlink("study.csv", "link.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = symtask(line)
    errors = [said for said in err.splitlines() if not said.startswith("Read ")]
    assert (status, out, len(errors)) == (2, "", 1) and cause in errors[0]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
