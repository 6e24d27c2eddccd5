"""Reads PubTator's text format: lines of title and abstract, then a line for each mention."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from lfs import InvalidRecordError
from litsift.formats.entry import CUT_SHORT, Entry, Fields, too_large
from litsift.formats.readers.bioc import mention
from litsift.formats.readers.citation import citation_record
from streams.records.article import MAX_RECORD_BYTES

TITLE_LINE = re.compile(r"^[^|\s]{1,256}\|t\|", re.M)
_TEXT_LINE = re.compile(r"([^|\s]+)\|(\w+)\|(.*)")
_SECTIONS = {"t": "title", "a": "abstract"}


def read_pubtator(lines: Iterable[str]) -> Iterator[Entry]:
    """Yield each document. It starts at its title line, or after a blank line with another id."""
    document, start, size, after_blank = list[str](), 0, 0, False
    for number, line in enumerate(lines, 1):
        if not line.strip():
            after_blank = True
            continue
        if document and (TITLE_LINE.match(line) or (after_blank and _id(line) != _id(document[0]))):
            yield _entry(start, document, size)
            document = []
        after_blank = False
        if not document:
            start, size = number, 0
        size += len(line)
        if not document or size <= MAX_RECORD_BYTES:
            document.append(line)
    if document:
        yield _entry(start, document, size)


def _id(line: str) -> str:
    return re.split(r"[|\t]", line[:300])[0]


def _entry(start: int, lines: list[str], size: int) -> Entry:
    if size > MAX_RECORD_BYTES:
        return Entry.broken(start, too_large(MAX_RECORD_BYTES), lines[0])
    return Entry.parsed(start, "".join(lines), partial(_record, lines))


def _record(lines: list[str]) -> Fields:
    if not TITLE_LINE.match(lines[0]):
        raise InvalidRecordError("the record has no title line (ID|t|text) at its start")
    passages, entities, end = list[tuple[str, str, int]](), list[Fields](), -1
    for line in lines:
        cells = line.rstrip("\n").split("\t")
        if _id(line) != _id(lines[0]):
            raise InvalidRecordError(f"a line has another id than the title: {line[:40].strip()}")
        if found := _TEXT_LINE.match(line):
            end += len(found[3]) + 1
            passages.append((_SECTIONS.get(found[2], found[2].lower()), found[3], end))
        elif len(cells) >= 5 and re.fullmatch("[0-9]{1,9}", cells[1]):
            within = (name for name, _, stop in passages if int(cells[1]) < stop)
            section, identifier = next(within, passages[-1][0]), "".join(cells[5:6]).strip()
            entities.append(mention(cells[4].strip(), identifier, cells[3], None, section))
        elif len(cells) < 4 or cells[1].isdigit():
            # What remains is a relation, which has its type where a mention has its offset.
            cut = not line.endswith("\n")
            raise InvalidRecordError(
                CUT_SHORT if cut else f"no text or mention: {line[:40].strip()}"
            )
    fields = {
        name: " ".join(text for section, text, _ in passages if section == name)
        for name in _SECTIONS.values()
    }
    sections = [{"name": name, "text": text} for name, text, _ in passages if name not in fields]
    record = citation_record(fields | {"id": _id(lines[0])}, {})
    return record | {"sections": sections, "entities": entities}
