"""Articles as training sees them: features and votes, without their texts."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from labelmodel.votes import Codes
from lfs import Article
from lfs.hashing import Hashes
from lfs.learned.linear import Vectors
from lfs.learned.views import Counts, count_features
from lfs.rules.matching import query_hits
from lfs.tasks.spec import View
from streams.state.article_state import Rows
from streams.state.task_version import TaskVersion


class Pool(NamedTuple):
    """A row for each article."""

    hashes: Hashes
    votes: Codes
    vectors: dict[View, Vectors]

    def take(self, rows: Rows) -> Pool:
        """Return these rows."""
        vectors = {view: part.take(rows) for view, part in self.vectors.items()}
        return Pool(self.hashes[rows], self.votes[rows], vectors)


class Sample:
    """What training needs of some articles, gathered in chunks: their texts may not fit memory."""

    def __init__(
        self,
        task_version: TaskVersion,
        chunks: Iterable[Sequence[Article]],
        queries: Sequence[str] = (),
    ) -> None:
        counts: dict[View, list[Counts]] = {lf.view: [] for lf in task_version.learned.values()}
        self.ids, hits = list[str](), []
        for articles in chunks:
            self.ids += [article.id for article in articles]
            hits.append(query_hits({query: query for query in queries}, articles))
            for view, parts in counts.items():
                parts.append(count_features(articles, view))
        self.counts = {view: Counts.joined(parts) for view, parts in counts.items()}
        self.hits = {query: np.concatenate([one[query] for one in hits]) for query in queries}
