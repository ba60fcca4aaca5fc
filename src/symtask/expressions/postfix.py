"""Expressions as kernels read them: an array of NODE records, operands before their operator.

A subtree is the slice that ends at its root. `index` is a VARIABLE's column. For a CONSTANT or a
PER_TASK constant it says which fitted constant this is, or FIXED. A PER_TASK constant is read like a
variable, from the column numbered `value`, which holds each row's task's value.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from symtask.arrays import Records
from symtask.expressions.operators import CONSTANT, EXP, LAST_BINARY, LAST_LEAF, LOG, MUL, VARIABLE
from symtask.expressions.tree import Call, Expr, Number, Symbol, postorder
from symtask.jit import inner

NODE = np.dtype([("op", np.int32), ("index", np.int32), ("value", np.float64)], align=True)
FIXED = -1


def encode(expr: Expr, inputs: Sequence[str], constants: Mapping[str, float] | None = None) -> Records:
    """Numbers in the expression are FIXED; the named `constants` are numbered in their order."""
    leaves = {name: (VARIABLE, column, 0.0) for column, name in enumerate(inputs)}
    leaves |= {name: (CONSTANT, i, value) for i, (name, value) in enumerate((constants or {}).items())}
    nodes = []
    for node in postorder(expr):
        if isinstance(node, Call):
            nodes.append((node.op, FIXED, 0.0))
        else:
            nodes.append(leaves[node.name] if isinstance(node, Symbol) else (CONSTANT, FIXED, node.value))
    return np.array(nodes, NODE)


def decode(code: Records, inputs: Sequence[Expr], constants: Sequence[Expr] | None = None) -> Expr:
    """Each variable becomes its entry in `inputs`, and each fitted constant its entry in `constants`."""
    stack: list[Expr] = []
    for op, index, value in code.tolist():
        if op == VARIABLE:
            stack.append(inputs[index])
        elif op <= LAST_LEAF:
            stack.append(Number(value) if constants is None or index == FIXED else constants[index])
        else:
            count = 2 if op <= LAST_BINARY else 1
            stack[-count:] = [Call(op, tuple(stack[-count:]))]
    return stack[0]


@inner
def arity(op: int) -> int:
    return 0 if op <= LAST_LEAF else 2 if op <= LAST_BINARY else 1


@inner
def subtree_start(code: Records, root: int) -> int:
    missing = arity(code[root].op)
    while missing:
        root -= 1
        missing += arity(code[root].op) - 1
    return root


@inner
def is_power(code: Records, i: int) -> bool:
    """Whether node i is the root of exp(log(f)*c), which is how the search writes f**c."""
    return (
        code[i].op == EXP
        and i > 3
        and code[i - 1].op == MUL
        and VARIABLE < code[i - 2].op <= LAST_LEAF
        and code[i - 3].op == LOG
    )
