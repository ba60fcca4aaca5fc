"""The algorithms that users can ask for by name. Each is imported when it is first used."""

import pkgutil

lazy from symtask.algorithms.protocol import Algorithm

DEFAULT_ALGORITHM = "cooperative"
# Each entry is called with no arguments.
ALGORITHMS = {
    "cooperative": "symtask.algorithms.cooperative.scheduling.run:Cooperative",
    "mfo": "symtask.algorithms.papers.dulava_methods:MFO",
    "single-objective": "symtask.algorithms.papers.dulava_methods:SingleObjective",
    "multiple": "symtask.algorithms.papers.dulava_methods:Multiple",
    "gp-tasking": "symtask.algorithms.papers.kattan_methods:GPTasking",
    "gp": "symtask.algorithms.papers.kattan_methods:StandardGP",
    "crossbreeding": "symtask.algorithms.papers.kattan_methods:Crossbreeding",
}


def algorithm_named(name: str) -> Algorithm:
    algorithm: Algorithm = pkgutil.resolve_name(ALGORITHMS[name])()
    return algorithm
