"""One rule that turns repeated runs into a verdict on a claim."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from symtask.arrays import Floats

RESAMPLES = 1000
FEWEST_RUNS = 10  # a bootstrap of fewer runs is too narrow to trust


class Range(NamedTuple):
    """The values of a figure for which a claim holds, both ends included."""

    low: float
    high: float
    text: str


BELOW_ONE = Range(-math.inf, math.nextafter(1, 0), "< 1")
ABOVE_ONE = Range(math.nextafter(1, 2), math.inf, "> 1")
NEAR_ONE = Range(0.8, 1.25, "0.8 to 1.25")


def at_least(value: float) -> Range:
    return Range(value, math.inf, f"≥ {value:g}")


def at_most(value: float) -> Range:
    return Range(-math.inf, value, f"≤ {value:g}")


class Claim(NamedTuple):
    section: str
    text: str
    measure: str
    holds: Range
    runs: Floats  # one line for each run; methods on one line saw the same data
    figure: Callable[[Floats], float]  # from the mean of the lines, unless `summarise` says otherwise
    summarise: Callable[..., Floats] = np.mean


def verdict(low: float, high: float, holds: Range) -> str:
    """From a figure's confidence interval."""
    if holds.low <= low and high <= holds.high:
        return "reproduced"
    return "not reproduced" if high < holds.low or low > holds.high else "inconclusive"


@np.errstate(all="ignore")
def _estimate(claim: Claim) -> tuple[float, float, float]:
    """The figure and its 95% percentile bootstrap interval over runs, which is NaN for too few."""

    def figure(runs: Floats) -> float:
        return claim.figure(claim.summarise(runs, axis=0))

    count, low, high = len(claim.runs), math.nan, math.nan
    if count >= FEWEST_RUNS:
        resamples = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
        low, high = np.quantile(
            [figure(claim.runs[each]) for each in resamples], [0.025, 0.975], method="nearest"
        )
    return figure(claim.runs), low, high


def judged(claims: list[Claim]) -> pd.DataFrame:
    rows = []
    for claim in claims:
        figure, low, high = _estimate(claim)
        rows.append((*claim[:3], claim.holds.text, figure, low, high, verdict(low, high, claim.holds)))
    columns = ["section", "claim", "measure", "holds if", "ours", "low", "high", "verdict"]
    return pd.DataFrame(rows, columns=columns)
