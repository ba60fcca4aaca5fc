"""Jobs on a Dask cluster. Importing this module needs the `dask` extra.

A stalled worker or scheduler blocks most of Dask's calls for minutes, so each runs in a thread of its own.
"""

import logging
import math
import os
import secrets
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures as threaded
from contextlib import contextmanager
from functools import partial
from typing import Any

from distributed import Client, Future, KilledWorker
from distributed.protocol.pickle import dumps

from symtask.algorithms.protocol import Job
from symtask.data.tasks.dataset import Dataset
from symtask.errors import InputError, warn
from symtask.jit import clock
from symtask.runtime.cargo import Cargo, call, run_jobs
from symtask.runtime.snapshot import Snapshots, build
from symtask.runtime.workers import PATIENCE_SECONDS, WorkersLost

CENSUS_SECONDS, ANSWER_SECONDS, PARTING_SECONDS = 2.0, 5.0, 1.0
NO_SCHEDULER = "The Dask scheduler was lost, or cancelled the work."


class _GaveUp(Exception):
    pass


def _started[Value](action: Callable[[], Value]) -> threaded.Future[Value]:
    """In a thread that nothing waits for, as a pool's threads are at exit."""
    outcome = threaded.Future[Value]()

    def run() -> None:
        try:
            outcome.set_result(action())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="symtask-dask", daemon=True).start()
    return outcome


def _ends_within(seconds: float, outcome: threaded.Future[Any]) -> bool:
    return bool(threaded.wait([outcome], seconds).done)


@contextmanager
def connected(executor: Client | str) -> Iterator[Client]:
    """The user's client, which stays open, or one for the address, which is closed afterwards."""
    if isinstance(executor, Client):
        if executor.status != "running" or executor.asynchronous:
            raise InputError("executor must be a Dask client that is running and not asynchronous.")
        yield executor
        return
    try:
        client = Client(executor, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {executor!r}: {error}.") from None
    try:
        yield client
    finally:
        # A client that is closed while it tries to reconnect logs a traceback.
        log = logging.getLogger("distributed.client")
        was_disabled, log.disabled = log.disabled, True
        _ends_within(PARTING_SECONDS, _started(client.close))
        log.disabled = was_disabled


class _Shipment:
    """Tasks that share one cargo. Leaving takes the cargo back, and cancels the last tasks."""

    def __init__(self, client: Client, contents: Any, give_up: Callable[[], bool]) -> None:
        self.client, self.contents, self.give_up = client, contents, give_up
        self.name, self.is_shipped = f"symtask-{secrets.token_hex(8)}", False
        self.futures: list[Future] = []

    def __enter__(self) -> _Shipment:
        return self

    def __exit__(self, *_: object) -> None:
        def withdraw() -> None:
            self.client.cancel(self.futures)
            self.client.unregister_worker_plugin(self.name)

        _ends_within(PARTING_SECONDS, _started(withdraw))  # no failure now may cost the result

    def ship(self) -> bool:
        try:
            self.client.register_plugin(Cargo(dumps(self.contents), build()), self.name)
        except OSError:  # a worker did not answer, and the scheduler will drop it
            return False
        return True

    def submit(self, function: Callable[..., Any], arguments: list[Any]) -> list[Future]:
        while not self.is_shipped:
            self.is_shipped = self.waited(self.ship)
        self.futures = self.waited(partial(self.client.map, function, arguments, name=self.name, pure=False))
        return self.futures

    def waited[Value](self, action: Callable[[], Value]) -> Value:
        """What a call to Dask returns. A job's own error is raised as it is."""
        outcome = _started(action)
        while not _ends_within(PATIENCE_SECONDS, outcome):
            if self.client.status != "running":
                raise WorkersLost(NO_SCHEDULER)
            if self.give_up():
                raise _GaveUp
        error = outcome.exception()
        is_cut_off = isinstance(error, OSError) and all(future.status != "error" for future in self.futures)
        if self.client.status != "running" or is_cut_off or isinstance(error, threaded.CancelledError):
            raise WorkersLost(NO_SCHEDULER)
        if isinstance(error, KilledWorker):
            raise WorkersLost(
                "Dask workers kept dying in one job, perhaps for lack of memory; see their logs."
            )
        return outcome.result()


def map_on(client: Client, function: Callable[[Any], Any], arguments: Iterable[Any]) -> Iterator[Any]:
    """Like `map`. The function, with any data that it holds, goes to each worker once."""
    with _Shipment(client, function, lambda: False) as shipment:
        try:
            yield from (shipment.waited(future.result) for future in shipment.submit(call, list(arguments)))
        except WorkersLost as loss:
            raise InputError(str(loss)) from None


class ClusterWorkers:
    """Runs an epoch as one Dask task for each thread of the cluster, since a task costs milliseconds."""

    def __init__(self, shipment: _Shipment, snapshots: Snapshots) -> None:
        self.shipment, self.snapshots = shipment, snapshots
        self.threads, self.counted_at, self.last_seconds = 0, clock(), math.inf
        self.were_seen = False  # until then they may be waiting in a queue

    def __call__(self, jobs: Sequence[Job], meanwhile: Callable[[], None]) -> list[Any] | None:
        began = clock()
        try:
            outcomes = self.outcomes(jobs, meanwhile)
        except _GaveUp:
            if (seconds := clock() - began) > 1 + 10 * self.last_seconds:
                warn(f"The last {seconds:.0f} s went in waiting for the cluster; a worker may have stalled.")
            return None
        self.last_seconds = clock() - began
        return outcomes

    def outcomes(self, jobs: Sequence[Job], meanwhile: Callable[[], None]) -> list[Any]:
        client, waited = self.shipment.client, self.shipment.waited
        if not self.threads or clock() > self.counted_at + CENSUS_SECONDS:
            self.threads, self.counted_at = sum(waited(client.nthreads).values()), clock()
        self.were_seen |= self.threads > 0
        count = min(self.threads or len(jobs), len(jobs))
        batches = [self.snapshots.write(jobs[first::count]) for first in range(count)]
        futures = self.shipment.submit(run_jobs, batches)
        meanwhile()
        outcomes: list[Any] = [None] * len(jobs)
        for first, batch in enumerate(waited(partial(client.gather, futures))):
            outcomes[first::count] = self.snapshots.read(batch)
        return outcomes


@contextmanager
def cluster_workers(
    executor: Client | str,
    datasets: Sequence[Dataset],
    give_up: Callable[[], bool],
    is_overdue: Callable[[], bool],
) -> Iterator[ClusterWorkers]:
    """An epoch that is slow in coming back ends with None as soon as `give_up` says so.

    One that `is_overdue` is waited for only while every worker answers, as those that compile do.
    """
    with connected(executor) as client:

        def must_stop() -> bool:
            if give_up():
                return True
            if not is_overdue():
                return False
            answers = _started(partial(client.run, os.getpid))
            if not _ends_within(ANSWER_SECONDS, answers):
                raise WorkersLost("A Dask worker or the scheduler has stalled, and the time is up.")
            if workers.were_seen and not answers.exception() and not answers.result():
                raise WorkersLost("All the Dask workers are gone, and the time is up.")
            return False

        with _Shipment(client, datasets, must_stop) as shipment:
            workers = ClusterWorkers(shipment, Snapshots(datasets))
            yield workers
