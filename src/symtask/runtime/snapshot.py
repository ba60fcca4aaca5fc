"""A run's state, or its jobs, as bytes and back: without the data, and without naming any foreign code."""

import functools
import hashlib
import importlib
import inspect
import io
import json
import pickle
import weakref
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symtask.algorithms.stored import STORED
from symtask.data.tasks.dataset import Dataset
lazy from symtask.algorithms.cooperative.features import features_of  # the other algorithms never load it

ENGINE = ("symtask.algorithms.", "symtask.expressions.", "symtask.fitting.", "symtask.data.tasks.dataset")
CONTAINERS = {
    ("builtins", "range"),
    ("builtins", "slice"),
    ("collections", "Counter"),
    ("weakref", "WeakValueDictionary"),
}
# Smaller arrays cost less to store than to look up.
LEAST_SHARED_BYTES = 4096
type Shared = dict[bytes, NDArray[Any]]  # by the digest of their content


@functools.cache
def build() -> str:
    """A name for this exact source code. Snapshots mean nothing to any other."""
    root = Path(__file__).parents[1]
    paths = sorted(root.rglob("*.py"), key=lambda path: path.parts)
    return hashlib.sha256("".join(path.read_text("utf-8") for path in paths).encode()).hexdigest()[:16]


def _content(array: NDArray[Any]) -> bytes:
    """In C order. Records are viewed as bytes first, since NumPy copies them field by field."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).tobytes()


def _described(dtype: np.dtype[Any]) -> Any:
    if dtype.subdtype:
        return [_described(dtype.base), dtype.shape]
    if dtype.fields is None:
        return dtype.str
    formats, offsets = zip(*((_described(each[0]), each[1]) for each in dtype.fields.values()), strict=True)
    sizes = {"itemsize": dtype.itemsize, "aligned": dtype.isalignedstruct}
    return {"names": dtype.names, "formats": formats, "offsets": offsets, **sizes}


def _rebuilt(description: Any) -> np.dtype[Any]:
    if isinstance(description, list):
        return np.dtype((_rebuilt(description[0]), tuple(description[1])))
    if isinstance(description, dict):
        description["formats"] = [_rebuilt(each) for each in description["formats"]]
    return np.dtype(description)


@functools.cache
def _layout(dtype: np.dtype[Any], aligned: bool) -> str:
    """`aligned` keeps apart two types that NumPy calls equal and Numba does not."""
    if dtype.hasobject:
        raise pickle.PicklingError("an array of Python objects cannot be stored")
    return json.dumps(_described(dtype))


@functools.cache
def _dtype(layout: str) -> np.dtype[Any]:
    return _rebuilt(json.loads(layout))


def _array(layout: str, shape: tuple[int, ...], transposed: bool, content: bytes) -> NDArray[Any]:
    """`frombuffer` refuses Python objects, which NumPy's own unpickling would take on trust."""
    array = np.frombuffer(bytearray(content), _dtype(layout)).reshape(shape)
    return array.T if transposed else array


def _scalar(layout: str, content: bytes) -> Any:
    return _array(layout, (), False, content)[()]


def _features(dataset: Dataset, parts: Any) -> Any:
    return features_of(dataset).with_parts(parts)


