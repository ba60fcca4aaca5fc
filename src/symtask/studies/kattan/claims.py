"""What the paper says its experiments show (section V and the conclusion)."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from symtask.arrays import Floats
from symtask.studies.claims import ABOVE_ONE, BELOW_ONE, Claim, at_least, at_most
from symtask.studies.kattan.experiments import Outcome, stacked
from symtask.studies.kattan.problems import FUNCTIONS, SETS

Pairs = Sequence[tuple[int, int]]
PAIRS = list(itertools.combinations(range(5), 2))
TIME_SAVED = {"regression": 22, "classification": 14, "mixed": 25}  # per cent
WINS = {"regression": {"mean": 4, "median": 3}, "mixed": {"mean": 3, "median": 2}, "classification": {}}


def _pm_ratio(pairs: Pairs, among: Pairs = PAIRS) -> Callable[[Floats], float]:
    """The least PM of the pairs, both directions together, over the highest of the other pairs."""

    def figure(pm: Floats) -> float:
        both = pm + pm.T
        return min(both[pair] for pair in pairs) / max(both[pair] for pair in among if pair not in pairs)

    return figure


def _pm_claims(name: str) -> list[tuple[str, str, Callable[[Floats], float]]]:
    highest = "PM, it / highest other pair"
    if name == "regression":
        text, measure = "F1-F3, F1-F5 and F2-F5 cross best", "PM, least of them / highest other pair"
        return [(text, measure, _pm_ratio([(0, 2), (0, 4), (1, 4)]))]
    if name == "classification":
        return [("Breast and Tic-Tac-Toe cross best", highest, _pm_ratio([(3, 4)]))]
    across = list(itertools.product(range(3), (3, 4)))
    return [
        ("F1-F3 cross best", highest, _pm_ratio([(0, 2)])),
        (
            "F1-F3 and F1-F2 cross better than any function with a table",
            "PM, lesser of them / highest such pair",
            _pm_ratio([(0, 2), (0, 1)], across),
        ),
    ]


def _error_claims(name: str, errors: Floats) -> list[Claim]:
    claims = [
        Claim(
            name,
            f"GP-Tasking has the lower {average} error on {wins} of 5 tasks",
            "such tasks",
            at_least(wins),
            errors,
            lambda each: float((each[0] < each[1]).sum()),
            getattr(np, average),
        )
        for average, wins in WINS[name].items()
    ]
    functions = [task in FUNCTIONS for task in SETS[name]]
    if any(functions):
        text, measure = "Regression errors are not far from standard GP's", "median error ratio, worst task"
        runs = errors[..., functions]
        claims.append(
            Claim(name, text, measure, at_most(1.25), runs, lambda e: (e[0] / e[1]).max(), np.median)
        )
    if not all(functions):
        text, measure = "Error rates are close to standard GP's", "difference of means, worst task"
        runs = errors[..., np.logical_not(functions)]
        claims.append(Claim(name, text, measure, at_most(0.05), runs, lambda e: np.abs(e[0] - e[1]).max()))
    return claims


def set_claims(name: str, outcomes: Sequence[Outcome]) -> list[Claim]:
    seconds, sizes = stacked(outcomes, "seconds"), stacked(outcomes, "mean_sizes")[..., -1]
    return [
        Claim(
            name,
            f"GP-Tasking takes less time ({TIME_SAVED[name]}% less in the paper)",
            "time ratio",
            BELOW_ONE,
            seconds,
            lambda means: means[0] / means[1],
        ),
        Claim(
            name,
            "Its trees are smaller than standard GP's on every task",
            "last mean size ratio, worst task",
            BELOW_ONE,
            sizes,
            lambda means: (means[0] / means[1]).max(),
        ),
        *_error_claims(name, stacked(outcomes, "errors")),
        *(
            Claim(name, text, measure, ABOVE_ONE, stacked(outcomes, "pm"), figure)
            for text, measure, figure in _pm_claims(name)
        ),
    ]
