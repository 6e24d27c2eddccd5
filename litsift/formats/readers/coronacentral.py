"""Makes articles of CoronaCentral's records."""

from typing import Any

import msgspec

from lfs import InvalidRecordError
from litsift.formats.entry import Fields
from litsift.formats.readers.bioc import mention
from litsift.formats.readers.citation import citation_record

_Number = int | float | str | None


class _Record(msgspec.Struct):
    """A CoronaCentral record. Later releases split `categories` into topics and article types."""

    pubmed_id: _Number = None
    doi: str | None = None
    title: str | None = None
    abstract: str | None = None
    journal: str | None = None
    publish_year: _Number = None
    publish_month: _Number = None
    publish_day: _Number = None
    authors: list[str] | str | None = None
    categories: list[str] | None = None
    topics: list[str] | None = None
    articletypes: list[str] | None = None
    entities: list[dict[str, Any]] | None = None


def is_coronacentral(record: Fields) -> bool:
    """Whether a JSON object has CoronaCentral's fields instead of an id."""
    return "id" not in record and not record.keys().isdisjoint(
        ("pubmed_id", "cord_uid", "is_preprint", "publish_year")
    )


def coronacentral_record(value: Fields) -> Fields:
    """Return a record's article. Its predicted categories are topics, and no publication types."""
    try:
        given = msgspec.convert(value, _Record)
    except msgspec.ValidationError as error:
        raise InvalidRecordError(f"wrong type: {error}") from None
    texts = {
        "pmid": given.pubmed_id,
        "doi": given.doi,
        "title": given.title,
        "abstract": given.abstract,
        "journal": given.journal,
        "year": given.publish_year,
        "month": given.publish_month,
        "day": given.publish_day,
        "accession": value.get("cord_uid"),
        "links": value.get("url"),
    }
    fields: Fields = {name: str(text) for name, text in texts.items() if text}
    fields["topics"] = [
        *(given.categories or ()),
        *(given.topics or ()),
        *(given.articletypes or ()),
    ]
    authors = given.authors or []
    fields["authors"] = authors.split(";") if isinstance(authors, str) else authors
    ours = _Record.__struct_fields__
    record = citation_record(
        fields, {k: v for k, v in value.items() if k not in ours and v is not None}
    )
    return record | {"entities": [_entity(one, fields) for one in given.entities or ()]}


def _entity(given: Fields, fields: Fields) -> Fields:
    name, section = given.get("normalized") or given.get("name"), str(given.get("section") or "")
    start, end = given.get("start", given.get("start_pos")), given.get("end", given.get("end_pos"))
    located = section in ("title", "abstract") and type(start) is int and type(end) is int
    text = given.get("text") or (located and fields.get(section, "")[start:end]) or name or ""
    entity = mention(given.get("type"), given.get("id"), text, name, section)
    return entity | {"source": "coronacentral"}
