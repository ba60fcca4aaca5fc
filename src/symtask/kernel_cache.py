"""Compiled kernels on disk. A file is never stale, and one that cannot be used is compiled again.

Numba's cache watches only a kernel's own source file, runs damaged machine code, and raises on a full disk.
"""

import functools
import gzip
import hashlib
import os
import pickle
import re
import secrets
import sys
import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from llvmlite import binding
from numba.core import caching, codegen, compiler, serialize

PREFIX, SUFFIX = "symtask-", ".kernel"
LONGEST_IDLE_SECONDS = 30 * 24 * 3600

_ROOT = Path(__file__).parent
_IMPORT = re.compile(r"^from (symtask[\w.]*) import", re.MULTILINE)


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


@functools.cache
def _source(module: str) -> str:
    path = _ROOT.joinpath(*module.split(".")[1:]).with_suffix(".py")
    if not path.is_file():
        raise ImportError(f"Kernel code must import names from a module, not from the package {module}.")
    return path.read_text(encoding="utf-8")


@functools.cache
def _reached_from(module: str) -> frozenset[str]:
    return frozenset({module}).union(*map(_reached_from, _IMPORT.findall(_source(module))))


@functools.cache
def _source_digest(module: str) -> str:
    return _digest(*map(_source, sorted(_reached_from(module))))


@functools.cache
def _folder() -> Path:
    """One for each install and kind of machine, since several may share a home folder."""
    config = numba.config
    host = binding.get_process_triple(), binding.get_host_cpu_name(), codegen.get_host_cpu_features()
    target = config.CPU_NAME, config.CPU_FEATURES, config.BOUNDSCHECK
    versions = sys.version_info[:2], numba.__version__, llvmlite.__version__, np.__version__
    base = config.CACHE_DIR or platformdirs.user_cache_dir("symtask")
    return Path(base, PREFIX + _digest(_ROOT, host, target, versions)).absolute()


class Entry:
    """A file that holds for one state of a module's source, and of all that the module imports."""

    def __init__(self, module: str, name: str) -> None:
        self.stem = f"{module.removeprefix('symtask.')}.{name}"
        self.path = _folder() / f"{self.stem}-{_source_digest(module)}{SUFFIX}"

    def read(self) -> bytes:
        """Nothing if the file is absent or damaged. Reading counts as use."""
        try:
            content = gzip.decompress(self.path.read_bytes())
        except OSError, EOFError, zlib.error:
            return b""
        for path in (self.path, self.path.parent):
            with suppress(OSError):
                os.utime(path)
        return content

    def write(self, content: bytes) -> bool:
        """Whether it was kept. gzip is here for its checksum."""
        draft = self.path.with_name(f"{self.stem}-{secrets.token_hex(8)}{SUFFIX}")
        with suppress(OSError):
            _prune(self.stem)
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(gzip.compress(content, 0))
            draft.replace(self.path)
        except OSError:
            _remove([draft])
            return False
        return True


def is_writable() -> bool:
    return Entry(__name__, "probe").write(b"")


def _prune(stem: str) -> None:
    """Removes what nothing has used for long: this entry's earlier builds, and other installs' folders."""
    _remove(filter(_is_idle, _folder().glob(f"{stem}-*{SUFFIX}")))
    for folder in _folder().parent.glob(PREFIX + "[0-9a-f]" * 16):
        if folder != _folder() and _is_idle(folder):
            _remove(folder.glob(f"*{SUFFIX}"))
            with suppress(OSError):  # it stays if it holds anything else
                folder.rmdir()


def _is_idle(path: Path) -> bool:
    return path.stat().st_mtime < time.time() - LONGEST_IDLE_SECONDS


def _remove(files: Iterable[Path]) -> None:
    for file in files:
        with suppress(OSError):
            file.unlink()


class KernelCache(caching.NullCache):
    """Takes the place of a compiled function's cache, with an entry for each signature."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.module, self.name = function.__module__, function.__name__
        _source_digest(self.module)  # now, while the files are those that Python has imported

    def entry(self, signature: Any) -> Entry:
        return Entry(self.module, f"{self.name}.{_digest(signature)}")

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        if not (content := self.entry(signature).read()):
            return None
        saved_signature, parts = pickle.loads(content)
        return compiler.CompileResult._rebuild(context, *parts) if saved_signature == signature else None

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # addresses in this process, such as a large array's
            self.entry(signature).write(serialize.dumps((signature, result._reduce())))
