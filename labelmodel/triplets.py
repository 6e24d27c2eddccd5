"""Shrunk covariance triplets: how strongly each vote column follows the hidden class.

If two columns are independent given the class, their correlation is the product of their
loadings (their correlations with the class), so any triplet gives `a² = r_ab * r_ac / r_bc`.
Fitting all pairs at once weighs every triplet by how much it can be trusted.
"""

import numpy as np

from labelmodel.dependence import Pairs
from labelmodel.moments import Moments
from labelmodel.votes import Floats
from labelmodel.weights import Priors

# How far a loading is expected to lie from its prior, as a share of that prior plus a floor.
_PRIOR_SPREAD, _PRIOR_FLOOR = 0.25, 0.05
# How far all LFs together are expected to be better or worse than their priors, as a share.
_COMMON_SPREAD = 0.5
# Dependence between LFs is systematic, so its errors do not average out over many pairs.
_MISFIT_FACTOR = 2.0
# A pair whose squared residual is this many variances counts half.
_OUTLIER_SCALE = 4.0
_CHANCE_ERRORS = 3.0
# Values of `unexplained`.
_GOOD_FIT, _POOR_FIT = 0.03, 0.1
# Few steps, on purpose. A good fit settles in them, and a poor one, given more, creeps toward
# whichever cluster of dependent LFs is largest.
_FREE_STEPS, _SHRUNK_STEPS = 4, 3
# A full step would swing between too large and too small.
_STEP_SIZE = 0.8
_MAX_LOADING = 0.995


class TripletFit:
    """Loadings that explain the correlations of the `usable` pairs of LFs.

    `free` follows the votes alone. `unexplained` is the correlation that it leaves beyond chance,
    over the correlation that it explains: dependence between LFs, which more rows do not cure.
    `no_agreement`: there are rows enough to show two classes, and the LFs agree only by chance.
    """

    def __init__(self, moments: Moments, usable: Pairs, start: Floats) -> None:
        self._correlation = correlation = moments.correlation
        self._usable = usable.take(moments.lf, 0).take(moments.lf, 1).astype(np.float64)
        rows = self._usable * moments.rows
        weighted, squares = rows * correlation, start * start
        # How the pairs agree, against how they would if the `start` loadings were true.
        observed = float(weighted.dot(start).dot(start))
        expected = float(rows.dot(squares).dot(squares))
        self.no_agreement = observed < _CHANCE_ERRORS * (2 * expected) ** 0.5 < expected / 2
        # At the right overall scale from the outset, few steps are needed.
        free = start * ((max(observed, 0.0) + 1) / (expected + 1)) ** 0.5
        for _ in range(_FREE_STEPS):
            free = _step(free, weighted, rows, start, 1.0)
        self.free = free

        implied = free * free[:, None]
        # Rare columns that fire together make their correlation noisier than 1 / rows.
        skew = free * moments.sign * (1 - 2 * moments.mean) / np.maximum(moments.deviation, 0.01)
        self._sampling = (1 + np.maximum(skew * skew[:, None], 0.0)) / moments.rows
        trust = self._usable / self._sampling
        # Chance alone gives each pair a weighted squared residual of about 1.
        pairs = np.count_nonzero(self._usable)
        residual = float(np.vdot(trust, (correlation - implied) ** 2))
        beyond_chance = max(residual - pairs - 4 * pairs**0.5, 0.0)
        precision = trust.dot(free * free)
        self._free_variance = 1 / (precision + 1)
        self._misfit = beyond_chance / max(float(trust.sum()), 1.0)
        self.unexplained = beyond_chance / max(float(precision.dot(free * free)), 1.0)

    def shrunk_toward(self, prior: Floats) -> Floats:
        """Return loadings pulled toward `prior`: less as rows arrive, and as the fit is good."""
        variance = _OUTLIER_SCALE * (self._sampling + _MISFIT_FACTOR * self._misfit)
        usable = _OUTLIER_SCALE * self._usable
        # Where a good fit is surely far from the prior, it is the prior that was wrong.
        surprise = np.maximum((self.free - prior) ** 2 - _CHANCE_ERRORS**2 * self._free_variance, 0)
        surprise /= 1 + (self.unexplained / _GOOD_FIT) ** 2
        pull = 1 / ((_PRIOR_SPREAD * (prior + _PRIOR_FLOOR)) ** 2 + surprise)
        pulled_prior, common_pull = pull * prior, _COMMON_SPREAD**-2
        common_total = float(pulled_prior.dot(prior)) + common_pull
        # A poor free fit has often latched onto dependent LFs, so start away from it.
        loadings = prior + (self.free - prior) / (1 + (self.unexplained / _POOR_FIT) ** 2)
        for _ in range(_SHRUNK_STEPS):
            trust = usable / (variance + (self._correlation - loadings * loadings[:, None]) ** 2)
            common = (float(pulled_prior.dot(loadings)) + common_pull) / common_total
            weighted = trust * self._correlation
            loadings = _step(loadings, weighted, trust, common * pulled_prior, pull)
        return prior + (loadings - prior) / (1 + self.unexplained)


def prior_loadings(moments: Moments, priors: Priors, prevalence: float) -> Floats:
    """Return the loadings at which each column, firing as often as it does, has its weight."""
    mean = moments.mean
    # Against the opposite vote, a vote is worth twice what it is against silence.
    opposite_share = np.minimum((moments.coverage[moments.lf] - mean) / (1 - mean), 1.0)
    own = priors.vote_weights(prevalence).ravel()[moments.column]
    weight = own + opposite_share * (2 * priors.even_weights[moments.lf] - own)
    lift = np.expm1(weight * moments.strength)
    own_class = 0.5 + moments.sign * (prevalence - 0.5)
    # The rate in the other class solves a quadratic; this form of its root is the stable one.
    half_linear = 0.5 + 0.5 * (own_class - mean) * lift
    other_rate = mean / (half_linear + np.sqrt(half_linear**2 + (1 - own_class) * lift * mean))
    gap = (mean - other_rate) / own_class
    return _possible(gap * (prevalence * (1 - prevalence)) ** 0.5 / moments.deviation)


def _step(
    loadings: Floats, weighted: Floats, trust: Floats, pulled_prior: Floats, pull: Floats | float
) -> Floats:
    fitted = (weighted.dot(loadings) + pulled_prior) / (trust.dot(loadings * loadings) + pull)
    return _possible(loadings + _STEP_SIZE * (fitted - loadings))


def _possible(loadings: Floats) -> Floats:
    # An LF's direction is fixed by what it votes, so no loading is negative.
    return np.minimum(np.maximum(loadings, 0.0), _MAX_LOADING)
