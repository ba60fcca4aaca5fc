"""Who runs an epoch's jobs. Threads are here, and a cluster is in `cluster`."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Protocol

from symtask.algorithms.protocol import Job
from symtask.data.tasks.dataset import Dataset
from symtask.jit import clock

# An epoch that has run this long is abandoned if the search must stop.
PATIENCE_SECONDS = 0.2


class WorkersLost(Exception):
    """No more jobs can be run. The message is one sentence that says why."""


class Workers(Protocol):
    threads: int

    def __call__(self, jobs: Sequence[Job], meanwhile: Callable[[], None]) -> list[Any] | None:
        """The outcomes in the order of the jobs, or None if the epoch was abandoned."""


class ThreadWorkers:
    def __init__(self, threads: int, datasets: Sequence[Dataset], give_up: Callable[[], bool]) -> None:
        self.threads, self.datasets, self.give_up = threads, datasets, give_up
        self.pool = ThreadPoolExecutor(threads, "symtask")  # starts no thread until it is given a job

    def __call__(self, jobs: Sequence[Job], meanwhile: Callable[[], None]) -> list[Any] | None:
        each = map if min(self.threads, len(jobs)) == 1 else self.pool.map
        began, outcomes = clock(), []
        coming = each(lambda job: job(self.datasets), jobs)
        meanwhile()
        for outcome in coming:
            outcomes.append(outcome)
            if len(outcomes) < len(jobs) and clock() > began + PATIENCE_SECONDS and self.give_up():
                return None
        return outcomes


@contextmanager
def thread_workers(
    threads: int, datasets: Sequence[Dataset], give_up: Callable[[], bool]
) -> Iterator[ThreadWorkers]:
    workers = ThreadWorkers(threads, datasets, give_up)
    try:
        yield workers
    finally:
        workers.pool.shutdown(cancel_futures=True)
