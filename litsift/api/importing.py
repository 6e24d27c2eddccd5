"""Decides which import a source is, and marks each of its copies with its row."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from hashlib import file_digest, sha256
from pathlib import Path
from typing import NamedTuple

import msgspec

from lfs.text import encodable
from litsift.formats.dates import iso_date
from litsift.formats.entry import Entry
from streams.errors import BadRequestError
from streams.records.events import now_ms
from streams.records.imports import MAX_SOURCE_LENGTH, MAX_STRATEGY_LENGTH, Import, Row

PUBMED = "PubMed"
_KEY_LENGTH = 16


@dataclass(frozen=True)
class Search:
    """Where records come from: a `source` such as a database, a date and a strategy."""

    source: str = ""
    searched: str = ""
    strategy: str = ""

    @classmethod
    def checked(
        cls, source: str | None, searched: str | date | None, strategy: str | None
    ) -> Search:
        """Make a search from what a user has typed, or raise `BadRequestError`."""
        name, text = " ".join((source or "").split()), (strategy or "").strip()
        for what, value, limit in (
            ("source", name, MAX_SOURCE_LENGTH),
            ("strategy", text, MAX_STRATEGY_LENGTH),
        ):
            if len(value) > limit:
                raise BadRequestError(f"a {what} may have at most {limit:,} characters")
        name, text = encodable(name), encodable(text)
        return cls(name, _search_date(str(searched or "").strip()), text)


class FileRead(NamedTuple):
    """How many `rows` a source had, and the name of the import that it `repeats`, if any."""

    name: str
    rows: int
    repeats: str


class Importer:
    """Describes one command's sources. `save` is given an import before any of its copies."""

    def __init__(
        self, load: Callable[[], Iterable[Import]], search: Search, save: Callable[[Import], None]
    ) -> None:
        self._load, self.search, self._save = load, search, save
        self.read: list[FileRead] = []

    @cached_property
    def _known(self) -> dict[str, Import]:
        return {one.key: one for one in self._load()}

    def begin(self, name: str, file: Path | None, search: Search) -> Numbering:
        """Start on a file, which is known by its content, or on a stream, known by its name."""
        if file:
            with file.open("rb") as content:
                digest = file_digest(content, sha256).hexdigest()
        else:
            digest = _hashed("stream", name, search.source)
        key = self._key(digest[:_KEY_LENGTH], search.source)
        earlier = self._known.get(key)
        if earlier is None or earlier.undone:
            last = max((one.time for one in self._known.values()), default=0)
            now = max(now_ms(), last + 1)
            earlier = Import(key=key, name=name, time=now, is_stream=not file)
        given = {field: value for field, value in vars(search).items() if value}
        return Numbering(msgspec.structs.replace(earlier, **given), name, self)

    def save(self, record: Import) -> None:
        """Store an import's description, if it has changed."""
        if self._known.get(record.key) != record:
            self._save(record)
            self._known[record.key] = record

    def _key(self, digest: str, source: str) -> str:
        """The same content is another import only if both were given a source, and these differ."""
        alike = [one for one in self._known.values() if one.key.startswith(digest)]
        for one in alike:
            if not one.undone and source in ("", one.source):
                return one.key
        first = self._known.get(digest)
        if first is None or first.undone or not first.source or not source:
            return digest
        return f"{digest}-{_hashed(source)[: _KEY_LENGTH // 2]}"


class Numbering:
    """Gives out the rows of one import.

    A stream's rows are numbered within each id, so that what it sends again is counted once.
    """

    def __init__(self, record: Import, name: str, importer: Importer) -> None:
        self._record, self._name, self._importer = record, name, importer
        self._rows, self._seen = 0, Counter[str]()
        self._is_saved = False

    def row(self, entry: Entry) -> Row:
        """Return the next record's row."""
        record, self._rows = self._record, self._rows + 1
        number = 1 if record.is_stream else self._rows
        if record.is_stream and not entry.corrects and isinstance(entry.record, dict):
            article_id = str(entry.record.get("id"))
            number = self._seen[article_id] = self._seen[article_id] + 1
        # PubMed's update files correct one another, whatever they are called.
        source = record.source or (PUBMED if entry.corrects == "pubmed" else record.name)
        is_own = not record.source and (entry.corrects == "all" or entry.has_own_id)
        is_live = record.is_stream and bool(entry.corrects)
        return Row(record.key, number, source, bool(entry.corrects), is_own or is_live)

    def announce(self) -> None:
        """Store the import's description, before its first copies."""
        if not self._is_saved:
            self._importer.save(self._record)
            self._is_saved = True

    def end(self, rows: int, rejected: int) -> None:
        """Note that all rows are stored. A file of which nothing could be read is no import."""
        record = self._record
        repeats = record.name if record.rows is not None and not record.is_stream else ""
        self._importer.read.append(FileRead(self._name, rows, repeats))
        if self._is_saved or not (rejected or record.is_stream):
            self._importer.save(msgspec.structs.replace(record, rows=rows, rejected=rejected))


def _hashed(*texts: str) -> str:
    return sha256("\n".join(texts).encode()).hexdigest()


def _search_date(text: str) -> str:
    if not text:
        return ""
    found = iso_date(text[:100])
    if len(found) != len("2000-01-01") and found != text:
        raise BadRequestError(f"{text[:100]!r} is no clear date; write it as 2026-03-25")
    return found
