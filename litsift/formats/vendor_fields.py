"""Loads `vendor_fields.toml`, the one table of what each vendor calls a citation's fields."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

Names = Mapping[str, tuple[str, ...]]


class PublicationKind(NamedTuple):
    """What BibTeX and EndNote call a kind of publication, and its `number` in EndNote."""

    bibtex: str
    endnote: str
    number: int
    others: str


def _names(section: Mapping[str, str], part: int = 0) -> Names:
    """Return each field's names before the "|", or with `part` 2 those after it."""
    return {field: tuple(names.partition("|")[part].split()) for field, names in section.items()}


@lru_cache(maxsize=1 << 12)
def column_key(name: str) -> str:
    """Return a column's name without its case, accents, spaces and punctuation.

    >>> column_key(" PubMed_ID "), column_key("Has Study Drug(s)"), column_key("Título")
    ('pubmedid', 'hasstudydrugs', 'titulo')
    """
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", name[:200])).lower()


_TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))

HASHED_COLUMNS = _names(_TABLE["table"])
OTHER_COLUMNS = _names(_TABLE["table"], 2)
VENDOR_COLUMNS: list[tuple[set[str], dict[str, str]]] = [
    (set(one["sign"].split()), one["columns"]) for one in _TABLE["table_of"]
]
ASREVIEW_COLUMNS = {key: tag for tag, keys in _names(_TABLE["asreview"]).items() for key in keys}
TAGS = {name: _names(section) for name, section in _TABLE["tags"].items()}
AS_RIS = {name: _names(section) for name, section in _TABLE["as_ris"].items()}
KINDS: dict[str, PublicationKind] = {
    code: PublicationKind(**names) for code, names in _TABLE["types"].items()
}

_RIS_TYPES = {
    column_key(name): code
    for code, kind in reversed(KINDS.items())
    for name in (code, kind.bibtex, kind.endnote, *kind.others.split())
}


def ris_type(name: str) -> str:
    """Return the RIS code for any vendor's name of a kind of publication, if it is known.

    >>> [ris_type(one) for one in ("InProceedings", "Journal Article", "book-chapter", "Film")]
    ['CONF', 'JOUR', 'CHAP', '']
    """
    return _RIS_TYPES.get(column_key(name), "")
