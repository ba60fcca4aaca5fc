"""What a second thread or a second Dask worker gains, and what an epoch costs the coordinator.

python -m benchmarks.speed.cluster [PROBLEM ...]
"""

import argparse
import time
from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
from distributed import Client, LocalCluster

from benchmarks.harness.common import processor, warm_up
from symtask import Task, search
from symtask.algorithms.cooperative.scheduling.run import CooperativeRun
from symtask.algorithms.papers.dulava_methods import SingleObjective
from symtask.algorithms.papers.run import TreeRun


def problems():
    """Noisy, so that no search ends early."""
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 3, (2000, 5))

    def task(k):
        signal = (
            np.sin(X[:, k % 5] * X[:, (k + 1) % 5]) + X[:, (k + 2) % 5] ** (1 + k / 7) / X[:, (k + 3) % 5]
        )
        return Task(f"y{k}", X, signal + rng.normal(0, 0.1, len(X)))

    many = [task(k) for k in range(12)]
    return {
        "1 task": (many[:1], {"effort": 1}),
        "12 tasks": (many, {"effort": 1}),
        "1 task, long": (many[:1], {"effort": 6}),
        "12 tasks, long": (many, {"effort": 3}),
        "12 tasks, GP": (many, {"algorithm": SingleObjective(budget=170_000)}),
    }


@contextmanager
def timed_steps(kind):
    """Seconds in the steps that the workers must wait for, and the numbers of epochs and jobs."""
    totals = Counter()

    def timed(name):
        step = getattr(kind, name)

        def measured(run, *arguments):
            began = time.perf_counter()
            outcome = step(run, *arguments)
            totals[name] += time.perf_counter() - began
            if name == "plan":
                totals.update(epochs=1, jobs=len(outcome))
            return outcome

        return measured

    with patch.multiple(kind, **{name: timed(name) for name in ("plan", "merge", "finish")}):
        yield totals


def warm_up_both():
    warm_up()
    search(problems()["1 task"][0], algorithm="single-objective", effort=0.01)


def measure(tasks, **options):
    with timed_steps(TreeRun if "algorithm" in options else CooperativeRun) as totals:
        result = search(tasks, **options)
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


def compare(unit, options_for, chosen, answers):
    baselines = {}
    for count in (1, 2):
        options = options_for(count)
        for name, (tasks, budget) in chosen.items():
            totals, formulas = measure(tasks, **budget, **options)
            assert answers.setdefault(name, formulas) == formulas, f"{count} {unit} gave other formulas"
            report(name, f"{count} {unit}{'s' * (count > 1)}", totals, baselines.setdefault(name, totals))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PROBLEM", help=f"of {list(problems())}; all by default")
    chosen, answers = {name: problems()[name] for name in parser.parse_args().names or problems()}, {}
    warm_up_both()
    print(f"{processor()}\n")
    print(
        "| Problem | On | Seconds | Speed-up | Finish, s | Jobs an epoch | Epoch, ms | Plan and merge, ms |"
    )
    print("| --- " * 8 + "|")
    compare("thread", lambda count: {"n_jobs": count}, chosen, answers)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, threads_per_worker=1, **loopback) as local, Client(local) as client:

        def on_workers(count):
            local.scale(count)
            client.wait_for_workers(count)
            client.run(warm_up_both)
            return {"executor": client}

        compare("worker", on_workers, chosen, answers)


if __name__ == "__main__":
    main()
