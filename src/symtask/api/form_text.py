"""The text of the `form` option: a formula with constants and holes, then what is known of the constants."""

import ast
import difflib
import itertools
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from symtask.algorithms.protocol import Form
from symtask.api.option_text import Bounds, narrow, statements_of
from symtask.catalogue.forms import standard_forms
from symtask.data.tables.table import folded
from symtask.data.tasks.prepare import Prepared
from symtask.errors import InputError, listed, suggestion, warn
from symtask.expressions.parser import expression
from symtask.expressions.text import to_text
from symtask.expressions.tree import Expr, Symbol, substitute, symbols

DECLARATIONS = ("common", "per_task", "constant")
# Any longer name would let a mistyped function pass as a hole.
_HOLE = re.compile(r"[A-Za-z][0-9]*")
_EXAMPLE = "A*exp(-k*time); 0 < k < 5; common(k); per_task(A)"
_LIKENESS = 0.7


@dataclass
class WrittenForm:
    """A form as it was typed, before its names are matched with a table's columns."""

    formulas: list[Expr] = field(default_factory=list)
    holes: dict[str, list[str]] = field(default_factory=dict)
    bounds: Bounds = field(default_factory=dict)
    declared: dict[str, list[str]] = field(default_factory=lambda: {word: [] for word in DECLARATIONS})
    name: str | None = None  # of the standard form that it is

    @property
    def constants(self) -> list[str]:
        """The names that are said to be constants."""
        return [*self.bounds, *itertools.chain(*self.declared.values())]


class _HoleFinder(ast.NodeTransformer):
    def __init__(self, holes: dict[str, list[str]]) -> None:
        self.holes = holes

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if not (isinstance(node.func, ast.Name) and _HOLE.fullmatch(node.func.id)):
            return self.generic_visit(node)
        hole = f"{node.func.id}()"
        if hole in self.holes:
            raise InputError(f"The form has the hole {node.func.id} twice; give each hole its own letter.")
        self.holes[hole] = _names(
            node,
            f"The form's hole {node.func.id}(...) must list columns, as in f(time, dose); "
            f"for a product, write {node.func.id}*(...).",
        )
        return ast.Constant(hole)


class _StandardWriter(ast.NodeTransformer):
    """Writes out the standard forms that a formula calls, and notes their constants."""

    def __init__(self, form: WrittenForm, columns: Collection[str]) -> None:
        self.form, self.taken = form, set(columns)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if not (isinstance(node.func, ast.Name) and (standard := standard_forms().get(node.func.id))):
            return node
        if node.keywords or not node.args or (len(node.args) > 1 and not standard.factor):
            raise InputError(
                f"The standard form {standard.name} takes one input, as in {standard.name}(time)."
            )
        arguments = [expression(arg, None) for arg in node.args]
        expr, bounds = standard.applied(arguments, self.taken.union(*map(symbols, arguments)))
        self.taken |= bounds.keys()
        self.form.bounds |= bounds
        return ast.parse(to_text(expr), mode="eval").body


def _names(call: ast.Call, complaint: str) -> list[str]:
    args = [expression(arg, None) for arg in call.args]
    if call.keywords or not args or not all(isinstance(arg, Symbol) for arg in args):
        raise InputError(complaint)
    return [name for arg in args for name in symbols(arg)]


def read_form(text: object, columns: Collection[str] = ()) -> WrittenForm:
    if not isinstance(text, str):
        raise InputError(f"form must be text, such as {_EXAMPLE!r}, not {text!r:.40}.")
    form = WrittenForm()
    for statement in statements_of("form", text):
        match statement:
            case ast.Expr(value=ast.Compare() as comparison):
                narrow("form", form.bounds, comparison)
            case ast.Expr(value=ast.Call(func=ast.Name(id=word)) as call) if word in DECLARATIONS:
                form.declared[word] += _names(call, f"In the form, {word}(...) must list constants.")
            case ast.Expr(value=ast.Call(func=ast.Name(id=word))) if form.formulas:
                raise InputError(f"A form cannot declare {word!r}{suggestion(word, DECLARATIONS)}")
            case ast.Expr(value=value) | ast.Assign(targets=[_], value=value):
                if isinstance(value, ast.Call) and ast.unparse(value.func) in standard_forms():
                    form.name = ast.unparse(value.func)
                value = _StandardWriter(form, columns).visit(_HoleFinder(form.holes).visit(value))
                form.formulas.append(expression(value, None))
            case _:
                raise InputError(f"A form is a formula, then bounds and declarations, as in {_EXAMPLE!r}.")
    if len(form.formulas) != 1:
        raise InputError(f"A form has one formula, then bounds and declarations, as in {_EXAMPLE!r}.")
    used = symbols(form.formulas[0])
    for name in form.constants:
        if name not in used:
            raise InputError(f"The form's formula has no constant {name!r}{suggestion(name, used)}")
    if both := sorted({*form.declared["common"]} & {*form.declared["per_task"]}):
        raise InputError(f"The form declares {listed(both)} both common and per_task.")
    return form


