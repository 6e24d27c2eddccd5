"""What the tags of RIS, MEDLINE, Web of Science and EndNote mean."""

import re
from collections.abc import Mapping

from lfs import InvalidRecordError
from lfs.plain import one_line
from litsift.formats.entry import Fields
from litsift.formats.readers.citation import LIST_FIELDS, RETRACTED, citation_record
from litsift.formats.readers.tagged import Dialect, Tags
from litsift.formats.values import terms

# For each field, its tags, the best first.
_RIS = {
    "title": "TI T1 CT BT ST",
    "abstract": "AB N2",
    "authors": "AU A1",
    "journal": "JF T2 JO JA J2 J1",
    "year": "PY Y1",
    "date": "DA Y1 PY",
    "doi": "DO DI",
    "keywords": "KW",
    "publication_types": "M3",
    "pmid": "PM",
    "scopus_pmid": "C2",
    "embase_pmid": "C5",
    "ovid_pmid": "ID",
    "accession": "AN",
    "record_number": "ID",
    "volume": "VL",
    "issue": "IS",
    "pages": "SP",
    "notes": "N1",
    "vendor_notes": "N1",
}
_MEDLINE = {
    "pmid": "PMID",
    "title": "TI BTI TT",
    "abstract": "AB OAB",
    "authors": "FAU AU CN",
    "journal": "TA JT BTI",
    "date": "DP",
    "keywords": "OT",
    "mesh": "MH",
    "publication_types": "PT",
    "volume": "VI",
    "issue": "IP",
    "pages": "PG",
}
_WEB_OF_SCIENCE = {
    "title": "TI",
    "abstract": "AB",
    "authors": "AF AU CA",
    "journal": "SO",
    "year": "PY",
    "date": "PD",
    "doi": "DI",
    "keywords": "DE ID",
    "publication_types": "DT",
    "pmid": "PM",
    "accession": "UT",
    "volume": "VL",
    "issue": "IS",
    "pages": "BP",
}
_ENDNOTE_AS_RIS = {
    pair[0]: pair[2:]
    for pair in (
        *("0 TY", "T TI", "X AB", "A AU", "J JF", "B T2", "D PY", "8 DA", "R DO", "K KW"),
        *("9 M3", "M AN", "V VL", "N IS", "P SP", "Z N1", "U UR", "W DP", "~ DB"),
    )
}
# Kept under `extra`, with these names. RIS keeps its other tags too: people fill them in.
_DETAILS = ("volume", "issue", "pages", "accession", "record_number", "notes")
_SUBSTANCE = re.compile(r"(?:EC )?[\dA-Z.-]+\s\(")


def ris_record(tags: Tags) -> Fields:
    """Return the article of a RIS record."""
    fields, used = _fields(tags, _RIS)
    fields["database"] = " ".join(tags.get("DB", []) + tags.get("DP", []))
    fields["links"] = "\n".join(tags.get("UR", []) + tags.get("L2", []))
    if "keywords" in fields:
        fields["keywords"] = terms("\n".join(fields["keywords"]))
    if "psyc" in fields["database"].lower() or "D=psyc" in fields["links"]:
        # PsycINFO has its subject classes there.
        fields.pop("publication_types", None)
    _add_last_page(fields, tags.get("EP"))
    extra = _details(fields)
    for tag, values in tags.items():
        if tag not in used and tag != "EP" and (value := "\n".join(values).strip()):
            extra["url" if tag == "UR" else tag] = value
    return citation_record(fields, extra)


def _endnote_record(tags: Tags) -> Fields:
    return ris_record({_ENDNOTE_AS_RIS.get(tag, f"%{tag}"): values for tag, values in tags.items()})


