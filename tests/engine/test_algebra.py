"""Derivatives, interval bounds and the simplifier, each against plain evaluation of random formulas."""

import numpy as np
import pytest
from formulas import COMMON_OPCODES, NAMES, OPCODES, is_steady, numpy_function, plain_value
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from strategies import everyday_numbers, expressions, finite_numbers

from symtask.expressions.algebra.proofs import slope_range
from symtask.expressions.algebra.simplify import expanded, simplify
from symtask.expressions.intervals import enclose
from symtask.expressions.lanes import lay_out
from symtask.expressions.operators import (
    ABS,
    ACOS,
    ADD,
    ASIN,
    DIV,
    EXP,
    LOG,
    LOG10,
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
from symtask.expressions.text import to_text
from symtask.expressions.tree import Call, Symbol, call, postorder, size, symbols
from symtask.fitting.problem import stack_rows
from symtask.fitting.solver import new_fit, solve

# A rule for one operator is seldom met, so these get more examples than other properties do.
thoroughly = settings(max_examples=4 * settings().max_examples)


def ranges(ends):
    return st.tuples(ends, ends).map(sorted)


def operator_values(op, bounds, points):
    """On a grid over the operands' bounds, which has their ends, and zero if that lies between them."""
    axes = [
        np.clip([0, *(low * (1 - share) + high * share for share in np.linspace(0, 1, points))], low, high)
        for low, high in bounds
    ]
    return numpy_function(op)(*np.meshgrid(*axes))


def bounds_on(expr, box):
    code = encode(expr, NAMES)
    bounds = np.empty((len(code), 3))
    return bounds[:, :2] if enclose(code, np.array(box), bounds) else None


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


@pytest.mark.parametrize("opcodes", [tuple(OPERATORS), (POW, POW, SUB)], ids=["all", "powers"])
@thoroughly
@given(box=st.lists(ranges(finite_numbers), min_size=3, max_size=3), data=st.data())
def test_each_nodes_bounds_hold_all_that_its_operands_bounds_allow(opcodes, box, data):
    expr = data.draw(expressions(NAMES, opcodes=opcodes, most_operators=6))
    nodes = [(node, bounds) for node in postorder(expr) if (bounds := bounds_on(node, box)) is not None]
    for node, bounds in nodes:
        low, high = bounds[-1]
        if not isinstance(node, Call):
            assert [low, high] == (
                box[NAMES.index(node.name)] if isinstance(node, Symbol) else [node.value] * 2
            )
            continue
        operands = [bounds_on(arg, box) for arg in node.args]
        assert np.array_equal(bounds[:-1], np.vstack(operands))
        values = operator_values(node.op, [each[-1] for each in operands], 21)
        assert np.isfinite(values).all()
        np.testing.assert_allclose(np.clip(values, low, high), values, 1e-12, 1e-300)


@pytest.mark.parametrize("op", OPCODES, ids=lambda op: OPERATORS[op].name)
@settings(max_examples=settings().max_examples // 5)
@given(data=st.data())
def test_one_operators_bounds_are_reached(op, data):
    arity, reach = OPERATORS[op].arity, 1 if op in (ASIN, ACOS) else 8
    ends = st.integers(0 if op in (SQRT, LOG, LOG10) else -16, 16).map(lambda step: reach * step / 16)
    box = [data.draw(ranges(ends)) for _ in range(arity)]
    bounds = bounds_on(call(op, *map(Symbol, NAMES[:arity])), box)
    assume(bounds is not None)
    values = operator_values(op, box, 801 if arity == 1 else 3)
    assert bounds[-1] == pytest.approx([values.min(), values.max()], abs=1e-4, rel=1e-12)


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


@pytest.mark.parametrize(
    "opcodes",
    [COMMON_OPCODES, (MUL, DIV, POW, SQRT, SQUARE, ABS, EXP, LOG, ADD), (*OPERATORS, *COMMON_OPCODES)],
    ids=["default", "powers", "all"],
)
@thoroughly
@given(data=st.data())
def test_simplifying_and_multiplying_out_keep_values(opcodes, data):
    expr = data.draw(expressions(NAMES, opcodes=opcodes))
    values = dict(zip(NAMES, np.random.default_rng(0).uniform([0.1, -2, -2], 2, (40, 3)).T, strict=True))
    steady, expected = is_steady(expr, values), plain_value(expr, values)
    for rewritten in (simplify(expr, {"x"}, opcodes), expanded(expr)):
        found = plain_value(rewritten, values)
        np.testing.assert_allclose(found[steady], expected[steady], 1e-7, 1e-8, err_msg=to_text(rewritten))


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


@thoroughly
@given(
    expressions(
        NAMES,
        everyday_numbers | st.sampled_from([1e-320, 1e-200, -1e-170, 1e170, -1e308, np.inf, np.nan, 700.0]),
        (*COMMON_OPCODES, POW, TANH, MUL, ADD),
        most_operators=14,
    )
)
def test_simplifier_takes_extreme_numbers(expr):
    assert set(symbols(simplify(expr, {"x"}))) <= set(symbols(expr))


@pytest.mark.parametrize(
    ("text", "shorter"),
    [("a*(b - a) + a**2", "a*b"), ("(a + 1)*(a - 1) + 1", "a**2"), ("sin((a - b)/c + b/c)", "sin(a/c)")],
)
def test_multiplying_out_lets_terms_cancel(text, shorter):
    assert to_text(simplify(expanded(parse(text)))) == shorter
