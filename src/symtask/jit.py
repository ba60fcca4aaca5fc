"""The project's only JIT decorators, with a disk cache that cannot go stale."""

import functools
import hashlib
import os
import re
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from llvmlite import binding
from numba.core import codegen, compiler, event, types

Function = TypeVar("Function", bound=Callable[..., Any])
Value = TypeVar("Value")

_ROOT = Path(__file__).parent
_IMPORT = re.compile(r"^from (symtask[\w.]*) import", re.MULTILINE)
_FLAGS = {"error_model": "numpy", "fastmath": False}
# Machines of several kinds may share a home folder.
_CPU = numba.config.CPU_NAME, numba.config.CPU_FEATURES, binding.get_host_cpu_name()
_linked_code: list[object] = []  # keeps the machine code alive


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
def _cache_folder(module: str) -> str | None:
    """Numba watches only a kernel's own file, so the folder is named after all that the file imports."""
    sources = [_source(name) for name in sorted(_reached_from(module))]
    digest = hashlib.sha256(
        repr((sources, numba.__version__, numba.config.BOUNDSCHECK, _CPU, _ROOT)).encode()
    )
    base = numba.config.CACHE_DIR or platformdirs.user_cache_dir("symtask")
    folder = Path(base, digest.hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return str(folder) if os.access(folder, os.W_OK) else None


def _compile(decorator: Callable[..., Any], function: Function, **flags: bool) -> Any:
    folder, others = _cache_folder(function.__module__), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = folder or others
    try:
        return decorator(cache=folder is not None, **_FLAGS, **flags)(function)
    finally:
        numba.config.CACHE_DIR = others


def kernel(function: Function) -> Function:
    """Compile a function that Python may call. It releases the GIL, and cannot allocate or return arrays."""
    return cast(Function, _compile(numba.njit, function, nogil=True, _nrt=False, no_cfunc_wrapper=True))


class _SourceLibrary(codegen.JITCodeLibrary):
    """LLVM code that is only ever linked into a kernel, and optimised there.

    Numba would optimise each inner function and make machine code of it, with all that it calls. Nothing
    ever runs that code, and making it takes a third of the whole compilation.
    """

    @property
    def codegen(self) -> Any:
        return self

    def set_env(self, *_: object) -> None:
        """There is no machine code to tell about its environment."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _InnerCompiler(compiler.Compiler):
    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing, target, _SourceLibrary(target.codegen(), "inner"), *rest)


def inner(function: Function) -> Function:
    """Compile a function that only kernels call, which spares its Python wrapper and cache file."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, **_FLAGS}
    return cast(
        Function, numba.extending.register_jitable(pipeline_class=_InnerCompiler, **options)(function)
    )


def inlined(function: Function) -> Function:
    """Like `inner`, for code on vectors, which a call would pass through memory."""
    options = {"_nrt": False, "forceinline": True, "pipeline_class": _InnerCompiler, **_FLAGS}
    return cast(Function, numba.extending.register_jitable(**options)(function))


def view(function: Function) -> Function:
    """For a one-line function that returns a slice, which only its pasting into the caller allows."""
    return cast(Function, numba.njit(inline="always")(function))


def linked(function: Function) -> Function:
    """Compile a large function of integers now, for kernels to call by name.

    Numba otherwise optimises a copy of a callee inside each of its callers, and inside theirs.
    """
    signature = types.void(*[types.intp] * function.__code__.co_argcount)
    compiled = _compile(functools.partial(numba.cfunc, signature), function, _nrt=False)
    name = f"{function.__module__}.{function.__name__}"
    binding.add_symbol(name, compiled.address)
    _linked_code.append(compiled)
    return cast(Function, types.ExternalFunction(name, signature))


@inner
def plain(value: Value) -> Value:
    """For passing a number to a `kernel`, which would otherwise be compiled again for that very number."""
    return value


class _CompileWatch(event.Listener):
    """Tells the user when kernels compile, and adds up the time spent compiling or loading them."""

    def __init__(self) -> None:
        self.announced = False
        self.seconds = 0.0
        self.depths = threading.local()
        self.counted_until = 0.0

    def on_start(self, happening: event.Event) -> None:
        if happening.kind == "numba:compiler_lock":
            self.depths.value = getattr(self.depths, "value", 0) + 1
            if self.depths.value == 1:
                self.depths.since = time.perf_counter()
        elif not self.announced and str(happening.data["module"]).startswith("symtask."):
            self.announced = True
            kept = "This happens once." if _cache_folder(__name__) else "Set NUMBA_CACHE_DIR to keep them."
            print(f"symtask is compiling its kernels for this CPU (under a minute). {kept}", file=sys.stderr)

    def on_end(self, happening: event.Event) -> None:
        if happening.kind == "numba:compiler_lock" and getattr(self.depths, "value", 0):
            self.depths.value -= 1
            if self.depths.value == 0:
                # Threads wait on one lock, and their waits must not count twice.
                now = time.perf_counter()
                self.seconds += now - max(self.depths.since, self.counted_until)
                self.counted_until = now


_watch = _CompileWatch()
event.register("numba:compiler_lock", _watch)
event.register("numba:run_pass", _watch)


def once(module: str, action: Callable[[], None]) -> None:
    """Do something, off the clock, unless it was done when this module's kernels were cached."""
    folder = _cache_folder(module)
    if folder and not (mark := Path(folder, "done")).exists():
        began, paused = time.perf_counter(), _watch.seconds
        action()
        _watch.seconds = paused + time.perf_counter() - began
        mark.touch()


def clock() -> float:
    """Seconds on a clock that stands still while kernels compile."""
    return time.perf_counter() - _watch.seconds
