"""A review's events, and the files that they attach."""

from collections.abc import Iterable, Iterator

from streams.records.events import Event, FilePart, Undo, decode_event, encode_event
from streams.storage.sqlite.database import Database


class EventLog(Database):
    """Reads the log, and appends to it."""

    def put_events(self, events: Iterable[Event]) -> None:
        """Append the events that the log lacks. Nothing ever changes or removes one."""
        rows = ((one.key, type(one).__name__, one.time, encode_event(one)) for one in events)
        self._db.executemany("INSERT OR IGNORE INTO events VALUES (NULL, ?, ?, ?, ?)", rows)

    def events[Kind: Event](self, *kinds: type[Kind]) -> list[Kind]:
        """Return the events of some kinds that have not been undone, oldest first."""
        names = [Undo.__name__, *(kind.__name__ for kind in kinds)]
        rows = self._db.execute(
            f"SELECT record FROM events WHERE kind IN ({', '.join('?' * len(names))}) "
            "ORDER BY time, key",
            names,
        )
        log = [decode_event(record) for (record,) in rows]
        undone = {one.undoes for one in log if isinstance(one, Undo)}
        return [one for one in log if isinstance(one, kinds) and one.key not in undone]

    def event_log(self) -> Iterator[Event]:
        """Yield every event, oldest first."""
        rows = self._db.execute("SELECT record FROM events ORDER BY time, key")
        return (decode_event(record) for (record,) in rows)

    def last_event(self) -> tuple[int, int]:
        """Return the position and the time of the event that was logged last."""
        query = "SELECT position, time FROM events ORDER BY position DESC LIMIT 1"
        return self._db.execute(query).fetchone() or (0, 0)

    def put_file_parts(self, parts: Iterable[FilePart]) -> None:
        """Store the pieces of files that are not here yet."""
        rows = ((one.digest, one.number, one.data) for one in parts)
        self._db.executemany("INSERT OR IGNORE INTO files VALUES (?, ?, ?)", rows)

    def file_parts(self, digest: str) -> list[FilePart]:
        """Return the pieces of a file that are here, in order."""
        query = "SELECT digest, number, data FROM files WHERE digest = ? ORDER BY number"
        return [FilePart(*row) for row in self._db.execute(query, (digest,))]

    def file_digests(self) -> list[str]:
        """Return the digest of each stored file."""
        return [digest for (digest,) in self._db.execute("SELECT DISTINCT digest FROM files")]

    def drop_files(self, digests: Iterable[str]) -> None:
        """Delete these files."""
        self._db.executemany("DELETE FROM files WHERE digest = ?", zip(digests))
