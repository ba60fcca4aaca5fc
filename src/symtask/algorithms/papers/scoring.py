"""The error of a tree, or of each of its subtrees, on one task's rows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symtask.algorithms.papers.trees import copy_nodes, relabel
from symtask.arrays import Floats, Records
from symtask.data.tasks.dataset import Dataset
from symtask.expressions.evaluator import BLOCK, Scratch, sweep, thread_scratch
from symtask.expressions.lanes import (
    VECTOR_BYTES,
    absolute,
    address,
    aligned,
    load,
    padded,
    splat,
    total,
    where,
)
from symtask.expressions.postfix import NODE
from symtask.jit import inlined, inner

RMSE, MAE, ERROR_RATE = range(3)
THRESHOLD = 0.5  # a lower output means the first class

# A table's cells are (inputs + 2, rows): the inputs, the target, and a factor for each row's residual.
TABLE = np.dtype([(name, np.int64) for name in ("start", "inputs", "rows", "loss")] + [("scale", np.float64)])


class Scorer(NamedTuple):
    """The tasks' rows, and one thread's working memory."""

    tables: Records
    cells: Floats
    widest: int  # the most inputs of any task
    scratch: Scratch
    relabelled: Records
    output: Floats
    errors: Floats  # of the subtree under each node of the tree scored last


def _fill(block: Floats, dataset: Dataset, loss: int) -> float:
    """Write one table, and return what turns its sum over rows into a mean in the target's units."""
    rows = dataset.rows
    block[:-2, :rows], block[-2, :rows] = dataset.columns, dataset.target
    block[:-1, rows:] = block[:-1, rows - 1 : rows]
    weights = dataset.weights
    if dataset.sigma is not None:
        weights = weights * (dataset.sigma.min() / dataset.sigma) ** (2 if loss == RMSE else 1)
    if loss != RMSE:
        block[-1, :rows] = weights
        return float(1 / weights.sum())
    unit = max(1.0, np.abs(dataset.target).max())  # keeps the squares of a huge target finite
    block[-1, :rows] = np.sqrt(weights) / unit
    return unit / math.sqrt(weights.sum())


def new_scorer(datasets: Sequence[Dataset], regression_loss: int, longest: int) -> Scorer:
    shapes = [(len(dataset.inputs) + 2, padded(dataset.rows)) for dataset in datasets]
    cells, tables, start = aligned(sum(map(math.prod, shapes))), np.empty(len(datasets), TABLE), 0
    for table, (dataset, (lines, rows)) in enumerate(zip(datasets, shapes, strict=True)):
        loss = ERROR_RATE if dataset.classes else regression_loss
        scale = _fill(cells[start : start + lines * rows].reshape(lines, rows), dataset, loss)
        tables[table] = start, lines - 2, rows, loss, scale
        start += lines * rows
    widest = max(len(dataset.inputs) for dataset in datasets)
    buffers = np.empty(longest, NODE), aligned(BLOCK), np.empty(longest)
    return Scorer(tables, cells, widest, thread_scratch(longest), *buffers)


@inlined
def _block_loss(loss: int, place: Records, target: int, factor: int, vectors: int) -> float:
    sums = splat(0.0)
    for i in range(vectors):
        value = load(place.address + i * place.step)
        wanted, weight = load(target + i * VECTOR_BYTES), load(factor + i * VECTOR_BYTES)
        if loss == ERROR_RATE:
            # The last term is NaN for an output that is not finite, and otherwise 0.
            value = where(value >= THRESHOLD, 1.0, 0.0) + value * 0.0
        residual = (value - wanted) * weight
        sums = sums + (residual * residual if loss == RMSE else absolute(residual))
    return total(sums)


@inner
def score(code: Records, table_number: int, scorer: Scorer, first_node: int) -> float:
    """The tree's error, infinite unless every output is finite.

    The subtrees under the nodes from `first_node` on are scored in the same pass, into `scorer.errors`.
    """
    table, errors = scorer.tables[table_number], scorer.errors
    if table.inputs < scorer.widest:
        code = scorer.relabelled[: copy_nodes(code, scorer.relabelled, 0)]
        relabel(code, table.inputs)
    lines, rows = table.inputs + 2, table.rows
    columns = scorer.cells[table.start : table.start + lines * rows].reshape(lines, rows)
    out = address(scorer.output) if first_node == len(code) - 1 else 0
    for start in range(0, rows, BLOCK):
        vectors = sweep(code, columns, start, scorer.scratch, out)
        target = address(columns) + 8 * (table.inputs * rows + start)
        for i in range(first_node, len(code)):
            loss = _block_loss(table.loss, scorer.scratch.places[i], target, target + 8 * rows, vectors)
            errors[i] = errors[i] + loss if start else loss
    for i in range(first_node, len(code)):
        error = table.scale * (math.sqrt(errors[i]) if table.loss == RMSE else errors[i])
        errors[i] = error if error < math.inf else math.inf
    return errors[len(code) - 1]


@inner
def root_error(code: Records, table_number: int, scorer: Scorer) -> float:
    return score(code, table_number, scorer, len(code) - 1)
