"""The search index. Its file can be deleted: it is made again from the collection."""

import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lfs.hashing import id_hashes
from litsift.formats.dates import iso_date
from litsift.review.ranking import Mask, Ranking
from streams.state.article_state import NO_REVISION
from streams.state.article_version import Stored
from streams.storage.sqlite.archive import Archive
from streams.storage.sqlite.database import Database

_APPLICATION_ID = int.from_bytes(b"LSFS")
_CHUNK_ROWS = 1000
_PHRASE_OR_WORD = re.compile(r'"([^"]*)"|([^\s"]+)')
_ENTRY = np.dtype([(name, np.int64) for name in ("entry", "hash", "revision", "date", "arrived")])
_NO_ENTRY = np.array([(0, 0, NO_REVISION, 0, 0)], _ENTRY)

Entries = NDArray[Any]


class SearchIndex(Database):
    """Has an entry for each revision of an article. It keeps no text, so it only ever appends.

    It is apart from the session store so that indexing never holds up a hand-out.
    """

    file_name = "review-search.sqlite"
    application_id = _APPLICATION_ID
    migrations = (
        (
            "CREATE TABLE settings (name TEXT PRIMARY KEY, value) WITHOUT ROWID",
            """CREATE TABLE entries (
                entry INTEGER PRIMARY KEY AUTOINCREMENT, hash INTEGER NOT NULL,
                revision INTEGER NOT NULL, date INTEGER NOT NULL, arrived INTEGER NOT NULL)""",
            """CREATE VIRTUAL TABLE words USING fts5 (
                text, content = '', columnsize = 0,
                tokenize = 'porter unicode61 remove_diacritics 2')""",
            f"PRAGMA application_id = {_APPLICATION_ID}",
        ),
    )

    def __init__(self, directory: Path) -> None:
        super().__init__(directory, create=True)
        self._db.execute("PRAGMA synchronous = NORMAL")
        self._archive = Archive(directory, create=False)
        self._entries, self._last = _NO_ENTRY, 0
        self._aligned: tuple[Ranking, Entries] | None = None
        self._forget_another_collection()

    def entries(self, ranking: Ranking) -> Entries:
        """Return each row's latest entry: its `date` as YYYYMMDD and when it `arrived`, or 0."""
        with self.reading():
            rows = self._db.execute("SELECT * FROM entries WHERE entry > ?", (self._last,))
            new = np.fromiter(rows, _ENTRY)
        if len(new):
            merged, self._last = np.append(self._entries, new), int(new["entry"][-1])
            self._entries = merged[merged["hash"].view(np.uint64).argsort(kind="stable")]
        if len(new) or self._aligned is None or self._aligned[0] is not ranking:
            hashes = self._entries["hash"].view(np.uint64).copy()
            latest = hashes.searchsorted(ranking.hashes, "right") - 1
            self._aligned = ranking, self._entries[latest * (hashes[latest] == ranking.hashes)]
        return self._aligned[1]

    def matching(self, entries: Entries, text: str) -> Mask:
        """Mark the entries that hold every word of a text, and every phrase in double quotes."""
        terms = ("".join(term).replace("\0", " ") for term in _PHRASE_OR_WORD.findall(text))
        # Inside double quotes nothing is an operator.
        query = " ".join(f'"{term}"' for term in dict.fromkeys(terms)) or '""'
        with self.reading():
            (found,) = self._db.execute(
                "SELECT group_concat(rowid) FROM words WHERE words MATCH ?", (query,)
            ).fetchone()
        return np.isin(entries["entry"], np.fromstring(found or "", np.int64, sep=","))

    def behind(self, ranking: Ranking) -> list[dict[str, int]]:
        """Return the articles to index, in chunks, each with the revision that the index has."""
        indexed = self.entries(ranking)["revision"]
        rows = np.flatnonzero(indexed != ranking.revisions).tolist()
        return [
            {ranking.ids[row]: int(indexed[row]) for row in rows[start : start + _CHUNK_ROWS]}
            for start in range(0, len(rows), _CHUNK_ROWS)
        ]

    def add(self, chunk: dict[str, int]) -> None:
        """Index a chunk. On Kafka a text may lag behind its score; it is left for the next time."""
        with self._archive.reading():
            stored = self._archive.articles(chunk)
        new = {key: one for key, one in stored.items() if one.version.revision != chunk[key]}
        hashes = id_hashes(list(new)).view(np.int64).tolist()
        with self.writing():
            for hashed, one in zip(hashes, new.values(), strict=True):
                arrived = int(datetime.fromisoformat(one.imported_at).timestamp())
                row = hashed, one.version.revision, date_number(one.article.date), arrived
                self._db.execute("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?)", row)
                self._db.execute(
                    "INSERT INTO words (rowid, text) VALUES (last_insert_rowid(), ?)",
                    ("\n".join(_texts(one)),),
                )

    def _forget_another_collection(self) -> None:
        """A folder's collection may be removed and made anew, with other texts under old ids."""
        with self._archive.reading():
            first = self._archive.articles_after(0)[0][:1]
        origin = "".join(f"{one.article.id} {one.imported_at}" for one in first)
        with self.writing():
            if self.get("origin") not in ("", origin):
                self._db.execute("DELETE FROM entries")
                self._db.execute("INSERT INTO words (words) VALUES ('delete-all')")
            self.put("origin", origin)


def date_number(text: str, unknown: str = "0") -> int:
    """Return a date as YYYYMMDD, with the digit `unknown` for what it leaves out.

    >>> date_number("Mar 2021"), date_number("2021", "9"), date_number("soon")
    (20210300, 20219999, 0)
    """
    digits = iso_date(text).replace("-", "")
    return int(digits.ljust(8, unknown)) if digits else 0


def _texts(stored: Stored) -> Iterable[str]:
    article = stored.article
    yield from (article.id, article.doi, article.title, article.abstract, article.journal)
    yield from (*article.authors, *article.keywords, *article.mesh, *article.publication_types)
    yield from (section.text for section in article.sections)
