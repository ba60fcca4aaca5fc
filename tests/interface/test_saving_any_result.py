"""Whatever a result holds, a saved one holds it again when it is loaded."""

import dataclasses
import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from strategies import any_name, as_read, expressions, finite_numbers

from symtask import Formula, Result, load
from symtask.data.tables.dates import ORDERS, SECONDS_IN
from symtask.data.tables.encoding import Column, Encoding
from symtask.data.tables.notation import Style
from symtask.data.tasks.inputs import Group
from symtask.expressions.program import Program
from symtask.fitting.constraints import Anchor, ConstraintChecker, Constraints
from symtask.fitting.estimate import Estimate, SharedLaw
from symtask.fitting.noise import Noise, Profile, Scatter
from symtask.results.assessment import Assessment
from symtask.results.law import Law
from symtask.results.links import LINKS
from symtask.results.task_model import TaskModel

# Longer than any name that a column gets.
CONSTANTS, INTERMEDIATE, GROUP = (
    ("amplitude_of_it", "rate_of_it_all"),
    "an_intermediate",
    "the group's column",
)
any_number = finite_numbers | st.sampled_from([math.nan, math.inf, -math.inf])
scores = finite_numbers | st.just(math.nan)
row_numbers = st.lists(st.integers(1, 10**7), max_size=2).map(tuple)
styles = st.builds(
    Style,
    st.sampled_from([None, ".", ","]),
    st.sampled_from([None, False, True]),
    st.sampled_from([None, *ORDERS]),
    st.none() | st.integers(1800, 2199),
)


def distinct(values, least, most):
    return st.lists(values, min_size=least, max_size=most, unique=True).map(tuple)


def subsets(values):
    """In their order."""
    return st.sets(st.sampled_from(values)).map(lambda kept: tuple(each for each in values if each in kept))


def numbers(*shape):
    return arrays(float, shape, elements=any_number)


def formulas_over(names):
    return expressions(list(names), finite_numbers, most_operators=4).map(as_read)


def columns(name):
    times = {"origin": st.none() | st.datetimes().map(str), "unit": st.sampled_from(list(SECONDS_IN))}
    kinds = ({"style": styles}, {"levels": distinct(any_name, 2, 3)}, {"style": styles, **times})
    return st.one_of(*map(st.fixed_dictionaries, kinds)).map(lambda fields: Column(name, **fields))


@st.composite
def encodings(draw):
    names = draw(distinct(any_name, 1, 3))
    header, layout = (GROUP, *names), draw(distinct(any_name, 0, 2))
    return Encoding(header, tuple(draw(columns(name)) for name in names), draw(st.booleans()), layout)


@st.composite
def estimates(draw, inputs, like=None):
    """The tasks of a law are `like` its typical one in form, signs and scatter."""
    count = len(CONSTANTS)
    if like:
        form, signs, scatter = like.form, like.signs, like.noise.scatter
    else:
        form = draw(formulas_over([*inputs, *CONSTANTS]))
        signs = draw(arrays(float, count, elements=st.sampled_from([0.0, 1.0, -1.0])))
        read = [name for name in Program((form,)).inputs if name in inputs]
        pairs = st.tuples(finite_numbers, finite_numbers)
        profiles = st.builds(Profile, st.sampled_from([None, *read]), pairs, pairs)
        scatter = Scatter(*draw(pairs), profile=draw(profiles), mixture=draw(pairs))
    scatter = scatter._replace(sign=draw(st.sampled_from([0.0, 1.0, -1.0])))
    return Estimate(
        form,
        CONSTANTS,
        values=draw(numbers(count)),
        signs=signs,
        covariance=draw(numbers(count, count)),
        noise=Noise(*draw(numbers(3)).tolist(), scatter),
        rounded=draw(numbers(count)),
        undetermined=draw(subsets(CONSTANTS)),
    )


@st.composite
def checkers(draw, inputs):
    some_inputs, moderate = st.sampled_from(list(inputs)), st.floats(-1e6, 1e6)
    constraints = Constraints(
        draw(st.dictionaries(some_inputs, st.sampled_from([-1, 1]))),
        draw(st.just(-math.inf) | moderate),
        draw(st.just(math.inf) | moderate),
        tuple(
            draw(st.lists(st.builds(Anchor, st.dictionaries(some_inputs, moderate), moderate), max_size=1))
        ),
    )
    return ConstraintChecker(
        constraints, {name: sorted(draw(st.tuples(moderate, moderate))) for name in inputs}, 2.5
    )


