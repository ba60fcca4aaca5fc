"""What a population carries from one generation to the next, and what it logs about each."""

from typing import NamedTuple

import numpy as np

from symtask.algorithms.papers.trees import Forest, copy_nodes
from symtask.algorithms.random_stream import Stream
from symtask.arrays import Floats, Integers, Records
from symtask.expressions.operators import CONSTANT
from symtask.expressions.postfix import FIXED, NODE
from symtask.jit import inner

UNITS = ("generations", "individuals", "nodes")
GENERATIONS, INDIVIDUALS, NODES = range(3)
EVERY_TASK = -1

CHAMPION = np.dtype([("size", np.int64), ("error", np.float64), ("validation_error", np.float64)])
LOG = np.dtype(
    [(name, np.int64) for name in ("generation", "individuals", "nodes")]
    + [(name, np.float64) for name in ("error", "validation_error", "mean_size", "mean_height")]
)


class State(NamedTuple):
    """Arrays over members have two halves: the parents, then their offspring."""

    forest: Forest
    skills: Integers  # the task that each member works on, or EVERY_TASK
    costs: Floats  # (tasks, members that can work on one task)
    champions: Records  # each task's best tree so far
    champion_nodes: Records  # (tasks, max_size)
    tried: Integers  # [receiving task, donating task]: crossovers
    constructive: Integers  # those whose child beat both parents
    spent: Integers  # in each of UNITS; the first population is generation 0
    stream: Stream


def new_state(tasks: int, population: int, populations: int, max_size: int, stream: Stream) -> State:
    members = population * populations
    forest = Forest(np.empty(0, NODE), np.zeros(2 * members + 1, np.int64), np.zeros(2 * members, np.int64))
    # The constant 0 stands in until some tree is finite on every row.
    champions, champion_nodes = np.zeros(tasks, CHAMPION), np.zeros((tasks, max_size), NODE)
    champions[:], champion_nodes[:, 0] = (1, np.inf, np.inf), (CONSTANT, FIXED, 0.0)
    skills, costs = np.full(2 * members, EVERY_TASK), np.full((tasks, 2 * population), np.nan)
    tried, constructive = np.zeros((2, tasks, tasks), np.int64)
    spent = np.array([-1, 0, 0])
    return State(forest, skills, costs, champions, champion_nodes, tried, constructive, spent, stream)


def resized(state: State, capacity: int) -> State:
    """A copy with room for that many nodes, or for just the parents if that is more."""
    nodes, starts, heights = state.forest
    used = starts[len(heights) // 2]
    room = np.empty(max(used, capacity), NODE)
    # NumPy copies records field by field, many times more slowly than their bytes.
    room[:used].view(np.uint8)[:] = nodes[:used].view(np.uint8)
    copies = [array.view(np.uint8).copy().view(array.dtype) for array in state[1:]]
    return State(Forest(room, starts.copy(), heights.copy()), *copies)


@inner
def exhausted(spent: Integers, limits: Integers) -> bool:
    return (
        spent[GENERATIONS] >= limits[GENERATIONS]
        or spent[INDIVIDUALS] >= limits[INDIVIDUALS]
        or spent[NODES] >= limits[NODES]
    )


@inner
def charge(spent: Integers, code: Records) -> None:
    """Count one tree scored on one task, whatever the number of rows."""
    spent[INDIVIDUALS] += 1
    spent[NODES] += len(code)


@inner
def crown(state: State, task: int, code: Records, error: float, validation_error: float) -> None:
    """Make the tree the task's champion if it is the best so far on validation."""
    champion = state.champions[task]
    if validation_error < champion.validation_error:
        champion.size = copy_nodes(code, state.champion_nodes[task], 0)
        champion.error, champion.validation_error = error, validation_error


@inner
def close_generation(state: State, entries: Records) -> None:
    """Count the generation, and write one LOG entry for each task."""
    state.spent[GENERATIONS] += 1
    starts, heights = state.forest.starts, state.forest.heights
    for task in range(len(entries)):
        members = sizes = summed_heights = 0
        for member in range(len(heights) // 2):
            if state.skills[member] == task or state.skills[member] == EVERY_TASK:
                members += 1
                sizes += starts[member + 1] - starts[member]
                summed_heights += heights[member]
        entry, champion = entries[task], state.champions[task]
        entry.generation = state.spent[GENERATIONS]
        entry.individuals, entry.nodes = state.spent[INDIVIDUALS], state.spent[NODES]
        entry.error, entry.validation_error = champion.error, champion.validation_error
        entry.mean_size, entry.mean_height = sizes / members, summed_heights / members
