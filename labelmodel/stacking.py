"""Weighs learned LFs beside the others.

A learned LF agrees with the rules or labels that taught it, so agreement says nothing of its
accuracy. It is weighed by its votes on rows that it was not trained on.
"""

import numpy as np
from numpy.typing import NDArray

from labelmodel.gold import regress
from labelmodel.votes import Floats
from labelmodel.weights import logit, sigmoid

# Prior deviations. The intercept is left free, so that labels of one class teach no slope.
_INTERCEPT_SPREAD, _SCALE_SPREAD, _WEIGHT_SPREAD = 5.0, 0.25, 1.5
# A few labels often suggest the wrong direction, so a coefficient keeps this share of its prior.
_MIN_SHARE = 0.1
# Labels earn half of their full trust at this many of the rarer class.
_HALF_TRUST_LABELS = 10
# How far labels can move the prevalence, in log-odds. People choose what to label, often by
# its class, and that would carry an intercept anywhere.
_MAX_PREVALENCE_SHIFT = 1.5
_BISECTIONS, _WIDEST_SHIFT = 24, 50.0

Labels = NDArray[np.int8]


def label_trust(labels: Labels) -> float:
    """Return from 0 to 1 how much these labels can teach, which depends on the rarer class."""
    ayes, noes = np.count_nonzero(labels) + 0.5, np.count_nonzero(labels == 0) + 0.5
    rarer = ayes * noes / (ayes + noes)
    return float(rarer / (rarer + _HALF_TRUST_LABELS))


def slope_toward(scores: Floats, probabilities: Floats) -> float:
    """Return the log-odds that one unit of a score adds to these probabilities, at least 0."""
    features = np.column_stack((np.full(len(scores), _INTERCEPT_SPREAD), scores))
    ones = np.ones(len(scores), np.int64)
    return max(float(regress(features, 0.0 * scores, probabilities, ones)[1]), 0.0)


def shift_to_share(log_odds: Floats, share: float) -> float:
    """Return what to add to log-odds so that their probabilities have this mean.

    >>> round(shift_to_share(np.array([1.0, 3.0]), 0.5), 3)
    -2.0
    """
    shift, step = 0.0, _WIDEST_SHIFT
    for _ in range(_BISECTIONS):
        step /= 2
        shift += step if sigmoid(log_odds + shift).mean() < share else -step
    return shift


def stack(
    labelled: Floats, labels: Labels, sample: Floats, priors: Floats, share: float, rows: int
) -> tuple[Floats, float]:
    """Return a coefficient for each column, and an intercept.

    The first column holds log-odds, whose prior coefficient is 1, and the others signed votes.
    `sample` stands for all `rows`, of which this `share` was thought relevant before any label.
    """
    coefficients = priors
    if len(labels):
        spreads = np.array([_SCALE_SPREAD] + [_WEIGHT_SPREAD] * (len(priors) - 1))
        features = np.column_stack((np.full(len(labels), _INTERCEPT_SPREAD), labelled * spreads))
        fitted = regress(features, labelled @ priors, labels, np.ones(len(labels), np.int64))
        coefficients = np.maximum(priors + fitted[1:] * spreads, _MIN_SHARE * priors)
        free = sigmoid(sample @ coefficients + fitted[0] * _INTERCEPT_SPREAD).mean()
        reach = _MAX_PREVALENCE_SHIFT * label_trust(labels)
        moved = np.clip(logit(free) - logit(share), -reach, reach)
        known = labels.sum() / rows, 1 - np.count_nonzero(labels == 0) / rows
        share = float(np.clip(sigmoid(logit(share) + moved), *known))
    return coefficients, shift_to_share(sample @ coefficients, share)
