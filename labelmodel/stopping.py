"""When a review of a closed batch may stop, after Callaghan and Müller-Hansen (2020)."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

DEFAULT_RECALL, DEFAULT_CONFIDENCE = 0.95, 0.95
# Each stretch of the reading order that is tried costs time, and neighbours say much the same.
_MAX_STRETCHES = 200


class Stopping(NamedTuple):
    """`p_value` is against a recall below the target. `most_remaining` holds at the confidence."""

    p_value: float
    may_stop: bool
    found: int
    read: int
    unread: int
    most_remaining: int


def stopping_test(
    labels: ArrayLike,
    pool_size: int,
    recall_target: float = DEFAULT_RECALL,
    confidence: float = DEFAULT_CONFIDENCE,
) -> Stopping:
    """Test whether the labels, in reading order, hold the target share of a pool's relevant ones.

    It assumes that the order is no worse than a random one, and that the labels are right.

    >>> stopping_test([1] * 60 + [0] * 300, 1000).may_stop
    False
    >>> stopping_test([1] * 60 + [0] * 700, 1000)
    Stopping(p_value=0.02..., may_stop=True, found=60, read=760, unread=240, most_remaining=3)
    """
    relevant = np.asarray(labels) == 1
    if not (0 < recall_target <= 1 and 0 < confidence < 1):
        raise ValueError("the recall target and the confidence must lie between 0 and 1")
    if (unread := pool_size - len(relevant)) < 0:
        raise ValueError("the pool is smaller than the number of labels")
    found, level = int(relevant.sum()), 1 - confidence
    # The fewest unread relevant articles with which the target would be missed.
    too_many = int(found / recall_target + 1e-9) + 1 - found
    p_value = _p_value(relevant, unread, too_many)
    most = bisect_left(
        range(1, unread + 1), True, key=lambda count: _p_value(relevant, unread, count) < level
    )
    return Stopping(p_value, p_value < level, found, len(relevant), unread, most)


def _p_value(relevant: NDArray[np.bool_], unread: int, remaining: int) -> float:
    """Return how likely the latest finds were to be so few, if this many are still unread."""
    # scipy.stats is slow to load.
    from scipy.stats import hypergeom  # noqa: PLC0415

    if remaining > unread:
        return 0.0
    # A stretch runs from just after a find to the present. Of equal finds, the longest says most.
    starts = np.append(0, np.flatnonzero(relevant) + 1)[::-1]
    finds = np.unique(np.geomspace(1, len(starts), _MAX_STRETCHES).round().astype(int)) - 1
    lengths = len(relevant) - starts[finds]
    chances = hypergeom.cdf(finds, lengths + unread, finds + remaining, lengths)
    # People look after every article and the best stretch counts, which alone would stop too soon
    # in up to half of random orders. This factor brings that within the confidence, by simulation.
    return min(float(chances.min()) * (remaining + 2), 1.0)
