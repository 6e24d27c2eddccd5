"""Casts earlier articles' learned votes again, after a training."""

from collections.abc import Collection, Iterator

import numpy as np
from numpy.typing import NDArray

from lfs.learned.classifiers import Classifiers
from streams.records.lf_output import Outputs
from streams.state.article_state import States
from streams.state.model import has_learned_votes
from streams.state.task_version import TaskVersion
from streams.storage.sqlite.archive import Archive
from streams.training.examples import with_texts

VOTING_CHUNK = 1024


def is_behind(states: States, number: int) -> NDArray[np.bool_]:
    """Whether each article's learned votes are from a model before this one."""
    behind: NDArray[np.bool_] = states.present & (states.header["model"] < number)
    return behind


def all_behind(archive: Archive, task_version: TaskVersion, number: int) -> Iterator[list[str]]:
    """Yield the ids of such articles in chunks, some empty. The file may change between two."""
    for states in (
        archive.all_states(task_version)
        if has_learned_votes(archive.training(), task_version)
        else ()
    ):
        behind = states.take(np.flatnonzero(is_behind(states, number)))
        yield from (part.ids for part in behind.chunks(VOTING_CHUNK))


def fresh_votes(
    ids: Collection[str],
    archive: Archive,
    task_version: TaskVersion,
    classifiers: Classifiers,
    number: int,
) -> Outputs:
    """Return new learned votes for those of these articles that are still behind."""
    states = archive.states(ids, task_version)
    articles, states = with_texts(archive, states.take(np.flatnonzero(is_behind(states, number))))
    votes = classifiers.vote(articles, task_version.learned)
    return Outputs.of_later_votes(states, votes, task_version.is_learned, number, task_version)
