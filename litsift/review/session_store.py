"""What the page remembers beside the decisions: hand-outs, skips, steps, visits and links."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from litsift.review.connections import SharedDatabase
from streams.records.label import ABSTRACT, Stage

# An open page renews its hand-out, so this is how long a closed one keeps an article from others.
_HAND_OUT_SECONDS = 15 * 60
_APPLICATION_ID = int.from_bytes(b"LSFR")


class HandOut(NamedTuple):
    """The article that a reviewer has before them, and their strategy, or `full_text`."""

    id: str
    strategy: str


class Step(NamedTuple):
    """A decision, by the `key` of its label, or a skip.

    Format 1 had no keys. Its decisions are by a `speaker`, from entry `start` of the article's log.
    """

    id: str
    key: str
    is_skip: bool
    start: int = 0
    speaker: str = ""
    stage: Stage = ABSTRACT


class SessionStore(SharedDatabase):
    """The file of the reviewers' sessions, in which each goes by their `identity`."""

    file_name = "review.sqlite"
    application_id = _APPLICATION_ID
    migrations = (
        (
            "CREATE TABLE settings (name TEXT PRIMARY KEY, value) WITHOUT ROWID",
            """CREATE TABLE hand_outs (
                reviewer TEXT PRIMARY KEY, id TEXT NOT NULL, strategy TEXT NOT NULL,
                until REAL NOT NULL)""",
            """CREATE TABLE skips (
                reviewer TEXT NOT NULL, id TEXT NOT NULL, note TEXT NOT NULL,
                put_aside INTEGER NOT NULL, PRIMARY KEY (reviewer, id))""",
            """CREATE TABLE steps (
                position INTEGER PRIMARY KEY, reviewer TEXT NOT NULL, id TEXT NOT NULL,
                start INTEGER NOT NULL, stop INTEGER NOT NULL, speaker TEXT NOT NULL)""",
            "CREATE TABLE undone (id TEXT NOT NULL, start INTEGER NOT NULL, stop INTEGER NOT NULL)",
            "CREATE INDEX undone_by_id ON undone (id)",
            "CREATE INDEX steps_by_reviewer ON steps (reviewer)",
            "CREATE TABLE visits (reviewer TEXT PRIMARY KEY, last_seen REAL NOT NULL)",
            f"PRAGMA application_id = {_APPLICATION_ID}",
        ),
        (
            "ALTER TABLE steps ADD COLUMN key TEXT NOT NULL DEFAULT ''",
            "ALTER TABLE steps ADD COLUMN is_skip INTEGER NOT NULL DEFAULT 0",
            "UPDATE steps SET is_skip = stop = 0",
            "ALTER TABLE steps DROP COLUMN stop",
            "ALTER TABLE skips ADD COLUMN labels TEXT NOT NULL DEFAULT '{}'",
            "ALTER TABLE steps ADD COLUMN stage TEXT NOT NULL DEFAULT 'abstract'",
            "DROP TABLE undone",
            "CREATE TABLE requests (key TEXT PRIMARY KEY, id TEXT NOT NULL) WITHOUT ROWID",
            """CREATE TABLE links (
                reviewer TEXT PRIMARY KEY, name TEXT NOT NULL, hash BLOB NOT NULL UNIQUE,
                lead INTEGER NOT NULL)""",
        ),
    )

    def __init__(self, directory: Path) -> None:
        super().__init__(directory, create=True)
        # No decision is here, so no write need wait for the disk.
        self._db.execute("PRAGMA synchronous = NORMAL")

    def wait_for_disk(self) -> None:
        """Make this connection's writes outlast a loss of power, as a revoked link must."""
        self._db.execute("PRAGMA synchronous = FULL")

    def hand_outs(self) -> dict[str, HandOut]:
        """Return what each reviewer holds."""
        rows = self._db.execute("SELECT * FROM hand_outs WHERE until > ?", (time.time(),))
        return {row[0]: HandOut(*row[1:3]) for row in rows}

    def hand_out(self, reviewer: str, article: HandOut | None) -> None:
        """Replace what a reviewer holds."""
        self._db.execute("DELETE FROM hand_outs WHERE reviewer = ?", (reviewer,))
        if article:
            row = reviewer, *article, time.time() + _HAND_OUT_SECONDS
            self._db.execute("INSERT INTO hand_outs VALUES (?, ?, ?, ?)", row)

    def release_all(self) -> None:
        """End every hand-out."""
        self._db.execute("DELETE FROM hand_outs")

    def skipped(self, reviewer: str) -> list[str]:
        """Return the articles that a reviewer has put aside."""
        rows = self._db.execute(
            "SELECT id FROM skips WHERE reviewer = ? AND put_aside", (reviewer,)
        )
        return [article_id for (article_id,) in rows]

    def skip(self, reviewer: str, article_id: str, note: str, labels: Mapping[str, int]) -> None:
        """Put an article aside, with the note that was begun and the criteria that were marked."""
        row = reviewer, article_id, note, json.dumps(labels)
        self._db.execute("INSERT OR REPLACE INTO skips VALUES (?, ?, ?, 1, ?)", row)

    def unskip(self, reviewer: str, article_id: str | None = None) -> None:
        """Bring one article back, or all. Their notes stay."""
        self._db.execute(
            "UPDATE skips SET put_aside = 0 WHERE reviewer = ? AND id = coalesce(?, id)",
            (reviewer, article_id),
        )

    def draft(self, reviewer: str, article_id: str) -> tuple[str, dict[str, int]]:
        """Return the note and the marks that a reviewer left on skipping an article."""
        row = self._db.execute(
            "SELECT note, labels FROM skips WHERE reviewer = ? AND id = ?", (reviewer, article_id)
        ).fetchone()
        return (row[0], json.loads(row[1])) if row else ("", {})

    def done(self, key: str) -> str | None:
        """Return the article of the request with this key, if that has been carried out."""
        row = self._db.execute("SELECT id FROM requests WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def push(self, reviewer: str, step: Step) -> None:
        """Remember a step, unless it is a retry."""
        if self._note_request(step.key, step.id):
            query = """INSERT INTO steps (reviewer, id, key, is_skip, start, speaker, stage)
                VALUES (?, ?, ?, ?, ?, ?, ?)"""
            self._db.execute(query, (reviewer, *step))
            if not step.is_skip:
                self._db.execute(
                    "DELETE FROM skips WHERE reviewer = ? AND id = ?", (reviewer, step.id)
                )

    def last_step(self, reviewer: str, stage: Stage) -> Step | None:
        """Return the step that an undo at a stage would take back."""
        query = """SELECT id, key, is_skip, start, speaker, stage FROM steps
            WHERE reviewer = ? AND stage = ? ORDER BY position DESC LIMIT 1"""
        row = self._db.execute(query, (reviewer, stage)).fetchone()
        return Step(*row) if row else None

    def pop(self, reviewer: str, stage: Stage, key: str) -> None:
        """Forget the last step, and note the request that has undone it."""
        (article_id,) = self._db.execute(
            """DELETE FROM steps WHERE position = (
                SELECT max(position) FROM steps WHERE reviewer = ? AND stage = ?) RETURNING id""",
            (reviewer, stage),
        ).fetchone()
        self._note_request(key, article_id)

    def rename(self, old: str, new: str) -> None:
        """Give one reviewer's hand-out, skips, steps and last visit to another name."""
        for table in ("hand_outs", "skips", "steps", "visits"):
            query = f"UPDATE OR REPLACE {table} SET reviewer = ? WHERE reviewer = ?"  # noqa: S608
            self._db.execute(query, (new, old))

    def links(self, hashed: bytes | None = None) -> list[tuple[str, bool]]:
        """Return each link's reviewer and whether they lead, or only those of one hash."""
        query = "SELECT name, lead FROM links WHERE hash = coalesce(?, hash) ORDER BY reviewer"
        return [(name, bool(lead)) for name, lead in self._db.execute(query, (hashed,))]

    def put_link(self, reviewer: str, name: str, hashed: bytes, *, lead: bool) -> None:
        """Replace a reviewer's link."""
        row = reviewer, name, hashed, lead
        self._db.execute("INSERT OR REPLACE INTO links VALUES (?, ?, ?, ?)", row)

    def remove_link(self, reviewer: str) -> None:
        """Forget a reviewer's link."""
        self._db.execute("DELETE FROM links WHERE reviewer = ?", (reviewer,))

    def visit(self, reviewer: str) -> float:
        """Note that a reviewer is here, and return when they last were."""
        now = time.time()
        row = self._db.execute("SELECT * FROM visits WHERE reviewer = ?", (reviewer,)).fetchone()
        self._db.execute("INSERT OR REPLACE INTO visits VALUES (?, ?)", (reviewer, now))
        self.hand_out(reviewer, self.hand_outs().get(reviewer))
        return row[1] if row else now

    def _note_request(self, key: str, article_id: str) -> bool:
        query = "INSERT OR IGNORE INTO requests VALUES (?, ?)"
        return bool(self._db.execute(query, (key, article_id)).rowcount)
