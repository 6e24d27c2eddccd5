"""Tells a file's format from its content, whatever it is named, and reads it."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from litsift.formats.entry import Entry, Fields, UnreadableFileError
from litsift.formats.readers.bioc import bioc_json_record, bioc_xml_records
from litsift.formats.readers.content import CHUNK_BYTES, Content, DamagedFileError, open_content
from litsift.formats.readers.dialects import dialect_of
from litsift.formats.readers.json_documents import read_json_documents
from litsift.formats.readers.jsonl import json_record, read_jsonl
from litsift.formats.readers.pmid_list import is_pmid_list, read_pmid_list
from litsift.formats.readers.pubmed_xml import PARSERS, ROOTS, read_pubmed_xml
from litsift.formats.readers.pubtator import TITLE_LINE, read_pubtator
from litsift.formats.readers.table import read_delimited
from litsift.formats.readers.tagged import read_tagged
from litsift.formats.readers.workbook import read_workbook
from litsift.formats.readers.xml_records import read_xml

_EXPORT_INSTEAD = "export the citations as RIS, CSV or PubMed's format"
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_FILES = (
    (rb"\s*%PDF", f"it is a PDF; {_EXPORT_INSTEAD}"),
    (rb"\{\\rtf", f"it is an RTF document; {_EXPORT_INSTEAD}"),
    (rb"\x89PNG|\xff\xd8\xff|GIF8", "it is a picture"),
    (
        rb"BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|\x28\xb5\x2f\xfd|Rar!|.{257}ustar",
        "it is an archive; unpack it first",
    ),
    (rb"SQLite format", f"it is a database; {_EXPORT_INSTEAD}"),
)
_XML_START = re.compile(r"<(?:[?!]|[A-Za-z][\w:.-]*[\s>/])")
_XML_ENCODING = re.compile(r"""<\?xml[^>]*encoding=["'](iso-8859-1|windows-1252|latin-?1)""", re.I)
_XML_ROOT = re.compile(r"<!--.*?(?:-->|\Z)|<!ENTITY[^>]*+>?|<([A-Za-z][\w:.-]*)", re.S)
_BIOC_JSON = re.compile(
    r'"PubTator3"\s*:\s*\[|"passages"\s*:\s*\[\s*\{\s*"(?:infons|offset|annotations|bioctype)"'
    r'|"documents"\s*:\s*\[\s*\{[^][]*"passages"'
)
_JSON_VALUE = re.compile(r'\[\s*[\[{\]]|\{\s*\n\s*"')
_LINE_WITH_OBJECT = re.compile(r'^[ \t]*\{\s*"\w', re.M)
_BIBTEX = re.compile(r"^@[A-Za-z]+\s*\{", re.M)


def read_entries(
    path: Path, on_read: Callable[[int], None], *, labels: bool = False
) -> Iterator[Entry]:
    """Yield a file's records. What ends the reading early is a last, broken entry."""
    entry = None
    try:
        with open_content(path, on_read) as content:
            for entry in _entries(content, path.name, labels=labels):
                yield entry
    except UnreadableFileError as error:
        yield Entry.broken("", str(error))
    except (DamagedFileError, UnicodeError) as error:
        reason = f"the file is cut short or damaged, and the rest of it is unread: {error}"
        yield Entry.broken(entry.next_line() if entry else "", reason)


def _entries(content: Content, name: str, *, labels: bool) -> Iterator[Entry]:
    start = content.peek()
    for sign, reason in _OTHER_FILES:
        if re.match(sign, start, re.S):
            raise UnreadableFileError(reason)
    # JSON and XML are Unicode by their specifications, and all the signs below are ASCII.
    encoding = json.detect_encoding(start)
    opening = re.sub(r"\r\n?", "\n", start.decode(encoding, errors="replace")).lstrip(" \t\n\ufeff")
    if start.startswith(_WORKBOOK_STARTS):
        entries = read_workbook(content, name, labels=labels)
    elif _XML_START.match(opening):
        entries = _xml_entries(content, opening, encoding)
    elif _is_bioc_json(opening):
        entries = read_json_documents(content.text(encoding), bioc_json_record, _is_notice)
    elif _is_one_json_value(opening):
        entries = read_json_documents(content.text(encoding), json_record, lambda _: False)
        entries = (entry._replace(corrects="all") for entry in entries)
    elif opening[:1] in ("", "{") or _LINE_WITH_OBJECT.search(opening[:2000]):
        return read_jsonl(content.lines(encoding))
    else:
        entries = _text_entries(content, opening, name, labels=labels)
    return map(Entry.checked, entries)


def _is_bioc_json(opening: str) -> bool:
    return opening.startswith(("[", "{")) and bool(_BIOC_JSON.search(opening))


def _is_one_json_value(opening: str) -> bool:
    # An array that ends on the first line, with objects to follow, is one bad line of JSON Lines.
    first, _, rest = opening.partition("\n")
    is_bad_line = first.rstrip().endswith("]") and rest.lstrip().startswith("{")
    return bool(_JSON_VALUE.match(opening)) and not is_bad_line


def _is_notice(value: Fields) -> bool:
    """Whether a JSON object is no article, like the licence that LitCovid's files open with."""
    return value.keys().isdisjoint(("passages", "id", "_id", "infons"))


def _xml_entries(content: Content, opening: str, encoding: str) -> Iterator[Entry]:
    root = next((found[1] for found in _XML_ROOT.finditer(opening) if found[1]), "")
    chunks = content.chunks()
    if not encoding.startswith("utf-8"):
        pieces = iter(partial(content.text(encoding).read, CHUNK_BYTES), "")
        chunks = (piece.encode(errors="surrogatepass") for piece in pieces)
    declared = "cp1252" if encoding == "utf-8" and _XML_ENCODING.match(opening) else "utf-8"
    if root in ROOTS or root in PARSERS:
        return (one._replace(corrects="pubmed") for one in read_pubmed_xml(chunks, root, declared))
    if root in ("collection", "document"):
        return read_xml(chunks, root, {"document": bioc_xml_records}, declared)
    if root.lower() == "html":
        raise UnreadableFileError(f"it is a web page; {_EXPORT_INSTEAD}")
    if error := re.search(r"<ERROR>([^<]{0,200})", opening):
        raise UnreadableFileError(f"it is an error message from NCBI: {error[1].strip()}")
    raise UnreadableFileError(f"its XML (<{root[:50]}>) is not PubMed's or BioC; {_EXPORT_INSTEAD}")


def _text_entries(content: Content, opening: str, name: str, *, labels: bool) -> Iterator[Entry]:
    if opening.count("\x00") > len(opening) // 1000 + 2:
        raise UnreadableFileError("it is not text, and in no format that litsift reads")
    lines = content.lines(content.encoding())
    if dialect := dialect_of(opening):
        return read_tagged(lines, dialect)
    if TITLE_LINE.search(opening):
        return read_pubtator(lines)
    if is_pmid_list(opening):
        return read_pmid_list(lines)
    if _BIBTEX.search(opening[:2000]):
        raise UnreadableFileError(f"it is BibTeX; {_EXPORT_INSTEAD}")
    return read_delimited(lines, opening, name, labels=labels)
