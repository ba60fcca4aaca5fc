"""Shared laws on real grouped studies: squared error on a quarter of each group's rows, held out."""

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from benchmarks.harness.common import numpy_value
from benchmarks.harness.group_baselines import mean_square
from benchmarks.harness.runner import arguments, run_trials
from benchmarks.laws.small_studies import PEERS
from symtask import SymbolicRegressor

# The textbook's law for each study, in its last input, with starting values.
TEXTBOOK = {
    "theophylline": ("A*(exp(-a*x) - exp(-b*x))", {"A": 10, "a": 0.08, "b": 1.5}),
    "indomethacin": ("A*exp(-a*x) + B*exp(-b*x)", {"A": 2.8, "a": 2.4, "B": 0.6, "b": 0.3}),
    "orange_trees": ("A/(1 + exp((m - x)/s))", {"A": 190, "m": 730, "s": 350}),
    "puromycin": ("V*x/(K + x)", {"V": 190, "K": 0.06}),
    "dnase_assay": ("A + (B - A)/(1 + exp((m - log(x))/s))", {"A": 0.01, "B": 2.4, "m": 1.5, "s": 1.05}),
    "chick_weight": ("A/(1 + exp((m - x)/s))", {"A": 330, "m": 16, "s": 8}),
    "beer_absorption": ("-log(a + exp(-b*x))", {"a": 0.05, "b": 0.2}),
    "supernova_light_curves": ("A*exp(-(x - m)/f)/(1 + exp(-(x - m)/r))", {"A": 2, "m": -5, "f": 20, "r": 3}),
    "aluminium_stress_strain": ("B - (B - A)*exp(-k*x)", {"A": 50, "B": 100, "k": 50}),
}


def split(path, seed):
    """A group's first and last rows stay in training, so that held-out rows are not extrapolations."""
    table, rng = pd.read_csv(path), np.random.default_rng(seed)
    held = [rng.permutation(rows.index[1:-1])[: len(rows) // 4] for _, rows in table.groupby("group")]
    is_held = table.index.isin(np.concatenate(held))
    return table[~is_held], table[is_held], table.columns[-1]


def textbook_predictions(name, train, test, target):
    """Least squares in each group, started from the fit to all groups; too small a group keeps that fit."""
    form, start = TEXTBOOK[name]

    def value(vector, rows):
        return numpy_value(form, dict(zip(start, vector, strict=True)) | {"x": rows.iloc[:, -2].to_numpy()})

    def fit(vector, rows):
        misses = lambda vector: np.nan_to_num(value(vector, rows) - rows[target].to_numpy()).clip(-1e9, 1e9)  # noqa: E731
        return least_squares(misses, vector, x_scale="jac", max_nfev=200).x

    pooled, out = fit(list(start.values()), train), np.zeros(len(test))
    for group, rows in train.groupby("group"):
        wanted = (test["group"] == group).to_numpy()
        out[wanted] = value(fit(pooled, rows) if len(rows) > len(start) else pooled, test[wanted])
    return out


def real_study(path, seed, tool):
    train, test, target = split(path, seed)
    if tool in PEERS:
        found = {name: values for name, (values,) in PEERS[tool](train, [test], target).items()}
    elif tool == "textbook":
        found = {tool: textbook_predictions(path.stem, train, test, target)} if path.stem in TEXTBOOK else {}
    else:
        model = SymbolicRegressor(group="group", share=tool, n_jobs=1, random_state=seed)
        found = {
            f"symtask {tool}": model.fit(train.drop(columns=target), train[target]).predict(
                test.drop(columns=target)
            )
        }
    return [(path.stem, name, mean_square(values, test[target])) for name, values in found.items()]


def theophylline(folder):
    table = pd.read_csv(folder / "theophylline.csv")
    model = SymbolicRegressor(group="group", n_jobs=1).fit(table.iloc[:, :-1], table.iloc[:, -1])
    late = (
        table.iloc[:, :2]
        .drop_duplicates()
        .merge(pd.DataFrame({"time_h": np.linspace(12, 48, 73)}), how="cross")
    )
    curves = model.predict(late).reshape(12, -1)
    for law in model.result_.laws:
        print(f"Theophylline: {law.form}, {len(law.members)} subjects, {len(law.per_task)} constants each")
    print(f"From 12 h to 48 h: positive {np.all(curves > 0)}, falling {np.all(np.diff(curves) < 0)}")


def left_out_temperature(folder, temperature):
    table = pd.read_csv(folder / "aluminium_stress_strain.csv")
    train, test = table[table["group"] != temperature], table[table["group"] == temperature]
    model = SymbolicRegressor(group="group", n_jobs=1).fit(train.iloc[:, :-1], train.iloc[:, -1])
    return mean_square(model.predict(test.iloc[:, :-1]), test.iloc[:, -1]) ** 0.5


def main():
    parser = arguments(__doc__, "folder of CSV files: `group` first, the target last", seeds=3)
    parser.add_argument("--tools", nargs="+", default=["auto", *PEERS, "textbook"])
    options = parser.parse_args()
    paths = sorted(options.data.glob("*.csv"))
    keys = [(path, seed, tool) for path in paths for seed in range(options.seeds) for tool in options.tools]
    rows = [row for rows in run_trials(real_study, keys, options).values() for row in rows]
    errors = pd.DataFrame(rows, columns=["study", "tool", "error"]).pivot_table("error", "study", "tool")
    print(errors.to_string(float_format="%.4g"))
    if "symtask auto" in errors:
        print(
            "\nsymtask's error over each",
            errors.rdiv(errors["symtask auto"], axis=0).to_string(float_format="%.2f"),
            sep="\n",
        )
        theophylline(options.data)
        inner = np.unique(pd.read_csv(options.data / "aluminium_stress_strain.csv")["group"])[2:-1:3]
        misses = run_trials(left_out_temperature, [(options.data, level) for level in inner], options)
        print(
            "Aluminium, RMSE in MPa of a temperature left out:",
            {int(key[1]): round(v, 2) for key, v in misses.items()},
        )


if __name__ == "__main__":
    main()