def form_for(text: str, tasks: Sequence[Prepared]) -> Form:
    """The form over these tasks' inputs."""
    tables = {task.source: task for task in tasks}.values()
    inputs = {name: each.column.name for task in tables for name, each in task.encoding.inputs.items()}
    others = {name for task in tables for name in (*task.encoding.header, task.target)}
    written = read_form(text, {*inputs, *others})
    [formula] = written.formulas
    names = [name for name in symbols(formula) if name not in written.holes]
    meant = {name: _input_meant(name, inputs, names, written.constants) for name in names}
    columns = {name: column for name, column in meant.items() if column}
    holes = {hole: _hole_inputs(listing, inputs) for hole, listing in written.holes.items()}
    read = [*columns.values(), *itertools.chain(*holes.values())]
    if clash := [name for name in written.constants if name in columns]:
        raise InputError(f"The form treats {listed(clash)} as a constant, but it is a column.")
    guessed = [name for name in names if name not in columns and name not in written.constants]
    _check_constants(guessed, inputs, read, others - inputs.keys())
    for task in tables:
        if absent := [name for name in read if name not in task.encoding.inputs]:
            raise InputError(f"The form reads {listed(absent)}, which the task {task.source!r} lacks.")
    if len(columns) == len(names) and not holes:
        raise InputError("The form has no constant and no hole, so there is nothing to fit.")
    return Form(
        substitute(formula, {name: Symbol(column) for name, column in columns.items()}),
        holes,
        written.bounds,
        frozenset(written.declared["common"]),
        frozenset(written.declared["per_task"]),
        written.name,
    )


def _spelling(name: str) -> str:
    return folded(unicodedata.normalize("NFKC", name))


def same_word(name: str, column: str) -> bool:
    """A single letter in another case is another quantity."""
    return name == column or (len(name) > 1 and _spelling(name) == _spelling(column))


def _input_meant(name: str, inputs: Collection[str], names: Collection[str], said: Collection[str]) -> str:
    """The input that a name stands for, if there is one."""
    if name in inputs:
        return name
    alike = [other for other in inputs if unicodedata.normalize("NFKC", other) == name]
    if not alike and name not in said:
        alike = [other for other in inputs if same_word(name, other) and other not in names]
    return alike[0] if len(alike) == 1 else ""


def _hole_inputs(names: Sequence[str], inputs: dict[str, str]) -> tuple[str, ...]:
    """A text column stands for all its indicators."""
    found = []
    for name in names:
        meant = _input_meant(name, {**inputs, **dict.fromkeys(inputs.values())}, (), ())
        if not meant:
            raise InputError(
                f"A hole of the form reads {name!r}, which is no input{suggestion(name, inputs)}"
            )
        found += [each for each, column in inputs.items() if meant in (each, column)]
    return tuple(dict.fromkeys(found))


def _check_constants(
    names: Sequence[str], inputs: Collection[str], read: Collection[str], others: Collection[str]
) -> None:
    """Names that nothing declares become constants only if no column can have been meant."""
    unread = [name for name in inputs if name not in read]
    for name in names:
        word, remedy = _spelling(name), f"if it is a constant, add '; constant({name})'"
        if any(same_word(name, other) for other in others):
            raise InputError(f"The form reads {name!r}, which is a column but no numeric input; {remedy}.")
        near = [column for column in unread if _spelling(column).startswith(word)]
        near += [
            column
            for column in (inputs if len(name) > 2 else ())
            if difflib.SequenceMatcher(None, word, _spelling(column)).ratio() >= _LIKENESS
            and (column in unread or not word.startswith(_spelling(column)))
        ]
        if not name.isidentifier():
            raise InputError(f"The form reads {name!r}, which is no column{suggestion(name, inputs)}")
        if near:
            raise InputError(f"The form reads {name!r}, which is no column: write {near[0]!r} or, {remedy}.")
    if names and not read:
        raise InputError(f"The form reads none of the columns, which are {listed(inputs, 24)}.")
    if unread and (words := [name for name in names if len(name) > 2 and name.isalpha()]):
        warn(
            f"The form does not read {listed(unread)}, and fits {listed(words)} as constants; "
            f"add '; constant({', '.join(words)})' to confirm that."
        )
