"""Casts earlier articles' learned votes again, after a training."""

from collections.abc import Iterable, Iterator

import numpy as np

from labelmodel.votes import MISSING
from lfs.learned.classifiers import Classifiers
from streams.records.lf_output import Outputs
from streams.state.article_state import States
from streams.state.task_version import TaskVersion
from streams.storage.protocols import Texts
from streams.training.examples import with_texts

VOTING_CHUNK = 1024


def behind(states: States, number: int) -> States:
    """Return the articles whose learned votes are from a model before this one."""
    return states.take(np.flatnonzero(states.present & (states.header["model"] < number)))


def all_behind(chunks: Iterable[States], number: int) -> Iterator[States]:
    """Yield the articles that are behind a model, in chunks of which some are empty."""
    for states in chunks:
        yield from behind(states, number).chunks(VOTING_CHUNK)


def fresh_votes(
    states: States, texts: Texts, task_version: TaskVersion, classifiers: Classifiers, number: int
) -> Outputs:
    """Return a numbered model's learned votes on these articles."""
    articles, states = with_texts(texts, states)
    votes = classifiers.vote(articles, task_version.learned)
    # Most learned LFs wait for labels, and need not say so again. Any one carries the number.
    silent = (states.votes == MISSING).all(axis=0) & ~np.isin(task_version.names, list(votes))
    reported = task_version.is_learned & ~(silent & bool(votes))
    return Outputs.of_later_votes(states, votes, reported, number, task_version)


def copied_votes(source: States, own: States, task_version: TaskVersion) -> Outputs:
    """Return the learned votes that one store has on the revisions that another has too."""
    source = source.take(np.flatnonzero(source.revisions == own.revisions))
    outputs = Outputs.of_later_votes(source, {}, task_version.is_learned, 0, task_version)
    outputs.votes[:], outputs.models[:] = source.votes, source.header["model"]
    return outputs
