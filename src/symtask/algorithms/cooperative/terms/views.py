"""Auxiliary targets. A law that is hard to see in y may be a plain sum in log(y), 1/y or y**2.

A view only proposes: its sums are lifted back to formulas for y, then refitted and ranked there.
"""

from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.features import Features
from symtask.algorithms.cooperative.objective import NARROW, WIDE, Working
from symtask.algorithms.cooperative.terms.annealing.sums import MOST_FREE, terms_of
from symtask.arrays import Floats, Integers, Record
from symtask.expressions.operators import ABS, ADD, DIV, EXP, LOG, MUL, NEG, POW, SQRT
from symtask.expressions.postfix import decode, encode
from symtask.expressions.tree import Expr, Number, Symbol, call
from symtask.fitting.problem import values_of

# A narrow view weighs errors relative to the target, down to its median size or so many times its noise.
NOISE_FLOOR = 50.0
PLAIN = "y"
PRODUCT = "product"


class Transform(NamedTuple):
    needs: frozenset[int]
    power: float  # 0 for a logarithm


TRANSFORMS = {
    PLAIN: Transform(frozenset(), 1.0),
    PRODUCT: Transform(frozenset({MUL, DIV}), 0.0),
    "log": Transform(frozenset({EXP}), 0.0),
    "1/y": Transform(frozenset({DIV}), -1.0),
    "y**2": Transform(frozenset({SQRT}), 2.0),
    "1/y**2": Transform(frozenset({DIV, SQRT}), -2.0),
}


class View(NamedTuple):
    kind: str
    wide: bool


@dataclass(frozen=True)
class Surrogate:
    """A view's least-squares problem on its sample of rows."""

    view: View
    weights: Floats
    free: Floats  # (columns, rows), weighted and orthonormal
    residual: Floats  # what the free columns leave of the weighted target, over `scale`
    along: Floats  # the target's parts along the free columns, over `scale`
    to_plain: Floats  # from coefficients of `free` to those of the constant and the logs
    logged: Integers  # the features whose logs are free
    scale: float
    signs: Floats  # of y
    unit: float  # y was divided by this, sign and all


def values_on(features: Features, expr: Expr, rows: int) -> Floats:
    return values_of(encode(expr, features.names), features.unscaled_sample(rows))[:rows]


def _transformed(kind: str, ratio: Floats) -> tuple[Floats, Floats] | None:
    """The view's target and its slope, or None if the view cannot give these values back."""
    transform = TRANSFORMS[kind]
    if (kind == "log" or abs(transform.power) == 2) and np.mean(ratio < 0) > 0.2:
        return None
    if transform.power == 0:
        return np.log(np.abs(ratio)), 1 / ratio
    return ratio**transform.power, ratio ** (transform.power - 1)


