"""Has the helper sign and vote on the batches that come next, while the runner stores one."""

from collections.abc import Sequence
from concurrent.futures import Future
from functools import lru_cache

import msgspec

from lfs import Article, Task, Voter
from streams.records.article import Copy
from streams.runners.helper import Helper, is_worth_a_helper
from streams.state.task_version import TaskVersion
from streams.steps.prepared import UNPREPARED, Prepared
from streams.storage.sqlite.archive import Archive


class ReadAhead:
    """The work on the batches that have been announced and not yet taken."""

    def __init__(self, helper: Helper) -> None:
        self._helper, self._announced = helper, 0
        # Each batch is held, so that no other can get its identity.
        self._jobs: dict[int, tuple[Sequence[Copy], Future[Prepared | None]]] = {}

    def announce(self, copies: Sequence[Copy], *, with_votes: bool) -> None:
        """Start on a batch, once the job has proved large."""
        self._announced += len(copies)
        if is_worth_a_helper(self._announced):
            # JSON is several times as quick as pickle on articles with entities.
            articles = msgspec.json.encode([one.article for one in copies])
            job = self._helper.submit(_prepared, articles, with_votes=with_votes)
            self._jobs[id(copies)] = copies, job

    def take(self, copies: Sequence[Copy]) -> Prepared:
        """Wait for the work on a batch, if any was started."""
        _, job = self._jobs.pop(id(copies), (None, None))
        prepared = job and job.result()
        return prepared.for_articles([one.article for one in copies]) if prepared else UNPREPARED


def _prepared(archive: Archive, articles: bytes, *, with_votes: bool) -> Prepared:
    with archive.reading():
        task_version, voter = _voter_of(archive.task_version_json())
        voter.classifiers, trained = archive.classifiers(task_version), archive.trained()
    decoded = msgspec.json.decode(articles, type=list[Article])
    return Prepared.of(decoded, voter if with_votes else None, trained)


@lru_cache(maxsize=1)
def _voter_of(stored: bytes) -> tuple[TaskVersion, Voter]:
    task_version = TaskVersion.from_json(stored)
    return task_version, Voter(Task(task_version.spec))
