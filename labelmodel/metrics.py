"""How well predictions agree with labels, with 95% intervals. Rows may have sampling weights."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelmodel.votes import Floats

Mask = NDArray[np.bool_]

# With fewer labels of either class, figures say too little to be shown.
FEWEST_OF_A_CLASS = 5
# With fewer than this, a bootstrap's intervals are too narrow, and nil for a perfect ranking.
_FEW_FOR_BOOTSTRAP = 30
_Z = 1.959964
_RESAMPLES, _FEWEST_RESAMPLES = 1000, 200
# Many rows get fewer resamples, and take them a few at a time.
_CELLS_IN_ALL, _CELLS_AT_ONCE = 4_000_000, 500_000
# Narrow near 0, where most probabilities of a rare class lie.
_BIN_EDGES = np.array([0.0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0])


class Estimate(NamedTuple):
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float


class Bin(NamedTuple):
    """The rows whose probability lies in a range: what was predicted, and the share relevant."""

    start: float
    stop: float
    labels: int
    predicted: float
    observed: Estimate | None


def decision_metrics(
    truth: Mask, flagged: Mask, weights: Floats | None = None
) -> dict[str, Estimate | None]:
    """Measure yes-or-no predictions. A figure that these labels cannot give is None.

    >>> truth, flagged = np.array([True, True, False]), np.array([True, False, False])
    >>> decision_metrics(truth, flagged)["sensitivity"].value
    0.5
    """
    weights = np.ones(len(truth)) if weights is None else weights
    # F1 is a function of one share: the hits, among the rows that are relevant or flagged.
    overlap = _share((truth & flagged)[truth | flagged], weights[truth | flagged])
    return {
        "sensitivity": _share(flagged[truth], weights[truth]),
        "specificity": _share(~flagged[~truth], weights[~truth]),
        "precision": _share(truth[flagged], weights[flagged]),
        "f1": overlap and Estimate(*(2 * share / (1 + share) for share in overlap)),
    }


def score_metrics(
    truth: Mask, probability: Floats, weights: Floats | None = None, *, intervals: bool = True
) -> dict[str, Estimate | None]:
    """Measure ranking and calibration, with intervals from a seeded bootstrap.

    >>> score_metrics(np.array([False, True, False]), np.array([0.1, 0.4, 0.8]))["auc"].value
    0.5
    """
    names = "auc", "average_precision", "brier", "calibration_error"
    if not len(truth):
        return dict.fromkeys(names)
    order = np.argsort(-probability)
    truth, probability = truth[order], probability[order]
    weights = np.ones(len(truth)) if weights is None else weights[order]
    figures = [_score_figures(truth, probability, weights[None])]
    for counts in _resamples(len(truth)) if intervals else ():
        figures.append(_score_figures(truth, probability, counts * weights))
    estimates = {
        name: None
        if np.isnan(row[0])
        else Estimate(*map(float, (row[0], *np.nanpercentile(row, [2.5, 97.5]))))
        for name, row in zip(names, np.hstack(figures), strict=True)
    }
    if (
        intervals
        and 0 < min(ayes := int(truth.sum()), noes := int((~truth).sum())) < _FEW_FOR_BOOTSTRAP
    ):
        # Hanley and McNeil's variance of an AUC, and that of a share.
        values = np.linspace(0, 1, 1001)
        spread = values * (1 - values)
        pairs = 1 + (ayes - 1) * (1 - values) / (2 - values) + (noes - 1) * values / (1 + values)
        variances = {"auc": spread * pairs / (ayes * noes), "average_precision": spread / ayes}
        for name, variance in variances.items():
            if one := estimates[name]:
                plausible = np.append(values[(values - one.value) ** 2 <= _Z**2 * variance], one)
                estimates[name] = Estimate(
                    one.value, float(plausible.min()), float(plausible.max())
                )
    return estimates


def calibration(truth: Mask, probability: Floats, weights: Floats) -> list[Bin]:
    """Set the predicted share of relevant rows beside the observed one, by range of probability."""
    bins = _bins(probability)
    return [
        Bin(
            start=float(_BIN_EDGES[number]),
            stop=float(_BIN_EDGES[number + 1]),
            labels=int((rows := bins == number).sum()),
            predicted=float(np.average(probability[rows], weights=weights[rows])),
            observed=_share(truth[rows], weights[rows]),
        )
        for number in np.unique(bins).tolist()
    ]


@lru_cache(maxsize=1)
def _resamples(rows: int) -> list[NDArray[np.uint8]]:
    """Return how often each row is drawn. One evaluation asks for the same many times."""
    resamples = np.clip(_CELLS_IN_ALL // rows, _FEWEST_RESAMPLES, _RESAMPLES)
    random, at_once = np.random.default_rng(0), max(_CELLS_AT_ONCE // rows, 1)
    return [
        random.poisson(size=(min(at_once, resamples - done), rows)).astype(np.uint8)
        for done in range(0, resamples, at_once)
    ]


def _share(hits: Mask, weights: Floats) -> Estimate | None:
    """Wilson's interval, which unlike a bootstrap stays wide when a few rows all agree."""
    if not len(hits):
        return None
    share = float(np.average(hits, weights=weights))
    slack = _Z**2 * float(weights @ weights / weights.sum() ** 2)
    middle, reach = share + slack / 2, (slack * share * (1 - share) + slack**2 / 4) ** 0.5
    return Estimate(
        share, max(middle - reach, 0) / (1 + slack), min((middle + reach) / (1 + slack), 1)
    )


def _bins(probability: Floats) -> NDArray[np.intp]:
    return _BIN_EDGES[1:-1].searchsorted(probability, side="right")


def _score_figures(truth: Mask, probability: Floats, weights: Floats) -> Floats:
    """Return a row for each figure, given rows in falling order and a set of weights a column."""
    ties = np.flatnonzero(np.diff(probability, prepend=np.inf))
    ayes, noes = (np.add.reduceat(weights * side, ties, axis=1) for side in (truth, ~truth))
    ayes_so_far, noes_so_far = ayes.cumsum(axis=1), noes.cumsum(axis=1)
    all_ayes, all_noes = ayes_so_far[:, -1], noes_so_far[:, -1]
    precision = ayes_so_far / np.maximum(ayes_so_far + noes_so_far, np.finfo(float).tiny)
    errors = probability - truth
    errors_by_bin = errors[:, None] * (_bins(probability)[:, None] == np.arange(len(_BIN_EDGES)))
    both_classes = np.where(all_ayes * all_noes > 0, 1.0, np.nan)
    total = np.where(all_ayes + all_noes > 0, all_ayes + all_noes, np.nan)
    return np.array(
        [
            np.vecdot(noes, ayes_so_far - ayes / 2) / (both_classes * all_ayes * all_noes),
            np.vecdot(ayes, precision) / (both_classes * all_ayes),
            weights @ errors**2 / total,
            np.abs(weights @ errors_by_bin).sum(axis=1) / total,
        ]
    )
