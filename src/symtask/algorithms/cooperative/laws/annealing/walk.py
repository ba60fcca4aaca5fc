"""The search for a family's law: walkers anneal whole forms, each fitted to all the sampled tasks at once."""

import math
from typing import NamedTuple

import numpy as np

from symtask.algorithms.cooperative.laws.annealing.fitting import (
    LAW,
    Study,
    load,
    pass_work,
    reseat,
    score_law,
    solve_linear,
)
from symtask.algorithms.cooperative.laws.annealing.penalties import form_nats
from symtask.algorithms.cooperative.laws.annealing.variation import Template, redraw, reshape
from symtask.algorithms.cooperative.variation.grammar import Breeder
from symtask.algorithms.cooperative.variation.postfix_buffer import FRAGMENT, printed_size, written
from symtask.algorithms.cooperative.variation.subtrees import around
from symtask.algorithms.random_stream import Stream, draw, uniform
from symtask.arrays import Record, Records
from symtask.jit import inner, kernel

PATIENCE = 250

# A walker minimises the nats with those of the structure multiplied by `price`.
WALKER = np.dtype(
    [
        ("law", LAW),
        ("cost", np.float64),
        ("record", np.float64),
        ("price", np.float64),
        ("heat", np.float64),
        ("stalled", np.int64),
    ],
    align=True,
)
WORKSPACE = np.dtype(
    [("trial", LAW), ("part", FRAGMENT), ("least_price", np.float64), ("spent", np.int64)], align=True
)


class Colony(NamedTuple):
    walkers: Records
    archive: Records  # LAWs, by size
    guests: Records  # LAWs to fit and file
    workspace: Records


@inner
def restart(colony: Colony, template: Template, walker: Record, rows: int, stream: Stream) -> None:
    walker.price = around(stream, colony.workspace[0].least_price, max(2.0, rows / 25))
    walker.heat = walker.price * around(stream, 1.0, 4.0)
    walker.law = template.start[0]
    if uniform(stream) < 0.6:
        for size in range(1 + draw(stream, len(colony.archive))):
            if colony.archive[size].nats < walker.law.nats:
                walker.law = colony.archive[size]
    walker.cost = walker.record = walker.law.nats + (walker.price - 1) * walker.law.structure
    walker.stalled = 0


@kernel
def anneal_laws(study: Study, breeder: Breeder, template: Template, colony: Colony, work: int) -> None:
    """Step the walkers until about `work` nanoseconds' worth is done. The colony is updated."""
    workspace, archive, stream, tasks = (
        colony.workspace[0],
        colony.archive,
        breeder.stream,
        len(study.fit.errors),
    )
    law, guests_tried, improved = workspace.trial, 0, False
    walker = colony.walkers[0]
    while workspace.spent < work or guests_tried < len(colony.guests):
        if not improved:
            walker = colony.walkers[draw(stream, len(colony.walkers))]
        if walker.stalled > PATIENCE or not walker.price:
            restart(colony, template, walker, study.rows.starts[tasks], stream)
        walker.stalled += 1
        workspace.spent += 1500
        workspace.trial = walker.law
        kind, is_guest = uniform(stream), False
        reseating = (improved or kind < 0.04) and tasks > 1 and law.nats < math.inf
        improved = False
        if guests_tried < len(colony.guests) and not reseating:
            workspace.trial = colony.guests[guests_tried]
            guests_tried, is_guest = guests_tried + 1, True
        elif reseating or (walker.stalled == 1 and law.nats == math.inf):
            pass
        elif law.count and kind < 0.08:
            redraw(law, study, stream)
        elif not reshape(breeder, study, template, workspace, walker.law):
            continue
        size = printed_size(written(law))
        if size >= len(archive):
            continue
        law.structure = form_nats(written(law), template.inputs)
        threshold = walker.cost - walker.heat * math.log(1 - uniform(stream))
        load(law, study, template.roles)
        if reseating:
            reseat(law, study, stream, 0.0 if uniform(stream) < 0.7 else 0.4)
        else:
            solve_linear(law, study)
        workspace.spent += pass_work(law, study) * (7 if reseating else 2)
        goal = math.inf if is_guest else threshold - walker.price * law.structure
        workspace.spent += score_law(law, study, goal, len(template.roles))
        if law.nats < archive[size].nats:
            archive[size] = law
        cost = law.nats + (walker.price - 1) * law.structure
        if cost < threshold or (is_guest and cost < math.inf and walker.stalled > PATIENCE // 4):
            walker.record = math.inf if is_guest else walker.record
            walker.law, walker.cost = law, cost
            if cost < walker.record - 1:
                walker.record, walker.stalled, improved = cost, 0, True
