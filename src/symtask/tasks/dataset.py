"""A task as the algorithms see it: checked, numeric and complete."""

from dataclasses import dataclass

from symtask.arrays import Floats


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows of one task, in the user's units. Every value is finite and every weight positive."""

    name: str
    inputs: tuple[str, ...]
    columns: Floats  # (inputs, rows), C order; tasks on the same rows hold the same array
    target: Floats  # (rows,); for classification, the index into `classes`
    weights: Floats  # (rows,); a weight of 2 means the row twice
    sigma: Floats | None = None  # (rows,) measurement errors
    classes: tuple[object, ...] = ()  # empty for regression
    # Tasks of one family repeat one experiment (groups, files): same target, same inputs.
    family: str = ""

    @property
    def rows(self) -> int:
        return len(self.target)
