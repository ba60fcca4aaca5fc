"""A result as HTML: a whole page that needs no network, or its tables alone for a notebook."""

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup
lazy import matplotlib
lazy from matplotlib.figure import Figure

from symtask.errors import counted, listed
from symtask.export.mathml import to_mathml
from symtask.expressions.program import Program
from symtask.expressions.text import printable, program_text
from symtask.present.layout import MOST_ROWS
from symtask.present.summary import sections
from symtask.results.models import Models
lazy from symtask.present.figures import DRAWINGS, STYLE

_HEADINGS = {
    "fits": "Fits",
    "terms": "Terms",
    "residuals": "Residuals",
    "front": "Size against error",
    "transfer": "Transfer",
}


class Picture(NamedTuple):
    heading: str
    caption: str
    address: str


def _typeset(program: Program, name: str | None = None, labels: Sequence[str] = ()) -> Markup:
    lines = [to_mathml(expr, defined) for defined, expr in program.definitions]
    names: list[str | None] = [f"log odds of {label}" for label in labels] or [name]
    outputs = ",<br>".join(map(to_mathml, program.outputs, cycle(names)))
    return Markup("<br>".join([*lines, outputs]))


def _rendered(template: str, result: Models, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("symtask.present", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"typeset": _typeset, "as_text": program_text, "printable": printable}
    found = sections(result.select(), result.laws, result.assessment, result._rivals)
    return environment.get_template(template).render(sections=found, **values)


def notebook_view(result: Models) -> str:
    return _rendered("tables.html", result, most_rows=MOST_ROWS)


def report_page(result: Models) -> str:
    targets = [*map(printable, result.sources)]
    rows = counted(sum(model.rows for model in result.values()), "observation")
    return _rendered(
        "report.html",
        result,
        most_rows=len(result),
        title="Formulas for " + ", ".join(targets[:4]) + " and more" * (len(targets) > 4),
        extent=f"{counted(len(result), 'task')}, fitted to {rows}.",
        interrupted=result.interrupted,
        pictures=list(_pictures(result)),
        settings={
            name: listed(value, 30) if isinstance(value, list) else value
            for name, value in result.settings.items()
            if value is not None
        },
    )


def _pictures(result: Models) -> Iterator[Picture]:
    # Text stays text, so the browser's fonts draw the letters that Matplotlib's lack.
    with (
        matplotlib.rc_context(STYLE | {"svg.fonttype": "none", "svg.hashsalt": "symtask"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        for kind, draw in DRAWINGS.items():
            figure, content = Figure(layout="constrained"), io.BytesIO()
            if caption := draw(figure, result, result.select()):
                figure.savefig(content, format="svg", dpi=150, metadata={"Date": None})
                address = "data:image/svg+xml;base64," + base64.b64encode(content.getvalue()).decode()
                yield Picture(_HEADINGS[kind], caption, address)
