"""The terms that both syntaxes have: headings, authors, languages and dates."""

import re
from collections.abc import Callable
from datetime import date, timedelta

from lfs.queries.nodes import (
    Dates,
    Day,
    Item,
    Node,
    Phrase,
    QueryError,
    WordField,
    all_of,
    any_of,
)
from lfs.queries.tokens import name_key, word_patterns
from lfs.queries.vocabulary import language_named

_DATE = re.compile(r"(\d{4})(?:[-/.]?(\d\d?)(?:[-/.]?(\d\d?))?)?(?!\d)")
_LAST = re.compile(r"last (\d{1,3}) (day|month|year)s?", re.I)
_DAYS_IN = {"day": 1, "month": 365.25 / 12, "year": 365.25}
_WITH_INITIALS = re.compile(r".+[ ,](?:[A-Z]\.? ?){1,3}\*?|.+[ ,][a-z]{1,2}\*?")
NO_END: Day = 9999, 12, 31


def phrase(text: str, fields: tuple[WordField, ...]) -> Phrase:
    """Return words that must stand in a row, with * for the rest of a word."""
    return Phrase(text, word_patterns(text), fields)


def checked_name(name: str) -> str:
    """Return a name on one line, or raise `QueryError` if it has no letter or digit."""
    if not name_key(name).strip("* "):
        raise QueryError(f"{name[:40]!r} is not a word")
    return " ".join(name.split())


def either_reading(
    text: str, heading: Callable[[str, bool], Node], words: Callable[[str], Node]
) -> Node:
    """Read a lower-case "and" before a heading as part of its name, and also as an operator.

    "Head and Neck Neoplasms" is one heading, and "aspirin and Stroke" are two terms.
    """
    parts = re.split(r"\s+and\s+", text)
    return any_of(
        *(
            all_of(*map(words, parts[:at]), heading(" and ".join(parts[at:]), len(parts) > 1))
            for at in range(len(parts))
        )
    )


def author(name: str, *, exact: bool) -> Node:
    """Return an author, by family name and initials or by any words of the name.

    Unless they are `exact`, initials may be followed by others.
    """
    words = checked_name(name).replace(",", " ").split()
    found: list[Node] = [
        phrase(" ".join(one), ("authors",)) for one in (words, words[-1:] + words[:-1])
    ]
    if not _WITH_INITIALS.fullmatch(name):
        return any_of(*found)
    with_initials = Item("initials", initials_key(name) + "*" * (not exact or name.endswith("*")))
    # A name such as "Wei Li" ends in a short family name.
    return with_initials if name.rstrip("*. ")[-1].isupper() else any_of(with_initials, *found)


def initials_key(name: str) -> str:
    """Return an author's family name and initials, however a record or a search spells them.

    >>> {initials_key(one) for one in ("Ash, Carl S", "Ash CS", "Ash C. S.", "Carl S. Ash")}
    {'ash cs'}
    """
    family, comma, given = name.rstrip("* ").partition(",")
    if not comma:
        words = family.replace(".", " ").split() or [""]
        cut = len(words)
        while cut > 1 and _are_initials(words[cut - 1], is_last=cut == len(words)):
            cut -= 1
        parts = (words[:cut], words[cut:]) if cut < len(words) else (words[-1:], words[:-1])
        family, given = map(" ".join, parts)
    names = re.findall(r"[^\W\d_]+", given)
    letters = (one if _are_initials(one, is_last=len(names) == 1) else one[0] for one in names)
    return f"{name_key(family)} {name_key(' '.join(''.join(letters))).replace(' ', '')}".strip()


def _are_initials(word: str, *, is_last: bool) -> bool:
    return (word.isupper() and len(word) <= 3) or (is_last and word.islower() and len(word) <= 2)


def language(name: str) -> Item:
    """Return a language, given its name or code."""
    if not (known := language_named(name)):
        raise QueryError(f"{name[:40]!r} is no language that litsift knows")
    return Item("language", known)


def dates(text: str) -> Dates:
    """Return a date, a range of them, or a span such as "last 5 years".

    >>> dates("2019/05:2021").first, dates("2019/05:2021").last, dates("1990 -Current").last
    ((2019, 5, 1), (2021, 12, 31), (9999, 12, 31))
    """
    if span := _LAST.fullmatch(text := text.strip()):
        return Dates(NO_END, NO_END, days_back=round(int(span[1]) * _DAYS_IN[span[2].lower()]))
    if not (ends := [found[0] for found in _DATE.finditer(re.sub(r"-(?=\d{4})", " ", text))]):
        raise QueryError(f"{text[:40]!r} is no date; write 2020, 2020/03/01 or 2019:2021")
    is_open = re.search(r"current|present|[-:]\s*$", text, re.I)
    first = (0, 1, 1) if text[0] in "-:" else days_of(ends[0])[0]
    last = NO_END if is_open else days_of(ends[-1])[1]
    if first > last or max(first[1], last[1]) > 12:
        raise QueryError(f"{text[:40]!r} is no range of dates; write it as in 2015:2019")
    return Dates(first, last)


def as_of_today(term: Dates) -> Dates:
    """Return a span with its first day fixed."""
    if term.days_back is None:
        return term
    first = date.today() - timedelta(term.days_back)
    return Dates((first.year, first.month, first.day), term.last, term.medium)


def days_of(text: str) -> tuple[Day, Day]:
    """Return the first and last day of a year, month or day."""
    year, month, day = (int(part or 0) for part in (_DATE.findall(text) or [(0, 0, 0)])[0])
    return (year, month or 1, day or 1), (year, month or 12, day or 31)
