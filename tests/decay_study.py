"""A simulated study for the tests of laws."""

import numpy as np
import pandas as pd

from symtask import Task, search

TEMPERATURES = [20, 32, 44, 68, 80, 92, 104, 116]
FORM = "A*exp(-k*time)"
QUICK = {"effort": 0.01, "n_jobs": 1}


def decays(temperatures, seed=0, rows=12):
    """conc = A*exp(-0.004*temp*time) plus noise of 0.1, where each temperature has its own A of about 10."""
    rng, time = np.random.default_rng(seed), np.linspace(0.2, 8, rows)
    curves = []
    for temp in temperatures:
        start = rng.normal(10, 1)
        conc = start * np.exp(-0.004 * temp * time) + rng.normal(0, 0.1, rows)
        curves.append(pd.DataFrame({"temp": temp, "time": time, "conc": conc, "start": start}))
    return pd.concat(curves, ignore_index=True)


def task_of(table, name="conc", **details):
    return Task(name, table[["temp", "time"]], table[name], group="temp", **details)


def fit_law(table, form=FORM, **options):
    return search(task_of(table), form=form, **QUICK | options)
