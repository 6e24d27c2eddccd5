"""Compares one field of two citations. Each answer is True, False, or None for unknown."""

import re
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise, product, starmap
from typing import NamedTuple

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA, Indel

from streams.duplicates.signature import Signature, surname, words

# Several letters or conference abstracts can share one or two pages.
OWN_PAGES = 3
_MIN_ABSTRACT_WORDS, _MIN_MEETING_WORDS = 15, 3
_MIN_TITLE_WORDS, _MIN_CONTAINED_LETTERS = 4, 25
_ALIKE, _RELATED, _CONTAINED = 0.9, 0.75, 95
_NUMERAL = re.compile(rb"\d+|\b(?:i{1,3}|iv|vi{0,3}|ix|one|two|three|four|first|second|third)\b")
_PART = re.compile(
    rb"\b(?:part|pt|chapter|section|study|session)(?: \w\b| " + _NUMERAL.pattern + b")"
)
# Words by which a title says that it is about another article, whose title it repeats.
_ABOUT_ANOTHER = re.compile(
    rb"\b(?:errat\w+|corrigend\w+|correction|addendum|retraction|reply|replies|respon\w+|re"
    rb"|rebuttal|comment\w*|letter|editorial|discussion|invited|protocol|update[d]?|rejoinder)\b"
)
# A number or a letter tells "type 1" from "type 2", and hepatitis B from C.
_MARK = re.compile(rb"\w|\w*\d\w*|" + _NUMERAL.pattern)
# These turn a word into its opposite: "asymptomatic" is no misspelling of "symptomatic".
_CONTRAST = re.compile(rb"^(?:hyp(?:o|er)|m[ia]cro|int(?:ra|er)|extra|pre|peri|a[bd]|a(?!e))")
_ARTICLES = frozenset((b"a", b"an", b"and", b"the"))
_SMALL_WORDS = frozenset(
    b"a an and at d das de del della der des di die du e et for fur in l la le les of on the "
    b"to und y".split()
)
# What follows these in a journal's name is its subtitle, its place or a meeting's name.
_AFTER_NAME = re.compile(r"(?<=.{3})(?: ?[:=(\[]| - |\. ?Conference| ?, [A-Z]{3,}\b).*", re.S)
_PROCEEDINGS = re.compile(r"conference|congress|symposium|workshop|convention|meeting", re.I)
_MEETING_NUMBER = re.compile(r"\b\d+(?:st|nd|rd|th)?\b|\bannual\b|^proceedings\b", re.I)
_SUPPLEMENT = re.compile(r"sup|abs|\bs ?\d|\ds\b", re.I)
_NUMBER = re.compile(r"\d+")
_PAGES = re.compile(r"([a-z]*) ?0*(\d+)[a-z]?(?:\.e\d+)?(?:\W+[a-z]* ?(\d+))?", re.I)
# A spreadsheet takes the pages "1-12" for a date.
_DATE = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|\d/\d+/\d|\d-\d+-\d", re.I)


class Titles(IntEnum):
    """How near two titles are. In `ALIKE` ones a word is replaced; a `CUT` one only lacks words."""

    UNKNOWN = -1
    DIFFERENT = 0
    RELATED = 1
    ALIKE = 2
    CUT = 3
    SPELLING = 4
    EQUAL = 5


class Kind(IntEnum):
    """A conference abstract; something short or in a supplement, which may be one; or neither."""

    OTHER = 0
    EITHER = 1
    MEETING = 2


class Pages(NamedTuple):
    """The first and the last page, or 0. `prefix` is the letter before a supplement's pages."""

    prefix: str
    first: int
    last: int

    @property
    def length(self) -> int:
        """How many pages there are, or 0 if only the first is known."""
        return self.last - self.first + 1 if self.last >= self.first > 0 else 0


