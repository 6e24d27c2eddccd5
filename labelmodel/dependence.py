"""Keeps LFs that err together from counting twice."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from labelmodel.moments import Moments
from labelmodel.votes import Floats

Pairs = NDArray[np.bool_]

# LFs that correlate this much beyond chance may be copies, or may both be very good.
_SUSPECT_CORRELATION = 0.5
_COPY_CORRELATION = 0.8
# Between these correlations within the classes, a pair goes from ignored to fully discounted.
# Weaker dependence is everywhere, and estimated too roughly to help.
_IGNORED, _DISCOUNTED = 0.3, 0.5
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
        mix = np.zeros((len(moments.lf), moments.lf_count))
        mix[np.arange(len(mix)), moments.lf] = moments.strength * moments.deviation
        self._covariance = mix.T.dot(moments.correlation).dot(mix)
        cast = moments.by_lf(moments.mean * moments.rows.diagonal())
        noise = _CHANCE_ERRORS / np.sqrt(cast + 1)
        self._chance = np.maximum(noise, noise[:, None])

        assured = _correlation(self._covariance) - self._chance
        voting = cast > 0
        possible = ~self._related & voting & voting[:, None]
        clear = possible & (assured < _SUSPECT_CORRELATION)
        judged = _in_triplet(clear)
        unjudged = possible & (assured < _COPY_CORRELATION) & ~(judged | judged[:, None])
        self.usable: Pairs = clear | unjudged
        self.has_triplet = bool(judged.any() or _in_triplet(self.usable).any())

    def shares(self, loadings: Floats) -> Floats:
        """Return the share of its weight that each LF keeps: 1 / k for each of k copies."""
        separation = self._moments.separation(loadings)
        within_classes = _correlation(self._covariance - separation * separation[:, None])
        found = (within_classes - self._chance - _IGNORED) / (_DISCOUNTED - _IGNORED)
        overlap = np.minimum(np.maximum(found, self._related), 1) * np.maximum(within_classes, 0)
        np.fill_diagonal(overlap, 1)
        shares: Floats = 1 / overlap.sum(axis=1)
        return shares


@lru_cache(maxsize=64)
def _family_pairs(families: tuple[str, ...]) -> Pairs:
    first: dict[object, int] = {}
    group = np.array([first.setdefault(name or lf, lf) for lf, name in enumerate(families)])
    same: Pairs = group == group[:, None]
    return same


def _in_triplet(pairs: Pairs) -> Pairs:
    links = pairs.astype(np.float64)
    in_triplet: Pairs = np.vecdot(links.dot(links), links) > 0
    return in_triplet


def _correlation(covariance: Floats) -> Floats:
    scale = np.maximum(covariance.diagonal(), _ROUNDING) ** -0.5
    return np.minimum(covariance * scale * scale[:, None], 1)
