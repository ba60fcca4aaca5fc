"""Jobs on a Dask cluster. Importing this module needs the `dask` extra."""

import functools
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client, Future, WorkerPlugin, get_worker

from symtask.algorithms.protocol import Job
from symtask.api.snapshot import Snapshots, build
from symtask.api.workers import PATIENCE_SECONDS
from symtask.errors import InputError
from symtask.jit import clock
from symtask.tasks.dataset import Dataset

CENSUS_SECONDS = 2.0


class _Cargo(WorkerPlugin):
    """The scheduler hands a plugin to each worker once, late ones too, and no worker's death loses it."""

    def __init__(self, contents: Any) -> None:
        self.contents, self.build = contents, build()

    @functools.cached_property
    def snapshots(self) -> Snapshots:
        return Snapshots(self.contents)


def _cargo(name: str) -> _Cargo:
    worker = get_worker()
    cargo = worker.plugins[name]
    assert isinstance(cargo, _Cargo)
    if cargo.build != build():
        raise InputError(f"The worker {worker.address} has another build of symtask; install this one on it.")
    return cargo


def _run_jobs(jobs: bytes, name: str) -> bytes:
    cargo = _cargo(name)
    return cargo.snapshots.write([job(cargo.contents) for job in cargo.snapshots.read(jobs)])


def _call(argument: Any, name: str) -> Any:
    return _cargo(name).contents(argument)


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
    with client:
        yield client


@contextmanager
def _shipped(client: Client, contents: Any) -> Iterator[str]:
    name = f"symtask-{secrets.token_hex(8)}"
    client.register_plugin(_Cargo(contents), name)
    try:
        yield name
    finally:
        with suppress(OSError, ValueError, KeyError):  # the loss of a worker now must not cost the result
            client.unregister_worker_plugin(name)


def map_on(client: Client, function: Callable[[Any], Any], arguments: Iterable[Any]) -> Iterator[Any]:
    """Like `map`. The function, with any data that it holds, goes to each worker once."""
    with _shipped(client, function) as name:
        futures = client.map(_call, list(arguments), name=name, pure=False)
        try:
            yield from (future.result() for future in futures)
        finally:
            client.cancel(futures)


class ClusterWorkers:
    """Runs an epoch as one Dask task for each thread of the cluster, since a task costs milliseconds."""

    def __init__(self, client: Client, name: str, snapshots: Snapshots, give_up: Callable[[], bool]) -> None:
        self.client, self.name, self.snapshots, self.give_up = client, name, snapshots, give_up
        self.threads, self.counted_at = 0, clock()

    def __call__(self, jobs: Sequence[Job], meanwhile: Callable[[], None]) -> list[Any] | None:
        if not self.threads or clock() > self.counted_at + CENSUS_SECONDS:
            self.threads, self.counted_at = sum(self.client.nthreads().values()), clock()
        count = min(self.threads or len(jobs), len(jobs))
        batches = [self.snapshots.write(jobs[first::count]) for first in range(count)]
        futures = self.client.map(_run_jobs, batches, name=self.name, pure=False)
        meanwhile()
        while not all(map(_ends_soon, futures)):
            if self.give_up():
                self.client.cancel(futures)
                return None
        outcomes: list[Any] = [None] * len(jobs)
        for first, batch in enumerate(self.client.gather(futures)):
            outcomes[first::count] = self.snapshots.read(batch)
        return outcomes


def _ends_soon(future: Future) -> bool:
    try:
        future.exception(PATIENCE_SECONDS)  # waits without fetching the result
    except TimeoutError:
        return False
    return True


@contextmanager
def cluster_workers(
    executor: Client | str, datasets: Sequence[Dataset], give_up: Callable[[], bool]
) -> Iterator[ClusterWorkers]:
    """An epoch that is slow in coming back ends with None as soon as `give_up` says so."""
    with connected(executor) as client, _shipped(client, datasets) as name:
        yield ClusterWorkers(client, name, Snapshots(datasets), give_up)
