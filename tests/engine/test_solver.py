import numpy as np
import pytest
from scipy.optimize import curve_fit, least_squares

from symtask.expressions.lanes import lay_out
from symtask.expressions.parser import parse
from symtask.expressions.postfix import encode
from symtask.fitting.gross_errors.outliers import gross_misses
from symtask.fitting.losses import Logistic, loss_for
from symtask.fitting.mixed import ALWAYS_OWN, UNDECIDED
from symtask.fitting.pooled import Part, Pool, PooledFit
from symtask.fitting.problem import Problem

FREE = np.array([[-np.inf, np.inf]] * 3)


def problem(x, y, loss=None, weights=None):
    weights = np.ones(len(x)) if weights is None else weights
    return Problem(["x"], lay_out(x[None]), np.array([[x.min(), x.max()]]), np.zeros(1), y, weights, loss)


def decays(lengths, rng, noise=0.02):
    amplitudes, parts = rng.uniform(2, 8, len(lengths)), []
    for amplitude, rows in zip(amplitudes, lengths, strict=True):
        x = rng.uniform(0, 5, rows)
        parts.append(
            Part(x[None], amplitude * np.exp(-0.6 * x) + 1.5 + rng.normal(0, noise, rows), np.ones(rows))
        )
    return Pool(parts), amplitudes


def start(pool, own, bounds=FREE, choice=UNDECIDED):
    code = encode(parse("a*exp(-k*x) + c"), ["x"], {"a": 1, "k": 1, "c": 1})
    values = np.tile([4.0, 1.0, 1.0], (len(pool.parts) + 1, 1))
    return PooledFit.start(pool, code, values, np.array(own), bounds, np.full(3, choice))


def test_weighted_fit_matches_scipy():
    rng = np.random.default_rng(0)
    x, weights = rng.uniform(0, 5, 700), rng.integers(1, 4, 700).astype(float)
    y = 3 * np.exp(-0.7 * x) + rng.normal(0, 0.05, 700)
    expected, _ = curve_fit(lambda x, a, k: a * np.exp(k * x), x, y, [2, -2], sigma=weights**-0.5)
    np.testing.assert_allclose(
        problem(x, y, weights=weights).fit(parse("2*exp(-2*x)")).values, expected, 1e-3
    )


def test_block_solver_matches_a_dense_penalised_fit():
    pool, _ = decays([3, 300, 17, 1, 40], np.random.default_rng(0))
    fitted = start(pool, [True, False, False])
    fitted.fit.roles["prior_precision"][0], fitted.fit.precisions[:] = 30.0, [1e3, 2e3, 3e3, 4e3, 5e3]
    fitted.solve(100, 1e-15)

    def residuals(vector):
        *own, mean, k, c = vector
        misses = [
            (part.target - a * np.exp(-k * part.columns[0]) - c) * np.sqrt(precision) / pool.scale
            for a, part, precision in zip(own, pool.parts, fitted.fit.precisions, strict=True)
        ]
        return np.concatenate([*misses, (np.array(own) - mean) * np.sqrt(30)])

    dense = least_squares(residuals, [4.0] * 6 + [1, 1], xtol=1e-14, ftol=1e-14)
    np.testing.assert_allclose([*fitted.values[:, 0], *fitted.values[-1, 1:]], dense.x, rtol=1e-6)
    covariance = np.linalg.inv(dense.jac.T @ dense.jac)
    np.testing.assert_allclose(
        fitted.covariances()[1][2], covariance[np.ix_([2, 6, 7], [2, 6, 7])], rtol=1e-3
    )


@pytest.mark.parametrize("own", [[True, True, True], [False, False, False], [False, True, False]])
def test_finds_which_constants_are_per_task(own):
    pool, amplitudes = decays([15] * 8, np.random.default_rng(1))
    fitted = start(pool, own)
    fitted.settle(4, decide=True)
    assert fitted.own.tolist() == [True, False, False]
    np.testing.assert_allclose(fitted.values[:-1, 0], amplitudes, rtol=0.02)


