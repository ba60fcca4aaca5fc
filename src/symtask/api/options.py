"""The options of a search, declared once for `search`, the estimators and the command line."""

from __future__ import annotations

import math
import numbers
import os
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from symtask.algorithms.registry import ALGORITHMS, DEFAULT_ALGORITHM, algorithm_named
from symtask.errors import InputError, suggestion
from symtask.expressions.operators import DEFAULT_OPERATORS, OPERATORS, SELECTABLE

if TYPE_CHECKING:
    from symtask.algorithms.protocol import Algorithm, Settings

SHARES = ("auto", "parts", "none")
LARGEST_SIZE = 1000
_SPELLINGS = SELECTABLE | {OPERATORS[code].text: code for code in SELECTABLE.values()}


def _option(default: Any, typed_as: type | None, summary: str) -> Any:
    """`typed_as` is the option's type on the command line, or None if it has no flag of that name."""
    return field(default=default, metadata={"typed_as": typed_as, "summary": summary})


@dataclass(kw_only=True, eq=False, repr=False)
class Options:
    """Values are stored as given, as scikit-learn asks, and checked by `checked`."""

    operators: Sequence[str] | str | None = _option(
        None,
        str,
        f"What formulas may use, separated by commas. The default is {', '.join(DEFAULT_OPERATORS)}; "
        f"there are also {', '.join(name for name in SELECTABLE if name not in DEFAULT_OPERATORS)}.",
    )
    max_size: int | None = _option(None, int, "The most nodes that a formula may have.")
    share: str = _option("auto", str, f"What tasks take from each other: {', '.join(SHARES)}.")
    effort: float | None = _option(None, float, "Work to do, as a multiple of the default.")
    time_limit: float | None = _option(
        None, float, "Seconds for the whole fit, instead of an amount of work."
    )
    algorithm: str | Algorithm = _option(DEFAULT_ALGORITHM, str, f"One of {', '.join(ALGORITHMS)}.")
    n_jobs: int | None = _option(None, int, "Threads to use. The default is one for each core.")
    random_state: Any = _option(0, int, "The seed. One seed and one effort give one answer.")
    verbose: bool = _option(False, None, "Describe the data and show progress on standard error.")


OPTION_NAMES = tuple(option.name for option in fields(Options))


@dataclass(frozen=True)
class Plan:
    """Checked options, in the form that the run loop needs."""

    algorithm: Algorithm
    settings: Settings
    effort: float  # either budget may be infinite
    time_limit: float
    threads: int
    verbose: bool


def checked(given: Mapping[str, Any]) -> Plan:
    from symtask.algorithms.protocol import Settings

    for name in given:
        _choice("option", name, OPTION_NAMES)
    options = Options(**given)
    time_limit = _positive("time_limit", options.time_limit, math.inf)
    return Plan(
        settings=Settings(
            seed=_seed(options.random_state),
            operators=None if options.operators is None else _opcodes(options.operators),
            max_size=None
            if options.max_size is None
            else _whole("max_size", options.max_size, 1, LARGEST_SIZE),
            share=_choice("value of share", options.share, SHARES),
        ),
        effort=_positive("effort", options.effort, 1.0 if time_limit == math.inf else math.inf),
        time_limit=time_limit,
        threads=_threads(options.n_jobs),
        verbose=bool(options.verbose),
        algorithm=_algorithm(options.algorithm),
    )


def _choice(what: str, value: Any, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{value!r} is not a known {what}{suggestion(str(value), choices)}")
    return value


def _positive(name: str, value: Any, default: float) -> float:
    if value is None:
        return default
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a positive number, not {value!r}.")
    return float(value)


def _whole(name: str, value: Any, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}.")
    return int(value)


def _seed(random_state: Any) -> int:
    if random_state is None:
        return secrets.randbits(32)
    if hasattr(random_state, "bytes"):  # NumPy's RandomState or Generator
        return int.from_bytes(random_state.bytes(4))
    return _whole("random_state", random_state, 0, 2**63 - 1)


def _opcodes(operators: Any) -> tuple[int, ...]:
    names = operators.replace(",", " ").split() if isinstance(operators, str) else operators
    if not hasattr(names, "__len__") or not len(names):
        raise InputError(f"operators must list at least one operator, such as 'add', not {operators!r}.")
    spelled = [
        name if name in list(_SPELLINGS) else _choice("operator", name, [*SELECTABLE]) for name in names
    ]
    return tuple(sorted({_SPELLINGS[name] for name in spelled}))


def _threads(n_jobs: Any) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count = -1 if n_jobs is None else _whole("n_jobs", n_jobs, -1024, 1024)
    if count == 0:
        raise InputError("n_jobs must be a number of threads, or -1 for one on each core, not 0.")
    return count if count > 0 else max(1, cores + 1 + count)


def _algorithm(algorithm: Any) -> Algorithm:
    if isinstance(algorithm, type):
        raise InputError(f"algorithm must be an object, as in {algorithm.__name__}(), not its class.")
    if hasattr(algorithm, "start"):
        return algorithm
    return algorithm_named(_choice("algorithm", algorithm, [*ALGORITHMS]))
