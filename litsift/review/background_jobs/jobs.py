"""The jobs that keep the ranking, and that bring articles in and out."""

from collections.abc import Set
from dataclasses import dataclass, fields
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Protocol

import numpy as np

from litsift.api.collection import Collection
from litsift.api.duplicates import index_view, open_pairs, side_by_side, to_look_at_again
from litsift.api.exporting import export
from litsift.api.importing import Search
from litsift.api.results import all_predictions
from litsift.api.sources import NamedSource
from litsift.api.stopping import found_against_read
from litsift.api.summary import ImportCounts
from litsift.api.workflow import Workflow
from litsift.formats.readers.asreview import is_asreview_project
from litsift.formats.readers.reading import read_entries
from litsift.formats.writers.selection import Selection
from litsift.review.consensus import is_hidden
from litsift.review.ranking.scoring import RankingWriter
from litsift.review.ranking.text_index import TextIndexer
from litsift.review.recorder import Recorder
from litsift.review.replies import Duplicates, Progress, Uploaded
from litsift.review.schemas import MAX_ROWS, PairAnswer
from litsift.workflow.settings import ReviewSettings
from streams.records.label import STAGES, Stage
from streams.records.opinions import Standing
from streams.runners.embedded import EmbeddedRunner
from streams.steps.score import Record
from streams.storage.sqlite.archive import Archive
from streams.training.examples import SAMPLE_ARTICLES

_CURVE_POINTS, _PROBLEMS_SHOWN = 500, 10
_LEADING_ARTICLES, _LEADING_ROUNDS = 1000, 3


class Worker(Enum):
    """The processes that run jobs. There are two, so that no report waits for a training."""

    MODEL = auto()
    READER = auto()


class Workspace:
    """What a worker process keeps between jobs: its connections, and how far it has got."""

    def __init__(self, directory: Path) -> None:
        self.directory, self.archive = directory, Archive(directory, create=False)
        self.results = Workflow(self.archive)
        # It has its own connection, so what it writes counts among `archive.changes_by_others`.
        self.recorder = Recorder(directory)
        self._seen_position, self.is_behind = 0, True
        self.ranked_at_change: int | None = None
        self.known_at: object = None
        self.prepared = False

    def has_new_labels(self) -> bool:
        """Tell whether the label log has grown since the last call."""
        with self.archive.reading():
            _, position = self.archive.labelled_since(before := self._seen_position)
        self._seen_position = position
        return position != before

    @cached_property
    def ranking(self) -> RankingWriter:
        """The connection that writes scores."""
        return RankingWriter(self.directory, self.archive)

    @cached_property
    def indexer(self) -> TextIndexer:
        """The connection that writes words."""
        return TextIndexer(self.directory, self.archive)


class Job[Result](Protocol):
    """A piece of long work, and the worker that does it."""

    worker: ClassVar[Worker]

    def run(self, space: Workspace) -> Result:
        """Do the work, in the worker's process."""


class Train:
    """Trains on the decisions that are new. On a served folder, `litsift serve` does that."""

    worker: ClassVar = Worker.MODEL

    def run(self, space: Workspace) -> None:
        """Return once every article has a recent model's votes."""
        if space.recorder.prefix or not (space.has_new_labels() or space.is_behind):
            return
        runner, space.is_behind = space.recorder.runner(), True
        with space.archive.reading():
            is_large = space.archive.article_count() > SAMPLE_ARTICLES

        def rank_next_articles() -> None:
            if space.has_new_labels():
                _rank_next_articles(runner, space.ranking)

        if is_large:
            _rank_next_articles(runner, space.ranking)
            # Other jobs get their turn after each pass, even if decisions never stop coming.
            if not runner.backfill_once(rank_next_articles):
                return
        runner.finish()
        space.is_behind = False


def _rank_next_articles(runner: EmbeddedRunner, ranking: RankingWriter) -> None:
    """Train, and score the top of the ranking first, since a pass over all takes many seconds."""
    done: set[str] = set()
    # Articles that fall make room for others, which still have their earlier scores.
    for _ in range(_LEADING_ROUNDS):
        if ids := ranking.leading_ids(_LEADING_ARTICLES) - done:
            runner.train_for(ids)
            ranking.rescore(ids)
            done |= ids


class IncludeKnown:
    """Includes the known articles that have reached a served folder. Its workers know of none."""

    worker: ClassVar = Worker.MODEL

    def run(self, space: Workspace) -> None:
        """Look for them, unless the names and the articles are those of the last time."""
        archive = space.archive
        with archive.reading():
            is_served = space.recorder.prefix and not archive.view.filling
            names = ReviewSettings.of(archive).known if is_served else ()
            basis = names, archive.text_count(), archive.article_count()
        if names and basis != space.known_at:
            with Collection(space.directory) as collection:
                collection.include_known()
            space.known_at = basis


class PrepareTraining:
    """Does the part of a training that needs no labels, so that the first is as quick as any."""

    worker: ClassVar = Worker.MODEL

    def run(self, space: Workspace) -> None:
        """Prepare, unless nothing has changed since the last time."""
        if not space.prepared and not space.recorder.prefix:
            space.prepared = True
            space.recorder.runner().prepare_training()


class UpdateRanking:
    """Brings the stored ranking up to date."""

    worker: ClassVar = Worker.MODEL

    def run(self, space: Workspace) -> bool:
        """Return whether anyone had written to the collection since the last update."""
        if (change := space.archive.changes_by_others()) == space.ranked_at_change:
            return False
        space.ranking.update()
        with space.archive.reading():
            space.ranked_at_change, space.prepared = change, not space.archive.article_count()
        return True


