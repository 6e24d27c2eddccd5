"""Weighs learned LFs beside the others.

A learned LF agrees with the rules or labels that taught it, so agreement says nothing of its
accuracy. It is weighed by its votes on rows that it was not trained on.
"""

import numpy as np
from numpy.typing import NDArray

from labelmodel.gold import regress
from labelmodel.votes import Floats

# Prior deviations. The intercept is left free, so that labels of one class teach no slope.
_INTERCEPT_SPREAD, _SCALE_SPREAD, _WEIGHT_SPREAD = 5.0, 0.25, 1.5
# A few labels often suggest the wrong direction, so a coefficient keeps this share of its prior.
_MIN_SHARE = 0.1
# Labels earn half of their full trust at this many of the rarer class.
_HALF_TRUST_LABELS = 10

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


def stack(labelled: Floats, labels: Labels, priors: Floats, temper: float) -> Floats:
    """Return a coefficient for each column. `temper` scales the deviations about the `priors`.

    The first column holds log-odds, and the others signed votes. Calibration sets the intercept.
    """
    if not len(labels):
        return priors
    spreads = temper * np.array([_SCALE_SPREAD] + [_WEIGHT_SPREAD] * (len(priors) - 1))
    features = np.column_stack((np.full(len(labels), _INTERCEPT_SPREAD), labelled * spreads))
    fitted = regress(features, labelled @ priors, labels, np.ones(len(labels), np.int64))
    coefficients: Floats = np.maximum(priors + fitted[1:] * spreads, _MIN_SHARE * priors)
    return coefficients
