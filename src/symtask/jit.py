"""The project's only JIT decorators."""

import sys
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding
from numba.core import ccallback, codegen, compiler, event, types

from symtask.kernel_cache import Entry, KernelCache, is_writable
lazy from symtask.errors import InputError  # lazy, so that editing it does not outdate the cache

Function = TypeVar("Function", bound=Callable[..., Any])
Value = TypeVar("Value")

_FLAGS = {"error_model": "numpy", "fastmath": False}
_linked_code: list[object] = []  # keeps the machine code alive


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python may call. It releases the GIL, and cannot allocate or return arrays."""
    compiled = numba.njit(nogil=True, _nrt=False, no_cfunc_wrapper=True, **_FLAGS)(function)
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)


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


def inner[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call, which spares its Python wrapper and cache file."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, **_FLAGS}
    return cast(
        Function, numba.extending.register_jitable(pipeline_class=_InnerCompiler, **options)(function)
    )


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `inner`, for code on vectors, which a call would pass through memory."""
    options = {"_nrt": False, "forceinline": True, "pipeline_class": _InnerCompiler, **_FLAGS}
    return cast(Function, numba.extending.register_jitable(**options)(function))


def view[Function: Callable[..., Any]](function: Function) -> Function:
    """For a one-line function that returns a slice, which only its pasting into the caller allows."""
    return cast(Function, numba.njit(inline="always")(function))


def linked[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a large function of integers now, for kernels to call by name.

    Numba otherwise optimises a copy of a callee inside each of its callers, and inside theirs.
    """
    if numba.config.DISABLE_JIT:
        raise InputError("symtask's kernels run only as compiled code, so NUMBA_DISABLE_JIT must not be set.")
    signature = types.void(*[types.intp] * function.__code__.co_argcount)
    compiled: Any = ccallback.CFunc(function, (signature.args, types.void), {}, {"_nrt": False, **_FLAGS})
    compiled._cache = KernelCache(function)
    compiled.compile()
    name = f"{function.__module__}.{function.__name__}"
    binding.add_symbol(name, compiled.address)
    _linked_code.append(compiled)
    return cast(Function, types.ExternalFunction(name, signature))


@inner
def plain[Value](value: Value) -> Value:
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
            kept = "This happens once." if is_writable() else "Set NUMBA_CACHE_DIR to keep them."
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
    mark = Entry(module, "done")
    if not mark.read() and is_writable():
        began, paused = time.perf_counter(), _watch.seconds
        action()
        _watch.seconds = paused + time.perf_counter() - began
        mark.write(b"done")


def clock() -> float:
    """Seconds on a clock that stands still while kernels compile."""
    return time.perf_counter() - _watch.seconds
