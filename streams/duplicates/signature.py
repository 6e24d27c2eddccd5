"""What the index keeps of a record to compare it with others, and the keys that find it."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import msgspec
from xxhash import xxh3_64_intdigest

from lfs import Article
from lfs.learned.views import word_sets
from lfs.plain import bare_doi, plain_text
from lfs.text import fold

_TITLE_LENGTH, _OPENING_LENGTH, _FIELD_LENGTH = 400, 600, 120
_AUTHORS_KEPT, _OPENING_BYTES = 4, 32
_KEY_LETTERS = 12
_SPACED = bytes(b if b > 127 or chr(b).isalnum() else 32 for b in range(256)).lower()
# Some databases spell Greek letters out.
_GREEK = {
    ord(unicodedata.lookup(f"GREEK SMALL LETTER {name}")): name
    for name in ("alpha", "beta", "gamma", "delta", "epsilon", "kappa")
}
# What databases add to a title: a conference's number before it, and notes after it.
_NUMBER_BEFORE = re.compile(r"(?:Abstract )?([A-Z]{0,4}-?\d+(?:[-.]\d+){0,3}[A-Za-z]?)[.:)] ")
_NOTE_AFTER = re.compile(
    r"(?<=.{8})(?:\[(?!\d+\w?\]|part)(?:[^\]]*+$|[^\]]*+\](?=\W*+(?:$|\[)))"
    r"|\((?:structured|provisional) abstract\)|\(brief record\)|\(review\)"
    r"|\((?:reprinted|retracted|abstract)\b).*",
    re.I,
)
# Web of Science marks an erratum by the place of the article that it corrects, and Embase by that
# article's journal, year and volume.
_CORRECTED = re.compile(r"\((?:vol\.? \d+, pg|[^()]{3,120} \((?:19|20)\d\d\) \d).*")
_ERRATUM = re.compile(r"\W*(?:erratum|corrigendum|correction)(?: to| for)? ?[-:.] ?", re.I)
_YEAR = re.compile(r"(?:1[89]|20)\d\d")
_NUMBER = re.compile(r"\d+")
_INITIALS = re.compile(r"\b[A-Z]{1,3}\b")
_NO_AUTHOR = re.compile(r"\W*(?:anon(?:ymous)?|no authors? .*|unknown|n/?a)\W*", re.I)
_MEETING = re.compile(r"(?:conference|meeting) (?:abstract|poster)|\babst\b", re.I)
_MEETING_JOURNAL = re.compile(r"\. ?Conference:|(?:Congress|Meeting) Abstracts")
# The names under `extra` that place an article in its journal, in lower case, without punctuation.
_DETAILS = {
    **dict.fromkeys(("volume", "vl", "vo", "journalvolume"), "volume"),
    **dict.fromkeys(("issue", "is", "ip", "number", "journalissue"), "issue"),
    **dict.fromkeys(("pages", "pg", "pagestart", "startpage", "firstpage", "bp"), "pages"),
    **dict.fromkeys(("ty",), "kind"),
}
_NO_DETAILS: dict[str, str] = {}


class Signature(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """A record's citation, nearly as it was given. Most are never compared, so it is not parsed.

    `title` is the title's folded words, and `opening` has a bit for each of the abstract's first
    words. `lead` is the code before the title, which may be a conference's number or a gene.
    """

    title: bytes
    doi: str
    authors: tuple[str, ...]
    year: int
    journal: str
    volume: str
    issue: str
    pages: str
    from_meeting: bool
    opening: bytes
    lead: bytes = b""

    def keys(self) -> list[int]:
        """Return hashes of which two records must share one to be compared.

        Each survives a difference that another does not, such as a typing error or a lost author.
        """
        letters = self.title.removeprefix(b"erratum ").replace(b" ", b"")
        keys = [letters] if letters else []
        name = surname(self.authors[0]) if self.authors else b""
        if name and letters:
            keys += (name + b" " + letters[:_KEY_LETTERS], letters[-_KEY_LETTERS:] + b" " + name)
        if self.pages and (page := _NUMBER.search(self.pages)):
            volume = _NUMBER.search(self.volume)
            place = f"{volume[0] if volume else self.year} {page[0]} ".encode()
            keys += (place + name, place + letters[:6])
        hashes = list({xxh3_64_intdigest(key) >> 1 for key in keys})
        return [*hashes, doi_key(self.doi)] if self.doi else hashes


Signed = tuple[bytes, list[int]]
pack = msgspec.msgpack.Encoder().encode
unpack = msgspec.msgpack.Decoder(Signature).decode


def doi_key(doi: str) -> int:
    """Return the key of the records that have a bare DOI."""
    return xxh3_64_intdigest(b"doi " + doi.encode()) >> 1


def signed(articles: Sequence[Article]) -> list[Signed]:
    """Return each article's packed signature, and its keys."""
    return [(pack(one), one.keys()) for one in _signatures(articles)]


