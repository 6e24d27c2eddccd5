"""Queues the jobs that no request asks for: training, ranking and indexing."""

import logging
import threading
import time
from collections.abc import Callable

from litsift.review.background_jobs.jobs import (
    IncludeKnown,
    IndexTexts,
    PrepareTraining,
    Train,
    UpdateRanking,
)
from litsift.review.background_jobs.queue import JobQueue
from streams.errors import LitsiftError

_POLL_SECONDS, _RETRY_SECONDS = 0.25, 3.0
_log = logging.getLogger(__name__)


class Scheduler:
    """Keeps the model, the ranking and the search index up to date, whoever writes the folder."""

    def __init__(self, jobs: JobQueue) -> None:
        self._jobs, self._stopped = jobs, False
        self._to_train, self._to_index = threading.Event(), threading.Event()
        self._problems: dict[str, str] = {}

    def start(self) -> None:
        """Begin to queue jobs, from two threads."""
        for step, wake in ((self._train, self._to_train), (self._index, self._to_index)):
            threading.Thread(target=self._repeat, args=(step, wake), daemon=True).start()

    def stop(self) -> None:
        """Queue no further jobs."""
        self._stopped = True

    def train_soon(self) -> None:
        """Train as soon as the worker is free. Many calls during one training lead to one more."""
        self._to_train.set()

    def update_ranking(self) -> bool:
        """Return once the ranking is up to date, and whether the collection had changed."""
        if changed := self._jobs.run(UpdateRanking()):
            self._to_index.set()
        return changed

    def problem(self) -> str:
        """Return why the ranking or the index is behind, if a job keeps failing."""
        return " ".join(self._problems.copy().values())

    def _train(self) -> float:
        try:
            self._jobs.run(Train())
        finally:
            started = time.monotonic()
            self._jobs.run(IncludeKnown() if self.update_ranking() else PrepareTraining())
        # While articles stream in, ranking takes at most half of the time.
        return time.monotonic() - started

    def _index(self) -> float:
        entry: int | None = 0
        while entry is not None:
            entry = self._jobs.run(IndexTexts(after=entry))
        return _RETRY_SECONDS

    def _repeat(self, step: Callable[[], float], wake: threading.Event) -> None:
        """Run a step when woken, or after the seconds of rest that it returns."""
        while not self._stopped:
            wake.clear()
            try:
                rest = max(step(), _POLL_SECONDS)
                self._problems.pop(step.__name__, None)
            except Exception as error:  # Decisions are still saved, so the page must go on.
                rest, problem = _RETRY_SECONDS, f"The ranking or the index is behind: {error}."
                if not self._stopped and self._problems.get(step.__name__) != problem:
                    _log.warning(problem, exc_info=not isinstance(error, LitsiftError))
                self._problems[step.__name__] = problem
            wake.wait(rest)
