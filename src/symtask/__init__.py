"""Multitask symbolic regression and classification."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from symtask.api.formula import Formula as Formula
    from symtask.api.result import Result as Result
    from symtask.api.search import search as search
    from symtask.errors import InputError as InputError
    from symtask.errors import SymtaskWarning as SymtaskWarning
    from symtask.tasks.task import Task as Task

# Names are imported on first use, so that the command line starts at once.
_MODULES = {
    "Formula": "api.formula",
    "InputError": "errors",
    "Result": "api.result",
    "SymtaskWarning": "errors",
    "Task": "tasks.task",
    "search": "api.search",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'symtask' has no attribute {name!r}")
    return getattr(importlib.import_module(f"symtask.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
