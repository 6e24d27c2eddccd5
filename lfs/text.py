"""Folds text once before it is scanned, and maps matches back to the text as written."""

import codecs
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Literal

from lfs.article import Article

Field = Literal[
    "title",
    "abstract",
    "sections",
    "keywords",
    "mesh",
    "publication_types",
    "topics",
    "journal",
    "authors",
    "date",
    "entities",
]
Span = tuple[int, int]

# Folded text keeps a line break only between the items of a list, so no phrase spans two.
ITEM_BREAK = "\x1f"
_ASCII_FOLD = bytes.maketrans(b"\t\n\v\f\r\x1f", b"     \n").lower()
_NO_LETTERS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_PLAIN = {"\u2212": "-", "\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'}
_ERROR_HANDLER = "litsift-fold"
_LAST_LATIN_ACCENT = "\u036f"


@dataclass(frozen=True)
class Match:
    """Words that an LF matched. `start` and `end` index `field_text(article, field)`."""

    field: str
    start: int
    end: int
    text: str


def field_text(article: Article, field: Field) -> str:
    """Return one field as a single string."""
    value = getattr(article, field)
    if isinstance(value, str):
        return value
    if field == "sections":
        value = [section.text for section in value]
    elif field == "entities":
        value = [
            one if isinstance(one, str) else f"{one.get('type', '')}: {one.get('text', '')}"
            for one in value
        ]
    return ITEM_BREAK.join(value)


def fold(text: str, table: bytes = _ASCII_FOLD) -> bytes:
    """Return lower-case UTF-8 without accents, with one kind of dash, quote and space.

    `table` takes the place of the last step, which maps the ASCII characters.

    >>> fold("Guillain\u2013Barré\\nﬁbrosis")
    b'guillain-barre fibrosis'
    """
    # The codec copies ASCII in C and calls back only for the few other characters.
    return text.encode("ascii", _ERROR_HANDLER).translate(table)


def letters_of(text: str) -> bytes:
    """Return a text folded, with nothing but its letters and digits."""
    return fold(text).translate(None, _NO_LETTERS)


def encodable(text: str) -> str:
    """Replace what UTF-8 cannot hold, such as a file name's undecodable bytes."""
    return text.encode(errors="replace").decode()


def fold_non_ascii(text: str) -> str:
    """Fold a regular expression's characters, but not its ASCII: `\\W` differs from `\\w`."""
    return text.encode("ascii", _ERROR_HANDLER).decode()


def unfold_spans(text: str, spans: Iterable[Span]) -> list[Span]:
    """Turn spans of `fold(text)` into spans of `text`."""
    if text.isascii():
        return list(spans)
    ends = list(accumulate(len(_fold_character(character)) for character in text))
    return [(bisect_right(ends, start), bisect_left(ends, end) + 1) for start, end in spans]


@lru_cache(maxsize=1 << 15)
def _fold_character(character: str) -> bytes:
    category = unicodedata.category(character)
    if category == "Pd":
        return b"-"
    if category[0] == "Z":
        return b" "
    if category in ("Cf", "Cs"):
        return b""
    parts = unicodedata.normalize("NFKD", _PLAIN.get(character, character)).casefold()
    kept = "".join(part for part in parts if not "\u0300" <= part <= _LAST_LATIN_ACCENT)
    return unicodedata.normalize("NFC", kept).encode()


def _fold_run(error: UnicodeError) -> tuple[bytes, int]:
    assert isinstance(error, UnicodeEncodeError)
    return b"".join(map(_fold_character, error.object[error.start : error.end])), error.end


codecs.register_error(_ERROR_HANDLER, _fold_run)
