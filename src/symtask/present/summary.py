"""What people read of a result, whether as text or on a page: laws, formulas, then test errors."""

from collections.abc import Iterator, Sequence

from symtask.algorithms.protocol import GUESS, Rival
from symtask.errors import counted, listed
from symtask.expressions.program import Program
from symtask.expressions.text import printable
from symtask.present.fit_notes import fit_warnings
from symtask.present.intermediates import common_definitions, without
from symtask.present.law_summary import law_sections, new_group_section
from symtask.present.layout import (
    MEASURES,
    Equation,
    Listing,
    Section,
    front_measures,
    measures_of,
    score_text,
)
from symtask.results.assessment import Assessment
from symtask.results.law import Law, laws_for
from symtask.results.links import THRESHOLD
from symtask.results.task_model import TaskModel, name_heading

LONGEST_RIVAL = 40  # in characters


def sections(
    models: Sequence[TaskModel], laws: Sequence[Law], tested: Assessment | None, rivals: Sequence[Rival]
) -> list[Section]:
    named, sources = {model.name: model for model in models}, dict.fromkeys(model.source for model in models)
    found = list(law_sections(laws, named))
    followers = {name for law in laws for name in law.members}
    if others := [model for model in models if model.name not in followers]:
        found.append(_formulas(others, "Formulas of their own:" if found else ""))
    spare = (law for source in sources for law in laws_for(source, laws)[:1] if not law.members)
    found[-1] = found[-1]._replace(notes=[*found[-1].notes, *_rival_notes(models, rivals), *_legend(models)])
    found += map(new_group_section, dict.fromkeys(spare))
    return found + ([_test_section(tested, list(sources))] if tested else [])


def _rival_text(rival: Rival) -> str:
    if rival.name == GUESS:
        return f"your guess {printable(rival.form)}"
    return rival.name or (printable(rival.form) if len(rival.form) <= LONGEST_RIVAL else "a long formula")


def _rival_notes(models: Sequence[TaskModel], rivals: Sequence[Rival]) -> Iterator[str]:
    names = dict.fromkeys(name for model in models for name in (model.source, model.name))
    for task in names:
        nearest = {_rival_text(each): each for each in reversed(rivals) if each.task == task}
        found = sorted(nearest.items(), key=lambda pair: pair[1].nats)
        if texts := [
            f"{text} by {each.nats:.1f}"
            for k, (text, each) in enumerate(found)
            if k < 3 or each.name == GUESS
        ]:
            whose = f" for {task!r}" * (len({model.source for model in models}) > 1)
            yield f"Behind the search's choice{whose}, in nats (under 3 is close): {'; '.join(texts)}."


def _formulas(models: Sequence[TaskModel], title: str) -> Section:
    formulas = [model.formula for model in models]
    common, measures = common_definitions(formula.program for formula in formulas), measures_of(formulas)
    rows = [
        [
            model.name,
            f"{model.rows:,}",
            str(formula.size),
            *(score_text(formula.scores, name) for name in measures),
        ]
        for model, formula in zip(models, formulas, strict=True)
    ]
    headings = [name_heading(models), "rows", "size", *(MEASURES[name] for name in measures)]
    labels = [list(map(str, formula.classes[1:])) for formula in formulas]
    listing = Listing(headings, rows, [without(formula.program, common) for formula in formulas], (), labels)
    equations = [Equation(name, Program((expr,))) for name, expr in common.items()]
    return Section(title or "Parts that several formulas use:" * bool(common), equations, listing)


def front_section(model: TaskModel) -> Section:
    """All of one task's formulas."""
    measures = front_measures(model.front)
    rows = [
        [
            "chosen" * (k == model.chosen),
            str(formula.size),
            *(score_text(formula.scores, name) for name in measures),
        ]
        for k, formula in enumerate(model.front)
    ]
    headings = [model.name, "size", *(MEASURES[name] for name in measures)]
    return Section(
        listing=Listing(headings, rows, [formula.program for formula in model.front]), notes=_legend([model])
    )


def _test_section(tested: Assessment, sources: Sequence[str]) -> Section:
    found = {source: tested.scores[source] for source in sources if source in tested.scores}
    headings = {
        prefix + name: f"{prefix.replace('_', ' ')}{heading}"
        for prefix in ("", "linear_")
        for name, heading in MEASURES.items()
    }
    names = [name for name in headings if any(name in scores for scores in found.values())]
    rows = [
        [source, f"{scores['rows']:,.0f}", *(score_text(scores, name) for name in names)]
        for source, scores in found.items()
    ]
    notes = [
        f"No prediction, so no score, for {counted(int(scores['unpredicted']), 'row')} of {source!r}."
        for source, scores in found.items()
        if scores["unpredicted"]
    ]
    listing = Listing(["task", "rows", *(headings[name] for name in names)], rows)
    return Section(f"Test errors on {tested.rows}, which the model has not seen:", (), listing, notes)


def _legend(models: Sequence[TaskModel]) -> list[str]:
    lines = []
    for model in models:
        formula = model.formula
        lines += [
            f"{column.name!r} is in {column.meaning}." for column in formula.encoding.columns if column.unit
        ]
        if formula.classes and formula.link == "threshold":
            low, high = formula.classes
            lines.append(
                f"{model.source!r} is {high!r} where its formula is {THRESHOLD} or more, else {low!r}."
            )
        elif formula.classes:
            first, *others = formula.classes
            lines.append(
                f"{model.source!r}: its formula is the log odds of {listed(others, 100)} against {first!r}."
            )
    lines += [*fit_warnings(models), "Errors are on the training rows."]
    if drifting := [model.name for model in models if model.drifts]:
        lines.append(
            f"The residuals of {listed(drifting)} drift with row order, so errors on later rows may be "
            "much larger; the holdout 'last' measures them."
        )
    return list(dict.fromkeys(lines))