def titles(one: bytes, other: bytes) -> Titles:
    """Compare two titles' words."""
    if not (one and other):
        return Titles.UNKNOWN
    short, long = sorted((one.replace(b" ", b""), other.replace(b" ", b"")), key=len)
    if short == long:
        return Titles.EQUAL
    likeness = Indel.normalized_similarity(short, long)
    shared = likeness * (len(short) + len(long)) / 2
    contained = (
        len(short) >= _MIN_CONTAINED_LETTERS
        and shared >= _ALIKE * len(short)
        and fuzz.partial_ratio(short, long, score_cutoff=_CONTAINED)
    )
    if not contained and likeness < _ALIKE:
        related = likeness >= _RELATED or long.startswith(short) or long.endswith(short)
        return Titles.RELATED if related else Titles.DIFFERENT
    for sign in (_ABOUT_ANOTHER, _PART):
        if set(sign.findall(one)) != set(sign.findall(other)):
            return Titles.RELATED
    own, others = _words_not_in(one, other), _words_not_in(other, one)
    if own and others and all(any(map(_MARK.fullmatch, part)) for part in (own, others)):
        return Titles.RELATED
    replaced = bool(own - _ARTICLES) + bool(others - _ARTICLES)
    return (Titles.SPELLING, Titles.CUT, Titles.ALIKE)[replaced]


def leads_differ(one: bytes, other: bytes) -> bool:
    """Tell whether two titles open with different numbers, or genes: "BRCA1:" and "BRCA2:"."""
    return not (one.endswith(other) or other.endswith(one))


def _words_not_in(title: bytes, other: bytes) -> set[bytes]:
    """Return the words that another title lacks, however it spells, joins or parts them."""
    own, others = title.split(), other.split()
    known = {*others, *map(b"".join, pairwise(others))}
    joined = {word for pair in pairwise(own) if b"".join(pair) in known for word in pair}
    return {
        word
        for word in set(own) - known - joined
        if _MARK.fullmatch(word) or not any(_is_misspelt(word, one) for one in others)
    }


def _is_misspelt(word: bytes, other: bytes) -> bool:
    """Allow one slip in a word, and two in a long one. A prefix such as "in" is no slip."""
    if _CONTRAST.sub(b"", word) == _CONTRAST.sub(b"", other):
        return False
    shorter = min(len(word), len(other))
    slips = (shorter > 3) + (shorter > 8 and word[0] == other[0])
    return OSA.distance(word, other) <= slips


def is_distinctive(title: bytes) -> bool:
    """Tell whether a title has enough words to name one work. Some scripts have no spaces."""
    return title.count(b" ") + 1 >= _MIN_TITLE_WORDS or (
        not title.isascii() and len(title) >= _MIN_CONTAINED_LETTERS
    )


def first_authors(one: tuple[str, ...], other: tuple[str, ...]) -> bool | None:
    """Tell whether the first authors are the same. Unknown if the names are in another order."""
    if not (one and other):
        return None
    if _is_named(one[0], other[0]) or _is_named(other[0], one[0]):
        return True
    shared = any(_is_named(name, " ".join(other)) for name in one)
    return None if shared or any(_is_named(name, " ".join(one)) for name in other) else False


def _is_named(author: str, names: str) -> bool:
    family, named = surname(author), words(names)
    return family in named.split() or (
        len(family) > 3 and fuzz.partial_ratio(family, named.replace(b" ", b"")) >= 80
    )


@lru_cache(maxsize=1 << 14)
def journals(one: str, other: str) -> bool | None:
    """Tell whether two names are one journal's.

    >>> journals("J Invent Med", "Journal of Invented Medicine (Oslo)"), journals("Tea", "Tea Res")
    (True, False)
    """
    if not (one and other):
        return None
    names = _names(one), _names(other)
    forms = list(product(*names))
    # Two editions of a journal differ only in brackets.
    if any(starmap(_is_one_name, forms[:-1] if "(" in one and "(" in other else forms)):
        return True
    if not (_PROCEEDINGS.search(one) and _PROCEEDINGS.search(other)):
        return False
    # Databases add a meeting's number, theme, place and acronym to its name, each in its own way.
    return any(
        len(set(name)) >= _MIN_MEETING_WORDS and set(name) <= set(others[0])
        for own, others in (names, names[::-1])
        for name in own
    )


