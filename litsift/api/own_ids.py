"""Keeps a table's own ids from replacing other articles. Many tables number their rows from 1."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from itertools import groupby, islice
from typing import NamedTuple

import msgspec

from lfs import Article
from lfs.plain import bare_doi, plain_text
from lfs.text import letters_of
from litsift.formats.entry import Entry, Fields

# Returns the articles that a collection holds under some ids.
Holdings = Callable[[Collection[str]], Mapping[str, Article]]

_FIELDS = ("title", "abstract", "doi")
_ROWS_AT_ONCE = 256
_COMPARED_CHARACTERS = 300
_SHORTEST_CUT_TITLE = 20
_LIKENESS = 0.9


class _Marks(NamedTuple):
    """The fields that tell one article from another. An empty field is unknown."""

    title: str
    opening: str
    doi: str

    @classmethod
    def of(cls, record: Fields) -> _Marks:
        title, abstract, doi = (record.get(name) or "" for name in _FIELDS)
        return cls(title[:_COMPARED_CHARACTERS], abstract[:_COMPARED_CHARACTERS], doi)


class OwnIds:
    """Checks the ids in one command's tables against each other and against the collection's."""

    def __init__(self, holdings: Holdings | None) -> None:
        self._holdings = holdings
        # Packed, since a table may have a million rows.
        self._seen: dict[str, bytes] = {}

    def guarded(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Yield the entries, with a broken one for each whose id belongs to another article."""
        for has_own_id, run in groupby(entries, lambda entry: entry.has_own_id):
            if not has_own_id:
                yield from run
            while chunk := list(islice(run, _ROWS_AT_ONCE)):
                yield from self._checked(chunk)

    def _checked(self, entries: list[Entry]) -> Iterator[Entry]:
        ids = [one.record["id"] for one in entries if isinstance(one.record, dict)]
        held = self._holdings(ids) if self._holdings else {}
        for entry in entries:
            if not isinstance(entry.record, dict):
                yield entry
                continue
            article_id, marks = entry.record["id"], _Marks.of(entry.record)
            earlier = (
                _Marks(*msgspec.json.decode(seen)) if (seen := self._seen.get(article_id)) else None
            )
            if earlier is None and (article := held.get(article_id)):
                earlier = _Marks.of({name: getattr(article, name) for name in _FIELDS})
            if earlier and not _may_be_one(earlier, marks):
                yield Entry.broken(entry.place, _reason(article_id, earlier), entry.text)
                continue
            if marks.title:
                self._seen[article_id] = msgspec.json.encode(marks)
            yield entry


def _may_be_one(one: _Marks, other: _Marks) -> bool:
    """Whether two records with one id may be the same article.

    The articles of one review are much alike, so in doubt the answer is no.
    """
    if one == other:
        return True
    short, long = sorted((_letters(one.title), _letters(other.title)), key=len)
    if short and short == long:
        return True
    if one.doi and other.doi:
        return bare_doi(one.doi) == bare_doi(other.doi)
    if one.opening and other.opening:
        return _alike(_letters(one.opening), _letters(other.opening))
    is_cut = len(short) >= _SHORTEST_CUT_TITLE and long.startswith(short)
    return not short or is_cut or _alike(short, long)


def _letters(text: str) -> bytes:
    return letters_of(plain_text(text))


def _alike(one: bytes, other: bytes) -> bool:
    # Texts that differ mostly share no run of letters, which is far quicker to see.
    shares_a_run = any(one[at : at + 12] in other for at in range(0, len(one), 12))
    return shares_a_run and SequenceMatcher(None, one, other, autojunk=False).ratio() >= _LIKENESS


def _reason(article_id: str, earlier: _Marks) -> str:
    return (
        f'the id {article_id} belongs to another article, "{earlier.title[:60]}"; if this table '
        "numbers its own rows, rename its id column to `row`"
    )
