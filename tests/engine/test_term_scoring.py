"""Every sum that the term annealer files is scored again, from its terms and the rows alone."""

import math
from collections import defaultdict

import numpy as np
import pytest
from formulas import NAMES, plain_value
from plain_prices import plain_coincidences, plain_structure, printed_nodes, span, widest_wave
from plain_sums import ROW_COUNTS, SumProblem

from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.cooperative.terms.annealing.acceptance import FALLING_FACTOR
from symtask.algorithms.cooperative.terms.annealing.projection import EXACT
from symtask.algorithms.cooperative.terms.annealing.sums import terms_of
from symtask.algorithms.cooperative.terms.annealing.surrogate_cost import (
    CALM_WAVE,
    EXPONENT_NATS,
    FACTOR_NATS,
    PLAIN_EXPONENT,
    TERM_NATS,
)
from symtask.algorithms.cooperative.terms.jobs import Parcel
from symtask.algorithms.cooperative.terms.views import PLAIN, PRODUCT, coefficients_of
from symtask.algorithms.cooperative.tuning import Tuning
from symtask.algorithms.cooperative.variation.grammar import new_grammar
from symtask.algorithms.protocol import Settings
from symtask.expressions.operators import ABS, LOG
from symtask.expressions.parser import parse
from symtask.expressions.postfix import decode
from symtask.expressions.tree import Call, Symbol, postorder, symbols
from symtask.fitting.extrapolation import RISK_FACTOR, TAME_GROWTH, WILD_GROWTH, WILD_SHARE
from symtask.fitting.score import CONSTANT_NATS

FITTED = Symbol("c")


def filed(problem, guests=(), seeds=(0,), work=0):
    """The sums that jobs add to an empty archive, by their place in it."""
    grammar = new_grammar(
        Rules.of(Settings(seed=0), Tuning()), np.ones(len(NAMES)), problem.rows, problem.features.indicators
    )
    parcel = Parcel(problem.models(*([parse(term) for term in text.split(",")] for text in guests)))
    jobs = (problem.annealer.job(0, grammar, parcel, (seed,), work) for seed in seeds)
    archives = (job.run(problem.features).archive for job in jobs)
    return [(place, model) for archive in archives for place, model in enumerate(archive) if model["count"]]


def factor_in(term):
    """In a product, the term log(abs(f)) stands for a power of f."""
    match term:
        case Call(op=outer, args=(Call(op=inner, args=(factor,)),)) if (outer, inner) == (LOG, ABS):
            return factor
    return None


def core_of(term):
    return factor_in(term) or term


def plain_size(terms):
    """Of b + c1*t1 + ... + ck*tk."""
    return 1 + sum(3 + printed_nodes(core_of(term)) for term in terms)


def exponent_nats(exponent):
    return EXPONENT_NATS * min(1, (math.remainder(exponent, 0.5) / PLAIN_EXPONENT) ** 2)


def plain_nats(problem, model):
    terms = problem.terms(model)
    _, *exponents = problem.coefficients(terms)[: problem.free.shape[1]]
    nats = sum(FACTOR_NATS * (abs(each) > PLAIN_EXPONENT) + exponent_nats(each) for each in exponents)
    for code, coefficient in zip(terms_of(model), problem.coefficients(terms)[-len(terms) :], strict=True):
        form = decode(code, problem.features.symbols, defaultdict(lambda: FITTED))
        nats += TERM_NATS + plain_structure(core_of(form), NAMES)
        nats += plain_coincidences(core_of(form), NAMES, problem.features.box)
        nats += CONSTANT_NATS * list(postorder(form)).count(FITTED)
        nats += exponent_nats(coefficient) if factor_in(form) else 0
    return nats


def is_risky(term, box):
    return span(core_of(term), NAMES, box) == math.inf or widest_wave(core_of(term), NAMES, box) > CALM_WAVE


def wildness(term, guard):
    near, far = (span(core_of(term), NAMES, box) for box in (guard.box, guard.wider_box))
    growth = far / near if far < math.inf else math.inf
    return np.interp(np.log(growth), np.log([TAME_GROWTH, WILD_GROWTH]), [0, 1])


def falls(problem, terms):
    steps = dict(zip(NAMES, problem.annealer.guard.steps, strict=True))
    coefficients = problem.coefficients(terms)[-len(terms) :]
    before, after = np.split(coefficients @ [plain_value(term, steps) for term in terms], 2)
    return not np.all(after >= before - 1e-12 * np.abs(before))


