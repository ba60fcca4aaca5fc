"""The mixed model's kernels against dense algebra and the textbook's cases."""

import numpy as np
import pytest
from formulas import COMMON_OPCODES, NAMES, plain_value, random_expression, with_named_constants
from plain_mixed import PlainMixedModel, noise_nats, noise_prior_nats, restricted_nats
from scipy import optimize, stats
from scipy.linalg import block_diag

from symtask.expressions.parser import parse
from symtask.expressions.postfix import encode
from symtask.fitting.mixed import (
    ALWAYS_OWN,
    NOISE_POOLING,
    SPREAD_NATS,
    TALLY,
    UNDECIDED,
    best_spread,
    pool,
    pooled_noise,
    weigh_evidence,
)
from symtask.fitting.pooled import Part, Pool, PooledFit
from symtask.fitting.solver import new_fit
from symtask.jit import kernel

# Only kernels can call these, so each becomes one.
best_spread, pool, pooled_noise, weigh_evidence = map(
    kernel, (best_spread, pool, pooled_noise, weigh_evidence)
)

# Tasks end within, at and beyond the end of a vector of 16 rows and of a block of 256.
LAYOUTS = {
    "small": (5, 9, 3, 16, 17),
    "with single rows": (1, 12, 1, 1, 30, 2),
    "across blocks": (250, 6, 1, 300, 47),
    "one task": (37,),
}


def simulated(form, means, spreads, layout, noise=0.05, seed=0, uneven=True):
    """A law started at the truth. If `uneven`, rows differ in weight, some have none, and tasks in noise."""
    rng, parts = np.random.default_rng(seed), []
    values = np.vstack(
        [rng.normal(list(means.values()), spreads, (len(layout), len(means))), [*means.values()]]
    )
    for rows, constants in zip(layout, values, strict=False):
        columns = rng.uniform(0.3, 3, (len(NAMES), rows))
        lines = dict(zip([*NAMES, *means], [*columns, *np.repeat(constants[:, None], rows, 1)], strict=True))
        weights = rng.uniform(0.3, 3, rows) * (np.arange(rows) % 5 != 2) if uneven else np.ones(rows)
        level = rng.uniform(0.5, 2) if uneven else 1.0
        parts.append(Part(columns, plain_value(form, lines) + rng.normal(0, noise, rows), weights, level))
    bounds, choices = np.tile([-np.inf, np.inf], (len(means), 1)), np.full(len(means), UNDECIDED)
    code = encode(form, NAMES, means)
    return PooledFit.start(Pool(parts), code, values, np.array(spreads) > 0, bounds, choices)


def twin_of(fitted):
    return PlainMixedModel(fitted.pool, NAMES, fitted.code, fitted.count, fitted.fit)


def random_laws(layout, count=12):
    """Away from their optimum, with offsets, and with some constants common and some on a log scale."""
    rng = np.random.default_rng(len(layout))
    while count:
        means = {}
        form = with_named_constants(random_expression(rng, 4, COMMON_OPCODES), means)
        if not 1 < len(means) < 6:
            continue
        spreads = 0.1 * np.abs([*means.values()]) * (rng.random(len(means)) < 0.6)
        with np.errstate(all="ignore"):
            fitted = simulated(form, means, spreads, layout, seed=count)
        if not np.all(np.abs(fitted.pool.joined.target) < 100):
            continue
        fit, own = fitted.fit, fitted.own
        logged = own & (rng.random(len(means)) < 0.5)
        fit.roles["sign"][logged] = np.sign(fit.values[-1, logged])
        fit.values[:, logged] = np.log(np.abs(fit.values[:, logged]))
        fit.roles["prior_precision"] = own * rng.uniform(3, 300, len(means))
        fit.offsets[:] = own * rng.normal(0, 0.05, fit.offsets.shape)
        if fitted.settle(0, decide=False) == np.inf:
            continue
        twin = twin_of(fitted)
        sizes = np.linalg.svd(np.vstack(twin.slopes), compute_uv=False)
        if 1e-3 * sizes[0] < sizes[-1]:
            count -= 1
            yield fitted, twin


@pytest.fixture(scope="module", params=LAYOUTS.values(), ids=LAYOUTS)
def laws(request):
    return list(random_laws(request.param))


def test_the_marginal_is_laplaces(laws):
    for fitted, twin in laws:
        tallies, units = (
            fitted.mixed.tallies,
            fitted.pool.by_task(fitted.pool.joined.weights * np.log(fitted.pool.deviations)),
        )
        assert fitted.fit.errors == pytest.approx(twin.errors, rel=1e-8, abs=0)
        assert fitted.values == pytest.approx(twin.constants)
        assert fitted.task_nats == pytest.approx(twin.task_nats() + tallies["noise_nats"] + units, abs=1e-6)
        assert fitted.nats == pytest.approx(twin.nats() + np.sum(tallies["noise_nats"] + units), abs=1e-5)


