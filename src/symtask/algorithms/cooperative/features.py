"""A task's inputs as the search sees them: tame in scale, and far-off ones also counted from their start."""

import math
import weakref
from collections.abc import Collection, MutableMapping, Sequence
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

import numpy as np

from symtask.arrays import Flags, Floats, Integers
from symtask.data.tasks.dataset import Dataset
from symtask.expressions.lanes import WIDTH, aligned, lay_out, padded
from symtask.expressions.operators import ADD, MUL, SUB
from symtask.expressions.program import Program
from symtask.expressions.tree import Call, Expr, Number, Symbol, call, internal_name, symbols

# Formulas are tidied on this many rows, and only then refitted on all.
TIDY_ROWS = 8192
# Ordinary units are kept, since in them a law often needs no constant: sin(angle), 1 + ratio.
LARGEST_PLAIN_SCALE = 2.0**20
# An input further than this many times its range from zero gets a twin that starts at zero.
FAR_OFF = 5.0


def origin_of(low: float, high: float) -> float:
    """Where to count an input of this range from. That is 0 unless the input is far from it."""
    if not (low < high and low * np.sign(high) > 0 and min(abs(low), abs(high)) > FAR_OFF * (high - low)):
        return 0.0
    if low % 1 == 0:
        return low
    step = math.floor(math.log10(high - low)) - 1
    return round(math.floor(low / 10.0**step) * 10.0**step, -step)


def _scales(box: Floats) -> Floats:
    reach = np.abs(box).max(axis=1, initial=1e-300)
    extreme = np.abs(np.log2(reach)) > math.log2(LARGEST_PLAIN_SCALE)
    return np.where(extreme, 2.0 ** np.floor(np.log2(reach)), 1.0)


class Inputs(NamedTuple):
    """Own feature j is input `sources[j]` less `origins[j]`. The `plain` ones come first, then the twins."""

    columns: Floats
    names: Sequence[str]
    sources: Integers
    origins: Floats
    box: Floats
    plain: int
    order: Integers  # of the rows, for samples

    @classmethod
    def of(cls, dataset: Dataset, keep: Collection[str] = ()) -> Inputs:
        """Inputs that never vary are left out, unless named in `keep`."""
        low, high = dataset.columns.min(axis=1), dataset.columns.max(axis=1)
        starts = np.array(list(map(origin_of, low, high, strict=True)), float)
        plain = np.flatnonzero((low < high) | np.isin(dataset.inputs, list(keep)))
        far = np.flatnonzero(starts)
        sources = np.concatenate([plain, far])
        origins = np.concatenate([np.zeros(len(plain)), starts[far]])
        box = np.stack([low[sources], high[sources]], axis=1) - origins[:, None]
        # The order depends on the row count alone, so that tasks on the same rows get the same samples.
        order = np.random.default_rng(0).permutation(dataset.rows)[:TIDY_ROWS]
        return cls(dataset.columns, dataset.inputs, sources, origins, box, len(plain), order)


