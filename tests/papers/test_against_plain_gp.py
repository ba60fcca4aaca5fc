"""The kernels and a plain implementation should give one distribution of results."""

import random

import numpy as np
import plain_gp
import pytest
from scipy.stats import ks_2samp

from symtask import MFO, GPTasking, SingleObjective, StandardGP
from symtask.studies.dulava.problems import sample
from symtask.studies.trials import timed_run

TASKS = sample("Koza", 0)
X, TARGETS = TASKS[0].columns[0], np.array([task.target for task in TASKS])
SLOW_RUNS, FAST_RUNS = 50, 300
SIGNIFICANCE = 0.001


def least_p_value(fast, slow):
    """Rounding keeps equal errors of the same function equal."""
    return ks_2samp(np.round(fast, 9), np.round(slow, 9), axis=0, method="asymp").pvalue.min()


def dulava_results(method, tasks):
    runs = [timed_run(method, TASKS[:tasks], seed)[0].histories() for seed in range(FAST_RUNS)]
    return [[*(history["error"][-1] for history in run), run[0]["generation"][-1]] for run in runs]


@pytest.mark.parametrize(
    ("method", "tasks", "rules", "unlike"),
    [
        (MFO, 3, (1.0, 0.6, True), {"improvement": "on-height"}),
        (SingleObjective, 1, (0.3, 0.3, False), {"survival": "random"}),
    ],
)
def test_dulavas_methods_match_the_plain_version(method, tasks, rules, unlike):
    random.seed(0)
    runs = [plain_gp.mfo(X, TARGETS[:tasks], 30, 9_000, *rules) for _ in range(SLOW_RUNS)]
    slow = [[*errors, generations] for errors, generations in runs]
    settings = {"population": 30, "budget": 9_000 // tasks}
    assert least_p_value(dulava_results(method(**settings), tasks), slow) > SIGNIFICANCE
    assert least_p_value(dulava_results(method(**settings, **unlike), tasks), slow) < SIGNIFICANCE


def kattan_results(method, tasks):
    results = []
    for seed in range(FAST_RUNS):
        run, _ = timed_run(method, TASKS[-tasks:], seed)
        histories, [team] = run.histories(), run.teams
        pm = team.state.constructive / np.maximum(team.state.tried, 1)
        results.append([*(each["error"][-1] for each in histories), histories[0]["mean_size"][-1], pm.sum()])
    return results


@pytest.mark.parametrize(("method", "tasks"), [(GPTasking, 3), (StandardGP, 1)])
def test_kattans_methods_match_the_plain_version(method, tasks):
    random.seed(0)
    runs = [plain_gp.gp_tasking(X, TARGETS[-tasks:], 40, 12) for _ in range(SLOW_RUNS)]
    slow = [[*errors, size, pm.sum()] for errors, size, pm in runs]
    settings = {"population": 40, "budget": 12, "validation": 0}
    assert least_p_value(kattan_results(method(**settings), tasks), slow) > SIGNIFICANCE
    assert least_p_value(kattan_results(method(**settings, tournament=2), tasks), slow) < SIGNIFICANCE
