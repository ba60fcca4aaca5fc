"""The term search's least squares against dense NumPy."""

import numpy as np
import pytest
from formulas import COMMON_OPCODES, random_expression
from plain_sums import ROW_COUNTS, SumProblem, least_squares
from scipy import optimize

from symtask.algorithms.cooperative.terms.annealing.population import WALKER, WORKSPACE, Population
from symtask.algorithms.cooperative.terms.annealing.projection import (
    LEAST_NOVELTY,
    Sample,
    left_out_error,
    linearise,
    loss_without,
    number_constants,
    project,
    refine,
    solve_coefficients,
)
from symtask.algorithms.cooperative.terms.annealing.sums import MODEL, MOST_TERMS
from symtask.algorithms.cooperative.terms.annealing.walk import ADDITION, HOPEFUL, SWAP, screen
from symtask.algorithms.cooperative.terms.jobs import _load_basis
from symtask.algorithms.cooperative.terms.views import PLAIN, PRODUCT, coefficients_of
from symtask.algorithms.cooperative.variation.postfix_buffer import CAPACITY, NO_DONOR, to_fragments
from symtask.expressions.evaluator import thread_scratch
from symtask.expressions.parser import parse
from symtask.expressions.tree import Number, postorder, size
from symtask.jit import kernel

# Only kernels can call these, so each becomes one.
project, solve_coefficients, left_out_error, loss_without = map(
    kernel, (project, solve_coefficients, left_out_error, loss_without)
)
number_constants, linearise, refine, screen = map(kernel, (number_constants, linearise, refine, screen))

PRICE = 0.03


class Projected:
    """A sum, projected on a basis whose memory was full of NaN."""

    def __init__(self, problem, terms):
        self.problem, [self.model] = problem, problem.models(terms)
        _load_basis(problem.surrogate, np.inf).view(np.float64)[:] = np.nan
        [self.basis] = _load_basis(problem.surrogate, np.inf)
        columns = problem.features.sample(problem.rows)
        self.sample = Sample(columns, *problem.annealer.guard, thread_scratch(CAPACITY))
        self.error = project(self.basis, self.sample, self.model, 0)

    @property
    def coefficients(self):
        solve_coefficients(self.basis, self.model)
        return np.concatenate(coefficients_of(self.problem.surrogate, self.model))

    @property
    def left_out_error(self):
        return left_out_error(self.basis, self.basis["free"] + self.model["count"])

    def normal_equations(self, first):
        count = number_constants(self.basis, self.model, first)
        linearise(self.basis, self.sample, self.model, first, count)
        return np.triu(self.basis["normal"][0, :count, :count]), self.basis["normal"][0, :count, count]

    def refine(self, first=0, goal=np.inf):
        return refine(self.basis, self.sample, self.model, first, self.error, goal)

    def screen(self, term):
        """What the term promises in each role."""
        workspace, [walker] = np.zeros(1, WORKSPACE), np.zeros(1, WALKER)
        workspace["base"], workspace["child"] = (
            self.model,
            to_fragments([self.problem.code(term)], [NO_DONOR]),
        )
        workspace["promise"], walker["price"] = np.inf, PRICE
        models = np.zeros(0, MODEL)
        population = Population(np.zeros(0, WALKER), models, models, np.zeros(0), workspace)
        screen(self.basis, self.sample, population, walker, self.error)
        return workspace["promise"][0]


@pytest.fixture(
    scope="module",
    params=[*((rows, PLAIN) for rows in ROW_COUNTS), (33, PRODUCT), (300, PRODUCT)],
    ids=lambda param: f"{param[0]} rows of {param[1]}",
)
def problem(request):
    return SumProblem(*request.param)


def terms_in(text):
    return [parse(term) for term in text.split(",")]


def random_sums(problem, count):
    """Of up to five terms, each well outside the others, and with rows to spare."""
    rng = np.random.default_rng(problem.rows)
    for _ in range(count):
        terms, wanted = [], rng.integers(1, min(6, problem.rows - 3))
        while len(terms) < wanted:
            term = random_expression(rng, 3, COMMON_OPCODES)
            terms += [term] * bool(problem.novelty([*terms, term]) > 1e-4)
        yield terms


def numbers_in(*terms):
    return [node.value for term in terms for node in postorder(term) if isinstance(node, Number)]


