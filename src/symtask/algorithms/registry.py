"""The algorithms that users can ask for by name. Each is imported when it is first used."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from symtask.algorithms.protocol import Algorithm

DEFAULT_ALGORITHM = "cooperative"
# Each entry is called with no arguments.
ALGORITHMS = {
    "cooperative": "symtask.algorithms.cooperative.run:Cooperative",
}


def algorithm_named(name: str) -> Algorithm:
    algorithm: Algorithm = pkgutil.resolve_name(ALGORITHMS[name])()
    return algorithm
