"""When a review may stop, after Callaghan and Müller-Hansen (2020).

docs/reference/stopping.md gives the method, and how it differs from the published one.
"""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from labelmodel.votes import Floats

DEFAULT_RECALL, DEFAULT_CONFIDENCE = 0.95, 0.95
# Each stretch of the reading order that is tried costs time, and neighbours say much the same.
_MAX_STRETCHES = 100
# A ranking that has shown its skill draws a relevant article at these odds against another.
_SKILLED_ODDS = 1.5
# Skill is judged on this share of the finds, the latest, or on this many. It counts from the first
# of these z-scores on, and in full from the second.
_LATEST_SHARE, _LATEST_FINDS = 0.2, 10
_SOME_SKILL, _FULL_SKILL = 2.5, 3.75
_FORECAST_STEPS = 50

Mask = NDArray[np.bool_]
Integers = NDArray[np.int64]


class Stopping(NamedTuple):
    """`p_value` is against a recall below the target. `most_remaining` holds at the confidence.

    `odds` is the least skill with which the ranking was credited, where 1 is a random order.
    """

    p_value: float
    may_stop: bool
    found: int
    read: int
    unread: int
    most_remaining: int
    odds: float = 1.0


class Reading(NamedTuple):
    """A review's labels in reading order, and when its `read` and its `unread` articles arrived.

    An article's arrival is the number of labels that had been given by then.
    """

    relevant: Mask
    read: Integers
    unread: Integers

    @classmethod
    def closed(cls, labels: ArrayLike, pool_size: int) -> Reading:
        """Return the reading of a pool whose articles were all there from the start."""
        relevant = np.asarray(labels) == 1
        if (unread := pool_size - len(relevant)) < 0:
            raise ValueError("the pool is smaller than the number of labels")
        return cls(relevant, np.zeros(len(relevant), np.int64), np.zeros(unread, np.int64))


def stopping_test(
    reading: Reading, recall_target: float = DEFAULT_RECALL, confidence: float = DEFAULT_CONFIDENCE
) -> Stopping:
    """Test whether the labels hold the target share of the relevant articles.

    >>> stopping_test(Reading.closed([1] * 60 + [0] * 300, 1000)).may_stop
    False
    >>> stopping_test(Reading.closed([1] * 60 + [0] * 400, 1000))
    Stopping(p_value=0.03..., may_stop=True, found=60, read=460, ..., most_remaining=3, odds=1.5)
    """
    level = _level(recall_target, confidence)
    rounds = [one for one in _best_rounds(reading, recall_target, level) if one.unread]
    p_value = max((one.p_value for one in rounds), default=0.0)
    most = sum(one.most_remaining(level / len(rounds)) for one in rounds)
    if may_stop := p_value < level:
        most = min(most, sum(one.too_many - 1 for one in rounds))
    counts = int(reading.relevant.sum()), len(reading.relevant), len(reading.unread)
    return Stopping(
        p_value, may_stop, *counts, most, min((one.odds for one in rounds), default=1.0)
    )


def published_p_value(labels: ArrayLike, pool_size: int, recall_target: float) -> float:
    """Return the p-value of the test as published, which is that of buscarpy's `calculate_h0`."""
    relevant = np.asarray(labels) == 1
    found, unread = int(relevant.sum()), pool_size - len(relevant)
    too_many = int(found / recall_target + 1) - found
    return _least_chance(relevant, np.arange(found + 1), unread, too_many, odds=1.0)


def still_open(
    reading: Reading, recall_target: float = DEFAULT_RECALL, confidence: float = DEFAULT_CONFIDENCE
) -> Mask:
    """Return whether each unread article is in a search that has not passed the test by itself."""
    level = _level(recall_target, confidence)
    last = _rounds(reading, recall_target, level)[-1]
    return (reading.unread >= last.first) & (last.p_value >= level)


def reading_left(
    reading: Reading, probability: Floats, recall_target: float, confidence: float
) -> int:
    """Return about how many more articles it takes to stop, given each unread one's probability.

    Those that are `still_open` are read, from the most probable down.
    """
    level = _level(recall_target, confidence)
    ranked = np.argsort(-probability, kind="stable")
    ranked = ranked[still_open(reading, recall_target, confidence)[ranked]]
    finds = np.diff(probability[ranked].cumsum().round(), prepend=0) > 0

    def stops_after(count: int) -> bool:
        later = Reading(
            np.append(reading.relevant, finds[:count]),
            np.append(reading.read, reading.unread[ranked[:count]]),
            np.delete(reading.unread, ranked[:count]),
        )
        return all(one.p_value < level for one in _best_rounds(later, recall_target, level))

    if stops_after(0):
        return 0
    counts = (
        np.unique(np.linspace(0, len(ranked), _FORECAST_STEPS + 1).round()).astype(int).tolist()
    )
    return int(counts[bisect_left(counts[:-1], True, key=stops_after)])


