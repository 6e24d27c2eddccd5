"""A collection's SQLite file: the texts, the states, the sums and the alerts."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import orjson

from lfs import Article
from streams.aggregate import Change
from streams.errors import LitsiftError
from streams.intake import Admitted, Version
from streams.lineup import Lineup
from streams.scoring import Record
from streams.states import States
from streams.totals import Totals

FILE_NAME = "collection.sqlite"
ARCHIVE_FORMAT = 1
CHUNK_ROWS = 4096
_APPLICATION_ID = int.from_bytes(b"LSFT")
_BUSY_SECONDS = 60
_SCHEMA = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value) WITHOUT ROWID",
    """CREATE TABLE articles (
        position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, version BLOB NOT NULL,
        imported_from TEXT NOT NULL, imported_at TEXT NOT NULL, body BLOB NOT NULL)""",
    "CREATE TABLE states (id TEXT PRIMARY KEY, state BLOB NOT NULL) WITHOUT ROWID",
    """CREATE TABLE alerts (
        id TEXT NOT NULL, revision INTEGER NOT NULL, kind TEXT NOT NULL, record BLOB NOT NULL,
        UNIQUE (id, revision, kind))""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {ARCHIVE_FORMAT}",
)
_AMONG = "IN (SELECT value FROM json_each(?))"
_decode_article = msgspec.json.Decoder(Article).decode
_encode = msgspec.json.Encoder().encode


class Stored(NamedTuple):
    """An article's current version, and where and when it first arrived."""

    article: Article
    version: Version
    imported_from: str
    imported_at: str


