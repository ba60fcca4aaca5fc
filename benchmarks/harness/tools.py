"""symtask and its peers behind one call. PYSR_PYTHON is the command that starts PySR's interpreter."""

import os
import sys

import numpy as np

from benchmarks.harness import peers
from benchmarks.harness.common import without
from benchmarks.harness.containment import PeerError, contained
from benchmarks.harness.peers import Answer, Model, model_of
from symtask import Task, search
from symtask.expressions.operators import DEFAULT_OPERATORS

PEERS = {
    "Operon": peers.operon,
    "PySR 0.16": peers.pysr,
    "eggp": peers.eggp,
    "RILS-ROLS": peers.rils_rols,
    "gplearn": peers.gplearn,
}
TOOLS = ("symtask", *PEERS)


def _symtask(seconds, question):
    result = search(
        [Task("y", question.X, question.y)],
        operators=[*DEFAULT_OPERATORS, *question.also],
        max_size=question.size,
        time_limit=seconds,
        n_jobs=1,
        random_state=question.seed,
        **without("standard_forms"),
    )
    front = [model_of(str(formula), formula.predict, question) for formula in result["y"].front]
    return Answer(front, result["y"].chosen, result.seconds)


def ask(tool, seconds, question):
    """With no `seconds`, symtask has its default budget. A peer that fails predicts the mean."""
    if tool == "symtask":
        return _symtask(seconds, question)
    python = os.environ.get("PYSR_PYTHON") if PEERS[tool] is peers.pysr else None
    try:
        return contained(PEERS[tool], seconds, question, python=python)
    except PeerError as error:
        print(error, file=sys.stderr)
        mean = float(np.mean(question.y))
        return Answer([Model(repr(mean), np.var(question.y), np.full(len(question.X_test), mean))], 0, np.nan)
