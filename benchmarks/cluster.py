"""What a second thread or a second Dask worker gains, and what an epoch costs the coordinator.

python -m benchmarks.cluster [--effort 1] [--only threads|workers]
"""

import argparse
import time
from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
from distributed import Client, LocalCluster

from benchmarks.common import processor, warm_up
from symtask import Task, search
from symtask.algorithms.cooperative.run import CooperativeRun


def problems():
    """Noisy, so that no search ends early."""
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 3, (2000, 5))

    def task(k):
        signal = (
            np.sin(X[:, k % 5] * X[:, (k + 1) % 5]) + X[:, (k + 2) % 5] ** (1 + k / 7) / X[:, (k + 3) % 5]
        )
        return Task(f"y{k}", X, signal + rng.normal(0, 0.1, len(X)))

    return {"1 task": ([task(0)], 1.0), "12 tasks": ([task(k) for k in range(12)], 0.3)}


@contextmanager
def timed_steps():
    """Seconds in the steps that only the coordinator can take, and the numbers of epochs and jobs."""
    totals = Counter()

    def timed(name):
        step = getattr(CooperativeRun, name)

        def measured(run, *arguments):
            began = time.perf_counter()
            outcome = step(run, *arguments)
            totals[name] += time.perf_counter() - began
            if name == "plan":
                totals.update(epochs=1, jobs=len(outcome))
            return outcome

        return measured

    with patch.multiple(CooperativeRun, **{name: timed(name) for name in ("plan", "merge", "finish")}):
        yield totals


def measure(tasks, effort, **options):
    with timed_steps() as totals:
        result = search(tasks, effort=effort, **options)
    totals["seconds"] = result.seconds
    return totals, [str(model.formula) for model in result.values()]


def report(name, where, totals, baseline):
    epochs, serial = totals["epochs"], totals["plan"] + totals["merge"]
    print(
        f"| {name} | {where} | {totals['seconds']:.2f} | {baseline['seconds'] / totals['seconds']:.2f} "
        f"| {totals['finish']:.2f} | {totals['jobs'] / epochs:.1f} "
        f"| {1000 * (totals['seconds'] - totals['finish']) / epochs:.1f} | {1000 * serial / epochs:.1f} |",
        flush=True,
    )


def compare(unit, options_for, scale, answers):
    baselines = {}
    for count in (1, 2):
        options = options_for(count)
        for name, (tasks, effort) in problems().items():
            totals, formulas = measure(tasks, scale * effort, **options)
            assert answers.setdefault(name, formulas) == formulas, f"{count} {unit} gave other formulas"
            report(name, f"{count} {unit}{'s' * (count > 1)}", totals, baselines.setdefault(name, totals))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--only", choices=("threads", "workers"))
    arguments, answers = parser.parse_args(), {}
    warm_up()
    print(f"{processor()}\n")
    print(
        "| Problem | On | Seconds | Speed-up | Finish, s | Jobs an epoch | Epoch, ms | Plan and merge, ms |"
    )
    print("| --- " * 8 + "|")
    if arguments.only != "workers":
        compare("thread", lambda count: {"n_jobs": count}, arguments.effort, answers)
    if arguments.only != "threads":
        loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=0, threads_per_worker=1, **loopback) as local, Client(local) as client:

            def on_workers(count):
                local.scale(count)
                client.wait_for_workers(count)
                client.run(warm_up)
                return {"executor": client}

            compare("worker", on_workers, arguments.effort, answers)


if __name__ == "__main__":
    main()
