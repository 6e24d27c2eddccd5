"""Estimates the share of relevant rows, and checks a given one against the stream.

Estimates are log-odds with a variance, so that they can be weighed against each other.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from labelmodel.dependence import Pairs
from labelmodel.moments import outer
from labelmodel.sums import Sums
from labelmodel.votes import GRID, Floats
from labelmodel.weights import logit

# Rows' worth of belief in the given prevalence, so that the first few articles cannot overrule it.
_PRIOR_ROWS = 3
# Majorities miss the true share by about this variance, however many rows there are.
_MAJORITY_VARIANCE = 1.0
# Where all votes go one way, a single stray vote makes a majority.
_STRAY_VARIANCE = 2.0
# A given prevalence gives way between these distances from the estimate, in standard errors.
_DOUBTED, _OVERRULED = 2.5, 3.5
_TOLERANCE_VARIANCE = 0.2**2
_PRECISE_VARIANCE = 0.5
_DEPENDENCE_VARIANCE = 2.0
_MAX_LOG_ODDS = 9.0
# Three LFs form one triple, which has no other to disagree with.
_LFS_TO_CHECK_TRIPLES, _UNCHECKED_VARIANCE = 4, 0.3
# In fewer rows, dependence between LFs hides within sampling noise.
_ROWS_TO_SEE_MISFIT = 200
_ONE_CLASS_SHARE = 0.12
_CONFIRMED_LOG_ODDS = 1.2
_ROUNDING = 1e-6
_DIRECTIONS = np.array([1.0, -1.0])


class Estimate(NamedTuple):
    """A prevalence as log-odds."""

    log_odds: float
    variance: float

    @property
    def prevalence(self) -> float:
        """The estimate as a share."""
        return 1 / (1 + math.exp(-min(max(self.log_odds, -_MAX_LOG_ODDS), _MAX_LOG_ODDS)))

    def corrected_by(self, other: "Estimate | None") -> "Estimate":
        """Weigh two estimates by precision. This one gives way further, the more they differ."""
        if other is None:
            return self
        gap = other.log_odds - self.log_odds
        variance = self.variance + gap**2 / (1 + (other.variance / _PRECISE_VARIANCE) ** 2)
        share = variance / (variance + other.variance)
        return Estimate(self.log_odds + share * gap, share * other.variance)


def from_majorities(sums: Sums, given: float | None) -> Estimate:
    """A rough estimate that always exists: the share of rows whose votes add up to relevant."""
    rows, (tallied, *decided) = sums.count, sums.majorities
    ayes, noes = map(float, decided)
    if tallied < rows:
        # Rows from before a change of LFs are split as all votes are.
        votes = sums.vote_totals.sum(axis=1) / (GRID * rows)
        ayes, noes = (decided + (rows - tallied) * votes / max(votes.sum(), 1)).tolist()
    rows = max(rows, tallied)
    # Undecided rows are split evenly where the decided ones are. Where votes go one way, they
    # are taken as irrelevant: rules are mostly written to pick out the rarer, relevant class.
    undecided_share = 2 * ayes * noes / (ayes + noes) ** 2 if ayes else (given or 0.5)
    relevant = ayes + (rows - ayes - noes) * undecided_share + _PRIOR_ROWS * (given or 0.5)
    share = relevant / (rows + _PRIOR_ROWS)
    variance = _MAJORITY_VARIANCE
    if not (ayes and noes):
        votes_in_a_majority = sums.vote_totals.sum() / (GRID * max(ayes + noes, 1))
        variance += _STRAY_VARIANCE * min(max(2 - votes_in_a_majority, 0), 1)
    return Estimate(logit(share), variance + 1 / (1 + relevant * (1 - share)))


def from_triples(
    sums: Sums, separation: Floats, usable: Pairs, unexplained: float
) -> Estimate | None:
    """Estimate from third moments, given how far each LF's signed vote moves with the class.

    For LFs that are independent given the class, a triple's central moment is the product of
    their separations and the skewness of the class. Each LF's triples give an estimate of that
    skewness, and their disagreement shows how far the LFs are from independent.
    """
    rows = sums.count
    if sums.majorities[0] != rows:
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
    disagreement = max(
        float(beyond_chance.dot(used / np.maximum(expected, total * _ROUNDING))) / total, 0.0
    )
    _, explained, pair_noise = np.vecdot(values, others).tolist()
    scale_noise = 4.5 * pair_noise / (rows * shared**2)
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


def for_rates(estimate: Estimate, settled: float, doubt: float) -> float:
    """Return the prevalence at which to work out the LFs' rates.

    Too small a class could not hold the votes cast for it, which would rob its best LFs of their
    weight. So rates move toward a less extreme estimate, by a `doubt` from 0 to 1, even while a
    given prevalence stands as the base rate.
    """
    log_odds = logit(settled)
    bounded = sorted((0.0, estimate.log_odds, log_odds))[1]
    return (
        settled
        if bounded == log_odds
        else Estimate(log_odds + doubt * (bounded - log_odds), 0).prevalence
    )


def is_one_class(majorities: Estimate, triples: Estimate | None, given: float | None) -> bool:
    """Whether one class has nearly every majority, and nothing bears out that there is another."""
    lopsided = abs(majorities.log_odds) > -logit(_ONE_CLASS_SHARE)
    identified = triples is not None and triples.variance < _PRECISE_VARIANCE
    # The rarer class that the user expects has most of its share of majorities, or more.
    expected = math.copysign(1, majorities.log_odds) * logit(given or 0.5)
    confirmed = expected > max(abs(majorities.log_odds) - _CONFIRMED_LOG_ODDS, 0)
    return lopsided and not identified and not confirmed


def settle(estimate: Estimate, given: float | None) -> tuple[float, bool]:
    """Return the prevalence to use, and whether the given one was overruled."""
    if given is None:
        return estimate.prevalence, False
    gap = estimate.log_odds - logit(given)
    distance = abs(gap) / (estimate.variance + _TOLERANCE_VARIANCE) ** 0.5
    if distance <= _DOUBTED:
        return given, False
    # Giving way by degrees keeps a stream near the limit from flipping its predictions.
    share = min((distance - _DOUBTED) / (_OVERRULED - _DOUBTED), 1.0)
    return Estimate(logit(given) + share * gap, 0.0).prevalence, True
