"""Which predictions are worth a person's time, after Leaman et al."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from labelmodel.votes import Floats
from labelmodel.weights import sigmoid

# With 33 runs, the quartiles are exactly the 9th and the 25th.
_RUNS = 33
_QUARTILES = [8, 24]
_SEED = 20220729


class Uncertainty(NamedTuple):
    """For each row: the `distance` of its probability from the threshold; the `spread`
    (inter-quartile range) of its probability when half of the LFs are masked; and a `priority`
    from 0 to 1 that is highest where the distance is small and the spread is large.
    """

    distance: Floats
    spread: Floats
    priority: Floats


def uncertainty(bias: float, contributions: Floats, threshold: float) -> Uncertainty:
    """Measure uncertainty from each LF's contribution to each row. The masks are always the same.

    >>> uncertainty(0.0, np.array([[3.0, -3.0], [3.0, 3.0]]), 0.5).priority.round(2).tolist()
    [0.95, 0.0]
    """
    probability = sigmoid(bias + contributions.sum(axis=1))
    masked = contributions @ _masks(contributions.shape[1])
    masked.sort(axis=1)
    lower, upper = sigmoid(bias + masked[:, _QUARTILES]).T
    distance, spread = np.abs(probability - threshold), upper - lower
    closeness = 1 - distance / np.where(probability < threshold, threshold, 1 - threshold)
    return Uncertainty(distance, spread, closeness * (1 + spread) / 2)


@lru_cache(maxsize=64)
def _masks(lf_count: int) -> Floats:
    """Return a column for each run, with 1 for the half of the LFs that it keeps."""
    ranks = np.random.RandomState(_SEED).rand(lf_count, _RUNS).argsort(axis=0)
    return (ranks < (lf_count + 1) // 2).astype(np.float64)
