import ast

import numpy as np
import pytest
from formulas import is_steady
from hypothesis import example, given
from hypothesis import strategies as st
from random_formulas import numpy_value
from strategies import AWKWARD_NAMES, any_name, as_read, expressions, finite_numbers

from symtask import InputError
from symtask.expressions.operators import ADD, DIV, MUL, NEG, OPERATORS, POW, SUB
from symtask.expressions.parser import parse, parse_program
from symtask.expressions.program import Program
from symtask.expressions.text import number_text, program_text, to_text
from symtask.expressions.tree import Number, Symbol, call, size

# Mostly those that may need brackets.
OPCODES = (*(ADD, SUB, MUL, DIV, POW, NEG) * 6, *OPERATORS)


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


@given(st.lists(any_name, min_size=1, max_size=3, unique=True), st.data())
def test_any_formula_reads_back_to_the_last_bit(names, data):
    expr = data.draw(expressions(names, finite_numbers, OPCODES))
    text = to_text(expr)
    assert text.isprintable()
    assert repr(parse(text, names)) == repr(parse(text)) == repr(as_read(expr))  # repr tells -0.0 from 0.0
    assert size(parse(text)) == nodes_of(to_text(parse(text)))


@given(expressions(AWKWARD_NAMES, opcodes=OPCODES))
def test_any_formula_means_the_same_to_the_evaluator_and_to_numpy(expr):
    lines = np.random.default_rng(0).uniform(-0.5, 1, (len(AWKWARD_NAMES), 24))
    columns, program = dict(zip(AWKWARD_NAMES, lines, strict=True)), Program((expr,))
    [values] = program.evaluate(np.reshape([columns[name] for name in program.inputs], (-1, 24)))
    read, steady = np.broadcast_to(numpy_value(to_text(expr), columns), 24), is_steady(expr, columns)
    np.testing.assert_allclose(values[steady], read[steady], 1e-9, 1e-12)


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


@given(finite_numbers | st.builds("{}e{}".format, st.integers(-999, 999), st.integers(-25, 25)).map(float))
def test_numbers_lose_no_digit(value):
    assert repr(float(number_text(value))) == repr(value)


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
    assert parse("\N{MICRO SIGN}", AWKWARD_NAMES) == Symbol("\N{MICRO SIGN}")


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


PIECES = [*"x1+-*/(),=\n'\".[]\0 e^#\\", "**", "sin(", "heaviside(", "pi", "1j", "None", "lambda", "\ud800"]


@given(
    expressions(["x", "rain %"], most_operators=3),
    st.integers(0, 30),
    st.lists(st.sampled_from(PIECES), max_size=4),
)
@example(Symbol("x"), 0, ["u", "=", "1", "\n"])
def test_any_slip_in_typing_gives_a_formula_or_an_input_error(expr, place, slip):
    text = to_text(expr)
    try:
        program = parse_program(text[:place] + "".join(slip) + text[place:])
    except InputError:
        assert slip
    else:
        assert parse_program(program_text(program)) == program
