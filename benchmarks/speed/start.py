"""Whole processes: the help text, the first fit ever with an empty cache, and later fits."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness.common import processor


def timed(environment, *arguments):
    began = time.perf_counter()
    command = [sys.executable, "-m", "symtask", *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return f"{time.perf_counter() - began:6.2f} s{'  (says it compiles)' * ('compiling' in done.stderr)}"


def main():
    with tempfile.TemporaryDirectory() as folder:
        environment, table = os.environ | {"NUMBA_CACHE_DIR": folder}, Path(folder, "line.csv")
        table.write_text("x,y\n" + "".join(f"{x},{2 * x + 1}\n" for x in range(20)))
        fit = "fit", table, "--target", "y"
        print(processor())
        for name, arguments in (
            ("first fit", fit),
            *[("later fit", fit)] * 3,
            ("first demo", ["demo"]),
            *[("--help", ["--help"])] * 3,
        ):
            print(f"{name:10} {timed(environment, *arguments)}", flush=True)


if __name__ == "__main__":
    main()
