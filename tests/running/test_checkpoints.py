import hashlib
import json
import os
import pickle
import signal
import time
import zlib
from dataclasses import dataclass

import numpy as np
import pytest
from searches import formulas, python, table, tasks
from straight_lines import LineRun, StraightLines

from symtask import InputError, SymtaskWarning, Task, load, search
from symtask.algorithms.cooperative.scheduling.run import CooperativeRun
from symtask.algorithms.papers.dulava_methods import MFO
from symtask.algorithms.registry import ALGORITHMS
from symtask.cli.main import main
from symtask.expressions.text import Printer
from symtask.runtime import checkpoint as checkpoints
from symtask.runtime.checkpoint import FIRST_LINE
from symtask.runtime.snapshot import Snapshots

LINES = StraightLines(epochs=10)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "search.checkpoint"


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("one", {"loss": "abs(y - prediction)", "effort": 0.02}),
        ("targets", {"effort": 0.08}),
        ("shifts", {"effort": 0.05}),
        ("groups", {"effort": 0.08}),
        ("groups", {"form": "A*sin(f(a, b)); per_task(A)", "effort": 0.02}),
        ("classes", {"effort": 0.02}),
        ("one", {"constraints": "prediction >= -1", "guesses": ["0.9*sin(a*b)**2"], "effort": 0.02}),
        (
            "groups",
            {"constraints": "increasing(b)", "operators": "add, mul, f(x) = x*sin(x)", "effort": 0.02},
        ),
    ],
)
def test_storing_the_state_after_every_epoch_changes_nothing(kind, options, path, monkeypatch):
    unbroken = search(tasks(kind), **options)
    with monkeypatch.context() as patch:
        patch.setattr("symtask.runtime.loop._Budget.is_spent", lambda *_: True)
        patch.setattr(CooperativeRun, "finish", stop_with)
        breaks = 0
        while progress_after_one_epoch(tasks(kind), checkpoint=path, **options) < options["effort"]:
            breaks += 1
    assert breaks >= 3
    resumed = search(tasks(kind), checkpoint=path, **options)
    assert formulas(resumed) == formulas(unbroken) and str(resumed) == str(unbroken)


def stop_with(run):
    raise StopIteration(run.progress() if run.plan() else np.inf)


def progress_after_one_epoch(*arguments, **options):
    with pytest.raises(StopIteration) as stopped:
        search(*arguments, **options)
    return stopped.value.value


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_more_effort_on_other_threads_goes_on_as_one_longer_run(algorithm, path):
    effort = 0.04 if algorithm == "cooperative" else 0.2
    search(tasks("targets"), algorithm=algorithm, effort=effort / 3, n_jobs=1, checkpoint=path)
    longer = search(tasks("targets"), algorithm=algorithm, effort=effort, n_jobs=2, checkpoint=path)
    unbroken = search(tasks("targets"), algorithm=algorithm, effort=effort)
    assert formulas(longer) == formulas(unbroken) and longer.history.equals(unbroken.history)


def test_work_is_neither_done_again_nor_thrown_away(path, monkeypatch):
    merges, merge = [], LineRun.merge
    monkeypatch.setattr(LineRun, "merge", lambda run, outcomes: merges.append(merge(run, outcomes)))
    for effort, epochs in [(1, 10), (1, 10), (0.2, 10), (1.5, 15)]:
        assert len(search(tasks("one"), algorithm=LINES, effort=effort, checkpoint=path).history) == epochs
        assert len(merges) == epochs


def wait_for_a_new(path, process):
    before = path.exists() and path.read_bytes()
    while (path.exists() and path.read_bytes()) == before:
        assert process.poll() is None, process.communicate()
        time.sleep(0.01)


