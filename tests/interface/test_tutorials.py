import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from symtask.api import options

TUTORIALS = Path(__file__).parents[2] / "docs" / "tutorials"


@pytest.fixture
def follow(command, monkeypatch):
    """Runs a page's Python and commands in order, with less effort, and gives the page's variables."""
    monkeypatch.setattr(options, "USUAL_EFFORT", 0.04)

    def run(name):
        scope = {}
        for language, code in re.findall(
            "```(python|sh)\n(.*?)```", (TUTORIALS / name).read_text("utf-8"), re.S
        ):
            if language == "python":
                exec(code, scope)
            for line in code.splitlines() if language == "sh" else ():
                assert command("", *shlex.split(line)[1:]).status == 0, line
        plt.close("all")
        return scope

    return run


@pytest.mark.filterwarnings("ignore::symtask.SymtaskWarning")
def test_a_grouped_study(follow):
    page = follow("grouped-study.md")
    assert page["law"].constants["k"][:8].tolist() == pytest.approx(page["rates"], rel=0.1)
    assert page["patient"].predict({"time": [6]}) == pytest.approx(13 * 2.718**-1.8, rel=0.1)


def test_several_outputs(follow):
    errors = follow("several-outputs.md")["result"].test_errors
    assert errors.loc["flow", "rmse"] < 0.03 < errors.loc["flow", "linear_rmse"]


def test_a_classifier(follow):
    page = follow("classifier.md")
    assert page["model"].predict(page["new_parts"]).tolist() == ["intact", "cracked"]
