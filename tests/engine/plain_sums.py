"""Weighted least squares for a sum of terms, in dense NumPy: the slow twin of the projection."""

import numpy as np
from formulas import NAMES, plain_slopes, plain_value, with_named_constants

from symtask.algorithms.cooperative.features import Features, Inputs
from symtask.algorithms.cooperative.objective import Working
from symtask.algorithms.cooperative.terms.annealer import Annealer
from symtask.algorithms.cooperative.terms.annealing.projection import LONE_ROW
from symtask.algorithms.cooperative.terms.annealing.sums import terms_of, to_models
from symtask.algorithms.cooperative.terms.views import PLAIN, PRODUCT, View, build
from symtask.data.tasks.dataset import Dataset
from symtask.expressions.lanes import padded
from symtask.expressions.parser import parse
from symtask.expressions.postfix import decode, encode

# On either side of a vector of 16 rows and of a block of 256, and the most that a view has.
ROW_COUNTS = (7, 16, 17, 100, 255, 257, 530, 1024)
TRUTH = "9 + 3*exp(-0.8*x)*y + sin(1.7*z)"


def least_squares(design, target):
    """The coefficients and the residuals. The target may have several columns."""
    lengths = np.linalg.norm(design, axis=0)
    lengths[lengths == 0] = 1
    solution = np.linalg.lstsq(design / lengths, target)[0]
    return (solution.T / lengths).T, target - design / lengths @ solution


def unexplained(design, target):
    return np.sum(least_squares(design, target)[1] ** 2)


class SumProblem:
    """Rows of uneven weight, every seventh with none: as the search has them, and as a dense problem.

    As in the search, errors are shares of the target's weighted variance.
    """

    def __init__(self, rows, kind=PLAIN, truth=TRUTH, noise=0.05, max_size=40):
        rng = np.random.default_rng(rows)
        columns = rng.uniform([0.2, 0.5, -2], [3, 4, 2], (rows, 3)).T.copy()
        y = plain_value(parse(truth), dict(zip(NAMES, columns, strict=True))) + rng.normal(0, noise, rows)
        self.features = Features(Inputs.of(Dataset("t", NAMES, columns, y, np.ones(rows))))
        self.values = dict(zip(NAMES, columns[:, self.features.order], strict=True))
        y, importance = y[self.features.order], rng.uniform(0.2, 5, rows) * (np.arange(rows) % 7 != 3)
        working = Working(y, importance)
        self.surrogate = build(self.features, working, View(kind, wide=True))
        self.annealer = Annealer(self.features, working, self.surrogate, max_size, None)

        y, self.rows, self.roots = y / self.surrogate.unit, rows, np.sqrt(importance)
        free = [np.ones(rows)]
        if kind == PRODUCT:  # an error in log(y) counts as the error in y that it stands for
            y, self.roots = np.log(y), self.roots * y
            free += [np.log(np.abs(column)) for column in self.values.values()]
        self.roots /= self.roots.max()
        self.free = np.transpose(free) * self.roots[:, None]
        self.scale = np.sqrt(unexplained(self.free[:, :1], y * self.roots))
        self.target = y * self.roots / self.scale

    def models(self, *sums):
        """Sums of terms as the search holds them, with every number a constant to fit."""
        return to_models([list(map(self.code, terms)) for terms in sums])

    def code(self, term):
        constants = {}
        return encode(with_named_constants(term, constants), NAMES, constants)

    def terms(self, model):
        return [decode(code, self.features.symbols) for code in terms_of(model)]

    @np.errstate(all="ignore")
    def design(self, terms):
        return np.column_stack([self.free, *(self.roots * plain_value(term, self.values) for term in terms)])

    def error(self, terms):
        return unexplained(self.design(terms), self.target)

    def coefficients(self, terms):
        """The free columns', then the terms', for the target before it was scaled."""
        return least_squares(self.design(terms), self.target)[0] * self.scale

    @np.errstate(all="ignore")
    def novelty(self, terms):
        """The share of the last term's square that lies outside the others, if its size is usable."""
        design = self.design(terms)
        whole = np.sum(design[:, -1] ** 2)
        return unexplained(design[:, :-1], design[:, -1]) / whole if 1e-200 < whole < 1e200 else 0.0

    def left_out_error(self, terms):
        """Each row is predicted by a fit to the others. One that they cannot predict is missed by 1.

        What the terms explain of a row of high leverage counts as missed too, up to twice the rest.
        """
        basis = np.linalg.qr(self.design(terms))[0]
        leverages = np.sum(basis**2, axis=1)
        predictable = leverages < 1 - 1e-9
        rows, targets = basis[predictable, :, None], self.target[predictable, None, None]
        others = np.linalg.solve(
            basis.T @ basis - rows * rows.mT, (basis.T @ self.target)[:, None] - rows * targets
        )
        missed = np.sum((targets - rows.mT @ others) ** 2) + np.sum(~predictable)
        explained = least_squares(self.free, self.target)[1] - least_squares(basis, self.target)[1]
        lone = leverages > LONE_ROW + 10 * basis.shape[1] / padded(self.rows)
        return missed + min(np.sum(explained[lone] ** 2), 2 * missed)

    def slopes(self, terms, first=0):
        """(rows, constants): of the fitted sum, by the numbers in the terms from `first` on."""
        slopes, gains = [], self.coefficients(terms)[self.free.shape[1] :] / self.scale
        for term, gain in zip(terms[first:], gains[first:], strict=True):
            constants = {}
            named = with_named_constants(term, constants)
            values = self.values | {name: np.full(self.rows, value) for name, value in constants.items()}
            slopes.append(gain * plain_slopes(named, values, constants))
        return np.hstack(slopes) * self.roots[:, None]
