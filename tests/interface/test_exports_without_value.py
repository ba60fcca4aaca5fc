"""Where the model gives no value, no export gives one."""

import itertools
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from symtask import Formula
from symtask.expressions.operators import OPERATORS
from symtask.expressions.parser import parse_program
from symtask.tasks.encoding import Column, Encoding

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
