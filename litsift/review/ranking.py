"""Every article's score and place in the reading orders, as arrays that a request can scan."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from labelmodel.votes import Floats
from lfs.hashing import Hashes, id_hashes
from litsift.api import ordering
from litsift.api.stopping import still_to_read
from litsift.defaults import Strategy
from streams.records.label import NO_DECISION
from streams.state.article_state import Rows, States
from streams.storage.sqlite.archive import Archive

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Ranking:
    """A row for each counted article, in the order of its id's hash.

    It holds the label log up to `log_position`, and its model may not have `learned` all of that.
    `alerts` has the rows of each kind of alert. `to_read` leaves out the searches that passed the
    stopping test before an update.
    """

    model: int
    learned: bool
    log_position: int
    ids: list[str]
    hashes: Hashes
    revisions: NDArray[np.int64]
    probability: Floats
    relevant: Mask
    retracted: Mask
    decisions: NDArray[np.int8]
    orders: dict[Strategy, Rows]
    alerts: dict[str, Rows]
    to_read: Mask

    @classmethod
    def of(cls, archive: Archive, log_position: int) -> "Ranking":
        """Score a whole archive from its stored votes."""
        scorer, ids, chunks = archive.scorer(), list[str](), []
        for states in (
            States.unpack([], [], scorer.task_version),
            *archive.all_states(scorer.task_version),
        ):
            scores, counted = scorer.score_states(states), states.counted
            ids += compress(states.ids, counted.tolist())
            columns = [states.revisions, scores.probability, scores.relevant]
            columns += [states.retracted, states.decisions[:, 0]]
            columns += [ordering.preference(scores, strategy) for strategy in Strategy]
            chunks.append([column[counted] for column in columns])
        by_hash = np.argsort(hashes := id_hashes(ids))
        ids, hashes = [ids[row] for row in by_hash.tolist()], hashes[by_hash]
        revisions, probability, relevant, retracted, decisions, *preferences = (
            np.concatenate(column)[by_hash] for column in zip(*chunks, strict=True)
        )
        shuffled = ordering.shuffled(ids)
        orders = {
            strategy: ordering.ranked(shuffled, preference)
            for strategy, preference in zip(Strategy, preferences, strict=True)
        }
        alerted: dict[str, list[str]] = {}
        for alert in archive.alerts():
            alerted.setdefault(alert["kind"], []).append(alert["id"])
        alerts = {kind: _rows_among(hashes, listed) for kind, listed in alerted.items()}
        arrays = hashes, revisions, probability, relevant, retracted, decisions
        training = archive.training()
        learned = (
            training.progress.label_changes if training else 0
        ) == archive.progress().label_changes
        to_read = decisions == NO_DECISION
        to_read[to_read.copy()] = still_to_read(archive, list(compress(ids, to_read.tolist())))
        return cls(scorer.model, learned, log_position, ids, *arrays, orders, alerts, to_read)

    def row_of(self, article_id: str) -> int | None:
        """Return an article's row, if it has one."""
        return next(iter(_rows_among(self.hashes, [article_id]).tolist()), None)

    def having(self, ids: Iterable[str]) -> Mask:
        """Mark the rows of these articles."""
        return self._marking(_rows_among(self.hashes, ids))

    def alerted(self, *kinds: str) -> Mask:
        """Mark the rows that have an alert of one of these kinds."""
        none = np.zeros(0, np.intp)
        return self._marking(np.concatenate([self.alerts.get(kind, none) for kind in kinds]))

    def _marking(self, rows: Rows) -> Mask:
        marked = np.zeros(len(self.ids), bool)
        marked[rows] = True
        return marked


def _rows_among(hashes: Hashes, ids: Iterable[str]) -> Rows:
    wanted = id_hashes(list(ids))
    rows = hashes.searchsorted(wanted)
    return rows[rows < hashes.searchsorted(wanted, "right")]
