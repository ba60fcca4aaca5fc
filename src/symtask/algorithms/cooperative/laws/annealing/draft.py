"""A law as it passes between searches, and as the record that the annealing reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from symtask.algorithms.cooperative.laws.annealing.fitting import LAW
from symtask.arrays import Flags, Floats, Integers, Records


@dataclass(frozen=True, eq=False)
class Draft:
    """A form with values for its constants, on the natural scale."""

    code: Records
    means: Floats
    own: Flags
    values: Mapping[int, Floats] = field(default_factory=dict)  # by task; the others start at the means
    holes: Integers | None = None  # None if the whole form may change

    def table(self, members: Sequence[int]) -> Floats:
        return np.array([*(self.values.get(task, self.means) for task in members), self.means])


def to_laws(drafts: Sequence[Draft], members: Sequence[int], precisions: Floats) -> Records:
    laws = np.zeros(len(drafts), LAW)
    for law, draft in zip(laws, drafts, strict=True):
        length, count = len(draft.code), len(draft.means)
        law["length"], law["count"], law["nats"] = length, count, np.inf
        law["nodes"][:length], law["own"][:count] = draft.code, draft.own & (len(members) > 1)
        law["values"][: len(members) + 1, :count] = draft.table(members)
        law["precisions"][: len(members)] = precisions
        law["holes"] = [0, length] if draft.holes is None else draft.holes
    return laws


def to_draft(law: Records, members: Sequence[int]) -> Draft:
    values = law["values"][: len(members) + 1, : law["count"]].copy()
    own = law["own"][: law["count"]].astype(bool)
    code = law["nodes"][: law["length"]].copy()
    return Draft(code, values[-1], own, dict(zip(members, values, strict=False)), law["holes"].copy())
