"""What the page remembers beside the decisions: hand-outs, skips, steps to undo, and visits."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from litsift.review.connections import SharedDatabase

# An open page renews its hand-out, so this is how long a closed one keeps an article from others.
_HAND_OUT_SECONDS = 15 * 60
_APPLICATION_ID = int.from_bytes(b"LSFR")


class HandOut(NamedTuple):
    """The article that a reviewer has before them, and the strategy that they asked for."""

    id: str
    strategy: str


class Step(NamedTuple):
    """A decision by `speaker`, from entry `start` up to `stop` of its article's log, or a skip."""

    id: str
    start: int = 0
    stop: int = 0
    speaker: str = ""


class SessionStore(SharedDatabase):
    """The file of the reviewers' sessions, in which each goes by `consensus.identity`."""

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
    )

    def __init__(self, directory: Path) -> None:
        super().__init__(directory, create=True)
        # No decision is here, so no write need wait for the disk.
        self._db.execute("PRAGMA synchronous = NORMAL")

    @property
    def double_screening(self) -> bool:
        """Whether two reviewers decide each article."""
        return bool(self.get("double_screening"))

    @double_screening.setter
    def double_screening(self, wanted: bool) -> None:
        self.put("double_screening", wanted)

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

    def skipped(self, reviewer: str) -> list[str]:
        """Return the articles that a reviewer has put aside."""
        rows = self._db.execute(
            "SELECT id FROM skips WHERE reviewer = ? AND put_aside", (reviewer,)
        )
        return [article_id for (article_id,) in rows]

    def skip(self, reviewer: str, article_id: str, note: str) -> None:
        """Put an article aside, with the note that was begun."""
        row = reviewer, article_id, note
        self._db.execute("INSERT OR REPLACE INTO skips VALUES (?, ?, ?, 1)", row)

    def unskip(self, reviewer: str, article_id: str | None = None) -> None:
        """Bring one article back, or all. Their notes stay."""
        self._db.execute(
            "UPDATE skips SET put_aside = 0 WHERE reviewer = ? AND id = coalesce(?, id)",
            (reviewer, article_id),
        )

    def note(self, reviewer: str, article_id: str) -> str:
        """Return the note that a reviewer left on skipping an article."""
        row = self._db.execute(
            "SELECT note FROM skips WHERE reviewer = ? AND id = ?", (reviewer, article_id)
        ).fetchone()
        return row[0] if row else ""

    def push(self, reviewer: str, step: Step) -> None:
        """Remember a step."""
        self._db.execute("INSERT INTO steps VALUES (NULL, ?, ?, ?, ?, ?)", (reviewer, *step))

    def last_step(self, reviewer: str) -> Step | None:
        """Return the step that an undo would take back."""
        row = self._db.execute(
            "SELECT * FROM steps WHERE reviewer = ? ORDER BY position DESC LIMIT 1", (reviewer,)
        ).fetchone()
        return Step(*row[2:]) if row else None

    def undone(self, article_id: str) -> set[int]:
        """Return the entries of an article's log that were undone, or that an undo wrote."""
        rows = self._db.execute("SELECT start, stop FROM undone WHERE id = ?", (article_id,))
        return {entry for row in rows for entry in range(*row)}

    def pop(self, reviewer: str, undone: Iterable[Step]) -> None:
        """Forget the last step, and note the entries that no longer count."""
        self._db.executemany("INSERT INTO undone VALUES (?, ?, ?)", (one[:3] for one in undone))
        self._db.execute(
            """DELETE FROM steps
            WHERE position = (SELECT max(position) FROM steps WHERE reviewer = ?)""",
            (reviewer,),
        )

    def visit(self, reviewer: str) -> float:
        """Note that a reviewer is here, and return when they last were."""
        now = time.time()
        row = self._db.execute("SELECT * FROM visits WHERE reviewer = ?", (reviewer,)).fetchone()
        self._db.execute("INSERT OR REPLACE INTO visits VALUES (?, ?)", (reviewer, now))
        self.hand_out(reviewer, self.hand_outs().get(reviewer))
        return row[1] if row else now
