"""The collection as it stands: the last ranking, with the decisions that have come since."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from litsift.review.ledger import Ledger
from litsift.review.notebook import Notebook
from litsift.review.ranking import Mask, Ranking
from streams.archive import Archive
from streams.labels import NO_DECISION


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


class Board:
    """`decisions` has each row's whole decision. `catch_up` before reading it."""

    ranking: Ranking

    def __init__(self, directory: Path) -> None:
        self.archive, self.notebook = Archive(directory, create=False), Notebook(directory)
        self._stored_lineup = b""
        self.ledger, self.decisions = Ledger([]), np.zeros(0, np.int8)
        self.rankings = 0

    def adopt(self, ranking: Ranking) -> None:
        """Take a newer ranking."""
        self.ranking, self.decisions = ranking, ranking.decisions.copy()
        self.rankings += 1
        with self.archive.reading():
            self._follow()
            self.ledger.regroup(self.archive)
            later, _ = self.archive.labelled_since(ranking.log_position)
            heads = self.archive.groups(later)
        self.overlay([*later, *heads.values(), *self.ledger.on_their_way])

    def catch_up(self) -> None:
        """Read the decisions that are new, whoever made them, and the task if it has changed."""
        with self.archive.reading():
            self.overlay(self._follow())

    def overlay(self, ids: Iterable[str]) -> None:
        """Take these articles' decisions from the ledger."""
        for article_id in ids:
            if (row := self.ranking.row_of(article_id)) is not None:
                standing = self.ledger.standings.get(article_id)
                self.decisions[row] = standing.said.decisions[0] if standing else NO_DECISION

    def view(self, reviewer: str) -> View:
        """Return a copy that another thread may read."""
        ranking, ledger, double = self.ranking, self.ledger, self.notebook.double_screening
        awaiting = ranking.having(ledger.waiting_for(reviewer) if double else ())
        decisions = np.where(awaiting, np.int8(NO_DECISION), self.decisions)
        in_conflict = ranking.having(ledger.conflicts if double else ())
        skipped = ranking.having(self.notebook.skipped(reviewer)) & (decisions == NO_DECISION)
        return View(ranking, decisions, awaiting, in_conflict, skipped)

    def _follow(self) -> list[str]:
        if (stored := self.archive.get("lineup")) != self._stored_lineup:
            self.lineup, self._stored_lineup = self.archive.required_lineup(), stored
        if (criteria := list(self.lineup.columns)) != self.ledger.criteria:
            self.ledger = Ledger(criteria)
        return self.ledger.follow(self.archive)
