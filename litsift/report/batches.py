"""Reads a collection in batches, so that a report's memory does not follow its texts."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import batched, compress
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from labelmodel.metrics import Mask
from labelmodel.votes import MISSING
from lfs import Article
from lfs.hashing import id_hashes
from litsift.formats.dates import iso_date
from litsift.report.periods import Dates, date_code
from streams.records.label import NO_DECISION
from streams.state.article_state import States
from streams.state.article_version import Stored
from streams.steps.score import Scorer, Scores
from streams.storage.sqlite.archive import Archive


class LeanArticle(Article, frozen=True):
    """An article whose entities are still JSON: most repeat, and need decoding only once.

    Its long texts are not decoded at all.
    """

    abstract: msgspec.Raw = msgspec.Raw()  # type: ignore[assignment]
    sections: msgspec.Raw = msgspec.Raw()  # type: ignore[assignment]
    entities: tuple[msgspec.Raw, ...] = ()  # type: ignore[assignment]


_decode = msgspec.json.Decoder(LeanArticle).decode
_CHUNK = 1024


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

    def articles(self, chosen: Mask) -> list[Article]:
        """Return some of the articles."""
        return [one.article for one in compress(self.stored, chosen.tolist())]

    @property
    def by_people(self) -> Mask:
        """Whether a person has decided each article."""
        decided: Mask = self.decisions[:, 0] != NO_DECISION
        return decided


def batches(archive: Archive, scorer: Scorer) -> Iterator[Batch]:
    """Yield the whole collection, in order of first arrival. Its articles are `LeanArticle`s."""
    return (_batch(chunk, archive, scorer) for chunk in archive.all_articles(_decode))


def relevant_and_sampled(archive: Archive, scorer: Scorer, size: int) -> Iterator[Batch]:
    """Yield the relevant articles, and the `size` irrelevant ones with the lowest hashes."""
    ids, others = list[str](), list[str]()
    for states in archive.all_states(scorer.task_version):
        relevant, irrelevant = _sides(states, scorer.score_states(states))
        ids += compress(states.ids, relevant.tolist())
        others += compress(states.ids, irrelevant.tolist())
    ids += [others[at] for at in id_hashes(others).argsort()[:size].tolist()]
    for chunk in batched(ids, _CHUNK, strict=False):
        yield _batch(list(archive.articles(chunk).values()), archive, scorer)


def _batch(chunk: list[Stored], archive: Archive, scorer: Scorer) -> Batch:
    states = archive.states([one.article.id for one in chunk], scorer.task_version)
    counted = states.counted
    stored, own = list(compress(chunk, counted.tolist())), states.take(np.flatnonzero(counted))
    relevant, irrelevant = _sides(own, scores := scorer.score_states(own))
    return Batch(
        stored=stored,
        duplicates=list(compress(chunk, states.duplicate.tolist())),
        dates=np.array([_published(one.article.date[:100]) for one in stored], np.int32),
        relevant=relevant,
        irrelevant=irrelevant,
        probability=scores.probability,
        met=scores.met,
        decisions=own.decisions,
    )


def _sides(states: States, scores: Scores) -> tuple[Mask, Mask]:
    judged = (states.votes != MISSING).any(axis=1) | (states.decisions[:, 0] != NO_DECISION)
    return states.counted & judged & scores.relevant, states.counted & judged & ~scores.relevant


@lru_cache(maxsize=1 << 16)
def _published(date: str) -> int:
    return date_code(iso_date(date))
