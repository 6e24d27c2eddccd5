"""Thresholds chosen on validation labels, as in Kartchner et al."""

import numpy as np
from numpy.typing import NDArray

from labelmodel.votes import Floats

Mask = NDArray[np.bool_]


def best_f1_threshold(truth: Mask, scores: Floats) -> float:
    """Return the threshold with the highest F1, halfway to the next lower score.

    >>> best_f1_threshold(np.array([False, True, True]), np.array([0.1, 0.3, 0.9]))
    0.2
    """
    thresholds, hits, flagged = _cuts(truth, scores)
    return float(thresholds[np.argmax(hits / (flagged + truth.sum()))]) if truth.any() else 0.5


def break_even_threshold(truth: Mask, scores: Floats) -> float:
    """Return the threshold at which precision comes nearest to recall."""
    thresholds, _, flagged = _cuts(truth, scores)
    return float(thresholds[np.argmin(np.abs(flagged - truth.sum()))]) if truth.any() else 0.5


def _cuts(truth: Mask, scores: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each distinct threshold, highest first, with the hits and all rows that reach it."""
    values, group = np.unique(-scores, return_inverse=True)
    hits, flagged = (np.bincount(group, weights, len(values)).cumsum() for weights in (truth, None))
    return -(values + np.append(values[1:], 0.0)) / 2, 1.0 * hits, 1.0 * flagged
