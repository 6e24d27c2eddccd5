"""Groups the records of one article that came from different sources, under different ids.

The first record of a group is its canonical one. A wrong grouping hides an article from its
reviewers, and a missed one only costs a second reading, so any contradiction rules a match out.
"""

import re
import struct
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from lfs import Article
from lfs.learned.views import word_sets
from lfs.plain import bare_doi, plain_text
from lfs.text import fold
from streams.state.article_version import SIGNATURE, Version
from streams.steps.intake import Admitted
from streams.storage.protocols import DuplicateIndex

# Titles such as "Editorial" belong to thousands of articles, and each key holds only the first.
MAX_CANDIDATES = 8
_MIN_TITLE_WORDS, _MIN_ABSTRACT_WORDS = 4, 15
_OPENING_LENGTH = 600
_MIN_OVERLAP, _REPRINT_OVERLAP = 0.8, 0.95
# As in `SIGNATURE`.
_TITLE_BYTES, _AUTHOR_BYTES, _ABSTRACT_BYTES = 16, 16, 32
_KEYS = struct.Struct("<qq")
# A conference's number, such as "T262." or "PO-0123:", and a translated title's original.
_AROUND_TITLE = re.compile(
    r"^(?:Abstract )?[A-Z]{0,4}-?\d+(?:[-.]\d+){0,3}[A-Za-z]?[.:)] | \[[^\]]{25,}\]\W*$"
)
_NOT_LETTERS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_INITIALS = re.compile(r"\b[A-Z]{1,2}\b")
_YEAR = re.compile(r"(?:19|20)\d\d")
_PMID = re.compile(r"\d{5,9}")


class _Signature(NamedTuple):
    """Hashes, or 0 for what is unknown, and sets of words as bits."""

    doi: int
    title: int
    year: int
    title_words: int
    first_author: int
    opening: int

    @classmethod
    def from_bytes(cls, data: bytes) -> _Signature:
        doi, title, year, *sets = SIGNATURE.unpack(data)
        return cls(doi, title, year, *map(int.from_bytes, sets))


class Grouped(NamedTuple):
    """The articles with their groups, and the keys whose candidates a store must replace."""

    admitted: list[Admitted]
    candidates: dict[int, Sequence[str]]


def group(admitted: Collection[Admitted], index: DuplicateIndex) -> Grouped:
    """Give each article its signature, and the canonical id that it duplicates, if there is one."""
    signatures = list(_signatures([one.article for one in admitted]))
    candidates = dict(
        index.candidates({key for one in signatures for key in _KEYS.unpack_from(one) if key})
    )
    versions = dict(index.versions({other for listed in candidates.values() for other in listed}))
    result = Grouped([], {})
    for (article, version), signature in zip(admitted, signatures, strict=True):
        keys = [key for key in _KEYS.unpack_from(signature) if key]
        others = [
            other
            for key in keys
            for other in candidates.get(key, ())
            if other != article.id and _is_canonical(versions[other], key)
        ]
        first = next(_matches(article.id, signature, others, versions), "") if others else ""
        versions[article.id] = Version(*version[:4], signature, first)
        result.admitted.append(Admitted(article, versions[article.id]))
        for key in () if first else keys:
            if article.id not in (listed := candidates.get(key, ())):
                kept = [other for other in listed if _is_canonical(versions[other], key)]
                if len(kept) < MAX_CANDIDATES:
                    candidates[key] = result.candidates[key] = [*kept, article.id]
    return result


def _is_canonical(version: Version, key: int) -> bool:
    """An id stays under its key after a revision or deletion, until the key is next written."""
    return not version.duplicate_of and key in _KEYS.unpack_from(version.signature)


def _matches(
    article_id: str, signature: bytes, others: list[str], versions: Mapping[str, Version]
) -> Iterator[str]:
    own = _Signature.from_bytes(signature)
    for other in others:
        two_pmids = bool(_PMID.fullmatch(article_id) and _PMID.fullmatch(other))
        if _same(own, _Signature.from_bytes(versions[other].signature), two_pmids=two_pmids):
            yield other


def _same(one: _Signature, other: _Signature, *, two_pmids: bool) -> bool:
    """Judge two records that share a DOI or a title."""
    if one.doi and other.doi:
        # All the abstracts of a conference supplement may have one DOI.
        titles = one.title == other.title or _overlap(one.title_words, other.title_words)
        return one.doi == other.doi and (titles or not (one.title and other.title))
    years = abs(one.year - other.year) if one.year and other.year else None
    authors = one.first_author & other.first_author
    if one.first_author and other.first_author and not authors:
        return False
    if min(one.opening.bit_count(), other.opening.bit_count()) >= _MIN_ABSTRACT_WORDS:
        # Sources date an article by its online or its printed version, but PubMed lists it once.
        if two_pmids:
            return not years and _overlap(one.opening, other.opening, _REPRINT_OVERLAP)
        return _overlap(one.opening, other.opening) and (years or 0) <= 1
    if years or one.title_words.bit_count() < _MIN_TITLE_WORDS:
        return False
    # A letter and its reply share a title and a year.
    return bool(authors) or (years == 0 and not two_pmids)


def _overlap(one: int, other: int, share: float = _MIN_OVERLAP) -> bool:
    return (one & other).bit_count() >= share * min(one.bit_count(), other.bit_count())


def _signatures(articles: Sequence[Article]) -> Iterator[bytes]:
    titles = [_AROUND_TITLE.sub("", _opening(one.title)) for one in articles]
    authors = [_INITIALS.sub("", one.authors[0]) if one.authors else "" for one in articles]
    openings = [_opening(one.abstract) for one in articles]
    sets = np.hstack(
        (
            word_sets(titles, _TITLE_BYTES),
            word_sets(authors, _AUTHOR_BYTES),
            word_sets(openings, _ABSTRACT_BYTES),
        )
    )
    rows = sets.view(f"V{sets.shape[1]}")[:, 0].tolist()
    for article, title, words in zip(articles, titles, rows, strict=True):
        doi, year = article.doi and bare_doi(article.doi), _YEAR.search(article.date)
        keys = _KEYS.pack(_key(doi.encode()), _key(fold(title).translate(None, _NOT_LETTERS)))
        yield keys + (int(year[0]) if year else 0).to_bytes(2, "little") + words


def _opening(text: str) -> str:
    return plain_text(text[:_OPENING_LENGTH])


def _key(text: bytes) -> int:
    return xxh3_64_intdigest(text) >> 1 if text else 0