@lru_cache(maxsize=1 << 14)
def _names(journal: str) -> list[tuple[bytes, ...]]:
    """Return the words of a journal's whole name, and of its name without what follows it."""
    whole = _MEETING_NUMBER.sub("", journal) if _PROCEEDINGS.search(journal) else journal
    return [
        tuple(word for word in words(form).split() if word not in _SMALL_WORDS)
        for form in (whole, _AFTER_NAME.sub("", whole))
    ]


def _is_one_name(one: tuple[bytes, ...], other: tuple[bytes, ...]) -> bool:
    short, long = sorted((one, other), key=len)
    if len(short) == len(long):
        return bool(short) and all(map(_abbreviates, short, long, strict=True))
    initials = bytes(word[0] for word in long)
    return b"".join(short) in (b"".join(long), initials)


def _abbreviates(one: bytes, other: bytes) -> bool:
    """Abbreviations drop a word's end, and some also its middle, as "Natl" does."""
    short, long = sorted((one, other), key=len)
    return short[0] == long[0] and Indel.distance(short, long) == len(long) - len(short)


def name_one_meeting(one: str, other: str) -> bool:
    """Tell whether two journals' names go on to name the same meeting, as Embase's do."""
    return "Conference:" in one and "Conference:" in other and words(one) == words(other)


def numbers(one: str, other: str) -> bool | None:
    """Compare two volumes, or two issues. "3-4" is the same issue as "3"."""
    own, others = (
        set() if _DATE.search(text) else set(map(int, _NUMBER.findall(text))) - {0}
        for text in (one, other)
    )
    return bool(own & others) if own and others else None


def kind_of(signature: Signature, pages: Pages) -> Kind:
    """Tell how likely a record is to be a conference abstract."""
    in_supplement = _SUPPLEMENT.search(f"{signature.volume} {signature.issue}")
    printed_so = bool(in_supplement) or pages.prefix in ("s", "a")
    if signature.from_meeting or (printed_so and pages.length < OWN_PAGES):
        return Kind.MEETING
    is_short = pages.length < OWN_PAGES and (pages.length or _PROCEEDINGS.search(signature.journal))
    return Kind.EITHER if printed_so or is_short else Kind.OTHER


def same_pages(one: Pages, other: Pages) -> bool | None:
    """Tell whether two ranges start on one page. Two papers cannot end on one page either."""
    if not (one.first and other.first):
        return None
    is_long = min(one.length, other.length) >= OWN_PAGES
    return one.first == other.first or (is_long and one.last == other.last)


def are_apart(one: Pages, other: Pages) -> bool:
    """Tell whether two ranges could be two papers. Databases number unpaged ones from 1."""
    earlier, later = sorted((one, other), key=lambda pages: pages.first)
    is_long = min(one.length, other.length) >= OWN_PAGES
    return is_long and earlier.first > 1 and earlier.last <= later.first


@lru_cache(maxsize=1 << 14)
def parse_pages(text: str) -> Pages:
    """Read a range of pages.

    >>> parse_pages("S1197-203"), parse_pages("Jan-12")
    (Pages(prefix='s', first=1197, last=1203), Pages(prefix='', first=0, last=0))
    """
    if _DATE.search(text) or not (found := _PAGES.search(text)):
        return Pages("", 0, 0)
    prefix, first, last = found[1].lower().strip("p"), found[2], found[3] or ""
    last = last and first[: max(len(first) - len(last), 0)] + last
    return Pages(prefix, int(first), int(last or 0))


def overlap(one: bytes, other: bytes) -> float | None:
    """Return the share of the shorter opening's words that the other abstract opens with."""
    own, others = int.from_bytes(one), int.from_bytes(other)
    fewer = min(own.bit_count(), others.bit_count())
    return (own & others).bit_count() / fewer if fewer >= _MIN_ABSTRACT_WORDS else None
