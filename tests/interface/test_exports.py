"""Each export is run by its own kind of engine, and must agree with `predict`."""
# ruff: noqa: RUF001

import random
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy
import xlsxwriter
from random_formulas import random_expression

from symtask import Formula, InputError, Result, load
from symtask.data.tables.encoding import Column, Encoding
from symtask.data.tables.table import as_table
from symtask.export.spreadsheet import cell
from symtask.expressions.operators import OPERATORS
from symtask.expressions.parser import parse_program
from symtask.expressions.program import Program
from symtask.expressions.tree import Call, postorder
from symtask.results.task_model import TaskModel

NUMERIC = ["E", "lambda", "sin", "a b", "a_b", "double", "np", "NAN", "2 */ \\\n#", "日本"]
SCIENTIFIC = [
    "T (°C)",
    "α",
    "\N{MICRO SIGN}",
    "δ¹³C (‰)",
    "V̇O₂",
    "x̄",
    "ΔG",
    "R (\N{OHM SIGN})",
    "λ (Å)",
    "ϕ1",
    "T ℃",
]
SCIENTIFIC += [
    "mol·L⁻¹",
    "t½",
    "ŷ",
    "ẋ",
    "θ̈",
    "Zoë",
    "Größe",
    "a ± b ≤ c × d",
    "f′",
    "ℏω",
    "cost €",
    "a–b",
    "ok \U0001f600",
]
SOILS = ("clay", 'wet "loam"', "sand")
TABLE = pd.DataFrame(np.random.default_rng(0).uniform(0.1, 0.9, (3, len(NUMERIC))), columns=NUMERIC).assign(
    soil=SOILS, day=pd.to_datetime(["2024-01-01 18:00", "2024-01-02 00:00", "2024-01-03 12:00"])
)
LAW = load(Path(__file__).parent / "data" / "law_version_1.json").laws[0]
LAW_ROWS = pd.DataFrame({"temp": 0, "time": [1, 2, 3], **LAW.constants[["A", "k"]][:3].to_dict("list")})
ENCODING = Encoding(
    tuple(TABLE),
    (*map(Column, NUMERIC), Column("soil", SOILS), Column("day", (), "2024-01-01 06:00:00", "hours")),
)


def written(text, classes=(), link="logit"):
    return Formula(parse_program(text), ENCODING, classes, link)


def is_defined_throughout(expr):
    """Languages differ on whether an undefined part, as in nan**0, spoils the whole."""
    program = Program(tuple(postorder(expr)))
    values = program.evaluate(ENCODING.values(as_table(TABLE), program.inputs))
    return (np.abs(values) < 1e4).all() and (values != 0).all()


@pytest.fixture(scope="module")
def formulas():
    chance = random.Random(1)
    exprs = list(filter(is_defined_throughout, (random_expression(chance, NUMERIC, 3) for _ in range(150))))
    assert {node.op for expr in exprs for node in postorder(expr) if isinstance(node, Call)} == set(OPERATORS)
    return [
        *(Formula(Program((expr,)), ENCODING) for expr in exprs),
        written("1/2 - E**2 + (-E)**2 + (-(E**2))"),
        written("pdiv(E, E - E) + heaviside(E - E, 1) + heaviside(-E, 1)"),
        written("u = E + day\nv = u*u\nv - u*'soil=wet \"loam\"'"),
        written("day - 20", ("no", '=HYPERLINK("x")\n')),
        written("day/36", (3, 7), "threshold"),
        written("day - 15, 2*day - 50", ("a", "b", "c")),
        written("u = day - 15\nu, 2*u - 20", (1, 2, 3)),
        LAW.form,
    ]


def table_for(formula):
    return TABLE if formula.encoding is ENCODING else LAW_ROWS


def arguments(formula):
    return formula.encoding.values(as_table(table_for(formula)), formula.inputs)


def assert_agrees(formula, values):
    expected = formula.predict(table_for(formula))
    if formula.classes:
        assert len(set(expected)) == len(formula.classes)
        assert [str(value).strip() for value in values] == [str(value).strip() for value in expected]
    else:
        np.testing.assert_allclose(np.asarray(values, float), expected, 1e-9, 1e-12, err_msg=str(formula))


