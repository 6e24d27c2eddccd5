"""Lists of articles: searches, the ids of an export, and the open alerts."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from litsift.review.connections import SharedArchive
from litsift.review.ranking.queries import Ranked, Ranking, Viewer
from litsift.review.ranking.search_terms import pasted_identifier
from litsift.review.replies import Found, Row
from litsift.review.schemas import Export, Search
from litsift.review.state import ReviewState
from streams.steps.score import Record


class Lists:
    """Reads on connections of its own, so that a long search holds up no hand-out."""

    def __init__(self, directory: Path, state: ReviewState) -> None:
        self._archive, self._ranking = SharedArchive(directory, create=False), Ranking(directory)
        self._state, self._lock = state, threading.Lock()

    def search(self, search: Search) -> Found:
        """Return one page of the articles that meet a filter."""
        with self._reading(search.reviewer) as viewer:
            ids, total = self._ranking.page(viewer, search, self._named(search.text))
            ranked, stored = self._ranking.articles(viewer, ids), self._archive.articles(ids)
        articles = [
            Row(
                id=key,
                title=stored[key].article.title,
                journal=stored[key].article.journal,
                date=stored[key].article.date,
                probability=_shown_probability(ranked[key]),
                decision=ranked[key].decision,
                in_conflict=ranked[key].in_conflict,
                retracted=ranked[key].retracted,
            )
            for key in ids
            if key in stored
        ]
        return Found(total=total, articles=articles)

    def ids(self, wanted: Export) -> set[str]:
        """Return all the articles that meet a filter."""
        with self._reading(wanted.reviewer) as viewer:
            seeing = viewer._replace(double_screening=False) if wanted.unblinded else viewer
            return self._ranking.ids(seeing, wanted, self._named(wanted.text))

    def alerts(self, limit: int) -> list[Record]:
        """Return the open alerts: retractions, then the audit sample, then by priority."""
        with self._reading("") as viewer:
            latest = {(one["id"], one["kind"]): one for one in self._archive.alerts()}
            ranked = self._ranking.articles(viewer, (article_id for article_id, _ in latest))
        alerts: list[Record] = [
            {"id": article_id, "title": one["title"], "kind": kind} if kind == "audit" else {**one}
            for (article_id, kind), one in latest.items()
            if article_id in ranked and _is_open(kind, ranked[article_id])
        ]
        alerts.sort(key=lambda one: (one["kind"] != "retracted", -(one.get("priority") or 2)))
        return alerts[:limit]

    def _named(self, text: str) -> list[str]:
        """Return the articles of which a duplicate has this id or DOI. No duplicate is indexed."""
        name = pasted_identifier(text) or text.strip()
        ids = [name, *self._archive.with_doi(name)] if name else []
        return list(self._archive.canonical_ids(ids).values())

    @contextmanager
    def _reading(self, name: str) -> Iterator[Viewer]:
        with self._lock, self._ranking.reading(), self._archive.reading():
            with self._state.current() as state:
                self._ranking.follow(state.labels)
                viewer = state.viewer(name)
            yield viewer


def _shown_probability(article: Ranked) -> float | None:
    hidden = article.awaiting or article.audited or article.decision is not None
    return None if hidden else article.probability


def _is_open(kind: str, article: Ranked) -> bool:
    """Tell whether an alert of this kind still needs someone's attention."""
    if kind == "retracted":
        return article.retracted and article.decision != 0 and not article.awaiting
    return article.decision is None