def test_error_and_coefficients_are_those_of_least_squares(problem):
    for terms in random_sums(problem, 15):
        projected = Projected(problem, terms)
        assert projected.error == pytest.approx(problem.error(terms), rel=1e-9)
        assert projected.coefficients == pytest.approx(problem.coefficients(terms), rel=1e-7, abs=0)


def test_later_terms_can_be_replaced_alone(problem):
    projected = Projected(problem, terms_in("x*y, exp(z), sqrt(x)"))
    for first, text in ((2, "x*y, exp(z), 1/y"), (1, "x*y, sin(z)"), (2, "x*y, sin(z), z"), (1, "x*y")):
        [projected.model] = problem.models(terms_in(text))
        error = project(projected.basis, projected.sample, projected.model, first)
        assert error == pytest.approx(problem.error(terms_in(text)), rel=1e-9)
        assert projected.coefficients == pytest.approx(problem.coefficients(terms_in(text)), rel=1e-8)


@pytest.mark.parametrize(
    "useless",
    ["sqrt(z)", "1/(x - x)", "exp(900*y)", "1e120*z", "1e-120*z", "z - z", "3", "2*x - y + 1", "x + 1e-7*z"],
)
def test_a_term_that_is_undefined_or_adds_nothing_is_named(useless):
    projected = Projected(SumProblem(100), terms_in(f"x, y, {useless}, sin(z)"))
    assert (projected.error, projected.basis["failed"]) == (np.inf, 2)


@pytest.mark.parametrize("rows", [17, 257])
@pytest.mark.parametrize("gap", [1e-2, 1e-4, 2e-5])
def test_nearly_dependent_terms_lose_no_more_digits_than_they_must(rows, gap):
    problem, terms = SumProblem(rows), terms_in(f"x, x + {gap}*sin(1.7*z), y, y + {gap}*exp(-x)*z*y")
    projected, rounding = Projected(problem, terms), 1e-13 / gap
    assert LEAST_NOVELTY < problem.novelty(terms) < gap**2
    assert projected.error == pytest.approx(problem.error(terms), rel=rounding)
    assert projected.coefficients == pytest.approx(problem.coefficients(terms), rel=100 * rounding)
    assert projected.left_out_error == pytest.approx(problem.left_out_error(terms), rel=100 * rounding)


def test_an_exact_sum_leaves_only_rounding():
    assert Projected(SumProblem(530, noise=0), terms_in("exp(-0.8*x)*y, sin(1.7*z)")).error < 1e-28


def test_left_out_error_is_that_of_fits_without_each_row(problem):
    for terms in random_sums(problem, 10):
        expected = problem.left_out_error(terms)
        assert Projected(problem, terms).left_out_error == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("sharpness", [3e3, 3e4, 1e9])
def test_a_term_that_meets_one_row_gains_nothing_when_rows_are_left_out(sharpness):
    problem = SumProblem(100)
    plain = terms_in("x, y, sin(1.7*z)")
    worst = np.argmax(np.abs(least_squares(problem.design(plain), problem.target)[1]))
    terms = [*plain, parse(f"1/(1 + ({sharpness}*(x - {problem.values['x'][worst]}))**2)")]
    assert problem.error(terms) < problem.error(plain)
    assert Projected(problem, terms).left_out_error == pytest.approx(problem.left_out_error(terms), rel=1e-5)
    assert problem.left_out_error(terms) > problem.left_out_error(plain)


def test_a_terms_worth_is_the_error_that_a_fit_without_it_adds(problem):
    for terms in random_sums(problem, 10):
        projected = Projected(problem, terms)
        solve_coefficients(projected.basis, projected.model)
        for j in range(len(terms)):
            added = problem.error(terms[:j] + terms[j + 1 :]) - problem.error(terms)
            assert loss_without(projected.basis, projected.model, j) == pytest.approx(added, 1e-7, 1e-13)


