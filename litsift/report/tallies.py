"""Counts the MeSH headings, entities and topics of relevant and of irrelevant articles."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from lfs.article import entity_view
from litsift.formats.values import mesh_names
from litsift.report.batches import Batch

VIEWS = ("mesh", "entities", "section_entities", "coronacentral_entities", "topics")
_MOST_REMEMBERED = 1 << 19
_CODE_SHAPE = 1 << 30, 1 << 30, len(VIEWS)


class Term(NamedTuple):
    """What is counted: an entity by its `type` and `id`, and all else by its name."""

    view: str
    folded_name: str
    type: str = ""
    id: str = ""


class Count(NamedTuple):
    """A term, as the relevant articles mostly write it, and how many articles have it."""

    term: Term
    name: str
    relevant: int
    irrelevant: int


class Tally(NamedTuple):
    """How many articles have a view, and its terms. The rest are no evidence about any term."""

    relevant: int
    irrelevant: int
    counts: list[Count]


class Tallies:
    """Counts every view. A collection has millions of mentions, so they are handled as numbers."""

    def __init__(self) -> None:
        self._terms: dict[Term, int] = {}
        self._spellings: dict[tuple[int, str], int] = {}
        self._headings, self._entities, self._topics = (
            _Memo(parse, self._number) for parse in (_heading, _entity, _topic)
        )
        self._articles = np.zeros((len(VIEWS), 2), np.int64)
        self._with_term = np.zeros(0, np.int64)
        self._with_spelling = np.zeros(0, np.int64)

    def read(self, batch: Batch) -> None:
        """Count the terms of a batch's relevant and irrelevant articles."""
        judged = batch.relevant | batch.irrelevant
        articles, relevant = batch.articles(judged), batch.relevant[judged].astype(np.intp)
        mentions = [
            self._headings.mentions([one.mesh for one in articles]),
            self._entities.mentions([one.entities for one in articles], bytes),
            self._topics.mentions([one.topics for one in articles]),
        ]
        rows, codes = np.hstack(mentions)
        rows, codes = rows[codes >= 0], codes[codes >= 0]
        spellings, terms, views = np.unravel_index(codes, _CODE_SHAPE)
        has_view = np.zeros((len(VIEWS), len(articles)), np.int64)
        has_view[views, rows] = 1
        self._articles += has_view @ np.column_stack((relevant, 1 - relevant))
        # A term has two counters, of which the first is for the relevant articles.
        counters = rows << 32 | (2 * terms + 1 - relevant[rows])
        counters.sort()
        once = counters[np.diff(counters, prepend=-1) > 0] & 0xFFFFFFFF
        self._with_term = _added(self._with_term, once, 2 * len(self._terms))
        self._with_spelling = _added(
            self._with_spelling, spellings[relevant[rows] == 1], len(self._spellings)
        )

    def of(self, view: str) -> Tally:
        """Return a view's counts, in an order that does not depend on the articles'."""
        written: defaultdict[int, list[tuple[int, str]]] = defaultdict(list)
        for (term, name), count in zip(self._spellings, self._with_spelling.tolist(), strict=True):
            written[term].append((-count, name))
        sides = self._with_term.reshape(-1, 2).tolist()
        counts = [
            Count(term, min(written[number])[1], *sides[number])
            for term, number in self._terms.items()
            if term.view == view
        ]
        relevant, irrelevant = self._articles[VIEWS.index(view)].tolist()
        return Tally(relevant, irrelevant, sorted(counts))

    def _number(self, term: Term, name: str) -> int:
        """Pack the numbers of a spelling, its term and its view into one. A blank is -1."""
        if not name:
            return -1
        number = self._terms.setdefault(term, len(self._terms))
        spelling = self._spellings.setdefault((number, name), len(self._spellings))
        return (spelling * _CODE_SHAPE[1] + number) * len(VIEWS) + VIEWS.index(term.view)


class _Memo(dict[Any, int]):
    """The numbers of stored values, each of which is parsed once."""

    def __init__(
        self, parse: Callable[[Any], tuple[Term, str]], number: Callable[[Term, str], int]
    ) -> None:
        self._parse, self._number = parse, number

    def __missing__(self, stored: object) -> int:
        # Entities that come with their offsets are all distinct.
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        return self.setdefault(stored, self._number(*self._parse(stored)))

    def mentions(
        self, lists: Sequence[Sequence[Any]], key: Callable[[Any], object] | None = None
    ) -> NDArray[np.int64]:
        """Return two rows: the list that each value is in, and the value's number."""
        values: Iterable[object] = chain.from_iterable(lists)
        codes = np.fromiter(map(self.__getitem__, map(key, values) if key else values), np.int64)
        return np.array([np.arange(len(lists)).repeat(list(map(len, lists))), codes], np.int64)


@lru_cache(maxsize=1 << 17)
def heading_key(heading: str) -> str:
    """Return what is the same however a database writes a heading.

    >>> heading_key("*Stroke/therapy")
    'stroke'
    """
    return _heading(heading)[0].folded_name


def _heading(heading: str) -> tuple[Term, str]:
    name = "".join(mesh_names([heading]))
    return Term("mesh", name.casefold()), name


def _topic(topic: str) -> tuple[Term, str]:
    return Term("topics", topic.strip().casefold()), topic.strip()


def _entity(stored: bytes) -> tuple[Term, str]:
    entity = msgspec.json.decode(stored)
    fields = {"text": entity} if isinstance(entity, str) else entity
    identifier = str(fields.get("id") or fields.get("identifier") or "")
    name, kind = (
        str(fields.get("name") or fields.get("text") or identifier),
        fields.get("type") or "",
    )
    # Genes and species are numbered alike, so the type is part of the term.
    return Term(
        entity_view(entity), "" if identifier else name.casefold(), str(kind), identifier
    ), name


def _added(counts: NDArray[np.int64], numbers: NDArray[np.int64], size: int) -> NDArray[np.int64]:
    total = np.bincount(numbers, minlength=size)
    total[: len(counts)] += counts
    return total
