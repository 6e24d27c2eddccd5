"""A collection's SQLite file: its schema, its migrations, its transactions and its settings."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import orjson

from streams.errors import LitsiftError, LockedError
from streams.state.article_state import migrated
from streams.state.article_version import migrated_version
from streams.state.task_version import TaskVersion

FILE_NAME = "collection.sqlite"
CHUNK_ROWS = 4096
# Takes `json_list` of any length as its one parameter.
AMONG = "IN (SELECT value FROM json_each(?))"
_APPLICATION_ID = int.from_bytes(b"LSFT")
_BUSY_SECONDS = 60
# Times of import are in whole seconds. The end of that second is the cautious choice.
ARRIVALS_FROM_IMPORTS = """INSERT INTO history
    SELECT NULL, 1000 * strftime('%s', imported_at) + 999, 'arrived', json_group_array(id)
    FROM articles GROUP BY imported_at ORDER BY imported_at"""
Migration = tuple[str | Callable[[sqlite3.Connection], None], ...]


def _migrate_states(file: sqlite3.Connection) -> None:
    """Formats 2 and 3 kept the states of format 1 as they were."""
    for (stored,) in file.execute("SELECT value FROM settings WHERE name = 'lineup'").fetchall():
        file.create_function(
            "migrated", 1, partial(migrated, task_version=TaskVersion.from_json(stored))
        )
        file.execute("UPDATE states SET state = migrated(state) WHERE state != migrated(state)")


def _migrate_versions(file: sqlite3.Connection) -> None:
    file.create_function("migrated_version", 1, migrated_version)
    file.execute(
        "UPDATE articles SET version = migrated_version(version) "
        "WHERE version != migrated_version(version)"
    )


# What brings a file from each format to the next. A new file, of format 0, takes them all.
_MIGRATIONS: tuple[Migration, ...] = (
    (
        "CREATE TABLE settings (name TEXT PRIMARY KEY, value) WITHOUT ROWID",
        """CREATE TABLE articles (
            position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, version BLOB NOT NULL,
            imported_from TEXT NOT NULL, imported_at TEXT NOT NULL, body BLOB NOT NULL)""",
        "CREATE TABLE states (id TEXT PRIMARY KEY, state BLOB NOT NULL) WITHOUT ROWID",
        """CREATE TABLE alerts (
            id TEXT NOT NULL, revision INTEGER NOT NULL, kind TEXT NOT NULL, record BLOB NOT NULL,
            UNIQUE (id, revision, kind))""",
        f"PRAGMA application_id = {_APPLICATION_ID}",
    ),
    (
        """CREATE TABLE labels (
            position INTEGER PRIMARY KEY, id TEXT NOT NULL, time INTEGER NOT NULL,
            source TEXT NOT NULL, label BLOB NOT NULL)""",
        "CREATE INDEX labels_by_id ON labels (id, time)",
        # Megabytes in the settings would slow the reading of their neighbours.
        "CREATE TABLE classifiers (only INTEGER PRIMARY KEY, packed BLOB NOT NULL)",
        "CREATE TABLE heads (key INTEGER PRIMARY KEY, ids TEXT NOT NULL)",
        "CREATE TABLE duplicates (id TEXT PRIMARY KEY, head TEXT NOT NULL) WITHOUT ROWID",
        "CREATE INDEX duplicates_by_head ON duplicates (head)",
        # Earlier articles go through intake and voting again, which finds their duplicates.
        "INSERT OR REPLACE INTO settings SELECT 'voted_with', -1 FROM articles LIMIT 1",
        "DELETE FROM settings WHERE name GLOB 'sent_again:*'",
    ),
    ("CREATE TABLE origins (id TEXT PRIMARY KEY, stamps BLOB NOT NULL) WITHOUT ROWID",),
    (
        """CREATE TABLE history (
            position INTEGER PRIMARY KEY, time INTEGER NOT NULL, kind TEXT NOT NULL,
            ids BLOB NOT NULL)""",
        ARRIVALS_FROM_IMPORTS,
        "INSERT INTO settings SELECT 'update_began', max(position) FROM history",
        # Earlier formats did not keep each article's last verdict up to date.
        "INSERT INTO settings SELECT 'verdicts_unknown', 1 FROM states LIMIT 1",
        _migrate_states,
    ),
    (
        "ALTER TABLE articles ADD COLUMN copies BLOB NOT NULL DEFAULT x''",
        "CREATE TABLE imports (key TEXT PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID",
        """CREATE TABLE pairs (
            id TEXT NOT NULL, other_id TEXT NOT NULL, pair TEXT NOT NULL, reviewer TEXT NOT NULL,
            time INTEGER NOT NULL, UNIQUE (id, other_id, pair, time))""",
        "CREATE INDEX pairs_by_other ON pairs (other_id)",
        """CREATE TABLE similar (
            id TEXT NOT NULL, other_id TEXT NOT NULL, PRIMARY KEY (id, other_id)) WITHOUT ROWID""",
        "CREATE TABLE regrouped (id TEXT PRIMARY KEY) WITHOUT ROWID",
        "DELETE FROM heads",
        _migrate_versions,
        # Every article goes through grouping again.
        "INSERT OR REPLACE INTO settings SELECT 'voted_with', -1 FROM articles LIMIT 1",
    ),
)


class Database:
    """The open file. Every use lies inside `reading` or `writing`.

    A writer waits for another for `patience` seconds.
    """

    # A subclass may keep another file in the collection's folder.
    file_name = FILE_NAME
    application_id = _APPLICATION_ID
    migrations: ClassVar[tuple[Migration, ...]] = _MIGRATIONS
    # Whether one connection keeps the file to itself. No other then waits for it.
    exclusive = False

    def __init__(self, directory: Path, *, create: bool, patience: float = _BUSY_SECONDS) -> None:
        self.path = directory / self.file_name
        if not create and not self.path.is_file():
            raise LitsiftError(f"{directory} holds no collection; `litsift run` makes one")
        with self._explained():
            directory.mkdir(parents=True, exist_ok=True)
            patience = 0 if self.exclusive else patience
            self._db = sqlite3.connect(self.path, timeout=patience, isolation_level=None)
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

    def damage(self) -> list[str]:
        """Return what SQLite finds wrong with the file's own structure."""
        found = self._db.execute("PRAGMA quick_check(5)")
        return [f"{self.path} is damaged: {line}" for (line,) in found if line != "ok"]

    def changes_by_others(self) -> int:
        """Return a number that changes whenever another connection has written."""
        return self._pragma("data_version")

    def get(self, name: str) -> Any:  # noqa: ANN401
        """Return a setting or counter, or None."""
        row = self._db.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return row and row[0]

    def put(self, name: str, value: bytes | str | int) -> None:
        """Store a setting or counter."""
        self._db.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (name, value))

    def forget(self, pattern: str) -> None:
        """Remove the settings whose names match a pattern with `*`."""
        self._db.execute("DELETE FROM settings WHERE name GLOB ?", (pattern,))

    def add_to(self, name: str, amount: int) -> int:
        """Add to a counter, and return its new value."""
        value: int = (self.get(name) or 0) + amount
        self.put(name, value)
        return value

    def _prepare(self, *, create: bool) -> None:
        if self.exclusive:
            self._db.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = NORMAL")
        if create and self._pragma("schema_version") == 0:
            self._db.execute("PRAGMA page_size = 16384")
            self._db.execute("PRAGMA journal_mode = WAL")
        elif self._pragma("application_id") != self.application_id:
            raise LitsiftError(f"{self.path} is not a litsift collection")
        if (found := self._pragma("user_version")) > (latest := len(self.migrations)):
            raise LitsiftError(
                f"{self.path} has format {found}, and this litsift reads format {latest}; "
                "upgrade litsift"
            )
        if found < latest:
            with self.writing():
                # Another process may have done it while this one waited for the lock.
                for statements in self.migrations[self._pragma("user_version") :]:
                    for statement in statements:
                        if isinstance(statement, str):
                            self._db.execute(statement)
                        else:
                            statement(self._db)
                self._db.execute(f"PRAGMA user_version = {latest}")
        self._db.execute("PRAGMA cache_size = -65536")

    def _pragma(self, name: str) -> int:
        return int(self._db.execute(f"PRAGMA {name}").fetchone()[0])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, FileExistsError, PermissionError) as error:
            locked = getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY"
            kind = LockedError if locked else LitsiftError
            raise kind(f"cannot use {self.path}: {error}") from error


def json_list(values: Iterable[str | int]) -> str:
    """Return the parameter for `AMONG`."""
    return orjson.dumps(list(values)).decode()