class Archive:
    """Reads and writes a collection. Every use lies inside `reading` or `writing`."""

    def __init__(self, directory: Path, *, create: bool) -> None:
        self.path = directory / FILE_NAME
        if not create and not self.path.is_file():
            raise LitsiftError(f"{directory} holds no collection; `litsift run` makes one")
        with self._explained():
            directory.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(self.path, _BUSY_SECONDS, isolation_level=None)
            try:
                self._prepare(create=create)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        """Close the file."""
        self._db.close()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Write all or nothing, while no one else writes."""
        with self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Read the collection as it is at one moment, whatever is written meanwhile."""
        with self._explained(), self._db:
            self._db.execute("BEGIN")
            yield

    def get(self, name: str) -> Any:  # noqa: ANN401
        """Return a setting or counter, or None."""
        row = self._db.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return row and row[0]

    def put(self, name: str, value: bytes | str | int) -> None:
        """Store a setting or counter."""
        self._db.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (name, value))

    def add_to(self, name: str, amount: int) -> int:
        """Add to a counter, and return its new value."""
        value: int = (self.get(name) or 0) + amount
        self.put(name, value)
        return value

    def lineup(self) -> Lineup | None:
        """Return the collection's task and its history, unless the collection is new."""
        stored = self.get("lineup")
        return stored and Lineup.from_json(stored)

    def required_lineup(self) -> Lineup:
        """Return the collection's task and its history."""
        if (lineup := self.lineup()) is None:
            raise LitsiftError(f"{self.path.parent} is empty; add articles to it, with a task")
        return lineup

    def has_voted_with(self, lineup: Lineup) -> bool:
        """Tell whether every article has been put before the lineup's present LFs."""
        return (self.get("voted_with") or 1) >= lineup.votes_changed_at

    def totals(self, lineup: Lineup) -> Totals:
        """Return the running sums."""
        return Totals.from_bytes(self.get("totals"), lineup)

    def articles(self, ids: Iterable[str]) -> dict[str, Stored]:
        """Return those of these articles that have been seen, deleted ones too."""
        rows = self._db.execute(f"SELECT * FROM articles WHERE id {_AMONG}", (_json(ids),))  # noqa: S608
        return {row[1]: _stored(row) for row in rows}

    def articles_after(self, position: int) -> tuple[list[Stored], int]:
        """Return the next chunk of articles in order of first arrival, and its last position."""
        rows = self._db.execute(
            "SELECT * FROM articles WHERE position > ? ORDER BY position LIMIT ?",
            (position, CHUNK_ROWS // 4),
        ).fetchall()
        return [_stored(row) for row in rows], rows[-1][0] if rows else position

    def latest_ids(self, count: int) -> Iterator[list[str]]:
        """Yield the ids that arrived last, in chunks."""
        rows = self._db.execute("SELECT id FROM articles ORDER BY position DESC LIMIT ?", (count,))
        while chunk := rows.fetchmany(CHUNK_ROWS):
            yield [article_id for (article_id,) in chunk]

    def extra_fields(self) -> list[str]:
        """Return the names of the fields that are not ours, the most used first."""
        rows = self._db.execute(
            """SELECT key FROM articles, json_each(CAST(body AS TEXT), '$.extra')
            GROUP BY key ORDER BY count(*) DESC, key"""
        )
        return [name for (name,) in rows]

    def put_articles(self, admitted: Iterable[Admitted], imported_from: str) -> None:
        """Store current versions."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        self._db.executemany(
            """INSERT INTO articles VALUES (NULL, ?, ?, ?, ?, ?)
            ON CONFLICT (id) DO UPDATE SET version = excluded.version, body = excluded.body""",
            (
                (article.id, version.to_bytes(), imported_from, now, _encode(article))
                for article, version, _ in admitted
            ),
        )

    def states(self, ids: Collection[str], lineup: Lineup) -> States:
        """Return a state for each of these distinct ids."""
        rows = self._db.execute(f"SELECT id, state FROM states WHERE id {_AMONG}", (_json(ids),))  # noqa: S608
        return States.unpack(list(ids), list(map(dict(rows).get, ids)), lineup)

    def all_states(self, lineup: Lineup) -> Iterator[States]:
        """Yield every state, in chunks. States may be written between chunks."""
        last = ""
        while rows := self._db.execute(
            "SELECT id, state FROM states WHERE id > ? ORDER BY id LIMIT ?", (last, CHUNK_ROWS)
        ).fetchall():
            ids, states = zip(*rows, strict=True)
            yield States.unpack(ids, states, lineup)
            last = ids[-1]

    def put_change(self, change: Change, lineup: Lineup) -> None:
        """Store changed states, and what they add to the sums."""
        if change.states.ids:
            packed = change.states.pack().items()
            self._db.executemany("INSERT OR REPLACE INTO states VALUES (?, ?)", packed)
            self.put("totals", (self.totals(lineup) + change.difference).to_bytes(lineup))

    def alerts(self) -> list[Record]:
        """Return every alert, in the order in which they were raised."""
        rows = self._db.execute("SELECT record FROM alerts ORDER BY rowid")
        return [orjson.loads(record) for (record,) in rows]

    def put_alerts(self, alerts: Iterable[Record]) -> None:
        """Store alerts, each once for its article's revision."""
        rows = [(one["id"], one["revision"], one["kind"], orjson.dumps(one)) for one in alerts]
        cursor = self._db.executemany("INSERT OR IGNORE INTO alerts VALUES (?, ?, ?, ?)", rows)
        self.add_to("alerts", cursor.rowcount)

    def _prepare(self, *, create: bool) -> None:
        if create and self._is_blank():
            self._db.execute("PRAGMA page_size = 16384")
            self._db.execute("PRAGMA journal_mode = WAL")
            with self.writing():
                for statement in _SCHEMA if self._is_blank() else ():
                    self._db.execute(statement)
        if self._pragma("application_id") != _APPLICATION_ID:
            raise LitsiftError(f"{self.path} is not a litsift collection")
        if (found := self._pragma("user_version")) != ARCHIVE_FORMAT:
            raise LitsiftError(
                f"{self.path} has format {found}, and this litsift reads format {ARCHIVE_FORMAT}; "
                "upgrade litsift"
            )
        self._db.execute("PRAGMA cache_size = -65536")

    def _is_blank(self) -> bool:
        return self._pragma("schema_version") == 0

    def _pragma(self, name: str) -> int:
        return int(self._db.execute(f"PRAGMA {name}").fetchone()[0])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, FileExistsError, PermissionError) as error:
            raise LitsiftError(f"cannot use {self.path}: {error}") from error


def _json(ids: Iterable[str]) -> str:
    return orjson.dumps(list(ids)).decode()


def _stored(row: tuple[int, str, bytes, str, str, bytes]) -> Stored:
    _, _, version, imported_from, imported_at, body = row
    return Stored(_decode_article(body), Version.from_bytes(version), imported_from, imported_at)