def _signatures(articles: Sequence[Article]) -> Iterator[Signature]:
    openings = [plain_text(one.abstract[:_OPENING_LENGTH]) for one in articles]
    sets = word_sets(openings, _OPENING_BYTES).view(f"V{_OPENING_BYTES}")[:, 0].tolist()
    for article, opening in zip(articles, sets, strict=True):
        details = details_of(article.extra) if article.extra else _NO_DETAILS
        year, authors, journal = _YEAR.search(article.date), article.authors, article.journal
        lead = _NUMBER_BEFORE.match(plain_text(article.title[:_FIELD_LENGTH]))
        yield Signature(
            words(bare_title(article.title)),
            article.doi and bare_doi(article.doi)[: 2 * _FIELD_LENGTH],
            authors and _first_names(authors),
            int(year[0]) if year else 0,
            journal[: 2 * _FIELD_LENGTH],
            details.get("volume", ""),
            details.get("issue", ""),
            details.get("pages", ""),
            _is_from_meeting(article.publication_types, details.get("kind", ""), journal),
            opening if article.abstract else b"",
            words(lead[1]).replace(b" ", b"") if lead else b"",
        )


def _first_names(authors: tuple[str, ...]) -> tuple[str, ...]:
    named = authors[bool(_NO_AUTHOR.fullmatch(authors[0])) : _AUTHORS_KEPT]
    return tuple([one[:_FIELD_LENGTH] for one in named])


def _is_from_meeting(types: tuple[str, ...], kind: str, journal: str) -> bool:
    is_marked = (types or kind) and _MEETING.search(" ".join((*types, kind)))
    return bool(is_marked or (journal and _MEETING_JOURNAL.search(journal)))


def details_of(extra: Mapping[str, Any]) -> dict[str, str]:
    """Return the `volume`, `issue`, `pages` and `kind` among an article's other fields."""
    details: dict[str, str] = {}
    for key, value in extra.items():
        if (name := _detail_named(key)) and isinstance(value, (str, int, float)):
            text = str(value)[:_FIELD_LENGTH].strip().removesuffix(".0")
            if text and (name not in details or key.lower() == name):
                details[name] = text
    return details


def bare_title(title: str) -> str:
    """Return a title without markup, and without what databases add to it.

    >>> bare_title("T262. Tea in <i>vivo</i> [Erratum appears in 2022]")
    'Tea in vivo '
    """
    title = plain_text(title[:_TITLE_LENGTH])
    if number := _NUMBER_BEFORE.match(title):
        title = title[number.end() :]
    bare = _CORRECTED.sub("", title) if "(" in title else title
    if start := _ERRATUM.match(bare):
        bare = bare[start.end() :]
    prefix = "" if bare == title else "Erratum "
    return prefix + (_NOTE_AFTER.sub("", bare) if "[" in bare or "(" in bare else bare)


def words(text: str) -> bytes:
    """Return folded words with one space between each two."""
    spelt = text if text.isascii() else text.lower().translate(_GREEK)
    return b" ".join(fold(spelt, _SPACED).split())


@lru_cache(maxsize=1 << 14)
def surname(author: str) -> bytes:
    """Return the last word of the family name, however the name is written.

    >>> {surname(name) for name in ("de Varnholt, Ilse", "Varnholt IM", "Ilse M. Varnholt")}
    {b'varnholt'}
    """
    family = author.partition(",")[0]
    # A short name in capitals looks like initials, and stands before them.
    found = fold(_INITIALS.sub("", family), _SPACED).split() or fold(family, _SPACED).split()[:1]
    return found[-1] if found else b""


@lru_cache(maxsize=1 << 10)
def _detail_named(key: str) -> str | None:
    return _DETAILS.get(re.sub(r"[\W_]+", "", key[:_FIELD_LENGTH]).lower())
