"""Makes articles of CSL JSON, and of the JSON of OpenAlex, Lens, ClinicalTrials.gov and others."""

import re
from collections.abc import Iterator
from typing import Any

from lfs import InvalidRecordError
from lfs.article import RETRACTED
from litsift.formats.entry import Fields, too_large
from litsift.formats.readers.tag_records import as_ris, ris_record
from litsift.formats.values import terms
from litsift.formats.vendor_fields import AS_RIS
from streams.records.article import MAX_RECORD_BYTES

_SIGNS = {
    "authorships": "openalex",
    "lens_id": "lens",
    "protocolSection": "clinical_trials",
    "article_url": "publish_or_perish",
    "container-title": "csl",
    "issued": "csl",
    "author": "csl",
}
_FAMILY_NAME = ("dropping-particle", "non-dropping-particle", "family", "last_name")


def vendor_of(value: Fields) -> str | None:
    """Return the format of an object that is no article record as it stands."""
    if value.keys().isdisjoint(_SIGNS) or not value.keys().isdisjoint(("journal", "extra")):
        return None
    vendor = next(vendor for key, vendor in _SIGNS.items() if key in value)
    if vendor == "csl":
        is_structured = isinstance(value.get("issued") or value.get("author"), dict | list)
        return vendor if "type" in value and (is_structured or "container-title" in value) else None
    if vendor == "openalex":
        return vendor if "openalex.org/" in str(value.get("id")) else None
    return None if "id" in value else vendor


def vendor_record(value: Fields, vendor: str) -> Fields:
    """Return the article of an object in this vendor's format."""
    paths = [path for paths in AS_RIS[vendor].values() for path in paths]
    kept = {key: one for key, one in value.items() if isinstance(one, str | int | float)}
    tags = as_ris({path: list(_texts(value, path.split("/"))) for path in paths}, vendor)
    tags = {tag: texts for tag, texts in tags.items() if tag not in paths}
    if vendor == "csl":
        tags["KW"] = terms(";".join(tags.get("KW", ())), commas=True)
    if value.get("is_retracted") is True:
        tags["M3"] = [RETRACTED]
    record = ris_record(tags)
    record["extra"] |= {key: one for key, one in kept.items() if key not in (*paths, "id")}
    # A link names one record everywhere. Other ids, such as "item-1", only number a file's.
    if record["id"].startswith("ref-") and re.match("https?://", str(value.get("id"))):
        record["id"] = value["id"]
    elif vendor == "clinical_trials":
        record["id"] = record["extra"].get("accession", record["id"])
    return record


def _texts(value: Any, path: list[str]) -> Iterator[str]:  # noqa: ANN401
    """Yield the texts at a path, through any lists on the way."""
    for one in value if isinstance(value, list) else [value]:
        if not isinstance(one, dict):
            # Publish or Perish writes 0 for a number that it lacks.
            if not path and one and isinstance(one, str | int | float):
                yield str(one).strip()
        elif path == ["abstract_inverted_index"]:
            yield _uninverted(one.get(path[0]))
        elif path:
            # Lens lists identifiers as types with values.
            inner = one.get("value") if one.get("type") == path[0] else one.get(path[0])
            yield from _texts(inner, path[1:])
        else:
            yield _name_or_date(one)


def _name_or_date(value: Fields) -> str:
    def joined(*keys: str) -> str:
        return " ".join(part for key in keys if isinstance(part := value.get(key), str) and part)

    if isinstance(dates := value.get("date-parts"), list) and dates and isinstance(dates[0], list):
        return "-".join(_texts(dates[0], []))
    parts = joined(*_FAMILY_NAME), joined("given", "first_name"), joined("suffix")
    return ", ".join(filter(None, parts)) or joined("literal", "name", "raw", "collective_name")


def _uninverted(index: object) -> str:
    """Return the abstract that OpenAlex gives as each word's positions."""
    words = index.items() if isinstance(index, dict) else ()
    places = {
        place: word
        for word, own in words
        if isinstance(own, list)
        for place in own
        if isinstance(place, int)
    }
    if sum(map(len, places.values())) > MAX_RECORD_BYTES:
        raise InvalidRecordError(too_large(MAX_RECORD_BYTES))
    return " ".join(places[place] for place in sorted(places))