def test_the_evidence_for_a_constant_is_generalised_least_squares(laws):
    for fitted, twin in laws:
        for j in range(fitted.count):
            tallies = fitted.mixed.tallies.copy()
            weigh_evidence(j, fitted.count, fitted.fit, tallies)
            estimates, precisions = twin.evidence(j)
            assert tallies["precision"] == pytest.approx(precisions, rel=1e-6)
            assert tallies["estimate"] == pytest.approx(estimates, rel=1e-6)


def test_covariances_are_blocks_of_the_whole_inverse(laws):
    for fitted, twin in laws:
        for found, expected in zip(fitted.covariances(), twin.covariances(), strict=True):
            assert found == pytest.approx(expected, rel=1e-6, abs=1e-9 * np.abs(expected).max())


def test_a_linear_laws_marginal_is_the_density_of_all_rows_together():
    fitted = simulated(
        parse("a + b*x + c*y"),
        {"a": 1, "b": -2, "c": 0.5},
        [3, 0, 1],
        LAYOUTS["with single rows"],
        uneven=False,
    )
    fitted.settle(5, decide=False)
    twin, parts = twin_of(fitted), fitted.pool.parts
    designs = [np.column_stack([np.ones(len(part.target)), *part.columns[:2]]) for part in parts]
    noises = [fitted.pool.noise(task, each, 1).additive for task, each in enumerate(twin.precisions)]
    within = [
        design * twin.spreads**2 @ design.T + noise**2 * np.eye(len(design))
        for design, noise in zip(designs, noises, strict=True)
    ]
    whole = np.vstack(designs)
    rows = stats.multivariate_normal(
        whole @ twin.means, block_diag(*within) + whole * twin.prior_widths**2 @ whole.T
    )
    prices = 2 * SPREAD_NATS + fitted.mixed.tallies["noise_nats"].sum()
    expected = -rows.logpdf(fitted.pool.joined.target) - len(whole) / 2 * np.log(2 * np.pi) + prices
    assert fitted.nats == pytest.approx(expected, abs=1e-3)


def test_a_balanced_study_gets_the_variances_of_its_analysis_of_variance():
    tasks, rows = 9, 7
    fitted = simulated(parse("a"), {"a": 0.1}, [0.6], [rows] * tasks, noise=1.0, uneven=False)
    fitted.mixed.choices[:] = ALWAYS_OWN
    fitted.settle(30, decide=False)
    table = fitted.pool.joined.target.reshape(tasks, rows)
    within, between = table.var(axis=1, ddof=1).mean(), table.mean(axis=1).var(ddof=1)
    assert fitted.pool.scale**2 / fitted.fit.precisions == pytest.approx([within] * tasks, rel=1e-3)
    assert 1 / fitted.fit.roles["prior_precision"][0] == pytest.approx(between - within / rows, rel=0.01)
    assert fitted.covariances()[0].item() == pytest.approx(between / tasks, rel=0.01)


@pytest.mark.parametrize("gap", [1e-2, 1e-4, 0])
@pytest.mark.parametrize("spreads", [[0, 0, 0.3], [0.2, 0, 0], [0.2, 0.2, 0.3]])
def test_constants_that_can_hardly_be_told_apart(gap, spreads):
    form = parse(f"a*x + b*(x + {gap}*y) + c")
    fitted = simulated(form, {"a": 1, "b": 2, "c": 3}, spreads, LAYOUTS["small"])
    fitted.settle(0, decide=False)
    twin, prices = twin_of(fitted), fitted.mixed.tallies["noise_nats"] + fitted.pool.unit_nats
    assert fitted.nats == pytest.approx(twin.nats() + prices.sum(), abs=1e-5)
    shared = fitted.covariances()[0]
    if gap:
        assert shared == pytest.approx(twin.covariances()[0], rel=1e-5)
    else:
        assert np.diag(shared)[:2].min() > 1e6


def test_a_task_that_says_nothing_of_a_constant_has_no_precision():
    fitted = simulated(parse("a*x + b*y"), {"a": 1, "b": 2}, [0.3, 0.3], LAYOUTS["small"])
    fitted.rows.columns[1, :5] = 0
    fitted.settle(0, decide=False)
    weigh_evidence(1, 2, fitted.fit, tallies := fitted.mixed.tallies)
    assert (tallies["precision"] > 0).tolist() == [False, True, True, True, True]
    assert np.isfinite(tallies["estimate"]).all()


@pytest.mark.parametrize("value", [np.nan, np.inf, -1.0, 1e200])
def test_a_law_that_is_undefined_on_one_row_has_infinite_nats(value):
    fitted = simulated(parse("a*sqrt(x)*x + b"), {"a": 1, "b": 2}, [0.3, 0], LAYOUTS["with single rows"])
    fitted.rows.columns[0, 13] = value
    assert fitted.settle(2, decide=True) == np.inf


