"""What one search is to do."""

import math
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any

from symtask.algorithms.protocol import Algorithm, Settings
from symtask.data.tasks.holdout import Holdout
from symtask.expressions.operators import OPERATORS


@dataclass(frozen=True)
class Plan:
    """Checked options, in the form that the run loop needs."""

    algorithm: Algorithm
    settings: Settings
    effort: float  # either budget may be infinite
    time_limit: float
    threads: int
    verbose: bool
    form: str | None  # `settings` gets it once the columns are known
    holdout: Holdout | None
    knowledge: dict[str, Any]  # the guesses, constraints and own operators, as typed
    checkpoint: Path | None
    any_seed: bool  # the seed was drawn, so a checkpoint's will do as well
    executor: Any  # a Dask client, a scheduler's address or None

    def record(self) -> dict[str, Any]:
        """The options that decided the formulas, as plain values."""
        opcodes, algorithm = self.settings.operators, self.algorithm
        return {
            "algorithm": repr(algorithm) if is_dataclass(algorithm) else type(algorithm).__name__,
            "operators": opcodes and [OPERATORS[code].name for code in opcodes],
            "max_size": self.settings.max_size,
            "share": self.settings.share,
            "loss": self.settings.loss,
            "form": self.form,
            "holdout": self.holdout and str(self.holdout),
            **self.knowledge,
            "effort": self.effort if self.effort < math.inf else None,
            "time_limit": self.time_limit if self.time_limit < math.inf else None,
            "random_state": self.settings.seed,
        }
