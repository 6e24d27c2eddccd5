"""Shrunk covariance triplets: how strongly each vote column follows the hidden class.

If two columns are independent given the class, their correlation is the product of their
loadings (their correlations with the class), so any triplet gives `a² = r_ab * r_ac / r_bc`.
Fitting all pairs at once weighs every triplet by how much it can be trusted.
"""

import numpy as np

from labelmodel.dependence import Pairs
from labelmodel.moments import Moments, outer
from labelmodel.votes import Floats
from labelmodel.weights import Priors, logit

# How far a loading is expected to lie from its prior, as a share of that prior plus a floor.
_PRIOR_SPREAD, _PRIOR_FLOOR = 0.25, 0.05
# How far all LFs together are expected to be better or worse than their priors, as a share.
_COMMON_SPREAD = 0.5
# Dependence between LFs is systematic, so its errors do not average out over many pairs.
_MISFIT_FACTOR = 2.0
# A pair whose squared residual is this many variances counts half.
_OUTLIER_SCALE = 4.0
_CHANCE_ERRORS = 3.0
# The values of `TripletFit.unexplained` that mark a good fit and a poor one.
_GOOD_FIT, _POOR_FIT = 0.03, 0.1
# Few steps, on purpose. A good fit settles in them, and a poor one, given more, creeps toward
# whichever cluster of dependent LFs is largest.
_FREE_STEPS, _SHRUNK_STEPS = 4, 2
# A full step would swing between too large and too small.
# These three are arrays because numpy converts a Python number anew on every use.
_STEP_SIZE, _NO_LOADING, _MAX_LOADING = map(np.array, (0.8, 0.0, 0.995))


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

        implied = outer(free)
        # Rare columns that fire together make their correlation noisier than 1 / rows.
        skew = (
            free * moments.sign * (1.0 - 2.0 * moments.mean) / np.maximum(moments.deviation, 0.01)
        )
        self._sampling = (1.0 + np.maximum(outer(skew), 0.0)) / moments.rows
        trust = self._usable / self._sampling
        # Chance alone gives each pair a weighted squared residual of about 1.
        pairs = np.count_nonzero(self._usable)
        residual = float(np.vdot(trust, (correlation - implied) ** 2))
        beyond_chance = max(residual - pairs - 4 * pairs**0.5, 0.0)
        squares = free * free
        precision = trust.dot(squares)
        self._chance_squared = _CHANCE_ERRORS**2 / (precision + 1.0)
        self._misfit = beyond_chance / max(float(trust.sum()), 1.0)
        self.unexplained = beyond_chance / max(float(precision.dot(squares)), 1.0)

    @property
    def doubt(self) -> float:
        """How poor the fit is: 0 for a perfect one, rising toward 1."""
        return 1 - 1 / (1 + (self.unexplained / _GOOD_FIT) ** 2)

    def shrunk_toward(self, prior: Floats) -> Floats:
        """Return loadings pulled toward `prior`: less as rows arrive, and as the fit is good."""
        variance = _OUTLIER_SCALE * (self._sampling + _MISFIT_FACTOR * self._misfit)
        usable = _OUTLIER_SCALE * self._usable
        # Where a good fit is surely far from the prior, it is the prior that was wrong.
        surprise = np.maximum((self.free - prior) ** 2 - self._chance_squared, 0.0)
        surprise *= 1 - self.doubt
        pull = 1.0 / ((_PRIOR_SPREAD * (prior + _PRIOR_FLOOR)) ** 2 + surprise)
        pulled_prior, common_pull = pull * prior, _COMMON_SPREAD**-2
        common_total = float(pulled_prior.dot(prior)) + common_pull
        # A poor free fit has often latched onto dependent LFs, so start away from it.
        loadings = prior + (self.free - prior) / (1 + (self.unexplained / _POOR_FIT) ** 2)
        for _ in range(_SHRUNK_STEPS):
            trust = usable / (variance + (self._correlation - outer(loadings)) ** 2)
            common = (float(pulled_prior.dot(loadings)) + common_pull) / common_total
            weighted = trust * self._correlation
            loadings = _step(loadings, weighted, trust, common * pulled_prior, pull)
        shrunk: Floats = prior + (loadings - prior) / (1 + self.unexplained)
        return shrunk


class PriorLoadings:
    """The loadings at which each column, firing as often as it does, has its prior weight."""

    def __init__(self, moments: Moments, priors: Priors) -> None:
        self._moments = moments
        mean, lf = moments.mean, moments.lf
        self._scale = mean / moments.deviation
        # Against the opposite vote, a vote is worth twice what it is against silence.
        opposite_share = np.minimum((moments.coverage[lf] - mean) / (1.0 - mean), 1.0)
        self._weight = priors.even_weights[lf] * (1.0 + opposite_share) * moments.strength
        self._rarity_share = priors.rarity_shares[lf] * (1.0 - opposite_share) * moments.strength

    def at(self, prevalence: float) -> Floats:
        """Return the prior loadings that hold at this prevalence."""
        moments = self._moments
        rarity = np.maximum(moments.sign * -logit(prevalence), 0.0)
        lift = np.expm1(self._weight + self._rarity_share * rarity)
        # A column's rate in the other class solves a quadratic; this form
        # of its root is the stable one.
        own_class, lifted = moments.own_class(prevalence), lift * moments.mean
        linear = own_class * lift - lifted + 1.0
        root = np.sqrt(linear * linear + (4.0 - 4.0 * own_class) * lifted)
        gap = (1.0 - 2.0 / (linear + root)) / own_class
        return _possible(gap * self._scale * (prevalence * (1 - prevalence)) ** 0.5)


def _step(
    loadings: Floats, weighted: Floats, trust: Floats, pulled_prior: Floats, pull: Floats | float
) -> Floats:
    fitted = (weighted.dot(loadings) + pulled_prior) / (trust.dot(loadings * loadings) + pull)
    return _possible(loadings + _STEP_SIZE * (fitted - loadings))


def _possible(loadings: Floats) -> Floats:
    # An LF's direction is fixed by what it votes, so no loading is negative.
    possible: Floats = np.minimum(np.maximum(loadings, _NO_LOADING), _MAX_LOADING)
    return possible
