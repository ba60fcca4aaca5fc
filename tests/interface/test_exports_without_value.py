"""Where the model gives no value, no export gives one."""

import ctypes
import itertools
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from symtask import Formula
from symtask.data.tables.encoding import Column, Encoding
from symtask.data.tables.table import as_table
from symtask.expressions.operators import OPERATORS
from symtask.expressions.parser import parse_program

pytestmark = pytest.mark.filterwarnings("ignore::symtask.SymtaskWarning")

ENCODING = Encoding(("a", "b", "soil"), (Column("a"), Column("b"), Column("soil", ("clay", "wet  loam"))))
CALLS = [f"{operator.name}({', '.join('ab'[: operator.arity])})" for operator in OPERATORS.values()]
TEXTS = [*CALLS, "min(log(a), b)", "step(log(a))"]
TEXTS += ["max(b, sqrt(a))", "a", "a**0.2", "(-32)**b", "(-8)**0.5 + a", "a + 1/0", "a + 'soil=wet  loam'"]
CLASSIFIERS = [
    ("log(a)", (3, 7), "logit"),
    ("b/a", ("no", "yes"), "threshold"),
    ("sqrt(a), 1/b", ("p", "q", "r"), "logit"),
    ("'soil=wet  loam' - 0.5", (False, True), "logit"),
]
FORMULAS = [Formula(parse_program(text), ENCODING) for text in TEXTS]
FORMULAS += [Formula(parse_program(text), ENCODING, classes, link) for text, classes, link in CLASSIFIERS]


def table_of(numbers):
    table = pd.DataFrame(itertools.product(numbers, numbers), columns=["a", "b"])
    return table.assign(soil=np.resize(["clay", " wet  loam ", "peat", None, "clay"], len(table)))


def assert_same(formula, values, expected):
    if formula.classes:
        given, wanted = ([None if pd.isna(each) else each for each in side] for side in (values, expected))
        assert given == wanted, formula
    else:
        np.testing.assert_allclose(values, expected, 1e-9, 1e-12, err_msg=str(formula))


EDGES = table_of([np.nan, np.inf, -np.inf, 0, 1, 0.2, -32, 800])


def arguments(formula):
    return ENCODING.values(as_table(EDGES), formula.inputs)


@np.errstate(all="ignore")
def test_python():
    for formula in FORMULAS:
        scope, expected = {}, formula.predict(EDGES)
        exec(formula.code("python"), scope)
        assert_same(formula, scope["predict"](*arguments(formula)), expected)
        one_by_one = [scope["predict"](*row) for row in arguments(formula).T.tolist()]
        assert_same(formula, one_by_one, expected)
        assert not any(isinstance(value, np.ndarray) for value in one_by_one)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_c(tmp_path):
    source = "".join(formula.code("c", f"model{k}") for k, formula in enumerate(FORMULAS))
    (tmp_path / "models.c").write_text(source)
    command = [
        "cc",
        "-std=c99",
        "-O2",
        "-Wall",
        "-Werror",
        "-shared",
        "-fPIC",
        "models.c",
        "-o",
        "models.so",
        "-lm",
    ]
    subprocess.run(command, cwd=tmp_path, check=True)
    library = ctypes.CDLL(str(tmp_path / "models.so"))
    for k, formula in enumerate(FORMULAS):
        function = library[f"model{k}"]
        function.restype = ctypes.c_int if formula.classes else ctypes.c_double
        values = [function(*map(ctypes.c_double, row)) for row in arguments(formula).T]
        labels = dict(enumerate([None, *formula.classes], -1))
        assert_same(
            formula, [labels[k] for k in values] if formula.classes else values, formula.predict(EDGES)
        )


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_excel(tmp_path):
    table = table_of([np.nan, 0, 0.2, -32, 3, 800, "NA"])
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        page = book.add_worksheet()
        for row, cells in enumerate(table.astype(object).where(table.notna(), None).to_numpy()):
            page.write_row(row, 0, cells)
            for column, formula in enumerate(FORMULAS, 3):
                code = re.sub(r"\b([ABC])2\b", rf"\g<1>{row + 1}", formula.code("excel"))
                page.write_formula(row, column, f'=IFERROR({code[1:]},"")', value="")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "csv", "book.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    found = pd.read_csv(tmp_path / "book.csv", header=None, skip_blank_lines=False)
    for column, formula in enumerate(FORMULAS, 3):
        expected, is_given = formula.predict(table), found[column].notna()
        assert not (is_given & pd.isna(expected)).any(), formula
        # A spreadsheet has no infinity to go on from, so it may lack a value that the model has.
        assert is_given.sum() >= 0.7 * pd.notna(expected).sum(), formula
        assert_same(formula, found[column][is_given], expected[is_given])
