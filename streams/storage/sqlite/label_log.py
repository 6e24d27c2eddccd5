"""A collection's labels, and the groups of duplicates that share them."""

from collections.abc import Iterable, Iterator

import msgspec

from streams.records.label import Entry, Label
from streams.storage.sqlite.database import AMONG, Database, json_list

_decode_label = msgspec.json.Decoder(Label).decode
_encode = msgspec.json.Encoder().encode


class LabelLog(Database):
    """Reads the log, and appends to it."""

    def groups(self, ids: Iterable[str]) -> dict[str, str]:
        """Return every duplicate in the groups of these articles, with its head."""
        query = f"SELECT head FROM duplicates WHERE id {AMONG}"
        heads = self._db.execute(query, (json_list(ids := list(ids)),))
        return self.followers([*ids, *(head for (head,) in heads)])

    def followers(self, heads: Iterable[str]) -> dict[str, str]:
        """Return the duplicates of these heads, each with its head."""
        rows = self._db.execute(f"SELECT * FROM duplicates WHERE head {AMONG}", (json_list(heads),))
        return dict(rows)

    def duplicate_count(self) -> int:
        """Return how many articles are duplicates of others."""
        return int(self._db.execute("SELECT count(*) FROM duplicates").fetchone()[0])

    def put_labels(self, entries: Iterable[Entry]) -> None:
        """Append to the label log. Nothing ever changes or removes an entry."""
        rows = ((label.id, time, source, _encode(label)) for label, time, source in entries)
        self._db.executemany("INSERT INTO labels VALUES (NULL, ?, ?, ?, ?)", rows)

    def put_new_labels(self, entries: Iterable[Entry]) -> list[Entry]:
        """Append those entries that the log lacks, and return them."""
        query = "SELECT 1 FROM labels WHERE id = ? AND time = ? AND label = ?"
        new = []
        for entry in entries:
            if not self._db.execute(
                query, (entry.label.id, entry.time, _encode(entry.label))
            ).fetchone():
                self.put_labels([entry])
                new.append(entry)
        return new

    def labels(self, ids: Iterable[str]) -> dict[str, list[Entry]]:
        """Return the log of each of these articles that has one, oldest first.

        The articles of a group of duplicates share one log.
        """
        heads = self.groups(ids := list(ids))
        rows = self._db.execute(
            f"SELECT * FROM labels WHERE id {AMONG} ORDER BY time, position",
            (json_list((*ids, *heads, *heads.values())),),
        )
        logs: dict[str, list[Entry]] = {}
        for entry in map(_entry, rows):
            logs.setdefault(heads.get(entry.label.id, entry.label.id), []).append(entry)
        return {one: log for one in ids if (log := logs.get(heads.get(one, one)))}

    def label_log(self) -> Iterator[Entry]:
        """Yield the whole log, oldest first."""
        return map(_entry, self._db.execute("SELECT * FROM labels ORDER BY time, position"))

    def first_labelled(self) -> dict[str, int]:
        """Return the time of each id's first label, in that order. Heads stand for duplicates."""
        rows = self._db.execute(
            """SELECT coalesce(head, id), min(time) FROM labels LEFT JOIN duplicates USING (id)
            GROUP BY 1 ORDER BY 2, min(position)"""
        )
        return dict(rows)

    def labelled_since(self, position: int) -> tuple[list[str], int]:
        """Return the ids that the log has gained entries for, and its last position."""
        rows = self._db.execute(
            "SELECT id, position FROM labels WHERE position > ? ORDER BY position", (position,)
        ).fetchall()
        return list(dict(rows)), rows[-1][1] if rows else position


def _entry(row: tuple[int, str, int, str, bytes]) -> Entry:
    _, _, time, source, label = row
    return Entry(_decode_label(label), time, source)
