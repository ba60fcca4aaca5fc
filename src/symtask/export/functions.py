"""A formula as a function in Python or C. Users' names become safe identifiers, or sit in comments."""

import keyword
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from symtask.data.tables.encoding import Input
from symtask.export.letters import ascii_words
from symtask.expressions.operators import ABS, DIV, ERF, MAX, MIN, OPERATORS, PDIV, POW, SQUARE, STEP
from symtask.expressions.program import Program
from symtask.expressions.text import ATOM, FUNCTIONS, Piece, Printer, number_text, quoted
from symtask.expressions.tree import Call, postorder

SHARED = "shared_"  # starts the name of a function that computes an intermediate
# Words of C and C++, macros of <math.h> and of compilers, and the names that the functions use themselves.
_RESERVED = re.compile(
    "alignas|alignof|asm|auto|bool|case|catch|char|class|const|constexpr|default|delete|do|double|enum|explicit"
    "|export|extern|false|float|friend|goto|inline|int|long|namespace|new|nullptr|operator|private|protected"
    "|public|register|restrict|short|signed|sizeof|static|static_assert|struct|switch|template|this"
    "|thread_local|throw|true|typedef|typeof|union|unsigned|using|virtual|void|volatile|xor"
    "|linux|unix|i386|errno|math_errhandling|NAN|INFINITY|NULL|MAXFLOAT|(M|FP|HUGE|MATH|SYMTASK)_.*[^_]"
    f"|{SHARED}.*[^_]|np|math|result|scores|best|isfinite|isnan|fabs|"
    + "|".join([*FUNCTIONS, *(operator.name for operator in OPERATORS.values())])
)


class Function(NamedTuple):
    name: str
    program: Program
    inputs: Sequence[Input]
    classes: tuple[Any, ...] = ()
    cutoff: float | None = None  # the second of two classes holds from here up; None to compare log odds
    title: str = ""
    calls: Mapping[str, Function] = {}  # the intermediates that another function computes
    is_part: bool = False  # whether it is such a function, whose inputs need not be columns


def identifiers(names: Iterable[str], prefix: str = "") -> dict[str, str]:
    """A distinct identifier for each name, valid in both languages. Names that are valid stay as they are."""
    wanted = {}
    for name in names:
        word = name if re.fullmatch(r"(?a)[^\W_]\w*", name) else "_".join(ascii_words(name))
        word = prefix + (word or "x")
        word = word if word[:1].isalpha() else "x" + word
        wanted[name] = word + "_" if keyword.iskeyword(word) or _RESERVED.fullmatch(word) else word
    taken = {word for name, word in wanted.items() if prefix + name == word}
    for name, word in wanted.items():
        if prefix + name != word:
            options = (word if count == 1 else f"{word}_{count}" for count in range(1, len(wanted) + 2))
            wanted[name] = next(option for option in options if option not in taken)
            taken.add(wanted[name])
    return wanted


class _CodePrinter(Printer):
    def __init__(self, function: Function) -> None:
        names = [each.name for each in function.inputs]
        self.names = identifiers([*names, *dict(function.program.definitions)])
        self.arguments = [self.names[name] for name in names]
        self.definitions = [
            f"{self.names[name]} = "
            + (self.use(function.calls[name]) if name in function.calls else self.text(expr))
            for name, expr in function.program.definitions
        ]
        self.outputs = [self.text(expr) for expr in function.program.outputs]
        self.legend = [] if function.is_part else _legend(function.inputs, self.names)

    def use(self, part: Function) -> str:
        return f"{part.name}({', '.join(self.names[each.name] for each in part.inputs)})"

    def name(self, name: str) -> str:
        return self.names[name]

    def number(self, value: float) -> Piece:
        text = number_text(value)
        return self.signed(text + ".0" if text.lstrip("-").isdigit() else text)


def _legend(inputs: Sequence[Input], names: Mapping[str, str]) -> list[str]:
    labelled = dict.fromkeys(each.column for each in inputs if each.column.levels)
    return [f"{names[each.name]}: {meaning(each)}" for each in inputs] + [
        f"Pass NaN where column {quoted(column.name)} is none of {', '.join(map(quoted, column.levels))}"
        for column in labelled
    ]


def _operators(functions: Iterable[Function]) -> set[int]:
    programs = [function.program for function in functions]
    exprs = (expr for each in programs for expr in (*each.outputs, *dict(each.definitions).values()))
    return {node.op for expr in exprs for node in postorder(expr) if isinstance(node, Call)}


def meaning(each: Input) -> str:
    if each.column.constant:
        return "a constant of the law"
    column = f"column {quoted(each.column.name)}"
    if each.level is not None:
        return f"1 where {column} is {quoted(each.level)}, else 0"
    return f"{column} in {each.column.meaning}" if each.column.unit else column


class _PythonPrinter(_CodePrinter):
    def call(self, op: int, args: list[Piece]) -> Piece:
        # Between plain numbers, Python raises an error or turns complex where NumPy gives NaN.
        if op in (DIV, POW, SQUARE) and not any(re.search(r"\b[A-Za-z]", text) for text, _ in args):
            args = [(f"np.float64({args[0][0]})", ATOM), *args[1:]]
        return super().call(op, args)

    def function(self, op: int, args: list[str]) -> str:
        return "np." * (op not in (PDIV, ERF)) + super().function(op, args)


