"""Starts commands from a process that has done their imports, which are most of a start's cost."""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        "litsift.cli",
        "litsift.api.collection",
        "litsift.served",
        "sklearn.linear_model",
        "streams.runners.kafka.service",
        "scipy.sparse",
        "pytest",
        __name__,
    ]
)


def _run(command, log, folder, environment, output):
    for number, path in ((1, output), (2, log)):
        if path:
            os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    if command[1] == "-m":
        sys.argv = command[2:]
        runpy.run_module(command[2], run_name="__main__")
    else:
        sys.argv = command[1:]
        runpy.run_path(command[1], run_name="__main__")


class Forked:
    """Behaves as the `subprocess.Popen` of a Python module or script would."""

    def __init__(self, command, log, folder, environment, output=None):
        arguments = command, log, folder, environment, output
        self._process = _CONTEXT.Process(target=_run, args=arguments)
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("litsift", timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run_forked(command):
    """Behaves as `subprocess.run` would, with the output captured as text."""
    with NamedTemporaryFile("r") as output, NamedTemporaryFile("r") as log:
        status = Forked(command, log.name, Path.cwd(), dict(os.environ), output.name).wait()
        return subprocess.CompletedProcess(command, status, output.read(), log.read())
