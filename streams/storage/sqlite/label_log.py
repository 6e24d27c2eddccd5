"""A collection's labels, and the groups of duplicates that share them."""

from collections.abc import Collection, Iterable, Iterator

import msgspec

from streams.records.label import ABSTRACT, Entry, Label, Stage
from streams.storage.sqlite.database import AMONG, Database, json_list

_decode_label = msgspec.json.Decoder(Label).decode
_encode = msgspec.json.Encoder().encode


class LabelLog(Database):
    """Reads the log, and appends to it."""

    def canonical_ids(self, ids: Iterable[str]) -> dict[str, str]:
        """Return the canonical id of each of these articles that is a duplicate."""
        return dict(
            self._db.execute(f"SELECT * FROM duplicates WHERE id {AMONG}", (json_list(ids),))
        )

    def article_ids(self, ids: Collection[str]) -> list[str]:
        """Return the id that each of these records' articles goes by."""
        canonical = self.canonical_ids(ids)
        return [canonical.get(one, one) for one in ids]

    def all_canonical_ids(self) -> dict[str, str]:
        """Return every duplicate with its canonical id."""
        return dict(self._db.execute("SELECT * FROM duplicates"))

    def duplicates_of(self, canonical_ids: Iterable[str]) -> dict[str, str]:
        """Return the duplicates of these articles, each with its canonical id."""
        query = f"SELECT * FROM duplicates WHERE head {AMONG}"
        return dict(self._db.execute(query, (json_list(canonical_ids),)))

    def duplicate_count(self) -> int:
        """Return how many articles are duplicates of others."""
        return int(self._db.execute("SELECT count(*) FROM duplicates").fetchone()[0])

    def put_labels(self, entries: Iterable[Entry]) -> None:
        """Append to the label log. Nothing ever changes or removes an entry."""
        rows = (
            (label.id, time, source, _encode(label), label.stage, label.bulk)
            for label, time, source in entries
        )
        self._db.executemany("INSERT INTO labels VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)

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

    def entries(self, ids: Iterable[str]) -> list[Entry]:
        """Return the labels that name these ids, oldest first."""
        query = f"SELECT * FROM labels WHERE id {AMONG} ORDER BY time, position"
        return list(map(_entry, self._db.execute(query, (json_list(ids),))))

    def label_log(self) -> Iterator[Entry]:
        """Yield the whole log, oldest first."""
        return map(_entry, self._db.execute("SELECT * FROM labels ORDER BY time, position"))

    def first_labelled(self, stage: Stage = ABSTRACT, *, in_bulk: bool = True) -> dict[str, int]:
        """Return the time of each id's first label, in that order. A group has its canonical id."""
        rows = self._db.execute(
            """SELECT coalesce(head, id), min(time) FROM labels LEFT JOIN duplicates USING (id)
            WHERE stage = ? AND (? OR bulk = '') GROUP BY 1 ORDER BY 2, min(position)""",
            (stage, in_bulk),
        )
        return dict(rows)

    def reviewer_names(self) -> list[str]:
        """Return each name in the log."""
        query = "SELECT DISTINCT json_extract(CAST(label AS TEXT), '$.reviewer') FROM labels"
        return [name for (name,) in self._db.execute(query) if name]

    def labelled_ids(self) -> list[str]:
        """Return the ids that have labels. A canonical id stands for its duplicates."""
        return list(self.first_labelled())

    def labelled_since(self, position: int, stage: Stage = ABSTRACT) -> tuple[list[str], int]:
        """Return the ids that have gained entries at a stage, and the log's last position."""
        rows = self._db.execute(
            "SELECT id, stage, position FROM labels WHERE position > ? ORDER BY position",
            (position,),
        ).fetchall()
        ids = dict.fromkeys(key for key, own, _ in rows if own == stage)
        return list(ids), rows[-1][-1] if rows else position


def _entry(row: tuple[int, str, int, str, bytes, str, str]) -> Entry:
    _, _, time, source, label, _, _ = row
    return Entry(_decode_label(label), time, source)