def test_python(formulas):
    for formula in formulas:
        scope = {}
        exec(formula.code("python"), scope)
        assert_agrees(formula, scope["predict"](*arguments(formula).tolist()))


def test_sympy(formulas):
    for formula in (formula for formula in formulas if not formula.classes):
        rows = [
            dict(zip(map(sympy.Symbol, formula.inputs), row, strict=True)) for row in arguments(formula).T
        ]
        assert_agrees(formula, [formula.sympy().xreplace(row) for row in rows])


def result_of(**programs):
    columns = dict.fromkeys(name for program in programs.values() for name in program.inputs)
    encoding = Encoding(tuple(columns), tuple(map(Column, columns)))
    return Result(
        {
            name: TaskModel(name, (Formula(each, encoding),), 0, 3, name, "y")
            for name, each in programs.items()
        }
    )


def test_sympy_text_reads_back(formulas):
    for formula in (formula for formula in formulas if not formula.classes):
        read = sympy.sympify(result_of(y=formula.program).code("sympy"))
        rows = [
            dict(zip(map(sympy.Symbol, formula.inputs), row, strict=True)) for row in arguments(formula).T
        ]
        assert_agrees(formula, [read.xreplace(row) for row in rows])


@pytest.mark.parametrize(
    "name", [*"EISNOQ", "gamma", "Symbol", "oo", "id", "None", "m^2", "a·b", *SCIENTIFIC[:6]]
)
def test_sympy_text_keeps_names_and_digits(name):
    text = result_of(y=parse_program(f"0.30000000000000004*{name!r} + 1")).code("sympy")
    [symbol] = sympy.sympify(text).free_symbols
    assert symbol == sympy.Symbol(name) and float(sympy.sympify(text).coeff(symbol)) == 0.1 + 0.2


def test_functions_are_named_after_their_tasks():
    scope, names = {}, ["y", "a__b", "a b", "a_b", "α", "β", "Δt (µs)", "日本", "中国"]
    exec(
        result_of(**{name: parse_program(f"{k} + result") for k, name in enumerate(names)}).code("python"),
        scope,
    )
    wanted = ["y", "a__b", "a_b_2", "a_b", "alpha", "beta", "Deltat_mus", "x", "x_2"]
    assert [scope[f"predict_{name}"](0) for name in wanted] == list(range(len(names)))


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_c(formulas, tmp_path):
    source = "".join(formula.code("c", f"model{k}") for k, formula in enumerate(formulas))
    calls = [
        f'printf("%.17g\\n", (double) model{k}({", ".join(map(repr, row))}));'
        for k, formula in enumerate(formulas)
        for row in arguments(formula).T.tolist()
    ]
    source += "#include <stdio.h>\nint main(void) {" + "\n".join(calls) + "}\n"
    (tmp_path / "models.c").write_text(source, "utf-8")
    subprocess.run(["cc", "-Wall", "-Werror", "models.c", "-o", "models", "-lm"], cwd=tmp_path, check=True)
    printed = np.array(subprocess.check_output([tmp_path / "models"]).split(), float).reshape(-1, len(TABLE))
    for formula, values in zip(formulas, printed, strict=True):
        assert_agrees(formula, [formula.classes[int(k)] for k in values] if formula.classes else values)


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_excel(formulas, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"use_future_functions": True}) as book:
        for table in (TABLE, LAW_ROWS):
            for row in table.to_numpy(object):
                page = book.add_worksheet()
                page.write_row("A2", row)
                for k, formula in enumerate(formulas):
                    if table_for(formula) is table:
                        page.write_formula(2 + k, 0, formula.code("excel"), value="")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [
        "soffice",
        profile,
        "--headless",
        "--convert-to",
        "xlsx",
        "--outdir",
        "calculated",
        "book.xlsx",
    ]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    pages = pd.read_excel(
        tmp_path / "calculated" / "book.xlsx", None, header=None, dtype=object, engine="calamine"
    )
    for k, formula in enumerate(formulas):
        own = [*pages.values()][:3] if table_for(formula) is TABLE else [*pages.values()][3:]
        assert_agrees(formula, [page.iloc[2 + k, 0] for page in own])