@dataclass(frozen=True)
class IndexTexts:
    """Adds a chunk of the ranking's entries, those `after` some entry, to the search index."""

    worker: ClassVar = Worker.READER
    after: int

    def run(self, space: Workspace) -> int | None:
        """Return the chunk's last entry, or None if there was none."""
        return space.indexer.index_after(self.after)


@dataclass(frozen=True)
class Upload:
    """Adds a file's articles under the `name` that its owner gave, and if asked its decisions."""

    worker: ClassVar = Worker.MODEL
    path: Path
    name: str
    with_decisions: bool
    search: Search

    def run(self, space: Workspace) -> Uploaded:
        """Return what the file did, and the first few reasons for rejecting a record."""
        articles, labels = (
            NamedSource(
                self.name,
                read_entries(self.path, lambda _: None, labels=as_labels),
                self.path,
                self.search,
            )
            for as_labels in (False, True)
        )
        unknown: list[str] = []
        with Collection(space.directory) as collection:
            if prefix := space.recorder.prefix:
                # Kafka's clients are slow to load.
                from litsift.served import publish  # noqa: PLC0415

                sent = publish(articles, prefix=prefix)
                counts = {"published": sent.articles, "rejected": sent.rejected}
                rejections, files = list(sent.rejections), sent.files
            else:
                summary = collection.add(articles, strict=False)
                counts = {one.name: getattr(summary, one.name) for one in fields(ImportCounts)}
                rejections, files = list(summary.rejections), summary.files
            if self.with_decisions or is_asreview_project(self.path):
                labelled = collection.label(labels, strict=False)
                counts["decisions"], unknown = labelled.recorded, labelled.unknown[:_PROBLEMS_SHOWN]
                counts |= {"disputed": len(labelled.disputed), "replaced": len(labelled.replaced)}
                rejections += labelled.rejections
        told = (": ".join(filter(None, (one.place, one.reason))) for one in rejections)
        problems = list(dict.fromkeys(told))[:_PROBLEMS_SHOWN]
        return Uploaded(repeats=files[0].repeats, problems=problems, unknown=unknown, **counts)


class ListImports:
    """Counts the records of each import and source."""

    worker: ClassVar = Worker.READER

    def run(self, space: Workspace) -> Record:
        """Return what `litsift imports --json` prints."""
        return space.results.imports()


@dataclass(frozen=True)
class UndoImport:
    """Takes an import's records out."""

    worker: ClassVar = Worker.MODEL
    number: int

    def run(self, space: Workspace) -> None:
        """Return once they are out, or Kafka has the order."""
        with Collection(space.directory) as collection:
            collection.undo_import(self.number)


class ListDuplicates:
    """Finds the possible duplicates, and the articles to look at again."""

    worker: ClassVar = Worker.READER

    def run(self, space: Workspace) -> Duplicates:
        """Return the first few pairs, since each answer may settle others."""
        index_view(archive := space.archive)
        with archive.reading():
            pairs = open_pairs(archive)
            found = {
                "total": len(pairs),
                "pairs": side_by_side(archive, pairs[:MAX_ROWS]),
                "look_again": to_look_at_again(archive)[:MAX_ROWS],
            }
        return Duplicates.model_validate(found)


@dataclass(frozen=True)
class Judge:
    """Records a person's merge or split."""

    worker: ClassVar = Worker.MODEL
    answer: PairAnswer

    def run(self, space: Workspace) -> None:
        """Return once the records are grouped again, or Kafka has the answer."""
        answer = self.answer
        with Collection(space.directory) as collection:
            pairs = [(answer.id, other) for other in answer.other_ids]
            collection.judge(pairs, answer.pair, answer.reviewer)


class ReportProgress:
    """Works out the figures of the Progress page."""

    worker: ClassVar = Worker.READER

    def run(self, space: Workspace) -> Progress:
        """Return found against read, the stopping test, the LF table and the held-out quality."""
        with space.archive.reading():
            curve = found_against_read(space.archive)
        shown = np.unique(np.linspace(0, len(curve) - 1, _CURVE_POINTS).round().astype(int))
        return Progress(
            curve=curve[shown].tolist(),
            stopping=space.results.stopping(),
            status=space.results.status(),
            evaluation=space.results.evaluate(),
        )


@dataclass(frozen=True)
class Export:
    """Writes the articles with these `ids`, or all, in the format that the path's suffix names.

    A first opinion is left out if the reviewer whom it is `blind_to` may have to second it.
    """

    worker: ClassVar = Worker.READER
    path: Path
    ids: Set[str] | None
    blind_to: str | None

    def run(self, space: Workspace) -> None:
        """Return once the file is written."""
        archive, reviewer = space.archive, self.blind_to
        with archive.reading():
            criteria, settings = (
                archive.required_task_version().criteria,
                ReviewSettings.of(archive),
            )

        def hidden_stage(record: Record) -> Stage | None:
            for stage, mark in zip(STAGES, ("labelled_at", "full_text"), strict=True):
                if reviewer is not None and settings.is_double(stage) and mark in record:
                    log = archive.labels([record["id"]], stage)[record["id"]]
                    if is_hidden(Standing.of(log, criteria), reviewer, double=True):
                        return stage
            return None

        export(archive, all_predictions, self.path, None, Selection(ids=self.ids), hidden_stage)
