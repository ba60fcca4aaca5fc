"""Runs another tool's code in a process of its own, with a time and a memory limit."""

import atexit
import os
import pickle
import resource
import select
import shlex
import signal
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

MEMORY_LIMIT = 8 * 2**30
START_SECONDS = 400  # Julia compiles at the first call


class PeerError(Exception):
    """The tool crashed, or ran far past its time."""


class Process:
    """It serves many calls, so that a tool starts only once."""

    def __init__(self, python):
        self.python, self.running = python, None
        atexit.register(self.stop)

    def stop(self):
        if self.running:
            os.killpg(self.running.pid, signal.SIGKILL)
            self.running.wait()
        self.running = None

    def call(self, function, arguments, timeout):
        if not self.running:
            timeout += START_SECONDS
            self.running = subprocess.Popen(
                [*shlex.split(self.python), "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=Path(__file__).parents[2],
                start_new_session=True,
            )
        pickle.dump((function, arguments), self.running.stdin)
        self.running.stdin.flush()
        if select.select([self.running.stdout], [], [], timeout)[0] and self.running.stdout.peek(1):
            return pickle.load(self.running.stdout)
        self.stop()
        raise PeerError(f"{function.__name__} gave no answer")


@cache
def _process_for(function, python):
    return Process(python)


def contained(function, seconds, *arguments, python=None):
    """function(seconds, *arguments), in the interpreter that the command `python` or PEERS_PYTHON starts."""
    python = python or os.environ.get("PEERS_PYTHON", sys.executable)
    return _process_for(function, python).call(function, (seconds, *arguments), 10 * seconds + 30)


def serve():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "r+") as nothing, tempfile.TemporaryDirectory() as folder:
        os.dup2(nothing.fileno(), 0)  # some tools read keys, print, or write files where they run
        os.dup2(nothing.fileno(), 1)
        os.chdir(folder)
        while requests.peek(1):
            function, arguments = pickle.load(requests)
            pickle.dump(function(*arguments), answers)
            answers.flush()


if __name__ == "__main__":
    serve()
