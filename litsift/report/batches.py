"""Reads a collection once, in batches, so that a report's memory does not follow its texts."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import compress
from typing import NamedTuple, cast

import msgspec
import numpy as np
from numpy.typing import NDArray

from labelmodel.metrics import Mask
from labelmodel.votes import MISSING
from lfs import Article
from litsift.formats.dates import iso_date
from litsift.report.periods import Dates, date_code
from streams.records.label import NO_DECISION
from streams.state.article_version import Stored
from streams.steps.score import Scorer
from streams.storage.sqlite.archive import Archive


class LeanArticle(Article, frozen=True):
    """An article whose entities are still JSON. Most repeat, and need decoding only once."""

    entities: tuple[msgspec.Raw, ...] = ()  # type: ignore[assignment]


_decode = msgspec.json.Decoder(LeanArticle).decode


class Batch(NamedTuple):
    """Counted articles with their current verdicts, and the duplicates that lay among them.

    An article that no one has decided and no LF could look at is neither `relevant` nor
    `irrelevant`. `met` and `decisions` are as in `Scores.met` and `States.decisions`.
    """

    stored: list[Stored]
    duplicates: list[Stored]
    dates: Dates
    relevant: Mask
    irrelevant: Mask
    probability: NDArray[np.float64]
    met: Mask
    decisions: NDArray[np.int8]

    def articles(self, chosen: Mask) -> list[LeanArticle]:
        """Return some of the articles."""
        return cast(
            "list[LeanArticle]", [one.article for one in compress(self.stored, chosen.tolist())]
        )

    @property
    def by_people(self) -> Mask:
        """Whether a person has decided each article."""
        decided: Mask = self.decisions[:, 0] != NO_DECISION
        return decided


def batches(archive: Archive, scorer: Scorer) -> Iterator[Batch]:
    """Yield the whole collection, in order of first arrival."""
    for chunk in archive.all_articles(_decode):
        states = archive.states([one.article.id for one in chunk], scorer.task_version)
        counted = states.counted
        stored, own = list(compress(chunk, counted.tolist())), states.take(np.flatnonzero(counted))
        scores, decisions = scorer.score_states(own), own.decisions
        judged = (own.votes != MISSING).any(axis=1) | (decisions[:, 0] != NO_DECISION)
        yield Batch(
            stored=stored,
            duplicates=list(compress(chunk, states.duplicate.tolist())),
            dates=np.array([_published(one.article.date[:100]) for one in stored], np.int32),
            relevant=judged & scores.relevant,
            irrelevant=judged & ~scores.relevant,
            probability=scores.probability,
            met=scores.met,
            decisions=decisions,
        )


@lru_cache(maxsize=1 << 16)
def _published(date: str) -> int:
    return date_code(iso_date(date))
