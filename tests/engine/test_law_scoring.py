"""Every law that the law annealer files is scored again, from its form, its constants and the rows."""

import math

import numpy as np
import pytest
from formulas import plain_value
from plain_mixed import PlainMixedModel, named_form
from plain_prices import plain_structure, printed_nodes, span, widest_wave

from symtask.algorithms.cooperative.laws.annealer import LawAnnealer, LawJob
from symtask.algorithms.cooperative.laws.annealing.draft import Draft
from symtask.algorithms.cooperative.laws.annealing.penalties import HIDDEN_SCALE_NATS
from symtask.algorithms.cooperative.laws.annealing.walk import anneal_laws
from symtask.algorithms.cooperative.laws.family import Family
from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.cooperative.terms.annealing.surrogate_cost import CALM_WAVE
from symtask.algorithms.cooperative.tuning import Tuning
from symtask.algorithms.protocol import Settings
from symtask.data.tasks.dataset import Dataset
from symtask.expressions.lanes import WIDTH
from symtask.expressions.operators import ADD, DIV, MUL, SQRT, SQUARE, SUB
from symtask.expressions.parser import parse
from symtask.expressions.postfix import encode
from symtask.expressions.tree import Call, Number, Symbol, postorder, substitute, symbols
from symtask.fitting.extrapolation import RISK_NATS, RISK_NATS_PER_NODE, WILD_NATS
from symtask.fitting.prior import UNSCALED_NATS

INPUTS = ("x", "y")
# What a form pays if it turns back beyond the rows, as a share of what it pays for exploding there.
TURNING = 0.6


def annealer_for(truth, layout, noise=0.05):
    """The constant a differs between tasks, and so do the noise and the rows' weights."""
    rng, datasets = np.random.default_rng(0), []
    for number, rows in enumerate(layout):
        columns = rng.uniform(0.3, 3, (len(INPUTS), rows))
        lines = dict(zip(INPUTS, columns, strict=True)) | {"a": np.full(rows, rng.uniform(1, 3))}
        y = plain_value(parse(truth), lines) + rng.normal(0, noise * (1 + number % 3), rows)
        datasets.append(Dataset(str(number), INPUTS, columns, y, rng.uniform(0.3, 3, rows), grouped=True))
    return LawAnnealer(
        Family(datasets, None, "auto"), range(len(layout)), Rules.of(Settings(seed=0), Tuning())
    )


@pytest.fixture
def filed(monkeypatch):
    """Runs a job a step at a time. A law's record lacks its spreads, which are then still in the solver."""

    def run(annealer, work=0):
        def step_by_step(study, breeder, template, colony, work):
            while True:
                before = colony.archive["nats"].copy()
                anneal_laws(study, breeder, template, colony, int(colony.workspace["spent"][0]) + bool(work))
                for place in np.flatnonzero(colony.archive["nats"] != before):
                    law = colony.archive[place].copy()
                    assert law["nats"] < before[place]
                    twin = PlainMixedModel(annealer.pool, INPUTS, code_of(law), law["count"], study.fit)
                    laws.append((place, law, twin, study.mixed.tallies["noise_nats"].copy()))
                if colony.workspace["spent"][0] >= work:
                    return

        laws = []
        monkeypatch.setitem(LawJob.__call__.__globals__, anneal_laws.__name__, step_by_step)
        annealer.job((0,), work)(annealer.family.datasets)
        return laws

    return run


def code_of(law):
    return law["nodes"][: law["length"]]


def is_scalable(expr):
    """Whether constants stand where they can multiply the whole by any positive number."""
    if not isinstance(expr, Call):
        return isinstance(expr, Symbol) and expr.name not in INPUTS
    scalable = list(map(is_scalable, expr.args))
    return any(scalable) if expr.op in (MUL, DIV, SQUARE, SQRT) else len(scalable) == 2 and all(scalable)


def scale_nats(form):
    if not is_scalable(form):
        return UNSCALED_NATS
    match form:
        case Call(op, (top, Call(below))) if op == DIV and below in (ADD, SUB) and not is_scalable(top):
            return HIDDEN_SCALE_NATS
    return 0.0


def waywardness(formula, outlook):
    """How it behaves as each input in turn goes on for as far again: the least and the most it may pay.

    They differ where an input has no effect but on rounding, which may then look like a turn.
    """
    lines = plain_value(formula, dict(zip(INPUTS, outlook.beyond, strict=True))).reshape(-1, WIDTH)
    low, high, _ = outlook.limits
    if span(formula, INPUTS, outlook.boxes[-1]) == math.inf or not np.all(
        (low <= lines[:, 2:]) & (lines[:, 2:] <= high)
    ):
        return 1.0, 1.0
    rises = np.diff(lines)
    is_read = np.isin(INPUTS, symbols(formula))[:, None]
    is_clear = np.abs(rises) > 1e-13 * np.abs(lines).max()
    turns = np.any((rises * rises[:, :1] < 0) & is_clear & is_clear[:, :1])
    return TURNING * turns, TURNING * (turns or np.any(is_read & ~is_clear))


