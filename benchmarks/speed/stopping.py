"""How long a search takes to return after Ctrl-C, and what its checkpoint costs.

python -m benchmarks.speed.stopping
"""

import signal
import tempfile
import threading
import time
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.harness.common import processor, warm_up
from symtask import Task, search
from symtask.runtime.checkpoint import Checkpoint

SECONDS_OF_SEARCH = 1.5


def problem(rows, targets=1, groups=0):
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 3, (rows, 5))
    X[:, 4] = np.arange(rows) % groups if groups else X[:, 4]
    wave = np.sin(X[:, 0] * X[:, 1]) * (1 + X[:, 4] / X[:, 4].max())
    noise = rng.normal(0, 0.1, (targets, rows))
    group = 4 if groups else None
    return [Task(f"y{k}", X, wave + X[:, 2] ** (k / 50) + noise[k], group=group) for k in range(targets)]


def interrupted(tasks, path):
    """The seconds from the signal to the result, and for the last save, which they include."""
    moments, save = {}, Checkpoint.save

    def interrupt():
        moments["signal"] = time.perf_counter()
        signal.raise_signal(signal.SIGINT)

    def timed_save(checkpoint, run):
        save(checkpoint, run)
        if not moments:
            threading.Timer(SECONDS_OF_SEARCH, interrupt).start()
        moments["saving"] = checkpoint.seconds_to_save

    with patch.object(Checkpoint, "save", timed_save), warnings.catch_warnings(action="ignore"):
        search(tasks, effort=1000, checkpoint=path)
    return time.perf_counter() - moments["signal"], moments["saving"]


def main():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    warm_up()
    search(problem(100, groups=4), effort=0.01)
    print(f"{processor()}\n\n| Problem | Return after Ctrl-C, s | Of which saving, s | Checkpoint, MB |")
    print("| --- " * 4 + "|")
    for name, shape in {
        "1 task of 2,000 rows": {"rows": 2000},
        "12 targets of 2,000 rows": {"rows": 2000, "targets": 12},
        "20 groups of 20 rows": {"rows": 400, "groups": 20},
        "1,000 groups of 20 rows": {"rows": 20_000, "groups": 1000},
        "1 task of 1,000,000 rows": {"rows": 1_000_000},
    }.items():
        with tempfile.TemporaryDirectory() as folder:
            delay, saving = interrupted(problem(**shape), path := Path(folder, "checkpoint"))
            print(f"| {name} | {delay:.2f} | {saving:.2f} | {path.stat().st_size / 1e6:.1f} |", flush=True)


if __name__ == "__main__":
    main()
