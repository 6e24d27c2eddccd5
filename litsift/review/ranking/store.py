"""The file that holds the ranking and the search index, and its tables.

`ranking` has a row for each counted article. Its key, `entry`, is also the article's row in the
full-text table `words`. That table keeps no text and so cannot change a row: a revised article gets
a new entry. `marks` lists the few entries of each `Mark`.
"""

from enum import StrEnum
from pathlib import Path

import msgspec

from litsift.review.connections import SharedDatabase

_APPLICATION_ID = int.from_bytes(b"LSFS")
_FORMAT_1 = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value) WITHOUT ROWID",
    """CREATE TABLE entries (
        entry INTEGER PRIMARY KEY AUTOINCREMENT, hash INTEGER NOT NULL,
        revision INTEGER NOT NULL, date INTEGER NOT NULL, arrived INTEGER NOT NULL)""",
    """CREATE VIRTUAL TABLE words USING fts5 (
        text, content = '', columnsize = 0,
        tokenize = 'porter unicode61 remove_diacritics 2')""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
)
# Entries of format 1 keep their words. The next scoring finds them by `hash` and fills them in.
_FORMAT_2 = (
    "ALTER TABLE entries RENAME TO ranking",
    *(
        f"ALTER TABLE ranking ADD COLUMN {column}"
        for column in (
            "id TEXT",
            "tie_break INTEGER",
            "probability REAL",
            "uncertainty REAL",
            "relevant INTEGER",
            "digest INTEGER NOT NULL DEFAULT 0",
            "text_revision INTEGER",
        )
    ),
    "CREATE INDEX by_id ON ranking (id)",
    "CREATE INDEX by_arrival ON ranking (arrived)",
    "CREATE INDEX with_earlier_text ON ranking (entry) WHERE text_revision < revision",
    "CREATE TABLE marks (mark TEXT, entry INTEGER, PRIMARY KEY (mark, entry)) WITHOUT ROWID",
)
# Format 3 has more spellings among its words. The earlier words serve until the indexer starts.
OUTDATED_WORDS = "outdated words"
_FORMAT_3 = (f"REPLACE INTO settings SELECT '{OUTDATED_WORDS}', count(*) FROM ranking",)  # noqa: S608


class Mark(StrEnum):
    """What sets an article apart: an alert of two kinds, a retraction, or a place at the front.

    Articles are `READ_FIRST` if they came after the others' search had passed the stopping test.
    They are `NEW` if they came in this round of an update, and `SINCE_STOP` if they came after
    screening last stopped. A `DISPUTED` one is excluded against the language models' answers.
    """

    AUDIT = "audit"
    UNCERTAIN = "uncertain"
    RETRACTED = "retracted"
    READ_FIRST = "read first"
    NEW = "new"
    DISPUTED = "disputed"
    SINCE_STOP = "since stop"


class RankingStatus(msgspec.Struct, frozen=True):
    """What the stored ranking was made from.

    `version` grows with each update, and `entries_version` with each that adds or removes an entry.
    The ranking holds the label log up to `log_position`; its model may not have `learned` it all.
    Once screening has `stopped`, only articles that have come since are handed out.
    """

    version: int = 0
    entries_version: int = 0
    articles: int = 0
    model: int = 0
    learned: bool = False
    log_position: int = 0
    stopped: bool = False


class RankingStore(SharedDatabase):
    """A connection to the ranking's file.

    The file is apart from the session store, so that a long write never holds up a hand-out.
    """

    file_name = "review-search.sqlite"
    application_id = _APPLICATION_ID
    migrations = (_FORMAT_1, _FORMAT_2, _FORMAT_3)

    def __init__(self, directory: Path) -> None:
        super().__init__(directory, create=True)
        # All of it can be made again, so no write need wait for the disk.
        self._db.execute("PRAGMA synchronous = NORMAL")

    def status(self) -> RankingStatus:
        """Return what the stored ranking was made from."""
        return msgspec.json.decode(self.get("status") or b"{}", type=RankingStatus)
