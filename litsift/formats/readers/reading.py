"""Tells a file's format from its content, whatever it is named, and reads it."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path

from litsift.formats.columns import known_columns
from litsift.formats.entry import Entry, Fields, UnreadableFileError
from litsift.formats.readers.asreview import is_project, read_project
from litsift.formats.readers.bioc import bioc_json_record, bioc_xml_records
from litsift.formats.readers.citation_xml import is_citation_xml, read_citation_xml
from litsift.formats.readers.content import CHUNK_BYTES, Content, DamagedFileError, open_content
from litsift.formats.readers.delimited import DELIMITERS
from litsift.formats.readers.dialects import dialect_of
from litsift.formats.readers.frames import read_parquet
from litsift.formats.readers.json_documents import VENDOR_LIST, read_json_documents
from litsift.formats.readers.jsonl import corrected_copies, json_record, read_jsonl
from litsift.formats.readers.pmid_list import is_pmid_list, read_pmid_list
from litsift.formats.readers.pubmed_text import pubmed_text_start, read_pubmed_text
from litsift.formats.readers.pubmed_xml import PARSERS, ROOTS, read_pubmed_xml
from litsift.formats.readers.pubtator import TITLE_LINE, read_pubtator
from litsift.formats.readers.table import HEADER_ROWS, read_delimited
from litsift.formats.readers.tagged import read_tagged
from litsift.formats.readers.workbook import read_workbook
from litsift.formats.readers.xml_records import read_xml
from litsift.formats.readers.zipped import (
    MAX_ARCHIVE_BYTES,
    Spend,
    is_workbook,
    opened_zip,
    read_zip,
)
from litsift.formats.vendor_fields import HASHED_COLUMNS, OTHER_COLUMNS

_EXPORT_INSTEAD = "export the citations as RIS, CSV or PubMed's format"
_PACKED_STARTS = (b"PK\x03\x04", b"PK\x05\x06", b"\xd0\xcf\x11\xe0")
_OTHER_FILES = (
    (rb"\s*%PDF", f"it is a PDF, which `litsift attach` takes; {_EXPORT_INSTEAD}"),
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
_KEY_COLUMNS = (*HASHED_COLUMNS["title"], *OTHER_COLUMNS["title"], "id", "pmid")
_BIBTEX = re.compile(r"^[ \t]*@[A-Za-z]+[ \t]*[{(]", re.M)


def read_entries(
    path: Path, on_read: Callable[[int], None], *, labels: bool = False
) -> Iterator[Entry]:
    """Yield a file's records. What ends the reading early is a last, broken entry."""
    with ExitStack() as stack:
        content = partial(stack.enter_context, open_content(path, on_read))
        yield from _guarded_entries(content, path.name, None, labels=labels)


def _guarded_entries(
    content: Callable[[], Content], name: str, spend: Spend | None, *, labels: bool
) -> Iterator[Entry]:
    """Read a file, which is within an archive if there is an allowance to `spend`."""
    entry = None
    try:
        for entry in _entries(content(), name, spend, labels=labels):
            yield entry
    except UnreadableFileError as error:
        yield Entry.broken("", str(error))
    except (DamagedFileError, UnicodeError) as error:
        reason = f"the file is cut short or damaged, and the rest of it is unread: {error}"
        yield Entry.broken(entry.next_line() if entry else "", reason)


def _entries(content: Content, name: str, spend: Spend | None, *, labels: bool) -> Iterator[Entry]:
    start = content.peek()
    if start.startswith(b"PAR1\x15"):
        if len(data := content.whole(MAX_ARCHIVE_BYTES)) > MAX_ARCHIVE_BYTES:
            raise UnreadableFileError(f"it is over the limit of {MAX_ARCHIVE_BYTES:,} bytes")
        return read_parquet(data, name, labels=labels)
    for sign, reason in _OTHER_FILES:
        if re.match(sign, start, re.S):
            raise UnreadableFileError(reason)
    # JSON and XML are Unicode by their specifications, and all the signs below are ASCII.
    encoding = json.detect_encoding(start)
    opening = re.sub(r"\r\n?", "\n", start.decode(encoding, errors="replace")).lstrip(" \t\n\ufeff")
    if start.startswith(_PACKED_STARTS):
        return _packed_entries(content.whole(MAX_ARCHIVE_BYTES), name, spend, labels=labels)
    if _XML_START.match(opening):
        entries = _xml_entries(content, opening, encoding)
    elif _is_bioc_json(opening):
        entries = read_json_documents(content.text(encoding), bioc_json_record, _is_notice)
    elif _is_one_json_value(opening):
        entries = read_json_documents(
            content.text(encoding), json_record, lambda _: False, corrected_copies
        )
    elif opening[:1] in ("", "{") or _LINE_WITH_OBJECT.search(opening[:2000]):
        return read_jsonl(content.lines(encoding))
    else:
        entries = _text_entries(content, opening, name, labels=labels)
    return map(Entry.checked, entries)