@pytest.fixture
def sharing():
    """The last formula has other meanings for both names."""
    texts = ["u = 1.75*E\nv = u + day\nu*v", "u = 1.75*E\nv = u + day\nv - np", "u = 9*E\nv = u + day\nv"]
    return Result(
        {f"t{k}": TaskModel(f"t{k}", (written(text),), 0, 3, f"t{k}", "y") for k, text in enumerate(texts)}
    )


def test_a_lone_task_names_its_function_too(sharing):
    for language in ("python", "c"):
        assert " predict_t1(" in sharing.code(language, ["t1"])


def test_a_shared_intermediate_is_written_once(sharing):
    for text in (str(sharing), sharing._repr_html_(), *map(sharing.code, ("python", "c", "latex"))):
        assert text.count("1.75") == 1 + ("<code>" in text)
    scope = {}
    exec(sharing.code("python"), scope)
    for name, model in sharing.items():
        assert_agrees(model.formula, scope[f"predict_{name}"](*arguments(model.formula)))


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_whole_results_in_c(sharing, tmp_path):
    source = sharing.code("c") + Result(dict(LAW.models), laws=[LAW]).code("c") + "#include <stdio.h>\n"
    calls = "predict_t0(2, 1), predict_t2(2, 1), law(1, 5, 0), predict_20(1)"
    (tmp_path / "all.c").write_text(source + f'int main(void) {{ printf("%f %f %f %f", {calls}); }}')
    subprocess.run(["cc", "-Wall", "-Werror", "all.c", "-o", "all", "-lm"], cwd=tmp_path, check=True)
    printed = [*map(float, subprocess.check_output([tmp_path / "all"]).split())]
    assert printed == pytest.approx([3.5 * 4.5, 19, 5, *LAW.models["20"].predict({"time": [1]})])


def test_spreadsheet_columns_go_on_after_z():
    assert [cell(k) for k in (0, 25, 26, 701, 702)] == ["A2", "Z2", "AA2", "ZZ2", "AAA2"]


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("2.5e-7*x0/(a + pi)", r"\frac{2.5 \times 10^{-7} \cdot x_{0}}{a + \pi}"),
        ("(a - b)**2*log(omega)", r"{\left(a - b\right)}^{2} \cdot \ln\left(\omega\right)"),
        (r'sqrt("rain_%") - "\\input{x}"', r"\sqrt{\text{rain\_\%}} - \text{\textbackslash{}input\{x\}}"),
        ('α2*"T (°C)"', r"\alpha_{2} \cdot \text{T (}{}^{\circ}\text{C)}"),
        ('"ΔV̇O₂"', r"\Delta\dot{\text{V}}\text{O}{}_{\text{2}}"),
        ('"Größe" + "скорость"', r"\text{Größe} + \text{скорость}"),
        ("u = a*b\nu - (-3)", r"u - \left(-3\right)\quad\text{where}\quad u = a \cdot b"),
    ],
)
def test_latex(text, latex):
    assert written(text).latex() == latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdfLaTeX")
def test_latex_compiles(formulas, tmp_path):
    greek = [letter for letter in map(chr, range(0x386, 0x3CF)) if letter.isalpha()]
    signs = [*map(chr, range(128)), *map(chr, range(0x2000, 0x2300))]
    names = [
        *SCIENTIFIC,
        *greek,
        *(f"a{sign}b" for sign in greek + [each for each in signs if not each.isalpha()]),
    ]
    texts = [written(f"{name!r}**2").latex() for name in names]
    texts += [formula.latex().replace("日本", "J") for formula in formulas]
    body = "\n\n".join(f"${text}$" for text in texts)
    page = rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "page.tex").write_text(page, "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "page.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1000:]
    assert b"Missing character" not in (tmp_path / "page.log").read_bytes()


def test_what_cannot_be_exported_is_named():
    with pytest.raises(InputError, match="no export to 'fortran'"):
        written("E").code("fortran")
    with pytest.raises(InputError, match="8,192 characters"):
        written(" + ".join(["1.2345678901234567*E"] * 400)).code("excel")
