"""Turns scores into probabilities, allowing for how the labelled rows were chosen.

The manual gives the method. The result is a line in log-odds, so it keeps the ranking, and
the LFs' weights still add up to each prediction.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelmodel.gold import regress
from labelmodel.votes import Floats
from labelmodel.weights import logit, sigmoid

# Prior deviations of the slope: for a sample, which may hold known examples, and for a reading.
_SLOPE_SPREAD, _READ_SLOPE_SPREAD = 0.15, 0.25
_LEVELS, _SLOPES = np.linspace(-7, 7, 113), np.exp(np.linspace(-0.6, 0.6, 9))
# The prior chance that labels which look random include articles that people knew already, the
# largest share of the relevant rows that those are taken to be, and the weight of their scores.
_KNOWN_EXAMPLES, _MOST_KNOWN, _SCORES_SAY = 0.2, 0.8, 0.75
_KNOWN_EXCLUSIONS, _SHORT_LIST = 3.0, 100
# Irrelevant labels that outscore the first share of the unlabelled irrelevant rows were chosen at
# random, and those that outscore the second were chosen by rank.
_AT_RANDOM, _BY_RANK = 0.55, 0.75
# The numbers of irrelevant labels at which a sample's counts, and its scores, get half weight.
_HALF_TRUST, _SHOWN_RANDOM = 3, 30
# The gain curve: how fast the log-odds of a find fall with the log-odds of the share read. It is
# fitted to this share of the labels, the latest.
_DECLINE, _DECLINE_SPREAD, _RECENT = 1.3, 0.35, 1 / 3
# A gain curve gets half weight once it has this many labels, and this many irrelevant ones.
_SHORT_CURVE, _FIRST_MISSES = 40, 12
# A regression on labels chosen by rank overrates the rows that were passed over by these log-odds.
# Corrected for that, it has this share in their estimate, beside the curve.
_PASSED_OVER, _SCORES_SHARE = 1.1, 0.25
# A row above this share of the latest labelled ones is still to be read.
_STILL_AHEAD = 0.9
# An expected share counts as much as this many rows of known class.
_PRIOR_ROWS, _EM_STEPS = 400, 50
_FREE_SPREAD, _GROUPS = 4.0, 200
_TINY = 1e-12
_BISECTIONS, _WIDEST_SHIFT = 24, 100.0


class Line(NamedTuple):
    """Calibrated log-odds are `slope` times a score, plus `intercept`."""

    slope: float
    intercept: float

    def __call__(self, scores: Floats) -> Floats:
        """Return the scores' probabilities."""
        return sigmoid(self.slope * scores + self.intercept)


class Labelled(NamedTuple):
    """Labelled rows: scores from models that did not see them, labels, and times of labelling."""

    scores: Floats
    labels: NDArray[np.int8]
    times: NDArray[np.int64]


class Population(NamedTuple):
    """Scores, each of which stands for some number of rows."""

    scores: Floats
    counts: Floats

    @classmethod
    def of(cls, sample: Floats, rows: float) -> Population:
        """Summarise a sample of this many rows by rising group means, most finely at its ends."""
        edges = np.round(len(sample) * (1 - np.cos(np.linspace(0, np.pi, _GROUPS + 1))) / 2)
        starts = np.unique(edges.astype(np.intp))
        sizes = np.diff(starts)
        totals = np.diff(np.append(0, np.sort(sample).cumsum())[starts])
        return cls(totals / sizes, sizes * rows / max(len(sample), 1))

    def joined(self, scores: Floats) -> Population:
        """Return this population with more scores at its end, each of which stands for one row."""
        return Population(
            np.append(self.scores, scores), np.append(self.counts, np.ones(len(scores)))
        )


def calibrate(
    labelled: Labelled, unlabelled: Population, prior: Line, spread: float, *, alone: bool = True
) -> tuple[Line, float]:
    """Return the line, and from 0 to 1 how far the labels seem to have been chosen by rank.

    The `prior` line's level may be off by a deviation of `spread`, in log-odds. Scores that do not
    rank the rows `alone`, as with several criteria, have no gain curve of their own.
    """
    if not len(labelled.scores):
        return prior, 0.0
    order = np.argsort(labelled.times, kind="stable")
    labelled = Labelled(labelled.scores[order], labelled.labels[order], labelled.times[order])
    by_rank = _chosen_by_rank(labelled, unlabelled, prior)
    lines = [_from_sample(labelled, unlabelled, prior, spread) if by_rank < 1 else prior, prior]
    if by_rank and alone:
        lines[1] = _from_reading(labelled, unlabelled, prior)
    elif by_rank:
        lines[1] = _fitted(
            *labelled[:2], np.ones(len(order)), prior, _READ_SLOPE_SPREAD, spread / 2
        )
    return Line(*np.average(lines, axis=0, weights=(1 - by_rank, by_rank)).tolist()), by_rank


