"""The run loop: budget, threads, progress and interruption, for every algorithm."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from symtask.algorithms.protocol import Findings, Job
from symtask.api.options import Plan
from symtask.jit import clock
from symtask.tasks.dataset import Dataset

# The first epochs pay for warming up, and would make finishing look dearer than it is.
LEAST_SEARCH_SHARE = 0.25
RECENT_WEIGHT = 0.1


class _Pace:
    """One thread's recent seconds per unit of progress: `finish` has only one."""

    def __init__(self) -> None:
        self.seconds = self.progress = self.done = 0.0

    def add(self, thread_seconds: float, done: float) -> None:
        self.seconds += thread_seconds - RECENT_WEIGHT * self.seconds
        self.progress += done - self.done - RECENT_WEIGHT * self.progress
        self.done = done

    def seconds_for(self, progress: float) -> float:
        return progress * self.seconds / self.progress if self.progress else 0.0


class Interruption:
    """Turns the first Ctrl-C or SIGTERM into a request that the loop reads between epochs."""

    def __init__(self) -> None:
        self.requested = False
        self.anything_to_keep = False
        self._replaced: dict[int, Any] = {}

    def __enter__(self) -> "Interruption":
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._replaced[number] = signal.signal(number, self._on_signal)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._replaced.items():
            signal.signal(number, handler)

    def _on_signal(self, *_: object) -> None:
        if self.requested or not self.anything_to_keep:
            raise KeyboardInterrupt
        self.requested = True


def run_epochs(plan: Plan, datasets: Sequence[Dataset], deadline: float, stop: Interruption) -> Findings:
    """Search until the work is done, or until only the time to finish is left. One epoch always runs."""
    run = plan.algorithm.start(datasets, plan.settings)
    began = now = clock()
    pace = _Pace()
    with _workers(plan.threads, datasets) as work, _progress_bar(plan.verbose) as show:
        while jobs := run.plan():
            run.merge(work(jobs))
            stop.anything_to_keep = True
            before, now = now, clock()
            done = run.progress()
            if stop.requested or done >= plan.effort or now >= deadline:
                break
            pace.add((now - before) * min(plan.threads, len(jobs)), done)
            if now - began > LEAST_SEARCH_SHARE * (deadline - began):
                finishing = pace.seconds_for(run.finishing_cost())
                if now + (now - before) + finishing >= deadline:
                    break
            show(max(done / plan.effort, (now - began) / (deadline - began)))
        return run.finish()


@contextmanager
def _workers(threads: int, datasets: Sequence[Dataset]) -> Iterator[Callable[[Sequence[Job]], list[Any]]]:
    pool = ThreadPoolExecutor(threads, "symtask")  # starts no thread until it is given a job

    def work(jobs: Sequence[Job]) -> list[Any]:
        each = map if min(threads, len(jobs)) == 1 else pool.map
        return list(each(lambda job: job(datasets), jobs))

    try:
        yield work
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _progress_bar(wanted: bool) -> Iterator[Callable[[float], None]]:
    if not wanted:
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    hidden = not (console.is_terminal or console.is_jupyter)
    with Progress(console=console, transient=True, refresh_per_second=5, disable=hidden) as progress:
        bar = progress.add_task("Searching (Ctrl-C keeps the best so far)", total=1.0)
        yield lambda share: progress.update(bar, completed=share)