def _medline_record(tags: Tags) -> Fields:
    fields, _ = _fields(tags, _MEDLINE)
    if not fields.get("pmid", "").isdigit():
        raise InvalidRecordError("its PMID is not a number")
    identifiers = map(one_line, tags.get("AID", []) + tags.get("LID", []))
    fields["doi"] = next((one[:-5].replace(" ", "") for one in identifiers if "[doi]" in one), "")
    # An RN line is a substance with its registry number, or a supplementary concept without.
    concepts = [one for one in tags.get("RN", []) if not _SUBSTANCE.match(one)]
    fields["mesh"] = fields.get("mesh", []) + concepts
    if "RIN" in tags:
        fields["publication_types"] = [*fields.get("publication_types", []), RETRACTED]
    extra = _details(fields) | ({"pmcid": tags["PMC"][0]} if "PMC" in tags else {})
    return citation_record(fields, extra)


def _web_of_science_record(tags: Tags) -> Fields:
    fields, _ = _fields(tags, _WEB_OF_SCIENCE)
    fields["authors"] = terms("\n".join(fields.get("authors", [])))
    fields["keywords"] = terms(one_line(";".join(tags.get("DE", []) + tags.get("ID", []))))
    fields["publication_types"] = terms(one_line(";".join(tags.get("DT", []))))
    _add_last_page(fields, tags.get("EP"))
    return citation_record(fields, _details(fields))


def _fields(tags: Tags, meanings: Mapping[str, str]) -> tuple[Fields, set[str]]:
    """Return each field from its best tag, and the tags that need no keeping besides."""
    fields: Fields = {}
    used = set()
    for name, candidates in meanings.items():
        for tag in candidates.split():
            if any(values := tags.get(tag, ())):
                if name in LIST_FIELDS:
                    fields[name] = values
                elif name in ("abstract", "title", "notes", "vendor_notes"):
                    fields[name] = "\n".join(dict.fromkeys(values))
                else:
                    fields[name] = one_line(next(filter(None, values)))
                if not name.endswith("_pmid"):
                    used.add(tag)
                break
    return fields, used


def _add_last_page(fields: Fields, last: list[str] | None) -> None:
    if last and last[0] and "pages" in fields:
        fields["pages"] += f"-{last[0]}"


def _details(fields: Fields) -> Fields:
    return {name: fields[name] for name in _DETAILS if name in fields}


# Text that has passed through a word processor or a web page has other spaces and dashes.
_RIS_GAP = r"(?:[ \xa0]{2}|\t)[-\u2013]"
RIS = Dialect(re.compile(rf"([A-Z][A-Z0-9]){_RIS_GAP}"), "TY", "ER", ris_record)
# Only where the file's first record is so written, since a wrapped line may start with "CI - ".
_NARROW_RIS = RIS._replace(tag=re.compile(r"[ \t]*([A-Z][A-Z0-9]) *-(?!\S)"))
MEDLINE = Dialect(
    re.compile(r"(?=[A-Z \xa0]{4}[-\u2013])([A-Z]{2,4})[ \xa0]*[-\u2013](?!\S)"),
    "PMID",
    None,
    _medline_record,
    once=frozenset({"OWN", "TI"}),
    last=frozenset({"SO", "BTI"}),
)
WEB_OF_SCIENCE = Dialect(re.compile(r"([A-Z][A-Z0-9])(?!\S)"), "PT", "ER", _web_of_science_record)
ENDNOTE = Dialect(re.compile(r"%(\S)(?!\S)"), "0", None, _endnote_record, notes="Z")

_SIGNS = (
    (re.compile(rf"^TY{_RIS_GAP}", re.M), RIS),
    (re.compile(r"^[ \t]*TY *- [A-Z]+ *$", re.M), _NARROW_RIS),
    (re.compile(r"^PMID-[ \xa0]+\d+\s*^[A-Z \xa0]{4}[-\u2013]", re.M), MEDLINE),
    (re.compile(r"^PT [A-Z]\s*^[A-Z][A-Z0-9] ", re.M), WEB_OF_SCIENCE),
    (re.compile(r"^%0 [A-Z]", re.M), ENDNOTE),
)


def dialect_of(opening: str) -> Dialect | None:
    """Return the tagged format whose first record starts earliest in this text."""
    found = [
        (sign.start(), n) for n, (signs, _) in enumerate(_SIGNS) if (sign := signs.search(opening))
    ]
    return _SIGNS[min(found)[1]][1] if found else None
