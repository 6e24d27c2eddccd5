"""The review service's methods for settings, tags, bulk actions, PDFs, studies and rounds."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from litsift.api.workflow import Workflow
from litsift.backups import back_up
from litsift.review import bulk, replies, schemas
from litsift.review.background_jobs import workflow_jobs as jobs
from litsift.review.background_jobs.jobs import Job
from litsift.review.background_jobs.queue import JobQueue
from litsift.review.background_jobs.scheduler import Scheduler
from litsift.review.connections import SharedArchive
from litsift.review.decisions import Decisions
from litsift.review.errors import RefusedError
from litsift.review.lists import Lists
from litsift.review.overview import needs_setup
from litsift.review.state import ReviewState
from litsift.workflow.event_log import log_event
from litsift.workflow.full_texts import Attached, pdf_of
from litsift.workflow.pdf import page_picture
from streams.errors import BadRequestError
from streams.records.events import Attachment, BulkDecision, Tagging, Undo
from streams.records.label import ABSTRACT, STAGES
from streams.records.opinions import identity
from streams.steps.score import Record

# Each picture takes a process, and a page of the browser asks for several at once.
_PICTURES_AT_ONCE = 2


class WorkflowService:
    """Any thread may call any method."""

    def __init__(
        self,
        directory: Path,
        state: ReviewState,
        queue: JobQueue,
        scheduler: Scheduler,
        decisions: Decisions,
        lists: Lists,
    ) -> None:
        self._directory, self._state, self._jobs = directory, state, queue
        self._scheduler, self._decisions, self._lists = scheduler, decisions, lists
        self._archive, self._lock = SharedArchive(directory, create=False), threading.Lock()
        self._drawing = threading.Semaphore(_PICTURES_AT_ONCE)

    def adopt_earlier_settings(self) -> None:
        """Log double screening, which format 1 of the sessions' file kept to itself."""
        with self._state.current() as state, self._workflow() as workflow:
            if state.sessions.get("double_screening"):
                workflow.configure(double_abstract=True)
            state.sessions.forget("double_screening")

    def configure(self, settings: schemas.Settings) -> None:
        """Change what holds for the whole team."""
        if settings.known is not None:
            self._change(jobs.SetKnown(settings.known))
        with self._workflow() as workflow:
            workflow.configure(
                double_abstract=settings.double_screening,
                double_full_text=settings.double_full_text,
                reasons=settings.reasons,
            )

    def set_up(self, given: schemas.Setup) -> None:
        """Give an empty collection its first task."""
        with self._state.current() as state:
            if not needs_setup(state):
                raise RefusedError("this review has begun already; edit its rules instead")
        self._change(jobs.SetUp(given))

    def protocol(self) -> replies.Protocol:
        """Return the task file, and what the known articles' names find."""
        return self._jobs.run(jobs.ReadProtocol())

    def preview_task(self, edit: schemas.TaskEdit) -> Record:
        """Tell what an edited task would change."""
        return self._jobs.run(jobs.PreviewTask(edit))

    def apply_task(self, edit: schemas.TaskEdit) -> None:
        """Save an edited task, and return once the ranking follows it."""
        self._change(jobs.ApplyTask(edit))

    def tag(self, asked: schemas.Tagged) -> None:
        """Put a tag on an article, or take it off."""
        with self._workflow() as workflow:
            workflow.tag(asked.name, asked.id, remove=asked.remove, reviewer=asked.reviewer)

    def act_in_bulk(self, asked: schemas.BulkAction) -> replies.BulkDone:
        """Decide or tag the articles that meet a filter."""
        if earlier := self._bulk_action(asked.key):
            return bulk.described(earlier)
        ids = self._lists.ids(asked, unblinded=False)
        with self._state.current() as state:
            event, undecided = bulk.planned(state, asked, ids)
        # The event comes first, so that whatever is decided can be undone.
        with self._lock:
            log_event(self._archive, event)
        if isinstance(event, BulkDecision):
            try:
                self._decisions.append(lambda _: bulk.labels_of(event, undecided))
            except Exception:
                self.undo_bulk(schemas.BulkUndo(reviewer=asked.reviewer, undoes=event.key))
                raise
        return bulk.described(event)

    def undo_bulk(self, asked: schemas.BulkUndo) -> None:
        """Take back one of a reviewer's own bulk actions, unless that has been done."""
        if (event := self._bulk_action(asked.undoes)) is None:
            return
        if identity(event.reviewer) != identity(asked.reviewer):
            raise RefusedError("that action was another reviewer's")
        if isinstance(event, BulkDecision):
            self._decisions.append(partial(bulk.undoing, event=event))
        with self._lock:
            log_event(self._archive, Undo(event.key, reviewer=asked.reviewer))

    def attach(self, path: Path, article_id: str | None, reviewer: str) -> Attached:
        """Attach a PDF to an article, or to the one that it matches."""
        return self._jobs.run(jobs.Attach(path, article_id, reviewer))

    def detach(self, asked: schemas.OneArticle) -> None:
        """Take an article's PDF away."""
        self._jobs.run(jobs.Detach(asked))

    def pdf(self, asked: schemas.OneArticle) -> bytes:
        """Return an article's PDF as it was given."""
        return self._bytes_of(self._attachment(asked))

    def page(self, asked: schemas.OneArticle, number: int) -> bytes:
        """Return a page of an article's PDF as a JPEG."""
        if (attachment := self._attachment(asked)) and not 1 <= number <= attachment.pages:
            raise BadRequestError(f"its PDF has no page {number}")
        with self._drawing:
            return page_picture(self._bytes_of(attachment), number)

    def studies(self, viewer: schemas.Blinded) -> Record:
        """Return the linked reports and the suggestions, which are among the included."""
        self._check_unblinded(viewer)
        return self._jobs.run(jobs.ListStudies())

    def link(self, answer: schemas.StudyAnswer) -> None:
        """Record whether articles report one study."""
        with self._workflow() as workflow:
            workflow.link(*answer.ids, answer=answer.answer, reviewer=answer.reviewer)

    def flow(self, asked: schemas.RoundNumber) -> replies.Flow:
        """Return a round's flow and methods, unless they would tell a first opinion."""
        self._check_unblinded(asked)
        return self._jobs.run(jobs.CountFlow(asked.round))

    def write_flow(self, asked: schemas.RoundNumber, path: Path) -> None:
        """Write a round's flow to a file."""
        self._check_unblinded(asked)
        self._jobs.run(jobs.WriteFlow(path, asked.round))

    def take_round_step(self, asked: schemas.RoundStep) -> None:
        """Stop, close or reopen, and return once the hand-outs follow."""
        self._change(jobs.TakeRoundStep(asked))
        with self._state.current() as state:
            state.sessions.release_all()

    def write_project(self, path: Path) -> None:
        """Write the whole project to one file."""
        back_up(self._directory, path)

    def _change(self, job: Job[None]) -> None:
        self._jobs.run(job)
        self._scheduler.update_ranking()

    def _check_unblinded(self, viewer: schemas.Blinded) -> None:
        with self._state.current() as state:
            state.check_unblinded(viewer, *STAGES)

    def _bulk_action(self, key: str) -> Tagging | BulkDecision | None:
        with self._state.current() as state:
            return next((one for one in state.events.bulk_actions if one.key == key), None)

    def _attachment(self, asked: schemas.OneArticle) -> Attachment | None:
        with self._state.current() as state:
            (key,) = state.canonical_ids([asked.id])
            is_hidden = state.is_hidden(key, identity(asked.reviewer), ABSTRACT)
            return None if is_hidden else state.events.attachments.get(key)

    def _bytes_of(self, attachment: Attachment | None) -> bytes:
        with self._lock, self._archive.reading():
            return pdf_of(self._archive, attachment)

    @contextmanager
    def _workflow(self) -> Iterator[Workflow]:
        with self._lock:
            yield Workflow(self._archive)
