"""The job queue. Jobs run in other processes: in a thread, they would slow every request."""

import contextlib
import multiprocessing
import os
import signal
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

from litsift.review.background_jobs.jobs import Job, Worker, Workspace
from streams.errors import LitsiftError


class JobQueue:
    """Runs each worker's jobs one at a time, in the order in which they came from any thread."""

    def __init__(self, directory: Path) -> None:
        self._processes = {worker: _WorkerProcess(directory) for worker in Worker}
        self._queues = {worker: ThreadPoolExecutor(1) for worker in Worker}

    def run[Result](self, job: Job[Result]) -> Result:
        """Queue a job and wait for it. Returns its result, or raises its error."""
        return self._queues[job.worker].submit(self._processes[job.worker].run, job).result()

    def close(self) -> None:
        """End the processes at once. Each of their writes is a transaction, so nothing is lost."""
        for process in self._processes.values():
            process.close()


class _WorkerProcess:
    """A process that starts with its first job, and again with the next job if it has died.

    A process pool will not do: it can hang if its worker is ended in the middle of a reply.
    """

    def __init__(self, directory: Path) -> None:
        self._directory, self._closed = directory, False
        self._process: BaseProcess | None = None

    def run[Result](self, job: Job[Result]) -> Result:
        if self._process is None and not self._closed:
            self._start()
        if self._closed:
            self.close()
            raise LitsiftError("the page is stopping")
        try:
            self._pipe.send(job)
            outcome: Result | Exception = self._pipe.recv()
        except EOFError, OSError:
            self._process = None
            raise LitsiftError("a background process has ended, and will start again") from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def close(self) -> None:
        self._closed = True
        if process := self._process:
            process.kill()

    def _start(self) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        context = multiprocessing.get_context("spawn")
        process = context.Process(target=_work, args=(self._directory, theirs))
        with theirs:
            process.start()
        self._process = process


def _work(directory: Path, pipe: Connection) -> None:
    """Run jobs until the server ends, however it ends. Ctrl-C is the server's to handle."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    space: Workspace | None = None
    with contextlib.suppress(EOFError, OSError):
        while True:
            job: Job[object] = pipe.recv()
            try:
                outcome = job.run(space := space or Workspace(directory))
            except Exception as error:
                error.add_note(traceback.format_exc())
                outcome = error
            pipe.send(outcome)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(0)