def _bound(function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """A loss with its setting. Unlike `partial`, it takes no class and none of this module's helpers."""
    if not (inspect.isfunction(function) and function.__module__.startswith(ENGINE)):
        raise pickle.UnpicklingError("only the engine's functions may be bound")
    return functools.partial(function, *args, **keywords)


def _given(key: int | bytes) -> Any:
    """Stands for what the reader has already; `_Reader` puts its own look-up in this one's place."""
    raise pickle.UnpicklingError(f"{key!r} refers to data that only a Snapshots object has")


class Snapshots:
    """Writes and reads objects of one search. Both ends must have the same datasets."""

    def __init__(self, datasets: Sequence[Dataset], own_modules: Iterable[str] | None = None) -> None:
        """With `own_modules`, only what STORED lists and those modules' classes may be named."""
        self.own_modules = None if own_modules is None else set(own_modules)
        arrays = [each for data in datasets for each in vars(data).values() if isinstance(each, np.ndarray)]
        self.data = [datasets, *datasets, *arrays]
        self.places = {id(each): place for place, each in enumerate(self.data)}
        self.by_columns = {(id(dataset.columns), dataset.inputs): dataset for dataset in datasets}
        self.shared: set[bytes] = set()

    def share(self, start: object) -> Shared:
        """From now on, leave out the large arrays that `start` holds now. Reading needs what is returned."""
        arrays: Shared = {}
        _Writer(self, io.BytesIO(), arrays).dump(start)
        self.shared = set(arrays)
        return arrays

    def write(self, value: object) -> bytes:
        _Writer(self, file := io.BytesIO()).dump(value)
        return file.getvalue()

    def read(self, content: bytes, shared: Shared | None = None) -> Any:
        return _Reader(self, content, shared or {}).load()

    def named(self, module: str, name: str) -> Any:
        """The class or function, if a snapshot may name it."""
        if (module, name) in CONTAINERS or (module == __name__ and name in _HELPERS):
            return getattr(importlib.import_module(module), name)
        is_stored = module.startswith(ENGINE) and name in STORED
        if is_stored or module in (self.own_modules or ()):
            found = vars(importlib.import_module(module)).get(name)
            is_code = inspect.isclass(found) or (is_stored and inspect.isfunction(found))
            if is_code and found.__module__ == module:  # not something that the module imported
                return found
        raise pickle.PickleError(
            f"{module}.{name} is no part of a search, as symtask.algorithms.stored lists it"
        )


_HELPERS = {each.__name__ for each in (_array, _scalar, _features, _bound, _given)}


class _Writer(pickle.Pickler):
    def __init__(self, owner: Snapshots, file: io.BytesIO, found: Shared | None = None) -> None:
        super().__init__(file, protocol=5)
        self.owner, self.found = owner, found

    def reducer_override(self, value: Any) -> Any:
        owner = self.owner
        if id(value) in owner.places:
            return _given, (owner.places[id(value)],)
        if isinstance(value, np.ndarray):
            # The order in memory decides the order of sums, and so their last bits.
            transposed = value.flags.f_contiguous and not value.flags.c_contiguous
            value = value.T if transposed else value
            layout = _layout(value.dtype, value.dtype.isalignedstruct)
            return _array, (layout, value.shape, transposed, self.content_or_digest(value))
        if isinstance(value, np.generic):
            return _scalar, (_layout(value.dtype, value.dtype.isalignedstruct), value.tobytes())
        if isinstance(value, _Digest):
            return _given, (bytes(value),)
        if isinstance(value, weakref.WeakValueDictionary):  # only ever a cache
            return weakref.WeakValueDictionary, ()
        if isinstance(value, functools.partial) and owner.own_modules is not None:
            if inspect.isfunction(value.func):  # anything else is refused below, as a use of `partial`
                return _bound, (value.func, value.args, value.keywords)
        elif inspect.isclass(value) or inspect.isroutine(value):
            if owner.own_modules is not None:  # say so now, rather than write what cannot be read
                owner.named(value.__module__, value.__qualname__)
        elif hasattr(value, "with_parts"):
            dataset = owner.by_columns.get((id(value.columns), value.column_names))
            if dataset and _features(dataset, ()) is value.base:
                return _features, (dataset, tuple(value.parts.values()))
        return NotImplemented

    def content_or_digest(self, array: NDArray[Any]) -> bytes:
        content = _content(array)
        if len(content) < LEAST_SHARED_BYTES or (self.found is None and not self.owner.shared):
            return content
        digest = hashlib.sha256(content).digest()
        if self.found is not None:
            self.found[digest] = array
        return _Digest(digest) if self.found is not None or digest in self.owner.shared else content


class _Digest(bytes):
    """Takes the place of an array's content."""


class _Reader(pickle.Unpickler):
    def __init__(self, owner: Snapshots, content: bytes, shared: Shared) -> None:
        super().__init__(io.BytesIO(content))
        self.owner, self.shared = owner, shared

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, _given.__name__):
            return lambda key: _content(self.shared[key]) if isinstance(key, bytes) else self.owner.data[key]
        if self.owner.own_modules is None:
            return super().find_class(module, name)
        return self.owner.named(module, name)
