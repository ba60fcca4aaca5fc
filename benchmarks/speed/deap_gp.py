"""Standard GP at Kattan's settings, in symtask and on DEAP with NumPy operators, on one core.

    python -m benchmarks.speed.deap_gp [--runs N]

Both evolve the same kind of trees with the same variation on the same rows, but with their own random
numbers, so the speed is also given for each node scored. DEAP gets the usual speed-ups: vectorised
operators, and list slices in place of its deep copies.
"""

import argparse
import functools
import random
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from deap import base, creator, gp, tools

from symtask import StandardGP
from symtask.arrays import Floats
from symtask.data.tasks.dataset import Dataset
from symtask.studies.kattan.problems import FUNCTIONS, Split, split
from symtask.studies.trials import residuals, timed_run

SETTINGS = StandardGP()
TARGET_SPEED_UP = 50


def protected_division(a: Floats, b: Floats) -> Floats:
    return np.where(b == 0, 1.0, np.divide(a, b))


PRIMITIVES = gp.PrimitiveSet("main", 1)
for function in np.add, np.subtract, np.multiply, protected_division:
    PRIMITIVES.addPrimitive(function, 2)
PRIMITIVES.addEphemeralConstant("constant", functools.partial(random.uniform, -1, 1))
creator.create("Error", base.Fitness, weights=(-1.0,))
creator.create("Tree", gp.PrimitiveTree, fitness=creator.Error)


def random_tree(full_to: int, height: int) -> list[Any]:
    def is_leaf(height: int, depth: int) -> bool:
        return depth == height or (depth >= full_to and random.random() < PRIMITIVES.terminalRatio)

    return list(gp.generate(PRIMITIVES, height, height, is_leaf))


def error(tree: Any, rows: Dataset) -> float:
    mean = np.abs(gp.compile(tree, PRIMITIVES)(*rows.columns) - rows.target).mean()
    return float(mean) if np.isfinite(mean) else np.inf


def offspring(select: Callable[[], Any]) -> Any:
    parent = select()
    if random.random() < SETTINGS.crossover:
        donor = select()
        piece = donor[donor.searchSubtree(random.randrange(len(donor)))]
    else:
        piece = random_tree(0, SETTINGS.mutation_height)
    cut = parent.searchSubtree(random.randrange(len(parent)))
    child = creator.Tree(parent[: cut.start] + piece + parent[cut.stop :])
    return child if child.height <= SETTINGS.max_height else creator.Tree(parent)


def on_deap(rows: Split, seed: int) -> tuple[float, int, float]:
    """Seconds, nodes scored and test error."""
    random.seed(seed)
    began, nodes, champion, least = time.perf_counter(), 0, None, np.inf
    lowest, highest = SETTINGS.first_heights
    heights = [lowest + i // 2 % (highest - lowest + 1) for i in range(SETTINGS.population)]
    trees = [creator.Tree(random_tree(height if i % 2 else 1, height)) for i, height in enumerate(heights)]
    for generation in range(SETTINGS.budget + 1):
        if generation:
            winners = iter(tools.selTournament(trees, 2 * len(trees), SETTINGS.tournament))
            trees = [offspring(winners.__next__) for _ in trees]
        for tree in trees:
            tree.fitness.values = (error(tree, rows.training),)
            nodes += len(tree)
        [best] = tools.selBest(trees, 1)
        if (validation := error(best, rows.validation)) < least:
            champion, least = best, validation
    return time.perf_counter() - began, nodes, error(champion, rows.testing)


def on_symtask(rows: Split, seed: int) -> tuple[float, int, float]:
    run, seconds = timed_run(StandardGP(validation=[rows.validation]), [rows.training], seed)
    return seconds, run.histories()[0]["nodes"][-1], residuals(run.programs()[0], "", rows.testing).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=1, help="runs on each of the five functions")
    runs = parser.parse_args().runs
    on_symtask(split("F1", {}, 0), 0)  # loads the kernels
    with np.errstate(all="ignore"):
        results = pd.DataFrame(
            [
                (task, tool, *measure(split(task, {}, seed), seed))
                for task in FUNCTIONS
                for seed in range(runs)
                for tool, measure in (("DEAP", on_deap), ("symtask", on_symtask))
            ],
            columns=["task", "tool", "seconds", "nodes", "test error"],
        )
    summaries = {"seconds": "mean", "nodes": "mean", "test error": "median"}
    print(results.groupby(["task", "tool"]).agg(summaries).to_string(float_format="{:.3g}".format))
    means = results.groupby("tool")[["seconds", "nodes"]].mean()
    print(f"\nMeans of {runs * len(FUNCTIONS)} runs:\n{means.to_string(float_format='{:.3g}'.format)}")
    seconds, nodes = means.loc["DEAP"] / means.loc["symtask"]
    print(f"\nsymtask is {seconds:.0f} times as fast for a run, and {seconds / nodes:.0f} times for a node.")
    if min(seconds, seconds / nodes) < TARGET_SPEED_UP:
        raise SystemExit(f"That misses the target of {TARGET_SPEED_UP} times.")


if __name__ == "__main__":
    main()