@dataclass(frozen=True)
class _Round:
    """Articles that arrived from some `first` time on, and are tested together.

    The `evidence` is their labels since the last of the `unread` ones arrived.
    """

    first: int
    evidence: Mask
    unread: int
    too_many: int

    @classmethod
    def of(cls, reading: Reading, first: int, last: int, recall_target: float) -> _Round:
        read = (first <= reading.read) & (reading.read <= last)
        unread = reading.unread[(first <= reading.unread) & (reading.unread <= last)]
        start = int(unread.max(initial=0))
        evidence, found = reading.relevant[start:][read[start:]], int(reading.relevant[read].sum())
        # The fewest unread relevant articles with which the target would be missed.
        too_many = int(found / recall_target + 1e-9) + 1 - found
        if len(evidence) < read.sum():
            # Earlier finds would otherwise excuse a small update from being read at all.
            too_many = min(too_many, max(int(len(unread) * found / read.sum()), 1))
        return cls(first, evidence, len(unread), too_many)

    @cached_property
    def p_value(self) -> float:
        return self._p_value(self.too_many)

    @property
    def odds(self) -> float:
        return 1 + (_SKILLED_ODDS - 1) * self._skill

    def most_remaining(self, level: float) -> int:
        counts = range(1, self.unread + 1)
        return bisect_left(counts, True, key=lambda count: self._p_value(count) < level)

    def _p_value(self, remaining: int) -> float:
        tried = np.geomspace(1, self.evidence.sum() + 1, _MAX_STRETCHES).round().astype(int)
        chance = _least_chance(
            self.evidence, np.unique(tried) - 1, self.unread, remaining, self.odds
        )
        # People look after every article and the best stretch counts, which alone stops too soon in
        # up to half of random orders. This factor brings that within the confidence, by simulation.
        return min(chance * float((remaining + 4) ** (1 - self._skill)), 1.0)

    @cached_property
    def _skill(self) -> float:
        """From 0 to 1, how clearly even the latest finds came sooner than in a random order.

        Known examples at the start, or a ranking that finds only the easy articles, earn nothing.
        """
        places = np.flatnonzero(self.evidence)
        count = max(int(_LATEST_SHARE * len(places)), _LATEST_FINDS)
        if (count := min(count, len(places) - len(places) // 3)) < 2:
            return 0.0
        start = places[-count - 1] + 1 if count < len(places) else 0
        length = len(self.evidence) - start
        # Wilcoxon's rank-sum statistic.
        lead = count * (length - 1) / 2 - (places[-count:] - start).sum()
        z_score = lead / max(count * (length - count) * (length + 1) / 12, 1) ** 0.5
        return float(np.clip((z_score - _SOME_SKILL) / (_FULL_SKILL - _SOME_SKILL), 0, 1))


def _level(recall_target: float, confidence: float) -> float:
    if not (0 < recall_target <= 1 and 0 < confidence < 1):
        raise ValueError("the recall target and the confidence must lie between 0 and 1")
    return 1 - confidence


def _rounds(reading: Reading, recall_target: float, level: float) -> list[_Round]:
    """Split the articles by their arrival, ending each round as soon as it passes the test."""
    rounds, first = list[_Round](), 0
    # Articles that are all read join the round before them, to which they can only add.
    ends = [*(np.unique(reading.unread)[1:] - 1).tolist(), len(reading.relevant)]
    for last in ends:
        one = _Round.of(reading, first, last, recall_target)
        if one.p_value < level or last == ends[-1]:
            rounds.append(one)
            first = last + 1
    return rounds


def _best_rounds(reading: Reading, recall_target: float, level: float) -> list[_Round]:
    """Return the split into rounds whose worst p-value is the lowest.

    If every round holds the target share, so does the whole, and the last rounds may be pooled.
    """
    rounds, last = _rounds(reading, recall_target, level), len(reading.relevant)
    pooled = (
        [*rounds[:kept], _Round.of(reading, rounds[kept].first, last, recall_target)]
        for kept in range(len(rounds) - 1)
    )
    return min([rounds, *pooled], key=lambda each: max(one.p_value for one in each))


def _least_chance(
    relevant: Mask, finds: Integers, unread: int, remaining: int, odds: float
) -> float:
    """Return how likely the latest finds were to be so few, if this many are still unread.

    Each number of `finds` stands for the longest stretch up to the present that holds so many.
    """
    if remaining > unread:
        return 0.0
    if not len(relevant):
        return 1.0
    # scipy.stats is slow to load.
    from scipy.stats import hypergeom  # noqa: PLC0415

    lengths = len(relevant) - np.append(0, np.flatnonzero(relevant) + 1)[::-1][finds]
    urns = lengths + unread
    # A biased urn misses a relevant article about as often as a fair one does in this many draws.
    draws = np.round(urns * (1 - (unread / urns) ** odds)).astype(int)
    return float(hypergeom.cdf(finds, urns, finds + remaining, draws).min())
