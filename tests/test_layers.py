import ast
import graphlib
from pathlib import Path

import symtask

ROOT = Path(symtask.__file__).parent
SEARCH = """. variation terms.annealing selection terms transfer
    laws.annealing laws.forms laws laws.selection scheduling"""
# A package may import only those before it.
LAYERS = [
    *[
        "",
        "expressions",
        "expressions.algebra",
        "catalogue",
        "data",
        "data.tables",
        "data.tasks",
        "data.files",
        "export",
    ],
    *[
        "fitting",
        "fitting.gross_errors",
        "fitting.constants",
        "fitting.uncertainty",
        "algorithms",
        "algorithms.papers",
    ],
    *(f"algorithms.cooperative.{name}".strip(".") for name in SEARCH.split()),
    *["runtime", "results", "present", "api"],
    *["studies", "studies.dulava", "studies.kattan", "cli"],
]
# They gather what lies below them.
ENTRANCES = {"__init__", "__main__", "studies.reproduce"}
MODULES = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.rglob("*.py")}


def imports_of(path):
    """Lazy imports and those within functions too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names = [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [node.module, *(f"{node.module}.{each.name}" for each in node.names)]
        else:
            continue
        ours = (name.removeprefix("symtask.") for name in names if name.startswith("symtask."))
        yield from (name for name in ours if name in MODULES)


IMPORTS = {module: set(imports_of(path)) for module, path in MODULES.items()}


def height(module):
    return LAYERS.index(module.rpartition(".")[0])


def test_imports_point_down():
    upward = [
        f"{module} imports {imported}"
        for module in IMPORTS.keys() - ENTRANCES
        for imported in IMPORTS[module]
        if height(imported) > height(module)
    ]
    assert sum(map(len, IMPORTS.values())) > 500 and not upward


def test_no_modules_import_each_other():
    assert len(list(graphlib.TopologicalSorter(IMPORTS).static_order())) == len(MODULES)
