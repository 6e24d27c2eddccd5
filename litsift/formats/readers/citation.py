"""Makes an article of a citation's fields, whichever table or tagged format they came from."""

import hashlib
import re
import string
import unicodedata
from collections.abc import Mapping

from lfs import InvalidRecordError
from lfs.article import RETRACTED, says_retracted
from lfs.plain import bare_doi, one_line, plain_text
from lfs.queries.fields import MESH_TERMS
from litsift.formats import notes
from litsift.formats.dates import iso_date
from litsift.formats.entry import Fields
from litsift.formats.locators import source_parts, with_locators
from litsift.formats.values import PUBMED_LINK, as_typed, mesh_names, pmid_in, qualified_terms

LIST_FIELDS = ("authors", "mesh", "publication_types", "keywords", "topics")

_CONTENT_FIELDS = {*LIST_FIELDS, "title", "abstract", "journal", "date", "year", "doi", "retracted"}
_FROM_PUBMED = re.compile(r"pubmed|medline|\bnlm\b|cmedm", re.I)
_OVID_MEDLINE_LINK = re.compile(r"[?&]D=(?:med|prem|mes|pmnm)\w*&\S*?\bAN=(\d{1,9})\b")
_PMID_NOTE = re.compile(r"^(?:<p>)?(?:PMID|PubMed ID|NLM UID):? *(\d{1,9})\b", re.M)
_EMBASE_SOURCE = re.compile(r"(.+?) \((\d{4})\)")
_EMBASE_DATE = "Date of Publication:"
_NLM_SOURCE = re.compile(r"[.;] (\d{4}(?: [A-Z][a-z]{2}(?: \d\d?\b)?)?)")
_OVID_SUFFIX = re.compile(r"(?: \[(?:References|Review|\d+ refs)\]\.?)+$")
_NO_ABSTRACT = re.compile(r"\[?no abstract(?: is)?(?: available)?\.?\]?\.?", re.I)
_EBSCO_NOTICE = re.compile(
    r"\[ABSTRACT FROM (?:AUTHOR|PUBLISHER)\]|Copyright of .{1,300}? is the property of "
    r".*?(?:\(Copyright applies to all Abstracts\.?\)|$)"
)
_NOT_PLAIN = re.compile("[&<\xa0\t\r\n]|  ")
_TYPOGRAPHY = re.compile("[\u2010-\u201f]")
_NOT_WORDS = (string.whitespace + string.punctuation).encode()


def citation_record(
    fields: Fields, extra: Fields, day_first: bool | None = None, corrections: Fields | None = None
) -> Fields:
    """Return a JSON article. `fields` has lists for `LIST_FIELDS`, and text for the rest.

    `corrections` replace fields without changing the `stable_id`.

    >>> citation_record({"title": "An <i>invented</i> title", "year": "2020"}, {})
    {'title': 'An invented title', 'date': '2020', 'id': 'ref-...', 'extra': {}}
    """
    record = _content(fields, day_first)
    ours = notes.litsift_note(fields.get("notes", ""))
    pmid = pmid_in(corrections.get("pmid", "")) if corrections else ""
    article_id = ours.get("id") or pmid or _pmid(fields) or as_typed(fields.get("id", ""))
    if not article_id and not record.keys() & {"title", "abstract"}:
        raise InvalidRecordError("no title, abstract or id")
    article_id = article_id or stable_id(record, fields)
    if corrections:
        fields = fields | corrections
        if not _CONTENT_FIELDS.isdisjoint(corrections):
            record = _content(fields, day_first)
    if ours:
        added = notes.added_keywords(record.get("keywords", []), ours)
        record |= {name: ours[name] for name in (*LIST_FIELDS, "date") if name in ours}
        record |= {"keywords": [*ours["keywords"], *added]} if added else {}
        extra = notes.with_restored_extras(extra, ours)
    else:
        _drop_notices(record)
        if "mesh" in fields and (qualified := qualified_terms(map(one_line, fields["mesh"]))):
            extra[MESH_TERMS] = "; ".join(qualified)
    lacks_source = "source" in fields and not ("journal" in record and "date" in record)
    if lacks_source and (cited := source_parts(fields["source"])):
        record = {"journal": _text(cited.get("journal", "")), "date": cited["year"]} | record
    return record | {"id": article_id, "extra": with_locators(extra, fields)}