class Features:
    """A task's own features, then any borrowed parts. The search sees feature j divided by `scales[j]`."""

    def __init__(self, own: Inputs, parts: Sequence[Expr] = (), base: Features | None = None) -> None:
        """The parts must be finite on every row. `base` is the same without them."""
        self.own, self.base, self.rows = own, base or self, own.columns.shape[1]
        self.columns, self.column_names, self.sources = own.columns, own.names, own.sources
        self.plain, self.order = own.plain, own.order
        self.parts = {internal_name(f"part {part!r}"): part for part in parts}
        values = (self.value_of(part, own.columns) for part in parts)
        self.box = np.vstack([own.box, *((line.min(), line.max()) for line in values)])
        self.origins, self.scales = np.pad(own.origins, (0, len(parts))), _scales(self.box)
        self.inputs = [*(own.names[i] for i in own.sources), *self.parts]
        self.names = [
            internal_name("from its origin", after=name) if origin else name
            for name, origin in zip(self.inputs, self.origins, strict=True)
        ]
        self.positive = frozenset(
            name for name, low in zip(self.names, self.box[:, 0], strict=True) if low >= 0
        )
        self._samples: dict[int, Floats] = {}
        self._extensions: MutableMapping[tuple[Expr, ...], Features] = weakref.WeakValueDictionary()

    def with_parts(self, parts: tuple[Expr, ...]) -> Features:
        if not parts:
            return self.base
        known = self.base._extensions
        known[parts] = extended = known.get(parts) or Features(self.own, parts, self.base)
        return extended

    def value_of(self, part: Expr, columns: Floats) -> Floats:
        program = Program((part,))
        return np.asarray(
            program.evaluate(columns[[self.column_names.index(name) for name in program.inputs]])[0]
        )

    def values(self, rows: Integers | slice) -> Floats:
        return self.of(self.columns[:, rows])

    def of(self, columns: Floats) -> Floats:
        own = columns[self.sources] - self.base.origins[:, None]
        return np.vstack([own, *(self.value_of(part, columns) for part in self.parts.values())])

    def sample(self, rows: int) -> Floats:
        """The scaled features on the first rows of a fixed random order."""
        if rows not in self._samples:
            self._samples[rows] = lay_out(self.values(self.order[:rows]) / self.scales[:, None])
        return self._samples[rows]

    def unscaled_sample(self, rows: int) -> Floats:
        return self.sample(rows) if (self.scales == 1).all() else self.sample(rows) * self.scales[:, None]

    @cached_property
    def probe(self) -> Floats:
        return lay_out(self.values(np.resize(self.order, WIDTH)) / self.scales[:, None])

    @cached_property
    def indicators(self) -> Flags:
        found = np.all(self.box == (0, 1), axis=1)
        found[found] = np.isin(self.tidy_columns[found], (0, 1)).all(axis=1) if found.any() else False
        return np.asarray(found)

    @cached_property
    def symbols(self) -> list[Expr]:
        """Each scaled feature as an expression over `names`."""
        return [
            Symbol(name) if scale == 1 else call(MUL, Symbol(name), Number(1 / scale))
            for name, scale in zip(self.names, self.scales.tolist(), strict=True)
        ]

    @cached_property
    def tidy_columns(self) -> Floats:
        return lay_out(self.values(self.order))

    @cached_property
    def whole_columns(self) -> Floats:
        columns: Floats = aligned((len(self.names), padded(self.rows)))
        for start in range(0, self.rows, TIDY_ROWS):
            rows = slice(start, min(start + TIDY_ROWS, self.rows))
            columns[:, rows] = self.values(rows)
        columns[:, self.rows :] = columns[:, self.rows - 1, None]
        return columns

    def mixed_twins(self, expr: Expr) -> dict[str, Expr]:
        """The inputs that stand beside their own twin in the formula, each as that twin plus its origin."""
        used = symbols(expr) if self.origins.any() else ()
        return {
            source: call(ADD, Symbol(name), Number(origin))
            for name, source, origin in zip(self.names, self.inputs, self.origins.tolist(), strict=True)
            if origin and name in used and source in used
        }

    def in_user_names(self, expr: Expr) -> Expr:
        """Write out parts, and each twin as its input less its origin. An offset joins that origin."""
        if isinstance(expr, Symbol) and expr.name in self.parts:
            return self.parts[expr.name]
        offset, inside = 0.0, expr
        if isinstance(expr, Call) and expr.op in (ADD, SUB) and isinstance(expr.args[1], Number):
            offset, inside = expr.args[1].value * (1 if expr.op == ADD else -1), expr.args[0]
        if (
            isinstance(inside, Symbol)
            and inside.name in self.names
            and (origin := self.origins[j := self.names.index(inside.name)])
        ):
            joined = float(Decimal(repr(float(origin))) - Decimal(repr(offset)))
            source = Symbol(self.inputs[j])
            return call(SUB if joined > 0 else ADD, source, Number(abs(joined))) if joined else source
        return Call(expr.op, tuple(map(self.in_user_names, expr.args))) if isinstance(expr, Call) else expr


_by_dataset: weakref.WeakKeyDictionary[Dataset, Features] = weakref.WeakKeyDictionary()
_by_columns: weakref.WeakValueDictionary[tuple[int, tuple[str, ...]], Features] = (
    weakref.WeakValueDictionary()
)


def features_of(dataset: Dataset) -> Features:
    """Made once a process, so that jobs need not carry data, and shared by tasks on the same rows."""
    if dataset not in _by_dataset:
        key = id(dataset.columns), dataset.inputs
        _by_dataset[dataset] = _by_columns[key] = _by_columns.get(key) or Features(Inputs.of(dataset))
    return _by_dataset[dataset]
