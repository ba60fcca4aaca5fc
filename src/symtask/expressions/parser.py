"""Formula text to expressions. Python's `ast` reads the syntax; nothing is ever run."""

import ast
import math
import re
import sys
import unicodedata
import warnings
from collections.abc import Collection, Iterator

from symtask.errors import InputError, suggestion
from symtask.expressions.operators import (
    ACOS,
    ADD,
    ASIN,
    ATAN,
    DIV,
    MUL,
    NEG,
    OPERATORS,
    POW,
    SQUARE,
    STEP,
    SUB,
)
from symtask.expressions.program import Program
from symtask.expressions.text import FUNCTIONS
from symtask.expressions.tree import Call, Expr, Number, Symbol, call, symbols

LONGEST_TEXT = 200_000

# Python gives ^ too low a precedence, so it becomes ** before parsing, outside quoted names and comments.
_CARET = re.compile(r"""(["'])(?:\\.|(?!\1).)*\1?|#.*|\^""")
_INFIX = {ast.Add: ADD, ast.Sub: SUB, ast.Mult: MUL, ast.Div: DIV, ast.Pow: POW}
_CALLS = FUNCTIONS | {operator.name: code for code, operator in OPERATORS.items()}
_CALLS |= {"arcsin": ASIN, "arccos": ACOS, "arctan": ATAN, "power": POW}


def parse(text: str, names: Collection[str] | None = None) -> Expr:
    """One expression. If `names` is given, it may read only those."""
    program = parse_program(text, names)
    if program.definitions or len(program.outputs) > 1:
        raise InputError(f"The formula {_excerpt(text)} must be a single expression.")
    return program.outputs[0]


def parse_program(text: str, names: Collection[str] | None = None) -> Program:
    """Any lines of `u = ...`, then a line of outputs separated by commas."""
    *assignments, last = statements(text)
    definitions: dict[str, Expr] = {}
    read = set(names or ())
    for statement in assignments:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if name not in definitions:
                definitions[name] = expression(value, None if names is None else [*names, *definitions])
                read.update(symbols(definitions[name]))
                if name in read:
                    raise InputError(f"The formula defines {name!r}, which is already an input.")
            case _:
                raise InputError(f"In {_excerpt(text)}, each line but the last must define a new name.")
    if not isinstance(last, ast.Expr):
        raise InputError(f"The formula {_excerpt(text)} must end with an expression.")
    outputs = last.value.elts if isinstance(last.value, ast.Tuple) and last.value.elts else [last.value]
    known = None if names is None else [*names, *definitions]
    return Program(tuple(expression(output, known) for output in outputs), tuple(definitions.items()))


def _excerpt(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def statements(text: str) -> list[ast.stmt]:
    if len(text) > LONGEST_TEXT:
        raise InputError(f"A formula may have at most {LONGEST_TEXT:,} characters, not {len(text):,}.")
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(
                _CARET.sub(lambda found: "**" if found[0] == "^" else found[0], text.strip())
            ).body
    except (SyntaxError, ValueError) as error:
        raise InputError(f"Cannot read the formula {_excerpt(text)}: {error.args[0]}.") from None
    except RecursionError, MemoryError:
        raise InputError(f"The formula {_excerpt(text)} is nested too deeply.") from None
    if not body:
        raise InputError("The formula is empty.")
    return body


def expression(root: ast.expr, names: Collection[str] | None) -> Expr:
    stack: list[Expr] = []
    for node, op in reversed(list(_last_to_first(root))):
        if op is None:
            stack.append(_leaf(node, names))
        else:
            count = OPERATORS[op].arity
            stack[-count:] = [_applied(op, stack[-count:])]
    return stack[0]


def _last_to_first(root: ast.expr) -> Iterator[tuple[ast.expr, int | None]]:
    """Each node with its operator, in reverse postfix order. A long sum is too deep for recursion."""
    pending = [root]
    while pending:
        match node := pending.pop():
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                pending.append(operand)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                yield node, NEG
                pending.append(operand)
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _INFIX:
                yield node, _INFIX[type(sign)]
                pending += [left, right]
            case ast.Call(func=ast.Name(id=name), args=args, keywords=[]):
                yield node, _function(name)
                pending += _operands(name, args)
            case _:
                yield node, None


def _function(name: str) -> int:
    if name not in _CALLS:
        raise InputError(f"The formula calls an unknown function, {name!r}{suggestion(name, FUNCTIONS)}")
    return _CALLS[name]


def _operands(name: str, args: list[ast.expr]) -> list[ast.expr]:
    operator = OPERATORS[_CALLS[name]]
    match args:
        case [operand, ast.Constant(value=1)] if operator.code == STEP:
            return [operand]
    if len(args) != operator.arity:
        wanted = "two arguments" if operator.arity == 2 else "one argument"
        raise InputError(f"In a formula, {name} takes {wanted}, not {len(args)}.")
    return args


def _applied(op: int, args: list[Expr]) -> Expr:
    if op == NEG and isinstance(args[0], Number):
        return Number(-args[0].value)
    if op == POW and args[1] == Number(2.0):
        return call(SQUARE, args[0])
    return Call(op, tuple(args))


def _leaf(node: ast.expr, names: Collection[str] | None) -> Expr:
    match node:
        case ast.Name(id="pi"):
            return Number(math.pi)
        case ast.Name(id=name) | ast.Constant(value=str(name)):
            return Symbol(name if names is None or name in names else _spelled_as(name, names))
        case ast.Constant(value=int(value) | float(value)) if not isinstance(value, bool):
            if value > sys.float_info.max:
                raise InputError("The formula holds a number too large for floating point.")
            return Number(float(value))
    try:
        culprit = _excerpt(ast.unparse(node))
    except RecursionError, ValueError:
        culprit = f"what line {node.lineno} has"
    raise InputError(f"A formula holds only numbers, names, + - * / ** ^ and functions, not {culprit}.")


def _spelled_as(name: str, names: Collection[str]) -> str:
    """Python folds a bare name's letters, so a typed micro sign arrives as a Greek mu."""
    matches = [known for known in names if unicodedata.normalize("NFKC", known) == name]
    if len(matches) != 1:
        raise InputError(f"The formula reads an unknown name, {name!r}{suggestion(name, names)}")
    return matches[0]
