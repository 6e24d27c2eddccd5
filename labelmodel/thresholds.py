"""Thresholds: those of Kartchner et al., and those for a recall or for an expected count."""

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


def recall_threshold(probability: Floats, relevant: Floats, recall: float) -> float:
    """Return the highest threshold that keeps this share of the relevant rows.

    `relevant` is how many relevant rows each probability stands for. The next relevant row counts
    as one that is missed, as in conformal prediction, so that a few rows give a cautious threshold.

    >>> recall_threshold(np.arange(1, 41) / 50, np.ones(40), 0.95)
    0.04
    """
    order = np.argsort(probability)
    may_miss = (1 - recall) * (relevant.sum() + 1) - 1
    missed = relevant[order].cumsum().searchsorted(may_miss + 1e-9, side="right")
    return float(probability[order[min(int(missed), len(order) - 1)]])


def expected_count_threshold(probability: Floats) -> float:
    """Return the threshold that the expected number of relevant rows reach, or fewer among ties.

    >>> expected_count_threshold(np.array([0.1, 0.1, 0.1, 0.3, 0.4]))
    0.35
    """
    thresholds, _, flagged = _cuts(probability > 0, probability)
    fitting = thresholds[:-1][flagged[:-1] <= max(round(probability.sum()), 1)]
    return float(fitting[-1]) if len(fitting) else 1.0
