"""What the property tests draw: names, numbers and formulas."""

import math

from hypothesis import strategies as st

from symtask.expressions.operators import NEG, OPERATORS, POW, SQUARE
from symtask.expressions.tree import Call, Number, Symbol, call

AWKWARD_NAMES = [
    "a",
    "E",
    "lambda",
    "sin",
    "pi",
    "rain %",
    "\N{MICRO SIGN}",
    'say "x"\n\\',
    "\x1b[2J",
    "m^2 #",
]
any_name = st.sampled_from(AWKWARD_NAMES) | st.text(min_size=1, max_size=4)
# Those that the simplifier and the printer treat apart, and some that they do not.
everyday_numbers = st.sampled_from(
    [1.0, 2.0, -1.0, 0.5, 3.0, 0.0, -2.0, 1.5, -0.37, 2.9, math.pi, math.pi / 2]
)
finite_numbers = everyday_numbers | st.floats(allow_nan=False, allow_infinity=False)


@st.composite
def expressions(draw, names, numbers=everyday_numbers, opcodes=tuple(OPERATORS), most_operators=10):
    """A subtree often comes twice, so that there is something to cancel."""
    symbols, operators = st.sampled_from(names).map(Symbol), st.sampled_from(opcodes)
    made = []

    def tree(count):
        if not count:
            kind = draw(st.integers(0, 5))
            return draw(
                st.sampled_from(made) if kind == 5 and made else symbols if kind < 3 else numbers.map(Number)
            )
        op = draw(operators)
        left = count - 1 if OPERATORS[op].arity == 1 else draw(st.integers(0, count - 1))
        made.append(Call(op, tuple(map(tree, [left, count - 1 - left][: OPERATORS[op].arity]))))
        return made[-1]

    return tree(draw(st.integers(0, most_operators)))


def as_read(expr):
    """Text has one spelling for minus a number and a negative one, and one for a square and a power of 2."""
    if not isinstance(expr, Call):
        return expr
    args = tuple(map(as_read, expr.args))
    if expr.op == NEG and isinstance(args[0], Number):
        return Number(-args[0].value)
    return call(SQUARE, args[0]) if expr.op == POW and args[1] == Number(2.0) else Call(expr.op, args)
