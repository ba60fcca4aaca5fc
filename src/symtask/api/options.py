"""The options of a search, declared once for `search`, the estimators and the command line."""

from __future__ import annotations

import importlib.util
import itertools
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

lazy from distributed import Client
lazy from joblib import cpu_count  # it allows for affinity and for a container's quota

from symtask import checks
from symtask.algorithms.registry import ALGORITHMS, DEFAULT_ALGORITHM, algorithm_named
from symtask.errors import InputError
from symtask.expressions.operators import DEFAULT_OPERATORS, OPERATORS, SELECTABLE
lazy from symtask.algorithms.protocol import Algorithm, Settings
lazy from symtask.api.form_text import read_form
lazy from symtask.api.knowledge_text import read_constraints, read_guesses, read_operators
lazy from symtask.data.tasks.holdout import read_holdout
lazy from symtask.runtime.plan import Plan

SHARES = ("auto", "law", "parts", "none")
LARGEST_SIZE = 1000
USUAL_EFFORT = 1.0
_SPELLINGS = SELECTABLE | {OPERATORS[code].text: code for code in SELECTABLE.values()}


def option(default: Any, typed_as: Any, summary: str) -> Any:
    """`typed_as` is the option's type on the command line, or None if it has no flag of that name."""
    return field(default=default, metadata={"typed_as": typed_as, "summary": summary})


@dataclass(kw_only=True, eq=False, repr=False)
class Options:
    """Values are stored as given, as scikit-learn asks, and checked by `checked`."""

    operators: Sequence[str] | str | None = option(
        None,
        str,
        f"What formulas may use, separated by commas. The default is {', '.join(DEFAULT_OPERATORS)}; "
        f"there are also {', '.join(name for name in SELECTABLE if name not in DEFAULT_OPERATORS)}, "
        "and your own: 'hill(x, k) = x/(k + x)'.",
    )
    max_size: int | None = option(None, int, "The most nodes that a formula may have.")
    share: str = option("auto", str, f"What tasks take from each other: {', '.join(SHARES)}.")
    loss: str = option(
        "auto",
        str,
        "What a miss costs: auto, squared, absolute, huber, relative, poisson, quantile(0.9), "
        "or a formula of y and prediction.",
    )
    form: str | None = option(
        None,
        str,
        "A law to fit, with constants and with holes to search: "
        "'A*exp(-k*time) + f(dose); 0 < k < 5; common(k); per_task(A)'.",
    )
    holdout: str | None = option(
        None, str, "Rows to keep from the search and test on: random, last or groups, or as in 'last 40%'."
    )
    guesses: Sequence[str] | str | None = option(
        None, str, "Formulas to start from, which the search may change: '3*exp(-0.5*time); 1/(1 + time)'."
    )
    constraints: Sequence[str] | str | None = option(
        None,
        str,
        "What every formula must do: 'increasing(dose); 0 <= prediction <= 100; prediction(time=0) == 0; "
        "0 <= time <= 48; never(exp(exp))'.",
    )
    effort: float | None = option(None, float, "Work to do, as a multiple of the default.")
    time_limit: float | None = option(None, float, "Seconds for the whole fit, instead of an amount of work.")
    algorithm: str | Algorithm = option(DEFAULT_ALGORITHM, str, f"One of {', '.join(ALGORITHMS)}.")
    checkpoint: str | os.PathLike[str] | None = option(
        None, Path, "A file to save the search in as it goes, and to go on from if it is there."
    )
    n_jobs: int | None = option(None, int, "Threads to use. The default is one for each core.")
    executor: Any = option(
        None, None, "A Dask client, or its scheduler's address, to use instead of threads."
    )
    random_state: Any = option(0, int, "The seed. One seed and one effort give one answer.")
    verbose: bool = option(False, None, "Describe the data and show progress on standard error.")

    def __getstate__(self) -> dict[str, Any]:
        """A connection cannot be pickled, so a client is kept as its scheduler's address."""
        scheduler = getattr(self.executor, "scheduler", self.executor)
        return vars(self) | {"executor": getattr(scheduler, "address", scheduler)}


OPTION_NAMES = tuple(each.name for each in fields(Options))


