from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from symtask.algorithms.registry import ALGORITHMS
from symtask.cli.main import main


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def symtask(command, monkeypatch):
    """The command, with straight lines in place of the default search."""
    monkeypatch.setitem(ALGORITHMS, "cooperative", "straight_lines:StraightLines")
    return command


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Runs the command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(command, *more):
        with pytest.raises(SystemExit) as end:
            main([*command.split(), *more])
        return Finished(end.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def study():
    """conc = 2*dose + 3*time for subject 007, and 10 more for subject Zoë."""
    dose = np.array([1200, 2500, 900, 3100, 1800] * 2)
    time = np.array([0.25, -1.5, 2.125, 4, 7.5, 1.75, 3, -0.5, 6.25, 8])
    subject = np.repeat(["007", "Zoë"], 5)
    conc = 2 * dose + 3 * time + 10 * (subject == "Zoë")
    return pd.DataFrame({"subject": subject, "dose": dose, "time": time, "conc": conc})