def test_the_same_command_goes_on_after_kill_and_after_terminate(path, tmp_path):
    table()[["a", "b", "g", "y"]].to_csv(tmp_path / "rows.csv", index=False)
    command = ["fit", tmp_path / "rows.csv", "-t", "y", "-g", "g", "--effort", "0.15", "--n-jobs", "1", "-q"]
    often = "import symtask.runtime.checkpoint as c; c.LEAST_SECONDS_BETWEEN_SAVES = 0.05"
    often += "; c.MOST_SAVING_SHARE = 0.5"
    script = f"{often}; from symtask.cli.main import main; main()"
    saving = ["--checkpoint", path, "-o", tmp_path / "resumed.json"]

    def start(hash_seed):
        return python("-c", script, *command, *saving, environment={"PYTHONHASHSEED": hash_seed})

    with start("1") as process:
        for _ in range(3):
            wait_for_a_new(path, process)
        process.kill()
    assert process.returncode == -signal.SIGKILL and not (tmp_path / "resumed.json").exists()
    with start("2") as process:
        wait_for_a_new(path, process)
        process.terminate()
        assert "interrupted" in process.communicate()[1]
    assert process.returncode == 0 and len(load(tmp_path / "resumed.json")) == 4
    for more in (saving, ["-o", tmp_path / "unbroken.json"]):
        with pytest.raises(SystemExit, match="0"):
            main([*map(str, command + more)])
    assert formulas(load(tmp_path / "resumed.json")) == formulas(load(tmp_path / "unbroken.json"))


def test_a_drawn_seed_is_kept(path):
    first, again = (
        search(tasks("one"), algorithm=LINES, random_state=None, holdout="random", checkpoint=path)
        for _ in "12"
    )
    assert first.settings["random_state"] == again.settings["random_state"]


@pytest.mark.parametrize("kind", ["targets", "shifts", "groups"])
def test_the_rows_are_not_stored(kind, path, tmp_path):
    search(tasks(kind, 40_000), effort=0.001, checkpoint=path, loss="squared")
    search(tasks(kind, 160_000), effort=0.001, checkpoint=tmp_path / "larger", loss="squared")
    assert (tmp_path / "larger").stat().st_size < path.stat().st_size + 120_000  # a byte for each new row


def assert_refused(path, cause, given=None, **options):
    before = path.read_bytes()
    with pytest.raises(InputError, match=cause):
        search(given or tasks("one"), **{"algorithm": LINES, "checkpoint": path} | options)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("random_state", 1),
        ("operators", "add mul"),
        ("max_size", 9),
        ("share", "none"),
        ("loss", "huber"),
        ("form", "k*a"),
        ("holdout", "last"),
        ("algorithm", StraightLines(epochs=11)),
        ("algorithm", MFO()),
    ],
)
def test_other_options_are_refused(name, value, path):
    search(tasks("one"), algorithm=LINES, checkpoint=path)
    assert_refused(path, f"another value of {name};", **{name: value})


def test_other_data_are_refused(path):
    search(tasks("one"), algorithm=LINES, checkpoint=path)
    data = table()
    X, one_cell = data[["a", "b"]], np.arange(len(data)) == 7
    for task in [
        Task("z", X, data.z + 1e-9 * one_cell),
        Task("z", X.assign(b=X.b + 1e-9 * one_cell), data.z),
        Task("z", X.rename(columns={"b": "c"}), data.z),
        Task("z", X, data.z, sample_weight=1 + one_cell),
        Task("z", X[:-1], data.z[:-1]),
    ]:
        assert_refused(path, "other data in 'z'", [task])
    assert_refused(path, r"other tasks \('z'\)", tasks("targets"))


def test_other_files_are_refused(path, monkeypatch):
    search(tasks("one"), algorithm=LINES, checkpoint=path)
    whole = path.read_bytes()
    for content, cause in [
        (b"a,b\n1,2\n", "other kind of file"),
        (whole[:-1], "cut short"),
        (whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:], "damaged"),
        (sealed(b"[]", b""), "damaged"),
    ]:
        path.write_bytes(content)
        assert_refused(path, cause)
    path.write_bytes(whole)
    monkeypatch.setattr(checkpoints, "build", lambda: "newer")
    assert_refused(path, "another build of symtask")


