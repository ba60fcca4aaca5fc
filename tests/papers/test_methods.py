"""The papers' algorithms as users call them."""

import pickle

import numpy as np
import pandas as pd
import pytest

from symtask import MFO, GPTasking, InputError, Multiple, StandardGP, Task, search
from symtask.algorithms.protocol import Settings
from symtask.expressions.text import program_text
from symtask.studies.dulava.problems import sample
from symtask.studies.trials import timed_run

ALGORITHMS = ["mfo", "single-objective", "multiple", "gp-tasking", "gp", "crossbreeding"]
RANDOM = np.random.default_rng(0)
WIDE = pd.DataFrame(RANDOM.uniform(-1, 1, (60, 3)), columns=["u", "v", "w"])
NARROW = pd.DataFrame({"t": RANDOM.uniform(-1, 1, 25)})
LABELS = np.where(WIDE.u + WIDE.v > 0.5, "pass", "fail")
TASKS = [
    Task("product", WIDE, WIDE.u * WIDE.v + WIDE.w),
    Task("square", NARROW, NARROW.t**2 + NARROW.t),
    Task("test", WIDE, LABELS, kind="classification"),
]


def in_numpy(formula, table):
    def pdiv(a, b):
        return np.where(b == 0, 1.0, np.divide(a, b))

    with np.errstate(all="ignore"):
        return eval(str(formula), vars(np) | {"pdiv": pdiv}, {name: table[name].to_numpy() for name in table})


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_each_algorithm_learns_mixed_tasks_and_prints_its_model(algorithm):
    result = search(TASKS, algorithm=algorithm)
    for task in TASKS[:2]:
        formula = result[task.name].formula
        np.testing.assert_allclose(formula.predict(task.X), in_numpy(formula, task.X), rtol=1e-9)
        assert formula.scores["r2"] > 0.6
    predicted = result["test"].predict(WIDE)
    assert np.array_equal(predicted == "pass", in_numpy(result["test"].formula, WIDE) >= 0.5)
    assert np.mean(predicted == LABELS) > 0.85
    assert result.history.task.unique().tolist() == list(result)
    for _, history in result.history.groupby("task"):
        assert history.generation.tolist() == list(range(len(history)))


@pytest.mark.parametrize("algorithm", ["mfo", "multiple"])
def test_the_history_ends_with_the_error_of_the_formula(algorithm):
    noisy = Task("noisy", NARROW, RANDOM.normal(size=25))
    result = search([noisy, TASKS[0]], algorithm=algorithm)
    last = result.history.groupby("task").error.last()
    assert last["noisy"] == pytest.approx(result["noisy"].formula.scores["rmse"])


@pytest.mark.parametrize("method", [Multiple(budget=9000), GPTasking(budget=12), StandardGP(budget=12)])
def test_threads_epochs_and_pickling_do_not_change_a_run(method):
    datasets = sample("Keijzer", 0)
    tasks = [Task(each.name, {"x": each.columns[0]}, each.target) for each in datasets]
    expected = list(map(program_text, timed_run(method, datasets, 5)[0].programs()))
    result = search(tasks, algorithm=method, n_jobs=2, random_state=5)
    assert [str(model.formula) for model in result.values()] == expected
    run = method.start(datasets, Settings(5))
    while run.progress() < 1:
        run.merge([pickle.loads(pickle.dumps(job))(datasets) for job in run.plan()])
    assert list(map(program_text, run.programs())) == expected
    assert list(map(program_text, timed_run(method, datasets, 6)[0].programs())) != expected


def test_a_job_leaves_its_input_unchanged():
    datasets = sample("Koza", 0)
    [job] = timed_run(MFO(budget=5000), datasets, 0)[0].plan()
    assert np.array_equal(job(datasets)[1], job(datasets)[1])


def test_more_effort_continues_the_same_run():
    short, long = (search(TASKS[0], algorithm=StandardGP(budget=10), effort=e).history for e in (0.5, 2))
    assert (len(short), len(long)) == (6, 21)
    pd.testing.assert_frame_equal(short, long[:6])


@pytest.mark.parametrize("max_size", [1, 2, 9])
def test_operators_and_size_are_obeyed(max_size):
    result = search(TASKS, algorithm=GPTasking(budget=10), operators=["add", "square"], max_size=max_size)
    for model in result.values():
        assert model.formula.size <= max_size
        assert not {"*", "p"} & set(str(model.formula).replace("**2", ""))  # no product, no pdiv


def test_gp_tasking_reports_pm_as_transfer():
    transfer = search(TASKS, algorithm=GPTasking(budget=20)).transfer
    assert np.array_equal(transfer.to_numpy() > 0, ~np.eye(3, dtype=bool))


def test_given_validation_rows_are_matched_by_name():
    other = pd.DataFrame(RANDOM.uniform(2, 3, (9, 3)), columns=["w", "u", "v"])
    target = other.u * other.v + other.w + 0.25
    result = search(TASKS[0], algorithm=StandardGP(budget=5, validation=[Task("product", other, target)]))
    mean_error = np.abs(result["product"].predict(other) - target).mean()
    assert result.history.validation_error.iloc[-1] == pytest.approx(mean_error)


def test_a_fraction_of_the_rows_is_held_out():
    dataset = sample("Koza", 0)[0]
    training, validation = StandardGP(validation=0.25).split(dataset, 0)
    assert (training.rows, validation.rows) == (15, 5)
    assert sorted([*training.target, *validation.target]) == sorted(dataset.target)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: MFO(rmp=1.5), "rmp must be a number from 0 to 1"),
        (lambda: MFO(evaluation="all nodes"), "did you mean 'all-nodes'"),
        (lambda: MFO(first_heights=(2, 30)), "first_heights must be a whole number"),
        (lambda: GPTasking(population=1), "population must be a whole number"),
        (lambda: GPTasking(validation="half"), "validation, unless it is a list of tasks"),
        (lambda: search(TASKS, algorithm=MFO(population=2)), "at least the number of tasks"),
        (lambda: search(TASKS, algorithm="mfo", share="none"), "default search only"),
        (lambda: search(TASKS, algorithm=GPTasking(validation=TASKS[:2])), "no task called 'test'"),
        (
            lambda: search(TASKS[1], algorithm=GPTasking(validation=[Task("square", WIDE, WIDE.u)])),
            "lack the inputs 't'",
        ),
        (
            lambda: search(Task("y", WIDE, np.arange(60) % 3, kind="classification"), algorithm="gp"),
            "has 3 classes",
        ),
    ],
)
def test_bad_settings_are_named(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
