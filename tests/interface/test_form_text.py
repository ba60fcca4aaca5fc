import math

import numpy as np
import pytest

from symtask import InputError, SymtaskWarning, Task
from symtask.api.form_text import form_for
from symtask.data.tasks.prepare import prepare
from symtask.expressions.text import to_text

X = {"site": list("ppqq"), "time": [1, 2, 3, 4], "dose (mg)": [1, 2, 2, 5], "soil": list("xyzx")}
TASKS = prepare([Task("conc", X, np.arange(4.0), group="site")])


@pytest.mark.filterwarnings("error")
def test_a_whole_form():
    text = """conc = A*exp(-k*Time) + f(time, "dose (mg)") + g(soil)*T
        -1 < k <= 2*pi; 0 < k; A >= 1e-3
        common(k, T); per_task(A)"""
    form = form_for(text, TASKS)
    assert to_text(form.expr) == 'A*exp(-k*time) + "f()" + "g()"*T'
    assert form.holes == {"f()": ("time", "dose (mg)"), "g()": ("soil=x", "soil=y", "soil=z")}
    assert form.bounds == {"k": (0, 2 * math.pi), "A": (1e-3, math.inf)}
    assert (form.common, form.per_task) == ({"k", "T"}, {"A"})


def test_a_word_that_may_stand_for_an_unread_column_is_pointed_out():
    with pytest.warns(SymtaskWarning, match=r"does not read 'dose \(mg\)'.*fits 'amount' as constants"):
        form_for("amount*time", TASKS)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("statement", ["constant(dose)", "dose > 0", "common(dose)"])
def test_a_declared_name_is_a_constant(statement):
    assert to_text(form_for(f"dose*time; {statement}", TASKS).expr) == "dose*time"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("A*exp(-k*tiem)", "write 'time'"),
        ("A*time + B*tme", "write 'time'"),
        ('A*exp(-k*t)*"dose (mg)"', "write 'time'"),
        ("A*time*dose", r"write 'dose \(mg\)'"),
        ('A*time*"dose (g)"', r"did you mean 'dose \(mg\)'"),
        ("A*exp(-k*hours)", "none of the columns"),
        ("A*time*soil", "no numeric input"),
        ("A*time + site", "no numeric input"),
        ("A*exo(time)", "did you mean 'exp'"),
        ("A*f(tiem)", "did you mean 'time'"),
        ("a(time + 1)", r"write a\*"),
        ("f(time) + f(soil)", "twice"),
        ("2*time", "nothing to fit"),
        ("A*time; B > 0", "no constant 'B'"),
        ("A*time; time > 0", "it is a column"),
        ("A*time; 2 < A < 1", "no range"),
        ("A*time + B; A < B", "one name with numbers"),
        ("A*time; A == 1", "one name with numbers"),
        ("A*time; comon(A)", "did you mean 'common'"),
        ("A*time; common(A); per_task(A)", "both common and per_task"),
        ("A*time; A = 1", "one formula"),
        ("A*time % 2", "only numbers"),
        ("import os", "A form is a formula"),
        ("", "empty"),
        (len, "must be text"),
    ],
)
def test_a_mistake_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        form_for(text, TASKS)
