"""Runs a benchmark's trials, each on one core, and keeps their results so that a stopped run can go on."""

import argparse
import multiprocessing
import os
import pickle
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.harness.common import processor, warm_up


def arguments(description, data=None, seeds=None):
    parser = argparse.ArgumentParser(description=description)
    if data:
        parser.add_argument("data", type=Path, help=data)
    if seeds:
        parser.add_argument("--seeds", type=int, default=seeds)
    parser.add_argument("--workers", type=int, default=1, help="trials to run at once")
    parser.add_argument("--keep", type=Path, help="folder for the results of trials, which are not run again")
    return parser


def _start_worker():
    warnings.simplefilter("ignore")
    warm_up()


def _attempt(function, key, folder):
    if folder is None:
        return function(*key)
    words = (part.stem if isinstance(part, Path) else str(part) for part in key)
    path = folder / f"{function.__name__} {' '.join(words).replace('/', '|')}.pickle"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(function(*key)))
    return pickle.loads(path.read_bytes())


def run_trials(function, keys, options):
    """function(*key) for each key, as a dictionary."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    print(f"{len(keys)} trials, {options.workers} at a time, on {processor()}", flush=True)
    with ProcessPoolExecutor(options.workers, multiprocessing.get_context("spawn"), _start_worker) as pool:
        futures = {key: pool.submit(_attempt, function, key, options.keep) for key in keys}
        return {key: future.result() for key, future in futures.items()}
