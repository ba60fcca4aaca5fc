"""The operator table, and the opcodes that kernels branch on."""

from typing import NamedTuple

# Leaves, then binary operators, then unary ones: kernels tell the arity from the range.
VARIABLE, PER_TASK, CONSTANT = range(3)
ADD, SUB, MUL, DIV, POW, MIN, MAX, PDIV = range(3, 11)
SQUARE, SQRT, EXP, LOG, SIN, COS, ABS, TANH, TAN, ASIN, ACOS, ATAN, STEP, NEG = range(11, 25)
SINH, COSH, LOG10, ERF = range(25, 29)
LAST_LEAF, LAST_BINARY = CONSTANT, PDIV


class Operator(NamedTuple):
    """`name` is what `operators=` calls it; `text` is its symbol or function in a printed formula.

    The functions are NumPy's, but for `pdiv` and for SciPy's `erf`.
    """

    code: int
    name: str
    text: str

    @property
    def arity(self) -> int:
        return 2 if self.code <= LAST_BINARY else 1


OPERATORS = {
    operator.code: operator
    for operator in (
        Operator(ADD, "add", "+"),
        Operator(SUB, "sub", "-"),
        Operator(MUL, "mul", "*"),
        Operator(DIV, "div", "/"),
        Operator(POW, "pow", "**"),
        Operator(MIN, "min", "minimum"),
        Operator(MAX, "max", "maximum"),
        Operator(PDIV, "pdiv", "pdiv"),  # Koza's protected division: 1 where the divisor is 0
        Operator(SQUARE, "square", "**2"),
        Operator(SQRT, "sqrt", "sqrt"),
        Operator(EXP, "exp", "exp"),
        Operator(LOG, "log", "log"),
        Operator(SIN, "sin", "sin"),
        Operator(COS, "cos", "cos"),
        Operator(ABS, "abs", "abs"),
        Operator(TANH, "tanh", "tanh"),
        Operator(TAN, "tan", "tan"),
        Operator(ASIN, "asin", "asin"),
        Operator(ACOS, "acos", "acos"),
        Operator(ATAN, "atan", "atan"),
        Operator(STEP, "step", "heaviside"),  # printed as heaviside(x, 1): 1 from x = 0 on, else 0
        Operator(NEG, "neg", "-"),
        Operator(SINH, "sinh", "sinh"),
        Operator(COSH, "cosh", "cosh"),
        Operator(LOG10, "log10", "log10"),
        Operator(ERF, "erf", "erf"),
    )
}
DEFAULT_OPERATORS = ("add", "sub", "mul", "div", "square", "sqrt", "exp", "log", "sin", "cos")
# Negation comes with any constant, and only the papers' algorithms protect their division.
SELECTABLE = {operator.name: code for code, operator in OPERATORS.items() if code not in (NEG, PDIV)}
