"""Waves that the search must find with no form."""

import numpy as np

from symtask import Task, search


def test_many_cycles_on_many_rows_need_no_form():
    x = np.linspace(0, 10, 10_000)
    result = search([Task("y", {"x": x}, np.cos(2 * np.pi * 31.7 * x) + 0.05)], effort=0.05)
    assert result["y"].formula.scores["r2"] > 0.999
