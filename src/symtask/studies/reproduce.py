"""From a paper's name to a folder of results."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from symtask.api.options import checked
from symtask.checks import choice
from symtask.errors import InputError
from symtask.studies.dulava import experiments as dulava_experiments
from symtask.studies.dulava import study as dulava
from symtask.studies.kattan import experiments as kattan_experiments
from symtask.studies.kattan import study as kattan
from symtask.studies.kattan.tables import read_tables
from symtask.studies.report import Report
from symtask.studies.trials import Mapper
lazy from symtask.runtime.cluster import connected, map_on

PAPERS = ("dulava", "kattan")


def _make_empty_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        fault = "it is not empty" if any(folder.iterdir()) else ""
        fault = fault or ("" if os.access(folder, os.W_OK) else "it is read-only")
    except OSError as error:
        fault = (error.strerror or str(error)).lower()
    if fault:
        raise InputError(f"Cannot write the study to the folder {str(folder)!r}: {fault}.")


@contextmanager
def _mapper(executor: Any) -> Iterator[Mapper]:
    if executor is None or isinstance(executor, Executor):
        yield executor.map if executor else map
        return
    checked({"executor": executor})

    with connected(executor) as client:
        yield partial(map_on, client)


def reproduce(
    paper: str,
    folder: Path,
    *,
    data: Path | None = None,
    quick: bool = False,
    executor: Any = None,
    show_progress: Callable[[float], None] = lambda share: None,
) -> Report:
    """Run a paper's experiments, and write the report to a new or empty folder.

    `data` is the folder of Kattan's five tables. `executor` is one of `concurrent.futures`, a Dask client
    or its scheduler's address; with none, every run is on this thread.
    """
    if choice("paper", paper, PAPERS) == "dulava" and data is not None:
        raise InputError("Dulava's study makes its own data; only Kattan's reads tables.")
    tables = {} if data is None else read_tables(data)
    with _mapper(executor) as each:
        _make_empty_folder(folder)
        done = 0

        def mapper(run: Callable[[int], Any], seeds: Iterable[int]) -> Iterator[Any]:
            nonlocal done
            for outcome in each(run, seeds):
                done += 1
                show_progress(done / calls)
                yield outcome

        if paper == "dulava":
            thesis_scale = dulava_experiments.QUICK if quick else dulava_experiments.FULL
            calls = dulava.calls(thesis_scale)
            report = dulava.reported(dulava.measure(thesis_scale, mapper))
        else:
            scale = kattan_experiments.QUICK if quick else kattan_experiments.FULL
            calls = kattan.calls(scale, tables)
            report = kattan.reported(kattan.measure(scale, tables, mapper), tables)
    report.write(folder)
    return report
