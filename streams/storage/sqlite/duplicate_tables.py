"""The index that finds a folder's duplicates, the possible ones, and people's merges and splits."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import msgspec

from streams.duplicates.signature import doi_key
from streams.records.pair import Pair
from streams.steps.deduplicate import Grouped
from streams.storage.sqlite.database import AMONG, json_list
from streams.storage.sqlite.text_store import TextStore


class DuplicateTables(TextStore):
    """Is a `DuplicateIndex`."""

    def candidates(self, keys: Iterable[int]) -> Mapping[int, Sequence[str]]:
        """Return the ids under these keys of signatures."""
        rows = self._db.execute(f"SELECT * FROM heads WHERE key {AMONG}", (json_list(keys),))
        return {key: ids.split("\n") for key, ids in rows if ids}

    def put_index(self, grouped: Grouped) -> None:
        """Replace the ids under some keys, and the possible duplicates of the grouped articles."""
        candidates = grouped.candidates
        rows = ((key, "\n".join(candidates[key])) for key in sorted(candidates))
        self._db.executemany("INSERT OR REPLACE INTO heads VALUES (?, ?)", rows)
        ids = (json_list(one.article.id for one in grouped.admitted),)
        outdated = self._db.execute(f"SELECT * FROM similar WHERE id {AMONG}", ids).fetchall()
        new = [(one, other) for one, others in grouped.similar.items() for other in others]
        for query, pairs in (
            ("DELETE FROM similar WHERE id = ? AND other_id = ?", outdated),
            ("INSERT OR IGNORE INTO similar VALUES (?, ?)", new),
        ):
            self._db.executemany(query, pairs + [pair[::-1] for pair in pairs])

    def unindexed(self) -> list[str]:
        """Return the ids whose text has changed since it was indexed. Only a view has any."""
        return [
            key
            for key, version, *_ in self.all_copies()
            if not (version.signature or version.deleted)
        ]

    def put_signatures(self, grouped: Grouped) -> None:
        """Store the versions of grouped articles, and leave their texts as they are."""
        rows = ((one.version.to_bytes(), one.article.id) for one in grouped.admitted)
        self._db.executemany("UPDATE articles SET version = ? WHERE id = ?", rows)

    def with_doi(self, doi: str) -> list[str]:
        """Return the indexed records that have a bare DOI."""
        return list(self.candidates([key := doi_key(doi)]).get(key, ()))

    def similar(self) -> list[tuple[str, str]]:
        """Return each pair of records that was a possible duplicate when it was last compared."""
        return self._db.execute("SELECT * FROM similar WHERE id < other_id").fetchall()

    def pairs(self, ids: Collection[str]) -> list[Pair]:
        """Return the merges and splits that name any of these ids."""
        if not self._db.execute("SELECT 1 FROM pairs LIMIT 1").fetchone():
            return []
        query = f"SELECT * FROM pairs WHERE id {AMONG} OR other_id {AMONG}"
        return [Pair(*row) for row in self._db.execute(query, (json_list(ids),) * 2)]

    def pair_log(self) -> list[Pair]:
        """Return all merges and splits, oldest first."""
        return [Pair(*row) for row in self._db.execute("SELECT * FROM pairs ORDER BY time, rowid")]

    def last_pair_time(self) -> int:
        """Return the time of the merge or split that was logged last, or 0."""
        row = self._db.execute("SELECT time FROM pairs ORDER BY rowid DESC LIMIT 1").fetchone()
        return row[0] if row else 0

    def put_pairs(self, pairs: Iterable[Pair]) -> None:
        """Append the merges and splits that the log lacks. Nothing changes or removes one."""
        rows = map(msgspec.structs.astuple, pairs)
        self._db.executemany("INSERT OR IGNORE INTO pairs VALUES (?, ?, ?, ?, ?)", rows)

    def regrouped(self) -> list[str]:
        """Return the articles that have joined or left a group which had a decision."""
        return [key for (key,) in self._db.execute("SELECT id FROM regrouped")]

    def put_regrouped(self, ids: Iterable[str]) -> None:
        """Add to the `regrouped` articles."""
        self._db.executemany("INSERT OR IGNORE INTO regrouped VALUES (?)", zip(ids))
