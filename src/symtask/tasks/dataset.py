"""A task as the algorithms see it: checked, numeric and complete."""

from dataclasses import dataclass, replace

from symtask.arrays import Floats, Integers


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows of one task, in the user's units. Every value is finite and every weight positive."""

    name: str
    inputs: tuple[str, ...]
    columns: Floats  # (inputs, rows), C order; tasks on the same rows hold the same array
    target: Floats  # (rows,); for classification, the index into `classes`
    weights: Floats  # (rows,); only their ratios matter
    multiplicity: float = 1.0  # the observations that a row stands for, on average
    sigma: Floats | None = None  # (rows,) measurement errors
    classes: tuple[object, ...] = ()  # empty for regression
    # Tasks of one family repeat one experiment (groups, files): same target, same inputs.
    family: str = ""
    auxiliary: bool = False  # it is searched only for as long as that helps the others
    grouped: bool = False  # whether a group column made it, so that new groups may come
    label: tuple[str, float] | None = None  # the group's column and label, if the label reads as a number

    @property
    def rows(self) -> int:
        return len(self.target)

    def subset(self, rows: Integers) -> "Dataset":
        return replace(
            self,
            columns=self.columns.take(rows, axis=1),
            target=self.target[rows],
            weights=self.weights[rows],
            sigma=None if self.sigma is None else self.sigma[rows],
        )

    @property
    def importance(self) -> Floats:
        """What each row's squared residual is multiplied by, up to a common factor."""
        return (
            self.weights
            / self.weights.max()
            / (1.0 if self.sigma is None else (self.sigma / self.sigma.min()) ** 2)
        )

    @property
    def observations(self) -> float:
        return self.rows * self.multiplicity
