"""Writes BibTeX in UTF-8, in which text stays text: nothing in it is a command to LaTeX."""

import calendar
import re
from urllib.parse import quote

from litsift.formats.names import person
from litsift.formats.readers.tagged import Tags
from litsift.formats.vendor_fields import AS_RIS, KINDS

# BibTeX counts even escaped braces, so those are written as words.
_ESCAPES = {
    **{sign: f"\\{sign}" for sign in "%&#_$"},
    "{": r"\textbraceleft{}",
    "}": r"\textbraceright{}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "@": "{@}",
    **{sign: f"{sign}{{}}" for sign in "-`'"},
}
_SPECIAL = re.compile(r"[%&#_${}\\~^]|-(?=-)|`(?=`)|'(?=')|^@")
_SEPARATORS = {"KW": ", ", "N1": "\n"}


def bibtex_bytes(tags: Tags) -> bytes:
    """Return one entry. Its key is the article's id, with what a key cannot hold in hexadecimal."""
    kind = KINDS.get(tags["TY"][0], KINDS["JOUR"]).bibtex
    key = re.sub(r"[^A-Za-z0-9:/.-]", lambda found: f"+{ord(found[0]):x}+", tags["ID"][0])
    lines = [f"@{kind}{{{key}"]
    for tag, (name, *_) in AS_RIS["bibtex"].items():
        if tag == "DA" and tag in tags:
            month = calendar.Month(int(tags[tag][0][5:7])).name[:3].lower()
            lines.append(f"month = {month}")
        elif tag in tags:
            is_part = tag == "T2" and kind in ("inproceedings", "incollection")
            lines.append(f"{'booktitle' if is_part else name} = {{{_value(tag, tags[tag])}}}")
    return (",\n  ".join(lines) + "\n}\n\n").encode()


def _value(tag: str, values: list[str]) -> str:
    if tag in ("UR", "DO", "L1"):
        # These are taken letter for letter, so they can have no escapes.
        text = ";".join(values).replace("\\", "/") if tag == "L1" else values[0]
        return re.sub(r"[{}\\]", lambda found: quote(found[0]), text)
    if tag == "AU":
        return " and ".join(map(_author, values))
    text = _SEPARATORS.get(tag, " ").join(map(_escaped, values))
    return text.replace("-", "--") if tag == "SP" else text


def _author(name: str) -> str:
    if not (parts := person(name)):
        return f"{{{_escaped(name)}}}"
    return _escaped(", ".join(filter(None, (parts.family, parts.suffix, parts.given))))


def _escaped(text: str) -> str:
    return _SPECIAL.sub(lambda found: _ESCAPES[found[0]], text)
