"""The operator table, and the opcodes that kernels branch on."""

from typing import NamedTuple

# Leaves, then binary operators, then unary ones: kernels tell the arity from the range.
VARIABLE, PER_TASK, CONSTANT = range(3)
ADD, SUB, MUL, DIV, POW, MIN, MAX, PDIV = range(3, 11)
SQUARE, SQRT, EXP, LOG, SIN, COS, ABS, TANH, TAN, ASIN, ACOS, ATAN, STEP, NEG = range(11, 25)
SINH, COSH, LOG10, ERF = range(25, 29)
LAST_LEAF, LAST_BINARY = CONSTANT, PDIV
WAVES = (SIN, COS, TAN)
ODD, EVEN = -1, 1


class Operator(NamedTuple):
    """All that is known of an operator, but for its vector code in `instructions`."""

    code: int
    name: str  # for `operators=`. A function of one argument has it in `math`, C, SymPy and Excel too.
    text: str  # its symbol or function in a printed formula: NumPy's, but for `pdiv` and SciPy's `erf`
    slope: str = ""  # of a unary operator, by its operand x, where its own value is y
    parity: int = 0  # f(-x) is parity*f(x), for the simplifier
    latex: str = ""  # its command, if that is not its name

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
        Operator(PDIV, "pdiv", "pdiv", latex="operatorname{pdiv}"),  # Koza's: 1 where the divisor is 0
        Operator(SQUARE, "square", "**2", "2*x"),
        Operator(SQRT, "sqrt", "sqrt", "0.5/y"),
        Operator(EXP, "exp", "exp", "y"),
        Operator(LOG, "log", "log", "1/x", latex="ln"),
        Operator(SIN, "sin", "sin", "cos(x)", ODD),
        Operator(COS, "cos", "cos", "-sin(x)", EVEN),
        Operator(ABS, "abs", "abs", "2*step(x) - 1", EVEN),
        Operator(TANH, "tanh", "tanh", "1 - y**2", ODD),
        Operator(TAN, "tan", "tan", "1 + y**2", ODD),
        Operator(ASIN, "asin", "asin", "1/sqrt(1 - x**2)", ODD, "arcsin"),
        Operator(ACOS, "acos", "acos", "-1/sqrt(1 - x**2)", latex="arccos"),
        Operator(ATAN, "atan", "atan", "1/(1 + x**2)", ODD, "arctan"),
        Operator(STEP, "step", "heaviside", "0"),  # printed as heaviside(x, 1): 1 from x = 0 on, else 0
        Operator(NEG, "neg", "-", "-1"),
        Operator(SINH, "sinh", "sinh", "cosh(x)", ODD),
        Operator(COSH, "cosh", "cosh", "sinh(x)", EVEN),
        Operator(LOG10, "log10", "log10", "1/(x*log(10))", latex="log_{10}"),
        Operator(ERF, "erf", "erf", "2/sqrt(pi)*exp(-x**2)", ODD, "operatorname{erf}"),
    )
}
DEFAULT_OPERATORS = ("add", "sub", "mul", "div", "square", "sqrt", "exp", "log", "sin", "cos")
# Negation comes with any constant, and only the papers' algorithms protect their division.
SELECTABLE = {operator.name: code for code, operator in OPERATORS.items() if code not in (NEG, PDIV)}
