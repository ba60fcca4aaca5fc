"""One task's front: its candidates refitted on all rows, ranked, rounded, and held to any constraints."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from symtask.algorithms.cooperative.selection.approximation import approximation_price
from symtask.algorithms.cooperative.selection.estimates import estimates_of
from symtask.algorithms.cooperative.selection.novelty import curve_rate, novelty
from symtask.algorithms.cooperative.selection.refit import Refitter
from symtask.algorithms.cooperative.selection.rivals import Contender, signature
from symtask.algorithms.cooperative.selection.shrinkage import shrunk_fits
from symtask.algorithms.protocol import GUESS, Front
from symtask.errors import InputError
from symtask.expressions.operators import DIV
from symtask.expressions.program import Program
from symtask.expressions.sums import is_long_sum, summed, terms_of, with_logarithms_added, with_offsets_joined
from symtask.expressions.tree import Expr, Number, size
from symtask.fitting.constants.familiar import spelled
from symtask.fitting.constants.rounding import plain_score, round_constants
from symtask.fitting.estimate import with_numbers
from symtask.fitting.extrapolation import RISK_FACTOR, WILD_SHARE
from symtask.fitting.losses import Proportional
from symtask.fitting.noise_shape import shape_nats
from symtask.fitting.prior import TWIN_NATS, UNSCALED_NATS, is_scalable
from symtask.fitting.problem import Fitted, Problem
from symtask.fitting.score import Score, luck_nats

# A longer formula is listed only if it has this much less squared error.
LEAST_GAIN = 0.003


class Finished(NamedTuple):
    front: Front
    score: Score  # of the chosen formula, if no other task pays for its parts
    price_of_a_constant: float  # the nats, but for the residuals, of the formula that reads no input
    contenders: Callable[[], list[Contender]]  # costs a pass over the rows for each, and few tasks ask


def final_score(refitter: Refitter, problem: Problem, fitted: Fitted) -> Score:
    """With the items that are too slow to count for every fit."""
    tuning, is_searched = refitter.tuning, len(fitted.code) > 1 and not fitted.shrunk
    is_checked = is_searched and tuning.absurdity_checks
    score = plain_score(fitted) + Score(
        residuals=-problem.tail_gain(fitted) if tuning.heavy_tails else 0.0,
        structure=TWIN_NATS * len(refitter.features.mixed_twins(fitted.expr)),
        extrapolation=problem.absurdity_nats(fitted, refitter.objective.other_groups) if is_checked else 0.0,
        choices=luck_nats(len(fitted.code)) if is_searched and tuning.luck else 0.0,
    )
    if not tuning.novelty or problem.is_exact(fitted):
        return score
    # Beside a free offset a factor of 1 is usual, as in the logarithm of a law.
    has_offset = any(isinstance(term, Number) for term in terms_of(fitted.expr))
    score += Score(structure=UNSCALED_NATS * (not (has_offset or is_scalable(fitted.code))))
    if not refitter.is_curve:
        return score + novelty(score.structure, None)
    rate = curve_rate(problem.rows.columns[0], problem.misses(fitted), problem.rows.starts, problem.count)
    return score + novelty(score.structure, rate)


def _pareto(
    refitter: Refitter, problem: Problem, fits: Sequence[Fitted], node_price: float = 0.0
) -> tuple[list[Fitted], int, dict[Fitted, Score]]:
    """Short to accurate, with the best one's place and all the scores. A risky one must halve the error."""
    fits, errors = list(dict.fromkeys(fits)), []
    sizes = list(map(refitter.printed_size, fits))
    scores = [
        final_score(refitter, problem, each) + Score(structure=node_price * problem.count * size)
        for each, size in zip(fits, sizes, strict=True)
    ]
    for fitted, score in zip(fits, scores, strict=True):
        is_risky = fitted.risky or score.extrapolation > fitted.score.extrapolation
        errors.append(fitted.error * (RISK_FACTOR if is_risky else 1 + WILD_SHARE * fitted.wildness))
    best, kept, least = scores.index(min(scores)), list[int](), math.inf
    for i in sorted(range(len(fits)), key=lambda i: (sizes[i], i != best, errors[i])):
        is_step = errors[i] < least * (1 - LEAST_GAIN) and (not kept or sizes[i] > sizes[kept[-1]])
        hides_best = sizes[i] < sizes[best] and fits[i].error <= fits[best].error and not fits[best].shrunk
        if i == best or (is_step and not hides_best):
            kept.append(i)
            least = fits[i].error
            if problem.is_exact(fits[i]) and sizes[i] >= sizes[best]:
                break
    return [fits[i] for i in kept], kept.index(best), dict(zip(fits, scores, strict=True))


