"""Reads the stored ranking: the next article, lists and counts, as one reviewer may see them.

A plus before a column keeps SQLite from using an index on it that would slow the query.
"""

# The queries are joined from constants, and every value is bound.
# ruff: noqa: S608

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from sqlite3 import Cursor
from typing import NamedTuple

from litsift.defaults import Strategy
from litsift.review.label_index import LabelIndex
from litsift.review.ranking.filters import ANY, LABELLED, Parameters, condition_of, marked
from litsift.review.ranking.store import Mark, RankingStatus, RankingStore
from litsift.review.schemas import Filter, Search
from streams.records.label import NO_DECISION
from streams.storage.sqlite.database import json_list

# Decisions count before any job has run, so each connection keeps its own copy of them.
_STANDINGS = """CREATE TEMP TABLE standings (
    entry INTEGER PRIMARY KEY, stands INTEGER, only_reviewer TEXT, disputed INTEGER,
    maybe INTEGER)"""
_PUT_STANDING = (
    "INSERT OR REPLACE INTO standings SELECT entry, ?, ?, ?, ? FROM ranking WHERE id = ?"
)
# Every query reads `seen`, which hides a first decision from those who may give the second.
_SEEN = """WITH seen AS (
    SELECT *,
        (:double AND only_reviewer != :reviewer) IS TRUE AS awaiting,
        iif(:double AND only_reviewer != :reviewer, NULL, stands) AS decision,
        disputed IS TRUE AS in_conflict
    FROM ranking LEFT JOIN standings USING (entry))"""
_TO_DECIDE = "decision IS NULL AND NOT in_conflict"
_AMONG_IDS = "IN (SELECT value FROM json_each(:ids))"
_MATCHING = f"""SELECT rowid FROM words WHERE words MATCH :words
    UNION ALL SELECT entry FROM ranking WHERE id {_AMONG_IDS}"""
# These are the orders of `litsift.api.ordering.preference`. The page's two have an index.
_READING_ORDERS = {
    Strategy.RELEVANT: "probability DESC, tie_break",
    Strategy.UNCERTAIN: "uncertainty DESC, tie_break",
    Strategy.ENTROPY: "min(probability, 1 - probability) DESC, +tie_break",
    Strategy.RANDOM: "+tie_break",
}
# A place among the scores would tell an article's first decision, so those that await come last.
_BY_SCORE = "iif(awaiting, -1, probability) DESC, +tie_break"
# A list is made of these parts.
_LIST_ORDERS = {
    "score": (
        "AND NOT awaiting ORDER BY probability DESC, tie_break",
        f"AND {LABELLED} AND awaiting ORDER BY +tie_break",
    ),
    "published": (f"ORDER BY date DESC, {_BY_SCORE}",),
    "added": (f"ORDER BY arrived DESC, {_BY_SCORE}",),
}


class Viewer(NamedTuple):
    """Whose view a query gives: a reviewer's identity, and the ids that they have skipped."""

    reviewer: str
    double_screening: bool
    skipped: Sequence[str]


class Ranked(NamedTuple):
    """An article as a viewer may see it. It is `awaiting` them if another has decided it first."""

    id: str
    probability: float
    decision: int | None
    awaiting: bool
    in_conflict: bool
    audited: bool
    retracted: bool
    maybe: bool

    @property
    def to_decide(self) -> bool:
        """Whether the article still needs the viewer's decision."""
        return self.decision is None and not self.in_conflict


class Counts(NamedTuple):
    """The team's decisions, the `retracted` among the included, and the viewer's `left` to read."""

    decided: int
    included: int
    retracted: int
    left: int


