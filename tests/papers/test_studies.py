import re

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from symtask import InputError
from symtask.cli.main import app
from symtask.studies.claims import BELOW_ONE, NEAR_ONE, Claim, judged
from symtask.studies.dulava import claims as dulava_claims
from symtask.studies.dulava.experiments import compiled, relative
from symtask.studies.kattan.problems import split
from symtask.studies.kattan.tables import FILES, read_tables
from symtask.studies.reproduce import reproduce


@pytest.fixture
def data(tmp_path):
    """Simulated stand-ins with the shapes of the UCI tables."""
    generator, folder = np.random.default_rng(0), tmp_path / "data"
    folder.mkdir()
    for name, (file, inputs) in FILES.items():
        cells = generator.choice(["x", "o", "b"] if name == "Tic-Tac-Toe" else [1, 2, 5], (40, inputs))
        table = pd.DataFrame(cells).add_prefix("input")
        table.assign(label=np.where(cells[:, 0] == cells[0, 0], "yes", "no")).to_csv(
            folder / file, index=False
        )
    return folder


def check_folder(folder, figures):
    summary = (folder / "summary.md").read_text(encoding="utf-8")
    assert re.findall(r"\((\w+)\.png\)", summary) == figures
    assert all((folder / f"{name}.png").read_bytes().startswith(b"\x89PNG") for name in figures)
    claims = pd.read_csv(folder / "claims.csv")
    assert all(claim in summary for claim in claims.claim)
    assert set(claims.verdict) == {"inconclusive"}  # two runs decide nothing
    return summary, claims


@pytest.mark.parametrize(
    ("ratio", "runs", "holds", "verdict"),
    [
        (0.7, 40, BELOW_ONE, "reproduced"),
        (1.4, 40, BELOW_ONE, "not reproduced"),
        (1.0, 40, BELOW_ONE, "inconclusive"),
        (0.7, 5, BELOW_ONE, "inconclusive"),
        (1.0, 40, NEAR_ONE, "reproduced"),
        (0.6, 40, NEAR_ONE, "not reproduced"),
    ],
)
def test_verdicts_follow_the_interval(ratio, runs, holds, verdict):
    errors = np.random.default_rng(0).uniform(1, 2, runs)
    pairs = np.column_stack([ratio * errors, errors[::-1]])
    [row] = judged(
        [Claim("1", "a claim", "ratio", holds, pairs, lambda means: means[0] / means[1])]
    ).itertuples()
    assert (row.ours, row.verdict) == (pytest.approx(ratio), verdict)
    assert (row.low < ratio < row.high) == (runs == 40)


def test_comparison_claims_read_the_right_method_and_task():
    errors = np.ones((10, 5, 4, 3))
    errors[:, dulava_claims.MFO_IN_ALL] = 0.5
    errors[:, dulava_claims.MFO_IN_ALL, 2, 1] = 1.5  # Keijzer-2
    verdicts = judged(dulava_claims.comparison_claims(errors)).groupby("section").verdict.last()
    assert verdicts["8.2.1":].tolist() == ["reproduced"] * 2 + ["not reproduced"] + ["reproduced"] * 2


def test_relative_errors_give_each_assignment_the_same_say():
    errors = np.array([[[1.0, 1.0], [300.0, 100.0]], [[3.0, 3.0], [100.0, 300.0]]])
    assert relative(errors, multitask=True) == pytest.approx([0.75, 1.25])
    errors[:, 0, 1] = 0.03, 0.01
    assert relative(errors, multitask=False) == pytest.approx([1, 1])


def test_the_compiled_curve_advances_one_task_at_a_time():
    curve = compiled(np.array([[9.0, 6.0], [6.0, 3.0], [3.0, 0.0]]))
    np.testing.assert_array_equal(curve, [np.nan, np.nan, 6, 5, 4, 3])


def test_splits_are_disjoint_and_of_the_papers_sizes(data):
    parts = split("F4", {}, 0)
    assert [part.rows for part in parts] == [50, 50, 200, 100]
    assert len(np.unique(np.concatenate([part.target for part in parts[:3]]))) == 300
    assert not np.isin(parts.seen.target, parts.testing.target).any()
    assert [part.rows for part in split("Blood", read_tables(data), 0)] == [16, 10, 14, 26]


def test_squares_become_numbers(data):
    marks = pd.read_csv(data / "tic_tac_toe.csv").iloc[:, :-1].to_numpy().T
    assert np.array_equal(read_tables(data)["Tic-Tac-Toe"].columns, 1 * (marks == "x") - (marks == "o"))


@pytest.mark.parametrize(
    ("file", "spoil", "message"),
    [
        ("fertility.csv", lambda table: table.reset_index(), "fertility.csv: Expected 9 inputs"),
        ("fertility.csv", lambda table: table.assign(label=table.input1), "two classes, not 3"),
        ("fertility.csv", lambda table: table.assign(input2=table.label), "'input2' must hold numbers"),
        ("tic_tac_toe.csv", lambda table: table.replace("b", "blank"), "x, o or b, not 'blank'"),
    ],
)
def test_a_wrong_table_is_named_before_anything_is_written(data, tmp_path, file, spoil, message):
    spoil(pd.read_csv(data / file)).to_csv(data / file, index=False)
    with pytest.raises(InputError, match=message):
        reproduce("kattan", tmp_path / "out", data=data, quick=True)
    assert not (tmp_path / "out").exists()


def test_a_folder_in_use_is_left_alone(data):
    with pytest.raises(InputError, match="it is not empty"):
        reproduce("kattan", data, quick=True)


def test_dulavas_quick_study(tmp_path):
    shares = []
    reproduce("dulava", tmp_path, quick=True, show_progress=shares.append)
    _, claims = check_folder(tmp_path, ["bloat", "tuning", "auxiliary", "concurrent"])
    assert np.isfinite(claims.ours).all()
    assert shares[-1] == 1
    tuning = pd.read_csv(tmp_path / "tuning.csv").query("nodes == nodes.max()")
    assert tuning.groupby("stage").relative_error.mean().tolist() == pytest.approx([1] * 4)
    errors = pd.read_csv(tmp_path / "errors.csv")
    assert (errors["MFO (8.2)"] <= errors["MFO (8.1)"]).all()
    assert errors["default search"].notna().all()


def test_kattans_quick_study(data, tmp_path):
    reproduce("kattan", tmp_path / "out", data=data, quick=True)
    summary, claims = check_folder(tmp_path / "out", ["tree_sizes", "pm"])
    assert claims.set.unique().tolist() == ["regression", "classification", "mixed"]
    assert "Left out" not in summary
    errors = pd.read_csv(tmp_path / "out" / "errors.csv").set_index(["set", "task", "method"])["mean"]
    assert errors["regression", "F4", "default search"] < 1e-9
    assert errors["mixed", "F1", "standard GP"] == errors["regression", "F1", "standard GP"]
    assert np.isnan(errors["mixed", "F1", "default search"]) == ("refused the mixed set" in summary)


def test_the_command_without_data_says_what_it_left_out(tmp_path):
    outcome = CliRunner().invoke(
        app, ["reproduce", "kattan", "--quick", "--n-jobs", "2", "-o", str(tmp_path)]
    )
    assert outcome.exit_code == 0, outcome.output
    summary, claims = check_folder(tmp_path, ["tree_sizes", "pm"])
    assert "Left out: the classification and the mixed set" in summary
    assert set(claims.set) == {"regression"}
