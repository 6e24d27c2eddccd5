"""Finds every hit of a search, although PubMed lists only the first 9,999 of any one."""

import logging
from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from typing import NamedTuple

from lxml import etree

from litsift.formats.readers.xml_records import whole_text, xml_parser
from litsift.pubmed.client import Ncbi, NcbiError, PassingError
from streams.errors import LitsiftError

MAX_LISTED = 9_999
_PMIDS = range(1, 1_000_000_000)

_log = logging.getLogger(__name__)


class Window(NamedTuple):
    """A range of days, which includes both the `first` and the `last`."""

    first: date
    last: date


class _Reply(NamedTuple):
    hits: int
    pmids: list[str]
    unknown: list[str]


class Search:
    """One query. Windows are on the day of arrival, which never changes and never overlaps."""

    def __init__(self, ncbi: Ncbi, query: str) -> None:
        _check(query)
        self._ncbi, self._query = ncbi, query
        self._warned: set[str] = set()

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
            raise NcbiError("PubMed has over 9,999 hits on one day, and will not split them")
        middle = listed[len(listed) // 2]
        parts = range(numbers.start, middle), range(middle, numbers.stop)
        return [pmid for part in parts for pmid in self._by_number(term, limits, part)]

    def _ask(self, term: str, limits: Mapping[str, str]) -> _Reply:
        parameters = {"term": term, "retmax": str(MAX_LISTED), **limits}
        reply = self._ncbi.eutils("esearch", parameters, _parse)
        for words in sorted(set(reply.unknown) - self._warned):
            self._warned.add(words)
            _log.warning("PubMed does not know %r in the query.", self._ncbi.without_key(words))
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
    unknown = [
        *result.iterfind("ErrorList/*"),
        *result.iterfind("WarningList/QuotedPhraseNotFound"),
    ]
    return _Reply(int(count), pmids, [whole_text(element) for element in unknown])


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
