"""A formula as a function in Python or C. Users' names become safe identifiers, or sit in comments."""

import keyword
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from symtask.expressions.operators import ABS, ERF, MAX, MIN, OPERATORS, PDIV, STEP
from symtask.expressions.program import Program
from symtask.expressions.text import ATOM, Piece, Printer, number_text, quoted
from symtask.tasks.encoding import Input

SHARED = "shared_"  # starts the name of a function that computes an intermediate
# Words of C and C++, macros of <math.h> and of compilers, and the names that the functions use themselves.
_RESERVED = re.compile(
    "alignas|alignof|asm|auto|bool|case|catch|char|class|const|constexpr|default|delete|do|double|enum|explicit"
    "|export|extern|false|float|friend|goto|inline|int|long|namespace|new|nullptr|operator|private|protected"
    "|public|register|restrict|short|signed|sizeof|static|static_assert|struct|switch|template|this"
    "|thread_local|throw|true|typedef|typeof|union|unsigned|using|virtual|void|volatile|xor"
    "|linux|unix|i386|errno|math_errhandling|NAN|INFINITY|NULL|MAXFLOAT|(M|FP|HUGE|MATH)_.*[^_]"
    f"|{SHARED}.*[^_]|np|math|scores|best|pdiv|fabs|fmin|fmax|"
    + "|".join(operator.name for operator in OPERATORS.values())
)


class Function(NamedTuple):
    name: str
    program: Program
    inputs: Sequence[Input]
    classes: tuple[Any, ...] = ()
    cutoff: float | None = None  # the second of two classes holds from here up; None to compare log odds
    title: str = ""
    calls: Mapping[str, "Function"] = {}  # the intermediates that another function computes
    is_part: bool = False  # whether it is such a function, whose inputs need not be columns


def identifiers(names: Iterable[str]) -> dict[str, str]:
    """A distinct identifier for each name, valid in both languages. Names that are valid stay as they are."""
    wanted = {}
    for name in names:
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        word = "_".join(re.findall("[A-Za-z0-9]+", letters))
        word = word if word[:1].isalpha() else "x" + word
        wanted[name] = word + "_" if keyword.iskeyword(word) or _RESERVED.fullmatch(word) else word
    taken = {name for name, word in wanted.items() if name == word}
    for name, word in wanted.items():
        if name != word:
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
        self.legend = [
            f"{self.names[each.name]}: {meaning(each)}" for each in function.inputs if not function.is_part
        ]

    def use(self, part: Function) -> str:
        return f"{part.name}({', '.join(self.names[each.name] for each in part.inputs)})"

    def name(self, name: str) -> str:
        return self.names[name]

    def number(self, value: float) -> Piece:
        text = number_text(value)
        return self.signed(text + ".0" if text.lstrip("-").isdigit() else text)


def meaning(each: Input) -> str:
    if each.column.constant:
        return "a constant of the law"
    column = f"column {quoted(each.column.name)}"
    if each.level is not None:
        return f"1 where {column} is {quoted(each.level)}, else 0"
    return f"{column} in {each.column.meaning}" if each.column.unit else column


class _PythonPrinter(_CodePrinter):
    def function(self, op: int, args: list[str]) -> str:
        if op == PDIV:
            return f"pdiv({', '.join(args)})"
        return "np." * (op != ERF) + super().function(op, args)


_PYTHON_ERF = """import math

import numpy as np

erf = np.vectorize(math.erf, otypes=[float])
"""


def python_code(functions: Sequence[Function]) -> str:
    texts = list(map(_python_function, functions))
    head = _PYTHON_ERF if any("erf(" in text for text in texts) else "import numpy as np\n"
    return "\n\n".join([head, *texts])


def _python_function(function: Function) -> str:
    printer = _PythonPrinter(function)
    body = [f"# {line}" for line in printer.legend]
    body += [f"{name} = np.asarray({name}, dtype=float)" for name in printer.arguments]
    if any("pdiv(" in text for text in (*printer.definitions, *printer.outputs)):
        body += ["def pdiv(a, b):", "    return np.where(b == 0, 1.0, a / np.where(b == 0, 1.0, b))"]
    body += printer.definitions
    classes = f"np.array({list(function.classes)!r})"
    if not function.classes:
        body.append(f"return {printer.outputs[0]}")
    elif function.cutoff is not None:
        body.append(f"return {classes}[np.where({printer.outputs[0]} >= {function.cutoff}, 1, 0)]")
    else:
        body.append(f"scores = np.broadcast_arrays(0.0, {', '.join(printer.outputs)})")
        body.append(f"return {classes}[np.argmax(scores, axis=0)]")
    head = (
        f"# {function.title}\n" * bool(function.title)
        + f"def {function.name}({', '.join(printer.arguments)}):"
    )
    return "\n    ".join([head, *body]) + "\n"


class _CPrinter(_CodePrinter):
    def power(self, base: Piece, exponent: Piece) -> Piece:
        return f"pow({base[0]}, {exponent[0]})", ATOM

    def function(self, op: int, args: list[str]) -> str:
        if op == STEP:
            return f"({args[0]} >= 0.0 ? 1.0 : 0.0)"
        if op == PDIV:
            return f"pdiv({', '.join(args)})"
        return f"{'f' if op in (ABS, MIN, MAX) else ''}{OPERATORS[op].name}({', '.join(args)})"


_C_PDIV = """#ifndef SYMTASK_PDIV
#define SYMTASK_PDIV
static double pdiv(double a, double b) { return b == 0.0 ? 1.0 : a / b; }
#endif
"""


def c_code(functions: Sequence[Function]) -> str:
    texts = list(map(_c_function, functions))
    return "\n".join(["#include <math.h>\n", *[_C_PDIV] * any("pdiv(" in text for text in texts), *texts])


def _c_function(function: Function) -> str:
    printer = _CPrinter(function)
    body = [f"const double {definition};" for definition in printer.definitions]
    if not function.classes:
        body.append(f"return {printer.outputs[0]};")
    elif function.cutoff is not None:
        body.append(f"return {printer.outputs[0]} >= {function.cutoff};")
    else:
        body += [f"const double scores[] = {{0.0, {', '.join(printer.outputs)}}};", "int best = 0;"]
        body += [f"if (scores[{k}] > scores[best]) best = {k};" for k in range(1, len(function.classes))]
        body.append("return best;")
    returns = [f"returns {k} for {quoted(str(label))}" for k, label in enumerate(function.classes)]
    arguments = ", ".join(f"double {name}" for name in printer.arguments) or "void"
    lines = [
        *(f"// {line}" for line in (function.title, *printer.legend, *returns) if line),
        "static " * function.is_part
        + f"{'int' if function.classes else 'double'} {function.name}({arguments}) {{",
        *(f"    {line}" for line in body),
        "}\n",
    ]
    return "\n".join(lines)