def share_from_evidence(evidence: Population, expected: float) -> float:
    """Return the share of relevant rows that best explains their log-likelihood ratios."""
    share = expected
    for _ in range(_EM_STEPS):
        relevant = sigmoid(logit(share) + evidence.scores) @ evidence.counts
        share = float(relevant + _PRIOR_ROWS * expected) / (evidence.counts.sum() + _PRIOR_ROWS)
    return share


def shift_to_share(log_odds: Floats, share: float, counts: Floats | None = None) -> float:
    """Return what to add to log-odds so that their probabilities have this mean.

    >>> round(shift_to_share(np.array([1.0, 3.0]), 0.5), 3)
    -2.0
    """
    shares = np.full(len(log_odds), 1 / len(log_odds)) if counts is None else counts / counts.sum()
    shift, step = -float(shares @ log_odds), _WIDEST_SHIFT
    for _ in range(_BISECTIONS):
        step /= 2
        shift += step if sigmoid(log_odds + shift) @ shares < share else -step
    return shift


def _places(times: NDArray[np.int64]) -> Floats:
    """Return each label's place in the reading order. Those of one time share their middle."""
    places: Floats = (times.searchsorted(times) + times.searchsorted(times, "right")) / 2
    return places


def _recency(times: NDArray[np.int64]) -> Floats:
    """Return each label's weight: earlier ones count only where the latest say nothing."""
    return np.where(times.searchsorted(times, "right") > (1 - _RECENT) * len(times), 1.0, 1e-3)


def _chosen_by_rank(labelled: Labelled, unlabelled: Population, prior: Line) -> float:
    """Return from 0 to 1 how far the labelled rows seem to have been chosen by their scores.

    Relevant rows score high however they were chosen, so only the irrelevant ones are looked at.
    """
    noes = labelled.labels == 0
    if not noes.any() or not len(unlabelled.scores):
        return 0.0
    irrelevant = unlabelled.counts * (1 - prior(unlabelled.scores))
    below = np.append(0, irrelevant.cumsum()) / irrelevant.sum()
    sides = (unlabelled.scores.searchsorted(labelled.scores[noes] + tie) for tie in (-1e-9, 1e-9))
    outscored = np.mean([below[side] for side in sides], axis=0)
    weights = _recency(labelled.times)[noes]
    outscore = np.average(outscored, weights=weights)
    # One standard error is put down to chance.
    share = outscore - (1 / (12 * weights.sum() + 1)) ** 0.5
    return float(np.clip((share - _AT_RANDOM) / (_BY_RANK - _AT_RANDOM), 0, 1))


