"""A sum of terms, b + c1*t1 + ... + ck*tk, as one record."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from symtask.algorithms.cooperative.variation.postfix_buffer import CAPACITY, LONGEST, extend, printed_size
from symtask.arrays import Flags, Record, Records
from symtask.expressions.operators import ABS, LOG, VARIABLE
from symtask.expressions.postfix import NODE
from symtask.jit import inner, view

MOST_TERMS = 22
# Columns that every model of a view gets for nothing: the constant, and in a product the inputs' logs.
MOST_FREE = 17
MOST_LEVELS = MOST_FREE + MOST_TERMS
LARGEST_SIZE = 120

# It starts like a FRAGMENT. Term j is nodes[starts[j]:starts[j + 1]]; `coefficients` has the free
# columns' first. `error` is the share of the target left unexplained, with penalties. `nats` roughly
# describe the formula, and `cost` the formula and the rows.
MODEL = np.dtype(
    [
        ("length", np.int64),
        ("donor", np.int64),
        ("nodes", NODE, CAPACITY),
        ("count", np.int64),
        ("size", np.int64),
        ("error", np.float64),
        ("nats", np.float64),
        ("cost", np.float64),
        ("starts", np.int16, MOST_TERMS + 2),
        ("risky", np.uint8, MOST_TERMS + 2),
        ("coefficients", np.float64, MOST_LEVELS),
    ],
    align=True,
)


def terms_of(model: Record) -> list[Records]:
    starts = model["starts"][: model["count"] + 1].tolist()
    return [model["nodes"][start:end] for start, end in pairwise(starts)]


def to_models(sums: Sequence[Sequence[Records]]) -> Records:
    """Sums, given as their terms' codes. Those that are too long are left out."""
    fitting = [
        terms
        for terms in sums
        if 0 < len(terms) <= MOST_TERMS
        and sum(map(len, terms)) <= CAPACITY
        and max(map(len, terms)) <= LONGEST - 4
    ]
    models = np.zeros(len(fitting), MODEL)
    for model, terms in zip(models, fitting, strict=True):
        model["starts"][1 : len(terms) + 1] = np.cumsum(list(map(len, terms)))
        model["length"], model["count"] = model["starts"][len(terms)], len(terms)
        model["nodes"][: model["length"]] = np.concatenate(terms)
    return models


def relabel(models: Records, old: Sequence[str], new: Sequence[str]) -> Flags:
    """Renumber the models' inputs from one list of names to another, and say which have all of theirs."""
    nodes, positions = models["nodes"], {name: j for j, name in enumerate(new)}
    places = np.array([positions.get(name, -1) for name in old])
    inputs = (nodes["op"] == VARIABLE) & (np.arange(CAPACITY) < models["length"][:, None])
    renumbered = np.where(inputs, places[np.where(inputs, nodes["index"], 0)], 0)
    nodes["index"][inputs] = np.maximum(renumbered, 0)[inputs]
    return np.asarray(renumbered.min(axis=1) >= 0)


@view
def term(model: Record, j: int) -> Records:
    return model.nodes[model.starts[j] : model.starts[j + 1]]


@inner
def is_factor(code: Records) -> bool:
    """Whether a term is log(abs(...)), which is a factor of y when the target is its logarithm."""
    return len(code) > 2 and code[-1].op == LOG and code[-2].op == ABS


@view
def core(code: Records) -> Records:
    return code[: len(code) - 2 * is_factor(code)]


@inner
def term_size(code: Records) -> int:
    """With its coefficient and its place in the sum."""
    return printed_size(core(code)) + 3


@inner
def empty(model: Record) -> None:
    model.length = model.count = model.starts[0] = 0
    model.size = 1


@inner
def append_term(model: Record, code: Records, risky: bool) -> None:
    model.size += term_size(code)  # first, since the code may lie where it is about to be written
    extend(model, code)
    model.risky[model.count] = risky
    model.count += 1
    model.starts[model.count] = model.length


@inner
def copy_without(model: Record, source: Record, skip: int, also_skip: int) -> None:
    """The model may be its own source."""
    count, start = source.count, 0
    model.donor = source.donor
    empty(model)
    for j in range(count):
        end = source.starts[j + 1]
        if j != skip and j != also_skip:
            append_term(model, source.nodes[start:end], source.risky[j])
        start = end
