"""The articles that a training reads: the labelled ones, and a stable sample."""

import numpy as np
import xxhash

from lfs import Article
from lfs.hashing import Draw, id_hashes, uniform
from streams.records.label import NO_DECISION
from streams.state.article_state import States
from streams.state.task_version import TaskVersion
from streams.storage.protocols import Texts, TrainingSource

SAMPLE_ARTICLES = 20_000


def decided(source: TrainingSource, task_version: TaskVersion) -> States:
    """Return the states of the counted articles that have a decision."""
    states = source.states(sorted(source.labelled_ids()), task_version)
    has_one = (states.decisions != NO_DECISION).any(axis=1)
    return states.take(np.flatnonzero(states.header["counted"] & has_one))


def training_labels(source: TrainingSource, task_version: TaskVersion) -> States:
    """Return the states of the decided articles that are neither held out nor audited."""
    states = decided(source, task_version)
    kept_out = task_version.holds_out(states.ids) | np.isin(states.ids, list(source.audits()))
    return states.take(np.flatnonzero(~kept_out))


def stable_sample(source: TrainingSource, task_version: TaskVersion) -> States:
    """Return a random sample that changes little as the collection grows, in order of id."""
    count, parts = max(source.article_count(), 1), [States.unpack([], [], task_version)]
    for states in source.all_states(task_version):
        drawn = uniform(id_hashes(states.ids), Draw.SAMPLE) < SAMPLE_ARTICLES / count
        parts.append(states.take(np.flatnonzero(drawn & states.counted)))
    sample = States.joined(parts)
    return sample.with_ids(sorted(set(sample.ids)))


def label_digest(labelled: States) -> int:
    """Return a hash of some articles' decisions, in the order given."""
    return xxhash.xxh32_intdigest("\n".join(labelled.ids).encode() + labelled.decisions.tobytes())


def with_texts(source: Texts, states: States) -> tuple[list[Article], States]:
    """Return the present articles and their states. On Kafka, a text may not be there yet."""
    stored = source.articles(states.ids)
    texts = {key: one.article for key, one in stored.items() if not one.version.deleted}
    has_text = np.array([article_id in texts for article_id in states.ids], bool)
    states = states.take(np.flatnonzero(states.present & has_text))
    return [texts[article_id] for article_id in states.ids], states
