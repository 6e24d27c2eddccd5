"""Reads the XML of EndNote, which Zotero and Mendeley write too, of RefWorks and of EBSCO."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, partial

from lxml import etree

from litsift.formats.entry import Entry, Fields
from litsift.formats.readers.tag_records import as_ris, refworks_record, ris_record
from litsift.formats.readers.tagged import Tags
from litsift.formats.readers.xml_records import Element, Parse, read_xml
from litsift.formats.vendor_fields import AS_RIS

_ROOTS = ("xml", "records", "refworks")
_FIRST_RECORD = re.compile(r"<(?:record|rec|reference)[\s>]|<records(?:\s*/>|>\s*</records>)")
_NOTES = "notes"


def is_citation_xml(root: str, opening: str) -> bool:
    """Whether a file is of one of these kinds. Many others have the same outermost element."""
    return root in _ROOTS and bool(_FIRST_RECORD.search(opening))


def read_citation_xml(chunks: Iterable[bytes], root: str, encoding: str) -> Iterator[Entry]:
    """Yield the records of a file whose outermost element is `root`."""
    parsers: dict[str, Parse] = {
        "record": partial(_record, "endnote_xml"),
        "rec": partial(_record, "ebsco_xml"),
    }
    parsers = {"reference": _refworks} if root == "refworks" else parsers
    for entry in read_xml(chunks, root, parsers, encoding):
        # Only the notes hold a decision, and not the user's columns that litsift's note restores.
        notes = entry.record.pop(_NOTES, "") if isinstance(entry.record, dict) else ""
        yield entry._replace(decided={"notes": notes})


def _record(format_name: str, element: Element) -> Iterator[Fields]:
    tags = as_ris(_tags(element, format_name), format_name)
    yield ris_record(tags) | {_NOTES: "\n".join(tags.get("N1", ()))}


def _refworks(element: Element) -> Iterator[Fields]:
    tags: Tags = {}
    for child in element:
        tags.setdefault(str(child.tag), []).append(_text(child))
    yield refworks_record(tags) | {_NOTES: "\n".join(tags.get("no", ()))}


def _tags(element: Element, format_name: str) -> Tags:
    """Return the texts at the format's paths. A second path for a tag only fills a gap."""
    tags: Tags = {}
    for tag, paths in AS_RIS[format_name].items():
        for path in paths:
            if texts := [text for found in _xpath(path)(element) if (text := _text(found))]:
                tags[path] = texts
                if tag not in ("KW", "N1", "UR"):
                    break
    return tags


@cache
def _xpath(path: str) -> etree.XPath:
    return etree.XPath(path, smart_strings=False)


def _text(found: Element | str) -> str:
    """Return the text of all of a field's styles. EndNote ends its lines with carriage returns."""
    text = found if isinstance(found, str) else "".join(found.itertext())
    return text.replace("\r", "\n").strip()
