"""Single values as databases and spreadsheets write them: identifiers, names and terms."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

from lfs import InvalidRecordError

_PUBMED_LINK = r"(?:pubmed\.ncbi\.nlm\.nih\.gov|ncbi\.nlm\.nih\.gov/pubmed)/(?:\?term=)?"
PUBMED_LINK = re.compile(rf"{_PUBMED_LINK}(\d{{1,9}})(?![\d.+%])")
_PMID = re.compile(
    rf"(?:(?:pmid|pubmed|medline|nlm)[: ]*|\S*{_PUBMED_LINK})?0*([1-9]\d{{0,8}})/?(?: \[.*)?", re.I
)
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]0+|(\d{1,3}(?:[,. '\xa0\u202f\u2019]\d{3})+)(?:[.,]00?)?")
_SCIENTIFIC = re.compile(r"\d[.,](\d{1,20})e\+?(\d\d?)|\de\+(\d\d?)", re.I)

BLANKS = frozenset(("NA", "N/A", "n/a", "#N/A", "nan", "NaN", "NULL", "null", "None", "-"))

_INITIALS = r"(?:[^\W\d_a-zß-ÿ]\.?[- ]?){1,4}"
_AFTER_A_SURNAME = re.compile(rf"{_INITIALS}|[JS]r\.?|III?|IV|2nd|3rd")
_ENDS_IN_INITIALS = re.compile(rf"\S {_INITIALS}(?: (?:[JS]r\.?|2nd|3rd))?$")
_STARTS_WITH_INITIALS = re.compile(r"[A-Z]{1,3} \w\w")
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^()]{0,500}\))")


def as_typed(cell: str) -> str:
    """Undo what a spreadsheet does to a whole number, or raise if it has dropped digits.

    >>> [as_typed(one) for one in ("1234.0", "31,452,104", "3.1452104E+07", '="7"', "a.0")]
    ['1234', '31452104', '31452104', '7', 'a.0']
    """
    if cell.isdigit():
        return unicodedata.normalize("NFKC", cell)
    if cell.startswith(("'", '="')) and (digits := cell.strip("='\"")).isdigit():
        return digits
    if number := _WHOLE_NUMBER.fullmatch(cell):
        return re.sub(r"\D", "", number[1] or number[2])
    if number := _SCIENTIFIC.fullmatch(cell):
        if len(number[1] or "") < int(number[2] or number[3]):
            raise InvalidRecordError(
                f"a spreadsheet has rounded the id to {cell}; save that column as text"
            )
        return str(int(Decimal(cell.replace(",", "."))))
    return cell


def pmid_in(text: str) -> str:
    """Return the PMID that a text is, or nothing.

    >>> [pmid_in(one) for one in ("PMID: 123", "https://pubmed.ncbi.nlm.nih.gov/45/", "L6", "0")]
    ['123', '45', '', '']
    """
    found = _PMID.fullmatch(as_typed(text.strip()))
    return found[1] if found and found[1].isascii() else ""


def author_names(text: str) -> list[str]:
    """Split a list of authors, as any of the databases writes it.

    >>> author_names("Ash C, de Vos JH."), author_names("Ash, C., Oak, J.H.")
    (['Ash C', 'de Vos JH'], ['Ash, C.', 'Oak, J.H.'])
    >>> author_names("de Vos, Jo and Ash, Cy"), author_names("Centre for Ash and Oak Research")
    (['de Vos, Jo', 'Ash, Cy'], ['Centre for Ash and Oak Research'])
    """
    text = text.replace("\xa0", " ")
    if ";" in text or "\n" in text:
        return terms(text)
    parts = text.split(" and ")
    if len(parts) > 1 and all("," in part or len(part.split()) <= 2 for part in parts):
        return [name for part in parts for name in _names_between_commas(part)]
    return _names_between_commas(text)


def _names_between_commas(text: str) -> list[str]:
    names: list[str] = []
    for piece in filter(None, map(str.strip, text.split(","))):
        # Most pieces show by their second letter that they are no initials, which is quicker.
        is_name = len(piece) > 3 and "a" <= piece[1] <= "z"
        if names and not is_name and _AFTER_A_SURNAME.fullmatch(piece):
            names[-1] += f", {piece}"
        elif not piece.startswith("et al") and piece not in ("...", "\u2026"):
            names.append(piece.removeprefix("& "))
    if len(names) == 2 and text.count(",") == 1 and not _is_whole_name(names[0]):
        return [text.strip()]
    if len(names) > 1 and not names[0].endswith("."):
        names[-1] = names[-1].removesuffix(".")
    return names


def _is_whole_name(text: str) -> bool:
    return bool(_ENDS_IN_INITIALS.search(text) or _STARTS_WITH_INITIALS.match(text))


def terms(text: str, *, commas: bool = False) -> list[str]:
    """Split a list at semicolons or line breaks; with `commas`, at those if it has neither."""
    if ";" in text or "\n" in text or not commas:
        parts = text.replace("\n", ";").split(";")
    else:
        parts = _COMMA_OUTSIDE_BRACKETS.split(text)
    return [term for part in parts if (term := part.strip())]


def mesh_names(headings: Iterable[str]) -> list[str]:
    """Return descriptors without their stars and qualifiers.

    >>> mesh_names(["*Stroke/therapy", "Stroke/*surgery", "Aged, 80 and over"])
    ['Stroke', 'Aged, 80 and over']
    """
    names = (re.split(r"/(?=[*a-z ]|$)", heading)[0].strip("* ") for heading in headings)
    return list(dict.fromkeys(filter(None, names)))


def qualified_terms(headings: Iterable[str]) -> list[str]:
    """Return the MeSH terms that say more than their descriptors."""
    return [heading for heading in headings if "/" in heading or "*" in heading]
