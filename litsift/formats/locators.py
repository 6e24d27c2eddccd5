"""Where an article stands in its journal: volume, issue and pages, under the same keys always."""

import re
from collections.abc import Iterable, Mapping

from litsift.formats.entry import Fields

_DASH = re.compile(r"\s*[-\u2010-\u2015\u2212]+\s*")
_NOTHING = re.compile(r"n/?a|nan|null|none|n\.pag.*|no[- ](?:pagination)? ?(?:specified)?", re.I)
_PARTS = ("volume", "issue", "pages", "last_page", "article_number")
_LONGEST_SOURCE = 500
_VOLUME, _ISSUE = r"(?P<volume>\d[\w -]{0,30}?)", r"\((?P<issue>[^()]{1,40})\)"
_PAGES = r"(?P<pages>\w[\w-]*(?:\.e?\d[\w-]*)*)"
# How each vendor writes the journal and the rest of a citation on one line, from the journal's end.
_SOURCE_LINES = tuple(
    map(
        re.compile,
        (
            # Embase: J Inv (2021) 6:3 (1-9). Date of Publication: 2021
            r" \((?P<year>\d{4})\) ?(?P<volume>\d\w*)?(?:[: ](?P<issue>(?!Article N)[^().]+?))?"
            rf" ?(?:\({_PAGES}|(?=\.|Article N|$))",
            # PubMed: J Inv. 2021 Apr 3;6(3):1-9.
            rf"[.;] (?P<year>\d{{4}})[\w /-]{{0,25}}(?:;{_VOLUME}?(?:{_ISSUE})?|(?=:))"
            rf"(?::{_PAGES}|(?=\.|$))",
            # Ovid's MEDLINE and Embase: J Inv. 6(3):1-9, 2021. J Inv. 6(3) (pp 1-9), 2021.
            rf"\. {_VOLUME}?(?:{_ISSUE})?(?:(?::| ?\(pp ){_PAGES}[^,]*| ?\(no pagination\))?"
            r", (?P<year>\d{4})",
            # Ovid's PsycINFO: J Inv. Vol.6,(3), 2021, pp. 1-9.
            rf"\. Vol\.(?P<volume>\w+),?(?:{_ISSUE})?,? (?:\D{{0,20}})(?P<year>\d{{4}})"
            rf"(?:, pp?\. {_PAGES})?",
            # EBSCO: J Inv. Apr2021, Vol. 6 Issue 3, p1-9.
            r"[.,;] [\w/ ]{0,15}(?P<year>\d{4}), Vol\. (?P<volume>\w+)"
            rf"(?: Issue (?P<issue>[\w/]+))?(?:, p{_PAGES})?",
        ),
    )
)
_ARTICLE_NUMBER = re.compile(r"(?:Article Number:|ArtID) (\w+)")


def source_parts(line: str) -> dict[str, str]:
    """Return the journal, year, volume, issue and pages that a line of citation names.

    >>> source_parts("J Inv. 2021 Apr 3;6(3):1-9. doi: 10.5555/1.")
    {'year': '2021', 'volume': '6', 'issue': '3', 'pages': '1-9', 'journal': 'J Inv'}
    """
    line = line[:_LONGEST_SOURCE]
    for pattern in _SOURCE_LINES:
        if found := pattern.search(line):
            break
    else:
        return {}
    parts = found.groupdict("")
    parts["journal"] = line[: found.start()]
    if not parts["pages"] and (number := _ARTICLE_NUMBER.search(line)):
        parts["article_number"] = number[1]
    return {name: part for name, part in parts.items() if part}


def locators(fields: Mapping[str, str]) -> dict[str, str]:
    """Return the volume, issue and pages, each empty if unknown.

    >>> locators({"volume": "6.0", "issue": "NA", "pages": "11", "last_page": "19"})
    {'volume': '6', 'issue': '', 'pages': '11-19'}
    """
    get = fields.get
    if "source" in fields and not (get("volume") and get("pages")):
        cited = source_parts(fields["source"])
        get = ({name: get(name) or cited.get(name, "") for name in _PARTS}).get
    pages = get("pages", "")[:200]
    if not pages.replace("-", "", 1).isalnum():
        pages = _DASH.sub("-", pages).removeprefix("pp.")
    pages = _value(pages)
    if pages and "-" not in pages and (last := _value(get("last_page", ""))):
        pages = _value(f"{pages}-{last}")
    return {
        "volume": _value(get("volume", "")),
        "issue": _value(get("issue", "")),
        "pages": pages or _value(get("article_number", "")),
    }


def article_number(identifiers: Iterable[str]) -> str:
    """Return the article number among a publisher's identifiers, most of which are longer codes."""
    return next((one for one in identifiers if re.fullmatch(r"[A-Za-z]{0,8}\d{1,8}", one)), "")


def with_locators(extra: Fields, fields: Mapping[str, str]) -> Fields:
    """Return `extra` with the locators. A key that differs only in its case keeps its spelling."""
    if "source" not in fields and fields.keys().isdisjoint(_PARTS):
        return extra
    spelt = {key.lower(): key for key in extra if len(key) < 7}
    for name, value in locators(fields).items():
        key = spelt.get(name, name)
        if value:
            extra[key] = value
        elif fields.get(name):
            extra.pop(key, None)
    return extra


def _value(text: str) -> str:
    if not text or (text[0].isdigit() and text[-1].isdigit() and "." not in text):
        return text
    text = text.strip("- \xa0").removesuffix(".0")
    return "" if _NOTHING.fullmatch(text) else text
