"""The articles that a training reads: the labelled ones, and a stable sample."""

from collections.abc import Collection

import numpy as np

from lfs import Article
from lfs.hashing import Draw, id_hashes, uniform
from streams.records.label import NO_DECISION
from streams.state.article_state import States
from streams.state.task_version import TaskVersion
from streams.storage.sqlite.archive import Archive

_SAMPLE_ARTICLES = 20_000


def decided(archive: Archive, task_version: TaskVersion) -> States:
    """Return the states of the counted articles that have a decision."""
    states = archive.states(sorted(archive.first_labelled()), task_version)
    has_one = (states.decisions != NO_DECISION).any(axis=1)
    return states.take(np.flatnonzero(states.header["counted"] & has_one))


def training_labels(archive: Archive, task_version: TaskVersion) -> States:
    """Return those of them that are neither held out nor audited."""
    states = decided(archive, task_version)
    kept_out = task_version.holds_out(states.ids) | np.isin(states.ids, list(archive.audits()))
    return states.take(np.flatnonzero(~kept_out))


def sample_ids(archive: Archive, task_version: TaskVersion) -> Collection[str]:
    """Return the ids of a random sample that changes little as the collection grows."""
    count = max(archive.article_count(), 1)
    ids = []
    for states in archive.all_states(task_version):
        drawn = uniform(id_hashes(states.ids), Draw.SAMPLE) < _SAMPLE_ARTICLES / count
        ids += [states.ids[row] for row in np.flatnonzero(drawn & states.header["counted"])]
    return ids


def with_texts(archive: Archive, states: States) -> tuple[list[Article], States]:
    """Return the present articles and their states. On Kafka, a text may not be there yet."""
    stored = archive.articles(states.ids)
    texts = {key: one.article for key, one in stored.items() if not one.version.deleted}
    has_text = np.array([article_id in texts for article_id in states.ids], bool)
    states = states.take(np.flatnonzero(states.present & has_text))
    return [texts[article_id] for article_id in states.ids], states
