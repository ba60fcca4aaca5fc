"""Derivatives, interval bounds and the simplifier, each against plain evaluation of random formulas."""

import numpy as np
import pytest
from formulas import NAMES, OPCODES, plain_value, random_expression

from symtask.expressions.intervals import enclose
from symtask.expressions.lanes import lay_out
from symtask.expressions.operators import (
    ADD,
    COS,
    DIV,
    EXP,
    LOG,
    MUL,
    OPERATORS,
    POW,
    SIN,
    SQRT,
    SQUARE,
    SUB,
    TANH,
)
from symtask.expressions.parser import parse
from symtask.expressions.postfix import encode
from symtask.expressions.proofs import slope_range
from symtask.expressions.simplify import expanded, simplify
from symtask.expressions.text import to_text
from symtask.expressions.tree import Call, Number, Symbol, call, postorder, size, substitute, symbols
from symtask.fitting.problem import stack_rows
from symtask.fitting.solver import new_fit, solve

COMMON_OPCODES = (ADD, ADD, SUB, MUL, MUL, DIV, SQUARE, SQRT, EXP, LOG, SIN, COS)


@pytest.mark.parametrize("op", OPCODES, ids=lambda op: OPERATORS[op].name)
def test_derivatives_match_differences(op):
    x, constants = np.linspace(0.1, 0.9, 300), {"a": 0.7, "b": 0.31}
    operands = [parse("a*x"), parse("b + x*x/7")][: OPERATORS[op].arity]
    expr = call(ADD, call(op, *operands), parse("a*b*x"))
    rows, fit = stack_rows(lay_out(x[None]), np.zeros(300), np.ones(300), [0, 300]), new_fit(1, 2, 30)
    fit.values[:] = list(constants.values())
    solve(encode(expr, ["x"], constants), 2, rows, fit, 0, 0.0)

    def value(**changes):
        return plain_value(
            expr, {"x": x} | {k: np.full(300, v + changes.get(k, 0)) for k, v in constants.items()}
        )

    slopes = np.array([(value(**{name: 1e-6}) - value(**{name: -1e-6})) / 2e-6 for name in constants])
    np.testing.assert_allclose(fit.grams[0, :2, :2], np.triu(slopes @ slopes.T), rtol=1e-6)
    np.testing.assert_allclose(fit.grams[0, :2, 2], slopes @ -value(), rtol=1e-6)


def test_intervals_enclose_values():
    rng, bounded = np.random.default_rng(0), 0
    for _ in range(1500):
        expr, box = random_expression(rng, 3), np.sort(rng.normal(1, 2, (3, 2)), axis=1)
        code = encode(expr, NAMES)
        bounds = np.empty((len(code), 3))
        if enclose(code, box, bounds):
            points = np.hstack([box, rng.uniform(*box.T, (200, 3)).T])
            values = plain_value(expr, dict(zip(NAMES, points, strict=True)))
            slack = 1e-9 * (1 + np.abs(values))
            assert np.all((bounds[-1, 0] - slack <= values) & (values <= bounds[-1, 1] + slack)), to_text(
                expr
            )
            bounded += 1
    assert bounded > 500


@pytest.mark.parametrize(
    "op", [op for op in OPCODES if OPERATORS[op].arity == 1], ids=lambda op: OPERATORS[op].name
)
def test_slope_ranges_are_tight(op):
    expr, bounds, compared = call(op, Symbol("x")), np.empty((2, 3)), 0
    for box in ([0.2, 0.8], [-0.9, -0.3], [-0.4, 0.7]):
        if enclose(encode(expr, ["x"]), np.array([box]), bounds) and bounds[1, 1] > bounds[1, 0]:
            x = np.linspace(*box, 20_001)
            slopes = np.diff(plain_value(expr, {"x": x})) / np.diff(x)
            expected = slopes.min(), slopes.max() if slopes.max() < 1000 else np.inf
            assert slope_range(encode(expr, ["x"]), bounds, 0) == pytest.approx(expected, abs=1e-3)
            compared += 1
    assert compared


