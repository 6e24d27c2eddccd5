"""Whether the people who screen a collection may stop."""

from collections.abc import Container, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelmodel.stopping import Reading, published_p_value, reading_left, still_open, stopping_test
from labelmodel.votes import Floats
from litsift.api.advice import stopping_advice
from litsift.api.labelling import labelled_at
from litsift.workflow.rounds import Rounds
from streams.errors import LitsiftError
from streams.records.label import NO_DECISION
from streams.state.article_state import Decisions
from streams.steps.score import Record
from streams.storage.sqlite.archive import Archive
from streams.storage.sqlite.database import CHUNK_ROWS

# More decisions than this at one moment came in a file, and were not made one by one.
_MOST_AT_ONCE = 100


class Screened(NamedTuple):
    """The decided articles, in the order in which they were first labelled."""

    ids: list[str]
    labels: Decisions
    times: NDArray[np.int64]

    @classmethod
    def of(cls, archive: Archive, among: Container[str] | None = None) -> Screened:
        """Return the articles that people have decided one by one, of all or `among` some."""
        first = archive.first_labelled(in_bulk=False)
        first = {key: at for key, at in first.items() if among is None or key in among}
        states = archive.states(first, archive.required_task_version())
        decided = states.counted & (states.decisions[:, 0] != NO_DECISION)
        states = states.take(np.flatnonzero(decided))
        times = np.array([first[article_id] for article_id in states.ids], np.int64)
        return cls(states.ids, states.decisions[:, 0], times)

    @property
    def cautious_order(self) -> NDArray[np.intp]:
        """The order for the stopping test. Of labels with one time, relevant ones come last.

        The rows of a label file share one time, and may have been sorted.
        """
        return np.lexsort((self.labels, self.times))

    def reading(self, unread: Sequence[str], arrived: Mapping[str, int]) -> Reading:
        """Return what the stopping test reads, given the times of the later arrivals."""
        read_at, unread_at = (
            self.times.searchsorted([arrived.get(article_id, 0) for article_id in ids], "right")
            for ids in (self.ids, unread)
        )
        return Reading(
            self.labels[self.cautious_order] == 1, read_at[self.cautious_order], unread_at
        )

    def arrived_later(self, archive: Archive) -> dict[str, int]:
        """Return when each article arrived that was not there at the first decision."""
        return archive.arrivals(int(self.times[0])) if self.ids else {}


def still_to_read(archive: Archive, unread: Sequence[str]) -> NDArray[np.bool_]:
    """Mark the unread articles that the stopping test still needs people to read.

    Articles are left out if their search had passed the test before later ones arrived.
    """
    screened = Screened.of(archive)
    if not (arrived := screened.arrived_later(archive)):
        return np.ones(len(unread), bool)
    return still_open(screened.reading(unread, arrived))


def found_against_read(archive: Archive) -> NDArray[np.int64]:
    """Return the articles read and found after each moment. A file's decisions have no order."""
    screened = Screened.of(archive)
    found = np.cumulative_sum(screened.labels[screened.cautious_order], include_initial=True)
    read = np.cumulative_sum(np.unique_counts(screened.times).counts, include_initial=True)
    return np.column_stack((read, found[read]))


def stopping_of(archive: Archive, recall_target: float, confidence: float) -> Record:
    """Return what `litsift stopping --json` prints.

    If a round was closed without passing the test, only the articles that came later count.
    """
    since = Rounds.of(archive).tested_since
    among = archive.arrivals(since) if since else None
    screened = Screened.of(archive, among)
    unread, probability, decided = _unread(archive, among)
    arrived = screened.arrived_later(archive)
    reading = screened.reading(unread, arrived)
    try:
        result = stopping_test(reading, recall_target, confidence)
    except ValueError as error:
        raise LitsiftError(str(error)) from None
    pool_size, to_read = result.read + result.unread, still_open(reading, recall_target, confidence)
    later = arrived.keys() & unread
    needed = sorted(later.intersection(compress(unread, to_read.tolist())), key=arrived.__getitem__)
    imports = [one.imported_at for one in archive.articles(needed[:CHUNK_ROWS]).values()]
    record = result._asdict() | {
        "published_p_value": published_p_value(screened.labels, pool_size, recall_target),
        "expected_remaining": min(float(probability.sum()), result.most_remaining),
        "expected_reading": reading_left(reading, probability, recall_target, confidence),
        "still_to_read": 0 if result.may_stop else int(to_read.sum()),
        "arrived_later": len(later),
        "arrived_since": min(imports, default=None),
        "in_order": bool(np.unique_counts(screened.times).counts.max(initial=0) <= _MOST_AT_ONCE),
        "recall_target": recall_target,
        "confidence": confidence,
        "in_bulk": decided - len(screened.ids),
        "since_round": labelled_at(since) if since else None,
    }
    return record | stopping_advice(record)


def _unread(archive: Archive, among: Container[str] | None) -> tuple[list[str], Floats, int]:
    """Return the undecided articles and their probabilities, and how many others there are."""
    scorer, ids, parts, decided = archive.scorer(), list[str](), [np.zeros(0)], 0
    for states in archive.all_states(scorer.task_version):
        counted = states.counted
        if among is not None:
            counted = counted & np.array([one in among for one in states.ids])
        unread = counted & (states.decisions[:, 0] == NO_DECISION)
        decided += int(counted.sum() - unread.sum())
        ids += [states.ids[row] for row in np.flatnonzero(unread).tolist()]
        parts.append(scorer.score(states.votes[unread], states.decisions[unread]).probability)
    return ids, np.concatenate(parts), decided
