"""A second process that shares the work on a large collection.

A job is a function that reads the collection, and never writes. Whatever the helper does not
deliver, its caller works out itself.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Concatenate

from streams.storage.sqlite.archive import Archive

# A helper takes about as long to start as this many articles take to vote on.
_HELPED_ARTICLES = 10_000


class Helper:
    """Starts with its first job, and ends when it is closed or this process ends.

    A process pool will not do: it imports the user's script again, and outlives a killed parent.
    """

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._running: tuple[subprocess.Popen[bytes], ThreadPoolExecutor] | None = None

    def submit[**Arguments, Result](
        self,
        job: Callable[Concatenate[Archive, Arguments], Result],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Future[Result | None]:
        """Queue a job. Its result is None if the helper has failed."""
        if self._running is None:
            process = subprocess.Popen(  # noqa: S603
                [sys.executable, "-P", "-m", __name__, self._directory],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ
                | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
            )
            self._running = process, ThreadPoolExecutor(1)
        process, thread = self._running
        return thread.submit(_exchange, process, (job, arguments, options))

    def close(self) -> None:
        """End the process. The next job starts another."""
        if self._running:
            (process, thread), self._running = self._running, None
            with suppress(OSError), process:
                process.kill()
                thread.shutdown(cancel_futures=True)


def is_worth_a_helper(articles: int) -> bool:
    """Tell whether a job is large enough, and a helper could work at the same time."""
    return articles > _HELPED_ARTICLES and (os.process_cpu_count() or 1) > 1


def _exchange[Result](process: subprocess.Popen[bytes], job: object) -> Result | None:
    assert process.stdin
    assert process.stdout
    with suppress(OSError, EOFError, pickle.PickleError):
        _send(job, process.stdin)
        result: Result = _receive(process.stdout)
        return result
    return None


def _send(value: object, pipe: IO[bytes]) -> None:
    # One write and one read: after each, a thread must wait for its turn in the interpreter.
    data = pickle.dumps(value)
    pipe.writelines((len(data).to_bytes(8), data))
    pipe.flush()


def _receive(pipe: IO[bytes]) -> Any:  # noqa: ANN401
    return pickle.loads(pipe.read(int.from_bytes(pipe.read(8))))  # noqa: S301


def _serve(directory: Path) -> None:
    gc.set_threshold(50_000, 5, 10)
    archive, replies, sys.stdout = Archive(directory, create=False), sys.stdout.buffer, sys.stderr
    while True:
        job, arguments, options = _receive(sys.stdin.buffer)
        _send(job(archive, *arguments, **options), replies)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
