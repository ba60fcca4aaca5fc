"""The standard forms, as `standard_forms.toml` lists them."""

import math
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce
from importlib import resources
from itertools import chain, count

import numpy as np

from symtask.expressions.operators import MUL
from symtask.expressions.parser import parse
from symtask.expressions.program import Program
from symtask.expressions.tree import Expr, Symbol, call, substitute, symbols

INPUT = "x"


@dataclass(frozen=True)
class StandardForm:
    name: str
    field: str
    formula: str
    positive: Sequence[str] = ()
    needs: Sequence[str] = ()
    factor: str = ""  # that each further input adds
    rare: bool = False
    from_start: bool = False
    by_name_only: bool = False
    derived: Mapping[str, str] = frozendict()

    def applied(
        self, arguments: Sequence[Expr], taken: Collection[str]
    ) -> tuple[Expr, dict[str, tuple[float, float]]]:
        """The form of those arguments, and its constants' bounds. A name that is taken gets a number."""
        factors, bounds = [], dict[str, tuple[float, float]]()
        for argument, text in zip(
            arguments, [self.formula, *[self.factor] * (len(arguments) - 1)], strict=True
        ):
            expr, new = parse(text), {INPUT: argument}
            for name in (name for name in symbols(expr) if name != INPUT):
                options = chain([name], (f"{name}_{number}" for number in count(2)))
                free = next(option for option in options if option not in taken and option not in bounds)
                new[name], bounds[free] = (
                    Symbol(free),
                    (0.0 if name in self.positive else -math.inf, math.inf),
                )
            factors.append(substitute(expr, new))
        return reduce(partial(call, MUL), factors), bounds

    @property
    def constants(self) -> list[str]:
        return [name for name in symbols(parse(self.formula)) if name != INPUT]

    def suits(self, low: float, high: float, values: Sequence[float] = ()) -> bool:
        """Whether its needs are met by rows from `low` to `high`, and by its constants' values if given."""
        known = dict(zip(self.constants, values, strict=False)) | {"low": low, "high": high}
        for need in self.needs:
            sides = Program(tuple(map(parse, need.split(" <= "))))
            if known.keys() >= set(sides.inputs):
                numbers = sides.evaluate(np.array([[known[name]] for name in sides.inputs], float))[:, 0]
                if not np.all(np.diff(numbers) >= 0):
                    return False
        return True


@cache
def standard_forms() -> Mapping[str, StandardForm]:
    text = resources.read_text(__package__, "standard_forms.toml")
    return frozendict({name: StandardForm(name, **entry) for name, entry in tomllib.loads(text).items()})
