"""Where a search's words stand in a batch of texts, and the phrases and neighbours that follow."""

import re
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lfs.queries.tokens import ITEM_END, TEXT_END, spaced

Integers = NDArray[np.int64]

_TEXT_END, _ITEM_END = 1, 2
# Positions jump this far at the end of a text or an item, beyond the reach of any search.
_JUMP = 1 << 12
_START_LETTERS, _LONGEST_WORD, _MOST_REMEMBERED = 3, 100, 1_000_000


class Spans(NamedTuple):
    """The positions of the first and last word of each match, in order of the first."""

    first: Integers
    last: Integers

    def take(self, kept: NDArray[np.bool_]) -> Spans:
        """Return the marked matches."""
        return Spans(self.first[kept], self.last[kept])


NO_SPANS = Spans(np.zeros(0, np.int64), np.zeros(0, np.int64))


class Vocabulary(dict[bytes, int]):
    """Gives a word the number of its class: words of one class match the same patterns.

    A word is tried against the patterns only the first time that it is met. Class 0 matches none.
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        super().__init__()
        self._by_start: defaultdict[str, list[re.Pattern[str]]] = defaultdict(list)
        for pattern in sorted(set(patterns) - {""}):
            self._by_start[pattern.partition(".")[0][:_START_LETTERS]].append(re.compile(pattern))
        self._starts = sorted({len(start) for start in self._by_start})
        # Words are sifted by their first two bytes, since looking up each one is slow.
        self.may_start = np.zeros((256, 256), bool)
        for opening in (TEXT_END, ITEM_END, *map(str.encode, self._by_start)):
            self.may_start[tuple(opening[:2])] = True
        self.classes_of: defaultdict[str, list[int]] = defaultdict(list)
        self._classes, self._lock = dict[tuple[str, ...], int](), threading.Lock()

    def __missing__(self, word: bytes) -> int:
        text = word[:_LONGEST_WORD].decode(errors="ignore")
        matched = tuple(
            pattern.pattern
            for size in self._starts
            if size <= len(text)
            for pattern in self._by_start.get(text[:size], ())
            if pattern.fullmatch(text)
        )
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        ends = {TEXT_END: _TEXT_END, ITEM_END: _ITEM_END}
        number = self[word] = ends.get(word) or (self._class(matched) if matched else 0)
        return number

    def _class(self, matched: tuple[str, ...]) -> int:
        with self._lock:
            if matched not in self._classes:
                self._classes[matched] = _ITEM_END + 1 + len(self._classes)
                for pattern in matched:
                    self.classes_of[pattern].append(self._classes[matched])
            return self._classes[matched]


class WordIndex:
    """One field of a batch."""

    def __init__(self, texts: Sequence[str], vocabulary: Vocabulary) -> None:
        joined = b" %b " % TEXT_END
        text = b" %b " % joined.join(map(spaced, texts)).replace(ITEM_END, b" %b " % ITEM_END)
        letters = np.frombuffer(text, np.uint8)
        inside = letters != ord(" ")
        starts, ends = (np.flatnonzero(inside[1:] != inside[:-1]) + 1).reshape(-1, 2).T
        numbers = np.flatnonzero(vocabulary.may_start[letters[starts], letters[starts + 1]])
        spans = zip(starts[numbers].tolist(), ends[numbers].tolist(), strict=True)
        words = [text[start:end] for start, end in spans]
        classes = np.fromiter(map(vocabulary.__getitem__, words), np.int32, len(numbers))
        self._numbers, classes = numbers[classes != 0], classes[classes != 0]
        self._positions = self._numbers + _JUMP * (classes <= _ITEM_END).cumsum()
        self._text_ends = self._positions[classes == _TEXT_END]
        order = classes.argsort(kind="stable")
        found, firsts = np.unique(classes[order], return_index=True)
        parts = np.split(self._positions[order], firsts[1:]) if len(found) else []
        self._by_class = dict(zip(found.tolist(), parts, strict=True))
        self._classes_of = vocabulary.classes_of

    def phrase(self, patterns: Sequence[str]) -> Spans:
        """Return where words stand in a row. An empty pattern is any word."""
        placed = [(at, pattern) for at, pattern in enumerate(patterns) if pattern]
        start, first = placed[0][0], self._places(placed[0][1])
        for at, pattern in placed[1:]:
            if len(first):
                first = np.intersect1d(first, self._places(pattern) - (at - start), True)
        return Spans(first, first + (placed[-1][0] - start))

    def rows(self, spans: Spans) -> Integers:
        """Return the text that each match is in."""
        return self._text_ends.searchsorted(spans.first)

    def words_of(self, spans: Spans) -> Iterator[tuple[int, int, int]]:
        """Yield each match's text, and the numbers of its first and last word in that text."""
        ends, first, last = (
            self._numbers[self._positions.searchsorted(one)] for one in (self._text_ends, *spans)
        )
        starts = np.append(0, ends + 1)[rows := self.rows(spans)]
        return zip(rows.tolist(), (first - starts).tolist(), (last - starts).tolist(), strict=True)

    def _places(self, pattern: str) -> Integers:
        classes = self._classes_of.get(pattern, ())
        parts = [self._by_class[one] for one in classes if one in self._by_class]
        return np.sort(np.concatenate(parts)) if len(parts) > 1 else (*parts, NO_SPANS.first)[0]


def united(parts: Iterable[Spans]) -> Spans:
    """Return all matches, each once."""
    if not (filled := [part for part in parts if len(part.first)]):
        return NO_SPANS
    first, last = (np.concatenate(ends) for ends in zip(*filled, strict=True))
    first, lengths = np.divmod(
        np.unique(first * _JUMP + np.minimum(last - first, _JUMP - 1)), _JUMP
    )
    return Spans(first, first + lengths)


def followed(left: Spans, right: Spans, gap: int) -> Spans:
    """Return each stretch from a match to another that starts at most `gap` words after it."""
    if not (len(left.first) and len(right.first)):
        return NO_SPANS
    low, high = (right.first.searchsorted(left.last + step, "right") for step in (0, gap + 1))
    counts = high - low
    partners = np.arange(counts.sum()) + (low - (counts.cumsum() - counts)).repeat(counts)
    return Spans(left.first.repeat(counts), right.last[partners])
