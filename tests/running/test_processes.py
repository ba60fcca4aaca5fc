"""Estimators in other processes."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor

import pytest
from joblib.externals.loky import get_reusable_executor
from searches import formulas, python, table, tasks
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from symtask import SymbolicClassifier, SymbolicRegressor, SymtaskWarning, search
from symtask.algorithms.cooperative.scheduling.run import CooperativeRun

DATA = table()
X = DATA[["a", "b"]]


def fitted(model, y):
    return model.fit(X, y)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_a_child_process_fits_and_returns_the_same_model(method):
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        for kind, y in [(SymbolicRegressor, DATA.z), (SymbolicClassifier, DATA.z > 0.5)]:
            ours = kind(effort=0.01, n_jobs=2).fit(X, y)  # so the parent has used threads and kernels
            theirs = pool.submit(fitted, clone(ours), y).result(120)
            assert formulas(theirs.result_) == formulas(ours.result_)
            assert theirs.predict(X).tolist() == ours.predict(X).tolist()


def test_a_grid_search_in_two_processes_scores_as_in_one():
    pipeline = make_pipeline(StandardScaler(), SymbolicRegressor(effort=0.05, n_jobs=1))
    grid = {"symbolicregressor__max_size": [1, 20]}
    try:
        one, two = (GridSearchCV(pipeline, grid, cv=2, n_jobs=n).fit(X, DATA.z) for n in (1, 2))
    finally:
        get_reusable_executor().shutdown()
    assert one.cv_results_["mean_test_score"].tolist() == two.cv_results_["mean_test_score"].tolist()
    assert two.best_params_ == {"symbolicregressor__max_size": 20}


@pytest.mark.parametrize("kind", ["targets", "groups"])
def test_ctrl_c_during_the_jobs_leaves_no_thread_and_the_next_fit_whole(kind, monkeypatch):
    before, threads, plan = search(tasks(kind), effort=0.01), set(threading.enumerate()), CooperativeRun.plan
    epochs = []

    def interrupting_plan(run):
        first, *others = plan(run)
        epochs.append(run.epoch)
        interrupt = lambda datasets: os.kill(os.getpid(), signal.SIGINT) or first(datasets)  # noqa: E731
        return [interrupt if run.epoch == 2 else first, *others]

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
    try:
        with monkeypatch.context() as patch, pytest.warns(SymtaskWarning, match="interrupted"):
            patch.setattr(CooperativeRun, "plan", interrupting_plan)
            result = search(tasks(kind), effort=1000, n_jobs=2)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert result.interrupted and epochs == [0, 1, 2] and list(result) == list(before)
    assert set(threading.enumerate()) <= threads
    assert formulas(search(tasks(kind), effort=0.01)) == formulas(before)


def test_a_second_process_compiles_nothing():
    script = """
from searches import tasks
from symtask import search
for kind in ("targets", "groups", "classes"):
    search(tasks(kind), effort=0.01)
search(tasks("one"), algorithm="mfo", effort=0.1)
"""
    exec(script, {})
    process = python("-c", script)
    assert process.communicate(timeout=300) == ("", "") and process.returncode == 0
