"""Writes EndNote's XML, which Zotero, Mendeley and Covidence take too."""

import re

from lxml import etree

from litsift.formats.readers.tagged import Tags
from litsift.formats.vendor_fields import AS_RIS, KINDS
from litsift.formats.writers.reference import endnote_name

XML_START = b'<?xml version="1.0" encoding="UTF-8"?>\n<xml><records>\n'
XML_END = b"</records></xml>\n"

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_REPEATED_TAGS = ("AU", "KW", "UR", "L1")


def endnote_xml_bytes(tags: Tags) -> bytes:
    """Return one record's element."""
    record, kind = etree.Element("record"), KINDS.get(tags["TY"][0], KINDS["JOUR"])
    etree.SubElement(record, "ref-type", name=kind.endnote).text = str(kind.number)
    for tag, (path, *_) in AS_RIS["endnote_xml"].items():
        # EndNote numbers the records of a library itself.
        if tag not in tags or tag in ("TY", "ID"):
            continue
        *outer, name = path.split("/")
        parent = record
        for step in outer:
            found = parent.find(step)
            parent = etree.SubElement(parent, step) if found is None else found
        for value in tags[tag] if tag in _REPEATED_TAGS else ["\r".join(tags[tag])]:
            text = endnote_name(value) if tag == "AU" else value
            etree.SubElement(parent, name).text = _NOT_IN_XML.sub(" ", text)
    return etree.tostring(record, encoding="utf-8") + b"\n"
