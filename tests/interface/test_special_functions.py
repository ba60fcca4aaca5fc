"""erf, sinh, cosh, log10 and ^, wherever a user can write them."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import erf

from symtask import Task, load, search
from symtask.results.model_file import checksum

X = np.linspace(0.2, 3, 40)
FUNCTIONS = {"erf": erf, "sinh": np.sinh, "cosh": np.cosh, "log10": np.log10}


def found(y, **options):
    return search([Task("y", {"x": X}, y)], n_jobs=1, effort=0.1, **options)["y"]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_search_uses_it_when_asked(name):
    y = 3 * FUNCTIONS[name](X)
    assert str(found(y, operators=f"add, mul, {name}").formula) == f"3*{name}(x)"


def test_in_a_form():
    y = 2 * erf(1.5 * X - 2) + 0.25 * X**2
    np.testing.assert_allclose(
        found(y, form="a*erf(b*x - c) + d*x^2; 0 < b < 10^2").predict({"x": X}), y, 1e-6
    )


def test_in_a_guess_and_a_loss():
    options = {"guesses": "2*sinh(x)^3", "loss": "cosh((y - prediction)/10^3) - 1", "operators": "add, mul"}
    y = 2.5 * np.sinh(X) ** 3
    np.testing.assert_allclose(found(y, **options).predict({"x": X}), y, 1e-6)


def test_an_own_operator_may_have_its_name():
    model = found(np.log10(X), operators="add, mul, log10(x) = log(x)/log(10)")
    np.testing.assert_allclose(model.predict({"x": X}), np.log10(X), 1e-6)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_first_format_file_with_such_a_column(name, tmp_path):
    original = Path(__file__).parent / "data" / "law_version_1.json"
    document = json.loads(original.read_text().replace("time", name))
    del document["checksum"]
    (tmp_path / "old.json").write_text(json.dumps(document | {"checksum": checksum(document)}))
    expected = load(original)["20"].predict({"time": X}, interval=0.9)
    load(tmp_path / "old.json").save(tmp_path / "new.json")
    for file in ("old.json", "new.json"):
        model = load(tmp_path / file)["20"]
        assert model.predict({name: X}, interval=0.9).equals(expected)
        assert f'"{name}"' in str(model.formula)
