"""Small searches of each kind, for tests and for the processes that they start."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import symtask
from symtask import Task

# Another process must find the same symtask, and these tests' modules.
PATHS = [Path(symtask.__file__).parents[1], Path(__file__).parent, Path(__file__).parents[1]]
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, PATHS))}


def table(rows=120):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"a": rng.uniform(0, 3, rows), "b": rng.uniform(1, 2, rows), "g": np.arange(rows) % 4}
    )
    wave = np.sin(frame.a * frame.b)
    return frame.assign(
        y=(frame.g + 1) * wave + rng.normal(0, 0.1, rows), z=wave**2 + rng.normal(0, 0.1, rows)
    )


def tasks(kind, rows=120):
    data = table(rows)
    X = data[["a", "b"]]
    return {
        "one": [Task("z", X, data.z)],
        "targets": [Task("z", X, data.z), Task("w", X, data.y / (data.g + 1) + X.b)],
        "shifts": [Task(f"z{k}", X, (data.z + k * X.b).rename(f"z{k}")) for k in range(5)],
        "groups": [Task("y", data[["a", "b", "g"]], data.y, group="g")],
        "classes": [Task("level", X, pd.cut(data.z, 3, labels=list("pqr")), kind="classification")],
    }[kind]


def formulas(result):
    return {name: [model.chosen, *map(str, model.front)] for name, model in result.items()}


def python(*arguments, environment=None):
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=ENVIRONMENT | (environment or {}),
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
