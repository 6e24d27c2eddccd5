"""Describes the LFs: a table in Snorkel's terms, and a signal when one of them drifts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from labelmodel.gold import Gold
from labelmodel.sums import Sums
from labelmodel.votes import GRID, MISSING, Floats
from labelmodel.weights import Weights

# Drift must be both beyond chance, with many LFs looked at many times, and large enough to matter.
_DRIFT_ERRORS = 4.5
_DRIFT_LOG_ODDS = 0.5


class LFSummary(NamedTuple):
    """One LF. Coverage, overlaps and conflicts are shares of all rows, as in Snorkel.

    `polarity` lists the classes it has voted for, and `looked` is the share of rows at which it
    was not missing. Accuracies are shares of its cast votes, and None where unknown; the observed
    one rests on `labelled` votes. Weights are log-odds.
    """

    name: str
    polarity: tuple[int, ...]
    looked: float
    coverage: float
    overlaps: float
    conflicts: float
    estimated_accuracy: float | None
    observed_accuracy: float | None
    labelled: int
    weight_for: float
    weight_against: float
    weight_silent: float


class Drift(NamedTuple):
    """A `measure` of an LF that has moved from its `past` share to a `recent` one."""

    name: str
    measure: str
    past: float
    recent: float


def lf_table(
    names: Sequence[str], sums: Sums, weights: Weights, gold: Gold | None = None
) -> list[LFSummary]:
    """Summarise each LF."""
    codes, labels, counts = (gold or Gold(sums.lf_count)).arrays()
    cast = (codes != 0) & (codes != MISSING)
    labelled, right = counts @ cast, counts @ (cast & ((codes > 0) == labels[:, None]))
    shares = sums.lf_tallies[:3] / max(sums.majorities[0], 1)
    ayes, noes = sums.vote_totals
    return [
        LFSummary(
            name,
            polarity=(0,) * bool(noes[lf]) + (1,) * bool(ayes[lf]),
            looked=float(sums.looked[lf] / max(sums.count, 1)),
            coverage=float(shares[0, lf]),
            overlaps=float(shares[1, lf]),
            conflicts=float(shares[2, lf]),
            estimated_accuracy=(
                None if np.isnan(weights.accuracy[lf]) else float(weights.accuracy[lf])
            ),
            observed_accuracy=float(right[lf] / labelled[lf]) if labelled[lf] else None,
            labelled=int(labelled[lf]),
            weight_for=float(weights.for_[lf]),
            weight_against=float(weights.against[lf]),
            weight_silent=float(weights.silent[lf]),
        )
        for lf, name in enumerate(names)
    ]


def drift(names: Sequence[str], past: Sums, recent: Sums) -> list[Drift]:
    """Return the LFs that now vote more or less often, or agree more or less with the others."""
    found = []
    earlier = _behaviour(past)
    for measure, (share, trials) in _behaviour(recent).items():
        past_share, past_trials = earlier[measure]
        # Half a count in every cell keeps the odds of an LF that never fires finite.
        cells = 0.5 + np.array([share, 1 - share, past_share, 1 - past_share]) * np.array(
            [trials, trials, past_trials, past_trials]
        )
        change = np.abs(np.log(cells[0] * cells[3] / (cells[1] * cells[2])))
        pooled = (cells[0] + cells[2]) / cells.sum(axis=0)
        error = np.sqrt(pooled * (1 - pooled) * (1 / (trials + 1) + 1 / (past_trials + 1)))
        moved = (np.abs(share - past_share) > _DRIFT_ERRORS * error) & (change > _DRIFT_LOG_ODDS)
        # The normal approximation needs a few expected events on each side.
        moved &= np.minimum(trials, past_trials) * np.minimum(pooled, 1 - pooled) >= 3
        found += [
            Drift(names[lf], measure, float(past_share[lf]), float(share[lf]))
            for lf in np.flatnonzero(moved).tolist()
        ]
    return found


def _behaviour(sums: Sums) -> dict[str, tuple[Floats, Floats]]:
    """Return each measure's share, and the number of rows behind it, for each LF."""
    m, looked = sums.lf_count, sums.looked.astype(np.float64)
    ayes, noes = sums.vote_totals / (GRID * np.maximum(looked, 1))
    both_cast = sums.pairs[: 2 * m, : 2 * m].reshape(2, m, 2, m).sum(axis=(0, 2))
    met, net = (pairs.sum(axis=1) - pairs.diagonal() for pairs in (both_cast, sums.signed_pairs))
    agreement = 0.5 + 0.5 * net / np.maximum(met, 1)
    return {
        "votes for": (ayes, looked),
        "votes against": (noes, looked),
        "agreement": (agreement, sums.lf_tallies[1].astype(np.float64)),
    }
