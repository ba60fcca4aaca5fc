"""A real scheduler and real worker processes, on loopback."""

import os
import pickle
import signal
import socket
import time
from functools import partial

import numpy as np
import pytest
from searches import ENVIRONMENT, formulas, table, tasks
from sklearn.base import clone
from straight_lines import LineRun, StraightLines

from symtask import InputError, SymbolicRegressor, SymtaskWarning, load, search
from symtask.algorithms.cooperative.scheduling.run import CooperativeRun
from symtask.cli.main import main

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

from symtask.runtime import cluster  # noqa: E402

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}


@pytest.fixture(scope="module")
def client():
    environment = {"PYTHONPATH": ENVIRONMENT["PYTHONPATH"]}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, env=environment, **LOOPBACK) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def no_workers():
    with (
        distributed.LocalCluster(n_workers=0, **LOOPBACK) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


def cargoes(dask_worker):
    return [name for name in dask_worker.plugins if name.startswith("symtask")]


@pytest.mark.parametrize(
    ("kind", "algorithm"),
    [("targets", "cooperative"), ("groups", "cooperative"), ("targets", "single-objective")],
)
def test_workers_find_what_threads_find(client, kind, algorithm):
    options = {"algorithm": algorithm, "effort": 0.05, "random_state": 3}
    assert formulas(search(tasks(kind), executor=client, **options)) == formulas(
        search(tasks(kind), **options)
    )
    assert client.status == "running" and not any(client.run(cargoes).values())


def where(datasets):
    time.sleep(0.01)
    return os.getpid(), id(datasets[0].columns), datasets[0].columns is datasets[1].columns


def test_the_data_go_to_each_worker_once(client, monkeypatch):
    sent, seen, submit = [], set(), client.map
    monkeypatch.setattr(
        client, "map", lambda call, batches, **more: submit(call, sent.extend(batches) or batches, **more)
    )
    monkeypatch.setattr(LineRun, "plan", lambda run, plan=LineRun.plan: [where, where, *plan(run)])
    monkeypatch.setattr(
        LineRun,
        "merge",
        lambda run, outcomes, merge=LineRun.merge: merge(run, seen.update(outcomes[:2]) or outcomes[2:]),
    )
    search(tasks("targets", 50_000), algorithm=StraightLines(epochs=6), executor=client)
    assert len(sent) == 12 and max(map(len, sent)) < 1000
    assert len(seen) == 2 and {pid for pid, _, shared in seen if shared} == set(
        client.run(os.getpid).values()
    )


def pid_and_cargoes(dask_worker):
    return os.getpid(), cargoes(dask_worker)


def die_once(marker, job, datasets):
    if not marker.exists():
        marker.write_text(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGKILL)
    return job(datasets)


def test_a_worker_killed_in_a_job_changes_nothing_and_its_successor_gets_the_data(
    client, monkeypatch, tmp_path
):
    unbroken, plan = search(tasks("groups"), effort=0.05), CooperativeRun.plan
    before, holders = set(client.run(os.getpid).values()), set()

    def fatal_plan(run):
        jobs = plan(run)
        if run.epoch == 5:
            client.wait_for_workers(2, timeout=60)
            holders.update(pid for pid, names in client.run(pid_and_cargoes).values() if names)
        return [partial(die_once, tmp_path / "killed", jobs[0]), *jobs[1:]] if run.epoch == 3 else jobs

    monkeypatch.setattr(CooperativeRun, "plan", fatal_plan)
    assert formulas(search(tasks("groups"), effort=0.05, executor=client)) == formulas(unbroken)
    assert before - holders == {int((tmp_path / "killed").read_text())} and len(holders) == 2


def test_an_interrupt_does_not_wait_for_missing_workers(no_workers, tmp_path, monkeypatch):
    saved = search(tasks("one"), effort=0.01, checkpoint=tmp_path / "saved")
    before, submit = (tmp_path / "saved").read_bytes(), no_workers.map
    monkeypatch.setattr(
        no_workers,
        "map",
        lambda *given, **more: signal.raise_signal(signal.SIGTERM) or submit(*given, **more),
    )
    with pytest.warns(SymtaskWarning, match="interrupted"):
        result = search(tasks("one"), checkpoint=tmp_path / "saved", executor=no_workers)
    assert formulas(result) == formulas(saved) and (tmp_path / "saved").read_bytes() == before


def test_the_commands_take_a_scheduler(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table()[["a", "b", "z"]].to_csv("rows.csv", index=False)
    fit, address = ["fit", "rows.csv", "-t", "z", "--effort", "0.01", "-o"], client.scheduler.address
    for command, task_name in [
        ([*fit, "cluster.json", "--scheduler", address], "run_jobs"),
        (["reproduce", "kattan", "--quick", "--scheduler", address], "call"),
        ([*fit, "threads.json"], None),
    ]:
        with distributed.get_task_stream(client) as stream, pytest.raises(SystemExit, match="0"):
            main(command)
        assert {each["key"].split("-")[0] for each in stream.data} == {task_name} - {None}
    assert formulas(load("cluster.json")) == formulas(load("threads.json"))
    assert (tmp_path / "kattan-quick" / "summary.md").is_file()


def test_repeated_runs_come_back_in_order(client):
    assert list(cluster.map_on(client, partial(np.take, np.arange(9) ** 2), [3, 1, 3, 8])) == [9, 1, 9, 64]


def test_an_estimator_with_a_client_is_pickled_with_the_address(client):
    data = table()
    model = SymbolicRegressor(algorithm=StraightLines(), executor=client).fit(data[["a"]], data.z)
    copy = clone(pickle.loads(pickle.dumps(clone(model))))
    assert (model.executor, copy.executor) == (client, client.scheduler.address)
    assert formulas(copy.fit(data[["a"]], data.z).result_) == formulas(model.result_)


def test_a_worker_of_another_build_is_named(client, monkeypatch):
    monkeypatch.setattr(cluster, "build", lambda: "newer")
    with pytest.raises(InputError, match=r"worker tcp://127\.0\.0\.1:\d+ has another build"):
        search(tasks("one"), algorithm=StraightLines(), executor=client)


def test_bad_executors_are_named():
    with pytest.raises(InputError, match="must be a Dask client or"):
        search(tasks("one"), executor=4)
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
            search(tasks("one"), executor=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
