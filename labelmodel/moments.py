"""Means and correlations of the vote columns, read from the running sums."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelmodel.sums import Sums
from labelmodel.votes import GRID, Floats

_TINY = 1e-9


def outer(values: Floats) -> Floats:
    """Return the products of every two values. On small arrays this is the quickest way."""
    products: Floats = values[:, None].dot(values[None])
    return products


class _Layout(NamedTuple):
    column: NDArray[np.intp]
    lf: NDArray[np.intp]
    sign: Floats
    membership: Floats
    cells: NDArray[np.intp]


@lru_cache(maxsize=8)
def _layout(used: bytes) -> _Layout:
    """Index the columns that are in use. Which they are seldom changes."""
    lf_count = len(used) // 2
    column = np.frombuffer(used, bool).nonzero()[0]
    lf = column % max(lf_count, 1)
    looked = 2 * lf_count + lf
    blocks = (column, column), (column, looked), (looked, looked)
    cells = np.array([3 * lf_count * down[:, None] + across for down, across in blocks])
    return _Layout(column, lf, np.where(column < lf_count, 1.0, -1.0), np.eye(lf_count)[lf], cells)


class Moments:
    """Arrays with an entry for each `for` or `against` column that has ever been used.

    A column is divided by the typical `strength` of its votes, so that an LF that always says
    0.8 looks like one that always says 1. Correlations are taken over the `rows` at which both
    LFs looked, and signed so that agreement is positive.
    """

    def __init__(self, sums: Sums) -> None:
        self.lf_count = sums.lf_count
        layout = _layout(sums.vote_totals.astype(bool).tobytes())
        self.column, self.lf, self.sign, self.membership, cells = layout
        pairs = sums.pairs.take(cells).astype(np.float64)
        self.rows: Floats = np.maximum(pairs[2], 1.0)
        covariance, mean_where_other_looked = pairs[0] / self.rows, pairs[1] / self.rows
        own_mean = mean_where_other_looked.diagonal()
        steps = covariance.diagonal() / own_mean
        covariance -= mean_where_other_looked * mean_where_other_looked.T
        deviation = np.sqrt(np.maximum(covariance.diagonal(), _TINY))
        scale = self.sign / deviation

        self.strength: Floats = steps * (1 / GRID)
        self.mean: Floats = np.minimum(own_mean / steps, 1 - _TINY)
        self.deviation: Floats = deviation / steps
        # Where LFs looked at different rows, the ratio can stray past 1.
        self.correlation: Floats = np.minimum(covariance * outer(scale), 1.0)
        self.vote_deviation: Floats = deviation * (1 / GRID)
        self.coverage = self.by_lf(self.mean)

    def own_class(self, prevalence: float) -> Floats:
        """Return the size of the class that each column votes for."""
        return 0.5 + self.sign * (prevalence - 0.5)

    def by_lf(self, values: Floats) -> Floats:
        """Add up the values of each LF's columns."""
        totals: Floats = values.dot(self.membership)
        return totals

    def by_column(self, values: Floats) -> Floats:
        """Return a `for` row and an `against` row, with 0 where an LF never votes that way."""
        result = np.zeros(2 * self.lf_count)
        result[self.column] = values
        return result.reshape(2, self.lf_count)

    def separation(self, loadings: Floats) -> Floats:
        """Return each LF's covariance with the standardised class, given its columns' loadings."""
        return self.by_lf(loadings * self.vote_deviation)