def test_slope_ranges_take_huge_values():
    code, bounds = encode(parse("erf(x) + log(x)"), ["x"]), np.empty((5, 3))
    assert enclose(code, np.array([[1e180, 1e200]]), bounds)
    assert slope_range(code, bounds, 0) == pytest.approx((1e-200, 1e-180), abs=0)


@pytest.mark.parametrize(
    "text",
    [
        "1/(x - 2)",
        "log(x - 1)",
        "log10(x - 1)",
        "cosh(300*x)",
        "sqrt(2 - x)",
        "tan(x)",
        "(x - 2)**-2",
        "asin(x)",
    ],
)
def test_intervals_see_poles_and_holes(text):
    assert not enclose(encode(parse(text), ["x"]), np.array([[1.0, 3.0]]), np.empty((9, 3)))


@pytest.mark.parametrize("opcodes", [COMMON_OPCODES, OPCODES], ids=["default", "all"])
def test_simplifying_keeps_values(opcodes):
    rng, compared = np.random.default_rng(0), 0
    values = dict(zip(NAMES, rng.uniform([0.1, -2, -2], 2, (200, 3)).T, strict=True))
    for _ in range(1500):
        expr = random_expression(rng, 4, opcodes)
        if not all(np.abs(plain_value(node, values)[0]) < 1e6 for node in postorder(expr)):
            continue
        simple, before = simplify(expr, {"x"}), plain_value(expr, values)
        defined = np.all([np.abs(plain_value(node, values)) < 1e6 for node in postorder(expr)], axis=0)
        agree = np.isclose(plain_value(simple, values), before, rtol=1e-6, atol=1e-8)[defined]
        assert agree.mean() > 0.97, (to_text(expr), to_text(simple))
        compared += 1
    assert compared > 500


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("v*(m*v)*0.5 + 0", "0.5*m*v**2"),
        ("x + 2*x - y*x/y", "2*x"),
        ("exp(2*log(x) + 1.5*log(y))", "x**2*y**1.5"),
        ("2*(4*x + 8)/(2*y)", "4*(x + 2)/y"),
        ("m*x + m*y", "m*(x + y)"),
        ("sin(x + pi/2) - cos(-x)", "0"),
        ("sqrt(x**2)", "x"),
        ("x*sqrt(m*v/x**2 + 1)", "sqrt(m*v + x**2)"),
        ("sqrt(v**2)", "sqrt(v**2)"),
        ("exp(x)*exp(y)", "exp(x + y)"),
        ("log10(1000*x**2)", "2*log10(x) + 3"),
        ("erf(-v) + erf(v) + sinh(-v) + sinh(v) + erf(0)", "0"),
        ("sqrt(cosh(-v)**2)", "cosh(v)"),
    ],
)
def test_simplified_text(text, expected):
    assert to_text(simplify(parse(text), {"x", "y"})) == expected


def test_simplifier_keeps_to_the_operators():
    simple = simplify(parse("x*x*x + sin(x + pi/2)"), operators=(ADD, MUL, SIN))
    assert {node.op for node in postorder(simple) if isinstance(node, Call)} == {ADD, MUL, SIN}
    assert size(call(SQUARE, Symbol("x"))) == 3


def test_simplifier_takes_extreme_numbers():
    rng = np.random.default_rng(0)
    extremes = [0.0, 1e-320, 1e-200, -1e-170, 1e170, -1e308, np.inf, np.nan, 700.0]
    for _ in range(3000):
        expr = random_expression(rng, 5, COMMON_OPCODES + (POW, TANH) + (MUL, ADD) * 3)
        numbers = {"y": Number(float(rng.choice(extremes))), "z": Number(float(rng.choice(extremes)))}
        assert set(symbols(simplify(substitute(expr, numbers), {"x"}))) <= {"x"}


@pytest.mark.parametrize(
    ("text", "shorter"),
    [("a*(b - a) + a**2", "a*b"), ("(a + 1)*(a - 1) + 1", "a**2"), ("sin((a - b)/c + b/c)", "sin(a/c)")],
)
def test_multiplying_out_lets_terms_cancel(text, shorter):
    assert to_text(simplify(expanded(parse(text)))) == shorter
