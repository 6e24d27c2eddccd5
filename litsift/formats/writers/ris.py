"""Writes RIS that Zotero, EndNote and ASReview take, and that litsift reads back whole."""

from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from litsift.formats import notes
from litsift.formats.columns import FIELD_COLUMNS, column_key
from litsift.formats.dates import iso_date
from litsift.formats.entry import Fields
from litsift.formats.own_table import whole_decision

# RIS has no tags for these, so they travel in litsift's note.
_NOTED = (
    *("id", "relevant", "probability", "source", "duplicate_of", "labels", "reviewer", "note"),
    *("labelled_at", "imported_from", "imported_at", "mesh", "publication_types", "topics"),
    *("date", "extra"),
)
_DETAIL_COLUMNS = {
    "TY": ("ty",),
    "VL": FIELD_COLUMNS["volume"],
    "IS": FIELD_COLUMNS["issue"],
    "SP": FIELD_COLUMNS["pages"],
    "EP": ("pageend", "endpage", "lastpage", "ep"),
    "SN": ("issn", "sn"),
    "PB": ("publisher", "pb"),
    "LA": ("language", "la"),
    "UR": FIELD_COLUMNS["links"],
}


def write_ris(records: Iterable[Fields], output: IO[bytes], criteria: Sequence[str]) -> None:
    """Write a RIS record for each record, with the line ends that the format prescribes."""
    for record in records:
        # On one line, a user's text cannot pass for a tag.
        lines = (
            f"{tag}  - {text}\r\n"
            for tag, value in _tags(record, criteria)
            if (text := " ".join(value.splitlines()).strip())
        )
        output.write(f"{''.join(lines)}ER  - \r\n\r\n".encode())


def _tags(record: Fields, criteria: Sequence[str]) -> Iterator[tuple[str, str]]:
    details, date = _details(record.get("extra", {})), iso_date(record.get("date", "")[:100])
    kind = details.pop("TY")
    yield "TY", kind if kind.isalpha() and kind.isupper() else "JOUR"
    yield "ID", record["id"]
    yield "TI", record.get("title", "")
    yield from (("AU", author) for author in record.get("authors", ()))
    yield "T2", record.get("journal", "")
    yield "PY", date[:4]
    yield "DA", date.replace("-", "/") if len(date) > 4 else ""
    yield "DO", record.get("doi", "")
    yield "AN", record["id"]
    yield from details.items()
    yield "AB", record.get("abstract", "")
    yield from (("KW", keyword) for keyword in record.get("keywords", ()))
    yield "N1", notes.ASREVIEW_NOTES[whole_decision(record, criteria)]
    noted = {name: record[name] for name in _NOTED if record.get(name) not in (None, "", {})}
    yield "N1", notes.make_litsift_note(noted)


def _details(extra: Fields) -> dict[str, str]:
    """Return the volume, pages and the like, under whichever names they were imported."""
    keyed = {column_key(name): str(value) for name, value in extra.items() if value}
    details = {
        tag: next((keyed[key] for key in keys if key in keyed), "").partition("\n")[0]
        for tag, keys in _DETAIL_COLUMNS.items()
    }
    first, _, last = details["SP"].partition("-")
    return details | {"SP": first, "EP": details["EP"] or last.strip("-")}
