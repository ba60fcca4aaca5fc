"""Who runs an epoch's jobs. Threads are here, and a cluster is in `cluster`."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Protocol

from symtask.algorithms.protocol import Job
from symtask.tasks.dataset import Dataset


class Workers(Protocol):
    threads: int

    def __call__(self, jobs: Sequence[Job]) -> list[Any] | None:
        """The outcomes in the order of the jobs, or None if the epoch was abandoned."""


class ThreadWorkers:
    def __init__(self, threads: int, datasets: Sequence[Dataset]) -> None:
        self.threads, self.datasets = threads, datasets
        self.pool = ThreadPoolExecutor(threads, "symtask")  # starts no thread until it is given a job

    def __call__(self, jobs: Sequence[Job]) -> list[Any]:
        each = map if min(self.threads, len(jobs)) == 1 else self.pool.map
        return list(each(lambda job: job(self.datasets), jobs))


@contextmanager
def thread_workers(threads: int, datasets: Sequence[Dataset]) -> Iterator[ThreadWorkers]:
    workers = ThreadWorkers(threads, datasets)
    try:
        yield workers
    finally:
        workers.pool.shutdown(cancel_futures=True)
