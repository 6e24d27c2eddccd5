"""The papers' own methods: the triplet formula of Leaman et al., and a majority vote."""

import numpy as np

from labelmodel.gold import Gold
from labelmodel.prevalence import from_majorities
from labelmodel.sums import Sums
from labelmodel.votes import GRID, Floats
from labelmodel.weights import Basis, Priors, Weights

_WILSON_Z = 1.959964
# The formula can exceed 1, and at 1 the weight is infinite.
_MAX_ACCURACY = 0.999
# Sends a tie to "irrelevant" under a threshold that 0.5 would meet.
_TIE_BREAK = -1e-9
_MIN_SCORE_DEVIATION = 0.1


def paper_weights(sums: Sums, priors: Priors) -> Weights:
    """Return weights by Leaman et al.'s triplet formula.

    A missing vote abstains, and silence is no evidence.
    """
    prevalence = priors.prevalence or from_majorities(sums, None).prevalence
    # The bias LF, last, casts the prevalence as its vote on every row.
    bias_vote, rows, m = 2 * prevalence - 1, max(sums.count, 1), sums.lf_count
    ayes, noes = sums.vote_totals
    agreement = np.zeros((m + 1, m + 1))
    agreement[:m, :m] = sums.signed_pairs / (GRID**2 * rows)
    agreement[m, :m] = agreement[:m, m] = bias_vote * (ayes - noes) / (GRID * rows)
    np.fill_diagonal(agreement, 0)
    # A Wilson interval around the rate (1 + agreement) / 2 leaves out 0.5 exactly when this holds.
    agreement[np.abs(agreement) <= _WILSON_Z / rows**0.5] = 0
    accuracy = np.minimum(0.5 + 0.5 * _mean_triplet_roots(agreement), _MAX_ACCURACY)
    weight = np.log(accuracy / (1 - accuracy))
    basis = Basis.ESTIMATED if weight.any() else Basis.NO_TRIPLET
    bias = float(weight[m] * bias_vote)
    return Weights(bias, weight[:m], -weight[:m], np.zeros(m), accuracy[:m], prevalence, basis)


def recalibration(weights: Weights, gold: Gold) -> tuple[float, float]:
    """Return a scale and a shift for the log-odds, from their means and deviations in each class.

    The paper gives no formula. Here 0.5 lies as many deviations from one class's mean as from
    the other's, and the slope is that of two normal curves. The ranking stays as it is.
    """
    codes, labels, counts = gold.arrays()
    if min(counts[labels == 0].sum(), counts[labels == 1].sum()) < 2:
        return 1.0, 0.0
    scores = weights.log_odds(codes)
    means, deviations = [], []
    for members in (labels == 0, labels == 1):
        means.append(np.average(scores[members], weights=counts[members]))
        variance = np.average((scores[members] - means[-1]) ** 2, weights=counts[members])
        deviations.append(max(variance**0.5, _MIN_SCORE_DEVIATION))
    if means[1] <= means[0]:
        return 1.0, 0.0
    middle = (means[0] * deviations[1] + means[1] * deviations[0]) / sum(deviations)
    slope = (means[1] - means[0]) / np.mean(np.square(deviations))
    return float(slope), float(-slope * middle)


def majority_weights(sums: Sums, priors: Priors) -> Weights:
    """Count every vote the same: the log-odds are the votes for less the votes against."""
    ones = np.ones(sums.lf_count)
    prevalence = from_majorities(sums, priors.prevalence).prevalence
    return Weights(_TIE_BREAK, ones, -ones, 0 * ones, np.nan * ones, prevalence, Basis.EQUAL)


def _mean_triplet_roots(agreement: Floats) -> Floats:
    """For each i, average sqrt(a_ij * a_ik / a_jk) over the triplets where it is real."""
    sign, root = np.sign(agreement), np.sqrt(np.abs(agreement))
    kept = np.abs(sign)
    inverse = kept / np.where(kept, root, 1)

    def over_triplets(outer: Floats, inner: Floats) -> Floats:
        # The signed term cancels the triplets whose ratio is negative, and doubles the others.
        signed = np.vecdot((outer * sign) @ (inner * sign), outer * sign)
        total: Floats = np.vecdot(outer @ inner, outer) + signed
        return total

    count = over_triplets(kept, kept)
    return np.where(count > 0, over_triplets(root, inverse) / np.maximum(count, 1), 0)
