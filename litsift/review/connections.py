"""SQLite connections for request handlers, which run on whichever thread is free."""

import sqlite3
from pathlib import Path

from streams.storage.sqlite.archive import Archive
from streams.storage.sqlite.database import Database

_BUSY_SECONDS = 60


class SharedDatabase(Database):
    """A database that any thread may use. Its owner holds a lock around each use."""

    def __init__(self, directory: Path, *, create: bool) -> None:
        super().__init__(directory, create=create)
        # `Database` has checked and migrated the file, on a connection that is tied to one thread.
        self._db.close()
        self._db = sqlite3.connect(
            self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        self._db.execute("PRAGMA cache_size = -65536")


class SharedArchive(SharedDatabase, Archive):
    """A collection's file that any thread may use. Its owner holds a lock around each use."""
