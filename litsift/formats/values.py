"""Single values as databases and spreadsheets write them: text, identifiers, names and terms."""

import html
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from urllib.parse import unquote

from lfs import InvalidRecordError

# Only known tags go, so that "p<0.05 and n>30" stays whole.
_ATTRIBUTES = r"""(?:\s+[\w:-]+=(?:"[^"<>]*"|'[^'<>]*'))*\s*/?>"""
_INLINE_TAG = re.compile(
    rf"</?(?:[biu]|su[bp]|inf|em|strong|span|scp?|italic|bold|(?:mml|jats):\w+){_ATTRIBUTES}", re.I
)
_BLOCK_TAG = re.compile(rf"</?(?:p|br|div|h[1-6]|jats:(?:p|title|sec)){_ATTRIBUTES}", re.I)
_CHARACTER_REFERENCE = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[A-Za-z]\w{1,10});")
_SPACES = re.compile(r"[ \t\r\n]{2,}|[\t\r\n]")

_DOI = re.compile(r"10\.\d{4,9}(?:\.\d+)*/\S+")
_PUBMED_LINK = r"(?:pubmed\.ncbi\.nlm\.nih\.gov|ncbi\.nlm\.nih\.gov/pubmed)/(?:\?term=)?"
PUBMED_LINK = re.compile(rf"{_PUBMED_LINK}(\d{{1,9}})(?![\d.+%])")
_PMID = re.compile(
    rf"(?:(?:pmid|pubmed|medline|nlm)[: ]*|\S*{_PUBMED_LINK})?0*([1-9]\d{{0,8}})/?(?: \[.*)?", re.I
)
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]0+|(\d{1,3}(?:[,. '\xa0\u202f\u2019]\d{3})+)(?:[.,]00?)?")
_SCIENTIFIC = re.compile(r"\d[.,](\d{1,20})e\+?(\d\d?)|\de\+(\d\d?)", re.I)

_INITIALS = r"(?:[^\W\d_a-zß-ÿ]\.?[- ]?){1,4}"
_AFTER_A_SURNAME = re.compile(rf"{_INITIALS}|[JS]r\.?|III?|IV|2nd|3rd")
_ENDS_IN_INITIALS = re.compile(rf"\S {_INITIALS}(?: (?:[JS]r\.?|2nd|3rd))?$")
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^()]{0,500}\))")


def one_line(text: str) -> str:
    """Return text without line breaks or runs of spaces."""
    text = text.replace("\xa0", " ")
    if "\n" in text or "  " in text or "\t" in text or "\r" in text:
        text = _SPACES.sub(" ", text)
    return text.strip()


def plain_text(text: str) -> str:
    """Return text on one line, without markup.

    >>> plain_text("Vitamin D<sub>3</sub> &amp; <i>PTSD</i>,\\n if p<0.05 and n>30")
    'Vitamin D3 & PTSD, if p<0.05 and n>30'
    """
    if "&" in text:
        text = _CHARACTER_REFERENCE.sub(lambda found: html.unescape(found[0]), text)
    if "<" in text:
        text = _INLINE_TAG.sub("", _BLOCK_TAG.sub(" ", text))
    return one_line(text)


def bare_doi(text: str) -> str:
    """Return the DOI in a text or link, in lower case.

    >>> bare_doi("https://doi.org/10.1000%2FAB.1"), bare_doi("doi: 10.1000/x. Epub 2020")
    ('10.1000/ab.1', '10.1000/x')
    """
    found = _DOI.search(unquote(text) if "%" in text else text)
    return found[0].rstrip(".,;").lower() if found else ""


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
    if ";" in text or "\n" in text:
        return terms(text)
    parts = text.split(" and ")
    if len(parts) > 1 and all("," in part or len(part.split()) <= 2 for part in parts):
        return [name for part in parts for name in _names_between_commas(part)]
    return _names_between_commas(text)


def _names_between_commas(text: str) -> list[str]:
    names: list[str] = []
    for piece in filter(None, map(str.strip, text.split(","))):
        if names and _AFTER_A_SURNAME.fullmatch(piece):
            names[-1] += f", {piece}"
        elif not piece.startswith("et al"):
            names.append(piece)
    if len(names) == 2 and text.count(",") == 1 and not _ENDS_IN_INITIALS.search(names[0]):
        return [text.strip()]
    if len(names) > 1 and not names[0].endswith("."):
        names[-1] = names[-1].removesuffix(".")
    return names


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
