"""A collection's SQLite file: opening it, its transactions and its settings."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

import orjson

from streams.errors import LitsiftError, LockedError
from streams.storage.sqlite.migrations import APPLICATION_ID, MIGRATIONS, Migration
from streams.storage.sqlite.places import shared_place

FILE_NAME = "collection.sqlite"
CHUNK_ROWS = 4096
# Takes `json_list` of any length as its one parameter.
AMONG = "IN (SELECT value FROM json_each(?))"
_BUSY_SECONDS = 60
_OWNER_ONLY = 0o700


class Database:
    """The open file. Every use lies inside `reading` or `writing`.

    A writer waits for another for `patience` seconds.
    """

    # A subclass may keep another file in the collection's folder.
    file_name = FILE_NAME
    application_id = APPLICATION_ID
    migrations: ClassVar[tuple[Migration, ...]] = MIGRATIONS
    # Whether one connection keeps the file to itself. No other then waits for it.
    exclusive = False

    def __init__(self, directory: Path, *, create: bool, patience: float = _BUSY_SECONDS) -> None:
        self.path = directory / self.file_name
        if not create and not self.path.is_file():
            raise LitsiftError(f"{directory} holds no collection; `litsift run` makes one")
        with self._explained():
            directory.mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
            patience = 0 if self.exclusive else patience
            writable = not self.path.exists() or all(
                os.access(one, os.W_OK) for one in (directory, self.path)
            )
            # A rollback journal leaves the file whole after each commit. Readers hold up writers.
            self.has_log = self.exclusive or not shared_place(directory)
            if writable and not self.has_log and self.path.exists():
                _leave_the_log(self.path)
            self._db = (
                sqlite3.connect(self.path, timeout=patience, isolation_level=None)
                if writable
                else _read_only(self.path, len(self.migrations))
            )
            try:
                self._prepare(create=create)
                self._db.execute(f"PRAGMA query_only = {not writable}")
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

    def compact(self) -> None:
        """Write the file anew, without traces of what was deleted. This is no transaction."""
        with self._explained():
            self._db.execute("VACUUM")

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
            self._db.execute(f"PRAGMA journal_mode = {'WAL' if self.has_log else 'DELETE'}")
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
        # Each batch rewrites the same index pages, which then reach the file only now and then.
        self._db.execute("PRAGMA wal_autocheckpoint = 8000")
        if self.has_log and self._db.execute("PRAGMA journal_mode").fetchone() == ("delete",):
            with suppress(sqlite3.OperationalError):
                self._db.execute("PRAGMA journal_mode = WAL")

    def _pragma(self, name: str) -> int:
        return int(self._db.execute(f"PRAGMA {name}").fetchone()[0])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, FileExistsError, PermissionError) as error:
            if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
                message = f"another command has locked {self.path}; try again when it has ended"
                raise LockedError(message) from error
            raise LitsiftError(f"cannot use {self.path}: {error}") from error


def _leave_the_log(path: Path) -> None:
    """Give a file that was moved here a rollback journal, unless it is in use."""
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path, timeout=0)) as file:
        # This reads a log without shared memory.
        file.execute("PRAGMA locking_mode = EXCLUSIVE")
        file.execute("PRAGMA journal_mode = DELETE")


def _read_only(path: Path, latest: int) -> sqlite3.Connection:
    """Open a file that may not be written. One of an earlier format is migrated in a copy."""
    # Unless it is told that nothing changes, SQLite wants to write its index of the log.
    in_use = path.with_name(f"{path.name}-wal").exists()
    address = f"{path.resolve().as_uri()}?{'mode=ro' if in_use else 'immutable=1'}"
    file = sqlite3.connect(address, uri=True, isolation_level=None)
    if file.execute("PRAGMA user_version").fetchone()[0] >= latest:
        return file
    with closing(file):
        file.backup(copy := sqlite3.connect("", isolation_level=None))
    return copy


def json_list(values: Iterable[str | int]) -> str:
    """Return the parameter for `AMONG`."""
    return orjson.dumps(list(values)).decode()
