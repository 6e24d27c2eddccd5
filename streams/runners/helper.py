"""A second process that shares the embedded runner's work on a large job.

It only computes, and never writes. Whatever it does not deliver, the runner works out itself.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Concatenate

from lfs import Article, Task, Voter
from streams.records.lf_output import Outputs
from streams.state.article_state import States
from streams.steps.prepared import Prepared
from streams.storage.sqlite.archive import Archive
from streams.training.backfill import fresh_votes

# A helper takes about as long to start as this many articles take to vote on.
HELPED_ARTICLES = 10_000


class HelperJobs:
    """What the helper can do, with the task and the model that it finds in the collection."""

    def __init__(self, directory: Path) -> None:
        self._archive = Archive(directory, create=False)
        self._loaded: tuple[bytes, int] | None = None

    def prepare(self, articles: Sequence[Article], *, with_votes: bool) -> Prepared:
        """Return the articles' signatures, and if asked their votes."""
        with self._archive.reading():
            number = self._load()
        return Prepared.of(articles, self._voter if with_votes else None, number)

    def fresh_votes(self, states: States) -> Outputs:
        """Return the latest model's learned votes."""
        with self._archive.reading():
            number = self._load()
            classifiers = self._voter.classifiers
            return fresh_votes(states, self._archive, self._task_version, classifiers, number)

    def _load(self) -> int:
        archive = self._archive
        if (now := (archive.task_version_json(), archive.trained())) != self._loaded:
            self._loaded, self._task_version = now, archive.required_task_version()
            self._voter = Voter(Task(self._task_version.spec))
            self._voter.classifiers = archive.classifiers(self._task_version)
        return now[1]


class Helper:
    """Starts with its first job, and ends when it is closed or this process ends.

    A process pool will not do: it imports the user's script again, and outlives a killed parent.
    """

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._running: tuple[subprocess.Popen[bytes], ThreadPoolExecutor] | None = None

    def submit[**Arguments, Result](
        self,
        job: Callable[Concatenate[HelperJobs, Arguments], Result],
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
        return thread.submit(_exchange, process, (job.__name__, arguments, options))

    def close(self) -> None:
        """End the process. The next job starts another."""
        if self._running:
            (process, thread), self._running = self._running, None
            with suppress(OSError), process:
                process.kill()
                thread.shutdown(cancel_futures=True)


def has_second_core() -> bool:
    """Tell whether a helper could work at the same time."""
    return (os.process_cpu_count() or 1) > 1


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
    jobs, replies, sys.stdout = HelperJobs(directory), sys.stdout.buffer, sys.stderr
    while True:
        name, arguments, options = _receive(sys.stdin.buffer)
        _send(getattr(jobs, name)(*arguments, **options), replies)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
