"""Makes articles of the tags of RIS and MEDLINE, and of every format that is read as RIS."""

import re

from lfs import InvalidRecordError
from lfs.article import RETRACTED
from lfs.plain import bare_doi, one_line
from lfs.queries.fields import CHEMICALS, DATE_ONLINE, JOURNAL_TITLE, LANGUAGE
from litsift.formats.entry import Fields
from litsift.formats.locators import article_number
from litsift.formats.names import person
from litsift.formats.readers.citation import LIST_FIELDS, citation_record
from litsift.formats.readers.tagged import Tags
from litsift.formats.values import BLANKS, terms
from litsift.formats.vendor_fields import AS_RIS, TAGS, Names, ris_type

# Kept under `extra`, with these names. RIS keeps its other tags too: people fill them in.
_DETAILS = ("accession", "record_number", "notes")
_JOINED_FIELDS = frozenset(("abstract", "title", "notes", "vendor_notes"))
_COLLECTING_TAGS = ("KW", "N1", "UR")
_SUBSTANCE = re.compile(r"(?:EC )?[\dA-Z.-]+\s\((.*)")
_CENTRAL_PMID = re.compile(r"\bPUBMED (\d{1,9})\b")


def ris_record(tags: Tags) -> Fields:
    """Return the article of a RIS record."""
    fields, used = _fields(tags, TAGS["ris"])
    fields["database"] = " ".join(tags.get("DB", []) + tags.get("DP", []))
    fields["links"] = "\n".join(tags.get("UR", []) + tags.get("L2", []))
    if "keywords" in fields:
        fields["keywords"] = terms("\n".join(fields["keywords"]))
    if "psyc" in fields["database"].lower() or "D=psyc" in fields["links"]:
        # PsycINFO has its subject classes there.
        fields.pop("publication_types", None)
    elif kinds := fields.get("publication_types"):
        fields["publication_types"] = terms(";".join(kinds))
    extra = _details(fields)
    for tag, values in tags.items():
        if tag not in used and (value := "\n".join(values).strip()) and value not in BLANKS:
            extra["url" if tag == "UR" else tag] = value
    return citation_record(fields, extra, corrections=_ris_corrections(fields))


def _ris_corrections(fields: Fields) -> Fields:
    # R writes NA for whatever it lacks.
    corrections = {name: type(value)() for name, value in fields.items() if value in ("NA", ["NA"])}
    if "doi" not in fields and (doi := bare_doi(fields.get("maybe_doi", ""))):
        corrections["doi"] = doi
    if len(pmids := set(_CENTRAL_PMID.findall(fields.get("maybe_central_pmid", "")))) == 1:
        corrections["pmid"] = pmids.pop()
    return corrections


def as_ris(tags: Tags, format_name: str) -> Tags:
    """Rename a format's fields to RIS tags. Of two names for one tag, the second keeps its own.

    >>> as_ris({"RT": ["Journal Article"], "YR": ["2021"], "U1": ["mine"]}, "refworks")
    {'U1': ['mine'], 'TY': ['JOUR'], 'PY': ['2021']}
    """
    rest, ris = dict(tags), Tags()
    for tag, names in AS_RIS[format_name].items():
        for name in names:
            if any(rest.get(name, ())) and (tag not in ris or tag in _COLLECTING_TAGS):
                ris[tag] = ris.get(tag, []) + rest.pop(name)
    if "TY" in ris:
        ris["TY"] = [ris_type(ris["TY"][0]) or ris["TY"][0]]
    return rest | ris


def renamed_record(format_name: str, tags: Tags) -> Fields:
    """Return the article of a format that differs from RIS only in its names."""
    return ris_record(as_ris(tags, format_name))


def refworks_record(tags: Tags) -> Fields:
    """Return the article of a RefWorks record. CNKI puts all authors, and all pages, in one tag."""
    ris = as_ris({tag.upper(): values for tag, values in tags.items()}, "refworks")
    ris["A1"] = terms(";".join(ris.get("A1", ())))
    if not any(ris.get("SP", ())):
        ris["SP"] = ris.pop("EP", [])
    return ris_record(ris)


def cochrane_record(tags: Tags) -> Fields:
    """Return the article of a record in the Cochrane Library's plain text."""
    ris = as_ris(tags, "cochrane")
    ris.pop("Record", None)
    ris["AU"] = [str(person(name, family_first=True) or name) for name in ris.get("AU", ())]
    return ris_record(ris)


def medline_record(tags: Tags) -> Fields:
    """Return the article of a MEDLINE record."""
    fields, _ = _fields(tags, TAGS["medline"])
    if not fields.get("pmid", "").isdigit():
        raise InvalidRecordError("its PMID is not a number")
    identifiers = [one_line(one) for one in tags.get("AID", []) + tags.get("LID", [])]
    fields["doi"] = next((one[:-5].replace(" ", "") for one in identifiers if "[doi]" in one), "")
    fields["article_number"] = article_number(
        one.removesuffix(" [pii]") for one in tags.get("LID", [])
    )
    # An RN line is a substance with its registry number, or a supplementary concept without.
    concepts = [one for one in tags.get("RN", []) if not _SUBSTANCE.match(one)]
    fields["mesh"] = fields.get("mesh", []) + concepts
    if "RIN" in tags:
        fields["publication_types"] = [*fields.get("publication_types", []), RETRACTED]
    substances = (_SUBSTANCE.match(one_line(one)) for one in tags.get("RN", []))
    online = re.sub(r"(\d{4})(\d\d)", r"\1-\2-", tags.get("DEP", [""])[0])
    details = {
        "pmcid": tags.get("PMC", [""])[0],
        CHEMICALS: "; ".join(found[1].removesuffix(")") for found in substances if found),
        LANGUAGE: "; ".join(tags.get("LA", [])),
        JOURNAL_TITLE: one_line(tags.get("JT", [""])[0]),
        DATE_ONLINE: online,
    }
    extra = _details(fields) | {name: value for name, value in details.items() if value}
    return citation_record(fields, extra)


def web_of_science_record(tags: Tags) -> Fields:
    """Return the article of a record in Web of Science's plain text."""
    fields, _ = _fields(tags, TAGS["web_of_science"])
    fields["authors"] = terms("\n".join(fields.get("authors", [])))
    fields["keywords"] = terms(one_line(";".join(tags.get("DE", []) + tags.get("ID", []))))
    fields["publication_types"] = terms(one_line(";".join(tags.get("DT", []))))
    return citation_record(fields, _details(fields))


def _fields(tags: Tags, meanings: Names) -> tuple[Fields, set[str]]:
    """Return each field from its best tag, and the tags that need no keeping besides."""
    fields: Fields = {}
    used = set()
    for name, candidates in meanings.items():
        for tag in candidates:
            if tag in tags and any(values := tags[tag]):
                if name in LIST_FIELDS:
                    fields[name] = values
                elif name in _JOINED_FIELDS:
                    fields[name] = "\n".join(dict.fromkeys(values))
                else:
                    fields[name] = one_line(next(filter(None, values)))
                if not name.startswith("maybe_") and name != "article_number":
                    used.add(tag)
                break
    return fields, used


def _details(fields: Fields) -> Fields:
    return {name: fields[name] for name in _DETAILS if fields.get(name, "NA") != "NA"}
