"""Finds every hit of a search, although PubMed lists only the first 9,999 of any one."""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import date, timedelta
from typing import NamedTuple

from lxml import etree

from lfs.queries.vocabulary import stop_words
from litsift.formats.readers.xml_records import whole_text, xml_parser
from litsift.pubmed.client import Ncbi, NcbiError, PassingError
from streams.errors import LitsiftError

MAX_LISTED = 9_999
_PMIDS = range(1, 1_000_000_000)
# What the feeder adds to a query, as PubMed repeats it.
_OUR_TERM = re.compile(r"\[(?:crdt|uid|date - create)\]", re.I)
_OUR_WINDOW = re.compile(r" AND [\d/:]+\[Date - Create\](?: AND [\d:]+\[UID\])?$", re.I)


class Window(NamedTuple):
    """A range of days, which includes both the `first` and the `last`."""

    first: date
    last: date


class _Reply(NamedTuple):
    hits: int
    pmids: list[str]
    translation: str
    dropped: list[str]


class Search:
    """One query. Windows are on the day of arrival, which never changes and never overlaps.

    `on_translation` is told what PubMed makes of the query, and the terms that it has dropped.
    It may raise, and no hit is yielded before it has returned.
    """

    def __init__(
        self, ncbi: Ncbi, query: str, on_translation: Callable[[str, list[str]], None]
    ) -> None:
        _check(query)
        self._ncbi, self._query, self._on_translation = ncbi, query, on_translation

    def hits(
        self, arrived: Window, revised: Window | None = None
    ) -> Iterator[tuple[date, list[str]]]:
        """Yield the PMIDs of ever later windows, each with its last day."""
        first, last = arrived
        term = f'({self._query}) AND ("{_day(first)}"[crdt] : "{_day(last)}"[crdt])'
        limits = {}
        if revised:
            limits = {"datetype": "mdat", "mindate": _day(revised[0]), "maxdate": _day(revised[1])}
        reply = self._ask(term, limits)
        if reply.hits <= MAX_LISTED:
            yield last, reply.pmids
        elif first < last:
            middle = first + (last - first) // 2
            yield from self.hits(Window(first, middle), revised)
            yield from self.hits(Window(middle + timedelta(1), last), revised)
        elif len(pmids := self._by_number(term, limits, _PMIDS)) >= reply.hits:
            yield last, pmids
        else:
            raise NcbiError(
                f"PubMed has {reply.hits:,} hits that arrived on {last}, but lists only "
                f"{len(pmids):,} of them; narrow the query"
            )

    def _by_number(self, term: str, limits: Mapping[str, str], numbers: range) -> list[str]:
        """Split one day's hits by PMID."""
        reply = self._ask(f"{term} AND {numbers[0]}:{numbers[-1]}[uid]", limits)
        if reply.hits <= MAX_LISTED:
            return reply.pmids
        listed = sorted(map(int, reply.pmids))
        if not listed or listed[0] not in numbers or listed[-1] not in numbers:
            raise NcbiError("PubMed has over 9,999 hits on one day; narrow the query")
        middle = listed[len(listed) // 2]
        parts = range(numbers.start, middle), range(middle, numbers.stop)
        return [pmid for part in parts for pmid in self._by_number(term, limits, part)]

    def _ask(self, term: str, limits: Mapping[str, str]) -> _Reply:
        parameters = {"term": term, "retmax": str(MAX_LISTED), **limits}
        reply = self._ncbi.eutils("esearch", parameters, _parse)
        dropped = [
            self._ncbi.without_key(one) for one in reply.dropped if not _OUR_TERM.search(one)
        ]
        self._on_translation(
            self._ncbi.without_key(_OUR_WINDOW.sub("", reply.translation)), dropped
        )
        return reply


def _parse(body: bytes) -> _Reply:
    try:
        result = etree.fromstring(body, xml_parser())
    except etree.XMLSyntaxError:
        raise PassingError("a search's reply is cut short, or is not XML") from None
    count = whole_text(result.find("Count"))
    pmids = list(dict.fromkeys(map(whole_text, result.iterfind("IdList/Id"))))
    if not all(number.isascii() and number.isdigit() for number in (count, *pmids)):
        raise PassingError("a search's reply has no count, or lists what is no PMID")
    if len(pmids) < min(int(count), MAX_LISTED):
        raise PassingError(f"a search has {int(count):,} hits, but lists only {len(pmids):,}")
    paths = "ErrorList/*", "WarningList/QuotedPhraseNotFound", "WarningList/PhraseIgnored"
    dropped = (whole_text(element) for path in paths for element in result.iterfind(path))
    telling = [one for one in dropped if one.lower() not in {*stop_words("pubmed"), "and", ""}]
    return _Reply(int(count), pmids, whole_text(result.find("QueryTranslation")), telling)


def _day(day: date) -> str:
    return day.isoformat().replace("-", "/")


def _check(query: str) -> None:
    """Refuse an empty query, or an open bracket or quote, which would swallow the added dates."""
    if not query.strip():
        raise LitsiftError("the query is empty")
    parts, depth = query.replace("\u201c", '"').replace("\u201d", '"').split('"'), 0
    for character in "".join(parts[::2]):
        depth += (character == "(") - (character == ")")
        if depth < 0:
            break
    if depth or len(parts) % 2 == 0:
        raise LitsiftError("the query has a bracket or a quote without its partner")
