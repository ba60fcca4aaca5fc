"""Named intermediates that the formulas of several tasks have in common."""

from collections import Counter
from collections.abc import Iterable, Mapping

from symtask.expressions.program import Program
from symtask.expressions.tree import Expr, symbols


def common_definitions(programs: Iterable[Program]) -> dict[str, Expr]:
    """Each may use those before it. A name that stands for several things keeps its commonest meaning."""
    programs = list(programs)
    counts = Counter(definition for program in programs for definition in program.definitions)
    commonest = {name: expr for (name, expr), count in reversed(counts.most_common()) if count > 1}
    inputs = {name for program in programs for name in program.inputs}
    candidates = {name: expr for name, expr in commonest.items() if name not in inputs}
    borrowed = [borrowed_by(program, candidates) for program in programs]
    users = Counter(name for names in borrowed for name in names)
    return {name: candidates[name] for name in users if users[name] > 1}


def borrowed_by(program: Program, common: Mapping[str, Expr]) -> list[str]:
    """The program's definitions that are the common ones, and that rest on none of its own."""
    borrowed, own = [], set[str]()
    for name, expr in program.definitions:
        if common.get(name) == expr and own.isdisjoint(symbols(expr)):
            borrowed.append(name)
        else:
            own.add(name)
    return borrowed


def without(program: Program, common: Mapping[str, Expr]) -> Program:
    borrowed = borrowed_by(program, common)
    return Program(program.outputs, tuple(each for each in program.definitions if each[0] not in borrowed))
