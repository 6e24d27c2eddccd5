"""Chooses an estimator by name."""

from labelmodel.covariance import covariance_weights
from labelmodel.gold import Gold, sharpened
from labelmodel.paper import majority_weights, paper_weights, recalibration
from labelmodel.sums import Sums
from labelmodel.weights import Method, Priors, Weights


def estimate(
    sums: Sums, priors: Priors, method: Method = "covariance", gold: Gold | None = None
) -> Weights:
    """Return a method's weights. The cost does not depend on how many rows the sums hold."""
    if method == "majority":
        return majority_weights(sums, priors)
    if method == "paper":
        weights = paper_weights(sums, priors)
        return weights.corrected(*recalibration(weights, gold)) if gold and gold.counts else weights
    weights = covariance_weights(sums, priors)
    return sharpened(weights, sums, gold) if gold and gold.counts else weights