def plain_error(problem, model):
    """The marks of risk are taken as given: a term keeps its mark if fitting makes it safe."""
    terms, guard = problem.terms(model), problem.annealer.guard
    error = (
        problem.left_out_error(terms) if problem.error(terms) > 1e-18 else max(problem.error(terms), EXACT)
    )
    penalty = math.prod(1 + WILD_SHARE * wildness(term, guard) for term in terms)
    error *= RISK_FACTOR if model["risky"][: len(terms)].any() else min(penalty, RISK_FACTOR)
    return error * (FALLING_FACTOR if falls(problem, terms) else 1)


def assert_scored_plainly(problem, model):
    terms, nats = problem.terms(model), plain_nats(problem, model)
    for term, is_marked in zip(terms, model["risky"], strict=False):
        assert is_marked or not is_risky(term, problem.annealer.guard.box)
    assert model["error"] ** 0.5 == pytest.approx(plain_error(problem, model) ** 0.5, rel=1e-6, abs=1e-9)
    assert model["nats"] == pytest.approx(nats, abs=1e-5)
    assert model["cost"] == pytest.approx(problem.rows / 2 * math.log(model["error"]) + nats, abs=1e-5)
    shares = np.linalg.norm(problem.design(terms), axis=0) / problem.scale
    coefficients = np.concatenate(coefficients_of(problem.surrogate, model))
    assert coefficients * shares == pytest.approx(problem.coefficients(terms) * shares, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("kind", [PLAIN, PRODUCT])
@pytest.mark.parametrize("rows", ROW_COUNTS)
def test_searched_sums(rows, kind):
    problem = SumProblem(rows, kind)
    models = filed(problem, seeds=range(3), work=5_000_000)
    assert len(models) > 10
    for _, model in models:
        assert_scored_plainly(problem, model)


def test_sums_that_must_rise():
    problem = SumProblem(100)
    start = np.random.default_rng(0).uniform(*problem.features.box.T, (48, 3)).T
    steps = np.hstack([start, start + np.array([[0], [0], [0.01]])])
    problem.annealer.guard = problem.annealer.guard._replace(steps=np.ascontiguousarray(steps))
    models = filed(problem, ["z, x*y", "sin(1.7*z), exp(-0.8*x)*y"], range(3), work=5_000_000)
    assert {falls(problem, problem.terms(model)) for _, model in models} == {False, True}
    for _, model in models:
        assert_scored_plainly(problem, model)


@pytest.mark.parametrize(
    ("truth", "guest", "kind", "risky"),
    [
        ("x/z + y", "x/z, y", PLAIN, True),
        ("sin(12*z) + y", "sin(12*z), y", PLAIN, True),
        ("exp(x*y/2) + 40*z**2", "exp(x*y/2), z**2", PLAIN, False),
        ("x**1.7*y", "exp(log(x)*1.5)*y", PLAIN, False),
        ("x**1.52*(y + 2)**0.75", "log(abs(y + 1.5))", PRODUCT, False),
    ],
)
def test_poles_waves_and_powers(truth, guest, kind, risky):
    problem = SumProblem(257, kind, truth, noise=0.001)
    place, model = filed(problem, [guest])[-1]
    assert model["count"] == guest.count(",") + 1 and model["risky"].any() == risky
    assert place == model["size"] == plain_size(problem.terms(model))
    assert_scored_plainly(problem, model)


def test_an_exact_sum_has_the_least_error_there_is():
    problem = SumProblem(100, truth="x*y + 2*z + 9", noise=0)
    [(_, model)] = filed(problem, ["x*y, z"])
    assert model["error"] == EXACT
    assert_scored_plainly(problem, model)


def test_a_guest_loses_the_terms_that_are_undefined_or_add_nothing():
    problem = SumProblem(17, truth="x + 3*y")
    [(_, model)] = filed(problem, ["log(z), x, exp(900*z), y, x - y, 1/(z - z)"])
    assert list(map(symbols, problem.terms(model))) == [["x"], ["y"]]
    assert_scored_plainly(problem, model)


def test_a_sum_is_filed_under_its_printed_size():
    problem = SumProblem(100, truth="x*y + z**2", noise=0.001)
    models = [
        *filed(problem, ["log(z), x*y + z**2"]),
        *filed(SumProblem(100), seeds=range(9), work=5_000_000),
    ]
    for place, model in models:
        assert place == model["size"] == plain_size(problem.terms(model))
