"""The run loop: budget, checkpoints, progress and interruption, for every algorithm."""

import functools
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

lazy from rich.console import Console
lazy from rich.progress import Progress

from symtask.algorithms.protocol import Findings, Hurrying, Job, Overlapping, Run
from symtask.data.tasks.dataset import Dataset
from symtask.errors import warn
from symtask.jit import clock
from symtask.runtime.checkpoint import Checkpoint
from symtask.runtime.plan import Plan
from symtask.runtime.workers import Workers, WorkersLost, thread_workers
lazy from symtask.runtime.cluster import cluster_workers

# The first epochs pay for warming up, and would make finishing look dearer than it is.
LEAST_SEARCH_SHARE = 0.25
RECENT_WEIGHT = 0.1


class _Pace:
    """One thread's recent seconds per unit of progress: `finish` has only one."""

    def __init__(self, done: float) -> None:
        self.seconds, self.progress, self.done = 0.0, 0.0, done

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

    def __enter__(self) -> Interruption:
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


class _Budget:
    """Says when the work is done, or only the time to finish is left."""

    def __init__(self, plan: Plan, deadline: float, done: float) -> None:
        self.plan, self.deadline = plan, deadline
        self.began = self.now = clock()
        self.pace, self.epochs, self.finishing = _Pace(done), 0, 0.0

    def is_spent(self, run: Run, at_once: int, saving: float) -> bool:
        """Call it after each epoch, with how many jobs ran at once and the seconds that a last save takes."""
        before, self.now, done = self.now, clock(), run.progress()
        self.epochs += 1
        if self.plan.executor and self.epochs == 1:  # workers had to start, and perhaps to compile
            self.deadline += self.now - before
            before = self.began = self.now
        self.pace.add((self.now - before) * at_once, done)
        if done >= self.plan.effort or self.now >= self.deadline:
            return True
        if self.now - self.began <= LEAST_SEARCH_SHARE * (self.deadline - self.began):
            return False
        self.finishing = self.pace.seconds_for(run.finishing_cost()) + saving
        return self.now + (self.now - before) + self.finishing >= self.deadline

    def is_overdue(self) -> bool:
        """Of the epoch in hand. Threads will end it soon, but a cluster may never."""
        return clock() > self.deadline - (self.finishing if self.plan.executor else 0.0)

    @property
    def share_spent(self) -> float:
        return max(self.pace.done / self.plan.effort, (self.now - self.began) / (self.deadline - self.began))


def run_epochs(
    plan: Plan,
    datasets: Sequence[Dataset],
    deadline: float,
    stop: Interruption,
    checkpoint: Checkpoint | None = None,
) -> Findings:
    """Search until the budget is spent. A new search always gets one epoch, even if its workers are lost."""
    run = start = plan.algorithm.start(datasets, plan.settings)
    if checkpoint:
        run = checkpoint.attach(start, datasets, plan)
    stop.anything_to_keep = run is not start
    del start
    if stop.anything_to_keep and run.progress() >= plan.effort:
        return run.finish()
    budget = _Budget(plan, deadline, run.progress())

    def give_up() -> bool:
        return stop.requested or (budget.epochs > 0 and budget.is_overdue())

    def epoch(work: Workers, jobs: Sequence[Job]) -> list[Any] | None:
        meanwhile = functools.cache(run.meanwhile if isinstance(run, Overlapping) else lambda: None)  # once
        try:
            return work(jobs, meanwhile)
        except WorkersLost as loss:
            warn(str(loss))
            stop.requested = True
        if stop.anything_to_keep:
            return None
        with thread_workers(plan.threads, datasets, lambda: False) as own:
            return own(jobs, meanwhile)

    with _workers(plan, datasets, give_up, budget.is_overdue) as work, _progress_bar(plan.verbose) as show:
        while (jobs := run.plan()) and (outcomes := epoch(work, jobs)) is not None:
            run.merge(outcomes)
            stop.anything_to_keep = True
            saving = checkpoint.seconds_to_save if checkpoint else 0.0
            if budget.is_spent(run, min(work.threads, len(jobs)), saving) or stop.requested:
                break
            if checkpoint and checkpoint.is_due:
                checkpoint.save(run)
            show(budget.share_spent)
    if checkpoint and (not jobs or outcomes is not None):  # half an epoch must not be saved
        checkpoint.save(run)
    return run.finish_soon() if stop.requested and isinstance(run, Hurrying) else run.finish()


def _workers(
    plan: Plan, datasets: Sequence[Dataset], give_up: Callable[[], bool], is_overdue: Callable[[], bool]
) -> AbstractContextManager[Workers]:
    if plan.executor is None:
        return thread_workers(plan.threads, datasets, give_up)

    return cluster_workers(plan.executor, datasets, give_up, is_overdue)


@contextmanager
def _progress_bar(wanted: bool) -> Iterator[Callable[[float], None]]:
    if not wanted:
        yield lambda share: None
        return

    console = Console(stderr=True)
    hidden = not (console.is_terminal or console.is_jupyter)
    with Progress(console=console, transient=True, refresh_per_second=5, disable=hidden) as progress:
        bar = progress.add_task("Searching (Ctrl-C keeps the best so far)", total=1.0)
        yield lambda share: progress.update(bar, completed=share)