@st.composite
def laws(draw, inputs, tasks, models):
    """The first tasks were fitted together, and any others were calibrated later."""
    typical = dataclasses.replace(draw(estimates(inputs)), between_degrees=draw(finite_numbers))
    fitted, count = tasks[: draw(st.integers(1, len(tasks)))], len(CONSTANTS)
    shared = SharedLaw(
        typical,
        per_task=draw(st.tuples(*[st.booleans()] * count)),
        bounds=draw(numbers(count, 2)),
        spreads=draw(numbers(count)),
        shared_covariance=draw(numbers(count, count)),
        trends=draw(st.dictionaries(st.sampled_from(CONSTANTS), formulas_over([*inputs, GROUP]))),
        estimates={name: draw(estimates(inputs, typical)) for name in fitted},
        members=draw(subsets(fitted)),
        unidentified=draw(subsets(CONSTANTS)),
        family=draw(any_name),
        made_common=draw(subsets(CONSTANTS)),
        checker=draw(st.none() | checkers(inputs)),
    )
    return Law(0, shared, models, {name: draw(estimates(inputs, typical)) for name in tasks[len(fitted) :]})


@st.composite
def formulas(draw, encoding, classes, link, estimate):
    definitions = tuple(draw(st.dictionaries(st.just(INTERMEDIATE), formulas_over(encoding.inputs))).items())
    outputs = [formulas_over([*encoding.inputs, *dict(definitions)])] * max(len(classes) - 1, 1)
    names = ("accuracy",) if classes else ("rmse", "r2")
    program = Program(draw(st.tuples(*outputs)), definitions)
    return Formula(program, encoding, classes, link, {name: draw(scores) for name in names}, draw(estimate))


@st.composite
def task_models(draw, name, encoding, law):
    """A task of a law has one formula whose estimate is the law's."""
    labels = st.just(()) | distinct(any_name, 2, 3) | distinct(st.integers(), 2, 3) | st.just((False, True))
    classes = () if law else draw(labels)
    link = draw(st.sampled_from(LINKS)) if len(classes) == 2 else LINKS[0]
    sources = [st.none() if classes else st.none() | estimates(encoding.inputs)] * draw(st.integers(1, 2))
    sources += [st.just(law.estimates[name])] if law else []
    front = tuple(draw(formulas(encoding, classes, link, estimate)) for estimate in sources)
    front = (*front[:-1], dataclasses.replace(front[-1], law=0)) if law else front
    return TaskModel(
        name,
        front,
        chosen=draw(st.integers(0, len(front) - 1)),
        rows=draw(st.integers(1, 10**9)),
        source=draw(any_name),
        target=draw(any_name),
        group=Group(GROUP, draw(any_name)) if law or draw(st.booleans()) else None,
        ranges={each: draw(st.tuples(finite_numbers, finite_numbers)) for each in encoding.inputs},
        outliers=draw(row_numbers),
        missed=draw(row_numbers),
        row_noun=draw(any_name),
        drifts=draw(st.booleans()),
    )


def assessments(models):
    counts = st.integers(0, 10**6).map(float)
    of_one = st.fixed_dictionaries({"rows": counts, "unpredicted": counts, "rmse": scores})
    of_all = st.fixed_dictionaries(dict.fromkeys((model.source for model in models.values()), of_one))
    return st.builds(Assessment, any_name, of_all, st.just({name: models[name].chosen for name in models}))


@st.composite
def results(draw):
    """Some tasks may share a law and its table, and each other one has a table of its own."""
    names, encoding, models = draw(distinct(any_name, 1, 3)), draw(encodings()), {}
    lawful = draw(subsets(names))
    law = draw(laws(encoding.inputs, lawful, models)) if lawful else None
    for name in names:
        models[name] = draw(
            task_models(name, *((encoding, law) if name in lawful else (draw(encodings()), None)))
        )
    transfer = draw(st.none() | arrays(float, (len(names),) * 2, elements=scores))
    return Result(
        models,
        draw(st.dictionaries(any_name, st.none() | any_name | st.integers() | finite_numbers, max_size=2)),
        None if transfer is None else pd.DataFrame(transfer, names, names),
        [law] if law else [],
        _assessment=draw(st.none() | assessments(models)),
    )


def spelled_out(value):
    """Every field at any depth, as text in which NaN equals itself and -0.0 is not 0.0."""
    if dataclasses.is_dataclass(value):
        return {field.name: spelled_out(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, ConstraintChecker):
        return spelled_out([value.constraints, value.names, value.box, value.size])
    if isinstance(value, pd.DataFrame):
        return spelled_out(value.to_dict())
    if isinstance(value, Mapping):
        return [(key, spelled_out(item)) for key, item in value.items()]
    if isinstance(value, tuple | list):
        return list(map(spelled_out, value))
    return repr(value.tolist() if isinstance(value, np.ndarray) else value)


@settings(max_examples=settings().max_examples // 2)
@given(result=results())
def test_a_loaded_result_equals_the_saved_one_and_saves_the_same_file(tmp_path_factory, result):
    first, second = (tmp_path_factory.getbasetemp() / name for name in ("first.json", "second.json"))
    result.save(first)
    loaded = load(first)
    assert spelled_out(loaded) == spelled_out(result)
    assert [law.members for law in loaded.laws] == [law.members for law in result.laws]
    loaded.save(second)
    assert second.read_bytes() == first.read_bytes()
