"""Indexes the words and dates of ranked articles."""

from datetime import datetime
from pathlib import Path

from litsift.formats.dates import iso_date
from litsift.review.ranking.search_terms import indexed_text
from litsift.review.ranking.store import OUTDATED_WORDS, RankingStore
from streams.storage.sqlite.archive import Archive

_CHUNK_ROWS = 1000


class TextIndexer(RankingStore):
    """Fills in each new entry's words, its `date` as YYYYMMDD, and when it `arrived`.

    An entry whose `arrived` is 0 has yet to be indexed.
    """

    def __init__(self, directory: Path, archive: Archive) -> None:
        super().__init__(directory)
        self._archive = archive
        with self.writing():
            if self.get(OUTDATED_WORDS):
                self._db.execute("INSERT INTO words (words) VALUES ('delete-all')")
                self._db.execute("UPDATE ranking SET arrived = 0")
                self.put(OUTDATED_WORDS, 0)

    def index_after(self, entry: int) -> int | None:
        """Index the next chunk of entries and return the last one, or None if none is left.

        On Kafka a text may arrive after its score. Its entry is left for the next pass.
        """
        with self.reading():
            query = "SELECT id, entry FROM ranking WHERE arrived = 0 AND entry > ? ORDER BY entry"
            entries = dict(self._db.execute(f"{query} LIMIT ?", (entry, _CHUNK_ROWS)))
        with self._archive.reading():
            stored = self._archive.articles(entries)
        # Texts are prepared first, so that a new ranking gets its chance to write in between.
        rows = [
            (
                date_number(one.article.date),
                int(datetime.fromisoformat(one.imported_at).timestamp()),
                one.version.revision,
                entry,
                indexed_text(one.article),
            )
            for article_id, entry in entries.items()
            if (one := stored.get(article_id))
        ]
        if rows:
            self._put(rows)
        return max(entries.values(), default=None)

    def _put(self, rows: list[tuple[int, int, int, int, str]]) -> None:
        update = """UPDATE ranking SET date = ?, arrived = ?, text_revision = ?
            WHERE entry = ? AND arrived = 0"""
        with self.writing():
            # An entry may have been removed since it was read.
            kept = [row[-2:] for row in rows if self._db.execute(update, row[:-1]).rowcount]
            self._db.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", kept)


def date_number(text: str, unknown: str = "0") -> int:
    """Return a date as YYYYMMDD, with the digit `unknown` for what it leaves out.

    >>> date_number("Mar 2021"), date_number("2021", "9"), date_number("soon")
    (20210300, 20219999, 0)
    """
    digits = iso_date(text).replace("-", "")
    return int(digits.ljust(8, unknown)) if digits else 0