def _packed_entries(
    data: bytes, name: str, spend: Spend | None, *, labels: bool
) -> Iterator[Entry]:
    if data.startswith(b"PK"):
        archive = opened_zip(data)
        if not is_workbook(archive):
            if spend:
                raise UnreadableFileError("it is an archive within an archive; unpack it first")
            if is_project(archive):
                files = partial(
                    read_zip, archive, len(data), partial(_guarded_entries, labels=False)
                )
                return read_project(archive, files, labels=labels)
            return read_zip(archive, len(data), partial(_guarded_entries, labels=labels))
        if spend:
            spend(sum(member.file_size for member in archive.infolist()))
    return map(Entry.checked, read_workbook(data, name, labels=labels))


def _is_bioc_json(opening: str) -> bool:
    return opening.startswith(("[", "{")) and bool(_BIOC_JSON.search(opening))


def _is_one_json_value(opening: str) -> bool:
    # An array that ends on the first line, with objects to follow, is one bad line of JSON Lines.
    first, _, rest = opening.partition("\n")
    is_bad_line = first.rstrip().endswith("]") and rest.lstrip().startswith("{")
    is_reply = opening.startswith("{") and re.search(VENDOR_LIST, opening[:2000])
    return bool(is_reply or _JSON_VALUE.match(opening)) and not is_bad_line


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
    if is_citation_xml(root, opening):
        return read_citation_xml(chunks, root, declared)
    if root.lower() == "html":
        raise UnreadableFileError(f"it is a web page; {_EXPORT_INSTEAD}")
    if error := re.search(r"<ERROR>([^<]{0,200})", opening):
        raise UnreadableFileError(f"it is an error message from NCBI: {error[1].strip()}")
    raise UnreadableFileError(f"its XML (<{root[:50]}>) is of an unknown kind; {_EXPORT_INSTEAD}")


def _text_entries(content: Content, opening: str, name: str, *, labels: bool) -> Iterator[Entry]:
    if opening.count("\x00") > len(opening) // 1000 + 2:
        raise UnreadableFileError("it is not text, and in no format that litsift reads")
    encoding = content.encoding()
    above = opening[: _table_start(opening)]
    if dialect := dialect_of(opening, len(above)):
        return read_tagged(content.blocks(encoding), dialect)
    if TITLE_LINE.search(opening):
        return read_pubtator(content.lines(encoding))
    if _BIBTEX.search(above):
        # Its libraries are slow to load.
        from litsift.formats.readers.bibtex import read_bibtex  # noqa: PLC0415

        return read_bibtex(content.blocks(encoding))
    if (start := pubmed_text_start(opening)) is not None and start < len(above):
        return read_pubmed_text(content.blocks(encoding))
    if is_pmid_list(opening):
        return read_pmid_list(content.lines(encoding))
    return read_delimited(content.lines(encoding), opening, name, labels=labels)


def _table_start(opening: str) -> int:
    """Return where a table's header starts, or the end of the text if it has none."""
    for line in islice(re.finditer(".+", opening), HEADER_ROWS):
        cells = re.split(f"[{DELIMITERS}]", line[0])
        if _BIBTEX.match(line[0]):
            break
        # A list of keywords may hold two headings too, but no title among them.
        if len(known := known_columns(cells)) > 1 and not known.isdisjoint(_KEY_COLUMNS):
            return line.start()
    return len(opening)
