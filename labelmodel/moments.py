"""Means and correlations of the vote columns, read from the running sums."""

import numpy as np

from labelmodel.sums import Sums
from labelmodel.votes import GRID, Floats

_TINY = 1e-9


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
        self.sign = np.where(column < lf_count, 1.0, -1.0)

        both = np.concatenate((column, 2 * lf_count + self.lf))
        pairs, size = sums.pairs.take(both, 0).take(both, 1).astype(np.float64), len(column)
        self.rows: Floats = np.maximum(pairs[size:, size:], 1.0)
        mean_where_other_looked = pairs[:size, size:] / self.rows
        covariance = pairs[:size, :size] / self.rows
        steps = covariance.diagonal() / mean_where_other_looked.diagonal()
        covariance -= mean_where_other_looked * mean_where_other_looked.T
        deviation = np.sqrt(np.maximum(covariance.diagonal(), _TINY))
        scale = self.sign / deviation

        self.strength: Floats = steps / GRID
        self.mean: Floats = np.minimum(mean_where_other_looked.diagonal() / steps, 1 - _TINY)
        self.deviation: Floats = deviation / steps
        # Where LFs looked at different rows, the ratio can stray past 1.
        self.correlation: Floats = np.minimum(covariance * scale * scale[:, None], 1.0)
        self.coverage = self.by_lf(self.mean)

    def by_lf(self, values: Floats) -> Floats:
        """Add up the values of each LF's columns."""
        return np.asarray(np.bincount(self.lf, values, self.lf_count), np.float64)

    def by_column(self, values: Floats) -> Floats:
        """Return a `for` row and an `against` row, with 0 where an LF never votes that way."""
        result = np.zeros(2 * self.lf_count)
        result[self.column] = values
        return result.reshape(2, self.lf_count)

    def separation(self, loadings: Floats) -> Floats:
        """Return each LF's covariance with the standardised class, given its columns' loadings."""
        return self.by_lf(loadings * self.deviation * self.strength)
