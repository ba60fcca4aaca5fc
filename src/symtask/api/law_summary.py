"""What people read of a law: its form, its trends, and each task's constants with their errors."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from symtask.api.law import Law
from symtask.api.layout import MEASURES, Equation, Listing, Section, measures_of, score_text
from symtask.api.task_model import TaskModel, name_heading
from symtask.errors import counted, listed
from symtask.expressions.program import Program
from symtask.expressions.text import number_text
from symtask.expressions.tree import Number
from symtask.fitting.estimate import Estimate, Noise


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
            error = (
                "not identified" if name in law.unidentified else f"+/- {_error(first.standard_errors[j])}"
            )
            value = Program((Number(float(first.rounded[j])),))
            equations.append(Equation(name, value, f"{error}, common to all"))
    equations += [
        Equation(name, Program((trend,)), f"trend across {noun}s")
        for name, trend in law.shared.trends.items()
    ]
    notes = [_noise_note([typical.noise]), *_identity_notes(law.unidentified)]
    listing = _constants(members, law.per_task, law.unidentified)
    return Section(f"Law shared by {whom}:", equations, listing, notes)


def _apart_section(laws: Sequence[Law], members: Sequence[TaskModel]) -> Section:
    unidentified = list(dict.fromkeys(name for law in laws for name in law.unidentified))
    notes = [_noise_note([law.shared.typical.noise for law in laws]), *_identity_notes(unidentified)]
    return Section(
        "Form, fitted to each task apart:" if len(laws) > 1 else "Form:",
        [Equation(_left_side(members), laws[0].form.program)],
        _constants(members, laws[0].shared.typical.names, unidentified),
        notes,
    )


def new_group_section(law: Law) -> Section:
    """Of a law that is kept only for groups that were never seen."""
    typical, trends = law.shared.typical, law.shared.trends
    values = zip(typical.names, typical.rounded.tolist(), strict=True)
    constants = [Equation(name, Program((trends.get(name, Number(value)),))) for name, value in values]
    title = f"A new group of {law.example.source!r} is predicted with:"
    return Section(title, [Equation(law.example.target, law.form.program), *constants])


def _constants(members: Sequence[TaskModel], names: Sequence[str], unidentified: Sequence[str]) -> Listing:
    """The values are those of each task's formula, digit for digit."""
    estimates: list[Estimate] = [model.formula.estimate for model in members if model.formula.estimate]
    places = [estimates[0].names.index(name) for name in names]
    values = np.array([estimate.rounded[places] for estimate in estimates])
    errors = np.array([estimate.standard_errors[places] for estimate in estimates])
    errors[:, [name in unidentified for name in names]] = math.inf
    columns = []
    for column, spreads in zip(values.T.tolist(), errors.T.tolist(), strict=True):
        texts = list(map(_error, spreads))
        width = max(map(len, texts))
        columns.append(
            [f"{number_text(value)} +/- {text:{width}}" for value, text in zip(column, texts, strict=True)]
        )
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
    for label, rank in (("(least)", 0), ("(median)", len(rows) // 2), ("(most)", -1)):
        scores = {name: sorted(model.formula.scores[name] for model in members)[rank] for name in measures}
        middle = [f"{value:.4g}" for value in np.sort(values, axis=0)[rank]]
        count = sorted(model.rows for model in members)[rank]
        footer.append([label, f"{count:,}", *middle, *(score_text(scores, name) for name in measures)])
    return Listing(
        [name_heading(members), "rows", *names, *map(MEASURES.__getitem__, measures)], rows, (), footer
    )


def _error(value: float) -> str:
    return number_text(float(f"{value:.2g}")) if math.isfinite(value) else "?"


def _noise_note(noises: Sequence[Noise]) -> str:
    relative = [noise.relative for noise in noises if noise.relative]
    if 0 < len(relative) < len(noises):
        return f"The noise was taken as relative in {counted(len(relative), 'task')}, elsewhere as additive."
    additive = _error(float(np.median([noise.additive for noise in noises])))
    if not relative:
        return f"The noise was taken as additive, typically {additive}."
    share = _error(100 * float(np.median(relative)))
    return f"The noise was taken as relative, typically {share}% of the prediction and at least {additive}."


def _identity_notes(names: Sequence[str]) -> list[str]:
    caution = f"The data cannot identify {listed(names)}: other values would fit as well."
    return [*[caution] * bool(names), "+/- is one standard error, conditional on the form."]
