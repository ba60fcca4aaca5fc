"""`predict` hands back the user's cells as they were, or says in one sentence why it cannot."""

import datetime
import decimal
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from python_calamine import CalamineWorkbook

LONG = 1234567890123456789
STORED = {
    "x": [1.0, 2.0],
    "id": [LONG, None],
    "count": pa.array([3, None], pa.int8()),
    "took": [datetime.timedelta(hours=26, minutes=30), None],
    "day": [datetime.date(2024, 3, 1), datetime.date(1850, 1, 1)],
    "when": pa.array([0, None], pa.timestamp("s", "Europe/Paris")),
    "price": [decimal.Decimal("1.10"), decimal.Decimal("12345678901234567.89")],
}


@pytest.fixture(autouse=True)
def model(symtask):
    Path("data.csv").write_text("note,y,skip,x\na,2,0,1\nb,4,0,2\nc,8,0,4\n")
    symtask("fit data.csv -t y --ignore skip -o model.json")


def columns_of(path):
    if path.endswith(".parquet"):
        return parquet.read_table(path).to_pydict()
    if path.endswith(".csv"):
        return pd.read_csv(path, dtype=str, keep_default_na=False).to_dict("list")
    rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    return {name: cells for name, *cells in zip(*rows, strict=True)}


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx", "out.parquet"])
def test_codes_stay_as_written(symtask, output):
    codes = {
        "version": ["1.10", "1.1"],
        "well": ["1E3", "2E4"],
        "plate": ["007", "12"],
        "phone": ["+4412", "+4413"],
        "long": [str(LONG), "1"],
        "step": ["1", "1.0"],
        "share": ["12%", "5%"],
    }
    pd.DataFrame(codes).assign(x=["1.50", "2"], n=[3, 4], mass=[0.25, 1e-7]).to_csv("new.csv", index=False)
    assert symtask(f"predict model.json new.csv -o {output}").status == 0
    found = columns_of(output)
    assert {name: found[name] for name in codes} == codes
    if output != "out.csv":
        assert (found["x"], found["n"], found["mass"]) == ([1.5, 2], [3, 4], [0.25, 1e-7])


def test_parquet_keeps_its_types(symtask):
    table = pa.table(STORED | {"list": [[1, 2], None], "bytes": [b"\xff", b""]})
    parquet.write_table(table, "new.parquet")
    symtask("predict model.json new.parquet -o out.parquet")
    assert parquet.read_table("out.parquet").select(table.column_names) == parquet.read_table("new.parquet")
    for flags in ("-o out.csv", "-o out.xlsx", "--json"):
        status, out, err = symtask(f"predict model.json new.parquet -q {flags}")
        assert (status, out, err.count("\n")) == (2, "", 1) and "'list' holds lists" in err


def test_values_survive_other_formats(symtask):
    parquet.write_table(pa.table(STORED), "new.parquet")
    symtask("predict model.json new.parquet -o out.xlsx")
    book = columns_of("out.xlsx")
    assert {name: book[name] for name in STORED} == {
        "x": [1, 2],
        "id": [str(LONG), ""],
        "count": [3, ""],
        "took": [STORED["took"][0], ""],
        "day": [STORED["day"][0], "1850-01-01"],
        "when": ["1970-01-01 01:00:00+01:00", ""],
        "price": [1.1, "12345678901234567.89"],
    }
    symtask("predict model.json new.parquet -o out.csv")
    text = columns_of("out.csv")
    assert (text["id"], text["count"], text["took"]) == ([str(LONG), ""], ["3", ""], ["26:30:00", ""])
    assert json.loads(symtask("predict model.json new.parquet --json").out)[0]["id"] == str(LONG)


def test_units_and_gaps_do_not_turn_numbers_into_text_in_parquet(symtask):
    Path("new.csv").write_text("id,x,mass\nname,cm,g\na,1.50,3\nb,NA,4.5\n")
    symtask("predict model.json new.csv -o out.xlsx")
    assert columns_of("out.xlsx")["x"] == ["cm", 1.5, "NA"]
    pd.DataFrame(columns_of("out.xlsx")).iloc[:, :3].to_excel("new.xlsx", index=False)
    for source in ("new.csv", "new.xlsx"):
        symtask(f"predict model.json {source} -o out.parquet")
        found = columns_of("out.parquet")
        assert (found["x"], found["mass"]) == ([None, 1.5, None], [None, 3, 4.5])
        assert found["id"] == ["name", "a", "b"]


def test_columns_with_one_heading_pass_through_unless_the_model_reads_it(symtask):
    Path("new.csv").write_text("note,x,note\na,1,b\n")
    assert symtask("predict model.json new.csv").out.startswith("note,x,note,y_predicted\na,1,b,")
    symtask("predict model.json new.csv -o out.parquet")
    assert list(columns_of("out.parquet").values())[:3] == [["a"], [1], ["b"]]
    Path("new.csv").write_text("x,x\n1,2\n")
    assert "columns are called 'x'" in symtask("predict model.json new.csv").err


def test_a_column_with_no_heading_gets_none(symtask):
    Path("new.csv").write_text(",x\na,1\n")
    assert symtask("predict model.json new.csv").out.startswith(",x,y_predicted\n")


def test_a_cell_too_long_for_a_workbook_is_refused(symtask):
    Path("new.csv").write_text(f"sequence,x\n{'ACGT' * 10_000},1\n")
    status, _, err = symtask("predict model.json new.csv -q -o out.xlsx")
    assert status == 2 and "column 'sequence' has one of 40,000" in err and not os.path.exists("out.xlsx")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_behind_standard_output_gets_one_sentence():
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "symtask", "predict", "model.json", "data.csv", "-q"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (
        2,
        "Error: Cannot write the results: no space left on device.\n",
    )


def test_the_excel_formula_reads_the_columns_of_the_file(symtask):
    _, out, err = symtask("show model.json --format excel")
    assert "*D2" in out and not {"A2", "B2", "C2"} & {out[k : k + 2] for k in range(len(out))}
    assert "D2 is 'x'" in err
    Path("data.csv").write_text(",,y,,x\n,,2,,1\n,,4,,2\n")
    symtask("fit data.csv -t y -o model.json")
    assert "*E2" in symtask("show model.json --format excel").out
