"""Reads the two forms of text that PubMed saves for people to read: summary and abstract."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from lfs import InvalidRecordError
from lfs.article import RETRACTED
from lfs.plain import one_line
from litsift.formats.entry import CUT_SHORT, Entry, Fields, too_large
from litsift.formats.readers.citation import citation_record
from litsift.formats.readers.pieces import Piece, read_pieces
from streams.records.article import MAX_RECORD_BYTES

_NUMBERED_LINE = re.compile(r"\n(\d{1,7}[:.])[ \xa0]")
_DATE = r"\d{4}(?: [A-Z][\w /-]{1,20})?[;:.]"
_SOURCE = re.compile(rf"\s*(?:\d+\. )?(?:RETRACTED ARTICLE\s+)?[^.?!]{{2,300}}\.\s{_DATE}")
_JOURNAL_AFTER_TITLE = re.compile(rf"(?<=[.?!]) (?=[^.?!]{{2,200}}\. {_DATE})")
_BOOK_AFTER_TITLE = re.compile(r"(?<=[.?!]) (?=\d{4}\b|In: |[^.?!]{2,50}: [^;]{2,200}; \d{4})")
_SUMMARY_PMID = re.compile(r"PMID:\s+(\d{1,9})[.;\s]")
_ABSTRACT_PMID = re.compile(r"^PMID:\s(\d{1,9})(?:\s+\[.*\])?[ \t]*$", re.M)
_PMCID = re.compile(r"PMCID:\s+(PMC\d+)")
_AUTHOR_LIST = re.compile(
    r"[^.?!:]{1,60}?\w [A-ZÀ-Þ]{1,4}(?: Jr| Sr| \d\w\w)?(?:[,;] |\.$)"
    r"|[^?!:]*\b(?:Group|Collaborat\w+|Investigators|Consortium|Committee|Society|Team)\b[^.]{0,99}\.$"
)
_AFFILIATION_MARK = re.compile(r"\((?:\d+|#)\)")
_NO_ABSTRACT = re.compile(
    r"(?:Author information|Collaborators|DOI|PMCID|PMID|Conflict of interest statement):|In: "
    r"|\[Article in |Copyright\b|©|\(c\) |Published by |This article is protected by copyright"
    r"|(?:Comment|Erratum|Update|Retraction|Republished|Expression of concern|Corrected and "
    r"republished|Summary for patients|Original report|Dataset use reported)"
    r" (?:in|on|of|for|from)\s*\n",
    re.I,
)


def pubmed_text_start(opening: str) -> int | None:
    """Return where the first record starts, if this is PubMed's text."""
    first = _NUMBERED_LINE.search(f"\n{opening}")
    pmid = _SUMMARY_PMID if first and first[1].endswith(":") else _ABSTRACT_PMID
    return first.start() if first and pmid.search(f"{opening}\n", first.start()) else None


def read_pubmed_text(blocks: Iterable[str]) -> Iterator[Entry]:
    """Yield each numbered record. Within one, a line may start with a number too."""
    held, parts, size, has_pmid, after_gap = None, list[str](), 0, False, True
    for piece in read_pieces(blocks, _NUMBERED_LINE):
        if _starts_record(piece, held, has_pmid=has_pmid, after_gap=after_gap):
            if held:
                yield _entry(held._replace(text="".join(parts)))
            held, parts, size, has_pmid = piece, [], 0, False
        if held and size <= MAX_RECORD_BYTES:
            parts.append(piece.text)
            size += len(piece.text)
        elif not held and _SUMMARY_PMID.search(f"{piece.text}\n"):
            yield Entry.broken(piece.line, "the record has no number at its start", piece.text[1:])
        has_pmid = has_pmid or "PMID:" in piece.text
        after_gap = not piece.text.rpartition("\n")[2].strip()
    if held:
        yield _entry(held._replace(text="".join(parts)))


def _starts_record(piece: Piece, held: Piece | None, *, has_pmid: bool, after_gap: bool) -> bool:
    if not piece.mark or (held and piece.mark[-1] != held.mark[-1]):
        return False
    is_next = int(piece.mark[:-1]) == (int(held.mark[:-1]) if held else 0) + 1
    if not held:
        return is_next or after_gap
    if piece.mark.endswith(":"):
        return has_pmid or (is_next and after_gap)
    return (has_pmid and is_next) or (after_gap and bool(_SOURCE.match(one_line(piece.text[:500]))))


