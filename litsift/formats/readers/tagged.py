"""Splits the formats that have a tag on each line: RIS, MEDLINE, Web of Science and EndNote."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from litsift.formats.entry import CUT_SHORT, Entry, Fields, too_large
from streams.records.article import MAX_RECORD_BYTES

Tags = dict[str, list[str]]


class Dialect(NamedTuple):
    """How a format marks its fields and records.

    Without an `end` tag, a record runs to the next `start`, or to a repeat of a tag in `once`.
    If records have `last` tags, a final record that stops short of them was cut off.
    """

    tag: re.Pattern[str]
    start: str
    end: str | None
    record: Callable[[Tags], Fields]
    once: frozenset[str] = frozenset()
    last: frozenset[str] = frozenset()
    notes: str = "N1"


class _Open:
    """The record being read."""

    def __init__(self, line: int) -> None:
        self.line, self.size = line, 0
        self.lines: list[str] = []
        self.tags: Tags = {}

    def entry(self, dialect: Dialect, problem: str = "") -> Entry:
        text = "".join(self.lines)
        if self.size > MAX_RECORD_BYTES:
            problem = too_large(MAX_RECORD_BYTES)
        elif dialect.start not in self.tags:
            problem = problem or f"the record has no {dialect.start} line at its start"
        if problem:
            return Entry.broken(self.line, problem, text)
        entry = Entry.parsed(self.line, text, partial(dialect.record, self.tags))
        return entry._replace(decided={"notes": "\n".join(self.tags.get(dialect.notes, ()))})


def read_tagged(lines: Iterable[str], dialect: Dialect) -> Iterator[Entry]:
    """Yield each record. Text between records, such as Ovid's numbers and links, is passed over."""
    tagged, start, end, once = dialect.tag.match, dialect.start, dialect.end, dialect.once
    record, values, more, line, complete = None, [""], list[str](), "", False
    for number, line in enumerate(lines, 1):
        if found := tagged(line):
            tag = found[1]
            if more:
                values[-1] = "\n".join([values[-1], *more])
                more = []
            if record and (tag == start or (tag in once and tag in record.tags)):
                if not end:
                    complete = not dialect.last.isdisjoint(record.tags)
                    yield record.entry(dialect)
                elif _has_substance(record, dialect):
                    yield record.entry(dialect, f"the record has no {end} line at its end")
                record = None
            if tag == end:
                if record:
                    yield record.entry(dialect)
                record = None
                continue
            record = record or _Open(number)
        if record:
            record.size += len(line)
            if record.size <= MAX_RECORD_BYTES:
                record.lines.append(line)
                if found:
                    values = record.tags.setdefault(tag, [])
                    values.append(line[found.end() :].strip())
                elif text := line.strip():
                    more.append(text)
    if record and _has_substance(record, dialect):
        values[-1] = "\n".join([values[-1], *more])
        stops_short = complete and dialect.last.isdisjoint(record.tags) and line[-1:] != "\n"
        yield record.entry(dialect, CUT_SHORT if end or stops_short else "")


def _has_substance(record: _Open, dialect: Dialect) -> bool:
    """Whether some tags make a record, unlike a file's heading or Ovid's stray lines."""
    return dialect.start in record.tags or len(record.tags) > 3
