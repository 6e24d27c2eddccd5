"""Filters, sorts and lists a collection's articles."""

from datetime import datetime
from pathlib import Path

import numpy as np

from litsift.defaults import Strategy
from litsift.review.assignments import RefusedError
from litsift.review.collection_view import View
from litsift.review.ranking import Mask, Ranking
from litsift.review.schemas import Filter, Found, Row, Search, Show
from litsift.review.search import SearchIndex, date_number
from streams.records.label import NO_DECISION
from streams.steps.score import Record
from streams.storage.sqlite.archive import Archive


class Queries:
    """Words and dates come from the search index, so they follow an upload by a moment."""

    def __init__(self, directory: Path) -> None:
        self._archive, self._index = Archive(directory, create=False), SearchIndex(directory)

    def search(self, view: View, search: Search) -> Found:
        """Return one page of the articles that meet a filter."""
        ranking = view.ranking
        # A row's place among the scores would tell what its first reviewer decided.
        order = ranking.orders[Strategy.RELEVANT]
        by_chance = ranking.orders[Strategy.RANDOM]
        order = np.append(order[~view.awaiting[order]], by_chance[view.awaiting[by_chance]])
        rows = order[self._meeting(view, search)[order]]
        if search.sort != "score":
            key = self._index.entries(ranking)["date" if search.sort == "published" else "arrived"]
            rows = rows[np.argsort(-key[rows], kind="stable")]
        shown = rows[search.offset : search.offset + search.limit].tolist()
        with self._archive.reading():
            stored = self._archive.articles(ranking.ids[row] for row in shown)
        hidden = view.awaiting | ranking.alerted("audit") | (view.decisions != NO_DECISION)
        articles = [
            Row(
                id=one.article.id,
                title=one.article.title,
                journal=one.article.journal,
                date=one.article.date,
                probability=None if hidden[row] else ranking.probability[row],
                decision=None if view.decisions[row] == NO_DECISION else view.decisions[row],
                in_conflict=view.in_conflict[row],
                retracted=ranking.retracted[row],
            )
            for row in shown
            if (one := stored.get(ranking.ids[row]))
        ]
        return Found(total=len(rows), articles=articles)

    def ids(self, view: View, wanted: Filter) -> set[str]:
        """Return all the articles that meet a filter."""
        return _ids_of(view, self._meeting(view, wanted))

    def counts(self, ranking: Ranking, since: datetime) -> tuple[int, int]:
        """Return how many articles are new since a time, and how many are yet to be indexed."""
        arrived = self._index.entries(ranking)["arrived"]
        return int((arrived >= since.timestamp()).sum()), int((arrived == 0).sum())

    def alerts(self, view: View, limit: int) -> list[Record]:
        """Return the open alerts: retractions, then the audit sample, then by priority."""
        with self._archive.reading():
            latest = {(one["id"], one["kind"]): one for one in self._archive.alerts()}
        undecided = _ids_of(view, _showing(view, "alerts"))
        not_excluded = _ids_of(view, view.ranking.retracted & (view.decisions != 0))
        alerts = [
            {key: one.get(key) for key in ("id", "title", "kind")} if kind == "audit" else one
            for (article_id, kind), one in latest.items()
            if article_id in (not_excluded if kind == "retracted" else undecided)
        ]
        alerts.sort(key=lambda one: (one["kind"] != "retracted", -(one.get("priority") or 2)))
        return alerts[:limit]

    def _meeting(self, view: View, wanted: Filter) -> Mask:
        ranking, meets = view.ranking, _showing(view, wanted.show)
        if (wanted.min_probability, wanted.max_probability) != (0, 1):
            score = np.where(view.decisions == NO_DECISION, ranking.probability, view.decisions)
            meets &= (wanted.min_probability <= score) & (score <= wanted.max_probability)
            meets &= ~view.awaiting
        entries = self._index.entries(ranking)
        if wanted.published_from or wanted.published_to:
            dates = entries["date"]
            # An article of "2021" may be of any of its days.
            latest = dates + 99 * (dates % 100 == 0) + 9900 * (dates % 10_000 == 0)
            meets &= (dates > 0) & (latest >= _limit(wanted.published_from, "0"))
            meets &= dates <= _limit(wanted.published_to, "9")
        if wanted.since:
            meets &= entries["arrived"] >= wanted.since.timestamp()
        if wanted.text.strip():
            meets &= self._index.matching(entries, wanted.text)
        return meets


def _ids_of(view: View, marked: Mask) -> set[str]:
    return {view.ranking.ids[row] for row in marked.nonzero()[0].tolist()}


def _showing(view: View, show: Show) -> Mask:
    ranking, decisions = view.ranking, view.decisions
    undecided = decisions == NO_DECISION
    relevant = np.where(undecided, ranking.relevant, decisions == 1)
    masks: dict[Show, Mask] = {
        "all": np.ones(len(decisions), bool),
        "relevant": relevant & ~view.awaiting,
        "irrelevant": ~relevant & ~view.awaiting,
        "undecided": undecided,
        "decided": ~undecided,
        "included": decisions == 1,
        "excluded": decisions == 0,
        "skipped": view.skipped.copy(),
        "alerts": ranking.alerted("uncertain", "audit") & undecided,
        "retracted": ranking.retracted.copy(),
    }
    return masks[show]


def _limit(text: str, unknown: str) -> int:
    if not text.strip():
        return int(unknown * 8)
    if number := date_number(text, unknown):
        return number
    raise RefusedError(f"{text} is no date; write it as 2021, 2021-03 or 2021-03-15")
