"""The records that annealers keep between their jobs."""

import numpy as np

from symtask.arrays import Flags, Integers, Records

# An annealer starts with this many walkers, and an epoch with this many jobs.
WALKERS = 4


class Walkers:
    """An annealer's walkers. A job takes the one that has waited longest, or a new one if all are out."""

    def __init__(self, walker: np.dtype[np.void]) -> None:
        self.blank = np.zeros(1, walker)
        self.waiting, self.out = [copy_records(self.blank) for _ in range(WALKERS)], 0

    def take(self) -> Records:
        self.out += 1
        return self.waiting.pop(0) if self.waiting else self.blank

    def put_back(self, walkers: Records) -> None:
        self.out -= 1
        self.waiting.append(walkers)


def merge_records(ours: Records, theirs: Records, field: str) -> Records:
    """In each place, the record with the lower field. Jobs may still hold `ours`, so it is not changed."""
    better = theirs[field] < ours[field]
    if not better.any():
        return ours
    merged = copy_records(ours)
    merged.view(np.uint8).reshape(len(ours), -1)[better] = theirs.view(np.uint8).reshape(len(ours), -1)[
        better
    ]
    return merged


def pick_records(records: Records, places: Flags | Integers) -> Records:
    return records.view(np.uint8).reshape(-1, records.itemsize)[places].ravel().view(records.dtype)


def copy_records(records: Records) -> Records:
    """As bytes: NumPy copies nested records field by field, a hundred times slower."""
    return records.view(np.uint8).copy().view(records.dtype)
