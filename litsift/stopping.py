"""Whether the people who screen a collection may stop."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelmodel.stopping import Reading, published_p_value, reading_left, stopping_test
from labelmodel.votes import Floats
from litsift.advice import stopping_advice
from litsift.labelling import labelled_at
from streams.archive import Archive
from streams.errors import LitsiftError
from streams.labels import NO_DECISION
from streams.scoring import Record
from streams.states import Decisions

# More decisions than this at one moment came in a file, and were not made one by one.
_MOST_AT_ONCE = 100


class Screened(NamedTuple):
    """The decided articles, in the order in which they were first labelled."""

    ids: list[str]
    labels: Decisions
    times: NDArray[np.int64]

    @classmethod
    def of(cls, archive: Archive) -> "Screened":
        """Read the label log."""
        first = archive.first_labelled()
        states = archive.states(first, archive.required_lineup())
        decided = states.header["counted"] & (states.decisions[:, 0] != NO_DECISION)
        states = states.take(np.flatnonzero(decided))
        times = np.array([first[article_id] for article_id in states.ids], np.int64)
        return cls(states.ids, states.decisions[:, 0], times)

    @property
    def cautious_order(self) -> NDArray[np.intp]:
        """A file's rows have one time, and may be sorted. Its relevant ones count as the last."""
        return np.lexsort((self.labels, self.times))


def in_reading_order(archive: Archive) -> Decisions:
    """Return the whole decisions as the stopping test reads them."""
    screened = Screened.of(archive)
    return screened.labels[screened.cautious_order]


def stopping_of(archive: Archive, recall_target: float, confidence: float) -> Record:
    """Return what `litsift stopping --json` prints."""
    screened, (unread, probability) = Screened.of(archive), _unread(archive)
    times, order = screened.times, screened.cautious_order
    arrived = archive.arrivals(int(times[0])) if len(times) else {}
    read_at, unread_at = (
        np.array([arrived.get(article_id, 0) for article_id in ids], np.int64)
        for ids in (screened.ids, unread)
    )
    reading = Reading(
        screened.labels[order] == 1,
        times.searchsorted(read_at[order], side="right"),
        times.searchsorted(unread_at, side="right"),
    )
    try:
        result = stopping_test(reading, recall_target, confidence)
    except ValueError as error:
        raise LitsiftError(str(error)) from None
    pool_size, later = result.read + result.unread, unread_at[unread_at > 0]
    record = result._asdict() | {
        "published_p_value": published_p_value(screened.labels, pool_size, recall_target),
        "expected_remaining": min(float(probability.sum()), result.most_remaining),
        "expected_reading": reading_left(reading, probability, recall_target, confidence),
        "arrived_later": len(later),
        "arrived_since": labelled_at(int(later.min())) if len(later) else None,
        "in_order": bool(np.unique_counts(times).counts.max(initial=0) <= _MOST_AT_ONCE),
        "recall_target": recall_target,
        "confidence": confidence,
    }
    return record | stopping_advice(record)


def _unread(archive: Archive) -> tuple[list[str], Floats]:
    scorer, ids, parts = archive.scorer(), list[str](), [np.zeros(0)]
    for states in archive.all_states(scorer.lineup):
        unread = states.header["counted"] & (states.decisions[:, 0] == NO_DECISION)
        ids += [states.ids[row] for row in np.flatnonzero(unread).tolist()]
        parts.append(scorer.score(states.votes[unread], states.decisions[unread]).probability)
    return ids, np.concatenate(parts)
