"""One task's front: its candidates refitted on all rows, ranked, rounded, and held to any constraints."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.drafts import LEAST_GAIN
from symtask.algorithms.cooperative.estimates import estimates_of
from symtask.algorithms.cooperative.finish import Finisher
from symtask.algorithms.cooperative.judging import RISK_FACTOR, WILD_SHARE
from symtask.algorithms.cooperative.shrinkage import shrunk_fits
from symtask.algorithms.protocol import Front
from symtask.errors import InputError
from symtask.expressions.operators import DIV
from symtask.expressions.program import Program
from symtask.expressions.tree import size
from symtask.fitting.estimate import with_numbers
from symtask.fitting.familiar import spelled
from symtask.fitting.problem import Fitted, Problem
from symtask.fitting.rounding import plain_nats, round_constants

SPIKE_NATS_PER_NODE = 2.5
# One new row in as many as there are falls past an end. A formula that breaks there must be this much better.
BREAKING_FACTOR = 1.5
# The best of millions of formulas has had some luck. It pays for that where a shrunk one could be chosen.
LUCK_NATS, LUCK_NATS_PER_NODE = 1.5, 0.35


class Finished(NamedTuple):
    front: Front
    nats: float  # the chosen formula's description length, in the target's units
    formula_nats: float  # for a class: what the formula itself costs, over a mere constant


def _pareto(finisher: Finisher, problem: Problem, fits: Sequence[Fitted]) -> tuple[list[Fitted], int]:
    """From short to accurate, and the place of the best description. A risky one must halve the error."""
    fits = list({id(fitted): fitted for fitted in fits}.values())
    nats, errors, sizes = [], [], list(map(finisher.printed_size, fits))
    has_shrunk = any(fitted.shrunk for fitted in fits)
    for fitted in fits:
        nodes, is_searched = len(fitted.code), len(fitted.code) > 1 and not fitted.shrunk
        spikes = (
            finisher.tuning.spikes and is_searched and (problem.spikes(fitted) or problem.explodes(fitted))
        )
        breaks = finisher.tuning.ends and is_searched and problem.breaks_at_the_ends(fitted)
        charges = SPIKE_NATS_PER_NODE * nodes * spikes
        charges += (LUCK_NATS + LUCK_NATS_PER_NODE * nodes) * (
            is_searched and has_shrunk and finisher.tuning.luck
        )
        charges += (
            breaks * math.log(BREAKING_FACTOR) * (fitted.error if problem.classifies else problem.count) / 2
        )
        nats.append(plain_nats(fitted) - finisher.tuning.heavy_tails * problem.tail_gain(fitted) + charges)
        errors.append(
            fitted.error
            * (RISK_FACTOR if fitted.risky or spikes or breaks else 1 + WILD_SHARE * fitted.wildness)
        )
    best, kept, least = int(np.argmin(nats)), list[int](), math.inf
    for i in sorted(range(len(fits)), key=lambda i: (sizes[i], i != best, errors[i])):
        is_step = errors[i] < least * (1 - LEAST_GAIN) and (not kept or sizes[i] > sizes[kept[-1]])
        hides_best = sizes[i] < sizes[best] and fits[i].error <= fits[best].error and not fits[best].shrunk
        if i == best or (is_step and not hides_best):
            kept.append(i)
            least = fits[i].error
            if problem.is_exact(fits[i]) and sizes[i] >= sizes[best]:
                break
    return [fits[i] for i in kept], kept.index(best)


def _rounded(problem: Problem, fitted: Fitted) -> Fitted:
    """A constant target keeps all its digits, and a shrunk formula comes rounded."""
    is_done = fitted.shrunk or (not fitted.error and len(fitted.code) == 1)
    return fitted if is_done else round_constants(problem, fitted)


def _lawful(finisher: Finisher, problem: Problem, fits: Sequence[Fitted]) -> list[Fitted]:
    """Rounded first, since the constraints must hold for the formula as printed."""
    lawful = []
    for fitted in fits:
        short = finisher.as_constrained(_rounded(problem, fitted), problem)
        if found := short or finisher.as_constrained(fitted, problem):
            lawful.append(found)
    if not lawful:
        raise InputError("No formula was found that meets the constraints; loosen them, or search longer.")
    return lawful


def _program(finisher: Finisher, fitted: Fitted) -> Program:
    """In the user's names, and with pi and thirds written as such where the user's rules allow."""
    plain = with_numbers(finisher.features.in_user_names(fitted.expr), {})
    written = spelled(plain)
    is_allowed = size(written) <= finisher.max_size and DIV in finisher.operators
    return Program((written if is_allowed else plain,))


def build_front(finisher: Finisher, candidates: Sequence[Fitted]) -> Finished:
    problem = finisher.objective.tidy_problem
    fits, chosen = _pareto(finisher, problem, candidates)
    objective = finisher.objective.without_gross_errors(fits[chosen], every_row=True)
    if objective is finisher.objective:
        objective = objective.without_lone_rows(fits[chosen], candidates, finisher.tidy)
    if objective.whole_problem is not problem:
        problem, is_same = objective.whole_problem, objective is finisher.objective
        wanted = fits if is_same and not finisher.inspector else candidates
        refits = (problem.fit(fitted.expr, 2 if is_same else 12) for fitted in wanted)
        candidates = list(filter(None, refits))
        fits, chosen = _pareto(finisher, problem, candidates)
    if not problem.is_exact(fits[chosen]) and (shrunk := list(shrunk_fits(finisher, objective))):
        candidates = [*candidates, *shrunk]
        fits, chosen = _pareto(finisher, problem, candidates)
    if finisher.inspector:
        fits, chosen = _pareto(finisher, problem, _lawful(finisher, problem, candidates))
    rounded = fits if finisher.inspector else [_rounded(problem, fitted) for fitted in fits]
    front = Front(
        tuple(_program(finisher, fitted) for fitted in rounded),
        chosen,
        estimates=() if problem.classifies else estimates_of(objective, problem, fits, rounded, chosen),
        outliers=tuple(objective.outliers.tolist()),
        loss=None if problem.classifies else problem.loss,
    ).in_order()
    nats = finisher.nats_alone(fits[chosen]) + problem.count * math.log(problem.scale)
    constant = objective.constant
    return Finished(
        front, nats, fits[chosen].nats - constant.nats + (constant.error - fits[chosen].error) / 2
    )
