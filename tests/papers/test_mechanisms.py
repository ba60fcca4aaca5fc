"""Worked examples: trees are put into a population by hand, and one step is run on them."""

import numba
import numpy as np
import pytest

from symtask import MFO, Crossbreeding, GPTasking, SingleObjective, StandardGP
from symtask.algorithms.papers import dulava, kattan
from symtask.algorithms.papers.scoring import MAE, RMSE, new_scorer, score
from symtask.algorithms.papers.state import resized
from symtask.algorithms.papers.trees import measure, new_nursery, put
from symtask.algorithms.protocol import Settings
from symtask.algorithms.random_stream import new_stream
from symtask.data.tasks.dataset import Dataset
from symtask.expressions.operators import ADD, MUL, PDIV, SIN, SUB, VARIABLE
from symtask.expressions.postfix import decode, encode
from symtask.expressions.tree import Call, Number, Symbol, call, size
from symtask.studies.trials import timed_run

NAMES = ("a", "b", "c", "d", "e")
A, B, C, D, E = SYMBOLS = [Symbol(name) for name in NAMES]
COLUMNS = np.random.default_rng(0).uniform(1, 2, (5, 300))  # more rows than one block


def dataset(target, inputs=5, name="y", **fields):
    fields = {"weights": np.ones(len(target))} | fields
    return Dataset(name, NAMES[:inputs], COLUMNS[:inputs].copy(), np.asarray(target, float), **fields)


def height(expr):
    return 1 + max(map(height, expr.args)) if isinstance(expr, Call) else 0


