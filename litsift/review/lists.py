"""Lists of articles: searches, the ids of an export, and the open alerts."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from litsift.api.topics import topic_members, topic_named
from litsift.formats.pasted import pasted_identifier
from litsift.review.connections import SharedArchive
from litsift.review.ranking.queries import Ranked, Ranking, Viewer
from litsift.review.replies import Found, Row
from litsift.review.schemas import Filter, Search
from litsift.review.state import ReviewState
from litsift.review.viewed import assessment, awaits, tags_seen
from streams.records.label import STAGES
from streams.steps.score import Record


class Lists:
    """Reads on connections of its own, so that a long search holds up no hand-out."""

    def __init__(
        self, directory: Path, state: ReviewState, in_box: Callable[[str], set[str]]
    ) -> None:
        self._archive, self._ranking = SharedArchive(directory, create=False), Ranking(directory)
        self._state, self._lock, self._in_box = state, threading.Lock(), in_box
        self._box: tuple[object, set[str]] = None, set()

    def search(self, search: Search) -> Found:
        """Return one page of the articles that meet a filter."""
        with self._reading(search) as viewer:
            ids, total = self._ranking.page(viewer, search, self._named(search.text))
            ranked, stored = self._ranking.articles(viewer, ids), self._archive.articles(ids)
        with self._state.current() as state:
            tags = {key: tags_seen(state, viewer.reviewer, key) for key in ids}
            assessed = {key: assessment(state, viewer.reviewer, key) for key in ids}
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
                maybe=ranked[key].maybe,
                full_text=assessed[key],
                tags=tags[key],
            )
            for key in ids
            if key in stored
        ]
        return Found(total=total, articles=articles)

    def ids(self, wanted: Filter, *, unblinded: bool | None) -> set[str]:
        """Return all the articles that meet a filter."""
        with self._reading(wanted) as viewer:
            seeing = viewer._replace(double_screening=False) if unblinded else viewer
            return self._ranking.ids(seeing, wanted, self._named(wanted.text))

    def alerts(self, limit: int) -> list[Record]:
        """Return the open alerts: retractions, then the audit sample, then by priority."""
        with self._reading(Filter()) as viewer:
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
    def _reading(self, wanted: Filter) -> Iterator[Viewer]:
        chosen = [self._members(wanted)] if wanted.box else []
        with self._lock, self._ranking.reading(), self._archive.reading():
            on_topic = [self._on_topic(wanted.topic)] if wanted.topic else []
            with self._state.current() as state:
                self._ranking.follow(state.labels)
                viewer = state.viewer(wanted.reviewer)
                named = [state.events.tags.tagged(wanted.tag)] if wanted.tag else []
                chosen += (
                    {key for key in ids if not awaits(state, viewer.reviewer, key)}
                    for ids in named + on_topic
                )
            if chosen:
                self._ranking.choose(set.intersection(*chosen))
            yield viewer

    def _on_topic(self, name: str) -> set[str]:
        named = topic_named(self._archive.required_task_version(), name)
        return topic_members(self._archive)[named]

    def _members(self, wanted: Filter) -> set[str]:
        """Counting the flow reads every record, so a box is kept while its pages are turned."""
        with self._state.current() as state:
            state.check_unblinded(wanted, *STAGES)
            moment = wanted.box, state.events_version, state.labels.position
        if (box := self._box)[0] != moment:
            box = self._box = moment, self._in_box(wanted.box)
        return box[1]


def _shown_probability(article: Ranked) -> float | None:
    hidden = article.awaiting or article.audited or article.decision is not None
    return None if hidden else article.probability


def _is_open(kind: str, article: Ranked) -> bool:
    """Tell whether an alert of this kind still needs someone's attention."""
    if kind == "retracted":
        return article.retracted and article.decision != 0 and not article.awaiting
    return article.decision is None
