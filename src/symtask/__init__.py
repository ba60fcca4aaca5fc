"""Multitask symbolic regression and classification."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from symtask.algorithms.papers.dulava_methods import MFO as MFO
    from symtask.algorithms.papers.dulava_methods import Multiple as Multiple
    from symtask.algorithms.papers.dulava_methods import SingleObjective as SingleObjective
    from symtask.algorithms.papers.kattan_methods import Crossbreeding as Crossbreeding
    from symtask.algorithms.papers.kattan_methods import GPTasking as GPTasking
    from symtask.algorithms.papers.kattan_methods import StandardGP as StandardGP
    from symtask.algorithms.papers.mfea import mfea as mfea
    from symtask.api.estimators import SymbolicClassifier as SymbolicClassifier
    from symtask.api.estimators import SymbolicRegressor as SymbolicRegressor
    from symtask.api.formula import Formula as Formula
    from symtask.api.result import Result as Result
    from symtask.api.result import load as load
    from symtask.api.search import search as search
    from symtask.errors import InputError as InputError
    from symtask.errors import SymtaskWarning as SymtaskWarning
    from symtask.tasks.task import Task as Task

# Names are imported on first use, so that the command line starts at once.
_MODULES = {
    "Formula": "api.formula",
    "InputError": "errors",
    "Result": "api.result",
    "SymbolicClassifier": "api.estimators",
    "SymbolicRegressor": "api.estimators",
    "SymtaskWarning": "errors",
    "Task": "tasks.task",
    "load": "api.result",
    "search": "api.search",
    **dict.fromkeys(("MFO", "Multiple", "SingleObjective"), "algorithms.papers.dulava_methods"),
    **dict.fromkeys(("Crossbreeding", "GPTasking", "StandardGP"), "algorithms.papers.kattan_methods"),
    "mfea": "algorithms.papers.mfea",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'symtask' has no attribute {name!r}")
    return getattr(importlib.import_module(f"symtask.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
