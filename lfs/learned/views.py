"""The views of an article that learned LFs read, as counts of hashed features.

Stored classifiers and signatures of duplicates rely on these hashes, so a change needs new formats.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from lfs.article import Article, EntityView, entity_view
from lfs.models.embeddings import embed
from lfs.tasks.spec import TEXT_VIEWS, View
from lfs.text import fold

_HASH_BITS, _BITS = 19, 21
FEATURE_COUNT = 1 << _BITS
# Single words and tokens come first, then pairs of words, and then both as a title has them.
FIRST_PAIR, FIRST_OF_TITLE = 1 << _HASH_BITS, 2 << _HASH_BITS
# A word's first letters stand for it, which is stemming enough and fits one machine word.
_STEM_BYTES = 7
_STEM_MASKS = (1 << 8 * np.arange(_STEM_BYTES + 1, dtype=np.uint64)) - 1
_LETTERS_ONLY = bytes(
    byte if byte > 127 or chr(byte).isalnum() else 0 for byte in range(256)
).lower()
_WORD = re.compile(rb"[^\0]+")
_MIXERS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)
# A chunk must fit the processor's cache, and a row's number must share 32 bits with a feature.
_CHUNK_ROWS = 128

_Keys = NDArray[np.uint32]


class Counts(NamedTuple):
    """Sparse rows: row r has the `features` from `starts[r]` up to `starts[r + 1]`.

    The `semantic` view is `text_and_mesh`, with `embeddings` beside it.
    """

    starts: NDArray[np.int64]
    features: NDArray[np.int32]
    counts: NDArray[np.float32]
    embeddings: NDArray[np.float32] | None = None

    @classmethod
    def joined(cls, parts: Sequence[Counts]) -> Counts:
        """Return the rows of one or more parts."""
        starts, features, counts, embeddings = zip(*parts, strict=True)
        return cls(
            np.concatenate([[0], *map(np.diff, starts)]).cumsum(),
            np.concatenate(features),
            np.concatenate(counts),
            None if embeddings[0] is None else np.concatenate(embeddings),
        )

    def chunks(self) -> Iterator[Counts]:
        """Yield a few rows at a time: fresh memory for all costs more than the arithmetic."""
        for row in range(0, len(self.starts) - 1 or 1, _CHUNK_ROWS):
            starts = self.starts[row : row + _CHUNK_ROWS + 1]
            cells = slice(starts[0], starts[-1])
            yield Counts(starts - starts[0], self.features[cells], self.counts[cells])


def count_features(articles: Sequence[Article], view: View) -> Counts:
    """Count a view's features. An article that lacks the view has none.

    >>> count_features([Article("1", abstract="Fatigue, fatigued"), Article("2")], "text").starts
    array([0, 2, 2])
    """
    if view == "semantic":
        return count_features(articles, "text_and_mesh")._replace(embeddings=embed(articles))
    starts = range(0, len(articles) or 1, _CHUNK_ROWS)
    return Counts.joined([_counts(articles[at : at + _CHUNK_ROWS], view) for at in starts])


def word_features(text: str) -> tuple[list[tuple[int, int]], NDArray[np.uint32]]:
    """Return the span of each word in `fold(text)`, and its feature."""
    letters = fold(text, _LETTERS_ONLY)
    return [word.span() for word in _WORD.finditer(letters)], _top_bits(_words(letters)[1])


def word_sets(texts: Sequence[str], size: int) -> NDArray[np.uint8]:
    """Return a row of `size` bytes for each text, with a bit set for each of its words."""
    words, counts = _words_of_all(texts)
    bits = np.zeros((len(texts), 8 * size), bool)
    bits[np.arange(len(texts)).repeat(counts), _top_bits(words) % (8 * size)] = True
    return np.packbits(bits, axis=1)


def _counts(articles: Sequence[Article], view: View) -> Counts:
    keys, times = _distinct(_keys(articles, view))
    starts = keys.searchsorted(_row_keys(len(articles) + 1))
    return Counts(starts, (keys % FEATURE_COUNT).view(np.int32), times)


def _distinct(keys: _Keys) -> tuple[_Keys, NDArray[np.float32]]:
    """Count keys in half the time of `np.unique`, by sorting them in place."""
    keys.sort()
    edges = np.ones(len(keys) + 1, bool)
    np.not_equal(keys[1:], keys[:-1], out=edges[1:-1])
    starts = np.flatnonzero(edges)
    return keys.take(starts[:-1]), np.diff(starts).astype(np.float32)


def _words_of_all(texts: Sequence[str]) -> tuple[NDArray[np.uint64], NDArray[np.intp]]:
    """Return the words of some texts, and how many each has."""
    folded = [fold(text, _LETTERS_ONLY) for text in texts]
    starts, words = _words(b"\0".join(folded))
    ends = starts.searchsorted(np.cumsum([len(text) + 1 for text in folded], dtype=np.intp))
    return words, np.diff(ends, prepend=0)


def _keys(articles: Sequence[Article], view: View) -> _Keys:
    if view not in TEXT_VIEWS:
        return _token_keys(map(_TOKENS[view], articles))
    # The title says most, and counts twice.
    text = _text_keys([f"{one.title} {one.title} {one.abstract}" for one in articles])
    if view == "text":
        return text
    # A heading counts twice, as a word of the title does.
    headings = _keys(articles, "mesh")
    titles = _text_keys([one.title for one in articles]) | np.uint32(FIRST_OF_TITLE)
    return np.concatenate((text, headings, headings, titles))


def _text_keys(texts: Sequence[str]) -> _Keys:
    words, counts = _words_of_all(texts)
    rows = _row_keys(len(texts)).repeat(counts)
    pairs = _top_bits(((words[:-1] >> 29) ^ words[1:]) * _MIXERS[1]) | FIRST_PAIR | rows[1:]
    return np.concatenate((_top_bits(words) | rows, pairs[rows[:-1] == rows[1:]]))


def _words(letters: bytes) -> tuple[NDArray[np.intp], NDArray[np.uint64]]:
    """Return where each word starts, and a hash of its stem."""
    padded = b"\0" + letters + bytes(8)
    inside = np.frombuffer(padded, np.uint8) != 0
    edges = np.flatnonzero(inside[1:] != inside[:-1])
    starts, ends = edges[::2], edges[1::2]
    # Overlapping machine words, one at each byte, give every stem in one read.
    eights = np.ndarray((len(letters) + 1,), "<u8", padded, 1, (1,))
    stems = eights[starts] & _STEM_MASKS.take(ends - starts, mode="clip")
    return starts, stems * _MIXERS[0]


def _top_bits(hashes: NDArray[np.uint64]) -> _Keys:
    return (hashes >> (64 - _HASH_BITS)).astype(np.uint32)


def _row_keys(count: int) -> _Keys:
    return np.arange(0, count << _BITS, 1 << _BITS, dtype=np.uint32)


def _token_keys(rows: Iterable[Iterable[str]]) -> _Keys:
    keys = [row << _BITS | _token_key(token) for row, tokens in enumerate(rows) for token in tokens]
    return np.array(keys, np.uint32)


@lru_cache(maxsize=1 << 16)
def _token_key(token: str) -> int:
    return xxhash.xxh32_intdigest(fold(token)) % FIRST_PAIR


def _entities(view: EntityView) -> Callable[[Article], Iterator[str]]:
    def tokens(article: Article) -> Iterator[str]:
        for entity in article.entities:
            if entity_view(entity) == view:
                yield entity if isinstance(entity, str) else _entity_token(entity, view)

    return tokens


def _entity_token(entity: dict[str, Any], view: EntityView) -> str:
    concept = next(filter(None, map(entity.get, ("id", "identifier", "name", "text"))), "")
    section = entity["section"] if view == "section_entities" else ""
    # Genes and species are numbered alike, so the type is part of the name.
    return f"{section} {entity.get('type', '')} {concept}"


def _headings(article: Article) -> tuple[str, ...]:
    # Publication types come with every PubMed record, but the view exists only once it is indexed.
    return (*article.mesh, *article.publication_types) if article.mesh else ()


_TOKENS: dict[str, Callable[[Article], Iterable[str]]] = {
    "mesh": _headings,
    "entities": _entities("entities"),
    "section_entities": _entities("section_entities"),
    "coronacentral_entities": _entities("coronacentral_entities"),
}
