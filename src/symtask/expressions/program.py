"""The stored model: expressions with named intermediates and one or more outputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symtask.arrays import Floats, Records
from symtask.expressions.postfix import encode
from symtask.expressions.tree import Expr, size, symbols
lazy from symtask.expressions.evaluator import evaluate, thread_scratch
lazy from symtask.expressions.lanes import aligned, padded

CHUNK_ROWS = 16_384


@dataclass(frozen=True)
class Program:
    outputs: tuple[Expr, ...]
    definitions: tuple[tuple[str, Expr], ...] = ()  # each may use the ones before it

    @cached_property
    def _expressions(self) -> tuple[Expr, ...]:
        return (*(expr for _, expr in self.definitions), *self.outputs)

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The names that the program reads and does not define."""
        used = dict.fromkeys(name for expr in self._expressions for name in symbols(expr))
        defined = dict(self.definitions)
        return tuple(name for name in used if name not in defined)

    @cached_property
    def size(self) -> int:
        return sum(map(size, self._expressions))

    @cached_property
    def _codes(self) -> list[Records]:
        names = (*self.inputs, *dict(self.definitions))
        return [encode(expr, names) for expr in self._expressions]

    def evaluate(self, columns: Floats) -> Floats:
        """From (inputs, rows), in the order of `inputs`, to (outputs, rows)."""
        return self.evaluate_lines(list(columns), columns.shape[1])

    def evaluate_lines(self, lines: Sequence[Floats], rows: int) -> Floats:
        # Importing the evaluator loads machine code, which printing a model does not need.

        count = len(lines)
        scratch = thread_scratch(max(map(len, self._codes)))
        out = np.empty((len(self.outputs), rows))
        sheet = aligned((count + len(self._codes), padded(min(rows, CHUNK_ROWS))))
        for start in range(0, rows, CHUNK_ROWS):
            length = min(CHUNK_ROWS, rows - start)
            for copy, line in zip(sheet, lines, strict=False):
                copy[:length] = line[start : start + length]
            for place, code in enumerate(self._codes, count):
                evaluate(code, sheet, scratch, sheet[place])
            out[:, start : start + length] = sheet[len(sheet) - len(out) :, :length]
        return out
