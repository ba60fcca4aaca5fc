"""What people read of a law: its form, its trends, and each task's constants with their errors."""

import math
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from functools import partial

import numpy as np

from symtask.arrays import Floats
from symtask.errors import counted, listed
from symtask.expressions.program import Program
from symtask.expressions.text import number_text
from symtask.expressions.tree import Number
from symtask.fitting.constants.places import error_place
from symtask.fitting.estimate import Estimate
from symtask.fitting.noise import Noise
from symtask.present.layout import MEASURES, Equation, Listing, Section, measures_of, score_text
from symtask.results.law import Law
from symtask.results.task_model import TaskModel, name_heading

NOT_DETERMINED = "not determined"


def law_sections(laws: Sequence[Law], models: Mapping[str, TaskModel]) -> Iterator[Section]:
    """Of the laws that any of `models` follows. Tasks that were fitted apart to one form share a table."""
    apart: dict[Program, list[Law]] = {}
    for law in laws:
        if len(law.estimates) == 1:
            apart.setdefault(law.form.program, []).append(law)
        elif members := [models[name] for name in law.members if name in models]:
            yield _shared_section(law, members)
    for alike in apart.values():
        if members := [models[name] for law in alike for name in law.members if name in models]:
            yield _apart_section(alike, members)


def _known_as(law: Law) -> str:
    return f" ({law.name})" if law.name else ""


def _left_side(members: Sequence[TaskModel]) -> str:
    targets = {model.target for model in members}
    return targets.pop() if len(targets) == 1 else "y"


def _shared_section(law: Law, members: Sequence[TaskModel]) -> Section:
    typical, group = law.shared.typical, members[0].group
    noun = "group" if group else "task"
    whom = counted(len(law.members), noun) + (f" of {group.column!r}" if group else "")
    equations = [Equation(_left_side(members), law.form.program)]
    first = law.estimates[members[0].name]
    for j, name in enumerate(typical.names):
        if name not in law.per_task:
            error = _errors(law, first)[j]
            spread = NOT_DETERMINED if error == math.inf else f"+/- {_measured(first.rounded[j], error)[1]}"
            value = Program((Number(float(first.rounded[j])),))
            equations.append(Equation(name, value, f"{spread}, common to all"))
    equations += [
        Equation(name, Program((trend,)), f"trend across {noun}s")
        for name, trend in law.shared.trends.items()
    ]
    notes = [
        _noise_note([estimate.noise for estimate in law.estimates.values()]),
        *_pooling_notes(law, noun),
        *_error_notes([law], members),
    ]
    listing = _constants([law], members, law.per_task)
    return Section(f"Law shared by {whom}{_known_as(law)}:", equations, listing, notes)


def _apart_section(laws: Sequence[Law], members: Sequence[TaskModel]) -> Section:
    notes = [_noise_note([law.shared.typical.noise for law in laws]), *_error_notes(laws, members)]
    return Section(
        f"Form{_known_as(laws[0])}{', fitted to each task apart' * (len(laws) > 1)}:",
        [Equation(_left_side(members), laws[0].form.program)],
        _constants(laws, members, laws[0].shared.typical.names),
        notes,
    )


def new_group_section(law: Law) -> Section:
    """Of a law that is kept only for groups that were never seen."""
    typical, trends = law.shared.typical, law.shared.trends
    values = zip(typical.names, typical.rounded.tolist(), strict=True)
    constants = [Equation(name, Program((trends.get(name, Number(value)),))) for name, value in values]
    title = f"A new group of {law.example.source!r} is predicted with:"
    return Section(title, [Equation(law.example.target, law.form.program), *constants])


def _errors(law: Law, estimate: Estimate) -> Floats:
    return np.where([name in law.unidentified for name in estimate.names], math.inf, estimate.standard_errors)


def _measured(value: float, error: float) -> tuple[str, str]:
    """A constant and its error, to one place unless the formula needs more of the constant's digits."""
    if not 1e-9 * abs(value) < error < math.inf:
        return number_text(value), _error(error)
    place = error_place(error)
    power = 0 if -3 <= place <= 6 else math.floor(math.log10(max(abs(value), error)))
    number, spread = (Decimal(repr(float(each))).scaleb(-power) for each in (value, round(error, place)))
    own, decimals = -int(number.normalize().as_tuple().exponent), max(place + power, 0)
    suffix = f"e{power}" * bool(power)
    return f"{number:.{max(own, decimals)}f}{suffix}", f"{spread:.{decimals}f}{suffix}"