def test_a_task_of_one_row_is_drawn_to_the_others():
    pool, _ = decays([15] * 8 + [1], np.random.default_rng(2))
    fitted = start(pool, [True] * 3, choice=ALWAYS_OWN)
    fitted.settle(4, decide=True)
    np.testing.assert_allclose(fitted.values[8, 1:], [0.6, 1.5], rtol=0.05)


def test_bounds_hold():
    bounds = np.array([[0, 5.0], [0.7, 2], [-np.inf, np.inf]])
    fitted = start(decays([15] * 8, np.random.default_rng(1))[0], [True, False, False], bounds)
    fitted.settle(4, decide=True)
    assert fitted.values[:, 0].max() == pytest.approx(5) and np.all(fitted.values[:, 1] >= 0.7 - 1e-12)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("absolute", np.median),
        ("quantile(0.9)", lambda y: np.quantile(y, 0.9)),
        ("poisson", np.mean),
        ("relative", lambda y: np.sum(1 / y) / np.sum(1 / y**2)),
        ("(log(y) - log(prediction))**2", lambda y: np.exp(np.mean(np.log(y)))),
    ],
)
def test_each_loss_finds_its_own_centre(text, expected):
    y = np.random.default_rng(0).lognormal(1, 0.7, 1001)
    fitted = problem(np.arange(1001.0), y, loss_for(text, y, y)).fit(parse("4"))
    assert fitted.values[0] == pytest.approx(expected(y), rel=0.015)


def test_logistic_fit_matches_scikit_learn():
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(0)
    x = rng.normal(size=500)
    y = (rng.logistic(size=500) < 2 * x - 0.7).astype(float)
    peer = LogisticRegression(C=1e9, tol=1e-9).fit(x[:, None], y)
    fitted = problem(x, y, Logistic()).fit(parse("0.1*x + 0.1"))
    np.testing.assert_allclose(fitted.values, [peer.coef_[0, 0], peer.intercept_[0]], rtol=0.01)


def test_units_shift_every_formulas_description_length_alike():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 5, 50)
    y = 3 * np.exp(-0.7 * x) + rng.normal(0, 0.05, 50)
    plain = problem(x, y).fit(parse("2*exp(-0.5*x)")).nats
    assert problem(x * 1e9, y * 1e-20).fit(parse("2e-20*exp(-5e-10*x)")).nats == pytest.approx(
        plain + 50 * np.log(1e-20), abs=1e-3
    )


def test_heavy_tails_are_seldom_taken_for_gross_misses():
    rng = np.random.default_rng(0)
    flagged = [len(gross_misses(rng.lognormal(0, 1, 300), np.ones(300), np.ones(300))) for _ in range(200)]
    assert np.mean(flagged) < 0.03
    y = rng.normal(5, 1, 100)
    y[[7, 30]] = 500, -80
    assert gross_misses(y, np.full(100, 5.0), np.ones(100)).tolist() == [7, 30]


def test_a_formula_explodes_if_it_is_vast_where_correlated_inputs_part():
    a = np.linspace(0, 1, 200)
    columns = np.array([a, a + np.random.default_rng(0).normal(0, 0.01, 200)])
    box = np.stack([columns.min(axis=1), columns.max(axis=1)], axis=1)
    problem = Problem(["a", "b"], lay_out(columns), box, np.zeros(2), a, np.ones(200), None)
    steep, mild = (problem.fit(parse(f"a + 0.1*exp({rate}*(a - b))"), tries=0) for rate in (30, 3))
    assert problem.absurdity_nats(steep) > 0 == problem.absurdity_nats(mild)


def test_constants_that_run_away_do_not_make_a_law_cheaper():
    pool, _ = decays([40] * 4, np.random.default_rng(0))

    def nats(text, **idle):
        values = {"a": 4.0, "k": 0.6, "c": 1.5} | idle
        code, count = encode(parse(text), ["x"], values), len(values)
        table, bounds = np.tile(list(values.values()), (5, 1)), np.resize(FREE, (count, 2))
        fitted = PooledFit.start(pool, code, table, np.arange(count) == 0, bounds, np.full(count, UNDECIDED))
        return fitted.settle(3, decide=False)

    assert nats("a*exp(-k*x) + c + 1/(p*x + q)", p=1e45, q=1e143) > nats("a*exp(-k*x) + c") - 0.01
