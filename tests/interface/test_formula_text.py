import ast
import random

import numpy as np
import pytest
from random_formulas import numpy_value, random_expression

from symtask import InputError
from symtask.expressions.operators import ADD, MUL
from symtask.expressions.parser import parse, parse_program
from symtask.expressions.program import Program
from symtask.expressions.text import number_text, program_text, to_text
from symtask.expressions.tree import Number, Symbol, call, size

NAMES = ["a", "E", "lambda", "sin", "pi", "rain %", "\N{MICRO SIGN}", 'say "x"\n\\', "\x1b[2J", "\U0001f600"]


def nodes_of(text):
    nodes = list(ast.walk(ast.parse(text)))
    signs = [n for n in nodes if isinstance(n, ast.UnaryOp) and ast.unparse(n.operand)[0].isdigit()]
    signs = [sign for sign in signs if isinstance(sign.operand, ast.Constant)]
    return sum(isinstance(n, ast.Name | ast.Constant | ast.BinOp | ast.UnaryOp) for n in nodes) - len(signs)


@pytest.mark.parametrize(
    "text",
    [
        "0.5*m*v**2 + 3",
        "a - (b - c)",
        "a*(b*c)/(d/e)",
        "(a**b)**c + a**(b**c)",
        "-a**2 + (-a)**2 - (-3)**a",
        "-(a*b)*(-c)",
        "heaviside(a - 1, 1)*minimum(a, 2*pi)",
        '"rain %"*"lambda" + 1e-23*E',
    ],
)
def test_text_reads_back_as_written(text):
    assert to_text(parse(text)) == text
    assert size(parse(text)) == nodes_of(text)


def test_random_formulas_mean_the_same_to_the_parser_and_to_numpy():
    chance, numbers = random.Random(0), np.random.default_rng(0)
    columns = {name: numbers.uniform(0.1, 0.9, 8) for name in NAMES}

    def values(expr):
        program = Program((expr,))
        return program.evaluate(np.array([columns[name] for name in program.inputs]).reshape(-1, 8))[0]

    for _ in range(300):
        expr = random_expression(chance, NAMES, 3)
        text = to_text(expr)
        assert text.isprintable()
        np.testing.assert_array_equal(values(parse(text, NAMES)), values(expr), text)
        np.testing.assert_allclose(values(expr), numpy_value(text, columns), 1e-7, 1e-12, err_msg=text)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (2.0, "2"),
        (-0.1, "-0.1"),
        (1e23, "1e23"),
        (1.5e-7, "1.5e-7"),
        (-1.2e7, "-1.2e7"),
        (1700000001, "1700000001"),
    ],
)
def test_numbers_are_short(value, text):
    assert number_text(value) == text


def test_numbers_lose_no_digit():
    values = np.random.default_rng(0).integers(0, 2**63, 2000).view(np.float64)
    values = [*values[np.isfinite(values)], *(k * 10.0**power for k in (1, 37, 999) for power in range(25))]
    assert [float(number_text(value)) for value in values] == values


def test_definitions_come_first_and_outputs_last():
    u = Symbol("u")
    program = Program((call(MUL, u, u), u), (("u", call(ADD, Symbol("x"), Number(1.0))),))
    assert program_text(program) == "u = x + 1\nu*u, u"
    assert parse_program(program_text(program), ["x"]) == program


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("a*x^2 + 1", "a*x**2 + 1"),
        ("-x^2", "-x**2"),
        ("a^b^c", "a**(b**c)"),
        ("10^-x/2", "10**(-x)/2"),
        (""""m^2"^2 + 'it\\'s ^'^3""", """"m^2"**2 + "it's ^"**3"""),
        ("(x  # Hill's\n^3)", "x**3"),
    ],
)
def test_a_caret_is_a_power(text, meant):
    assert to_text(parse(text)) == meant


def test_other_spellings():
    assert to_text(parse("max(arcsin(+x), step(square(x)))")) == "maximum(asin(x), heaviside(x**2, 1))"
    assert parse("\N{MICRO SIGN}", NAMES) == Symbol("\N{MICRO SIGN}")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("x +", "Cannot read"),
        ("x^^2", "Cannot read"),
        ("sine(x)", "did you mean 'sin'"),
        ("sin(x, x)", "one argument"),
        ("tme", "did you mean 'time'"),
        ("x^2 + x.real", "only numbers.*not 'x.real'"),
        ("x" + " + x" * 900 + " < 1", "only numbers"),
        ("open('made', 'w')", "unknown function"),
        ("1e999", "too large"),
        ("x, x", "single expression"),
        ("x = 1\nx", "already an input"),
        ("(" * 500 + "x" + ")" * 500, "nested"),
        ("-" * 100_000 + "x", "nested"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_text_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        parse(text, ["x", "time"])


def test_any_text_gives_a_formula_or_an_input_error():
    chance, parsed = random.Random(0), 0
    pieces = [
        *"x1+-*/(),=\n'\".[]\0 e^#\\",
        "**",
        "sin(",
        "heaviside(",
        "pi",
        "1j",
        "None",
        "lambda",
        "\ud800",
    ]
    for _ in range(4000):
        try:
            program = parse_program("".join(chance.choices(pieces, k=chance.randint(1, 7))))
        except InputError:
            continue
        assert parse_program(program_text(program)) == program
        parsed += 1
    assert parsed > 100
