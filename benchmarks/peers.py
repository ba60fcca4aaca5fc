"""The other tools, each run in a process of its own with a time and a memory limit."""

import multiprocessing
import resource

import numpy as np

MEMORY_LIMIT = 6 * 2**30


def contained(function, seconds, *arguments):
    limits = (resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))
    with multiprocessing.get_context("spawn").Pool(1, resource.setrlimit, limits) as pool:
        return pool.apply_async(function, (seconds, *arguments)).get(timeout=10 * seconds + 60)


def operon_front(seconds, X, y, X_test, seed, max_length=26):
    """(size, training error, predictions, text) of each model on Operon's front, and the index of its choice.

    The settings are its authors' SRBench entry's, with symtask's operators and no limit but the clock.
    """
    from pyoperon.sklearn import SymbolicRegressor
    from sklearn.ensemble import RandomForestRegressor

    noise = np.std(y - RandomForestRegressor(random_state=seed, n_estimators=30).fit(X, y).predict(X))
    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,square,sqrt,exp,log,sin,cos,constant,variable",
        objectives=["r2", "length"],
        population_size=1000,
        optimizer_iterations=1,
        epsilon=1e-5,
        max_length=max_length,
        generations=10**6,
        max_evaluations=10**9,
        max_time=round(seconds),
        model_selection_criterion="minimum_description_length",
        uncertainty=[max(noise, 1e-9)],
        n_threads=1,
        random_state=seed,
    ).fit(X, y)
    front = [
        (
            entry["complexity"],
            np.mean((model.evaluate_model(entry["tree"], np.asfortranarray(X)) - y) ** 2),
            model.evaluate_model(entry["tree"], np.asfortranarray(X_test)).astype(float),
            model.get_model_string(entry["tree"], 12),
        )
        for entry in model.pareto_front_
    ]
    return front, int(np.argmin([entry["minimum_description_length"] for entry in model.pareto_front_]))
