"""The prevalence from triples of LFs: the smaller a class is, the more it skews their votes."""

import math
from functools import lru_cache

import numpy as np

from labelmodel.dependence import Pairs
from labelmodel.moments import outer
from labelmodel.prevalence import Estimate
from labelmodel.sums import Sums
from labelmodel.votes import GRID, Floats

# The variance of the log-odds that is added when dependence is as large as what the class explains.
_DEPENDENCE_VARIANCE = 2.0
# Three LFs form one triple, which has no other to disagree with.
_LFS_TO_CHECK_TRIPLES, _UNCHECKED_VARIANCE = 4, 0.3
# In fewer rows, dependence between LFs hides within sampling noise.
_ROWS_TO_SEE_MISFIT = 200
_ROUNDING = 1e-6
_DIRECTIONS = np.array([1.0, -1.0])


def from_triples(
    sums: Sums, separation: Floats, usable: Pairs, unexplained: float
) -> Estimate | None:
    """Estimate the prevalence from third moments, given each LF's separation of the classes.

    For LFs that are independent given the class, a triple's central moment is the product of their
    separations and the skewness of the class. Each LF's triples give an estimate of that skewness,
    and their disagreement shows how far the LFs are from independent.
    """
    rows = sums.count
    if not sums.fully_tallied:
        return None
    mean = (_DIRECTIONS / (GRID * rows)).dot(sums.vote_totals)
    covariance = sums.signed_pairs / float(GRID**2 * rows) - outer(mean)
    variance = np.maximum(covariance.diagonal(), 0.0)
    everyone_else = _everyone_else(len(mean))
    covariance *= everyone_else
    separation = separation * sums.looked
    pairs = usable.astype(np.float64)
    shared = float(np.vdot(covariance, pairs))
    implied = float(separation.dot(pairs).dot(separation))
    if shared <= 0 or implied <= 0:
        return None
    # The votes alone set the scale: a prior must not invent classes that are not there.
    values = np.array([mean, separation * (shared / implied) ** 0.5, variance])
    others = values.dot(everyone_else)
    # Each value times the sum over all pairs of the other LFs' values.
    products = values * (others * others - (values * values).dot(everyone_else)) * 0.5
    of_means, expected, noise = products
    _, total, total_noise = products.sum(axis=1).tolist()
    if total <= _ROUNDING * shared**1.5:
        return None
    with_others = covariance.sum(axis=1)
    all_pairs = float(with_others.sum())
    central = (
        sums.lf_tallies[3] / float(GRID**3 * rows)
        - mean * (all_pairs / 2 - with_others)
        - (with_others * others[0] - covariance.dot(mean))
        - of_means
    )
    skewness = float(central.sum()) / total

    used = expected > total * _ROUNDING
    beyond_chance = (central - skewness * expected) ** 2 - noise / rows
    per_expected = used / np.maximum(expected, total * _ROUNDING)
    disagreement = max(float(beyond_chance.dot(per_expected)) / total, 0.0)
    _, explained, pair_noise = np.vecdot(values, others).tolist()
    # The relative variance of `shared`, which enters the skewness to the power 1.5.
    scale_noise = 2 * 1.5**2 * pair_noise / (rows * shared**2)
    sampling = 3 * max(total_noise, 0.0) / (rows * total**2) + scale_noise * skewness**2
    error = math.sqrt(disagreement + sampling)
    reach = math.asinh((abs(skewness) + error) / 2) - math.asinh((abs(skewness) - error) / 2)
    # Triples that hold two copies cannot be taken out of the tallies, so they count as doubt.
    from_copies = (all_pairs - explained) / shared
    doubt = (
        _DEPENDENCE_VARIANCE * (unexplained + from_copies**2)
        + scale_noise
        + _ROWS_TO_SEE_MISFIT / rows
    )
    if np.count_nonzero(used) < _LFS_TO_CHECK_TRIPLES:
        doubt += _UNCHECKED_VARIANCE
    # The skewness of a class is -2 sinh(log_odds / 2).
    return Estimate(-2 * math.asinh(skewness / 2), reach**2 + doubt)


@lru_cache(maxsize=8)
def _everyone_else(lf_count: int) -> Floats:
    return 1 - np.eye(lf_count)
