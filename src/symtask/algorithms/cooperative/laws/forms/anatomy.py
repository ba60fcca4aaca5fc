"""What each constant does in a form, read from its tree."""

import math
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from symtask.arrays import Flags, Floats, Records
from symtask.expressions.lanes import lay_out
from symtask.expressions.operators import ADD, DIV, EXP, LAST_LEAF, MUL, NEG, POW, SUB, VARIABLE, WAVES
from symtask.expressions.postfix import FIXED, decode, encode
from symtask.expressions.tree import Call, Expr, Number, Symbol, call, chain_operands, postorder, symbols
from symtask.fitting.problem import values_of


class Step(NamedTuple):
    """An operator on the way from a constant to the root, and which of its operands the way comes from."""

    node: Call
    side: int

    @property
    def sibling(self) -> Expr:
        """The other operand, or the only one."""
        return self.node.args[self.side - 1]

    def around(self, operand: Expr) -> Call:
        args = self.node.args
        return Call(self.node.op, (*args[: self.side], operand, *args[self.side + 1 :]))


type Path = tuple[Step, ...]


class Phase(NamedTuple):
    slope: Expr  # of its wave's argument
    angle: Expr  # what is wanted near zero

    @property
    def turn(self) -> Expr:
        return call(DIV, Number(2 * math.pi), self.slope)

    @property
    def is_in_radians(self) -> bool:
        return all(node.op == NEG for node in postorder(self.slope) if isinstance(node, Call))


def _paths(expr: Expr, above: Path = ()) -> Iterator[tuple[str, Path]]:
    if isinstance(expr, Symbol):
        yield expr.name, above
    elif isinstance(expr, Call):
        for side, operand in enumerate(expr.args):
            yield from _paths(operand, (Step(expr, side), *above))


def _degree(expr: Expr, names: Collection[str]) -> int:
    """0 without these constants, 1 if linear in them, and otherwise more."""
    if not isinstance(expr, Call):
        return int(isinstance(expr, Symbol) and expr.name in names)
    degrees = [_degree(operand, names) for operand in expr.args]
    if expr.op in (ADD, SUB, NEG):
        return max(degrees)
    if expr.op == DIV:
        return degrees[0] + 2 * degrees[1]
    return sum(degrees) * (1 if expr.op == MUL else 2)


class Anatomy:
    """A form's tree, in which input i is called `inputs[i]` and fitted constant j `constants[j]`."""

    def __init__(self, code: Records, inputs: int) -> None:
        fitted = (code["op"] > VARIABLE) & (code["op"] <= LAST_LEAF) & (code["index"] != FIXED)
        self.inputs = [f"x{i}" for i in range(inputs)]
        self.constants = [f"c{j}" for j in range(code["index"][fitted].max(initial=-1) + 1)]
        self.expr = decode(code, list(map(Symbol, self.inputs)), list(map(Symbol, self.constants)))
        self.code = encode(self.expr, self.inputs, dict.fromkeys(self.constants, 1.0))
        self.read = [i for i, name in enumerate(self.inputs) if name in symbols(self.expr)]
        # For each constant, the way up from each place where it is written.
        self.paths: list[list[Path]] = [[] for _ in self.constants]
        for name, path in _paths(self.expr):
            if name in self.constants:
                self.paths[self.constants.index(name)].append(path)

    def code_with(self, values: Floats, expr: Expr | None = None) -> Records:
        return encode(expr or self.expr, self.inputs, dict(zip(self.constants, values, strict=True)))

    def value(self, expr: Expr, values: Floats, columns: Floats) -> Floats:
        return values_of(self.code_with(values, expr), lay_out(columns))[: columns.shape[1]]

    def constants_in(self, expr: Expr) -> list[int]:
        return [self.constants.index(name) for name in symbols(expr) if name in self.constants]

    def varies(self, expr: Expr) -> bool:
        return any(name in self.inputs for name in symbols(expr))

    @cached_property
    def linear(self) -> Flags:
        """Constants that can all be solved for at once, given the others. The outermost are preferred."""
        chosen: list[str] = []
        for j in np.argsort([min(map(len, paths), default=0) for paths in self.paths], kind="stable"):
            if _degree(self.expr, [*chosen, self.constants[j]]) <= 1:
                chosen.append(self.constants[j])
        return np.array([name in chosen for name in self.constants], bool)

    def nonlinear_in(self, expr: Expr) -> list[int]:
        return [j for j in self.constants_in(expr) if not self.linear[j]]

    @cached_property
    def prefactors(self) -> Flags:
        """Constants that multiply an exponential or a power, so that their logarithm trades with its rate."""
        found = np.zeros(len(self.constants), bool)
        for node in postorder(self.expr):
            factors = [factor for factor, _ in chain_operands(node, MUL, DIV)]
            if any(
                isinstance(each, Call) and each.op in (EXP, POW) and self.nonlinear_in(each)
                for each in factors
            ):
                found |= [Symbol(name) in factors for name in self.constants]
        return found

    @cached_property
    def waves(self) -> list[Expr]:
        """The arguments of the periodic functions, where they hold both inputs and constants."""
        nodes = [node for node in postorder(self.expr) if isinstance(node, Call) and node.op in WAVES]
        return [node.args[0] for node in nodes if self.varies(node) and self.constants_in(node)]

    @cached_property
    def in_waves(self) -> list[int]:
        return sorted({j for wave in self.waves for j in self.constants_in(wave)})

    @cached_property
    def phases(self) -> dict[int, Phase]:
        """The constants that do nothing but move a wave along."""
        found = {j: self._phase(j) for j in self.in_waves if len(self.paths[j]) == 1}
        return {j: phase for j, phase in found.items() if phase}

    def _phase(self, j: int) -> Phase | None:
        slope: Expr = Number(1.0)
        for step in self.paths[j][0]:
            op = step.node.op
            if op in WAVES:
                # A time such as t0 in sin(w*(t - t0)) belongs near the rows, where it depends least on w.
                angle = step.sibling if symbols(slope) else call(MUL, slope, Symbol(self.constants[j]))
                return Phase(slope, angle)
            if op == NEG or (op == SUB and step.side):
                slope = call(NEG, slope)
            elif (op == MUL or (op == DIV and not step.side)) and not self.varies(step.sibling):
                slope = step.around(slope)
            elif op not in (ADD, SUB):
                break
        return None

    @cached_property
    def blocks(self) -> list[tuple[int, ...]]:
        """The nonlinear constants of the whole, then of each term and factor, such as a peak or a wave."""

        def within(expr: Expr) -> Iterator[tuple[int, ...]]:
            yield tuple(sorted(self.nonlinear_in(expr)))
            if isinstance(expr, Call):
                chain = (ADD, SUB) if expr.op in (ADD, SUB) else (MUL, DIV) if expr.op in (MUL, DIV) else None
                for part in [part for part, _ in chain_operands(expr, *chain)] if chain else expr.args:
                    yield from within(part)

        return list(dict.fromkeys(filter(None, within(self.expr))))
