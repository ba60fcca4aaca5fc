"""Several tasks' formulas in another language. Laws come first, and a shared intermediate appears once."""

from collections.abc import Sequence

from symtask import checks
from symtask.data.tables.encoding import Column, Input
from symtask.export.functions import SHARED, Function, c_code, identifiers, python_code
from symtask.export.latex import LatexPrinter, to_latex
from symtask.expressions.program import Program
from symtask.expressions.text import quoted
from symtask.present.intermediates import borrowed_by, common_definitions, without
from symtask.results.formula import LANGUAGES, Formula
from symtask.results.law import Law
from symtask.results.task_model import TaskModel
lazy from symtask.export.symbolic import sympy_text

FORMATS = (*LANGUAGES, "latex", "sympy")


def laws_followed(models: Sequence[TaskModel], laws: Sequence[Law]) -> list[Law]:
    names = {model.name for model in models}
    return [law for law in laws if len(names.intersection(law.members)) > 1]


def exported(models: Sequence[TaskModel], laws: Sequence[Law], language: str) -> str:
    """One task's export needs no titles."""
    checks.choice("language", language, FORMATS)
    named, several = {model.name: model for model in models}, len(models) > 1
    followed = laws_followed(models, laws)
    forms = {f"law_{k}" if len(followed) > 1 else "law": law.form for k, law in enumerate(followed, 1)}
    titled = [*forms.items(), *((f"task {quoted(name)}", model.formula) for name, model in named.items())]
    common = common_definitions(model.formula.program for model in models)
    if language == "latex":
        printer = LatexPrinter()
        parts = [f"% shared\n{printer.name(name)} = {printer.text(expr)}" for name, expr in common.items()]
        parts += [
            f"% {title}\n" * several + to_latex(without(each.program, common)) for title, each in titled
        ]
        return "\n\n".join(parts) + "\n"
    if language in ("excel", "sympy"):
        return "".join(
            f"{title.removeprefix('task ')}: " * several + _line(each, language) for title, each in titled
        )
    functions = []
    for name, expr in common.items():
        program = Program((expr,))
        arguments = [Input(each, Column(each)) for each in program.inputs]
        functions.append(Function(SHARED + identifiers(common)[name], program, arguments, is_part=True))
    parts_by_name = dict(zip(common, functions, strict=True))
    names = [*forms, *identifiers(named, "predict_").values()]
    for name, (title, formula) in zip(names, titled, strict=True):
        calls = {each: parts_by_name[each] for each in borrowed_by(formula.program, common)}
        functions.append(formula.function(name)._replace(title=title * several, calls=calls))
    return python_code(functions) if language == "python" else c_code(functions)


def _line(formula: Formula, language: str) -> str:
    if language == "excel":
        return formula.code("excel") + "\n"

    return sympy_text(formula.sympy()) + "\n"
