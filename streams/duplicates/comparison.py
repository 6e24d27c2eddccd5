"""Judges a pair of records: certainly one publication, possibly one, or not.

A wrong merge hides a study from its reviewers, and a missed one costs a second reading. So a pair
is certain only if its title, its authors and its place in a journal leave no other explanation.
"""

from dataclasses import dataclass
from enum import IntEnum

from streams.duplicates import fields
from streams.duplicates.fields import Kind, Pages, Titles
from streams.duplicates.signature import Signature

_ALIKE_ABSTRACTS, _EQUAL_ABSTRACTS, _OTHER_ABSTRACTS = 0.8, 0.95, 0.6
_EARLY_PAGES = 20
_OTHER_TITLES = Titles.DIFFERENT, Titles.RELATED
_ABSTRACTS = {Kind.MEETING, Kind.EITHER}


class Verdict(IntEnum):
    """What two records are to each other. The two highest merge them."""

    UNRELATED = 0
    POSSIBLE = 1
    # Nothing speaks against it, but one record lacks its place in a journal.
    SAME_TEXT = 2
    SAME_PLACE = 3


@dataclass(frozen=True, slots=True)
class Comparison:
    """How two records agree, field by field. None is unknown.

    `years` is the gap between them, and `abstracts` the share of words that they open with.
    """

    titles: Titles
    doi: bool | None
    authors: bool | None
    years: int | None
    journal: bool | None
    volume: bool | None
    issue: bool | None
    page: bool | None
    abstracts: float | None
    # Whether both titles are long enough to name one work, unlike "Editorial".
    distinctive: bool
    # The pages of one of the two, whether both have the same several, and whether they are apart.
    pages: Pages
    own_pages: bool
    pages_apart: bool
    kinds: set[Kind]
    same_meeting: bool

    @classmethod
    def of(cls, one: Signature, other: Signature) -> Comparison:
        """Compare two signatures. Their order does not matter."""
        first, second = fields.parse_pages(one.pages), fields.parse_pages(other.pages)
        nearest = Titles.ALIKE if fields.leads_differ(one.lead, other.lead) else Titles.EQUAL
        return cls(
            min(fields.titles(one.title, other.title), nearest),
            one.doi == other.doi if one.doi and other.doi else None,
            fields.first_authors(one.authors, other.authors),
            abs(one.year - other.year) if one.year and other.year else None,
            fields.journals(one.journal, other.journal),
            fields.numbers(one.volume, other.volume),
            fields.numbers(one.issue, other.issue),
            fields.same_pages(first, second),
            fields.overlap(one.opening, other.opening),
            fields.is_distinctive(one.title) and fields.is_distinctive(other.title),
            min(first, second),
            first[1:] == second[1:] and first.length >= fields.OWN_PAGES and first.first > 1,
            fields.are_apart(first, second),
            {fields.kind_of(one, first), fields.kind_of(other, second)},
            fields.name_one_meeting(one.journal, other.journal),
        )

    @property
    def contradicts(self) -> bool:
        """Whether the two differ so that no third record may join them."""
        differ = False in (*self._place, self.authors) or self.titles in _OTHER_TITLES
        return differ and self.verdict() < Verdict.SAME_TEXT

    def verdict(self, *, two_pmids: bool = False) -> Verdict:
        """Judge the pair. PubMed lists an article once, so `two_pmids` need more."""
        if self._share_a_doi() or self._share_a_page() or self._share_an_issue():
            return Verdict.SAME_PLACE
        if self._share_a_text(two_pmids=two_pmids):
            return Verdict.SAME_TEXT
        return Verdict.POSSIBLE if self._is_possible() else Verdict.UNRELATED

    @property
    def _place(self) -> tuple[bool | None, ...]:
        return self.doi, self.journal, self.volume, self.issue, self.page

    @property
    def _from_meeting(self) -> bool:
        return Kind.MEETING in self.kinds

    def _share_a_doi(self) -> bool:
        """All the abstracts of a conference may have one DOI, so the titles must agree too."""
        if not self.doi or self.titles == Titles.UNKNOWN:
            return bool(self.doi)
        if self.titles >= Titles.SPELLING:
            return self.authors is not False or bool(self.page) or not self._from_meeting
        return self.titles >= self._needed_in_one_place and False not in (self.authors, self.page)

    @property
    def _needed_in_one_place(self) -> Titles:
        """One team's abstracts or letters stand side by side, and may differ in a single word."""
        # Some journals start every article on page 1.
        is_first = self.pages.first == 1 and (self.abstracts or 0) < _EQUAL_ABSTRACTS
        if self._from_meeting or is_first:
            return Titles.SPELLING
        return Titles.ALIKE if self.own_pages else Titles.CUT

    def _share_a_page(self) -> bool:
        if not self.page or False in (self.doi, self.volume, self.authors):
            return False
        # Sources date an article by its online or its printed version.
        if (self.years or 0) > bool(self.volume):
            return False
        if not (self.volume or self.journal or (self.own_pages and self.years == 0)):
            return False
        titles_agree = self.titles >= self._needed_in_one_place
        if self.issue is False:
            # Columns start every issue on an early page, and a review keeps its number for ever.
            recurs = self.pages.first <= _EARLY_PAGES or self.pages.prefix == "cd"
            is_placed = self.journal and self.volume and (self._from_meeting or not recurs)
            return bool(is_placed and titles_agree and self.distinctive)
        if self.authors is None:
            return titles_agree and self.distinctive and self.journal is not False
        if self.own_pages and self.journal and not self._from_meeting:
            # A translated title shares no word with the original.
            return bool(self.volume) or self.titles >= Titles.RELATED
        return titles_agree

    def _share_an_issue(self) -> bool:
        """Pages are often mistyped, or replaced by an article's number."""
        issue = self.issue or (
            self.issue is None and self.kinds <= _ABSTRACTS and self._from_meeting
        )
        # A journal may go by a translated name.
        journal = self.journal or (self.issue and self.years == 0 and self.page is None)
        in_one_issue = journal and self.volume and issue and (self.years or 0) <= 1
        same_work = self.authors and self.titles >= Titles.SPELLING and self.distinctive
        differ = self.doi is False or self.pages_apart or self._abstracts_differ
        return bool(
            (in_one_issue or (self.same_meeting and not self.years)) and same_work and not differ
        )

    def _share_a_text(self, *, two_pmids: bool) -> bool:
        years = self.years or 0
        if False in (*self._place, self.authors) or years > 1 or self.titles < Titles.SPELLING:
            return False
        if self.kinds == {Kind.MEETING, Kind.OTHER} or self._abstracts_differ:
            return False
        if self.abstracts is not None and two_pmids:
            return not years and self.abstracts >= _EQUAL_ABSTRACTS
        if (self.abstracts or 0) >= _ALIKE_ABSTRACTS:
            return True
        if self.journal and self.authors and self.distinctive:
            return not (years and two_pmids)
        if years or not self.distinctive or self.titles < Titles.EQUAL:
            return False
        # A letter and its reply share a title and a year.
        return bool(self.authors) or (self.years == 0 and not two_pmids)

    @property
    def _abstracts_differ(self) -> bool:
        return self.abstracts is not None and self.abstracts < _OTHER_ABSTRACTS

    def _is_possible(self) -> bool:
        titles = self.titles
        if self.doi or (self.page and self.volume and self.journal and self.issue is not False):
            return titles >= Titles.RELATED or bool(self.authors and not self._from_meeting)
        if self.authors is False or titles < Titles.RELATED:
            return False
        differences = self._place.count(False) + ((self.years or 0) > 1)
        if not self.distinctive or titles == Titles.RELATED:
            # An erratum stands in its article's journal and volume.
            nearby = self.distinctive and self.volume and not self.pages_apart
            return bool(self.journal and (nearby or (self.authors and not differences)))
        if differences <= 1 or ((self.abstracts or 0) >= _EQUAL_ABSTRACTS and self.journal):
            return True
        if not self.authors or titles < Titles.SPELLING:
            return False
        if self.journal:
            return self.volume is not False and not self.pages_apart
        # One abstract is often sent to two meetings.
        return self.years == 0 and self.doi is None and self.kinds != {Kind.OTHER}


def are_strangers(one: Signature, other: Signature) -> bool:
    """Tell whether two records' titles differ, and no DOI or page could outweigh that."""
    if one.doi and one.doi == other.doi:
        return False
    if fields.titles(one.title, other.title) != Titles.DIFFERENT:
        return False
    pages = fields.parse_pages(one.pages), fields.parse_pages(other.pages)
    return not (fields.same_pages(*pages) and fields.first_authors(one.authors, other.authors))
