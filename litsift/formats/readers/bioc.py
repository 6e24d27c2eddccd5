"""Makes articles of BioC documents, as PubTator, LitCovid and PMC give them in JSON and XML."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import msgspec

from lfs import InvalidRecordError
from lfs.plain import one_line
from litsift.formats.entry import Fields
from litsift.formats.readers.citation import citation_record
from litsift.formats.readers.xml_records import Element, whole_text
from litsift.formats.values import author_names, pmid_in

# Other articles' titles would make this one seem to be about their subjects.
_REFERENCES = ("ref", "references")
_SECTION_OF_TYPE = {"front": "title", "t": "title", "a": "abstract"}
_IDENTIFIER_KEYS = ("identifier", "Identifier", "MESH", "NCBI Gene", "NCBI Taxonomy", "NCBI:txid")
_BARE_MESH = re.compile(r"[CD]\d{6,9}")
_PERSON = re.compile(r"surname:([^;]*)(?:;given-names:([^;]*))?")


class Annotation(msgspec.Struct):
    """A mention of an entity in a BioC passage."""

    text: str | None = None
    infons: dict[str, Any] = {}


class Passage(msgspec.Struct):
    """A title, a paragraph or the like, or one of its sentences."""

    text: str | None = None
    infons: dict[str, Any] = {}
    annotations: list[Annotation] = []
    sentences: list[Passage] = []


class Document(msgspec.Struct):
    """A BioC document, with the fields that PubTator adds."""

    passages: list[Passage]
    id: str | int | None = None
    key: Any = msgspec.field(name="_id", default=None)
    pmid: str | int | None = None
    pmcid: str | None = None
    date: Any = None
    journal: str | None = None
    authors: list[str] | None = None


def bioc_json_record(value: object) -> Fields:
    """Return the article of a decoded JSON document."""
    try:
        return bioc_record(msgspec.convert(value, Document))
    except msgspec.ValidationError as error:
        raise InvalidRecordError(f"not a BioC document: {error}") from None


def bioc_xml_records(element: Element) -> Iterator[Fields]:
    """Yield the article of a <document>."""
    passages = [_xml_passage(passage) for passage in element.iterchildren("passage")]
    yield bioc_record(Document(passages, whole_text(element.find("id"))))


def bioc_record(document: Document) -> Fields:
    """Return a document's article, with its sections and a record for each mention."""
    parts, entities = list[tuple[str, str]](), list[Fields]()
    for passage in document.passages:
        section = _section(passage.infons, is_first=not parts)
        if section not in _REFERENCES:
            parts.append((section, _passage_text(passage, section)))
            for holder in (passage, *passage.sentences):
                entities += (_entity(one, section) for one in holder.annotations if one.text)
    front = {
        key: str(value or "") for one in document.passages[:1] for key, value in one.infons.items()
    }
    pmcid = (document.pmcid or front.get("article-id_pmc", "")).removeprefix("PMC")
    fields = {
        "id": _identifier(document, front, pmcid),
        "title": " ".join(text for section, text in parts if section == "title"),
        "abstract": " ".join(text for section, text in parts if section == "abstract"),
        "authors": document.authors or _authors(front),
        "journal": document.journal or "",
        "source": front.get("journal", ""),
        "date": document.date if isinstance(document.date, str) else "",
        "year": front.get("year", ""),
        "doi": front.get("article-id_doi", ""),
    }
    record = citation_record(fields, {"pmcid": f"PMC{pmcid}"} if pmcid else {})
    body = (part for part in parts if part[1] and part[0] not in ("title", "abstract"))
    sections = [
        {"name": name, "text": "\n".join(text for _, text in group)}
        for name, group in groupby(body, itemgetter(0))
    ]
    return record | {"sections": sections, "entities": entities}


def mention(kind: object, identifier: object, text: str, name: object, section: str) -> Fields:
    """Return an entity as articles hold it, without what is unknown."""
    known = "" if identifier in (None, "-", "None", "MESH:-1", "-1") else str(identifier).strip()
    entity = {
        "type": kind,
        "id": f"MESH:{known}" if _BARE_MESH.fullmatch(known) else known,
        "text": text,
        "name": name,
        "section": section,
        "source": "pubtator",
    }
    return {key: str(value) for key, value in entity.items() if value}


def _entity(annotation: Annotation, section: str) -> Fields:
    infons = annotation.infons
    identifier = next((infons[key] for key in _IDENTIFIER_KEYS if infons.get(key)), None)
    name = infons.get("name") or infons.get("representative_name")
    return mention(infons.get("type"), identifier, annotation.text or "", name, section)


def _section(infons: dict[str, Any], *, is_first: bool) -> str:
    if section := infons.get("section_type"):
        return str(section).lower()
    kind = str(infons.get("type") or "").lower()
    kind = _SECTION_OF_TYPE.get(kind, kind)
    if kind in ("", "title"):
        return "title" if is_first else "paragraph" if kind else "abstract"
    return "abstract" if kind.startswith("abstract") else kind


def _passage_text(passage: Passage, section: str) -> str:
    text = one_line(passage.text or " ".join(one.text or "" for one in passage.sentences))
    if section == "abstract" and "title" in str(passage.infons.get("type")):
        return "" if text.lower() in ("", "abstract") else f"{text.rstrip(':')}:"
    return text


def _identifier(document: Document, front: dict[str, str], pmcid: str) -> str:
    """Return a document's PMID, or else its own id.

    With full text, that id is the PMC number, and gets a prefix so as not to pass for a PMID.
    """
    from_key = document.key.split("|")[0] if isinstance(document.key, str) else ""
    for candidate in (document.pmid, front.get("article-id_pmid"), from_key):
        if pmid := pmid_in(str(candidate or "")):
            return pmid
    given = str(document.id or "")
    return f"PMC{pmcid}" if pmcid and given in ("", pmcid) else given


def _authors(front: dict[str, str]) -> list[str]:
    people = (_PERSON.match(front.get(f"name_{number}", "")) for number in range(len(front)))
    names = [", ".join(filter(None, person.groups())) for person in people if person]
    return names or author_names(front.get("authors", ""))


def _xml_passage(element: Element) -> Passage:
    annotations = [
        Annotation(one.findtext("text"), _infons(one.iterchildren("infon")))
        for one in element.iterchildren("annotation")
    ]
    sentences = [_xml_passage(sentence) for sentence in element.iterchildren("sentence")]
    infons = _infons(element.iterchildren("infon"))
    return Passage(whole_text(element.find("text")), infons, annotations, sentences)


def _infons(elements: Iterable[Element]) -> dict[str, Any]:
    return {infon.get("key", ""): infon.text for infon in elements}
