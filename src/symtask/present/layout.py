"""Tables of results, and their text. A formula ends its line, and can be copied as it stands."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import cell_len

from symtask.expressions.program import Program
from symtask.expressions.sums import is_long_sum, summed, terms_of
from symtask.expressions.text import printable, program_text, quoted, to_text
from symtask.expressions.tree import Symbol
from symtask.results.formula import Formula

# A formula has one of these if formulas were not ranked by their RMSE.
RANKING = {"relative_rmse": "relative RMSE", "weighted_rmse": "weighted RMSE", "loss": "mean loss"}
MEASURES = {"rmse": "RMSE", "r2": "R2", **RANKING, "error_rate": "error rate", "log_loss": "log loss"}
MOST_ROWS, SHOWN_ROWS = 40, 15


class Listing(NamedTuple):
    headings: list[str]
    rows: list[list[str]]
    formulas: Sequence[Program] = ()  # a last column, if there are any
    footer: Sequence[list[str]] = ()  # what stands for the rows of a long table that are not shown
    # If given, formulas are spread over lines. For each, the classes that its outputs are the log odds of.
    labels: Sequence[Sequence[str]] = ()


class Equation(NamedTuple):
    name: str
    program: Program
    remark: str = ""


class Section(NamedTuple):
    title: str = ""
    equations: Sequence[Equation] = ()
    listing: Listing | None = None
    notes: Sequence[str] = ()


def measures_of(formulas: Iterable[Formula]) -> list[str]:
    present = {name for formula in formulas for name in formula.scores}
    return [name for name in MEASURES if name in present]


def front_measures(front: Iterable[Formula]) -> list[str]:
    """The errors that ordered a front. Others may rise along it."""
    measures = measures_of(front)
    return [name for name in measures if name in RANKING] or measures


def score_text(scores: Mapping[str, float], name: str) -> str:
    if name not in scores:
        return ""
    score = scores[name]
    return (
        f"{score:.4g}"
        if name.endswith("rmse") or name == "loss" or abs(score) > 100
        else f"{round(score, 4) + 0.0:.4f}"
    )


def as_text(sections: Iterable[Section], full: bool) -> str:
    """Unless `full`, long tables are cut short."""
    blocks = []
    for section in sections:
        lines = [printable(section.title)] * bool(section.title)
        lines += [
            f"  {printable(name)} = {program_text(program)}" + f"   ({printable(remark)})" * bool(remark)
            for name, program, remark in section.equations
        ]
        if section.listing:
            lines += [""] * bool(section.equations) + _table_lines(section.listing, full)
        blocks.append("\n".join([*lines, *map(printable, section.notes)]))
    return "\n\n".join(filter(None, blocks))


def spread_text(program: Program, labels: Sequence[str]) -> str:
    """A line for each term of a long sum, or for each class's score. It still reads as the same formula."""
    *definitions, text = program_text(program).split("\n")
    first, *others = program.outputs
    if others:
        lines = [
            f"{to_text(output)},  # {quoted(label)}"
            for output, label in zip(program.outputs, labels, strict=True)
        ]
        text = "(" + "\n ".join(lines) + "\n)"
    elif is_long_sum(first):
        leader, *rest = terms_of(first)
        # With a stand-in before it, a term is written with its sign and any brackets that it needs.
        lines = [to_text(summed([Symbol("_"), term])).removeprefix("_") for term in rest]
        text = "(" + "\n".join([to_text(leader), *lines]) + ")"
    return "\n".join([*definitions, text])


def _table_lines(listing: Listing, full: bool) -> list[str]:
    cut = not full and len(listing.rows) > MOST_ROWS
    rows = listing.rows[:SHOWN_ROWS] if cut else listing.rows
    cells = [[*map(printable, row)] for row in (listing.headings, *rows, *(listing.footer if cut else ()))]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    shown = listing.formulas[: len(rows)]
    formulas = (
        map(spread_text, shown, listing.labels, strict=False) if listing.labels else map(program_text, shown)
    )
    texts = ["formula" * bool(shown), *formulas]
    lines = []
    for row, text in zip_longest(cells, texts, fillvalue=""):
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = [row[0] + gaps[0], *(gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True))]
        lead = "  ".join([*padded, ""])
        lines.append((lead + text.replace("\n", "\n" + " " * cell_len(lead))).rstrip())
    if cut:
        more = f"... and {len(listing.rows) - len(rows):,} more: see --all, or result.summary(full=True)"
        lines.insert(1 + len(rows), more)
    return lines
