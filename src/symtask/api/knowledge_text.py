"""The text of `constraints`, `guesses` and users' own operators."""

import ast
import itertools
import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from symtask.algorithms.protocol import MACRO_ARGUMENTS, MOST_MACRO_NODES, MOST_MACROS
from symtask.api.option_text import narrow, number_in, statements_of
from symtask.data.tasks.dataset import Dataset
from symtask.errors import InputError, suggestion
from symtask.expressions.operators import SELECTABLE
from symtask.expressions.parser import expression
from symtask.expressions.tree import Expr, Symbol, size, substitute, symbols
from symtask.fitting.constraints import Anchor, Constraints

PREDICTION = "prediction"
_EXAMPLE = (
    "increasing(dose); 0 <= prediction <= 100; prediction(time=0) == 0; 0 <= time <= 48; never(exp(exp))"
)


def read_operator(text: str) -> tuple[str, Expr]:
    """The name and the body of `hill(x, k) = x/(k + x)`, with MACRO_ARGUMENTS for its arguments."""
    head, _, body = text.partition("=")
    match [*statements_of("operators", head), *statements_of("operators", body)]:
        case [
            ast.Expr(value=ast.Call(func=ast.Name(id=name), args=args, keywords=[])),
            ast.Expr(value=value),
        ]:
            names = [arg.id for arg in args if isinstance(arg, ast.Name)]
            expr = expression(value, names)
            is_sound = 0 < len(args) == len(set(names)) == len(symbols(expr)) <= len(MACRO_ARGUMENTS)
            if is_sound and size(expr) <= MOST_MACRO_NODES:
                return name, substitute(expr, dict(zip(names, map(Symbol, MACRO_ARGUMENTS), strict=False)))
    raise InputError(
        f"{text.strip()!r} is not an operator like 'hill(x, k) = x/(k + x)', with up to "
        f"{len(MACRO_ARGUMENTS)} arguments that it all uses and {MOST_MACRO_NODES} nodes."
    )


def read_operators(texts: Sequence[str]) -> dict[str, Expr]:
    macros = dict(map(read_operator, texts))
    if not len(macros) == len(texts) <= MOST_MACROS:
        raise InputError(f"You may add up to {MOST_MACROS} operators of your own, each with its own name.")
    return macros


def read_guesses(value: Any) -> tuple[Expr, ...]:
    guesses = []
    for statement in statements_of("guesses", value):
        if not isinstance(statement, ast.Expr):
            raise InputError("A guess is a formula of the inputs, as in '3*exp(-0.5*time)'.")
        guesses.append(expression(statement.value, None))
    return tuple(guesses)


def _name(node: ast.expr) -> str:
    expr = expression(node, None)
    if not isinstance(expr, Symbol):
        raise InputError(f"In the constraints, {ast.unparse(node)!r} must be the name of a column.")
    return expr.name


def _operator(name: str) -> int:
    if name not in SELECTABLE:
        raise InputError(f"In the constraints, {name!r} is not an operator{suggestion(name, SELECTABLE)}")
    return SELECTABLE[name]


def _anchor(at: ast.Call, value: ast.expr) -> Anchor:
    """A column whose name is no identifier is written as prediction({"rain %": 0})."""
    inputs = {str(keyword.arg): number_in("constraints", keyword.value) for keyword in at.keywords}
    for given in at.args:
        if not isinstance(given, ast.Dict):
            raise InputError("An anchor names its inputs, as in prediction(time=0) == 0.")
        inputs |= {
            _name(key or given): number_in("constraints", item)
            for key, item in zip(given.keys, given.values, strict=True)
        }
    return Anchor(inputs, number_in("constraints", value))


def read_constraints(value: Any) -> Constraints:
    rules, limits = Constraints(), dict[str, tuple[float, float]]()
    for statement in statements_of("constraints", value):
        match statement.value if isinstance(statement, ast.Expr) else None:
            case ast.Call(func=ast.Name(id="increasing" | "decreasing" as word), args=[_, *_] as args):
                sign = 1.0 if word == "increasing" else -1.0
                for name in map(_name, args):
                    if rules.directions.get(name, sign) != sign:
                        raise InputError(
                            f"The prediction cannot be both increasing and decreasing in {name!r}."
                        )
                    rules = replace(rules, directions={**rules.directions, name: sign})
            case ast.Call(
                func=ast.Name(id="never"), args=[ast.Call(func=ast.Name(id=outer), args=[ast.Name(id=inner)])]
            ):
                rules = replace(rules, nestings=rules.nestings | {(_operator(outer), _operator(inner))})
            case ast.Compare(
                left=ast.Call(func=ast.Name(id="prediction")) as at, ops=[ast.Eq()], comparators=[level]
            ):
                rules = replace(rules, anchors=(*rules.anchors, _anchor(at, level)))
            case ast.Compare() as comparison:
                narrow("constraints", limits, comparison)
            case _:
                raise InputError(
                    f"{ast.unparse(statement)!r} is not a constraint like those in {_EXAMPLE!r}."
                )
    low, high = limits.pop(PREDICTION, (-math.inf, math.inf))
    _check_anchors(rules := replace(rules, low=low, high=high, ranges=limits))
    return rules


def _check_anchors(rules: Constraints) -> None:
    for anchor in rules.anchors:
        if not anchor.inputs or anchor.inputs.keys() != rules.anchors[0].inputs.keys():
            raise InputError("Every anchor must name the same inputs, as in prediction(time=0) == 0.")
        if not rules.low <= anchor.value <= rules.high:
            raise InputError(f"The anchor's value {anchor.value:g} is outside the prediction's bounds.")
    for first, second in itertools.permutations(rules.anchors, 2):
        moves = [
            (name, second.inputs[name] - value)
            for name, value in first.inputs.items()
            if second.inputs[name] != value
        ]
        if not moves:
            raise InputError("Two anchors are at the same inputs.")
        if (
            all(move * rules.directions.get(name, 0.0) > 0 for name, move in moves)
            and second.value < first.value
        ):
            raise InputError("Two anchors go against the direction that the prediction must take.")


def check_against(datasets: Sequence[Dataset], rules: Constraints | None, guesses: Collection[Expr]) -> None:
    """Every name must be an input of some task, and anchors' of all."""
    inputs = list(dict.fromkeys(name for dataset in datasets for name in dataset.inputs))
    named = [("A guess", name) for guess in guesses for name in symbols(guess)]
    anchored = list(rules.anchors[0].inputs) if rules and rules.anchors else []
    named += [
        ("A constraint", name) for name in ((*rules.directions, *rules.ranges, *anchored) if rules else ())
    ]
    for what, name in named:
        if name not in inputs:
            raise InputError(f"{what} reads {name!r}, which is not an input{suggestion(name, inputs)}")
    for dataset in datasets if rules else ():
        if absent := [name for name in anchored if name not in dataset.inputs]:
            raise InputError(f"An anchor reads {absent[0]!r}, which the task {dataset.name!r} lacks.")
        is_bounded = rules and (rules.anchors or rules.low > -math.inf or rules.high < math.inf)
        if len(dataset.classes) > 2 or (dataset.classes and is_bounded):
            raise InputError(
                f"The task {dataset.name!r} has classes: with two it takes directions, ranges and banned "
                "nestings, and with more it takes no constraints."
            )
