"""Casts a folder's learned votes again, on both cores. The embedded runner stores them."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future

from lfs.learned.classifiers import Classifiers
from streams.records.lf_output import Outputs
from streams.runners.helper import Helper, is_worth_a_helper
from streams.state.article_state import States
from streams.state.task_version import TaskVersion
from streams.storage.sqlite.archive import Archive
from streams.training.backfill import behind, fresh_votes
from streams.training.examples import SAMPLE_ARTICLES

# With this many chunks queued, the helper never waits for the runner.
_CHUNK, _QUEUED_CHUNKS = 2048, 3


class FreshVotes:
    """Only reads, and only briefly, or a label would have to wait for a whole pass."""

    def __init__(self, archive: Archive, task_version: TaskVersion, helper: Helper) -> None:
        self._archive, self._task_version, self._helper = archive, task_version, helper

    def classifiers(self) -> Classifiers:
        """Return the last training's, within a transaction. Damaged ones make a training due."""
        archive = self._archive
        classifiers = archive.classifiers(self._task_version)
        if not classifiers.spaces and archive.training() and archive.model() is None:
            archive.forget_model(archive.trained())
        return classifiers

    def on(self, states: States) -> Outputs:
        """Return the latest model's votes on those of these articles that lack them."""
        return _latest_votes(self._archive, states, self._task_version)

    def on_all(self) -> Iterator[Outputs]:
        """Yield the same for every article. The helper takes as many chunks as it can."""
        with self._archive.reading():
            beyond_sample = self._archive.article_count() - SAMPLE_ARTICLES
        room = _QUEUED_CHUNKS * is_worth_a_helper(beyond_sample)
        jobs = deque[tuple[States, Future[Outputs | None]]]()
        for states in self._chunks():
            while jobs and jobs[0][1].done():
                sent, job = jobs.popleft()
                yield job.result() or self.on(sent)
            if len(jobs) < room:
                jobs.append(
                    (states, self._helper.submit(_latest_votes, states, self._task_version))
                )
            else:
                yield self.on(states)
        for sent, job in jobs:
            yield job.result() or self.on(sent)

    def _chunks(self) -> Iterator[States]:
        chunks = self._archive.all_states(self._task_version)
        while True:
            with self._archive.reading():
                states, number = next(chunks, None), self._archive.trained()
            if states is None:
                return
            yield from (one for one in behind(states, number).chunks(_CHUNK) if one.ids)


def _latest_votes(archive: Archive, states: States, task_version: TaskVersion) -> Outputs:
    with archive.reading():
        number = archive.voting_model(task_version)
        classifiers = archive.classifiers(task_version)
        return fresh_votes(behind(states, number), archive, task_version, classifiers, number)
