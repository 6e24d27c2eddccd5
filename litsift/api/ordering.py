"""The order in which articles are read, on the review page and in a simulation alike."""

from collections.abc import Sequence

import numpy as np

from labelmodel.votes import Floats
from lfs.hashing import Hashes, id_hashes
from litsift.defaults import Strategy
from streams.state.article_state import Rows
from streams.steps.score import Scores


def preference(scores: Scores, strategy: Strategy) -> Floats:
    """Return a number for each article. The highest is read first."""
    if strategy == Strategy.UNCERTAIN:
        return scores.uncertainty.priority
    if strategy == Strategy.ENTROPY:
        return np.minimum(scores.probability, 1 - scores.probability)
    return scores.probability * (strategy == Strategy.RELEVANT)


def tie_breaks(ids: Sequence[str]) -> Hashes:
    """Return a number for each article that orders ties, and tells nothing of its id or file."""
    return id_hashes([f"order {article_id}" for article_id in ids])


def shuffled(ids: Sequence[str]) -> Rows:
    """Return the rows in the order of their `tie_breaks`."""
    return np.argsort(tie_breaks(ids))


def ranked(rows: Rows, preferences: Floats) -> Rows:
    """Return these rows, the most preferred first. Ties keep their order."""
    return rows[np.argsort(-preferences[rows], kind="stable")]
