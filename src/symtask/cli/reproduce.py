"""`symtask reproduce`."""

import signal
from pathlib import Path
from typing import Annotated
lazy import multiprocessing
lazy from concurrent.futures import ProcessPoolExecutor

import typer
lazy from rich.console import Console
lazy from rich.progress import Progress

from symtask.cli.flags import Scheduler
lazy from symtask.api.options import checked
lazy from symtask.studies import reproduce as studies


def reproduce(
    paper: Annotated[str, typer.Argument(help="dulava or kattan.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new or empty folder. The default is PAPER-study.")
    ] = None,
    data: Annotated[Path | None, typer.Option(help="The folder of Kattan's five UCI tables.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Two short runs, as a check.")] = False,
    n_jobs: Annotated[
        int | None, typer.Option(help="Processes to use. The default is one for each core.")
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Repeat a paper's experiments and test its claims."""
    folder = output or Path(f"{paper}-quick" if quick else f"{paper}-study")
    workers = checked({"n_jobs": 1 if quick and n_jobs is None else n_jobs}).threads
    # Processes, because the runs are timed and threads would wait for each other's Python. They start
    # only when given work, and leave Ctrl-C to this one.
    pool = ProcessPoolExecutor(
        workers, multiprocessing.get_context("spawn"), signal.signal, (signal.SIGINT, signal.SIG_IGN)
    )
    console = Console(stderr=True)
    try:
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            bar = progress.add_task("Running the experiments", total=1.0)
            report = studies.reproduce(
                paper,
                folder,
                data=data,
                quick=quick,
                executor=scheduler if scheduler is not None else pool if workers > 1 else None,
                show_progress=lambda share: progress.update(bar, completed=share),
            )
    finally:
        pool.shutdown(cancel_futures=True)
    print(f"{report.tally()}\nWrote {folder / 'summary.md'}, with its tables and figures.")
