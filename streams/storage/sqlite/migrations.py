"""What brings a collection's file from each format to the next."""

import sqlite3
from collections.abc import Callable
from functools import partial

import msgspec

from streams.records.label import NO_DECISION, Entry, Label, folded
from streams.records.opinions import CONSENSUS, decisions_of
from streams.state.article_state import migrated
from streams.state.article_version import migrated_version
from streams.state.task_version import TaskVersion

APPLICATION_ID = int.from_bytes(b"LSFT")
# Times of import are in whole seconds. The end of that second is the cautious choice.
ARRIVALS_FROM_IMPORTS = """INSERT INTO history
    SELECT NULL, 1000 * strftime('%s', imported_at) + 999, 'arrived', json_group_array(id)
    FROM articles GROUP BY imported_at ORDER BY imported_at"""
Migration = tuple[str | Callable[[sqlite3.Connection], None], ...]


def _migrate_states(file: sqlite3.Connection) -> None:
    """Formats 2 and 3 kept the states of format 1 as they were."""
    for (stored,) in file.execute("SELECT value FROM settings WHERE name = 'lineup'").fetchall():
        file.create_function(
            "migrated", 1, partial(migrated, task_version=TaskVersion.from_json(stored))
        )
        file.execute("UPDATE states SET state = migrated(state) WHERE state != migrated(state)")


def _migrate_versions(file: sqlite3.Connection) -> None:
    file.create_function("migrated_version", 1, migrated_version)
    file.execute(
        "UPDATE articles SET version = migrated_version(version) "
        "WHERE version != migrated_version(version)"
    )


def _settle_overrides(file: sqlite3.Connection) -> None:
    """Up to format 4 the latest label stood, whoever gave it. Such decisions stay as they were."""
    logs: dict[str, list[Entry]] = {}
    for own, label, time in file.execute(
        """SELECT coalesce(head, id), label, time FROM labels LEFT JOIN duplicates USING (id)
        ORDER BY time, position"""
    ):
        logs.setdefault(own, []).append(Entry(msgspec.json.decode(label, type=Label), time, ""))
    for (stored,) in file.execute("SELECT value FROM settings WHERE name = 'lineup'").fetchall():
        criteria = list(TaskVersion.from_json(stored).columns)
        for log in logs.values():
            if (stood := folded(log, criteria)) == decisions_of(log, criteria):
                continue
            (whole, *parts), (last, time, _) = stood, log[-1]
            named = {
                name: part
                for name, part in zip(criteria, parts, strict=True)
                if part != NO_DECISION
            }
            note = f"The latest decision stood, by {last.reviewer or 'a reviewer'}. {last.note}"
            reviewer = CONSENSUS if max(stood) != NO_DECISION else ""
            label = Label(last.id, whole, named, reviewer, note.strip())
            row = last.id, time + 1, msgspec.json.encode(label)
            file.execute("INSERT INTO labels VALUES (NULL, ?, ?, 'upgrade', ?)", row)
            # A view passes it on to its prefix.
            file.execute("INSERT OR REPLACE INTO settings VALUES ('log_to_send', 1)")


# A new file, of format 0, takes them all.
MIGRATIONS: tuple[Migration, ...] = (
    (
        "CREATE TABLE settings (name TEXT PRIMARY KEY, value) WITHOUT ROWID",
        """CREATE TABLE articles (
            position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, version BLOB NOT NULL,
            imported_from TEXT NOT NULL, imported_at TEXT NOT NULL, body BLOB NOT NULL)""",
        "CREATE TABLE states (id TEXT PRIMARY KEY, state BLOB NOT NULL) WITHOUT ROWID",
        """CREATE TABLE alerts (
            id TEXT NOT NULL, revision INTEGER NOT NULL, kind TEXT NOT NULL, record BLOB NOT NULL,
            UNIQUE (id, revision, kind))""",
        f"PRAGMA application_id = {APPLICATION_ID}",
    ),
    (
        """CREATE TABLE labels (
            position INTEGER PRIMARY KEY, id TEXT NOT NULL, time INTEGER NOT NULL,
            source TEXT NOT NULL, label BLOB NOT NULL)""",
        "CREATE INDEX labels_by_id ON labels (id, time)",
        # Megabytes in the settings would slow the reading of their neighbours.
        "CREATE TABLE classifiers (only INTEGER PRIMARY KEY, packed BLOB NOT NULL)",
        "CREATE TABLE heads (key INTEGER PRIMARY KEY, ids TEXT NOT NULL)",
        "CREATE TABLE duplicates (id TEXT PRIMARY KEY, head TEXT NOT NULL) WITHOUT ROWID",
        "CREATE INDEX duplicates_by_head ON duplicates (head)",
        # Earlier articles go through intake and voting again, which finds their duplicates.
        "INSERT OR REPLACE INTO settings SELECT 'voted_with', -1 FROM articles LIMIT 1",
        "DELETE FROM settings WHERE name GLOB 'sent_again:*'",
    ),
    ("CREATE TABLE origins (id TEXT PRIMARY KEY, stamps BLOB NOT NULL) WITHOUT ROWID",),
    (
        """CREATE TABLE history (
            position INTEGER PRIMARY KEY, time INTEGER NOT NULL, kind TEXT NOT NULL,
            ids BLOB NOT NULL)""",
        ARRIVALS_FROM_IMPORTS,
        "INSERT INTO settings SELECT 'update_began', max(position) FROM history",
        # Earlier formats did not keep each article's last verdict up to date.
        "INSERT INTO settings SELECT 'verdicts_unknown', 1 FROM states LIMIT 1",
        _migrate_states,
    ),
    (
        "ALTER TABLE articles ADD COLUMN copies BLOB NOT NULL DEFAULT x''",
        "CREATE TABLE imports (key TEXT PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID",
        """CREATE TABLE pairs (
            id TEXT NOT NULL, other_id TEXT NOT NULL, pair TEXT NOT NULL, reviewer TEXT NOT NULL,
            time INTEGER NOT NULL, UNIQUE (id, other_id, pair, time))""",
        "CREATE INDEX pairs_by_other ON pairs (other_id)",
        """CREATE TABLE similar (
            id TEXT NOT NULL, other_id TEXT NOT NULL, PRIMARY KEY (id, other_id)) WITHOUT ROWID""",
        "CREATE TABLE regrouped (id TEXT PRIMARY KEY) WITHOUT ROWID",
        "DELETE FROM heads",
        _migrate_versions,
        _settle_overrides,
        "ALTER TABLE labels ADD COLUMN stage TEXT NOT NULL DEFAULT 'abstract'",
        "ALTER TABLE labels ADD COLUMN bulk TEXT NOT NULL DEFAULT ''",
        """CREATE TABLE events (
            position INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, kind TEXT NOT NULL,
            time INTEGER NOT NULL, record BLOB NOT NULL)""",
        "CREATE INDEX events_by_kind ON events (kind)",
        """CREATE TABLE files (
            digest TEXT NOT NULL, number INTEGER NOT NULL, data BLOB NOT NULL,
            UNIQUE (digest, number))""",
        """CREATE TABLE answers (
            id TEXT NOT NULL, lf TEXT NOT NULL, model TEXT NOT NULL, digest TEXT NOT NULL,
            vote REAL NOT NULL, quotation TEXT NOT NULL, PRIMARY KEY (id, lf)) WITHOUT ROWID""",
        # Every article goes through grouping again.
        "INSERT OR REPLACE INTO settings SELECT 'voted_with', -1 FROM articles LIMIT 1",
    ),
)
