"""The compile cache that processes and installs share."""

import os
import shutil
import time
from pathlib import Path

import pytest
from searches import python, table

import symtask
from symtask import kernel_cache
from symtask.jit import once
from symtask.kernel_cache import Entry

ANNOUNCEMENT = "is compiling its kernels"
# One small kernel stands in for them all. It says whether 1/x is safe from 1 to 2, and from -1 to 2.
SMALL_KERNEL = """
import numpy as np
from symtask.expressions.intervals import enclose
from symtask.expressions.parser import parse
from symtask.expressions.postfix import encode
code = encode(parse("1/x", ["x"]), ["x"])
print(*(enclose(code, np.array([[low, 2.0]]), np.empty((len(code), 3))) for low in (1, -1)))
"""


def small_kernel(**environment):
    return python("-c", SMALL_KERNEL, environment={name: str(value) for name, value in environment.items()})


def compiles(process):
    out, err = process.communicate(timeout=300)
    assert out == "True False\n", err
    return ANNOUNCEMENT in err


def test_two_first_runs_at_once_leave_a_good_cache(tmp_path):
    racers = [small_kernel(NUMBA_CACHE_DIR=tmp_path) for _ in range(2)]
    assert any([compiles(racer) for racer in racers])  # noqa: C419 - both must be checked
    assert not compiles(small_kernel(NUMBA_CACHE_DIR=tmp_path))
    assert len(list(tmp_path.rglob("*enclose*"))) == 1


def test_an_install_is_never_written_to_and_needs_no_cache(tmp_path):
    install, home = tmp_path / "install", tmp_path / "home"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(symtask.__file__).parent, install / "symtask", ignore=ignored)
    files = set(install.rglob("*"))
    home.write_text("A file, so that not even root can make a folder in it.")
    homeless = {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": ""}
    process = small_kernel(PYTHONPATH=install, PYTHONDONTWRITEBYTECODE=1, **homeless)
    out, err = process.communicate(timeout=300)
    assert out == "True False\n" and "Set NUMBA_CACHE_DIR" in err
    assert set(install.rglob("*")) == files


def test_damaged_machine_code_is_compiled_again(tmp_path):
    assert compiles(small_kernel(NUMBA_CACHE_DIR=tmp_path))
    [file] = tmp_path.rglob("*enclose*")
    content = file.read_bytes()
    file.write_bytes(content[:1000] + bytes(2000) + content[3000:])
    assert [compiles(small_kernel(NUMBA_CACHE_DIR=tmp_path)) for _ in "12"] == [True, False]


def test_a_full_disk_is_bypassed(tmp_path):
    pytest.importorskip("resource")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    environment = {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
    out, err = python("-c", limit + SMALL_KERNEL, environment=environment).communicate(timeout=300)
    assert out == "True False\n" and "Set NUMBA_CACHE_DIR" in err
    assert not list(tmp_path.rglob("*.kernel"))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_cache, "_folder", lambda: tmp_path / f"symtask-{'0' * 16}")
    return kernel_cache._folder()


def test_no_damage_goes_unnoticed(folder):
    entry, content = Entry("symtask.jit", "test"), b"machine code"
    assert entry.write(content) and entry.read() == content
    whole = entry.path.read_bytes()
    for at, byte in enumerate(whole):
        entry.path.write_bytes(whole[:at])
        assert not entry.read()
        entry.path.write_bytes(whole[:at] + bytes([byte ^ 1]) + whole[at + 1 :])
        assert entry.read() in (b"", content)
    entry.path.unlink()
    entry.path.mkdir()
    assert not entry.read() and not entry.write(content) and list(folder.iterdir()) == [entry.path]


def test_the_warm_up_runs_once_and_only_if_it_can_be_kept(folder):
    calls = []
    folder.write_text("A file in the folder's place.")
    once("symtask.jit", lambda: calls.append("in vain"))
    folder.unlink()
    for _ in "12":
        once("symtask.jit", lambda: calls.append("kept"))
    assert calls == ["kept"]


def test_other_processor_features_get_another_folder(monkeypatch):
    ours = kernel_cache._folder.__wrapped__()
    monkeypatch.setattr("numba.core.codegen.get_host_cpu_features", lambda: "-avx2")
    assert kernel_cache._folder.__wrapped__() != ours


def test_only_our_own_idle_builds_are_pruned(folder, tmp_path):
    entry, rare = Entry("symtask.jit", "test"), Entry("symtask.jit", "rare")
    idle, shared, in_use = (tmp_path / f"symtask-{digit * 16}" for digit in "123")
    going = [folder / "jit.test-old.kernel", idle / "a.kernel", shared / "a.kernel"]
    staying = [rare.path, in_use / "a.kernel", shared / "notes.txt", tmp_path / "symtask-work" / "a.kernel"]
    staying += [tmp_path / ("4" * 16) / "a.nbi", recent := folder / "jit.test-recent.kernel"]
    for file in going + staying:
        file.parent.mkdir(exist_ok=True)
        file.touch()
    for path in set(tmp_path.rglob("*")) - {in_use, recent}:
        os.utime(path, (time.time() - 31 * 86400,) * 2)
    entry.write(b"new")
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == {entry.path, *staying}
    assert not idle.exists()


def test_reading_counts_as_use(folder):
    entry = Entry("symtask.jit", "test")
    entry.write(b"code")
    for path in (entry.path, folder):
        os.utime(path, (0, 0))
    entry.read()
    assert not kernel_cache._is_idle(entry.path) and not kernel_cache._is_idle(folder)


def test_a_disabled_compiler_gets_one_sentence(tmp_path):
    table().to_csv(tmp_path / "rows.csv", index=False)
    command = ["-m", "symtask", "fit", tmp_path / "rows.csv", "-t", "y", "-q"]
    process = python(*command, environment={"NUMBA_DISABLE_JIT": "1"})
    [line] = process.communicate(timeout=300)[1].splitlines()
    assert "NUMBA_DISABLE_JIT" in line and process.returncode == 2
