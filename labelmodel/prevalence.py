"""Estimates the share of relevant rows, and checks a given one against the stream.

Estimates are log-odds with a variance, so that they can be weighed against each other.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelmodel.sums import Sums
from labelmodel.votes import GRID
from labelmodel.weights import Priors, logit

# Rows' worth of belief in the given prevalence, so that the first few articles cannot overrule it.
_PRIOR_ROWS = 3
# Majorities miss the true share by about this variance, however many rows there are.
_MAJORITY_VARIANCE = 0.35
# The variance of majorities where LFs are few, where a stray vote or its copies can make a
# majority, or where most votes are contradicted.
_THIN_VARIANCE = 2.0
# The share of pairs of LFs that, if they look like copies, make majorities unreliable.
_MANY_COPIES = 0.1
# A given prevalence gives way between these distances from the estimate, in standard errors.
_DOUBTED, _OVERRULED = 2.5, 3.5
_TOLERANCE_VARIANCE = 0.2**2
_PRECISE_VARIANCE = 0.5
_MAX_LOG_ODDS = 9.0
_ONE_CLASS_SHARE = 0.12
_CONFIRMED_LOG_ODDS = 1.2
# Votes bear a class out if they mark at least this share of it.
_MARKED_SHARE = 0.5


class Estimate(NamedTuple):
    """A prevalence as log-odds."""

    log_odds: float
    variance: float

    @property
    def prevalence(self) -> float:
        """The estimate as a share."""
        return 1 / (1 + math.exp(-min(max(self.log_odds, -_MAX_LOG_ODDS), _MAX_LOG_ODDS)))

    def without_stray_votes(self) -> Estimate:
        """Return a more extreme estimate, for LFs that agree only by chance.

        Most majorities for the smaller class are then accidents.
        """
        return Estimate(2 * self.log_odds, 2 * self.variance)

    def corrected_by(self, other: Estimate | None) -> Estimate:
        """Weigh two estimates by precision. This one gives way further, the more they differ."""
        if other is None:
            return self
        gap = other.log_odds - self.log_odds
        variance = self.variance + gap**2 / (1 + (other.variance / _PRECISE_VARIANCE) ** 2)
        share = variance / (variance + other.variance)
        return Estimate(self.log_odds + share * gap, share * other.variance)


def from_majorities(sums: Sums, given: float | None, suspect_share: float = 0.0) -> Estimate:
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
    totals = sums.vote_totals
    voters = max(int(np.count_nonzero(totals[0] + totals[1])), 1)
    votes_in_a_majority = float(totals[0 if ayes else 1].sum()) / (GRID * max(ayes or noes, 1))
    copied = min(suspect_share / _MANY_COPIES, 1)
    cast, _, in_conflict, _ = sums.lf_tallies.sum(axis=1).tolist()
    contested = in_conflict / max(cast, 1)
    stray = min(max(2 - votes_in_a_majority, 0), 1)
    variance = _MAJORITY_VARIANCE + _THIN_VARIANCE * (
        1 / voters + max(stray, copied, contested**2 / 2)
    )
    return Estimate(logit(share), variance + 1 / (1 + relevant * (1 - share)))


def for_rates(estimate: Estimate, settled: float, doubt: float) -> float:
    """Return the prevalence at which to work out the LFs' rates.

    Too small a class could not hold the votes cast for it, which would rob its best LFs of their
    weight. So rates move toward a less extreme estimate, by a `doubt` from 0 to 1, even while a
    given prevalence stands as the base rate.
    """
    log_odds = logit(settled)
    bounded = sorted((0.0, estimate.log_odds, log_odds))[1]
    if bounded == log_odds:
        return settled
    return Estimate(log_odds + doubt * (bounded - log_odds), 0.0).prevalence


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


def ceiling(sums: Sums, priors: Priors, estimated: float | None) -> float:
    """Return the highest prevalence that the votes could bear out.

    In a search's hits, agreement between the topic's words reveals which rows are on the topic, and
    not which are relevant. Only decisive votes can raise a given prevalence there, or an
    `estimated` one whose irrelevant rows get votes against.
    """
    if not priors.searched or priors.prevalence is None:
        return 1.0
    decisive, none = priors.decisive, np.zeros(sums.lf_count, bool)
    if estimated and _share_marked(sums, none, ~none) > _MARKED_SHARE * (1 - estimated):
        return 1.0
    return min(max(priors.prevalence, _share_marked(sums, decisive, none) / _MARKED_SHARE), 1.0)


def _share_marked(sums: Sums, for_: NDArray[np.bool_], against: NDArray[np.bool_]) -> float:
    """Return a lower bound, after Chung and Erdős, on the share of rows with one of these votes."""
    columns = np.flatnonzero(np.append(for_, against))
    votes = float(sums.vote_totals.ravel()[columns].sum())
    return votes**2 / max(float(sums.pairs[np.ix_(columns, columns)].sum()) * sums.count, 1)
