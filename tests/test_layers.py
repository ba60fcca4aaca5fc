import re
from pathlib import Path

import symtask

LAYERS = [
    {"arrays", "checks", "errors", "jit", "kernel_cache"},
    {"expressions"},
    {"tasks"},
    {"files", "export"},
    {"fitting"},
    {"algorithms"},
    {"api", "report"},
    {"studies"},
    {"cli"},
    {"__init__", "__main__"},
]
HEIGHTS = {name: height for height, names in enumerate(LAYERS) for name in names}


def test_imports_point_down():
    root, upward, imports = Path(symtask.__file__).parent, [], 0
    for path in root.rglob("*.py"):
        package = path.relative_to(root).parts[0].removesuffix(".py")
        for imported in re.findall(
            r"^\s*(?:from|import) symtask\.(\w+)", path.read_text(encoding="utf-8"), re.M
        ):
            imports += 1
            if HEIGHTS[imported] > HEIGHTS[package]:
                upward.append(f"{path.relative_to(root)} imports {imported}")
    assert imports > 100 and not upward