def extrapolation_nats(formulas, outlook):
    """Each task's formula pays for a pole, a hole or a fast wave among its rows, and for its ways beyond."""
    risky = sum(
        span(formula, INPUTS, box) == math.inf or widest_wave(formula, INPUTS, box) > CALM_WAVE
        for formula, box in zip(formulas, outlook.boxes, strict=False)
    )
    risk = risky and risky * RISK_NATS + RISK_NATS_PER_NODE * len(list(postorder(formulas[0])))
    ways = [waywardness(formula, outlook) for formula in formulas]
    return risk + WILD_NATS * (np.max(ways, axis=0) + np.mean(ways, axis=0)) / 2


def assert_scored_plainly(annealer, place, law, twin, noise_prices):
    """Returns the charge for the law's behaviour."""
    tasks, (form, names) = len(twin.errors), named_form(code_of(law), INPUTS, law["count"])
    values = law["values"][: tasks + 1, : law["count"]]
    assert values == pytest.approx(twin.constants, rel=1e-12, abs=0)
    assert np.array_equal(law["own"][: law["count"]], twin.own)
    assert np.all(values[:, ~twin.own] == values[-1, ~twin.own])
    assert np.array_equal(law["precisions"][:tasks], twin.precisions)
    assert law["errors"][:tasks] ** 0.5 == pytest.approx(twin.errors**0.5, rel=1e-7, abs=1e-10)

    formulas = [substitute(form, dict(zip(names, map(Number, row), strict=True))) for row in values[:-1]]
    structure = plain_structure(form, INPUTS) + scale_nats(form)
    least, most = extrapolation_nats(formulas, annealer.outlook)
    assert place == printed_nodes(formulas[0])
    assert law["structure"] == pytest.approx(structure)
    assert law["task_nats"][:tasks] == pytest.approx(twin.task_nats() + noise_prices, abs=1e-4)
    behaviour = law["nats"] - twin.nats() - noise_prices.sum() - structure
    assert least - 1e-3 < behaviour < most + 1e-3
    return most


@pytest.mark.parametrize(
    "layout", [(5, 9, 3, 16, 17), (1, 12, 1, 1, 30, 2), (200, 56, 101), (37,), (7,) * 24], ids=str
)
@pytest.mark.parametrize("truth", ["a*exp(-0.7*x) + y", "2*x/(a + x*y)"])
def test_searched_laws(filed, truth, layout):
    annealer = annealer_for(truth, layout)
    laws = filed(annealer, work=30_000_000)
    assert len(laws) > 8
    for law in laws:
        assert_scored_plainly(annealer, *law)


def with_guest(annealer, text, **constants):
    code, means = encode(parse(text), INPUTS, constants), np.array(list(constants.values()))
    annealer.guests = [Draft(code, means, np.ones(len(means), bool))]
    return annealer


@pytest.mark.parametrize(
    ("text", "is_tame"),
    [
        ("a*x + b*y", True),
        ("a*x + y**b", True),
        ("a*exp(log(x)*b)", True),
        ("a/(x - b)", False),
        ("a*sin(13*x)*b**x", False),
        ("a*(x - 2*b)**2", False),
        ("a*exp(b*x)*y", False),
        ("a*(4*b - x*x/2)", False),
    ],
)
def test_poles_waves_turns_and_explosions(filed, text, is_tame):
    annealer = annealer_for(text.replace("b", "1.7"), (40, 33, 50), noise=0.001)
    [law] = filed(with_guest(annealer, text, a=2.0, b=1.7))
    assert (assert_scored_plainly(annealer, *law) == 0) == is_tame


@pytest.mark.parametrize(
    "text", ["a*log(x - 2) + b", "a*exp(900*x) + b", "a*b*x", "a*x + b*(x + 1e-9*y)", "a*sin(500*x) + b"]
)
def test_a_form_that_is_undefined_redundant_or_too_fast_for_the_rows_is_not_filed(filed, text):
    annealer = annealer_for("a*x + 1", (20, 1, 17))
    assert not filed(with_guest(annealer, text, a=2.0, b=1.0))
    assert filed(with_guest(annealer, "a*x + b", a=2.0, b=1.0))
