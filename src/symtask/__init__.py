"""Multitask symbolic regression and classification."""

# Lazy, so that the command line starts at once.
lazy from symtask.algorithms.papers.dulava_methods import MFO, Multiple, SingleObjective
lazy from symtask.algorithms.papers.kattan_methods import Crossbreeding, GPTasking, StandardGP
lazy from symtask.algorithms.papers.mfea import mfea
lazy from symtask.api.estimators import SymbolicClassifier, SymbolicRegressor
lazy from symtask.api.result import Result, load
lazy from symtask.api.search import search
lazy from symtask.data.tasks.task import Task
lazy from symtask.errors import InputError, SymtaskWarning
lazy from symtask.results.formula import Formula

__all__ = [
    "MFO",
    "Crossbreeding",
    "Formula",
    "GPTasking",
    "InputError",
    "Multiple",
    "Result",
    "SingleObjective",
    "StandardGP",
    "SymbolicClassifier",
    "SymbolicRegressor",
    "SymtaskWarning",
    "Task",
    "load",
    "mfea",
    "search",
]
