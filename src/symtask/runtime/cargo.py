"""What runs on a Dask worker.

Dask imports this module in its event loop, where loading or compiling kernels would make a healthy worker
look stalled. So the rest of symtask is imported only inside a task.
"""

import pickle
import threading
from typing import Any

from distributed import WorkerPlugin, get_worker

from symtask.errors import InputError

_unpacking = threading.Lock()


class Cargo(WorkerPlugin):
    """The scheduler hands a plugin to each worker once, late ones too, and no worker's death loses it."""

    def __init__(self, packed: bytes, build: str) -> None:
        self.packed, self.build = packed, build
        self.contents: Any = None
        self.snapshots: Any = None


def _unpacked(name: str) -> Cargo:
    from symtask.runtime.snapshot import build

    worker = get_worker()
    cargo = worker.plugins[name]
    assert isinstance(cargo, Cargo)
    if cargo.build != build():
        raise InputError(f"The worker {worker.address} has another build of symtask; install this one on it.")
    with _unpacking:
        if cargo.packed:
            cargo.contents, cargo.packed = pickle.loads(cargo.packed), b""
    return cargo


def run_jobs(jobs: bytes, name: str) -> bytes:
    """The cargo is the datasets."""
    from symtask.runtime.snapshot import Snapshots

    cargo = _unpacked(name)
    snapshots = cargo.snapshots = cargo.snapshots or Snapshots(cargo.contents)
    return bytes(snapshots.write([job(cargo.contents) for job in snapshots.read(jobs)]))


def call(argument: Any, name: str) -> Any:
    """The cargo is a function."""
    return _unpacked(name).contents(argument)
