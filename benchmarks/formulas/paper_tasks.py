"""The default search on the two papers' regression tasks: each set together, on one core."""

import numpy as np
import pandas as pd

from benchmarks.harness.common import without
from benchmarks.harness.runner import arguments, run_trials
from symtask import Task, search
from symtask.studies.dulava.problems import ASSIGNMENTS, ROWS
from symtask.studies.kattan.problems import FUNCTIONS

# Each task is a law, its inputs, their range and a row count. On [0, 1] nothing can identify Kattan's F3.
SETS = {
    name: [(law, inputs, (-reach, reach), ROWS[len(inputs)]) for law, reach, inputs in problems]
    for name, problems in ASSIGNMENTS.items()
}
SETS["Kattan without F3"] = [(law, ("x",), (0, 1), 100) for name, law in FUNCTIONS.items() if name != "F3"]
SETS["Kattan's F3 on [0, 10]"] = [(FUNCTIONS["F3"], ("x",), (0, 10), 100)]


def paper_set(name, seed):
    rng, tasks = np.random.default_rng(seed), []
    for number, (law, inputs, ends, rows) in enumerate(SETS[name]):
        X = pd.DataFrame({each: rng.uniform(*ends, rows) for each in inputs})
        tasks.append(Task(str(number), X, law(*X.to_numpy().T)))
    result, exact = (
        search(
            tasks,
            time_limit=30 if len(tasks) == 1 else 4,
            n_jobs=1,
            random_state=seed,
            **without("standard_forms"),
        ),
        [],
    )
    for model, (law, inputs, (low, high), _) in zip(result.values(), SETS[name], strict=True):
        fresh = pd.DataFrame(
            {each: rng.uniform(low - 0.05 * (high - low), 1.05 * high, 1000) for each in inputs}
        )
        truth = law(*fresh.to_numpy().T)
        exact.append(np.mean((model.predict(fresh) - truth) ** 2) < 1e-18 * np.mean(truth**2))
    return (
        name,
        np.mean(exact),
        all(exact),
        all(exact) and result.seconds < (30 if len(tasks) == 1 else 2),
        result.seconds,
    )


def main():
    parser = arguments(__doc__, seeds=10)
    parser.add_argument("--sets", type=int, default=len(SETS), help="how many of the sets to run")
    options = parser.parse_args()
    keys = [(name, seed) for name in list(SETS)[: options.sets] for seed in range(options.seeds)]
    table = pd.DataFrame(
        run_trials(paper_set, keys, options).values(),
        columns=["set", "tasks exact", "all exact", "in time", "seconds"],
    )
    print(
        table.groupby("set", sort=False)
        .agg({**dict.fromkeys(table.columns[1:4], "mean"), "seconds": "median"})
        .to_string(float_format="%.2f")
    )


if __name__ == "__main__":
    main()
