"""What the requests share, and the lock under which each of them reads and changes it."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from litsift.api.results import Results
from litsift.review.connections import SharedArchive
from litsift.review.consensus import is_hidden
from litsift.review.errors import RefusedError
from litsift.review.event_index import EventIndex
from litsift.review.label_index import LabelIndex
from litsift.review.ranking.queries import Ranking, Viewer
from litsift.review.ranking.store import RankingStatus
from litsift.review.schemas import Blinded
from litsift.review.session_store import SessionStore
from litsift.wording import counted
from streams.records.label import ABSTRACT, STAGES, Stage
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
        self.results, self.events = Results(self.archive), EventIndex(self.archive)
        self.stages = {stage: LabelIndex(stage) for stage in STAGES}
        self.labels = self.stages[ABSTRACT]
        self.events_version = -1, 0, 0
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
                status, merged_at = self.ranking.status(), self.archive.last_pair_time()
                # A merge changes decisions at once, and the ranking only a moment later.
                is_regrouped = (status.version, merged_at) != self._grouped_at
                for index in self.stages.values():
                    index.follow(self.archive, self.task_version.criteria)
                    if is_regrouped:
                        index.regroup(self.archive)
                if is_regrouped:
                    self._grouped_at, self._possible_duplicates = (status.version, merged_at), None
                version = self.archive.last_event()[0], status.entries_version, merged_at
                if version != self.events_version:
                    self.events, self.events_version = EventIndex(self.archive), version
            self.status = self.ranking.follow(self.labels)
            with self.sessions.writing():
                yield self

    def viewer(self, name: str) -> Viewer:
        """Return what decides how the reviewer of this name sees the ranking."""
        reviewer = identity(name)
        return Viewer(reviewer, self.is_double(ABSTRACT), self.sessions.skipped(reviewer))

    def possible_duplicates(self) -> int:
        """Return how many pairs wait for an answer, as of the latest ranking."""
        if self._possible_duplicates is None:
            self._possible_duplicates = self.results.possible_duplicate_count()
        return self._possible_duplicates

    def canonical_ids(self, ids: Sequence[str]) -> list[str]:
        """Return the id that each of these records' articles goes by."""
        with self.archive.reading():
            return self.archive.article_ids(ids)

    def is_double(self, stage: Stage) -> bool:
        """Tell whether two reviewers decide each article at a stage."""
        return self.events.settings.is_double(stage)

    def is_hidden(self, article_id: str, reviewer: str, stage: Stage) -> bool:
        """Tell whether an article has a first opinion that a reviewer must not know yet."""
        standing = self.stages[stage].standings.get(article_id)
        return is_hidden(standing, reviewer, double=self.is_double(stage))

    def check_unblinded(self, viewer: Blinded, *stages: Stage) -> None:
        """Refuse figures that would tell a viewer a first opinion at these stages."""
        reviewer = identity(viewer.reviewer)
        hidden = sum(
            self.is_hidden(key, reviewer, stage)
            for stage in stages
            if self.is_double(stage) and not viewer.unblinded
            for key in self.stages[stage].standings
        )
        if hidden:
            raise RefusedError(
                f"they would give away {counted(hidden, 'first opinion')} yet to be seconded"
            )

    def check_named(self, stage: Stage, name: str) -> None:
        """Refuse a reviewer without a name while double screening is on."""
        if self.is_double(stage) and not identity(name):
            raise RefusedError("double screening is on, so a reviewer needs a name")
