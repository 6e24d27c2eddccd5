"""The review service: one method for each thing that the page or a program can ask."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any
from uuid import uuid4

from litsift.api.importing import Search
from litsift.review import assignments, overview, replies, schemas
from litsift.review.background_jobs import jobs
from litsift.review.background_jobs.queue import JobQueue
from litsift.review.background_jobs.scheduler import Scheduler
from litsift.review.background_jobs.workflow_jobs import ListBox
from litsift.review.classifier import Classifier
from litsift.review.decisions import Decisions
from litsift.review.lists import Lists
from litsift.review.ranking.scoring import RankingWriter
from litsift.review.session_store import Step
from litsift.review.state import ReviewState
from litsift.review.viewed import article_card
from litsift.review.workflow_service import WorkflowService
from streams.records.label import ABSTRACT
from streams.records.opinions import identity
from streams.steps.score import Record
from streams.storage.sqlite.archive import Archive


class Review:
    """A collection that is open for review. Any thread may call any method.

    Quick work is done in the caller's thread, and long work is put on the job queue.
    """

    def __init__(self, directory: Path) -> None:
        self._directory, self._jobs = directory, JobQueue(directory)
        self._scheduler, self._state = Scheduler(self._jobs), ReviewState(directory)
        self._decisions = Decisions(directory, self._state, on_saved=self._scheduler.train_soon)
        self._lists = Lists(directory, self._state, lambda box: self._jobs.run(ListBox(box)))
        self._classifier = Classifier(directory)
        self.workflow = WorkflowService(
            directory, self._state, self._jobs, self._scheduler, self._decisions, self._lists
        )
        self.workflow.adopt_earlier_settings()

    def start(self) -> None:
        """Bring the ranking up to date, and from then on keep it so in the background."""
        # No request is waiting yet, so this is quicker than starting a worker first.
        with (
            closing(Archive(self._directory, create=False)) as archive,
            closing(RankingWriter(self._directory, archive)) as ranking,
        ):
            ranking.update()
        self._scheduler.start()

    def close(self) -> None:
        """Stop the background work. All that was confirmed is stored."""
        self._scheduler.stop()
        self._jobs.close()

    def next_article(self, request: schemas.NextRequest) -> replies.Next:
        """Hand a reviewer their next article, and keep it from the others."""
        with self._state.current() as state:
            return assignments.hand_out(state, request)

    def article(self, request: schemas.OneArticle) -> replies.Card | None:
        """Return one article, if the collection counts it."""
        with self._state.current() as state:
            return article_card(state, state.viewer(request.reviewer), request.id, request.stage)

    def skip(self, request: schemas.Skip) -> None:
        """Put an article aside for one reviewer. Others may still get it."""
        reviewer, key = identity(request.reviewer), request.key or uuid4().hex
        with self._state.current() as state:
            if not state.sessions.done(key):
                state.sessions.skip(reviewer, request.id, request.note, request.labels)
                state.sessions.push(
                    reviewer, Step(request.id, key, is_skip=True, stage=request.stage)
                )
                state.sessions.hand_out(reviewer, None)

    def unskip(self, name: str) -> None:
        """Bring back all that a reviewer has skipped."""
        with self._state.current() as state:
            state.sessions.unskip(identity(name))

    def release(self, name: str) -> None:
        """Let others have the article that a reviewer holds."""
        with self._state.current() as state:
            state.sessions.hand_out(identity(name), None)

    def decide(self, decisions: Sequence[schemas.Decision]) -> replies.Recorded:
        """Record all of these decisions or none, and have them learned in the background."""
        return self._decisions.save(decisions)

    def undo(self, request: schemas.Undo) -> replies.Card | None:
        """Take back a reviewer's last decision or skip, and hand them that article."""
        return self._decisions.undo(request)

    def rename(self, request: schemas.Rename) -> None:
        """Put a reviewer's opinions, skips and steps under another name."""
        self._decisions.rename(request)

    def visit(self, request: schemas.Visit) -> replies.Overview:
        """Note that a reviewer is here, and tell them how things stand."""
        with self._state.current() as state:
            return overview.visit(state, request, self._scheduler.problem())

    def team(self, asked: schemas.TeamPage) -> replies.Team:
        """Return the reviewers, their agreement and their conflicts."""
        with self._state.current() as state:
            return overview.team(state, asked)

    def search(self, search: schemas.Search) -> replies.Found:
        """Return one page of the articles that meet a filter."""
        return self._lists.search(search)

    def alerts(self, limit: int) -> list[Record]:
        """Return the alerts that no one has dealt with."""
        return self._lists.alerts(limit)

    def classify(self, articles: list[dict[str, Any]]) -> list[Record]:
        """Score articles without storing them."""
        return self._classifier.classify(articles)

    def progress(self, viewer: schemas.Blinded) -> replies.Progress:
        """Return the figures of the Progress page, unless they would tell a first opinion."""
        with self._state.current() as state:
            state.check_unblinded(viewer, ABSTRACT)
        return self._jobs.run(jobs.ReportProgress())

    def upload(
        self, path: Path, name: str, search: Search, *, with_decisions: bool
    ) -> replies.Uploaded:
        """Add a file, and return once its articles are ranked."""
        uploaded = self._jobs.run(jobs.Upload(path, name, with_decisions, search))
        self._scheduler.update_ranking()
        return uploaded

    def imports(self) -> Record:
        """Return the imports, and what the sources share."""
        return self._jobs.run(jobs.ListImports())

    def undo_import(self, number: int) -> None:
        """Take an import's records out, and return once the ranking shows it."""
        self._jobs.run(jobs.UndoImport(number))
        self._scheduler.update_ranking()

    def duplicates(self) -> replies.Duplicates:
        """Return the pairs that wait for an answer, and the articles to look at again."""
        return self._jobs.run(jobs.ListDuplicates())

    def judge(self, answer: schemas.PairAnswer) -> None:
        """Record a merge or a split, and have the ranking follow in the background."""
        self._jobs.run(jobs.Judge(answer))
        self._scheduler.train_soon()

    def export(self, wanted: schemas.Export, path: Path) -> None:
        """Write the articles that meet a filter. With no filter, duplicates are written too."""
        filtered = wanted.model_dump(include=schemas.CONDITIONS, exclude_defaults=True)
        ids = self._lists.ids(wanted, unblinded=wanted.unblinded) if filtered else None
        self._jobs.run(
            jobs.Export(path, ids, None if wanted.unblinded else identity(wanted.reviewer))
        )
