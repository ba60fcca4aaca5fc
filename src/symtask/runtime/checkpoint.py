"""A search's state on disk: a line that names the format, a checksum, a JSON header, then a snapshot."""

import hashlib
import json
import math
import os
import pickle
import zlib
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np

from symtask.algorithms.protocol import Run
from symtask.data.files.disk import check_output, read_bytes, write_bytes
from symtask.data.tasks.dataset import Dataset
from symtask.errors import InputError, listed, warn
from symtask.jit import clock
from symtask.runtime.plan import Plan
from symtask.runtime.snapshot import Shared, Snapshots, build

FIRST_LINE = b"symtask checkpoint\n"
LEAST_SECONDS_BETWEEN_SAVES = 2.0
MOST_SAVING_SHARE = 0.03


def _digest(content: Any) -> str:
    return hashlib.sha256(content).hexdigest()


def _plain(value: Any, arrays: dict[int, str]) -> Any:
    """JSON that is equal for equal values, in any process. `arrays` spares hashing a shared array again."""
    if isinstance(value, np.ndarray):
        if id(value) not in arrays:
            arrays[id(value)] = f"{value.shape} {_digest(np.ascontiguousarray(value))}"
        return arrays[id(value)]
    if is_dataclass(value):
        named = {each.name: getattr(value, each.name) for each in fields(value)}
        return [type(value).__name__, _plain(named, arrays)]
    if isinstance(value, Mapping):
        return {str(key): _plain(each, arrays) for key, each in value.items()}
    if isinstance(value, Set):
        return sorted(map(repr, value))
    if isinstance(value, tuple | list):
        return [_plain(each, arrays) for each in value]
    return repr(value.item() if isinstance(value, np.generic) else value)


def _options(plan: Plan) -> dict[str, Any]:
    """All that decides the formulas, except the budget."""
    algorithm = plan.algorithm
    options = {
        "algorithm": algorithm if is_dataclass(algorithm) else [type(algorithm).__name__, vars(algorithm)],
        "holdout": plan.holdout,
        **vars(plan.settings),
    }
    options["random_state"] = options.pop("seed")
    options["operators"] = options["operators"], options.pop("macros")
    return {name: _plain(value, {}) for name, value in options.items()}


class Header(NamedTuple):
    """Which search a checkpoint belongs to."""

    build: str
    seed: int
    options: dict[str, Any]
    tasks: dict[str, str]  # a digest of each one's data


def _header(plan: Plan, datasets: Sequence[Dataset]) -> Header:
    arrays: dict[int, str] = {}
    tasks = {each.name: _digest(json.dumps(_plain(each, arrays)).encode()) for each in datasets}
    return Header(build(), plan.settings.seed, _options(plan), tasks)


def _difference(saved: Header, ours: Header) -> str | None:
    if changed := [name for name, value in ours.options.items() if saved.options.get(name) != value]:
        return f"its search had another value of {' and '.join(changed)}"
    if list(saved.tasks) != list(ours.tasks):
        return f"it is for other tasks ({listed(saved.tasks, 4)})"
    if changed := [name for name, digest in ours.tasks.items() if saved.tasks[name] != digest]:
        return f"it is for other data in {listed(changed, 4)}"
    return None


@contextmanager
def _storing() -> Iterator[None]:
    try:
        yield
    except (pickle.PickleError, TypeError, AttributeError) as error:
        raise InputError(f"This algorithm's state cannot be kept in a checkpoint: {error}.") from None


class Checkpoint:
    def __init__(self, path: Path) -> None:
        """Refuses a path that cannot be written, and a file that is no checkpoint of this build."""
        self.path, self.state = path, b""
        self.saved: Header | None = None
        self.saved_at, self.seconds_to_save, self.has_warned = -math.inf, 0.0, False
        check_output(path, ())
        if os.path.exists(path) and not os.path.isfile(path):
            self.refuse("it is not an ordinary file")
        if os.path.exists(path) and (content := read_bytes(path)):
            self.saved, self.state = self.opened(content)

    def refuse(self, reason: str) -> NoReturn:
        raise InputError(
            f"Cannot go on from the checkpoint {str(self.path)!r}: {reason}; name another file to start anew."
        ) from None

    def opened(self, content: bytes) -> tuple[Header, bytes]:
        if not content.startswith(FIRST_LINE):
            self.refuse("it is some other kind of file")
        checksum, _, rest = content.removeprefix(FIRST_LINE).partition(b"\n")
        if checksum != _digest(rest).encode():
            self.refuse("it is damaged or cut short")
        line, _, state = rest.partition(b"\n")
        try:
            written_by, *others = json.loads(line)
            if written_by == build():
                seed, options, tasks = others
                return Header(written_by, int(seed), dict(options), dict(tasks)), state
        except ValueError, TypeError, OverflowError, RecursionError:
            self.refuse("it is damaged")
        self.refuse("another build of symtask wrote it")

    def attach(self, start: Run, datasets: Sequence[Dataset], plan: Plan) -> Run:
        """The saved run if there is one, and else `start`, which must be new."""
        self.header = _header(plan, datasets)
        if self.saved and (difference := _difference(self.saved, self.header)):
            self.refuse(difference)
        self.snapshots = Snapshots(datasets, {type(plan.algorithm).__module__, type(start).__module__})
        with _storing():
            # A start is the same every time, so what it derives from the data need not be stored.
            shared = self.snapshots.share(start)
        return self.saved_run(shared, type(start)) if self.saved else start

    def saved_run(self, shared: Shared, kind: type[Run]) -> Run:
        try:
            run = self.snapshots.read(zlib.decompress(self.state), shared)
        except KeyError:
            self.refuse("this processor or these libraries do not repeat the start of its search")
        except Exception as error:  # unpickling can raise anything
            self.refuse(f"its state cannot be read ({error})")
        if not isinstance(run, kind):
            self.refuse("it holds no search")
        return run

    @property
    def is_due(self) -> bool:
        pause = max(LEAST_SECONDS_BETWEEN_SAVES, self.seconds_to_save / MOST_SAVING_SHARE)
        return clock() - self.saved_at >= pause

    def save(self, run: Run) -> None:
        """Only between epochs. A failure costs the checkpoint its freshness, and the search nothing."""
        began = clock()
        try:
            with _storing():
                rest = json.dumps(self.header).encode() + b"\n" + zlib.compress(self.snapshots.write(run), 1)
            write_bytes(self.path, b"".join([FIRST_LINE, _digest(rest).encode(), b"\n", rest]))
        except InputError as error:
            if not self.has_warned:
                warn(f"{error} The search goes on, and the checkpoint stays as it was.")
            self.has_warned = True
        self.saved_at = clock()
        self.seconds_to_save = self.saved_at - began
