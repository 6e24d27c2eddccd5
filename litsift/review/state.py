"""What the requests share, and the lock under which each of them reads and changes it."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from litsift.api.results import Results
from litsift.review.connections import SharedArchive
from litsift.review.consensus import is_hidden
from litsift.review.errors import RefusedError
from litsift.review.label_index import LabelIndex
from litsift.review.ranking.queries import Ranking, Viewer
from litsift.review.ranking.store import RankingStatus
from litsift.review.session_store import SessionStore
from streams.records.opinions import identity
from streams.state.task_version import TaskVersion


class ReviewState:
    """The collection, its decisions, its ranking and the reviewers' sessions.

    Use these only within `current`, and briefly, since all other requests wait meanwhile.
    """

    task_version: TaskVersion

    def __init__(self, directory: Path) -> None:
        self.archive, self.sessions = (
            SharedArchive(directory, create=False),
            SessionStore(directory),
        )
        self.results, self.labels = Results(self.archive), LabelIndex()
        self.ranking, self.status = Ranking(directory), RankingStatus()
        self.lock, self._task_version_json = threading.Lock(), b""
        self._grouped_at = -1, 0
        self._possible_duplicates: int | None = None

    @contextmanager
    def current(self) -> Iterator[ReviewState]:
        """Take the lock, and catch up with what anyone has decided and with the latest ranking.

        Changes to the sessions are stored at the end, or not at all after an error.
        """
        with self.lock, self.ranking.reading():
            with self.archive.reading():
                if (stored := self.archive.task_version_json()) != self._task_version_json:
                    self.task_version = self.archive.required_task_version()
                    self._task_version_json = stored
                self.labels.follow(self.archive, list(self.task_version.columns))
                # A merge changes decisions at once, and the ranking only a moment later.
                moment = self.ranking.status().version, self.archive.last_pair_time()
                if moment != self._grouped_at:
                    self.labels.regroup(self.archive)
                    self._grouped_at = moment
                    self._possible_duplicates = None
            self.status = self.ranking.follow(self.labels)
            with self.sessions.writing():
                yield self

    def viewer(self, name: str) -> Viewer:
        """Return what decides how the reviewer of this name sees the ranking."""
        reviewer = identity(name)
        return Viewer(reviewer, self.sessions.double_screening, self.sessions.skipped(reviewer))

    def possible_duplicates(self) -> int:
        """Return how many pairs wait for an answer, as of the latest ranking."""
        if self._possible_duplicates is None:
            self._possible_duplicates = self.results.possible_duplicate_count()
        return self._possible_duplicates

    def canonical_ids(self, ids: Sequence[str]) -> list[str]:
        """Return the id that each of these records' articles goes by."""
        with self.archive.reading():
            canonical = self.archive.canonical_ids(ids)
        return [canonical.get(one, one) for one in ids]

    def hidden_from(self, name: str) -> set[str]:
        """Return the articles whose first opinion a reviewer must not know yet."""
        reviewer, double = identity(name), self.sessions.double_screening
        standings = self.labels.standings.items()
        return {key for key, one in standings if is_hidden(one, reviewer, double=double)}

    def check_named(self, *names: str) -> None:
        """Refuse a reviewer without a name while double screening is on."""
        if self.sessions.double_screening and not all(map(identity, names)):
            raise RefusedError("double screening is on, so a reviewer needs a name")
