"""symtask's evaluator (float64) and Operon's (float32) on the same random trees, one core each."""

import timeit

import numba
import numpy as np

from benchmarks.harness.common import processor
from benchmarks.harness.containment import contained
from benchmarks.harness.peers import operon_evaluation
from symtask.expressions.evaluator import evaluate, thread_scratch
from symtask.expressions.lanes import aligned, lay_out
from symtask.expressions.operators import ADD, DIV, EXP, MUL, OPERATORS, SIN, SUB
from symtask.expressions.postfix import encode
from symtask.expressions.tree import Call, Number, Symbol

TREES, NODES, NAMES, REPEATS = 200, 31, "abcde", 15


def random_tree(rng, nodes, functions):
    if nodes == 1:
        return Symbol(rng.choice(list(NAMES))) if rng.random() < 0.7 else Number(rng.uniform(0.5, 2))
    if functions and (nodes == 2 or rng.random() < 0.15):
        return Call(int(rng.choice([SIN, EXP])), (random_tree(rng, nodes - 1, functions),))
    left = rng.choice(np.arange(1, nodes - 1, 1 if functions else 2))
    operands = random_tree(rng, left, functions), random_tree(rng, nodes - 1 - left, functions)
    return Call(int(rng.choice([ADD, SUB, MUL, DIV])), operands)


def operon_nodes(tree):
    """In Operon's order: numbers, and the names of inputs and operators."""
    if not isinstance(tree, Call):
        return [tree.value if isinstance(tree, Number) else tree.name]
    return [*(node for arg in reversed(tree.args) for node in operon_nodes(arg)), OPERATORS[tree.op].name]


@numba.njit(_nrt=False)
def evaluate_all(codes, columns, scratch, out):
    for i in range(len(codes)):
        evaluate(codes[i], columns, scratch, out[i])


def speeds(rng, rows, functions):
    """Node-rows per nanosecond of each, and the share of values on which they agree."""
    trees, columns = (
        [random_tree(rng, NODES, functions) for _ in range(TREES)],
        rng.uniform(0.5, 2, (5, rows)),
    )
    ours = (
        np.array([encode(tree, NAMES) for tree in trees]),
        lay_out(columns),
        thread_scratch(NODES),
        aligned((TREES, rows)),
    )
    seconds = min(timeit.repeat(lambda: evaluate_all(*ours), number=1, repeat=REPEATS))
    forest = list(map(operon_nodes, trees))
    their_seconds, theirs = contained(operon_evaluation, 10, forest, NAMES, columns, REPEATS)
    rates = TREES * NODES * rows / 1e9 / np.array([seconds, their_seconds])
    return *rates, np.isclose(ours[-1].ravel(), theirs, rtol=1e-2, atol=1e-3).mean()


def main():
    rng, ratios = np.random.default_rng(0), []
    print(f"G node-rows/s on {processor()}\nsin, exp   rows  symtask  Operon  ratio  agree")
    for functions in (False, True):
        for rows in (128, 1024, 16384):
            ours, theirs, agreement = speeds(rng, rows, functions)
            ratios.append(ours / theirs)
            print(f"{functions!s:8} {rows:6} {ours:8.2f} {theirs:7.2f} {ratios[-1]:6.2f} {agreement:6.3f}")
    print(f"Geometric mean {np.exp(np.mean(np.log(ratios))):.2f}, least {min(ratios):.2f}")


if __name__ == "__main__":
    main()
