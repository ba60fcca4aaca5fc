"""Time and memory at a large size and at a fraction of it, each in a new process on one core."""

import resource
import threading
import time

import numpy as np

from benchmarks.harness.law_families import FAMILIES, draw_constants, draw_rows
from benchmarks.harness.runner import arguments, run_trials
from symtask import SymbolicRegressor


def groups(count, rng):
    table = draw_rows(FAMILIES[0], draw_constants(FAMILIES[0], count, rng), 12, rng, noise=0.03)
    return table[["group", "x"]], table["y"], {"group": "group"}


def rows(count, rng):
    X = rng.uniform(1, 3, (count, 20))
    return X, X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + rng.normal(0, 0.1, count), {"time_limit": 10}


def outputs(count, rng):
    X = rng.uniform(1, 3, (500, 5))
    return (
        X,
        np.exp(-X[:, :1] * X[:, 1:2] / 3) * rng.normal(0, 5, count)
        + X[:, rng.integers(5, size=count)]
        + rng.normal(0, 0.02, (500, count)),
        {},
    )


def columns(count, rng):
    X = rng.uniform(-1, 1, (1000, count))
    return X, X[:, 3] * X[:, 40] * X[:, 77] + rng.normal(0, 0.01, 1000), {}


SIZES = {groups: (10, 100, 1000), rows: (100_000, 1_000_000), outputs: (20, 200), columns: (100, 1000)}


def measure(make, count):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    X, y, options = make(count, np.random.default_rng(0))
    began = time.perf_counter()
    result = SymbolicRegressor(n_jobs=1, **options).fit(X, y).result_
    seconds, megabytes = (
        time.perf_counter() - began,
        (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024,
    )
    found = result.laws[0].form if result.laws else next(iter(result.values())).formula
    return f"{count:9,} {make.__name__:8} {seconds:6.1f} s {megabytes:6.0f} MB above idle   {found!s:.80}"


def steady(minutes):
    """The peak memory by the end of each minute of one long search of 12 noisy tasks."""
    before, peaks, stop = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, [], threading.Event()

    def watch():
        while not stop.wait(60):
            peaks.append(round((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024))

    threading.Thread(target=watch).start()
    X, y, _ = outputs(12, np.random.default_rng(0))
    SymbolicRegressor(n_jobs=1, time_limit=60 * minutes + 5).fit(X, y)
    stop.set()
    return f"MB above idle, by minute: {peaks}"


def main():
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", default=[make.__name__ for make in (*SIZES, steady)])
    options = parser.parse_args()
    for make, counts in SIZES.items():
        for count in counts if make.__name__ in options.only else ():
            print(*run_trials(measure, [(make, count)], options).values(), flush=True)
    if "steady" in options.only:
        print(*run_trials(steady, [(10,)], options).values())


if __name__ == "__main__":
    main()
