"""Whether the people who screen a collection may stop."""

import numpy as np

from labelmodel.stopping import stopping_test
from streams.archive import Archive
from streams.curator import decided
from streams.errors import LitsiftError
from streams.labels import NO_DECISION
from streams.scoring import Record
from streams.states import Decisions


def in_reading_order(archive: Archive) -> Decisions:
    """Return the whole decisions, in the order in which their articles were first labelled."""
    states = decided(archive, archive.required_lineup())
    states = states.take(np.flatnonzero(states.decisions[:, 0] != NO_DECISION))
    logs, labels = archive.labels(states.ids), states.decisions[:, 0]
    times = np.array([logs[article_id][0].time for article_id in states.ids], np.int64)
    # A file's rows have one time, and may be sorted by decision. Its relevant ones count as last.
    return labels[np.lexsort((labels, times))]


def stopping_of(archive: Archive, recall_target: float, confidence: float) -> Record:
    """Return the stopping test on the decisions so far, and the model's `expected_remaining`."""
    scorer = archive.scorer()
    in_order = in_reading_order(archive)
    try:
        result = stopping_test(in_order, scorer.articles, recall_target, confidence)
    except ValueError as error:
        raise LitsiftError(str(error)) from None
    expected = 0.0
    for chunk in archive.all_states(scorer.lineup):
        unread = chunk.header["counted"] & (chunk.decisions[:, 0] == NO_DECISION)
        expected += scorer.score(chunk.votes[unread], chunk.decisions[unread]).probability.sum()
    return result._asdict() | {
        "expected_remaining": min(float(expected), result.most_remaining),
        "recall_target": recall_target,
        "confidence": confidence,
    }