def _rounded(problem: Problem, fitted: Fitted) -> Fitted:
    """A constant target keeps all its digits, and a shrunk formula comes rounded."""
    is_done = fitted.shrunk or (not fitted.error and len(fitted.code) == 1)
    return fitted if is_done else round_constants(problem, fitted)


def _lawful(refitter: Refitter, problem: Problem, fits: Sequence[Fitted]) -> list[Fitted]:
    """Rounded first, since the constraints must hold for the formula as printed."""
    lawful = []
    for fitted in fits:
        short = refitter.as_constrained(_rounded(problem, fitted), problem)
        if found := short or refitter.as_constrained(fitted, problem):
            lawful.append(found)
    if not lawful:
        raise InputError("No formula was found that meets the constraints; loosen them, or search longer.")
    return lawful


def _by_importance(problem: Problem, fitted: Fitted) -> Expr:
    """A long sum that only approximates starts with the term that varies most."""
    if not is_long_sum(fitted.expr) or problem.is_exact(fitted):
        return fitted.expr
    return summed(sorted(terms_of(fitted.expr), key=lambda term: -problem.spread(term)))


def _program(refitter: Refitter, problem: Problem, fitted: Fitted) -> Program:
    """In the user's names, and with pi and thirds written as such where the user's rules allow."""
    plain = with_offsets_joined(
        with_numbers(refitter.features.in_user_names(_by_importance(problem, fitted)), {})
    )
    written = spelled(with_logarithms_added(plain))
    is_allowed = size(written) <= refitter.max_size and DIV in refitter.operators
    return Program((written if is_allowed else plain,))


def _contender(refitter: Refitter, problem: Problem, fitted: Fitted, score: Score) -> Contender:
    written = cache(lambda: _program(refitter, problem, _rounded(problem, fitted)).outputs[0])
    residuals = (problem.target - problem.predictions(fitted.code))[problem.weights > 0]
    return Contender(score, signature(len(fitted.slots), residuals), written, lambda _: written())


def build_front(refitter: Refitter, candidates: Sequence[Fitted], guesses: Sequence[Expr]) -> Finished:
    problem = refitter.objective.tidy_problem
    fits, chosen, scores = _pareto(refitter, problem, candidates)
    price = (
        approximation_price(refitter.objective, candidates, fits[chosen])
        if refitter.tuning.approximations
        else 0.0
    )
    if price:
        fits, chosen, scores = _pareto(refitter, problem, candidates, price)
    objective = refitter.objective.without_gross_errors(fits[chosen], every_row=True)
    if objective is refitter.objective:
        objective = objective.without_lone_rows(fits[chosen], candidates, refitter.tidy)
    if objective.whole_problem is not problem:
        problem, is_same = objective.whole_problem, objective is refitter.objective
        wanted = fits if is_same and not refitter.checker else candidates
        refits = (problem.fit(fitted.expr, 2 if is_same else 12) for fitted in wanted)
        candidates = list(filter(None, refits))
        fits, chosen, scores = _pareto(refitter, problem, candidates, price)
    if not problem.is_exact(fits[chosen]) and (shrunk := list(shrunk_fits(refitter, objective))):
        candidates = [*candidates, *shrunk]
        fits, chosen, scores = _pareto(refitter, problem, candidates, price)
    if refitter.checker:
        fits, chosen, scores = _pareto(refitter, problem, _lawful(refitter, problem, candidates), price)
    rounded = fits if refitter.checker else [_rounded(problem, fitted) for fitted in fits]
    front = Front(
        tuple(_program(refitter, problem, fitted) for fitted in rounded),
        chosen,
        estimates=() if problem.classifies else estimates_of(objective, problem, fits, rounded, chosen),
        outliers=tuple(objective.outliers.tolist()),
        loss=None if problem.classifies else problem.loss,
    ).in_order()
    knee = problem.loss.knee / problem.magnitude if isinstance(problem.loss, Proportional) else math.inf
    noise = Score(choices=shape_nats(knee, problem.count))

    def contenders() -> list[Contender]:
        guessed = [fit for guess in guesses if (fit := problem.fit(refitter.tidy(guess)))]
        priced = _pareto(refitter, problem, guessed, price)[2] if guessed else {}
        # Refitted on all rows, a guess may edge ahead of its own copy on the front.
        named = [(each, max(score, scores[fits[chosen]]), GUESS) for each, score in priced.items()]
        entries = [*((each, score, None) for each, score in scores.items()), *named]
        return [
            _contender(refitter, problem, each, score + noise)._replace(name=name)
            for each, score, name in entries
        ]

    score = scores[fits[chosen]] + noise + refitter.price_of_parts(fits[chosen])
    return Finished(front, score, replace(objective.constant.score, residuals=0.0).nats, contenders)