def parents(team):
    nodes, starts, heights = team.state.forest
    return [decode(nodes[starts[i] : starts[i + 1]], SYMBOLS) for i in range(len(heights) // 2)]


@numba.njit
def subtree_errors(code, table, scorer, first_node):
    score(code, table, scorer, first_node)
    return scorer.errors[first_node : len(code)]


def error(expr, datasets, loss, table=0):
    code = encode(expr, NAMES)
    return subtree_errors(code, table, new_scorer(datasets, loss, 64), len(code) - 1)[0]


def test_one_pass_scores_every_subtree():
    a, b = COLUMNS[:2]
    code = encode(call(ADD, call(MUL, A, B), call(SIN, Number(2.0))), NAMES)
    values = [a, b, a * b, 2.0, np.sin(2.0), a * b + np.sin(2.0)]
    errors = subtree_errors(code, 0, new_scorer([dataset(a * b)], RMSE, 64), 0)
    assert errors == pytest.approx([np.sqrt(np.mean((value - a * b) ** 2)) for value in values])


def test_losses_follow_weights_and_measurement_errors():
    a, b, weights, sigma = COLUMNS[:4]
    rows = [dataset(b, weights=weights, sigma=sigma)]
    assert error(A, rows, MAE) == pytest.approx(np.average(np.abs(a - b), weights=weights / sigma))
    assert error(A, rows, RMSE) ** 2 == pytest.approx(np.average((a - b) ** 2, weights=weights / sigma**2))
    assert error(A, [dataset(1e200 * b)], RMSE) == pytest.approx(1e200 * np.sqrt(np.mean(b * b)))


def test_the_error_rate_cuts_at_one_half_and_rejects_overflow():
    labels = COLUMNS[1] > 1.3
    rows = [dataset(labels, classes=("no", "yes"))]
    assert error(call(SUB, A, Number(1.0)), rows, MAE) == pytest.approx(
        np.mean((COLUMNS[0] >= 1.5) != labels)
    )
    assert error(Number(0.5), rows, MAE) == pytest.approx(np.mean(~labels))
    assert error(call(MUL, Number(1.5e308), A), rows, MAE) == np.inf


def test_division_by_zero_gives_one():
    assert error(call(PDIV, A, call(SUB, B, B)), [dataset(np.ones(300))], MAE) == 0


def test_variables_map_cyclically_onto_a_narrower_task():
    a, b, c, d, e = COLUMNS
    rows = [dataset(c * d + e), dataset(a * b + a, inputs=2), dataset(a * a + a, inputs=1)]
    assert [error(call(ADD, call(MUL, C, D), E), rows, MAE, table) for table in range(3)] == [0, 0, 0]


@numba.njit
def judge_alone(forest, code, height, workshop):
    put(forest, 0, code, height)
    measure(code, workshop.nursery.shapes)
    return dulava.judge(forest, 0, 0, workshop)


PRODUCT = call(MUL, A, B)
EXACT = call(ADD, PRODUCT, C)  # height 2, root at node 4; the product's root is node 2
SPOILT = call(MUL, EXACT, Number(9.0))  # root at node 6


@pytest.mark.parametrize(
    ("settings", "cost_of", "kept", "answer"),
    [
        ({"evaluation": "root", "improvement": "never"}, 6, 6, 6),
        ({"evaluation": "all-nodes", "improvement": "never"}, 4, 6, 4),
        ({"evaluation": "root", "improvement": "always"}, 6, 4, 4),
        ({"evaluation": "all-nodes", "improvement": "always"}, 4, 4, 4),
        ({"evaluation": "all-nodes", "improvement": "always", "height_limit": 1}, 4, 2, 2),
        ({"evaluation": "root", "improvement": "on-height", "height_threshold": 3}, 6, 6, 6),
        ({"evaluation": "root", "improvement": "on-height", "height_threshold": 2}, 6, 4, 4),
    ],
)
def test_evaluation_and_local_improvement_pick_the_right_subtree(settings, cost_of, kept, answer):
    a, b, c = COLUMNS[:3]
    rows, method = [dataset(a * b + c)], MFO(**settings)
    errors = {2: np.sqrt(np.mean(c * c)), 4: 0, 6: 8 * np.sqrt(np.mean((a * b + c) ** 2))}
    [team] = method.start(rows, Settings(0)).teams
    state, nursery = resized(team.state, 64), new_nursery(team.grammar, team.state.stream)
    workshop = dulava.new_workshop(method.rules(), state, nursery, new_scorer(rows, RMSE, 64))
    assert judge_alone(state.forest, encode(SPOILT, NAMES), 3, workshop) == pytest.approx(errors[cost_of])
    verdict = workshop.verdicts[0]
    assert (verdict["kept_root"], verdict["answer_root"]) == (kept, answer)
    assert verdict["kept_cost"] == pytest.approx(errors[answer])


THREE = [dataset(COLUMNS[i] ** 2.5 + COLUMNS[0], 5 - i, f"y{i}") for i in range(3)]
THREE_NODE_TREES = {"population": 10, "first_heights": (1, 1), "max_height": 1}


def test_the_budget_counts_nodes_for_each_task_scored():
    leaves = {"population": 10, "max_height": 0, "budget": 4, "unit": "generations"}
    [mfo, *_] = timed_run(MFO(**leaves), THREE, 0)[0].histories()
    assert mfo["nodes"].tolist() == mfo["individuals"].tolist() == [30, 40, 50, 60, 70]
    [tasking, *_] = timed_run(GPTasking(**THREE_NODE_TREES, budget=1), THREE, 0)[0].histories()
    assert tasking["individuals"].tolist() == [30, 60]
    assert np.diff(tasking["nodes"], prepend=0) == pytest.approx([90, 30 * tasking["mean_size"][1]])


@pytest.mark.parametrize(("unit", "field"), [("nodes", "nodes"), ("individuals", "individuals")])
def test_a_run_ends_with_the_generation_that_spends_the_budget(unit, field):
    for method, total in (MFO, 30_000), (SingleObjective, 10_000):
        spent = timed_run(method(budget=10_000, unit=unit), THREE, 0)[0].histories()[0][field]
        assert spent[-2] < total <= spent[-1]


def test_the_first_trees_are_ramped_half_and_half():
    run, _ = timed_run(StandardGP(budget=1, unit="nodes"), THREE[:1], 0)
    trees = parents(run.teams[0])
    assert [size(tree) for tree in trees[1:10:2]] == [7, 15, 31, 63, 127]
    assert all(1 <= height(tree) <= 2 + i % 5 for i, tree in enumerate(trees[::2]))
    assert np.mean([size(tree) for tree in trees[::2]]) < 20


@pytest.mark.parametrize("method", [MFO(height_limit=3), GPTasking(max_height=3, budget=20)])
def test_the_population_keeps_to_its_height_and_knows_its_true_costs(method):
    run, _ = timed_run(method, THREE, 0)
    [team] = run.teams
    trees, is_mfo = parents(team), isinstance(method, MFO)
    assert [height(tree) for tree in trees] == team.state.forest.heights[: len(trees)].tolist()
    assert max(map(height, trees)) == 3
    rows = THREE if is_mfo else [method.split(each, 0)[0] for each in THREE]
    costs = np.array([[error(tree, rows, RMSE if is_mfo else MAE, i) for tree in trees] for i in range(3)])
    if is_mfo:
        costs[np.arange(3)[:, None] != team.state.skills[: len(trees)]] = np.nan
    np.testing.assert_allclose(team.state.costs[:, : len(trees)], costs)


@numba.njit
def learn(state, births):
    kattan.learn(state, births)


def test_pm_is_the_share_of_crossovers_that_beat_both_parents_on_the_first_task():
    method = GPTasking(population=5)
    state = method.new_state(2, 8, new_stream(0))
    state.costs[:, :5] = [[1, 2, 3, 0, 0], [0, 0, 0, 4, 0]]
    births = [(0, 1, 2.0), (0, 1, 2.0), (0, 1, 2.0), (1, 0, 5.0), (1, kattan.NO_DONOR, 5.0)]
    learn(state, np.array(births, kattan.BIRTH))
    assert method.transfer(state).tolist() == [[0, 1 / 3], [1, 0]]


@numba.njit
def donor_tasks(tried, constructive, stream):
    return [kattan.donor_task(tried, constructive, 1, 2, stream) for _ in range(9000)]


def test_the_second_task_is_another_one_and_wins_a_tournament_on_pm():
    drawn = donor_tasks(np.array([10, 10, 100, 10]), np.array([3, 9, 10, 2]), new_stream(0))
    assert np.bincount(drawn) / 9000 == pytest.approx([5 / 9, 0, 1 / 9, 3 / 9], abs=0.02)


def test_crossbreeding_relabels_subtrees_and_keeps_to_its_rate():
    for rate in 0.0, 0.25:
        [team] = timed_run(Crossbreeding(rate=rate, budget=15), THREE, 0)[0].teams
        nodes, starts, _ = team.state.forest
        populations = [nodes[starts[200 * task] : starts[200 * task + 200]] for task in range(3)]
        assert [each["index"][each["op"] == VARIABLE].max() for each in populations] == [4, 3, 2]
        assert 1 - np.trace(team.state.tried) / team.state.tried.sum() == pytest.approx(rate, rel=0.1)


def test_the_tree_returned_is_the_best_on_validation():
    a = COLUMNS[0]
    training, validation = dataset(a**3 + a, 1), dataset(a * a + 1, 1)
    run, _ = timed_run(StandardGP(validation=[validation], budget=30, population=50), [training], 0)
    [history], [program] = run.histories(), run.programs()
    [tree] = program.outputs
    assert history["validation_error"][-1] == pytest.approx(error(tree, [validation], MAE))
    assert history["error"][-1] == pytest.approx(error(tree, [training], MAE))
    assert (np.diff(history["validation_error"]) <= 0).all()
    assert history["error"][-1] > run.teams[0].state.costs[0, :50].min()
