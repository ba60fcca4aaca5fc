"""Derivatives with respect to a code's fitted constants, by one backward pass over its kept values."""

from symtask.arrays import Records
from symtask.expressions.evaluator import BLOCK_BYTES, Scratch
from symtask.expressions.instructions import apply, chain
from symtask.expressions.lanes import VECTOR_BYTES, address
from symtask.expressions.operators import ADD, LAST_BINARY, LAST_LEAF, SUB, VARIABLE
from symtask.expressions.postfix import FIXED
from symtask.jit import inner


@inner
def differentiate(code: Records, scratch: Scratch, vectors: int, weights: int, out: int, stride: int) -> None:
    """After a `sweep` that kept its values, add each constant's derivative times the weights to its row.

    `weights` and `out` are addresses; the row of constant j starts `j * stride` bytes after `out`.
    """
    places, spare = scratch.places, address(scratch.values) + len(code) * BLOCK_BYTES
    for i in range(len(code)):
        node = code[i]
        if node.op <= LAST_LEAF:
            places[i].adjoint = node.op != VARIABLE and node.index != FIXED
        else:
            places[i].adjoint = places[i - 1].adjoint | places[places[i].left].adjoint
    # From here `adjoint` changes, parents first, from "holds a fitted constant" to an address.
    places[len(code) - 1].adjoint *= weights
    for i in range(len(code) - 1, -1, -1):
        op, place = code[i].op, places[i]
        if not place.adjoint:
            continue
        if op <= LAST_LEAF:
            row = out + code[i].index * stride
            apply(ADD, row, vectors, row, VECTOR_BYTES, place.adjoint, VECTOR_BYTES)
            continue
        a, b = places[place.left], places[i - 1]
        for second in range(2 if op <= LAST_BINARY else 1):
            child = i - 1 if second else place.left
            if not places[child].adjoint:
                continue
            if op == ADD or (op == SUB and not second):
                places[child].adjoint = place.adjoint
            else:
                target = places[child].adjoint = spare + child * BLOCK_BYTES
                chain(
                    op,
                    second,
                    target,
                    vectors,
                    place.adjoint,
                    a.address,
                    a.step,
                    b.address,
                    b.step,
                    place.address,
                )
