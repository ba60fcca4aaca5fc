import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from formulas import NAMES, OPCODES, plain_value, random_expression, with_kernel

from symtask.expressions.operators import ADD, DIV, LOG10, MUL, OPERATORS, PDIV, POW, SQUARE, SUB
from symtask.expressions.parser import parse_program
from symtask.expressions.tree import Number, Symbol, call

EDGES = [0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan, 709.7, 709.9, -708.5, -745, -746, 5e-324, 2.0**-1022]
EDGES += [710.47, -710.48]
EDGES += [2.0**1023, -(2.0**1023), 1e22, 2.0**25, 2.0**25 + 1, 1 - 2.0**-53, 1 + 2.0**-52, 0.5, -2, 3]


def arguments():
    rng = np.random.default_rng(0)
    wide = 10 ** rng.uniform(-320, 308, 5000) * rng.choice([-1, 1], 5000)
    near_zeros = np.arange(1, 3000) * np.pi / 2
    return np.concatenate([rng.uniform(-1, 1, 5000), rng.normal(0, 200, 5000), wide, near_zeros, EDGES])


def assert_within_ulps(actual, expected, ulps):
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(actual[~finite], expected[~finite])
    np.testing.assert_array_max_ulp(actual[finite], expected[finite], ulps)


@pytest.mark.parametrize("op", OPCODES, ids=lambda op: OPERATORS[op].name)
def test_operator_agrees_with_numpy(op):
    x = arguments()
    values = {"x": np.concatenate([x, np.repeat(EDGES, len(EDGES))])}
    values["y"] = np.concatenate([np.roll(x, 4321), np.tile(EDGES, len(EDGES))])
    expr = call(op, *map(Symbol, "xy"[: OPERATORS[op].arity]))
    assert_within_ulps(with_kernel(expr, values), plain_value(expr, values), 5)


@pytest.mark.parametrize("exponent", [-2, -0.5, 0, 1, 3, 6, 7, 2.5])
def test_power_of_a_number(exponent):
    expr, values = call(POW, Symbol("x"), Number(float(exponent))), {"x": arguments()}
    assert_within_ulps(with_kernel(expr, values), plain_value(expr, values), 4)


def test_common_logarithms_of_powers_of_ten_are_whole():
    powers = range(-307, 309)
    values = {"x": np.array([float(f"1e{power}") for power in powers])}
    assert with_kernel(call(LOG10, Symbol("x")), values).tolist() == list(powers)


def test_protected_division_gives_one_for_a_zero_divisor():
    values = {"x": np.array([6.0, 6.0, 0.0]), "y": np.array([3.0, 0.0, -0.0])}
    assert with_kernel(call(PDIV, Symbol("x"), Symbol("y")), values).tolist() == [2, 1, 1]


@pytest.mark.parametrize("rows", [1, 17, 256, 257, 16_400])
def test_arithmetic_is_numpys_to_the_last_bit(rows):
    rng = np.random.default_rng(rows)
    values = dict(zip(NAMES, rng.integers(-3, 4, (3, rows)) / 3, strict=True))
    for _ in range(40):
        expr = random_expression(rng, 5, (ADD, SUB, MUL, DIV, SQUARE))
        np.testing.assert_array_equal(with_kernel(expr, values), plain_value(expr, values))


def test_random_formulas_agree_with_numpy():
    rng = np.random.default_rng(1)
    values = dict(zip(NAMES, rng.uniform(-2, 2, (3, 300)), strict=True))
    for _ in range(200):
        expr = random_expression(rng, 3)
        close = np.isclose(with_kernel(expr, values), plain_value(expr, values), 1e-9, 1e-12, equal_nan=True)
        assert close.mean() > 0.95, expr  # tan and powers can magnify an ulp without limit


def test_intermediates_and_several_outputs():
    program = parse_program("u = x + 1\nv = u*u\nv - x, u")
    assert program.evaluate(np.array([[1.0, 2.0]])).tolist() == [[3, 7], [2, 3]]


def run_on(cpu, features, *arguments):
    environment = os.environ | {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features}
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def has(flag):
    return Path("/proc/cpuinfo").exists() and flag in Path("/proc/cpuinfo").read_text().split()


@pytest.mark.parametrize(
    ("cpu", "features", "needs"),
    [("generic", "", ""), ("haswell", "+avx2,+fma", "avx2"), ("skylake-avx512", "+avx512f", "avx512dq")],
)
def test_other_instruction_sets(cpu, features, needs):
    if needs and not has(needs):
        pytest.skip(f"this CPU cannot run {needs}")
    assert " passed" in run_on(
        cpu, features, "-m", "pytest", "-q", __file__, "-k", "agrees or last_bit or whole"
    )


@pytest.mark.skipif(platform.machine() != "x86_64", reason="x86 only")
def test_compiles_to_avx512_registers():
    script = """
import numba
from symtask.expressions.elementary import exp, log, sin
from symtask.expressions.lanes import load, store
print(*numba.njit("void(intp)")(lambda at: store(at, sin(log(exp(load(at)))))).inspect_asm().values())
"""
    assert "zmm" in run_on("skylake-avx512", "+avx512f", "-c", script)
