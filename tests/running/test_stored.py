"""The list of what a checkpoint may name must follow what searches hold."""

import ast
from pathlib import Path

import numpy as np
import pytest
from searches import table, tasks

import symtask
from symtask import Task, search
from symtask.algorithms.registry import ALGORITHMS
from symtask.algorithms.stored import STORED
from symtask.runtime import checkpoint, snapshot

LIST = "src/symtask/algorithms/stored.py"
ROOT = Path(symtask.__file__).parent


@pytest.fixture(scope="module")
def definitions():
    modules = {
        ".".join(path.relative_to(ROOT.parent).with_suffix("").parts): path for path in ROOT.rglob("*.py")
    }
    files = (path for module, path in modules.items() if module.startswith(snapshot.ENGINE))
    nodes = (node for path in files for node in ast.parse(path.read_text("utf-8")).body)
    return [node for node in nodes if isinstance(node, ast.ClassDef | ast.FunctionDef)]


def test_every_listed_name_exists(definitions):
    gone = STORED - {node.name for node in definitions}
    assert not gone, f"Remove or rename {sorted(gone)} in {LIST}."


def test_the_classes_of_annotated_fields_are_listed(definitions):
    """This finds what only a rare search holds."""
    classes = [node for node in definitions if isinstance(node, ast.ClassDef)]
    bases = {ast.unparse(base) for node in classes for base in node.bases}
    concrete = {node.name for node in classes if "Protocol" not in map(ast.unparse, node.bases)} - bases
    missing = {
        f"{name.id} (in {holder.name})"
        for holder in classes
        if holder.name in STORED
        for field in ast.walk(holder)
        if isinstance(field, ast.AnnAssign)
        and (field in holder.body or isinstance(field.target, ast.Attribute))
        for name in ast.walk(field.annotation)
        if isinstance(name, ast.Name) and name.id in concrete - STORED
    }
    assert not missing, f"Add {sorted(missing)} to {LIST}."


@pytest.mark.filterwarnings("ignore::symtask.SymtaskWarning")
def test_all_that_searches_hold_is_listed(monkeypatch, tmp_path):
    asked = set()

    class Everything:
        def __contains__(self, name):
            asked.add(name)
            return True

    monkeypatch.setattr(snapshot, "STORED", Everything())
    monkeypatch.setattr(checkpoint.Checkpoint, "is_due", True)
    data = table()
    counts = [Task("n", data[["a", "b", "g"]], np.ceil(np.exp(data.y / 2)), group="g")]
    losses = ["auto", "absolute", "quantile(0.3)", "huber", "relative", "poisson", "abs(y - prediction)"]
    cases = [(counts, {"loss": loss, "effort": 0.01}) for loss in losses]
    cases += [(tasks(kind), {"effort": 0.05}) for kind in ("shifts", "groups", "classes")]
    cases += [(tasks("one"), {"algorithm": name, "effort": 0.01}) for name in ALGORITHMS]
    cases += [
        (tasks("groups"), {"form": "A*sin(f(a, b)); per_task(A)", "effort": 0.02}),
        (tasks("groups"), {"form": "A*sin(k*a*b)", "effort": 0.02}),
        (tasks("one"), {"constraints": "prediction >= -1; prediction(a=0) == 0", "effort": 0.01}),
    ]
    for number, (given, options) in enumerate(cases):
        search(given, checkpoint=tmp_path / str(number), n_jobs=1, **options)
    assert "CooperativeRun" in asked
    assert asked <= STORED, f"Add {sorted(asked - STORED)} to {LIST}."