def sealed(header, state):
    rest = header + b"\n" + zlib.compress(state)
    return FIRST_LINE + hashlib.sha256(rest).hexdigest().encode() + b"\n" + rest


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("os", "mkdir"),
        ("pathlib", "Path"),
        ("builtins", "eval"),
        ("builtins", "getattr"),
        ("numpy", "load"),
        ("functools", "partial"),
        ("symtask.algorithms.registry", "algorithm_named"),
        ("symtask.expressions.evaluator", "thread_scratch"),
        ("symtask.expressions.text", "Printer"),
        ("symtask.data.files.disk", "write_bytes"),
        ("symtask.runtime.snapshot", "importlib"),
        ("symtask.algorithms.registry", "pkgutil"),
        ("symtask.algorithms.registry", "pkgutil.resolve_name"),
        ("symtask.algorithms.papers.run", "replace"),
        ("straight_lines", "fit_line"),
    ],
)
def test_a_checkpoint_can_name_only_what_a_search_holds(module, name, path, tmp_path):
    search(tasks("one"), algorithm=LINES, checkpoint=path)
    call = f"\x80\x04c{module}\n{name}\n(V{tmp_path / 'made'}\ntR.".encode("latin-1")
    path.write_bytes(sealed(path.read_bytes().split(b"\n")[2], call))
    assert_refused(path, f"{module}.{name} is no part of a search")
    assert not (tmp_path / "made").exists()


def test_a_state_that_could_not_be_read_back_is_refused_at_the_start(path):
    @dataclass
    class Local(StraightLines):
        pass

    with pytest.raises(InputError, match="cannot be kept in a checkpoint"):
        search(tasks("one"), algorithm=Local(), checkpoint=path)


def test_a_state_that_turns_unstorable_costs_neither_the_search_nor_the_old_checkpoint(path, monkeypatch):
    search(tasks("one"), algorithm=LINES, checkpoint=path)
    before, merge = path.read_bytes(), LineRun.merge
    monkeypatch.setattr(
        LineRun, "merge", lambda run, done: merge(run, done) or setattr(run, "odd", Printer())
    )
    with pytest.warns(SymtaskWarning, match="Printer is no part of a search.*goes on"):
        assert len(search(tasks("one"), algorithm=LINES, effort=2, checkpoint=path).history) == 20
    assert path.read_bytes() == before


def test_arrays_keep_their_type_and_order_and_stay_apart():
    nested = np.dtype([("flag", "?"), ("inner", [("op", "u1"), ("value", "f8")], (3,))], align=True)
    records = np.zeros(4, nested)
    records["inner"]["value"] = np.arange(12).reshape(4, 3)
    large, snapshots = np.zeros(1000), Snapshots([], ())
    shared = snapshots.share([large])
    given = [records, records[::2], np.arange(6.0).reshape(2, 3).T, np.zeros((0, 3)), np.array(2.5), large]
    *arrays, twin, same, scalar = snapshots.read(
        snapshots.write([*given, large.copy(), large, np.float32(0.1)]), shared
    )
    for array, original in zip(arrays, given, strict=True):
        assert np.array_equal(array, original) and array.dtype == original.dtype and array.flags.writeable
    assert arrays[0].dtype.isalignedstruct and arrays[2].flags.f_contiguous
    assert same is arrays[-1] and not np.shares_memory(twin, same) and repr(scalar) == repr(np.float32(0.1))
    with pytest.raises(pickle.PicklingError):
        snapshots.write(np.array([json], object))


def test_a_full_disk_costs_neither_the_search_nor_the_old_checkpoint(path, monkeypatch):
    def no_space(_):
        raise OSError(28, "No space left on device")

    search(tasks("one"), algorithm=LINES, checkpoint=path)
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.warns(SymtaskWarning, match="no space left.*goes on") as notes:
        assert len(search(tasks("one"), algorithm=LINES, effort=2, checkpoint=path).history) == 20
    assert len(notes) == 1 and path.read_bytes() == before and list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent/search", "folder does not exist"), (".", "is a folder"), (True, "a file's name")],
)
def test_a_bad_path_is_refused_before_the_search(name, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(StraightLines, "start", None)
    with pytest.raises(InputError, match=cause):
        search(tasks("one"), algorithm=LINES, checkpoint=name)


@pytest.mark.parametrize(("name", "cause"), [("rows.csv", "also an input"), ("./model", "the same file")])
def test_the_command_keeps_its_files_apart(name, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table().to_csv("rows.csv", index=False)
    with pytest.raises(SystemExit, match="2"):
        main(["fit", "rows.csv", "-t", "y", "-o", "model", "--checkpoint", name])
    assert cause in capsys.readouterr().err and os.listdir() == ["rows.csv"]