_PYTHON_HELPERS = {
    ERF: "erf = np.vectorize(math.erf, otypes=[float])\n",
    PDIV: "def pdiv(a, b):\n    return np.where(b == 0, 1.0, a / np.where(b == 0, 1.0, b))\n",
}


def python_code(functions: Sequence[Function]) -> str:
    used = _operators(functions)
    imports = "import math\n\n" * (ERF in used) + "import numpy as np\n"
    helpers = [text for op, text in _PYTHON_HELPERS.items() if op in used]
    return "\n\n".join([imports, *helpers, *map(_python_function, functions)])


def _python_function(function: Function) -> str:
    printer = _PythonPrinter(function)
    body = [f"# {line}" for line in printer.legend]
    body += [f"{name} = np.asarray({name}, dtype=float)" for name in printer.arguments]
    body += [*printer.definitions, *_python_ending(function, printer.outputs)]
    head = (
        f"# {function.title}\n" * bool(function.title)
        + f"def {function.name}({', '.join(printer.arguments)}):"
    )
    return "\n    ".join([head, *body]) + "\n"


def _python_ending(function: Function, outputs: Sequence[str]) -> list[str]:
    """As in `predict`, a row with an output that is not finite gets NaN, or None among text classes."""
    if function.is_part:
        return [f"return {outputs[0]}"]
    if not function.classes:
        return [f"result = {outputs[0]}", "return np.where(np.isfinite(result), result, np.nan)[()]"]
    best = "np.argmax(scores, axis=0)"
    if function.cutoff is not None:
        best = f"np.where(scores[1] >= {function.cutoff}, 1, 0)"
    missing = "np.nan" if all(type(label) in (int, float) for label in function.classes) else "None"
    return [
        f"scores = np.broadcast_arrays(0.0, {', '.join(outputs)})",
        f"result = np.array({list(function.classes)!r})[{best}]",
        "if np.isfinite(scores).all():",
        "    return result",
        f"return np.where(np.isfinite(scores).all(axis=0), result, {missing})[()]",
    ]


class _CPrinter(_CodePrinter):
    def power(self, base: Piece, exponent: Piece) -> Piece:
        return f"pow({base[0]}, {exponent[0]})", ATOM

    def function(self, op: int, args: list[str]) -> str:
        return f"{'fabs' if op == ABS else OPERATORS[op].text}({', '.join(args)})"


# fmin, fmax and a bare comparison would turn NaN into a number.
_C_HELPERS = {
    MIN: "(double a, double b) { return a < b || isnan(a) ? a : b; }",
    MAX: "(double a, double b) { return a > b || isnan(a) ? a : b; }",
    STEP: "(double a) { return isnan(a) ? a : a >= 0.0; }",
    PDIV: "(double a, double b) { return b == 0.0 ? 1.0 : a / b; }",
}


def c_code(functions: Sequence[Function]) -> str:
    helpers = map(_c_helper, sorted(_operators(functions) & _C_HELPERS.keys()))
    return "\n".join(["#include <math.h>\n", *helpers, *map(_c_function, functions)])


def _c_helper(op: int) -> str:
    """Guarded, so that several exports can share a file."""
    name = OPERATORS[op].text
    guard = f"SYMTASK_{name.upper()}"
    return f"#ifndef {guard}\n#define {guard}\nstatic double {name}{_C_HELPERS[op]}\n#endif\n"


def _c_function(function: Function) -> str:
    printer = _CPrinter(function)
    body = [f"const double {definition};" for definition in printer.definitions]
    body += _c_ending(function, printer.outputs)
    returns = [f"returns {k} for {quoted(str(label))}" for k, label in enumerate(function.classes)]
    returns += ["returns -1 where the formula has no value"] * bool(returns)
    arguments = ", ".join(f"double {name}" for name in printer.arguments) or "void"
    lines = [
        *(f"// {line}" for line in (function.title, *printer.legend, *returns) if line),
        "static " * function.is_part
        + f"{'int' if function.classes else 'double'} {function.name}({arguments}) {{",
        *(f"    {line}" for line in body),
        "}\n",
    ]
    return "\n".join(lines)


def _c_ending(function: Function, outputs: Sequence[str]) -> list[str]:
    if function.is_part:
        return [f"return {outputs[0]};"]
    result = f"const double result = {outputs[0]};"
    if not function.classes:
        return [result, "return isfinite(result) ? result : NAN;"]
    if function.cutoff is not None:
        return [result, f"return isfinite(result) ? result >= {function.cutoff} : -1;"]
    others = range(1, len(function.classes))
    return [
        f"const double scores[] = {{0.0, {', '.join(outputs)}}};",
        *(f"if (!isfinite(scores[{k}])) return -1;" for k in others),
        "int best = 0;",
        *(f"if (scores[{k}] > scores[best]) best = {k};" for k in others),
        "return best;",
    ]
