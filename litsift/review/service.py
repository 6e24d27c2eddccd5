"""A collection that is open for review: who does which work, and in what order."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from lfs import InvalidRecordError
from litsift.api.collection import Collection
from litsift.review import consensus, schemas
from litsift.review.assignments import Assignments, Plan
from litsift.review.background_jobs.reports import Reports
from litsift.review.background_jobs.training import BackgroundTraining
from litsift.review.background_jobs.workers import ProcessWorker, ThreadWorker
from litsift.review.queries import Queries
from litsift.review.recorder import Recorder
from litsift.review.search import SearchIndex
from streams.errors import LitsiftError
from streams.records.article import Rejection
from streams.records.label import Label, label_record, parse_label
from streams.steps.score import Record

_POLL_SECONDS, _RETRY_SECONDS = 0.25, 3.0
_log = logging.getLogger(__name__)


class Review:
    """Safe to call from any thread."""

    def __init__(self, directory: Path) -> None:
        self.assignments, self._queries = (
            ThreadWorker(Assignments, directory),
            ThreadWorker(Queries, directory),
        )
        self._recorder = ThreadWorker(Recorder, directory)
        self._indexer = ThreadWorker(SearchIndex, directory)
        self._classifier = ThreadWorker(_Classifier, directory)
        self._training = ProcessWorker(BackgroundTraining, directory)
        self.reports = ProcessWorker(Reports, directory)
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
        self._training.close()
        self.reports.close()

    def decide(self, decisions: Sequence[schemas.Decision]) -> schemas.Recorded:
        """Record all of these decisions or none, and have them learned in the background."""
        with self._deciding:
            criteria = self.assignments.call(lambda assignments: assignments.label_index.criteria)
            plan = self.assignments.call(
                Assignments.plan, [(d.reviewer, _label(d, criteria)) for d in decisions]
            )
            self._write(plan)
            unknown = self.assignments.call(Assignments.carried_out, plan)
        return schemas.Recorded(recorded=len(plan.steps), unknown=unknown)

    def undo(self, turn: schemas.Turn) -> schemas.Card | None:
        """Take back a reviewer's last decision or skip, and hand them that article."""
        with self._deciding:
            self._write(plan := self.assignments.call(Assignments.plan_undo, turn))
            return self.assignments.call(Assignments.undone, plan)

    def visit(self, visit: schemas.Visit) -> schemas.Overview:
        """Note that a reviewer is here, and tell them how things stand."""
        overview = self.assignments.call(Assignments.visit, visit)
        counts = self._queries.call(Queries.counts, self._ranking, overview.since)
        overview.new, overview.unindexed = counts
        overview.version += f".{overview.unindexed}"
        overview.problem = " ".join(self._problems.copy().values())
        return overview

    def search(self, search: schemas.Search) -> schemas.Found:
        """Return one page of the articles that meet a filter."""
        view = self.assignments.call(Assignments.viewed_by, search.reviewer)
        return self._queries.call(Queries.search, view, search)

    def alerts(self, limit: int) -> list[Record]:
        """Return the alerts that no one has dealt with."""
        return self._queries.call(
            Queries.alerts, self.assignments.call(Assignments.viewed_by, ""), limit
        )

    def classify(self, articles: list[dict[str, Any]]) -> list[Record]:
        """Score articles without storing them."""
        return self._classifier.call(_Classifier.classify, articles)

    def upload(self, path: Path, name: str, *, with_decisions: bool) -> schemas.Uploaded:
        """Add a file, and return once its articles are ranked."""
        done = self._training.call(
            BackgroundTraining.upload, path, name, with_decisions=with_decisions
        )
        self._rank()
        return done

    def export(self, wanted: schemas.Export, path: Path) -> None:
        """Write the articles that meet a filter."""
        ids = None
        if wanted.model_dump(exclude={"reviewer", "format"}, exclude_defaults=True):
            view = self.assignments.call(Assignments.viewed_by, wanted.reviewer)
            ids = self._queries.call(Queries.ids, view, wanted)
        self.reports.call(Reports.export, path, ids)

    def _write(self, plan: Plan) -> None:
        try:
            if plan.labels:
                self._recorder.call(Recorder.record, [label for _, label in plan.labels])
        except Exception:
            self.assignments.call(Assignments.failed, plan)
            raise
        self._to_train.set()

    def _train(self) -> float:
        try:
            self._training.call(BackgroundTraining.train)
        finally:
            started = time.monotonic()
            self._rank()
        # While articles stream in, ranking takes at most half of the time.
        return time.monotonic() - started

    def _rank(self) -> None:
        with self._ranking_lock:
            if ranking := self._training.call(BackgroundTraining.rank):
                self.assignments.call(Assignments.adopt, ranking)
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
        return parse_label(label_record(consensus.settling(label))) or label
    return label