def stable_id(record: Fields, fields: Mapping[str, str]) -> str:
    """Return an id for a record that has none. Collections store it, so it must never change.

    It leaves out what people and screening tools add or respell, such as decisions. A DOI alone
    will not do: all the abstracts of a conference may share one.
    """
    first_page = re.split("[-\u2013]", fields.get("pages", ""))[0]
    date, authors = record.get("date", ""), "".join(record.get("authors", ()))
    parts = [record.get(name, "") for name in ("title", "abstract", "doi", "journal")]
    numbers = (fields.get("volume", ""), fields.get("issue", ""), first_page)
    parts += [date[:4], authors, *(re.sub(r"[.,]0$", "", number) for number in numbers)]
    if not (first_page or record.keys() & {"abstract", "doi"}):
        # Little else tells one "Editorial" from the next.
        number = fields.get("accession") or fields.get("record_number", "")
        parts += [date, number.removesuffix(".0"), fields.get("links", "")]
        if not (date or authors):
            parts.append(notes.without_decisions(fields.get("vendor_notes", "")))
    text = unicodedata.normalize("NFKC", "\x1f".join(parts))
    text = text if text.isascii() else _TYPOGRAPHY.sub("", text)
    words = text.encode(errors="replace").lower().translate(None, _NOT_WORDS)
    digest = hashlib.blake2b(words, digest_size=8)
    return f"ref-{digest.hexdigest()}"


def _content(fields: Fields, day_first: bool | None) -> Fields:
    get = fields.get
    journal, date, year = get("journal", ""), get("date", ""), get("year", "")
    if source := get("source", ""):
        # Embase and PubMed give the journal, the date and the DOI as one line of text.
        if embase := _EMBASE_SOURCE.match(source):
            journal, year = journal or embase[1], year or embase[2]
            date = date or source.partition(_EMBASE_DATE)[2]
        elif nlm := _NLM_SOURCE.search(source):
            journal, date = journal or source[: nlm.start()], date or nlm[1]
    if month := get("month"):
        date = date or f"{month.removesuffix('.0')} {get('day', '').removesuffix('.0')}"
    title, abstract = _text(get("title", "")), _text(get("abstract", ""))
    record = {
        "title": _OVID_SUFFIX.sub("", title) if "]" in title[-2:] else title,
        "abstract": "" if _NO_ABSTRACT.fullmatch(abstract) else abstract,
        "date": iso_date(date[:100], year[:100], day_first),
        "journal": _text(journal),
        "doi": bare_doi(get("doi") or source.partition("doi")[2]) or _linked_doi(get("links", "")),
    }
    lists = {name: _items(name, fields[name]) for name in LIST_FIELDS if name in fields}
    if get("retracted", "").lower() in ("true", "1", "yes"):
        lists["publication_types"] = [*lists.get("publication_types", ()), RETRACTED]
    return {name: value for name, value in (record | lists).items() if value}


def _drop_notices(record: Fields) -> None:
    abstract = record.get("abstract", "")
    if "[ABSTRACT FROM" in abstract or " is the property of " in abstract:
        record["abstract"] = one_line(_EBSCO_NOTICE.sub("", abstract))


def _text(text: str) -> str:
    return plain_text(text.replace("\xa0", " "))


def _items(name: str, items: list[str]) -> list[str]:
    if name == "mesh":
        return mesh_names(map(one_line, items))
    is_plain = not _NOT_PLAIN.search("".join(items))
    cleaned = list(filter(None, map(str.strip if is_plain else _text, items)))
    if name == "publication_types":
        cleaned = [RETRACTED if says_retracted(kind) else kind for kind in cleaned]
    if name == "authors":
        return [
            one if ", " in one or "," not in one else one.replace(",", ", ").strip(", ")
            for one in cleaned
        ]
    return list(dict.fromkeys(cleaned))


def _linked_doi(links: str) -> str:
    found = re.search(r"(?:doi\.org/|[?&]DO=)([^\s&;]+)", links)
    return bare_doi(found[1]) if found else ""


def _pmid(fields: Fields) -> str:
    """Return a citation's PMID, if it has one.

    Each database keeps the PMID in another field, which it also uses for other numbers.
    """
    if pmid := pmid_in(fields.get("pmid", "")):
        return pmid
    if fields.get("id"):
        return ""
    database, accession = fields.get("database", "").lower(), fields.get("accession", "")
    if "scopus" in database:
        pmid = pmid_in(fields.get("maybe_scopus_pmid", ""))
    elif "embase" in database:
        pmid = pmid_in(fields.get("maybe_embase_pmid", ""))
    elif _FROM_PUBMED.search(database) or _FROM_PUBMED.match(accession):
        ovid = fields.get("maybe_ovid_pmid", "") if "ovid" in database else ""
        pmid = pmid_in(accession) or pmid_in(ovid)
    if pmid:
        return pmid
    links = fields.get("links", "")
    found = {*PUBMED_LINK.findall(links), *_OVID_MEDLINE_LINK.findall(links)}
    found = found or set(_PMID_NOTE.findall(fields.get("notes", "")))
    return found.pop() if len(found) == 1 else ""