class Ranking(RankingStore):
    """A connection that only reads the file. Within `reading`, call `follow` before any query."""

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        self._db.execute("PRAGMA temp_store = MEMORY")
        self._db.execute(_STANDINGS)
        self._db.execute("CREATE TEMP TABLE chosen (entry INTEGER PRIMARY KEY)")
        # How far `standings` has got is in a table too, so that an error rolls both back together.
        self._db.execute("CREATE TEMP TABLE followed AS SELECT -1 AS entries_version, 0 AS changes")

    def follow(self, labels: LabelIndex) -> RankingStatus:
        """Copy the decisions that have changed since the last call, and return the status."""
        status = self.status()
        entries_version, changes = self._db.execute("SELECT * FROM followed").fetchone()
        ids: Iterable[str] = labels.changes[changes:]
        if entries_version != status.entries_version:
            self._db.execute("DELETE FROM standings")
            ids = labels.standings
        self._db.executemany(_PUT_STANDING, (_standing_row(labels, one) for one in ids))
        followed = status.entries_version, len(labels.changes)
        self._db.execute("UPDATE followed SET entries_version = ?, changes = ?", followed)
        return status

    def articles(self, viewer: Viewer, ids: Iterable[str]) -> dict[str, Ranked]:
        """Return those of these articles that are ranked."""
        has = "EXISTS (SELECT 1 FROM marks WHERE mark = '{}' AND marks.entry = seen.entry)".format
        query = f"""SELECT id, probability, decision, awaiting, in_conflict,
            {has(Mark.AUDIT)}, {has(Mark.RETRACTED)}, (maybe AND NOT awaiting) IS TRUE
            FROM seen WHERE id {_AMONG_IDS}"""
        return {row[0]: Ranked(*row) for row in self._ask(viewer, query, ids=json_list(ids))}

    def ranked(self, ids: Iterable[str]) -> list[str]:
        """Return those of these articles that are ranked, in their order."""
        query = (
            "SELECT value FROM json_each(?) WHERE value IN (SELECT id FROM ranking) ORDER BY key"
        )
        return [article_id for (article_id,) in self._db.execute(query, (json_list(ids),))]

    def choose(self, ids: Iterable[str]) -> None:
        """Name the articles that a filter's tag, box and topic stand for."""
        self._db.execute("DELETE FROM chosen")
        query = f"INSERT INTO chosen SELECT entry FROM ranking WHERE id {_AMONG_IDS}"
        self._db.execute(query, {"ids": json_list(ids)})

    def next_id(
        self, viewer: Viewer, strategy: Strategy, without: Iterable[str], mark: Mark | None = None
    ) -> str | None:
        """Return the first article that the viewer has to decide, among all or those of a mark."""
        marks = [*filter(None, [mark]), *[Mark.SINCE_STOP] * self.status().stopped]
        return self._first(viewer, " AND ".join(map(marked, marks)) or ANY, strategy, without)

    def second_opinion_id(self, viewer: Viewer, without: Iterable[str]) -> str | None:
        """Return an article that awaits the viewer. An order by score would tell its decision."""
        if not viewer.double_screening:
            return None
        return self._first(viewer, f"{LABELLED} AND awaiting", Strategy.RANDOM, without)

    def page(self, viewer: Viewer, search: Search, named: Sequence[str]) -> tuple[list[str], int]:
        """Return the ids on one page of a search, and how many articles meet it in all.

        The `named` articles count as holding the search's words.
        """
        (total,) = self._meeting(viewer, search, named, "count(*)").fetchone()
        if search.offset >= total:
            return [], total
        condition, parameters = condition_of(search)
        if search.text.strip():
            # Going down an index until the page is full is quicker than sorting all the matches.
            condition += f" AND +entry IN ({_MATCHING})"
        parameters["ids"] = json_list(named)
        parameters["end"] = end = min(search.offset + search.limit, total)
        queries = (
            f"SELECT entry FROM seen WHERE {condition} {order} LIMIT :end"
            for order in _LIST_ORDERS[search.sort]
        )
        rows = chain.from_iterable(self._ask(viewer, q, **parameters).fetchall() for q in queries)
        id_query = "SELECT id FROM ranking WHERE entry = ?"
        shown = islice(rows, search.offset, end)
        return [self._db.execute(id_query, row).fetchone()[0] for row in shown], total

    def ids(self, viewer: Viewer, wanted: Filter, named: Sequence[str]) -> set[str]:
        """Return all the articles that meet a filter."""
        return {article_id for (article_id,) in self._meeting(viewer, wanted, named, "id")}

    def counts(self, viewer: Viewer, excluded_in_full: Iterable[str]) -> Counts:
        """Count the decisions on ranked articles, as far as the viewer may know them."""
        query = f"""SELECT count(decision), count(*) FILTER (WHERE decision = 1),
            count(*) FILTER (WHERE decision = 1 AND {marked(Mark.RETRACTED)}
                AND id NOT {_AMONG_IDS}),
            count(*) FILTER (WHERE NOT ({_TO_DECIDE})) FROM seen WHERE {LABELLED}"""
        decided, included, retracted, done = self._ask(
            viewer, query, ids=json_list(excluded_in_full)
        ).fetchone()
        if not (status := self.status()).stopped:
            return Counts(decided, included, retracted, status.articles - done)
        query = f"""SELECT (SELECT count(*) FROM seen WHERE {LABELLED} AND awaiting) + count(*)
            FROM seen WHERE {marked(Mark.SINCE_STOP)} AND {_TO_DECIDE} AND NOT awaiting"""
        return Counts(decided, included, retracted, *self._ask(viewer, query).fetchone())

    def arrivals(self, since: datetime) -> tuple[int, int]:
        """Return how many articles are new since a time, and how many are yet to be indexed."""
        query = """SELECT (SELECT count(*) FROM ranking WHERE arrived >= ?),
            (SELECT count(*) FROM ranking WHERE arrived = 0)"""
        new, unindexed = self._db.execute(query, (since.timestamp(),)).fetchone()
        return new, unindexed

    def _meeting(
        self, viewer: Viewer, wanted: Filter, named: Sequence[str], columns: str
    ) -> Cursor:
        condition, parameters = condition_of(wanted)
        source = "ranking" if condition == ANY else "seen"
        if named:
            condition, parameters["ids"] = (
                f"{condition} AND entry IN ({_MATCHING})",
                json_list(named),
            )
        elif wanted.text.strip():
            # A cross join has SQLite search the words once, and not once for each entry.
            source = f"words CROSS JOIN {source} ON entry = +words.rowid AND words MATCH :words"
        return self._ask(viewer, f"SELECT {columns} FROM {source} WHERE {condition}", **parameters)

    def _first(
        self, viewer: Viewer, among: str, strategy: Strategy, without: Iterable[str]
    ) -> str | None:
        query = f"""SELECT id FROM seen WHERE {among} AND {_TO_DECIDE} AND id NOT {_AMONG_IDS}
            ORDER BY {_READING_ORDERS[strategy]} LIMIT 1"""
        rows = self._ask(viewer, query, ids=json_list(without)).fetchall()
        return rows[0][0] if rows else None

    def _ask(self, viewer: Viewer, query: str, **parameters: object) -> Cursor:
        own: Parameters = {"reviewer": viewer.reviewer, "double": viewer.double_screening}
        own["skipped"] = json_list(viewer.skipped)
        return self._db.execute(f"{_SEEN} {query}", own | parameters)


def _standing_row(labels: LabelIndex, article_id: str) -> tuple[object, ...]:
    if (standing := labels.standings.get(article_id)) is None:
        return None, None, False, False, article_id
    stands = None if standing.decision == NO_DECISION else standing.decision
    return stands, standing.only_reviewer, standing.in_conflict, standing.is_maybe, article_id
