"""The aggregate step: new votes, old states and the sums in; new states, sums and outputs out."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelmodel.votes import MISSING, has_evidence
from streams.lineup import Lineup
from streams.outputs import Outputs
from streams.scoring import Record, Scorer
from streams.states import NO_REVISION, Rows, States
from streams.totals import Totals

# An earlier prediction is published again when its decision flips, or it moves by more than this.
MATERIAL_CHANGE = 0.05
# Below this priority an article is not worth an alert, whatever budget is left.
MIN_ALERT_PRIORITY = 0.25

# Given how many alerts are wanted and how many the collection may have in all, takes as many as
# it can from that budget, and returns the number.
Grant = Callable[[int, int], int]


class Change(NamedTuple):
    """The states that a batch changes, and what that adds to the totals."""

    states: States
    difference: Totals


@dataclass(frozen=True)
class Update:
    """What a runner must store (`change`) and publish.

    `waiting` holds the priority and id of each article that the budget left without its alert.
    """

    change: Change
    scorer: Scorer
    published: Rows
    alerted: Rows
    waiting: list[tuple[float, str]]

    def predictions(self) -> Iterator[Record]:
        """Yield the predictions that are new or have changed."""
        return self.scorer.predictions(self.change.states.take(self.published))

    def alerts(self) -> list[Record]:
        """Return the new alerts, most urgent first."""
        if not len(self.alerted):
            return []
        return list(self.scorer.alerts(self.change.states.take(self.alerted)))


def apply_outputs(
    outputs: Outputs, old: States, lineup: Lineup, sequences: NDArray[np.int64] | None = None
) -> Change:
    """Replace old votes by new ones. `old` has one row for each distinct id of `outputs`.

    Outputs of an older revision are ignored, and a repeated one changes nothing. An LF that a
    new revision does not report keeps its vote until it reports again. `sequences` are for a
    mirror, which stores those that its rows were published with.
    """
    new = old.copy()
    if sequences is not None:
        new.header["sequence"] = sequences
    row_of = {article_id: row for row, article_id in enumerate(old.ids)}
    targets = np.array([row_of[article_id] for article_id in outputs.ids], np.intp)
    for wave in _waves(outputs.ids):
        rows, revisions = targets[wave], outputs.revisions[wave]
        header = new.header[rows]
        newer = (revisions > header["revision"]) | (header["revision"] == NO_REVISION)
        current = (revisions == header["revision"]) | (revisions == NO_REVISION)
        accepted = newer | (current & header["counted"])
        records, rows = wave[accepted], rows[accepted]
        new.header["revision"][rows] = np.maximum(revisions, header["revision"].clip(0))[accepted]
        new.header["alerted"][rows[newer[accepted]]] = False
        new.header["counted"][rows] = ~outputs.deleted[records]
        merged = np.where(outputs.reported[records], outputs.votes[records], new.votes[rows])
        new.votes[rows] = np.where(outputs.deleted[records, None], MISSING, merged)
        for record, row in zip(records.tolist(), rows.tolist(), strict=True):
            if (title := outputs.titles[record]) is not None or outputs.deleted[record]:
                new.titles[row] = (title or "").encode()
    changed = (new.header != old.header) | (new.votes != old.votes).any(axis=1)
    # A row from before a change of LFs must be written again to enter the tallies.
    changed |= old.header["counted"] & (old.header["lineup"] < lineup.votes_changed_at)
    return _change(old, new, np.flatnonzero(changed), lineup)


def aggregate(
    outputs: Outputs, old: States, lineup: Lineup, totals: Totals, sequence: int, grant: Grant
) -> Update:
    """Take in a batch of LF outputs, and score it with the whole collection's new `totals`."""
    change = apply_outputs(outputs, old, lineup)
    scorer = Scorer(lineup, totals + change.difference)
    published, alerted, waiting = _decide(change.states, scorer, sequence, grant, all_new=True)
    return Update(change, scorer, published, alerted, waiting)


def rescore(old: States, scorer: Scorer, sequence: int, grant: Grant) -> Update:
    """Score earlier articles again from their stored votes."""
    new = old.copy()
    published, alerted, waiting = _decide(new, scorer, sequence, grant, all_new=False)
    rows = np.union1d(published, alerted)
    change = _change(old, new, rows, scorer.lineup)
    return Update(change, scorer, rows.searchsorted(published), rows.searchsorted(alerted), waiting)


def _decide(
    states: States, scorer: Scorer, sequence: int, grant: Grant, *, all_new: bool
) -> tuple[Rows, Rows, list[tuple[float, str]]]:
    """Choose the rows to publish and to alert, and note that in their headers."""
    header, scores = states.header, scorer.score(states.votes)
    moved = np.abs(scores.probability - header["probability"]) > MATERIAL_CHANGE
    stale = header["counted"] & (moved | (scores.relevant != header["relevant"]))
    published = np.flatnonzero(stale | all_new)
    header["sequence"][published] = sequence
    header["probability"][published] = scores.probability[published]
    header["relevant"][published] = scores.relevant[published]

    priority = scores.uncertainty.priority
    eligible = header["counted"] & ~header["alerted"] & has_evidence(states.votes)
    candidates = np.flatnonzero(eligible & (priority >= MIN_ALERT_PRIORITY)).tolist()
    # Ties go by id, so that the choice does not depend on the order of arrival.
    candidates.sort(key=lambda row: (priority[row], states.ids[row]), reverse=True)
    granted = grant(len(candidates), scorer.alert_budget) if candidates else 0
    alerted = np.array(candidates[:granted], np.intp)
    header["alerted"][alerted] = True
    waiting = [(float(priority[row]), states.ids[row]) for row in candidates[granted:]]
    return published, alerted, waiting


def _change(old: States, new: States, rows: Rows, lineup: Lineup) -> Change:
    old, new = old.take(rows), new.take(rows)
    new.header["lineup"] = lineup.number
    return Change(new, Totals.of(new, lineup) - Totals.of(old, lineup))


def _waves(ids: list[str]) -> list[Rows]:
    """Split a batch so that wave k holds each id's k-th record."""
    if len(set(ids)) == len(ids):
        return [np.arange(len(ids))]
    seen: Counter[str] = Counter()
    occurrence = np.empty(len(ids), np.intp)
    for index, article_id in enumerate(ids):
        occurrence[index] = seen[article_id]
        seen[article_id] += 1
    return [np.flatnonzero(occurrence == wave) for wave in range(max(seen.values()))]
