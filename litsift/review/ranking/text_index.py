"""Indexes the words and dates of ranked articles, and turns what people type into a search."""

import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from lfs import Article
from litsift.formats.dates import iso_date
from litsift.review.ranking.store import RankingStore
from streams.storage.sqlite.archive import Archive

_CHUNK_ROWS = 1000
_PHRASE_OR_WORD = re.compile(r'"([^"]*)"|([^\s"]+)')


class TextIndexer(RankingStore):
    """Fills in each new entry's words, its `date` as YYYYMMDD, and when it `arrived`.

    An entry whose `arrived` is 0 has yet to be indexed.
    """

    def __init__(self, directory: Path, archive: Archive) -> None:
        super().__init__(directory)
        self._archive = archive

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
                "\n".join(_texts(one.article)),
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


def match_expression(text: str) -> str:
    """Return the full-text query for every word of a text, and every phrase in double quotes.

    Each is quoted, so that nothing in it is an operator.

    >>> match_expression('cats NOT "big dogs"')
    '"cats" "NOT" "big dogs"'
    """
    terms = ("".join(term).replace("\0", " ") for term in _PHRASE_OR_WORD.findall(text))
    return " ".join(f'"{term}"' for term in dict.fromkeys(terms)) or '""'


def date_number(text: str, unknown: str = "0") -> int:
    """Return a date as YYYYMMDD, with the digit `unknown` for what it leaves out.

    >>> date_number("Mar 2021"), date_number("2021", "9"), date_number("soon")
    (20210300, 20219999, 0)
    """
    digits = iso_date(text).replace("-", "")
    return int(digits.ljust(8, unknown)) if digits else 0


def _texts(article: Article) -> Iterable[str]:
    yield from (article.id, article.doi, article.title, article.abstract, article.journal)
    yield from (*article.authors, *article.keywords, *article.mesh, *article.publication_types)
    yield from (section.text for section in article.sections)
