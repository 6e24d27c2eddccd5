"""PDC-style clustering: splits terms into topics by how far beyond chance they occur together.

After the probabilistic distributional clustering of Islamaj et al. (arXiv 1912.02077). Each pair
of terms has log-odds of belonging together, and the best partition has the greatest sum of them
inside its groups, so the number of topics need not be given.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csc_array
from scipy.spatial.distance import squareform

from labelmodel.metrics import Mask
from labelmodel.votes import Floats
from litsift.report.statistics import log_tails

Group = NDArray[np.intp]

FEWEST_TERMS, MOST_TERMS = 3, 100
# The chance that terms which are all independent give any topic.
FALSE_TOPIC_CHANCE = 0.01
_MOST_LOG_ODDS = 50.0
_PRIOR_STEP = 2.0
_MOST_SWEEPS = 20
_PAIRS_AT_ONCE = 200_000


def find_topics(has_term: csc_array, kinds: NDArray[np.intp], trivial: Mask) -> list[Group]:
    """Return the columns of each topic: the best supported topic, and its central term, first.

    `has_term` has a row for each article. Terms of one kind come from one view, which an article
    may lack. `trivial` marks the pairs that must occur together, such as a phrase and its word.
    """
    count = has_term.shape[1]
    if count < FEWEST_TERMS:
        return []
    log_odds = _log_odds(has_term, kinds)
    weights = np.clip(log_odds, -_MOST_LOG_ODDS, _MOST_LOG_ODDS) - np.log(count)
    weights[trivial] = log_odds[trivial] = 0
    np.fill_diagonal(weights, 0)
    # With so many pairs, some are close by chance. A topic needs one that chance cannot explain.
    convincing = np.log(count * (count - 1) / 2 / FALSE_TOPIC_CHANCE)
    topics = []
    for group in _groups(weights, np.arange(count)):
        inside = np.ix_(group, group)
        if len(group) >= FEWEST_TERMS and log_odds[inside].max() > convincing:
            ties = weights[inside].sum(axis=1)
            topics.append((ties.sum(), group[np.argsort(-ties, kind="stable")]))
    return [group for _, group in sorted(topics, key=lambda topic: -topic[0])]


def _log_odds(has_term: csc_array, kinds: NDArray[np.intp]) -> Floats:
    """Return the log-odds against each pair's overlap being that large by chance."""
    overlaps = (has_term.T @ has_term).toarray()
    counts, sizes = overlaps.diagonal(), _effective_sizes(overlaps, kinds, has_term.shape[0])
    pairs, result = np.array(np.triu_indices(len(counts), 1)), []
    for one, other in np.array_split(pairs, pairs.shape[1] // _PAIRS_AT_ONCE + 1, axis=1):
        both = overlaps[one, other]
        total = np.maximum(sizes[kinds[one], kinds[other]], counts[one] + counts[other] - both)
        at_least, fewer = log_tails(both, counts[one], counts[other], total)
        result.append(fewer - at_least)
    log_odds: Floats = squareform(np.concatenate(result), checks=False)
    return log_odds


def _effective_sizes(
    overlaps: NDArray[np.int64], kinds: NDArray[np.intp], articles: int
) -> NDArray[np.int64]:
    """Return, for each two kinds, the number of articles at which chance gives the mean overlap.

    Long abstracts hold more of all terms and bare titles fewer, which would tie all terms together.
    """
    member = (kinds[:, None] == np.arange(kinds.max() + 1)).astype(float)
    counts = overlaps.diagonal().astype(float)
    observed = member.T @ overlaps @ member - np.diag(counts @ member)
    products = np.outer(counts @ member, counts @ member) - np.diag(counts**2 @ member)
    sizes: NDArray[np.int64] = np.minimum(products / np.maximum(observed, 1), articles).astype(
        np.int64
    )
    return sizes


def _groups(weights: Floats, terms: Group) -> list[Group]:
    """Partition some terms, and split any large group again under a stricter prior."""
    labels = _partition(weights)
    groups = []
    for label in np.unique(labels):
        if len(members := np.flatnonzero(labels == label)) <= MOST_TERMS:
            groups.append(terms[members])
        else:
            stricter = weights[np.ix_(members, members)] - _PRIOR_STEP * (1 - np.eye(len(members)))
            # Terms that all go equally well together are one topic, however many.
            parts = _groups(stricter, terms[members]) if stricter.max() > 0 else []
            groups += (
                parts if any(len(part) >= FEWEST_TERMS for part in parts) else [terms[members]]
            )
    return groups


def _partition(weights: Floats) -> Group:
    """Merge groups while that raises the sum, then move single terms while that does."""
    top = weights.max() + 1
    merges = linkage(squareform(top - weights, checks=False), "average")
    labels: Group = fcluster(merges, top - 1e-9, "distance").astype(np.intp)
    for _ in range(_MOST_SWEEPS):
        before = labels.copy()
        for term, row in enumerate(weights):
            # There is a label more than there are terms, so a term can always leave to be alone.
            pulls = np.bincount(labels, row, len(labels) + 1)
            if pulls[best := pulls.argmax()] > pulls[labels[term]] + 1e-9:
                labels[term] = best
        if (before == labels).all():
            break
    return labels