def checked(given: Mapping[str, Any]) -> Plan:
    for name in given:
        checks.choice("option", name, OPTION_NAMES)
    options = Options(**given)
    time_limit = math.inf if options.time_limit is None else checks.positive("time_limit", options.time_limit)
    unstated_effort = USUAL_EFFORT if options.time_limit is None else math.inf
    if options.form is not None:
        read_form(options.form)
    if not isinstance(options.loss, str):
        raise InputError(
            f"loss must be text, such as 'huber' or 'abs(y - prediction)', not {options.loss!r:.40}."
        )
    built_in, own = _split_operators(options.operators)
    return Plan(
        settings=Settings(
            seed=checks.seed(options.random_state),
            operators=_opcodes(built_in) if built_in else None,
            macros=tuple(read_operators(own).values()),
            guesses=read_guesses(options.guesses) if options.guesses else (),
            constraints=read_constraints(options.constraints) if options.constraints else None,
            max_size=None
            if options.max_size is None
            else checks.whole("max_size", options.max_size, 1, LARGEST_SIZE),
            share=checks.choice("value of share", options.share, SHARES),
            loss=options.loss.strip().lower(),
        ),
        effort=unstated_effort if options.effort is None else checks.positive("effort", options.effort),
        time_limit=time_limit,
        threads=_threads(options.n_jobs),
        verbose=bool(options.verbose),
        form=options.form,
        holdout=None if options.holdout is None else read_holdout(options.holdout),
        knowledge={
            name: texts if isinstance(texts, str) else list(texts)
            for name, texts in (
                ("own_operators", own),
                ("guesses", options.guesses),
                ("constraints", options.constraints),
            )
            if texts
        },
        checkpoint=None if options.checkpoint is None else _checkpoint(options.checkpoint),
        any_seed=options.random_state is None,
        executor=None if options.executor is None else _executor(options.executor),
        algorithm=_algorithm(options.algorithm),
    )


def _split_operators(operators: Any) -> tuple[list[Any], list[str]]:
    """The built-in ones, and the texts of the user's own. In one text, commas in brackets do not separate."""
    if operators is None:
        return [], []
    items = operators
    if isinstance(operators, str):
        depths = itertools.accumulate((sign == "(") - (sign == ")") for sign in operators)
        marked = "".join(
            ";" if sign == "," and not depth else sign for sign, depth in zip(operators, depths, strict=True)
        )
        items = [item for item in marked.split(";") if item.strip()]
    if not hasattr(items, "__len__") or not len(items):
        raise InputError(f"operators must list at least one operator, such as 'add', not {operators!r}.")
    own = [item for item in items if isinstance(item, str) and "=" in item]
    others = [item for item in items if item not in own]
    return [name for item in others for name in (item.split() if isinstance(item, str) else [item])], own


def _opcodes(names: Sequence[Any]) -> tuple[int, ...]:
    spelled = [
        name if name in list(_SPELLINGS) else checks.choice("operator", name, [*SELECTABLE]) for name in names
    ]
    return tuple(sorted({_SPELLINGS[name] for name in spelled}))


def _threads(n_jobs: Any) -> int:
    count = -1 if n_jobs is None else checks.whole("n_jobs", n_jobs, -1024, 1024)
    if count == 0:
        raise InputError("n_jobs must be a number of threads, or -1 for one on each core, not 0.")
    if count > 0:
        return count

    return max(1, int(cpu_count()) + 1 + count)


def _checkpoint(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"checkpoint must be a file's name, not {path!r:.40}.")
    return Path(path)


def _executor(executor: Any) -> Any:
    if not importlib.util.find_spec("distributed"):
        raise InputError("A cluster needs Dask: install symtask with its extra, as symtask[dask].")

    if not isinstance(executor, Client | str) or not executor:
        raise InputError(f"executor must be a Dask client or a scheduler's address, not {executor!r:.40}.")
    return executor


def _algorithm(algorithm: Any) -> Algorithm:
    if isinstance(algorithm, type):
        raise InputError(f"algorithm must be an object, as in {algorithm.__name__}(), not its class.")
    if hasattr(algorithm, "start"):
        return algorithm
    return algorithm_named(checks.choice("algorithm", algorithm, [*ALGORITHMS]))
