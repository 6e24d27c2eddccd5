"""The slow LFs' step: the most uncertain articles that lack their votes in, those votes out."""

import heapq
from collections.abc import Sequence

import numpy as np

from labelmodel.votes import MISSING
from lfs import Article, Voter
from streams.records.lf_output import Outputs
from streams.state.article_state import States
from streams.state.task_version import TaskVersion
from streams.steps.score import Scorer
from streams.storage.protocols import ArticleStates

# Few enough that votes are stored every minute or so on a processor.
CHUNK = 16
# The order is worked out again after this share of the collection, or this many articles.
_SHARE_AT_ONCE, _MIN_AT_ONCE = 0.05, 256


def waiting_for_slow_votes(source: ArticleStates, scorer: Scorer) -> list[str]:
    """Return the next articles for the slow LFs, the most uncertain first."""
    best = list[tuple[float, str]]()
    count = max(_MIN_AT_ONCE, int(_SHARE_AT_ONCE * scorer.articles))
    for states in source.all_states(scorer.task_version):
        lacking = (states.votes[:, scorer.task_version.is_neural] == MISSING).any(axis=1)
        waiting = states.take(np.flatnonzero(states.present & lacking))
        priority = scorer.score_states(waiting).uncertainty.priority.tolist()
        best = heapq.nlargest(count, [*best, *zip(priority, waiting.ids, strict=True)])
    return [article_id for _, article_id in best]


def slow_outputs(
    articles: Sequence[Article], states: States, voter: Voter, task_version: TaskVersion
) -> Outputs:
    """Vote on these states' revisions."""
    votes = voter.vote_slowly(articles)
    return Outputs.of_later_votes(
        states, votes, task_version.is_neural, task_version.number, task_version
    )
