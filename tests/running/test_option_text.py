"""Seeded fuzzing of the options that hold formula text."""

import random
import re

import pytest

from symtask import InputError
from symtask.api.options import checked

EXAMPLES = {
    "form": "A*exp(-k*t) + f(x); 0 < k < 5; common(k); per_task(A)",
    "constraints": "increasing(t); 0 <= prediction <= 100; prediction(t=0) == 0; never(exp(exp)); x >= 0",
    "guesses": "2*sin(t)**2 + x/(1 + x)",
    "operators": "add, mul, hill(x, k) = x/(k + x)",
}
TOKEN = re.compile(r"\w+|\*\*|[<>=]=|\S")
STRANGERS = ["", "1e999", "1j", "None", "'", '"a b"', "[", "\0", "\n", "-", "()", "lambda", "\ud800"]


@pytest.mark.parametrize("option", EXAMPLES)
def test_mangled_text_is_read_or_refused(option):
    chance, refused = random.Random(0), 0
    pieces = [*TOKEN.findall(" ".join(EXAMPLES.values())), *STRANGERS]
    for _ in range(1500):
        tokens = TOKEN.findall(EXAMPLES[option])
        for _ in range(chance.randint(1, 2)):
            place = chance.randrange(len(tokens))
            tokens[place : place + chance.randint(0, 2)] = [chance.choice(pieces)]
        try:
            checked({option: " ".join(tokens)})
        except InputError:
            refused += 1
    assert 100 < refused < 1490
