"""The tagged formats: how each marks its fields, and how to tell it from a file's start."""

import re
from dataclasses import replace
from functools import partial

from litsift.formats.readers.tag_records import (
    cochrane_record,
    medline_record,
    refworks_record,
    renamed_record,
    ris_record,
    web_of_science_record,
)
from litsift.formats.readers.tagged import Dialect

# Text that has passed through a word processor or a web page has other spaces and dashes.
_RIS_GAP = r"(?:[ \xa0]{2}|\t)[-\u2013]"
_RIS = Dialect(rf"([A-Z][A-Z0-9]){_RIS_GAP}", "TY", "ER", ris_record, "TI|T1", any_order=True)
# Only where the file's first record is so written, since a wrapped line may start with "CI - ".
_NARROW_RIS = replace(_RIS, tag=r"[ \t]*([A-Z][A-Z0-9]) *-(?!\S)")
_MEDLINE = Dialect(
    r"(?=[A-Z \xa0]{4}[-\u2013])([A-Z]{2,4})[ \xa0]*[-\u2013](?!\S)",
    "PMID",
    None,
    medline_record,
    last=frozenset({"SO", "BTI"}),
)
_ERIC = Dialect(
    r"(?=[A-Z \xa0]{4,5}[-\u2013])([A-Z]{2,4})[ \xa0]*[-\u2013](?!\S)",
    "OWN",
    None,
    partial(renamed_record, "eric"),
)
_WEB_OF_SCIENCE = Dialect(r"([A-Z][A-Z0-9])(?!\S)", "PT", "ER", web_of_science_record)
_ENDNOTE = Dialect(
    r"(%\S)(?!\S)", "%0", None, partial(renamed_record, "endnote"), "%T", True, notes="%Z"
)
_UNTYPED_ENDNOTE = replace(_ENDNOTE, start="%T")
# Only RefWorks' own tags count, since a wrapped line may start with "CT scans".
_REFWORKS = Dialect(
    r"(RT|SR|ID|A[1-6BDNV]|T[1-3]|J[FO]|YR|F[DLU]|VO|vo|IS|S[FLNPT]|O[LPT]|K1|NO|ED|P[BP]|L[AKL]|"
    r"C[DLNR]|D[BOS]|IP|U[L1-9]|U1[0-5]|RD|MD|W[PTV]|PMC?ID)(?!\S)",
    "RT",
    None,
    refworks_record,
    "T1",
    notes="NO",
)
_COCHRANE = Dialect(
    r"(Record(?=\s#\d)|(?:ID|AU|TI|SO|YR|VL|NO|PG|PM|PT|XR|KY|CC|DOI|AB|US|PB|SN|EN|DE)(?=:)):?",
    "Record",
    None,
    cochrane_record,
)

_SIGNS = (
    (rf"^TY{_RIS_GAP}", _RIS),
    (r"^[ \t]*TY *- [A-Z]+ *$", _NARROW_RIS),
    (r"^PMID-[ \xa0]+\d+\s*^[A-Z \xa0]{4}[-\u2013]", _MEDLINE),
    (r"^PT [A-Z]\s*^[A-Z][A-Z0-9] ", _WEB_OF_SCIENCE),
    (r"^%0\s[A-Z]", _ENDNOTE),
)
# Below a table's header, these are only the text of a cell.
_WEAK_SIGNS = (
    (rf"^ER{_RIS_GAP}", _RIS),
    (r"^OWN\s[-\u2013]\sERIC", _ERIC),
    (r"^RT\s\w[^\n]{0,50}\n\s*^(?:SR|ID|A1|T1)\s", _REFWORKS),
    (r"^Record\s#\d+\sof\s\d+\s*^[A-Z]{2}:\s", _COCHRANE),
    (r"^%[AT] [^\n]*\n\s*^%[A-Z] ", _UNTYPED_ENDNOTE),
)


def dialect_of(opening: str, table_start: int) -> Dialect | None:
    """Return the tagged format whose sign comes earliest in this text."""
    found: dict[Dialect, int] = {}
    for signs, text in ((_SIGNS, opening), (_WEAK_SIGNS, opening[:table_start])):
        for pattern, dialect in signs:
            if sign := re.search(pattern, text, re.M):
                found.setdefault(dialect, sign.start())
    if _ENDNOTE in found:
        found.pop(_UNTYPED_ENDNOTE, None)
    return min(found, key=found.__getitem__, default=None)
