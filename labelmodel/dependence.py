"""Keeps LFs that err together from counting twice."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from labelmodel.moments import Moments, outer
from labelmodel.votes import Floats

Pairs = NDArray[np.bool_]

# LFs that correlate this much beyond chance may be copies, or may both be very good.
_SUSPECT_CORRELATION = 0.5
_COPY_CORRELATION = 0.8
# Between these correlations within the classes, a pair goes from ignored to fully discounted.
# Weaker dependence is everywhere, and estimated too roughly to help.
_IGNORED, _DISCOUNTED = 0.3, 0.5
# LFs that correlate less than this over all rows are not looked at within the classes.
_APART = 0.2
_CHANCE_ERRORS = 3.0
_ROUNDING = 1e-12


class Dependence:
    """How the LFs' signed votes go together.

    `usable` marks the pairs whose agreement may be taken as a sign of accuracy. Copies would
    vouch for each other, so a suspect pair is left out wherever two other LFs can judge it.
    That costs little if the pair is innocent.
    """

    def __init__(self, moments: Moments, families: tuple[str, ...]) -> None:
        self._moments = moments
        self._related = _family_pairs(families)
        mix = moments.membership * moments.vote_deviation[:, None]
        self._covariance = mix.T.dot(moments.correlation).dot(mix)
        cast = moments.by_lf(moments.mean * moments.rows.diagonal())
        noise = _CHANCE_ERRORS / np.sqrt(cast + 1.0)
        self._chance = np.maximum(noise, noise[:, None])

        assured = _correlation(self._covariance) - self._chance
        possible = ~self._related & (outer(cast) > 0.0)
        self.usable: Pairs = possible & (assured < _SUSPECT_CORRELATION)
        judged = _in_triplet(self.usable)
        clear, pairs = int(np.count_nonzero(self.usable)), int(np.count_nonzero(possible))
        self.suspect_share = (pairs - clear) / max(pairs, 1)
        if self.suspect_share:
            self.usable |= possible & (assured < _COPY_CORRELATION) & ~(judged | judged[:, None])
            judged = _in_triplet(self.usable)
        self._all_apart = not (any(families) or np.count_nonzero(possible & (assured > _APART)))
        self.has_triplet = bool(np.count_nonzero(judged))

    def shares(self, loadings: Floats) -> Floats:
        """Return the share of its weight that each LF keeps: 1 / k for each of k copies."""
        if self._all_apart:
            return np.ones(len(self._chance))
        separation = self._moments.separation(loadings)
        within_classes = _correlation(self._covariance - outer(separation))
        found = (within_classes - self._chance - _IGNORED) / (_DISCOUNTED - _IGNORED)
        counted = np.minimum(np.maximum(found, self._related), 1.0)
        overlap = np.vecdot(counted, np.maximum(within_classes, 0.0))
        shares: Floats = 1.0 / (1.0 + overlap - np.maximum(within_classes.diagonal(), 0.0))
        return shares


@lru_cache(maxsize=64)
def _family_pairs(families: tuple[str, ...]) -> Pairs:
    first: dict[object, int] = {}
    group = np.array([first.setdefault(name or lf, lf) for lf, name in enumerate(families)])
    same: Pairs = group == group[:, None]
    return same


def _in_triplet(pairs: Pairs) -> Pairs:
    links = pairs.astype(np.float64)
    in_triplet: Pairs = np.vecdot(links.dot(links), links) > 0.0
    return in_triplet


def _correlation(covariance: Floats) -> Floats:
    scale = np.maximum(covariance.diagonal(), _ROUNDING) ** -0.5
    return np.minimum(covariance * outer(scale), 1.0)
