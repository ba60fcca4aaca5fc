"""Bytes in and out. A file is replaced whole or not at all."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from symtask.errors import InputError

STANDARD_STREAM = Path("-")
_WRITTEN_TABLES = (".csv", ".tsv", ".xlsx", ".parquet")
_OTHER_TABLES = (".xls", ".xlsm", ".xlsb", ".ods")


def read_bytes(path: Path) -> bytes:
    try:
        return sys.stdin.buffer.read() if path == STANDARD_STREAM else path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {reason(error)}.") from None


def write_bytes(path: Path, content: bytes) -> None:
    try:
        if path.exists() and not path.is_file():  # a device or a pipe must stay what it is
            path.write_bytes(content)
        else:
            _replace(path.resolve(), content)
    except OSError as error:
        raise InputError(f"Cannot write {str(path)!r}: {reason(error)}.") from None


def _replace(path: Path, content: bytes) -> None:
    draft = path.with_name(f".symtask-{secrets.token_hex(6)}")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_output(path: Path, inputs: Iterable[Path], table: bool = False) -> None:
    """Refuse, before any work is done, a path that cannot be written or that is one of the inputs."""
    fault, suffix = None, path.suffix.lower()
    if os.path.isdir(path):
        fault = "it is a folder"
    elif path == STANDARD_STREAM:
        fault = "-o takes a file's name"
    elif not os.path.isdir(folder := os.path.dirname(os.path.realpath(path))):
        fault = "its folder does not exist"
    elif os.path.exists(path) and not os.access(path, os.W_OK):
        fault = "it is read-only"
    elif (os.path.isfile(path) or not os.path.exists(path)) and not os.access(folder, os.W_OK):
        fault = "its folder is read-only"
    elif any(_is_same(path, each) for each in inputs):
        fault = "it is also an input"
    elif table and suffix in (*_OTHER_TABLES, ".json", ".gz", ".zip"):
        fault = "tables are written as .csv, .tsv, .xlsx or .parquet"
    elif not table and suffix in (*_WRITTEN_TABLES, *_OTHER_TABLES):
        fault = f"it would hold no table, so its name must not end in {suffix}"
    elif not os.path.exists(path):
        fault = _fault_of_creating(Path(os.path.realpath(path)))
    if fault:
        raise InputError(f"Cannot write {str(path)!r}: {fault}.")


def _fault_of_creating(path: Path) -> str | None:
    """Only the file system knows which names it takes."""
    try:
        path.open("xb").close()
        path.unlink()
    except OSError as error:
        return reason(error)
    return None


def _is_same(output: Path, source: Path) -> bool:
    with suppress(OSError):
        status = os.fstat(sys.stdin.fileno()) if source == STANDARD_STREAM else source.stat()
        return output.is_file() and os.path.samestat(output.stat(), status)
    return False


def reason(error: OSError) -> str:
    return (error.strerror or str(error)).lower()