def _free_logs(features: Features, rows: int) -> tuple[Floats, Integers]:
    """The logarithms that a product view gets for nothing, and whose they are."""
    logs = np.log(np.abs(features.sample(rows)[:, :rows]))
    # Those of borrowed parts would be too many unknowns for a few rows.
    free = np.arange(len(logs)) < (MOST_FREE - 1 if rows >= NARROW // 2 else 0)
    free[: features.plain] = True
    free &= np.isfinite(logs).all(axis=1) & (np.ptp(logs, axis=1) > 0) & (features.origins == 0)
    return logs[free], np.flatnonzero(free)


@np.errstate(all="ignore")
def build(features: Features, working: Working, view: View) -> Surrogate | None:
    y, importance = (part[: WIDE if view.wide else NARROW] for part in (working.target, working.weights))
    rows = len(y)
    unit = float(np.copysign(np.max(np.abs(y)) or 1.0, np.median(y)))
    if (transformed := _transformed(view.kind, y / unit)) is None:
        return None
    target, slope = transformed
    largest = np.max(np.abs(y)) or 1.0
    relative = np.abs(y) / largest
    floor = max(
        np.median(relative[relative > 0]) if relative.any() else 1.0, NOISE_FLOOR * working.noise / largest
    )
    tolerance = 1.0 if view.wide else np.hypot(relative, floor)
    weights = np.sqrt(importance) * np.abs(1 / slope) / tolerance
    usable = np.isfinite(target * weights) & (weights > 0)
    if usable.mean() < 0.8:
        return None
    target, weights = np.where(usable, target, 0.0), np.where(usable, weights / weights[usable].max(), 0.0)

    logs, logged = (
        _free_logs(features, rows) if view.kind == PRODUCT else (np.zeros((0, rows)), np.zeros(0, np.int64))
    )
    if len(logged) >= min(MOST_FREE, rows - 2) and view.kind == PRODUCT:
        return None
    columns = np.vstack([np.ones(rows), logs])
    # An input that is a product of others adds no column.
    if len(logged):
        pivots = np.abs(np.diag(np.linalg.qr((columns * weights).T, mode="r")))
        is_new = pivots > 1e-9 * pivots[0]
        columns, logged = columns[is_new], logged[is_new[1:]]
    basis, triangle = np.linalg.qr((columns * weights).T)
    along = basis.T @ (target * weights)
    residual = target * weights - basis @ along
    scale = float(np.linalg.norm(target * weights - basis[:, 0] * along[0])) or 1.0
    return Surrogate(
        view,
        weights,
        basis.T,
        residual / scale,
        along / scale,
        np.linalg.inv(triangle),
        logged,
        scale,
        np.sign(y),
        unit,
    )


def power_of(features: Features, base: Expr, exponent: float, rows: int) -> Expr:
    """What exp(exponent*log(abs(base))) stands for, as nearly as can be said without abs."""
    if isinstance(base, Symbol):
        values = features.box[features.names.index(base.name)]
    else:
        values = values_on(features, base, rows)
    if values.max() <= 0 and abs(exponent - round(exponent)) > 1e-6:
        base = call(NEG, base)
    elif values.min() < 0:
        exponent = float(round(exponent))
    half = round(2 * exponent) / 2
    return call(POW, base, Number(half if abs(half - exponent) < 1e-6 else exponent))


def coefficients_of(surrogate: Surrogate, model: Record) -> tuple[list[float], list[float]]:
    """Those of the constant and the free logs, and those of the terms."""
    free = len(surrogate.free)
    plain = surrogate.to_plain @ (model["coefficients"][:free] + surrogate.along) * surrogate.scale
    return plain.tolist(), (model["coefficients"][free : free + model["count"]] * surrogate.scale).tolist()


@np.errstate(all="ignore")
def lift(features: Features, surrogate: Surrogate, model: Record) -> Expr:
    """The formula for y that a sum of terms in this view stands for."""
    view, rows = surrogate.view, len(surrogate.weights)
    transform = TRANSFORMS[view.kind]
    (offset, *exponents), coefficients = coefficients_of(surrogate, model)
    powers = [(features.symbols[j], e) for j, e in zip(surrogate.logged.tolist(), exponents, strict=True)]
    total: Expr = Number(offset)
    for code, coefficient in zip(terms_of(model), coefficients, strict=True):
        if transform.power == 0 and code["op"][-2:].tolist() == [ABS, LOG]:
            powers.append((decode(code[:-2], features.symbols), coefficient))
        else:
            total = call(ADD, total, call(MUL, Number(coefficient), decode(code, features.symbols)))
    if transform.power != 1:
        total = call(POW, total, Number(1 / transform.power)) if transform.power else call(EXP, total)
    factors = [total, *(power_of(features, base, e, rows) for base, e in powers)]
    expr = reduce(partial(call, MUL), factors)
    unit = surrogate.unit
    if view.kind == PRODUCT:  # logs of absolute values do not know the sign
        agreement = np.sign(values_on(features, expr, rows)) * surrogate.signs
        unit = float(np.copysign(unit, np.nansum(agreement)))
    return call(MUL, Number(unit), expr)
