"""Means and correlations of the vote columns, read from the running sums."""

from functools import lru_cache

import numpy as np

from labelmodel.sums import Sums
from labelmodel.votes import GRID, Floats

_TINY = 1e-9


def outer(values: Floats) -> Floats:
    """Return the products of every two values. On small arrays this is the quickest way."""
    products: Floats = values[:, None].dot(values[None])
    return products


@lru_cache(maxsize=8)
def _identity(size: int) -> Floats:
    return np.eye(size)


class Moments:
    """Arrays with an entry for each `for` or `against` column that has ever been used.

    A column is divided by the typical `strength` of its votes, so that an LF that always says
    0.8 looks like one that always says 1. Correlations are taken over the `rows` at which both
    LFs looked, and signed so that agreement is positive.
    """

    def __init__(self, sums: Sums) -> None:
        self.lf_count = lf_count = sums.lf_count
        totals = sums.vote_totals.ravel()
        self.column = column = totals.nonzero()[0]
        self.lf = column % max(lf_count, 1)
        self.sign = np.sign(lf_count - 0.5 - column)
        self.membership: Floats = _identity(lf_count).take(self.lf, 0)

        both = np.concatenate((column, 2 * lf_count + self.lf))
        pairs, size = sums.pairs.take(both, 0).take(both, 1).astype(np.float64), len(column)
        self.rows: Floats = np.maximum(pairs[size:, size:], 1.0)
        mean_where_other_looked = pairs[:size, size:] / self.rows
        covariance = pairs[:size, :size] / self.rows
        steps = covariance.diagonal() / mean_where_other_looked.diagonal()
        covariance -= mean_where_other_looked * mean_where_other_looked.T
        deviation = np.sqrt(np.maximum(covariance.diagonal(), _TINY))
        scale = self.sign / deviation

        self.strength: Floats = steps * (1 / GRID)
        self.mean: Floats = np.minimum(mean_where_other_looked.diagonal() / steps, 1 - _TINY)
        self.deviation: Floats = deviation / steps
        # Where LFs looked at different rows, the ratio can stray past 1.
        self.correlation: Floats = np.minimum(covariance * outer(scale), 1.0)
        self.vote_deviation: Floats = deviation * (1 / GRID)
        self.coverage = self.by_lf(self.mean)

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
