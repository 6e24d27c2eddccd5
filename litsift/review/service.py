"""A collection that is open for review: who does which work, and in what order."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from lfs import InvalidRecordError
from litsift.collection import Collection
from litsift.review import schemas, team
from litsift.review.desk import Desk, Plan
from litsift.review.errands import Errands
from litsift.review.finder import Finder
from litsift.review.keeper import Keeper
from litsift.review.recorder import Recorder
from litsift.review.residents import ProcessResident, Resident
from litsift.review.search import SearchIndex
from streams.errors import LitsiftError
from streams.labels import Label, label_record, parse_label
from streams.records import Rejection
from streams.scoring import Record

_POLL_SECONDS, _RETRY_SECONDS = 0.25, 3.0
_log = logging.getLogger(__name__)


class Review:
    """Safe to call from any thread."""

    def __init__(self, directory: Path) -> None:
        self.desk, self._finder = Resident(Desk, directory), Resident(Finder, directory)
        self._recorder = Resident(Recorder, directory)
        self._indexer = Resident(SearchIndex, directory)
        self._classifier = Resident(_Classifier, directory)
        self._keeper = ProcessResident(Keeper, directory)
        self.errands = ProcessResident(Errands, directory)
        self._deciding, self._ranking_lock = threading.Lock(), threading.Lock()
        self._to_train, self._to_index = threading.Event(), threading.Event()
        self._closed = False
        self._problems: dict[str, str] = {}

    def open(self) -> None:
        """Rank the collection, and from then on follow it."""
        self._rank()
        # The index's file must be there before a second connection opens it.
        self._indexer.call(SearchIndex.entries, self._ranking)
        for job, wake in ((self._train, self._to_train), (self._index, self._to_index)):
            threading.Thread(target=self._repeat, args=(job, wake), daemon=True).start()

    def close(self) -> None:
        """Stop the background work. All that was confirmed is stored."""
        self._closed = True
        self._keeper.close()
        self.errands.close()

    def decide(self, decisions: Sequence[schemas.Decision]) -> schemas.Recorded:
        """Record all of these decisions or none, and have them learned in the background."""
        with self._deciding:
            criteria = self.desk.call(lambda desk: desk.ledger.criteria)
            plan = self.desk.call(Desk.plan, [(d.reviewer, _label(d, criteria)) for d in decisions])
            self._write(plan)
            unknown = self.desk.call(Desk.carried_out, plan)
        return schemas.Recorded(recorded=len(plan.steps), unknown=unknown)

    def undo(self, turn: schemas.Turn) -> schemas.Card | None:
        """Take back a reviewer's last decision or skip, and hand them that article."""
        with self._deciding:
            self._write(plan := self.desk.call(Desk.plan_undo, turn))
            return self.desk.call(Desk.undone, plan)

    def visit(self, visit: schemas.Visit) -> schemas.Overview:
        """Note that a reviewer is here, and tell them how things stand."""
        overview = self.desk.call(Desk.visit, visit)
        counts = self._finder.call(Finder.counts, self._ranking, overview.since)
        overview.new, overview.unindexed = counts
        overview.version += f".{overview.unindexed}"
        overview.problem = " ".join(self._problems.copy().values())
        return overview

    def search(self, search: schemas.Search) -> schemas.Found:
        """Return one page of the articles that meet a filter."""
        view = self.desk.call(Desk.viewed_by, search.reviewer)
        return self._finder.call(Finder.search, view, search)

    def alerts(self, limit: int) -> list[Record]:
        """Return the alerts that no one has dealt with."""
        return self._finder.call(Finder.alerts, self.desk.call(Desk.viewed_by, ""), limit)

    def classify(self, articles: list[dict[str, Any]]) -> list[Record]:
        """Score articles without storing them."""
        return self._classifier.call(_Classifier.classify, articles)

    def upload(self, path: Path, name: str, *, with_decisions: bool) -> schemas.Uploaded:
        """Add a file, and return once its articles are ranked."""
        done = self._keeper.call(Keeper.upload, path, name, with_decisions=with_decisions)
        self._rank()
        return done

    def export(self, wanted: schemas.Export, path: Path) -> None:
        """Write the articles that meet a filter."""
        ids = None
        if wanted.model_dump(exclude={"reviewer", "format"}, exclude_defaults=True):
            view = self.desk.call(Desk.viewed_by, wanted.reviewer)
            ids = self._finder.call(Finder.ids, view, wanted)
        self.errands.call(Errands.export, path, ids)

    def _write(self, plan: Plan) -> None:
        try:
            if plan.labels:
                self._recorder.call(Recorder.record, [label for _, label in plan.labels])
        except Exception:
            self.desk.call(Desk.failed, plan)
            raise
        self._to_train.set()

    def _train(self) -> float:
        try:
            self._keeper.call(Keeper.train)
        finally:
            started = time.monotonic()
            self._rank()
        # While articles stream in, ranking takes at most half of the time.
        return time.monotonic() - started

    def _rank(self) -> None:
        with self._ranking_lock:
            if ranking := self._keeper.call(Keeper.rank):
                self.desk.call(Desk.adopt, ranking)
                self._ranking = ranking
                self._to_index.set()

    def _index(self) -> float:
        for chunk in self._indexer.call(SearchIndex.behind, self._ranking):
            self._indexer.call(SearchIndex.add, chunk)
        return _RETRY_SECONDS

    def _repeat(self, job: Callable[[], float], wake: threading.Event) -> None:
        """Run a job when woken, or after the rest that it asks for. The page shows its failure."""
        while not self._closed:
            wake.clear()
            try:
                rest = max(job(), _POLL_SECONDS)
                self._problems.pop(job.__name__, None)
            except Exception as error:  # Decisions are still saved, so the page must go on.
                rest, problem = _RETRY_SECONDS, f"The ranking or the index is behind: {error}."
                if not self._closed and self._problems.get(job.__name__) != problem:
                    _log.warning(problem, exc_info=not isinstance(error, LitsiftError))
                self._problems[job.__name__] = problem
            wake.wait(rest)


class _Classifier:
    """A collection's LFs are loaded once, and again when another command has changed its task."""

    def __init__(self, directory: Path) -> None:
        self._collection = Collection(directory)

    def classify(self, articles: list[dict[str, Any]]) -> list[Record]:
        try:
            results = list(self._collection.classify(articles))
        except LitsiftError:
            earlier, self._collection = self._collection, Collection(self._collection.directory)
            earlier.close()
            results = list(self._collection.classify(articles))
        for one in results:
            if isinstance(one, Rejection):
                raise InvalidRecordError(f"{one.place}: {one.reason}")
        return [one for one in results if not isinstance(one, Rejection)]


def _label(decision: schemas.Decision, criteria: Sequence[str]) -> Label:
    if (label := parse_label(decision.model_dump(), criteria)) is None:
        raise InvalidRecordError("give a `label` or `labels`")
    if decision.settle:
        # Checked again, since the note has grown.
        return parse_label(label_record(team.settling(label))) or label
    return label
