"""Reads BibTeX and BibLaTeX, an entry at a time."""

import logging
import re
from collections.abc import Iterable, Iterator
from functools import partial

from bibtexparser import model
from bibtexparser.splitter import Splitter

from lfs.plain import one_line
from litsift.formats.entry import CUT_SHORT, Entry, Fields, too_large
from litsift.formats.readers.latex import latex_text, verbatim_text
from litsift.formats.readers.pieces import read_pieces
from litsift.formats.readers.tag_records import as_ris, ris_record
from litsift.formats.readers.tagged import Tags
from litsift.formats.values import terms
from litsift.formats.vendor_fields import ris_type
from streams.records.article import MAX_RECORD_BYTES

# IEEE starts an entry right after the last brace of the one before.
_ENTRY_START = re.compile(r"@(?:(?<=[\n}]@)|(?<=\n[ \t]@))(\w{1,30})[ \t]*[{(]")
# Databases make keys of names, with their commas and quotes, and some write no key at all.
_KEY = re.compile(r"\A(\s*@\w+\s*[{(])(?:[^=\n]{0,200},)?(?=\s*[\w -]{1,50}=)")
_VERBATIM_FIELDS = ("url", "doi", "file")
_VALUE_TOKEN = re.compile(r'\\.|[{}"#]|[^\\{}"#]+', re.S)
_NAME_TOKEN = re.compile(r"\\.|[{}]|\s(?:and|AND)(?=\s)", re.S)
_SUFFIX_FIRST = re.compile(r"(, (?:[JS]r\.?|III|2nd|3rd|\dth))(, [^,]+)$")
_NO_NAMES = ("", "others", "et al.")
_MOST_STRINGS = 100_000
_LONGEST_STRING = 1000

# Each fault that the library would log becomes a rejection.
logging.getLogger("bibtexparser").setLevel(logging.ERROR)


def read_bibtex(blocks: Iterable[str]) -> Iterator[Entry]:
    """Yield each entry. Comments and preambles are passed over."""
    strings: dict[str, str] = {}
    for piece in read_pieces(blocks, _ENTRY_START):
        # These pieces start after their line break.
        line = piece.line - 1
        if piece.is_too_large:
            yield Entry.broken(line, too_large(MAX_RECORD_BYTES), piece.text)
            continue
        is_entry = piece.mark.lower() not in ("", "string", "comment", "preamble")
        text = _KEY.sub(r"\1key,", piece.text) if is_entry else piece.text
        for block in Splitter(text).split().blocks:
            yield from _entries(block, line + (block.start_line or 0), strings)


def _entries(block: model.Block, line: int, strings: dict[str, str]) -> Iterator[Entry]:
    text = block.raw or ""
    while isinstance(block, model.ParsingFailedBlock) and block.ignore_error_block:
        block = block.ignore_error_block
    if isinstance(block, model.String) and len(strings) < _MOST_STRINGS:
        strings[block.key.lower()] = _value(block.value, strings)[:_LONGEST_STRING]
    elif isinstance(block, model.ParsingFailedBlock):
        reason = one_line(getattr(block.error, "abort_reason", "").partition(". ")[0])[:200]
        unclosed = f"{CUT_SHORT}, or a brace in it is never closed"
        yield Entry.broken(
            line, unclosed if "end of file" in reason else f"not BibTeX: {reason}", text
        )
    elif isinstance(block, model.Entry):
        tags = _ris_tags(block, strings)
        entry = Entry.parsed(line, text, partial(ris_record, tags))
        decided: Fields = {name: "\n".join(tags[name]) for name in tags if name.islower()}
        yield entry._replace(decided=decided | {"notes": "\n".join(tags.get("N1", ()))})


def _ris_tags(entry: model.Entry, strings: dict[str, str]) -> Tags:
    tags: Tags = {}
    for field in entry.fields:
        name, value = field.key.lower(), _value(field.value, strings)
        if name == "author":
            names = (_SUFFIX_FIRST.sub(r"\2\1", latex_text(one)) for one in _names(value))
            values = [one for one in names if one not in _NO_NAMES]
        else:
            values = [(verbatim_text if name in _VERBATIM_FIELDS else latex_text)(value)]
        tags.setdefault(name, []).extend(values)
    if "month" in tags:
        tags["month"] = [" ".join(tags["month"][:1] + tags.pop("day", []))]
    ris = as_ris(tags, "bibtex")
    ris["TY"] = [ris_type(entry.entry_type) or entry.entry_type]
    ris["KW"] = [term for one in ris.get("KW", ()) for term in terms(one_line(one), commas=True)]
    ris["L1"] = [_path(one) for files in ris.get("L1", ()) for one in terms(files)]
    return ris


def _path(file: str) -> str:
    """Return the path in "description:path:type", as Zotero, Mendeley and JabRef write a file."""
    found = re.fullmatch(r"[^:]*:(.+):(?:\w+/[\w.+-]+|[A-Za-z]{0,5})", file)
    return found[1].replace("\\:", ":").replace("\\\\", "\\") if found else file


def _value(raw: str, strings: dict[str, str]) -> str:
    """Return a value without its braces or quotes, with its parts and abbreviations written out."""
    if raw.startswith("{") and raw.endswith("}") and "#" not in raw:
        return raw[1:-1]
    parts, depth, quoted, size = [], 0, False, 0
    for part in _VALUE_TOKEN.findall(raw):
        depth -= part == "}"
        if part == '"' and not depth:
            quoted = not quoted
        elif depth > 0 or quoted:
            parts.append(part)
        elif part not in "{}#" and size <= MAX_RECORD_BYTES:
            parts.append(strings.get(part.strip().lower(), part.strip()))
            size += len(parts[-1])
        depth += part == "{"
    return "".join(parts)


def _names(text: str) -> list[str]:
    """Split at each "and" outside braces."""
    names, start, depth = [], 0, 0
    for found in _NAME_TOKEN.finditer(text):
        if found[0] in "{}":
            depth += 1 if found[0] == "{" else -1
        elif not depth and found[0][0] != "\\":
            names.append(text[start : found.start()])
            start = found.end()
    return [*names, text[start:]]
