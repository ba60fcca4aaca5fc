"""Sums to start from. Terms that matter only together are slow to find one at a time."""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement, groupby

import numpy as np

from symtask.algorithms.cooperative.features import Features
from symtask.algorithms.cooperative.objective import Working
from symtask.algorithms.cooperative.rules import Rules
from symtask.algorithms.cooperative.subexpressions import bare
from symtask.algorithms.cooperative.terms.annealing.sums import MOST_TERMS, to_models
from symtask.algorithms.cooperative.variation.postfix_buffer import FRESH
from symtask.arrays import Floats, Records
from symtask.expressions.operators import ADD, MUL, SQUARE, SUB, VARIABLE
from symtask.expressions.postfix import FIXED, NODE, encode
from symtask.expressions.tree import Expr, Number, Symbol, call, chain_operands, substitute, symbols
from symtask.fitting.constants.ridge import ridge_path
from symtask.fitting.constants.rounding import Posterior
from symtask.fitting.problem import free_slots

COUNTS = (2, 3, 4, 6, 9, 13, 18, MOST_TERMS)
RIDGES = np.array([1e-4, 0.3])
MOST_INPUTS = 200
MOST_MONOMIALS, HIGHEST_DEGREE, SPARE_ROWS = 60, 9, 5
# A monomial stays if the squared error would grow by this many noise variances without it.
LEAST_WORTH = 10.0


def guessed_models(features: Features, guesses: Sequence[Expr]) -> Records:
    unscaled = {
        name: call(MUL, Symbol(name), Number(scale))
        for name, scale in zip(features.names, features.scales.tolist(), strict=True)
        if scale != 1
    }
    sums = []
    for guess in guesses:
        terms = [bare(part) for part, _ in chain_operands(guess, ADD, SUB) if symbols(part)]
        sums.append([encode(substitute(term, unscaled), features.names) for term in terms])
        for code in sums[-1]:
            code["index"][free_slots(code)] = FRESH
    return to_models(sums)


def starting_models(features: Features, working: Working, rules: Rules) -> Records:
    if features.plain > MOST_INPUTS:
        return to_models([])
    weights = working.weights / working.weights.sum()
    lines = features.sample(len(weights))[: features.plain, : len(weights)]
    sums = _linear_sums(lines, working.target, weights) if rules.tuning.linear_starts else []
    if MUL in rules.operators and rules.tuning.polynomial_start:
        monomials = _polynomial(lines, working.target, weights)
        sums.append([_product(inputs, SQUARE in rules.operators) for inputs in monomials])
    return to_models(sums)


def _product(inputs: Sequence[int], may_square: bool) -> Records:
    nodes: list[tuple[int, int, float]] = []
    for j, repeats in groupby(inputs):
        power = len(list(repeats))
        squares, singles = divmod(power, 2) if may_square else (0, power)
        for factor in [[(VARIABLE, j, 0.0), (SQUARE, FIXED, 0.0)]] * squares + [
            [(VARIABLE, j, 0.0)]
        ] * singles:
            nodes += [*factor, (MUL, FIXED, 0.0)] if nodes else factor
    return np.array(nodes, NODE)


def _polynomial(lines: Floats, target: Floats, weights: Floats) -> list[tuple[int, ...]]:
    """The monomials that matter, in the polynomial whose degree describes the rows best."""
    monomials: list[tuple[int, ...]] = [()]
    ends, rows = [], len(target)
    for degree in range(1, HIGHEST_DEGREE + 1):
        if math.comb(len(lines) + degree, degree) > min(MOST_MONOMIALS, rows - SPARE_ROWS):
            break
        monomials += combinations_with_replacement(range(len(lines)), degree)
        ends.append(len(monomials))
    if len(ends) < 2:
        return []
    columns = np.array(
        [*(lines[list(inputs)].prod(axis=0) for inputs in monomials), target / np.abs(target).max()]
    )
    columns *= np.sqrt(weights)
    triangle = np.asarray(np.linalg.qr((columns / np.linalg.norm(columns, axis=1)[:, None]).T, mode="r"))
    if not np.isfinite(triangle).all():
        return []
    errors = {end: max(float(np.sum(triangle[end:, -1] ** 2)), 1e-24) for end in ends}
    end = min(ends, key=lambda end: rows * math.log(errors[end]) + end * math.log(rows))
    design = triangle[:end, :end] * math.sqrt((rows - end) / errors[end])
    posterior = Posterior(np.linalg.lstsq(triangle[:end, :end], triangle[:end, -1])[0], design.T @ design)
    while posterior.open[1:].any():
        worths = np.where(posterior.open, (posterior.values / posterior.errors) ** 2, np.inf)[1:]
        if worths.min() > LEAST_WORTH:
            break
        posterior.fix(1 + int(np.argmin(worths)), 0.0)
    return [monomials[j] for j in np.flatnonzero(posterior.open)[1:]]


def _linear_sums(lines: Floats, target: Floats, weights: Floats) -> list[list[Records]]:
    """The inputs that ridge regression leans on most: as terms, and as one sum with their signs alone.

    Such a sum has a single coefficient, so it resists noise much as ridge regression does.
    """
    lines = lines - (lines @ weights)[:, None]
    lines /= np.sqrt(lines**2 @ weights)[:, None] + 1e-300
    sums: list[list[Records]] = []
    for slopes in ridge_path(lines * np.sqrt(weights), target * np.sqrt(weights), RIDGES)[0]:
        ranked = np.argsort(-np.abs(slopes), kind="stable").tolist()
        for count in sorted({min(count, len(ranked)) for count in COUNTS}):
            leaves = [(VARIABLE, j, 0.0) for j in ranked[:count]]
            signs = [(ADD if slopes[j] * slopes[ranked[0]] > 0 else SUB, FIXED, 0.0) for j in ranked[1:count]]
            joined = [leaves[0], *(node for pair in zip(leaves[1:], signs, strict=True) for node in pair)]
            sums += [[np.array([leaf], NODE) for leaf in leaves], [np.array(joined, NODE)]]
    return sums
