"""Schedulers and workers on loopback that stall or die. Each test starts its own."""

import logging
import os
import signal
import subprocess
import sys
import time

import pytest
from searches import ENVIRONMENT, formulas, tasks
from straight_lines import LineRun, StraightLines

from symtask import InputError, SymtaskWarning, search
from symtask.algorithms.cooperative.scheduling.run import CooperativeRun

distributed = pytest.importorskip("distributed")

from symtask.runtime import cluster  # noqa: E402

# Left to itself, Dask would wait far longer than this in each case.
GENEROUS_SECONDS = 25
ENDLESS = StraightLines(epochs=10**9)


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def start(self, *command):
        flags = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        flags += ["--scheduler-file", str(self.folder / "scheduler.json")]
        environment = ENVIRONMENT | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}
        command = [sys.executable, "-m", "dask", *command, *flags]
        self.processes.append(
            subprocess.Popen(command, env=environment, cwd=self.folder, stderr=subprocess.DEVNULL)
        )
        return self.processes[-1]

    def __enter__(self):
        self.scheduler = self.start("scheduler", "--port", "0")
        self.worker = self.start("worker", "--no-nanny", "--nthreads", "1")
        self.client = distributed.Client(
            scheduler_file=str(self.folder / "scheduler.json"), set_as_default=False
        )
        self.client.wait_for_workers(1, timeout=120)
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.wait()
        self.client.close()


@pytest.fixture
def own(tmp_path):
    with Cluster(tmp_path) as started:
        yield started


def signal_in_epoch(epoch, process, number, monkeypatch):
    """Returns a list that gets the time of the signal."""
    times, plan = [], LineRun.plan

    def planning(run):
        if run.done == epoch:
            process.send_signal(number)
            times.append(time.monotonic())
        return plan(run)

    monkeypatch.setattr(LineRun, "plan", planning)
    return times


@pytest.mark.filterwarnings("ignore::symtask.SymtaskWarning")
@pytest.mark.parametrize(("victim", "epoch"), [("worker", 0), ("worker", 2), ("scheduler", 2)])
def test_a_stall_does_not_defeat_the_time_limit(own, victim, epoch, monkeypatch):
    monkeypatch.setattr(cluster, "ANSWER_SECONDS", 5.0 if epoch else 0.2)
    stalled = signal_in_epoch(epoch, getattr(own, victim), signal.SIGSTOP, monkeypatch)
    result = search(tasks("one"), algorithm=ENDLESS, time_limit=2, executor=own.client.scheduler.address)
    assert time.monotonic() - stalled[0] < GENEROUS_SECONDS and len(result.history) == max(epoch, 1)


def test_losing_the_last_worker_in_the_first_epoch_does_not_defeat_the_time_limit(own, monkeypatch):
    submit = cluster._Shipment.submit

    def submit_to_nobody(shipment, *arguments):
        own.worker.kill()
        while own.client.nthreads():
            time.sleep(0.05)
        return submit(shipment, *arguments)

    monkeypatch.setattr(cluster._Shipment, "submit", submit_to_nobody)
    with pytest.warns(UserWarning) as said:
        result = search(tasks("one"), algorithm=ENDLESS, time_limit=1, executor=own.client.scheduler.address)
    assert len(result.history) == 1 and "workers are gone" in str(said[0].message)


@pytest.mark.parametrize(("number", "epoch"), [(signal.SIGKILL, 0), (signal.SIGKILL, 2), (signal.SIGTERM, 2)])
def test_a_lost_scheduler_ends_the_search_with_the_best_so_far(own, number, epoch, monkeypatch):
    lost = signal_in_epoch(epoch, own.scheduler, number, monkeypatch)
    with pytest.warns(SymtaskWarning) as notes:
        result = search(tasks("one"), algorithm=ENDLESS, executor=own.client)
    assert time.monotonic() - lost[0] < GENEROUS_SECONDS and "scheduler was lost" in str(notes[0].message)
    assert result.interrupted and len(result.history) >= max(epoch, 1)


@pytest.mark.filterwarnings("ignore::symtask.SymtaskWarning")
def test_a_lost_scheduler_logs_no_traceback(own, monkeypatch, caplog):
    monkeypatch.setattr(logging.getLogger("distributed"), "propagate", True)
    signal_in_epoch(2, own.scheduler, signal.SIGKILL, monkeypatch)
    assert search(tasks("one"), algorithm=ENDLESS, executor=own.client.scheduler.address).interrupted
    assert not [
        record for record in caplog.records if record.name == "distributed.client" and record.exc_info
    ]


def die(_):
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_job_that_kills_its_workers_ends_the_search_and_a_checkpoint_goes_on(own, monkeypatch, tmp_path):
    options, plan = {"effort": 0.03, "checkpoint": tmp_path / "saved"}, CooperativeRun.plan
    with monkeypatch.context() as patch, pytest.warns(SymtaskWarning) as notes:
        patch.setattr(CooperativeRun, "plan", lambda run: [*plan(run), *[die] * (run.epoch == 2)])
        result = search(tasks("groups"), executor=own.client, **options)
    assert "kept dying" in str(notes[0].message) and result.interrupted and len(result) == 4
    assert formulas(search(tasks("groups"), **options)) == formulas(search(tasks("groups"), effort=0.03))


def test_repeated_runs_name_a_loss_and_raise_their_own_errors(own):
    with pytest.raises(FileNotFoundError):
        list(cluster.map_on(own.client, open, ["absent"]))
    with pytest.raises(InputError, match="kept dying"):
        list(cluster.map_on(own.client, die, [0]))


def test_a_worker_loads_no_kernels_in_its_event_loop():
    script = "import sys, symtask.runtime.cargo; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], env=ENVIRONMENT).returncode == 0