def _entry(piece: Piece) -> Entry:
    if piece.is_too_large:
        return Entry.broken(piece.line, too_large(MAX_RECORD_BYTES), piece.text[1:])
    text = piece.text[len(piece.mark) + 2 :].replace("\xa0", " ")
    parse = _summary if piece.mark.endswith(":") else _abstract
    return Entry.parsed(piece.line, piece.text[1:], partial(parse, text))


def _summary(text: str) -> Fields:
    """Read "Authors. Title. Journal. Date;volume(issue):pages. doi: DOI. PMID: number."."""
    pmid, line = _pmid(_SUMMARY_PMID, f"{text}\n"), _unwrapped(text)
    authors, _, rest = line.partition(". ")
    # A title such as "Vitamin D." looks like an author, but has the journal right after it.
    if not _AUTHOR_LIST.match(f"{authors}.") or (_SOURCE.match(rest) and ". In: " not in rest):
        authors, rest = "", line
    found = [one for end in (_JOURNAL_AFTER_TITLE, _BOOK_AFTER_TITLE) if (one := end.search(rest))]
    end = min((one.start() for one in found), default=rest.find("PMID:"))
    return _record(pmid, text, {"title": rest[:end], "source": rest[end + 1 :]}, authors)


def _abstract(text: str) -> Fields:
    """Read paragraphs: the source, the title, the authors, and the abstract among some others."""
    pmid = _pmid(_ABSTRACT_PMID, text)
    text = _ABSTRACT_PMID.split(text)[0]
    if not re.search(r"\S *\n *\S", text):
        # Every line has a blank one after it, or every paragraph is one line.
        text = text.replace("\n\n", "\n") if "\n\n\n\n" in text else text
    paragraphs = [one.strip() for one in re.split(r"\n[ \t]*\n", text) if one.strip()]
    paragraphs = [one for one in paragraphs if one != "RETRACTED ARTICLE"] or [""]
    if _SOURCE.match(source := _unwrapped(paragraphs[0])):
        del paragraphs[0]
    else:
        source = _unwrapped(next((one for one in paragraphs if one.startswith("In: ")), ""))
    title, *rest = [one for one in paragraphs if not _NO_ABSTRACT.match(one)] or [""]
    authors = _AFFILIATION_MARK.sub("", _unwrapped(rest[0])) if rest else ""
    if _AUTHOR_LIST.match(authors) or authors == "[No authors listed]":
        del rest[0]
    else:
        authors = ""
    doi = re.search(r"^DOI: (\S+)", text, re.M)
    fields = {"title": _unwrapped(title), "abstract": " ".join(map(_unwrapped, rest))}
    return _record(pmid, text, fields | {"source": source, "doi": doi[1] if doi else ""}, authors)


def _record(pmid: str, text: str, fields: Fields, authors: str) -> Fields:
    people, _, groups = authors.removesuffix(".").replace("[No authors listed]", "").partition("; ")
    fields["authors"] = [name for name in people.split(", ") if name != "et al"] + groups.split(
        "; "
    )
    if re.search(r"RETRACTED ARTICLE|Retraction\sin\b", text):
        fields["publication_types"] = [RETRACTED]
    if not _SOURCE.match(fields["source"]):
        # A book names its year after its publisher.
        fields["year"] = "".join(re.findall(r"(?:^|; )(\d{4})\b", fields.pop("source"))[:1])
    pmcid = _PMCID.search(text)
    return citation_record(fields | {"pmid": pmid}, {"pmcid": pmcid[1]} if pmcid else {})


def _pmid(pattern: re.Pattern[str], text: str) -> str:
    if not (found := pattern.findall(text)):
        raise InvalidRecordError(f"the record has no PMID, or {CUT_SHORT}")
    if len(set(found)) > 1:
        raise InvalidRecordError("two records run together: the second has no number at its start")
    return str(found[0])


def _unwrapped(text: str) -> str:
    """Join lines. PubMed also breaks them after a hyphen, even within a DOI."""
    return one_line(re.sub(r"(?<=\w-) *\n+(?!\n|(?:and|or|to) )", "", text))
