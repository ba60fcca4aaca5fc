import os
import signal
import threading

import numpy as np
import pytest
from straight_lines import LineRun, StraightLines

from symtask import InputError, SymtaskWarning, Task, search
from symtask.runtime.workers import thread_workers

X = np.arange(6.0)
TASKS = [Task(name, X, slope * X) for slope, name in enumerate("abc")]


class Scripted(LineRun):
    """Calls `after_epoch` with the number of epochs done."""

    def __init__(self, after_epoch, finishing=0.0):
        super().__init__(StraightLines(epochs=100), len(TASKS))
        self.after_epoch, self.finishing = after_epoch, finishing

    def start(self, datasets, settings):
        return self

    def merge(self, outcomes):
        super().merge(outcomes)
        self.after_epoch(self.done)

    def finishing_cost(self):
        return self.finishing


@pytest.mark.parametrize(("effort", "epochs"), [(None, 10), (0.5, 5), (3, 30), (1e-9, 1)])
def test_effort_scales_the_work(effort, epochs):
    assert len(search(TASKS, algorithm=StraightLines(epochs=10), effort=effort).history) == epochs


@pytest.mark.parametrize(
    ("options", "finishing", "epochs"), [({}, 0, 200), ({}, 0.5, 150), ({"effort": 0.3}, 0, 30)]
)
def test_time_limit_replaces_the_work_and_covers_finishing(monkeypatch, options, finishing, epochs):
    run = Scripted(lambda done: None, finishing)
    for module in ("runtime.loop", "api.search"):
        monkeypatch.setattr(f"symtask.{module}.clock", lambda: float(run.done))  # a second an epoch
    assert len(search(TASKS, algorithm=run, time_limit=200.5, n_jobs=1, **options).history) == epochs


def test_outcomes_arrive_in_the_order_of_the_plan():
    last_is_done = threading.Event()
    jobs = [lambda _: last_is_done.wait(30) and "first", lambda _: last_is_done.set() or "last"]
    with thread_workers(2, [], lambda: False) as work:
        assert work(jobs, lambda: None) == ["first", "last"]


def test_a_long_epoch_is_abandoned_when_the_search_must_stop(monkeypatch):
    started = []
    monkeypatch.setattr("symtask.runtime.workers.clock", lambda: 0.15 * len(started))
    with thread_workers(1, [], lambda: True) as work:
        assert work([started.append], lambda: None) == [None]
        assert work([started.append] * 9, lambda: None) is None
    assert len(started) == 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_best_so_far_and_leaves_nothing_behind(number):
    handler, threads = signal.signal(number, signal.default_int_handler), threading.active_count()
    try:
        run = Scripted(lambda done: done == 3 and os.kill(os.getpid(), number))
        with pytest.warns(SymtaskWarning, match="interrupted"):
            result = search(TASKS, algorithm=run, n_jobs=2)
    finally:
        assert signal.signal(number, handler) is signal.default_int_handler
    assert result.interrupted and len(result.history) == 3
    assert result["c"].predict(X) == pytest.approx(2 * X)
    assert threading.active_count() == threads


@pytest.mark.filterwarnings("ignore::symtask.SymtaskWarning")
@pytest.mark.parametrize("signal_at", [3, None])
def test_only_an_interrupted_run_finishes_in_a_hurry(signal_at):
    run, hurried = Scripted(lambda done: done == signal_at and signal.raise_signal(signal.SIGTERM)), []
    run.finish_soon = lambda: hurried.append(True) or run.finish()
    assert search(TASKS, algorithm=run).interrupted == bool(hurried) == bool(signal_at)


def test_a_search_runs_outside_the_main_thread():
    results = []
    thread = threading.Thread(target=lambda: results.append(search(TASKS, algorithm=StraightLines())))
    thread.start()
    thread.join()
    assert list(results[0]) == ["a", "b", "c"]


def test_options_reach_the_algorithm_checked():
    result = search(TASKS, algorithm=StraightLines(), operators="*, add sin", max_size=9, random_state=4)
    assert result.settings["operators"] == ["add", "mul", "sin"]
    assert (result.settings["max_size"], result.settings["random_state"]) == (9, 4)
    assert result.transfer.loc["a", "a"] == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"timelimit": 1}, "did you mean 'time_limit'"),
        ({"operators": ["add", "sine"]}, "did you mean 'sin'"),
        ({"operators": []}, "at least one"),
        ({"time_limit": float("nan")}, "time_limit must be a positive"),
        ({"effort": 0}, "effort must be a positive"),
        ({"max_size": 2.5}, "max_size must be a whole"),
        ({"share": "all"}, "share"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"random_state": -1}, "random_state"),
        ({"algorithm": "mf0"}, "did you mean 'mfo'"),
        ({"algorithm": StraightLines}, "not its class"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        search(TASKS, **options)