def _constants(laws: Sequence[Law], members: Sequence[TaskModel], names: Sequence[str]) -> Listing:
    """The values are those of each task's formula."""
    fits = {name: (law, estimate) for law in laws for name, estimate in law.estimates.items()}
    places = [laws[0].shared.typical.names.index(name) for name in names]
    values = np.array([fits[model.name][1].rounded[places] for model in members])
    errors = np.array([_errors(*fits[model.name])[places] for model in members])
    columns = []
    for column, spreads in zip(values.T.tolist(), errors.T.tolist(), strict=True):
        texts = [
            _measured(*pair) if pair[1] < math.inf else None for pair in zip(column, spreads, strict=True)
        ]
        width = max((len(text[1]) for text in texts if text), default=0)
        columns.append([f"{text[0]} +/- {text[1]:{width}}" if text else NOT_DETERMINED for text in texts])
    known = [column[spreads < math.inf] for column, spreads in zip(values.T, errors.T, strict=True)]
    measures = measures_of(model.formula for model in members)
    rows = [
        [
            model.name,
            f"{model.rows:,}",
            *cells,
            *(score_text(model.formula.scores, name) for name in measures),
        ]
        for model, *cells in zip(members, *columns, strict=True)
    ]
    footer = []
    scored = {
        name: [each[name] for model in members if name in (each := model.formula.scores)] for name in measures
    }
    for label, share in (("(least)", 0.0), ("(median)", 0.5), ("(most)", 1.0)):
        at_share = partial(np.quantile, q=share, method="higher")
        scores = {name: float(at_share(found)) for name, found in scored.items()}
        middle = [f"{at_share(column):.4g}" if len(column) else "" for column in known]
        count = at_share([model.rows for model in members])
        footer.append([label, f"{count:,}", *middle, *(score_text(scores, name) for name in measures)])
    return Listing(
        [name_heading(members), "rows", *names, *map(MEASURES.__getitem__, measures)], rows, (), footer
    )


def _error(value: float) -> str:
    return number_text(float(f"{value:.2g}")) if math.isfinite(value) else "?"


def _noise_note(noises: Sequence[Noise]) -> str:
    scatter = noises[0].scatter
    if scatter.power != 1:
        dispersion = _error(float(np.median([noise.relative**2 for noise in noises])))
        return f"The noise was taken as that of counts, with a variance of {dispersion} times the prediction."
    along = scatter.profile.along
    change = f" It changes with {'the prediction' if along is None else repr(along)}."
    return _noise_level(noises) + change * all(len(noise.scatter.profile.knots) > 1 for noise in noises)


def _noise_level(noises: Sequence[Noise]) -> str:
    relative = [noise.relative for noise in noises if noise.relative]
    if 0 < len(relative) < len(noises):
        return f"The noise was taken as relative in {counted(len(relative), 'task')}, elsewhere as additive."
    additive = _typically([noise.additive for noise in noises])
    if not relative:
        return f"The noise was taken as additive, typically {additive}."
    share = _typically([100 * each for each in relative])
    return f"The noise was taken as relative, typically {share}% of the prediction and at least {additive}."


def _typically(values: Sequence[float]) -> str:
    """One number, or a range if the tasks differ much."""
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95], method="nearest").tolist()
    return f"{_error(low)} to {_error(high)}" if high > 3 * low else _error(middle)


def _pooling_notes(law: Law, noun: str) -> Iterator[str]:
    if law.per_task:
        centre = "the trend or the mean" if law.shared.trends else f"the mean of the {noun}s"
        yield f"Each {noun}'s constants are shrunk towards {centre}, as far as its rows leave room."
    if common := law.shared.made_common:
        yield f"Made common, since the {noun}s show no clear difference: {listed(common)}."


def _error_notes(laws: Sequence[Law], members: Sequence[TaskModel]) -> Iterator[str]:
    if names := list(dict.fromkeys(name for law in laws for name in law.unidentified)):
        yield f"The data cannot identify {listed(names)}: other values would fit as well."
    if names or any(model.formula.estimate and model.formula.estimate.undetermined for model in members):
        yield "For a constant that is not determined, predictions use one value that fits; --front shows it."
    yield "+/- is one standard error, conditional on the form."
