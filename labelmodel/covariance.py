"""The default method: rates for each class from shrunk covariance triplets."""

import numpy as np

from labelmodel.dependence import Dependence
from labelmodel.moments import Moments
from labelmodel.prevalence import ceiling, for_rates, from_majorities, is_one_class, settle
from labelmodel.skewness import from_triples
from labelmodel.sums import Sums
from labelmodel.triplets import PriorLoadings, TripletFit
from labelmodel.votes import Floats
from labelmodel.weights import Basis, Priors, Weights, logit

_MIN_ROWS = 20
# An LF's rates replace half of its prior weight once it has seen this many of the rarer class.
_HALF_TRUST_ROWS = 5
# No vote is trusted beyond these odds, or its prior odds if they are greater.
_TRUSTED_ODDS = 100.0


def covariance_weights(sums: Sums, priors: Priors) -> Weights:
    """Estimate weights from running sums, with no labels. The manual gives the method."""
    moments = Moments(sums)
    dependence = Dependence(moments, priors.families)
    majorities = from_majorities(sums, priors.prevalence, dependence.suspect_share)
    prior, basis = PriorLoadings(moments, priors), Basis.TOO_FEW
    estimate, doubt = majorities, 1.0
    if sums.count >= _MIN_ROWS and dependence.has_triplet:
        fit = TripletFit(moments, dependence.usable, start=prior.at(majorities.prevalence))
        separation = moments.separation(fit.free)
        triples = from_triples(sums, separation, dependence.usable, fit.unexplained)
        basis = Basis.ONE_CLASS
        if fit.no_agreement:
            basis, estimate = Basis.NO_AGREEMENT, majorities.without_stray_votes()
        elif not is_one_class(majorities, triples, priors.prevalence):
            basis, estimate, doubt = Basis.ESTIMATED, majorities.corrected_by(triples), fit.doubt
    prevalence, overruled = settle(estimate, priors.prevalence)
    highest = ceiling(sums, priors, prevalence if basis is Basis.ESTIMATED else None)
    if capped := prevalence > highest:
        prevalence, overruled = highest, highest != priors.prevalence
    in_stream = for_rates(estimate, prevalence, doubt)
    loadings = prior.at(in_stream)
    if basis is Basis.ESTIMATED:
        loadings = fit.shrunk_toward(loadings)

    relevant, irrelevant = _rates(moments, loadings, in_stream)
    looked = sums.looked.astype(np.float64)
    full_votes = priors.full_votes(prevalence)
    cast, silent = _evidence(moments, relevant, irrelevant, looked, full_votes)
    trust = looked / (looked + _HALF_TRUST_ROWS / min(prevalence, 1 - prevalence))
    share = dependence.shares(loadings)
    for_, against = share * (full_votes + trust * (cast - full_votes))
    right = in_stream * relevant[0] + (1 - in_stream) * irrelevant[1]
    accuracy = right / np.where(moments.coverage, moments.coverage, np.nan)
    return Weights(
        logit(prevalence),
        for_,
        against,
        share * trust * silent,
        accuracy,
        prevalence,
        basis,
        overruled,
        ceiling=highest,
        capped=capped,
        unvoted=not looked.any(),
    )


def _rates(moments: Moments, loadings: Floats, prevalence: float) -> tuple[Floats, Floats]:
    """Return how often each LF votes for, against and not at all, in each of the classes."""
    mean = moments.mean
    own_class = moments.own_class(prevalence)
    widest = np.minimum(mean / own_class, (1.0 - mean) / (1.0 - own_class))
    gap = loadings * moments.deviation / (prevalence * (1 - prevalence)) ** 0.5
    rates = np.zeros((2, 3, moments.lf_count))
    shifts = np.array([[1 - prevalence], [-prevalence]]) * (moments.sign * np.minimum(gap, widest))
    rates.reshape(2, -1)[:, moments.column] = mean + shifts
    rates[:, 2] = 1.0 - rates[:, 0] - rates[:, 1]
    relevant, irrelevant = np.maximum(rates, 0.0)
    return relevant, irrelevant


def _evidence(
    moments: Moments, relevant: Floats, irrelevant: Floats, looked: Floats, full_votes: Floats
) -> tuple[Floats, Floats]:
    """Return the log-odds of each LF's full votes, for and against, and of its silence."""
    # One made-up vote of each kind, shared between the classes as the prior would have it.
    prior_odds = np.exp(np.concatenate((full_votes, 0.0 * full_votes[:1])))
    made_up = 1.0 / ((looked + 1.0) * (prior_odds + 1.0))
    blur = (relevant + irrelevant) / np.maximum(prior_odds + 1.0 / prior_odds, _TRUSTED_ODDS)
    ratios = np.log((relevant + blur + made_up * prior_odds) / (irrelevant + blur + made_up))
    strength = moments.by_column(moments.strength)
    used = strength > 0.0
    # A kind of vote that an LF has never cast has its prior weight.
    cast = np.where(used, ratios[:2], full_votes)
    # A vote for never counts less than silence, nor silence less than a vote against.
    # As one nested call, this takes mypy a minute.
    at_most = np.minimum(ratios[2], cast[0])
    silent = np.maximum(at_most, cast[1])
    return silent + (cast - silent) / (strength + ~used), silent
