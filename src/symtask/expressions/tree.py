"""An expression as an immutable tree."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from symtask.expressions.operators import SQUARE, STEP


class Number(NamedTuple):
    value: float


class Symbol(NamedTuple):
    """An input column, a named intermediate or a named constant."""

    name: str


class Call(NamedTuple):
    op: int
    args: tuple[Expr, ...]


type Expr = Number | Symbol | Call


def call(op: int, *args: Expr) -> Call:
    return Call(op, args)


def internal_name(role: str, after: str = "") -> str:
    """A name that no column has, since none holds a null. It sorts first, or just after the given name."""
    return f"{after}\0{role}"


def postorder(expr: Expr) -> Iterator[Expr]:
    """Every node, operands before their operator and from left to right."""
    pending, nodes = [expr], []
    while pending:
        node = pending.pop()
        nodes.append(node)
        if isinstance(node, Call):
            pending.extend(node.args)
    return reversed(nodes)


def size(expr: Expr) -> int:
    """The nodes of the printed text, where `x**2` and `heaviside(x, 1)` each hold a number too."""
    return sum(2 if isinstance(node, Call) and node.op in (SQUARE, STEP) else 1 for node in postorder(expr))


def symbols(expr: Expr) -> list[str]:
    """The names that the expression reads, each once, from left to right."""
    return list(dict.fromkeys(node.name for node in postorder(expr) if isinstance(node, Symbol)))


def chain_operands(expr: Expr, join: int, inverse: int, straight: bool = True) -> list[tuple[Expr, bool]]:
    """The parts of a chain of sums or products, and whether each is joined straight or inversely."""
    if isinstance(expr, Call) and expr.op in (join, inverse):
        last = straight == (expr.op == join)
        return chain_operands(expr.args[0], join, inverse, straight) + chain_operands(
            expr.args[1], join, inverse, last
        )
    return [(expr, straight)]


def substitute(expr: Expr, replacements: Mapping[str, Expr]) -> Expr:
    if isinstance(expr, Call):
        return Call(expr.op, tuple(substitute(arg, replacements) for arg in expr.args))
    return replacements.get(expr.name, expr) if isinstance(expr, Symbol) else expr