@pytest.mark.parametrize("bounds", [(0, np.inf), (-5, 10)], ids=str)
def test_a_constant_that_is_made_common_keeps_its_bounds(bounds):
    fitted = simulated(parse("a*x"), {"a": 2}, [1e-9], LAYOUTS["small"])
    fitted.fit.roles[["low", "high"]] = bounds
    fitted.settle(3, decide=True)
    assert not fitted.own.any()
    assert fitted.fit.roles[["low", "high"]].item() == pytest.approx(bounds)


def random_evidence(unevenness):
    """Estimates about 5, of which some have no precision."""
    rng = np.random.default_rng(0)
    for tasks in (2, 3, 8, 24, 60):
        for variance in (0, 0.3, 3, 1e4):
            tallies = np.zeros(tasks, TALLY)
            precisions = np.exp(rng.normal(0, unevenness, tasks))
            tallies["estimate"] = rng.normal(5, np.sqrt(variance + 1 / precisions))
            tallies["precision"] = precisions * ((np.arange(tasks) % 6 > 0) | (tasks < 8))
            yield tallies


def gain_of(tallies, variance):
    evidence = tallies["estimate"], tallies["precision"]
    return restricted_nats(*evidence, 0) - restricted_nats(*evidence, variance)


@pytest.mark.parametrize("unevenness", [0, 1, 4])
def test_a_spreads_nats_are_the_restricted_likelihood(unevenness):
    for tallies in random_evidence(unevenness):
        for variance in (1e-3, 1.0, 50.0, 1e12):
            gain = pool(tallies, 0.0)[0] - pool(tallies, variance)[0]
            assert gain == pytest.approx(gain_of(tallies, variance), rel=1e-8, abs=1e-8)


@pytest.mark.parametrize("start", [0.0, 25.0])
@pytest.mark.parametrize("unevenness", [0, 1])
def test_the_spread_found_is_the_likeliest(unevenness, start):
    """The search stops within a tenth of the variance, which is worth less than a tenth of a nat."""
    for tallies in random_evidence(unevenness):
        variance, gain = best_spread(tallies, start)
        best = optimize.minimize_scalar(
            lambda log, of: -gain_of(of, np.exp(log)), None, (-12, 14), (tallies,)
        )
        assert gain == pytest.approx(gain_of(tallies, variance), rel=1e-8, abs=1e-8)
        assert gain == pytest.approx(max(-best.fun, 0), abs=0.1)


def pooled(errors, spares, pooling, floor=0.0):
    """The nats, each task's variance, and the price of that."""
    fit, tallies = new_fit(len(errors), 1, 1), np.zeros(len(errors), TALLY)
    fit.errors[:], tallies["count"], tallies["used"], tallies["floor"] = errors, spares + 1.5, 1.5, floor
    return pooled_noise(fit, tallies, pooling, True), 1 / fit.precisions, tallies["noise_nats"]


def likeliest_noise(errors, spares, pooling):
    """By a general optimiser, over each task's variance and the common one: the nats, and those."""
    start = np.full(len(errors) + 1, np.log(errors.sum() / spares.sum()))
    best = optimize.minimize(
        lambda logs: noise_nats(np.exp(logs[1:]), np.exp(logs[0]), errors, spares, pooling),
        start,
        jac="cs",
    )
    return best.fun, np.exp(best.x[1:]), np.exp(best.x[0])


@pytest.mark.parametrize("pooling", NOISE_POOLING)
@pytest.mark.parametrize("spares", [[20], [0.2, 8, 30], [12] * 8, [500, 3, 40, 40]], ids=str)
def test_pooled_noise_is_the_likeliest(spares, pooling):
    spares = np.array(spares, float)
    errors = 1e-6 * spares * np.random.default_rng(0).uniform(0.5, 2, len(spares))
    nats, variances, prices = pooled(errors, spares, pooling)
    least, likeliest, common = likeliest_noise(errors, spares, pooling)
    assert nats == pytest.approx(least, abs=1e-3)
    assert variances == pytest.approx(likeliest, rel=5e-3)
    assert prices == pytest.approx(noise_prior_nats(likeliest, common, spares, pooling), abs=0.01)


def test_pooled_noise_is_the_likeliest_when_one_task_is_far_noisier():
    spares = np.full(12, 4.0)
    errors = spares * ([1] * 11 + [100**2])
    assert pooled(errors, spares, 1.0)[0] == pytest.approx(likeliest_noise(errors, spares, 1.0)[0], abs=0.1)


@pytest.mark.parametrize("pooling", NOISE_POOLING)
def test_exact_tasks_have_the_noise_of_their_rounding(pooling):
    nats, variances, _ = pooled(np.zeros(3), np.array([-0.5, 0, 9]), pooling, floor=1e-20)
    assert variances == pytest.approx([1e-20] * 3, abs=0) and np.isfinite(nats)
