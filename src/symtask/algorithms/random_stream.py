"""Random numbers for kernels (SplitMix64). Each job owns a stream, so threads cannot change a result."""

import math

import numpy as np
from numpy.typing import NDArray

from symtask.jit import inner

type Stream = NDArray[np.uint64]


def new_stream(*keys: int) -> Stream:
    """The stream that belongs to a seed and a job's identity."""
    return np.random.SeedSequence(keys).generate_state(1, np.uint64).astype(np.uint64)


@inner
def uniform(stream: Stream) -> float:
    """A number in [0, 1)."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@inner
def draw(stream: Stream, count: int) -> int:
    """An integer from 0 to count - 1."""
    return int(uniform(stream) * count)


@inner
def normal(stream: Stream) -> float:
    return math.sqrt(-2 * math.log(1 - uniform(stream))) * math.cos(2 * math.pi * uniform(stream))