def test_normal_equations_are_those_of_the_slopes_outside_the_terms(problem):
    compared = 0
    for terms in [terms_in("exp(-0.7*x)*y, x, sin(1.6*z + 0.1)"), *random_sums(problem, 12)]:
        for first in {0, len(terms) - 1}:
            slopes = problem.slopes(terms, first)
            outside = least_squares(problem.design(terms), slopes)[1]
            square, right = Projected(problem, terms).normal_equations(first)
            units = np.linalg.norm(slopes, axis=0) + 1e-9
            assert square / units / units[:, None] == pytest.approx(
                np.triu(outside.T @ outside) / units / units[:, None], abs=1e-9
            )
            assert right / units == pytest.approx(outside.T @ problem.target / units, abs=1e-9)
            compared += len(right)
    assert compared > 10


def test_a_constant_that_only_scales_or_shifts_its_term_stays():
    problem = SumProblem(257)
    projected = Projected(problem, terms_in("2.5*exp(-0.5*x)*y + 4, sin(1.5*z)"))
    assert (np.diag(projected.normal_equations(0)[0]) > 0).tolist() == [False, True, False, True]
    projected.refine()
    assert numbers_in(*problem.terms(projected.model)) == pytest.approx([2.5, -0.8, 4, 1.7], rel=0.01)


@pytest.mark.parametrize("rows", ROW_COUNTS[1:])
def test_refining_reaches_the_least_error(rows):
    def terms(constants):
        return terms_in("exp({}*x)*y, sin({}*z + {})".format(*constants))

    problem, start = SumProblem(rows), [-0.3, 1.3, 0.4]
    best = optimize.least_squares(lambda c: least_squares(problem.design(terms(c)), problem.target)[1], start)
    assert Projected(problem, terms(start)).refine() == pytest.approx(2 * best.cost, rel=1e-3)


def test_refining_leaves_the_basis_at_the_constants_and_error_that_it_reports(problem):
    improved = 0
    for terms in random_sums(problem, 25):
        projected, first = Projected(problem, terms), len(terms) // 3
        error, refined = projected.refine(first), problem.terms(projected.model)
        assert refined[:first] == terms[:first] and error <= projected.error
        assert error == pytest.approx(problem.error(refined), rel=1e-7)
        assert projected.coefficients == pytest.approx(problem.coefficients(refined), rel=1e-5)
        improved += error < 0.999 * projected.error
    assert improved


def test_refining_gives_up_on_a_goal_out_of_reach():
    projected = Projected(SumProblem(100), terms_in("exp(-0.1*x)"))
    assert projected.refine(goal=0.5 * projected.error) == projected.error > projected.refine()


def test_screening_foretells_the_error_of_adding_or_swapping_a_term(problem):
    rng, roles = np.random.default_rng(0), np.zeros(3)
    for base in random_sums(problem, 5):
        projected = Projected(problem, base)
        for term in (random_expression(rng, 3, COMMON_OPCODES) for _ in range(15)):
            novelty, nodes = problem.novelty([*base, term]), size(term) + 3
            expected = np.full(3, np.inf)
            if novelty > 1e-5:
                expected[ADDITION] = np.log(problem.error([*base, term])) + PRICE * nodes
                expected[HOPEFUL] = expected[ADDITION] if numbers_in(term) else np.inf
                expected[SWAP] = np.log(problem.error([*base[:-1], term])) + PRICE * nodes
            elif novelty > 1e-20 or problem.novelty([*base[:-1], term]) > 1e-20:
                continue
            promises = projected.screen(term)
            assert promises == pytest.approx(expected, abs=1e-7)
            roles += np.isfinite(promises)
    assert 0 < roles[HOPEFUL] < roles[ADDITION] < 75


def test_a_term_that_adds_nothing_may_only_replace_a_longer_one():
    problem = SumProblem(100)
    projected = Projected(problem, terms_in("x, 2*y - x"))
    promises = projected.screen(parse("y"))
    assert promises[SWAP] == pytest.approx(np.log(projected.error) + PRICE * 4)
    assert np.isinf(promises[[ADDITION, HOPEFUL]]).all()
    assert np.isinf(projected.screen(parse("3*y + 5*x - 1"))).all()


def test_the_longest_sum_is_solved_and_takes_no_more_terms():
    problem = SumProblem(300, PRODUCT)
    terms = [parse(f"sin({1.6 * (k + 1)}*z)") for k in range(MOST_TERMS)]
    projected = Projected(problem, terms)
    assert projected.coefficients == pytest.approx(problem.coefficients(terms), rel=1e-8)
    promises = projected.screen(parse("x*y"))
    assert promises[ADDITION] == np.inf > promises[SWAP]
