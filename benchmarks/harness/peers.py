"""The other tools, with their authors' settings but symtask's operators, one thread and a clock.

This module also runs in the peers' own environments, so it imports only NumPy at the top.
"""

import re
import time
import timeit
import warnings
from functools import cache
from typing import NamedTuple

import numpy as np

FUNCTIONS = ("square", "sqrt", "exp", "log", "sin", "cos")


class Question(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    seed: int = 0
    size: int = 60
    also: tuple[str, ...] = ()  # further functions, for the tools that have them


class Model(NamedTuple):
    text: str  # Python syntax over x0, x1, ...
    training_error: float
    predictions: np.ndarray


class Answer(NamedTuple):
    front: list[Model]
    chosen: int
    seconds: float


def model_of(text, predict, question):
    with np.errstate(all="ignore"):
        error = np.mean((predict(question.X) - question.y) ** 2)
        predictions = predict(question.X_test) + np.zeros(len(question.X_test))
    return Model(text, float(np.nan_to_num(error, nan=np.inf)), predictions)


def _seconds_to_fit(estimator, question):
    began = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        estimator.fit(question.X, question.y)
    return time.perf_counter() - began


def operon(seconds, question):
    """Its SRBench entry. It counts `w*x` as one node, so it gets two thirds of the size as its length."""
    from pyoperon.sklearn import SymbolicRegressor
    from sklearn.ensemble import RandomForestRegressor

    X, y = question.X[:2000], question.y[:2000]
    noise = np.std(y - RandomForestRegressor(random_state=0, n_estimators=20).fit(X, y).predict(X))
    estimator = SymbolicRegressor(
        allowed_symbols=",".join(("add,sub,mul,div,constant,variable", *FUNCTIONS, *question.also)),
        objectives=["r2", "length"],
        population_size=1000,
        optimizer_iterations=1,
        epsilon=1e-5,
        max_length=2 * question.size // 3,
        generations=10**6,
        max_evaluations=10**9,
        max_time=round(seconds),
        model_selection_criterion="minimum_description_length",
        uncertainty=[max(noise, 1e-9)],
        n_threads=1,
        random_state=question.seed,
    )
    took, front = _seconds_to_fit(estimator, question), []
    for tree in (entry["tree"] for entry in estimator.pareto_front_):
        text = re.sub(r"X(\d+)", lambda name: f"x{int(name[1]) - 1}", estimator.get_model_string(tree, 12))
        front.append(
            model_of(
                text.replace("^", "**"),
                lambda X, tree=tree: estimator.evaluate_model(tree, np.array(X, order="F")),
                question,
            )
        )
    lengths = [entry["minimum_description_length"] for entry in estimator.pareto_front_]
    return Answer(front, int(np.argmin(lengths)), took)


def new_eggp(seconds, size, also=()):
    """Its paper's settings, with a fifth of the population so that seconds hold some generations."""
    from eggp import EGGP

    return EGGP(
        gen=10**6,
        nPop=100,
        maxSize=size,
        nTournament=5,
        pc=0.9,
        pm=0.3,
        optIter=50,
        optRepeat=2,
        nonterminals=",".join(("add,sub,mul,div", *FUNCTIONS, *also)),
        max_time=round(seconds) + 5,  # it takes 5 s off the limit
    )


def eggp(seconds, question):
    """It chooses the most accurate, so it gets the size that its paper uses on real data."""
    estimator = new_eggp(seconds, min(question.size, 30), question.also)
    took, front = _seconds_to_fit(estimator, question), []
    for place, row in enumerate(estimator.results.itertuples()):
        values = row.theta.split(";")
        text = re.sub(r"t\[(\d+)\]", lambda name, values=values: f"({values[int(name[1])]})", row.Numpy)
        text = re.sub(r"x\[:, *(\d+)\]", r"x\1", text).replace("np.", "")
        front.append(model_of(text, lambda X, place=place: estimator.evaluate_model(place, X), question))
    return Answer(front, int(np.argmin([model.training_error for model in front])), took)


def rils_rols(seconds, question):
    """Its operators are fixed, and are symtask's default ones."""
    from rils_rols.rils_rols import RILSROLSRegressor

    estimator = RILSROLSRegressor(
        max_time=seconds, max_fit_calls=10**9, max_complexity=question.size, random_state=question.seed
    )
    took = _seconds_to_fit(estimator, question)
    return Answer([model_of(str(estimator.model_string()), estimator.predict, question)], 0, took)


def gplearn(seconds, question):
    """Its defaults. Its division, root and logarithm are protected."""
    from gplearn.functions import make_function
    from gplearn.genetic import SymbolicRegressor

    own = {"square": lambda x: np.clip(x, -1e50, 1e50) ** 2, "exp": lambda x: np.exp(np.minimum(x, 100))}
    functions = [
        make_function(function=own[name], name=name, arity=1, wrap=False) if name in own else name
        for name in ("add", "sub", "mul", "div", *FUNCTIONS)
    ]
    estimator = SymbolicRegressor(
        generations=0, function_set=functions, warm_start=True, low_memory=True, random_state=question.seed
    )
    took = 0.0
    while took < seconds:
        estimator.generations += 1
        took += _seconds_to_fit(estimator, question)
    signs, stack = {"add": "+", "sub": "-", "mul": "*", "div": "/"}, []
    for node in reversed(estimator._program.program):
        if not hasattr(node, "arity"):
            stack.append(f"x{node}" if isinstance(node, int) else f"({node})")
        elif node.name in signs:
            stack.append(f"({stack.pop()} {signs[node.name]} {stack.pop()})")
        else:
            stack.append(f"{node.name}({stack.pop()})")
    return Answer([model_of(stack[0], estimator.predict, question)], 0, took)


def _new_pysr(seconds, question):
    import sympy
    from pysr import PySRRegressor

    bounded = {f"real_{name}": name for name in question.also if name in ("asin", "acos")}
    return PySRRegressor(
        binary_operators=list("+-*/"),
        unary_operators=[
            *FUNCTIONS,
            *(name for name in question.also if name not in bounded.values()),
            *(f"{own}(x) = abs(x) <= 1 ? {name}(x) : oftype(x, NaN)" for own, name in bounded.items()),
        ],
        extra_sympy_mappings={own: getattr(sympy, name) for own, name in bounded.items()},
        maxsize=question.size,
        batching=len(question.y) > 1000,  # as its manual advises
        timeout_in_seconds=seconds,
        niterations=10**6,
        procs=0,
        multithreading=False,
        update=False,
        progress=False,
        verbosity=0,
        temp_equation_file=True,
    )


@cache
def _compile_pysr(also, rows):
    X = np.random.default_rng(0).uniform(1, 2, (rows, 2))
    question = Question(X, np.exp(X[:, 0] / X[:, 1]), X, also=also)
    for _ in range(2):
        _seconds_to_fit(_new_pysr(2, question), question)


def pysr(seconds, question):
    """Its defaults, after Julia has compiled."""
    _compile_pysr(question.also, 1001)
    estimator = _new_pysr(seconds, question)
    took = _seconds_to_fit(estimator, question)
    front = [
        model_of(str(row.sympy_format), row.lambda_format, question)
        for row in estimator.equations_.itertuples()
    ]
    return Answer(front, int(estimator.get_best().name), took)


def operon_evaluation(_, forest, names, columns, repeats):
    """The least seconds that Operon takes for some trees in postfix order, and their values."""
    import pyoperon

    table = np.asfortranarray(columns.T, np.float32)
    dataset = pyoperon.Dataset(table)
    hashes = {names[variable.Index]: variable.Hash for variable in dataset.Variables}

    def node(item):
        if item not in hashes:
            is_operator = isinstance(item, str)
            return (
                getattr(pyoperon.Node, item.capitalize())() if is_operator else pyoperon.Node.Constant(item)
            )
        variable = pyoperon.Node.Variable(1.0)
        variable.HashValue = hashes[item]
        return variable

    trees = [pyoperon.Tree(list(map(node, items))).UpdateNodes() for items in forest]
    values, rows = np.zeros(len(trees) * len(table), np.float32), pyoperon.Range(0, len(table))
    times = timeit.repeat(
        lambda: pyoperon.EvaluateTrees(trees, dataset, rows, values, 1), number=1, repeat=repeats
    )
    return min(times), values
