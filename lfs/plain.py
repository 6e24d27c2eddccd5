"""Text without markup, and DOIs without their links."""

import html
import re
from urllib.parse import unquote

# Only known tags go, so that "p<0.05 and n>30" stays whole.
_ATTRIBUTES = r"""(?:\s+[\w:-]+=(?:"[^"<>]*"|'[^'<>]*'))*\s*/?>"""
_INLINE_TAG = re.compile(
    rf"</?(?:[biu]|su[bp]|inf|em|strong|span|scp?|italic|bold|(?:mml|jats):\w+){_ATTRIBUTES}", re.I
)
_BLOCK_TAG = re.compile(rf"</?(?:p|br|div|h[1-6]|jats:(?:p|title|sec)){_ATTRIBUTES}", re.I)
_CHARACTER_REFERENCE = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[A-Za-z]\w{1,10});")
_SPACES = re.compile(r"[ \t\r\n]{2,}|[\t\r\n]")

_DOI = re.compile(r"10\.\d{4,9}(?:\.\d+)*/\S+")


def one_line(text: str) -> str:
    """Return text without line breaks or runs of spaces."""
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
