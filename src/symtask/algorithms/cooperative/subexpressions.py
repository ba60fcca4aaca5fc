"""The parts of a formula that are worth trying elsewhere."""

from collections.abc import Iterator

from symtask.expressions.operators import ADD, DIV, MUL, NEG, POW, SQRT, SQUARE, SUB
from symtask.expressions.tree import Call, Expr, Number, call, postorder, size

LEAST_PART, LARGEST_PART = 4, 24
_PRODUCTS = (MUL, DIV, NEG, SQUARE, SQRT, POW)


def factored(expr: Expr) -> tuple[float, Expr]:
    """The coefficient or sign in front, and the rest."""
    if isinstance(expr, Call) and expr.op == NEG:
        factor, rest = factored(expr.args[0])
        return -factor, rest
    if isinstance(expr, Call) and expr.op in (MUL, DIV):
        first, second = expr.args
        if isinstance(first, Number) and expr.op == DIV:
            return first.value, call(DIV, Number(1.0), second)
        if isinstance(first, Number):
            factor, rest = factored(second)
            return first.value * factor, rest
        if isinstance(first, Call) and first.op in (MUL, NEG):
            factor, rest = factored(first)
            return factor, call(expr.op, rest, second)
    return 1.0, expr


def bare(expr: Expr) -> Expr:
    """Without what whoever borrows it will fit anyway."""
    return factored(expr)[1]


def pieces_of(expr: Expr, above: int | None = None) -> Iterator[Expr]:
    """Whole sums, whole products and function calls, outer ones first."""
    if isinstance(expr, Call):
        kind = ADD if expr.op in (ADD, SUB) else MUL if expr.op in _PRODUCTS else None
        if kind is None or kind != above:
            yield bare(expr)
        for arg in expr.args:
            yield from pieces_of(arg, kind)


def parts_of(formula: Expr) -> list[Expr]:
    """The pieces that are worth lending, those that are hard to find for their size first."""

    def is_product(expr: Expr) -> bool:
        return all(node.op in _PRODUCTS for node in postorder(expr) if isinstance(node, Call))

    pieces = [
        piece for piece in dict.fromkeys(pieces_of(formula)) if LEAST_PART <= size(piece) <= LARGEST_PART
    ]
    return sorted(pieces, key=lambda piece: (is_product(piece), piece == bare(formula)))


def has_odd_number(expr: Expr) -> bool:
    return any(
        isinstance(node, Number) and (node.value % 0.5 or abs(node.value) > 4) for node in postorder(expr)
    )
