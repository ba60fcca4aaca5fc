"""Constants that only ever act together, as in a + x + b, become one."""

from collections.abc import Callable, Collection
from functools import reduce

from symtask.expressions.operators import ADD, DIV, MUL, NEG, SUB
from symtask.expressions.tree import Call, Expr, Number, Symbol, call, chain_operands, symbols


def joined_chain(operands: list[tuple[Expr, bool]], join: int, inverse: int) -> Expr:
    (first, straight), *rest = operands
    if not straight:
        first = call(NEG, first) if join == ADD else call(DIV, Number(1.0), first)
    return reduce(lambda so_far, part: call(join if part[1] else inverse, so_far, part[0]), rest, first)


def merge_constants(expr: Expr, constants: Collection[str], rename: Callable[[Expr], Expr]) -> Expr:
    """Replace each largest combination of constants and numbers with what `rename` gives for it."""

    def is_constant(part: Expr) -> bool:
        return all(name in constants for name in symbols(part))

    if is_constant(expr):
        return rename(expr) if symbols(expr) else expr
    if isinstance(expr, Symbol | Number):
        return expr
    for join, inverse in ((ADD, SUB), (MUL, DIV)):
        if expr.op in (join, inverse):
            operands = chain_operands(expr, join, inverse)
            fixed = [operand for operand in operands if is_constant(operand[0])]
            if len(fixed) > 1:
                operands = [
                    (joined_chain(fixed, join, inverse), True),
                    *(each for each in operands if each not in fixed),
                ]
            merged = [(merge_constants(part, constants, rename), straight) for part, straight in operands]
            return joined_chain(merged, join, inverse)
    return Call(expr.op, tuple(merge_constants(arg, constants, rename) for arg in expr.args))