def _from_sample(labelled: Labelled, unlabelled: Population, prior: Line, spread: float) -> Line:
    """Return the mean calibration line, if the labels are a random sample.

    The sample may hold known examples too. Those make the count of relevant labels too high, but
    leave their scores typical.
    """
    # scipy is slow to load.
    from scipy.special import betainc, betaln, log_expit  # noqa: PLC0415

    ayes, noes = (int((labelled.labels == label).sum()) for label in (1, 0))
    scores, counts = unlabelled.joined(labelled.scores)
    level = float(prior(scores) @ counts / counts.sum())
    shifts = [shift_to_share(slope * scores, level, counts) for slope in _SLOPES]
    slopes, intercepts = _SLOPES[:, None, None], (np.array(shifts)[:, None] + _LEVELS)[..., None]
    shares = sigmoid(slopes * scores + intercepts) @ counts / counts.sum()
    shares = shares.clip(_TINY, 1 - _TINY)
    of_labels = ayes * np.log(shares) + noes * np.log1p(-shares)
    of_scores = -of_labels
    for sign, label in ((1, 1), (-1, 0)):
        own = labelled.scores[labelled.labels == label]
        group = Population.of(own, len(own))
        of_scores += log_expit(sign * (slopes * group.scores + intercepts)) @ group.counts
    at_random = (1 - _KNOWN_EXAMPLES) * np.exp(of_labels - betaln(ayes + 1, noes + 1))
    # With known examples, any count above the random sample's own is as likely as another.
    with_known = _KNOWN_EXAMPLES * betainc(noes + 1, max(ayes, 1), 1 - shares) * (ayes > 0)
    # A short list without any relevant row may be one of known exclusions.
    exclusions = _KNOWN_EXCLUSIONS * np.exp(-noes / _SHORT_LIST) * (ayes == 0)
    of_count = at_random + with_known + exclusions + _TINY**20
    # Known examples are only roughly typical, so their scores hardly move a level that is sure.
    # It also takes many irrelevant labels to show that high scores were not what people chose by.
    of_scores *= _SCORES_SAY * min(spread, 1) * noes**2 / (noes**2 + _SHOWN_RANDOM**2)
    # Relevant labels alone may have been chosen in any way.
    belief = (of_scores + np.log(of_count)) * noes / (noes + _HALF_TRUST)
    belief -= ((np.log(shares / (1 - shares)) - logit(level)) / spread) ** 2 / 2
    belief -= (np.log(_SLOPES[:, None]) / _SLOPE_SPREAD) ** 2 / 2
    # There are at least as many relevant rows as were labelled so.
    belief -= ayes * np.log(np.maximum(ayes / (shares * counts.sum()), 1))
    weights = np.exp(belief - belief.max())
    weights /= weights.sum()
    # Each known example leaves one relevant row fewer among the unlabelled ones.
    by_chance = noes * shares / (1 - shares)
    known = (ayes - by_chance) / np.maximum(shares * counts.sum() - by_chance, 1)
    lowered = intercepts[..., 0] + with_known / of_count * np.log1p(-known.clip(0, _MOST_KNOWN))
    return Line(float(weights.sum(axis=1) @ _SLOPES), float(np.vdot(weights, lowered)))


def _from_reading(labelled: Labelled, unlabelled: Population, prior: Line) -> Line:
    """Return the calibration line, if the labelled rows were read from the top score down.

    Their gain curve is extended over the unread rows.
    """
    scores, labels, times = labelled
    by_scores = _fitted(scores, labels, np.ones(len(scores)), prior, _READ_SLOPE_SPREAD)
    targets, recency = by_scores(unlabelled.scores), _recency(times)
    # Rows that outscore what people now read, as in a new search, have not been passed over.
    front = np.quantile(scores, _STILL_AHEAD, weights=recency, method="inverted_cdf")
    if (passed := unlabelled.scores <= front).any():
        counts, own = unlabelled.counts[passed], targets[passed]
        rows = len(scores) + counts.sum()
        places, to_go = _places(times), counts.cumsum() - counts / 2
        read, unread = np.log(rows / places - 1), -np.log(rows / to_go - 1)
        curve = _fitted(read, labels, recency, Line(_DECLINE, -4.0), _DECLINE_SPREAD)
        from_curve, from_scores, before = (
            logit(float(one @ counts / counts.sum()))
            for one in (curve(unread), own, prior(unlabelled.scores[passed]))
        )
        blend = from_curve + _SCORES_SHARE * (from_scores - _PASSED_OVER - from_curve)
        length = min(len(labels) / _SHORT_CURVE, np.count_nonzero(labels == 0) / _FIRST_MISSES)
        doubt = 1 / (1 + length**2)
        share = float(sigmoid(np.array(doubt * before + (1 - doubt) * min(blend, from_scores))))
        log_odds = curve.slope * unread
        targets[passed] = sigmoid(log_odds + shift_to_share(log_odds, share, counts))
    # One line must do for the articles read, those passed over, and those still to arrive.
    everyone = unlabelled.joined(scores)
    slope = _fitted(
        everyone.scores, np.append(targets, labels), everyone.counts, by_scores, _FREE_SPREAD
    ).slope
    share = float(targets @ unlabelled.counts / unlabelled.counts.sum())
    return Line(slope, shift_to_share(slope * unlabelled.scores, share, unlabelled.counts))


def _fitted(
    scores: Floats,
    targets: NDArray[Any],
    counts: Floats,
    prior: Line,
    spread: float,
    level_spread: float = _FREE_SPREAD,
) -> Line:
    """Fit a rising line, whose slope and level have these deviations about the prior's."""
    centre = float(np.average(scores, weights=counts))
    features = np.column_stack((np.full(len(scores), level_spread), spread * (scores - centre)))
    shift, tilt = regress(features, prior.slope * scores + prior.intercept, targets, counts)
    slope = max(prior.slope + spread * float(tilt), prior.slope / 4)
    at_centre = prior.slope * centre + prior.intercept + level_spread * float(shift)
    return Line(slope, at_centre - slope * centre)
