"""Formulas as people write them, and long ones a term or a class to a line."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from symtask import InputError, Task, search
from symtask.expressions.parser import parse, parse_program
from symtask.expressions.program import Program
from symtask.expressions.sums import with_logarithms_added, with_offsets_joined
from symtask.expressions.text import to_text
from symtask.present.layout import spread_text

X = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (200, 5)), columns=["a", "b", "c", "d", "$e$"])


@pytest.mark.parametrize(
    ("rewrite", "text", "written"),
    [
        (with_offsets_joined, "x**2 - 0.5 - 0.5", "x**2 - 1"),
        (with_offsets_joined, "exp(0.1 - (x - 0.2))*(y + 1 - 1)", "exp(-x + 0.3)*y"),
        (with_offsets_joined, "2*(x - 1970) + 3", "2*(x - 1970) + 3"),
        (with_logarithms_added, "2 - log(V/(n*T))", "2 + log(n*T/V)"),
        (with_logarithms_added, "2 - 3*log(x/y)", "2 - 3*log(x/y)"),
    ],
)
def test_spellings(rewrite, text, written):
    assert to_text(rewrite(parse(text))) == written


def test_a_long_sum_has_a_line_for_each_term_and_reads_back():
    program = Program((parse("-2*a*b - (c - 3) + 4*exp(-d)/a - 5*(a + b)**2 + 6"),))
    text = spread_text(program, ())
    assert text.splitlines() == ["(-2*a*b", " - (c - 3)", " + 4*exp(-d)/a", " - 5*(a + b)**2", " + 6)"]
    assert parse_program(text) == program
    assert spread_text(Program((parse("a + b + c"),)), ()) == "a + b + c"


def test_each_score_is_labelled_with_its_class(tmp_path):
    labels = pd.cut(X.a + X.b, 3, labels=["low", "mid\n<b>", "top"])
    result = search(Task("level", X, labels, kind="classification"), effort=0.05)
    formula = result["level"].formula
    assert '# "mid\\n<b>"' in str(result) and '# "top"' in str(result)
    assert parse_program(spread_text(formula.program, formula.classes[1:])).outputs == formula.program.outputs
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "log odds of top" in page and "<b>" not in page


def test_each_term_has_a_plot(tmp_path):
    y = 3.1 * X.a**2 + 1.7 * X.b * X.c - 2.3 * np.log(X.d) + 0.6 * X["$e$"] + 4.4
    result = search(Task("y", X, y), effort=0.2)
    figure = result.plot("terms")
    assert sorted(axes.get_xlabel()[0] for axes in figure.axes) in (list("$abd"), list("$acd"))
    pyplot.close(figure)
    result.report(tmp_path / "report.html")
    assert "<h2>Terms</h2>" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="needs a long sum"):
        search(Task("y", X, 2 * X.a), effort=0.05).plot("terms")
