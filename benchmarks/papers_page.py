"""Runs the papers' full studies, times them, and puts their summaries and figures into docs/papers.md.

python -m benchmarks.papers_page --data DIR [dulava] [kattan]
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness.common import processor

PAGE = Path(__file__).parent.parent / "docs" / "papers.md"
FIGURES = PAGE.with_suffix("")
PAPERS = ("dulava", "kattan")
TARGET_SECONDS = 300


def section(paper: str, folder: Path, seconds: float) -> str:
    """The summary as part of the page. Its figures are copied beside the page."""
    title, body = (folder / "summary.md").read_text(encoding="utf-8").split("\n\n", 1)
    FIGURES.mkdir(exist_ok=True)
    for figure in folder.glob("*.png"):
        shutil.copy(figure, FIGURES / f"{paper}_{figure.name}")
    body = re.sub(r"\]\((\w+\.png)\)", rf"]({FIGURES.name}/{paper}_\1)", body)
    command = f"symtask reproduce {paper}" + (" --data DIR" if paper == "kattan" else "")
    timing = f"`{command}` took {seconds:.0f} s on {os.cpu_count()} cores ({processor()}), once compiled."
    return f"##{title}\n\n{timing}\n\n{body}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("papers", nargs="*", default=PAPERS, help="which studies to run; by default both")
    parser.add_argument("--data", required=True, help="the folder of Kattan's five tables")
    arguments = parser.parse_args()
    for paper in arguments.papers:
        command = [sys.executable, "-m", "symtask", "reproduce", paper]
        command += ["--data", arguments.data] if paper == "kattan" else []
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run([*command, "--quick", "-o", Path(scratch, "compiling")], check=True)
            began, folder = time.perf_counter(), Path(scratch, paper)
            subprocess.run([*command, "-o", folder], check=True)
            seconds = time.perf_counter() - began
            text = section(paper, folder, seconds)
        opening, closing = (
            f"<!-- {paper}: written by benchmarks.papers_page -->\n",
            f"<!-- end of {paper} -->",
        )
        before, rest = PAGE.read_text(encoding="utf-8").split(opening)
        PAGE.write_text(before + opening + text + rest[rest.index(closing) :], encoding="utf-8")
        print(f"{paper}: {seconds:.0f} s; the target is under {TARGET_SECONDS} s on two cores.")


if __name__ == "__main__":
    main()
