"""`symtask demo`."""

from pathlib import Path
from typing import Annotated

import typer
lazy import numpy as np
lazy import pandas as pd

from symtask.api.options import Options
from symtask.cli.flags import with_flags
lazy from symtask.api.search import search
lazy from symtask.data.files.disk import write_bytes
lazy from symtask.data.tasks.task import Task
lazy from symtask.errors import InputError

# Each enzyme's top rate, and the substrate concentration at half that rate.
ENZYMES = {"wild type": (120, 2), "mutant A": (80, 5), "mutant B": (150, 9), "mutant C": (45, 1)}
NOISE = 0.5


def simulated_study() -> pd.DataFrame:
    substrate, random = np.geomspace(0.2, 50, 30).round(2), np.random.default_rng(1)
    curves = []
    for enzyme, (top, half) in ENZYMES.items():
        rate = top * substrate / (half + substrate) + random.normal(0, NOISE, len(substrate))
        curves.append(pd.DataFrame({"enzyme": enzyme, "substrate": substrate, "rate": rate.round(2)}))
    return pd.concat(curves, ignore_index=True)


@with_flags(options=Options)
def demo(
    *,
    data: Annotated[Path | None, typer.Option(help="Also write the study to this new CSV file.")] = None,
    options: Options,
) -> None:
    """Find formulas for a small simulated study."""
    study = simulated_study()
    if data:
        content = study.to_csv(index=False).encode()
        if data.is_file() and data.read_bytes() != content:
            raise InputError(f"{str(data)!r} already exists; give the demo's data a new name.")
        write_bytes(data, content)
    print(f"A simulated study of {len(ENZYMES)} enzymes: these laws, plus noise of size {NOISE}.\n")
    for enzyme, (top, half) in ENZYMES.items():
        print(f"{enzyme:9}  rate = {top}*substrate/(substrate + {half})")
    print("\nsymtask sees only the table, and finds:\n", flush=True)
    options.verbose = True
    print(
        search(Task("rate", study[["enzyme", "substrate"]], study["rate"], group="enzyme"), **vars(options))
    )
    print("\nOn your own table: symtask fit study.csv --target rate --group enzyme -o model.json")
