"""The collection as it stands: the last ranking, with the decisions that have come since."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from litsift.review.label_index import LabelIndex
from litsift.review.ranking import Mask, Ranking
from litsift.review.session_store import SessionStore
from streams.records.label import NO_DECISION
from streams.storage.sqlite.archive import Archive


class View(NamedTuple):
    """What one reviewer may know of each row. A first opinion is `awaiting` their own."""

    ranking: Ranking
    decisions: NDArray[np.int8]
    awaiting: Mask
    in_conflict: Mask
    skipped: Mask

    @property
    def to_decide(self) -> Mask:
        """The rows that still need this reviewer."""
        undecided: Mask = self.decisions == NO_DECISION
        return undecided & ~self.in_conflict


class CollectionView:
    """`decisions` has each row's whole decision. `catch_up` before reading it."""

    ranking: Ranking

    def __init__(self, directory: Path) -> None:
        self.archive, self.sessions = Archive(directory, create=False), SessionStore(directory)
        self._stored_task_version = b""
        self.label_index, self.decisions = LabelIndex([]), np.zeros(0, np.int8)
        self.rankings = 0

    def adopt(self, ranking: Ranking) -> None:
        """Take a newer ranking."""
        self.ranking, self.decisions = ranking, ranking.decisions.copy()
        self.rankings += 1
        with self.archive.reading():
            self._follow()
            self.label_index.regroup(self.archive)
            later, _ = self.archive.labelled_since(ranking.log_position)
            heads = self.archive.groups(later)
        self.overlay([*later, *heads.values(), *self.label_index.on_their_way])

    def catch_up(self) -> None:
        """Read the decisions that are new, whoever made them, and the task if it has changed."""
        with self.archive.reading():
            self.overlay(self._follow())

    def overlay(self, ids: Iterable[str]) -> None:
        """Take these articles' decisions from the label index."""
        for article_id in ids:
            if (row := self.ranking.row_of(article_id)) is not None:
                standing = self.label_index.standings.get(article_id)
                self.decisions[row] = standing.said.decisions[0] if standing else NO_DECISION

    def view(self, reviewer: str) -> View:
        """Return a copy that another thread may read."""
        ranking, label_index, double = (
            self.ranking,
            self.label_index,
            self.sessions.double_screening,
        )
        awaiting = ranking.having(label_index.waiting_for(reviewer) if double else ())
        decisions = np.where(awaiting, np.int8(NO_DECISION), self.decisions)
        in_conflict = ranking.having(label_index.conflicts if double else ())
        skipped = ranking.having(self.sessions.skipped(reviewer)) & (decisions == NO_DECISION)
        return View(ranking, decisions, awaiting, in_conflict, skipped)

    def _follow(self) -> list[str]:
        if (stored := self.archive.task_version_json()) != self._stored_task_version:
            self.task_version, self._stored_task_version = (
                self.archive.required_task_version(),
                stored,
            )
        if (criteria := list(self.task_version.columns)) != self.label_index.criteria:
            self.label_index = LabelIndex(criteria)
        return self.label_index.follow(self.archive)
