"""Finds the article that a PDF is of, or that someone has named."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import PurePath

from lfs.plain import bare_doi
from lfs.text import letters_of
from litsift.formats.pasted import pasted_identifier
from streams.errors import BadRequestError
from streams.storage.sqlite.archive import Archive

# A title is looked for this near the start of a page, so that a cited one is not taken for it.
_TITLE_WITHIN_LETTERS = 1500
_SHORTEST_TITLE = 20
_DOIS = re.compile(r"10\.\d{4,9}/[^\s\"]+")
_PMID = re.compile(r"(?:pmid[ :_-]*|\S*pubmed\S*/)?(\d{5,9})/?", re.I)
# Each title's letters with its id, by its first letters.
_Titles = dict[bytes, list[tuple[bytes, str]]]


class Finder:
    """Returns canonical ids. Of several articles that fit, it takes the one that is `preferred`."""

    def __init__(self, archive: Archive, preferred: Iterable[str] = ()) -> None:
        self._archive, self._preferred = archive, set(preferred)

    def named(self, name: str, *, everywhere: bool) -> set[str]:
        """Return the articles with this id, PMID, DOI or title."""
        bare = pasted_identifier(name) or name
        if (
            found := self._present([name])
            or self._present([bare])
            or self._with_doi(bare_doi(bare))
        ):
            return found
        if bare != name or len(letters := letters_of(name)) < _SHORTEST_TITLE:
            return set()
        titles = self._all_titles if everywhere else self._preferred_titles
        alike = titles.get(letters[:_SHORTEST_TITLE], ())
        return self._present(key for title, key in alike if title == letters)

    def article_of(self, file_name: str, first_page: str, details: str) -> str:
        """Return the article of a PDF, or raise `BadRequestError`."""
        stem = PurePath(file_name).stem
        dois = _DOIS.findall(f"{stem.replace('_', '/', 1)} {details} {first_page}")
        by_doi = [self._with_doi(bare_doi(_without_brackets(one))) for one in dois]
        by_name = self._present([pmid[1]]) if (pmid := _PMID.fullmatch(stem)) else set()
        by_number, texts = by_name.union(*by_doi), (first_page, details, stem)
        # Reading all titles is slow in a large collection, and seldom needed.
        confirmed = self._titled(texts, self._titles(by_number))
        by_title = (
            confirmed
            or self._titled(texts, self._preferred_titles)
            or self._titled(texts, self._all_titles)
        )
        # A later DOI may be of an article that this one cites or corrects.
        by_own_doi = by_doi[0] if by_doi else set()
        if by_title and by_own_doi and not confirmed:
            raise BadRequestError("its DOI and its title point to different articles")
        found = confirmed or by_own_doi or by_title or by_name
        if len(found := found & self._preferred or found) == 1:
            return found.pop()
        if found:
            raise BadRequestError(f"it fits several articles: {', '.join(sorted(found)[:5])}")
        raise BadRequestError("no article has its DOI or its title")

    def _titled(self, texts: Iterable[str], titles: _Titles) -> set[str]:
        """Return the articles whose title comes first in the texts: the longest, if several do."""
        for letters in (letters_of(text[: 4 * _TITLE_WITHIN_LETTERS]) for text in texts):
            for start in range(min(len(letters), _TITLE_WITHIN_LETTERS)):
                alike = titles.get(letters[start : start + _SHORTEST_TITLE], ())
                fitting = [one for one in alike if letters.startswith(one[0], start)]
                longest = max((len(title) for title, _ in fitting), default=0)
                ids = [key for title, key in fitting if len(title) == longest]
                if ids and (found := self._present(ids)):
                    return found
        return set()

    def _with_doi(self, doi: str) -> set[str]:
        return self._present(self._archive.with_doi(doi)) if doi else set()

    def _present(self, ids: Iterable[str]) -> set[str]:
        present = [key for key, one in self._archive.versions(ids).items() if not one.deleted]
        return set(self._archive.article_ids(present))

    @cached_property
    def _preferred_titles(self) -> _Titles:
        return self._titles(self._preferred)

    @cached_property
    def _all_titles(self) -> _Titles:
        return self._titles(None)

    def _titles(self, ids: Iterable[str] | None) -> _Titles:
        titles = defaultdict(list)
        for key, title in self._archive.titles(ids):
            if len(letters := letters_of(title)) >= _SHORTEST_TITLE:
                titles[letters[:_SHORTEST_TITLE]].append((letters, key))
        return titles


def _without_brackets(doi: str) -> str:
    """A DOI may hold brackets, but one that it has not opened belongs to the sentence."""
    doi = doi.rstrip(".,;]")
    return doi[:-1] if doi.endswith(")") and doi.count(")") > doi.count("(") else doi
