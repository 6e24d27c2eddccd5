"""The jobs behind the task's editor, PDFs, studies, rounds and the flow."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from litsift.api.collection import Collection
from litsift.api.round_status import round_status
from litsift.authoring.drafting import draft_task, split_keywords
from litsift.authoring.page_edits import TaskEditor
from litsift.defaults import BLANK_TASK
from litsift.prisma.diagram import boxes_of
from litsift.prisma.flow import Flow
from litsift.prisma.methods import methods_of
from litsift.review import replies, schemas
from litsift.review.background_jobs.jobs import Worker, Workspace
from litsift.review.errors import RefusedError
from litsift.workflow.full_texts import Attached
from litsift.workflow.known import known_articles
from streams.errors import BadRequestError
from streams.steps.score import Record


@dataclass(frozen=True)
class SetUp:
    """Gives a new collection its first task, and its known articles."""

    worker: ClassVar = Worker.MODEL
    given: schemas.Setup

    def run(self, space: Workspace) -> None:
        """Return once the collection has the task."""
        given = self.given
        guidelines = "\n\n".join(
            "\n".join([heading, *(f"- {line}" for line in lines)])
            for heading, text in (("Include:", given.include), ("Exclude:", given.exclude))
            if (lines := [line for one in text.splitlines() if (line := one.strip("-*• \t"))])
        )
        keywords = split_keywords(given.keywords)
        text = draft_task(BLANK_TASK, given.question.strip(), keywords, guidelines=guidelines)
        SetKnown(given.known.splitlines()).run(space)
        TaskEditor(space.archive).apply(text)


@dataclass(frozen=True)
class SetKnown:
    """Replaces the list of known articles."""

    worker: ClassVar = Worker.MODEL
    names: list[str]

    def run(self, space: Workspace) -> None:
        """Return once those that have arrived are included."""
        with Collection(space.directory) as collection:
            collection.set_known(self.names)


class ReadProtocol:
    """Reads the task file, and looks for the known articles."""

    worker: ClassVar = Worker.READER

    def run(self, space: Workspace) -> replies.Protocol:
        """Return what the Setup page shows."""
        with space.archive.reading():
            known = known_articles(space.archive)
        try:
            editor = TaskEditor(space.archive)
        except BadRequestError as error:
            return replies.Protocol(known=known, problem=str(error))
        return replies.Protocol(known=known, text=editor.text, digest=editor.digest)


@dataclass(frozen=True)
class PreviewTask:
    """Tries an edited task on a copy of the collection."""

    worker: ClassVar = Worker.READER
    edit: schemas.TaskEdit

    def run(self, space: Workspace) -> Record:
        """Return what `litsift lfs --task --json` prints."""
        return _editor(space, self.edit).preview(self.edit.text)


@dataclass(frozen=True)
class ApplyTask:
    """Saves an edited task."""

    worker: ClassVar = Worker.MODEL
    edit: schemas.TaskEdit

    def run(self, space: Workspace) -> None:
        """Return once every article has been voted on again."""
        _editor(space, self.edit).apply(self.edit.text)


@dataclass(frozen=True)
class Attach:
    """Attaches a PDF to an article, or to the one that it matches."""

    worker: ClassVar = Worker.MODEL
    path: Path
    article_id: str | None
    reviewer: str

    def run(self, space: Workspace) -> Attached:
        """Return what became of the file."""
        with Collection(space.directory) as collection:
            return collection.attach(self.path, to=self.article_id, reviewer=self.reviewer)[0]


@dataclass(frozen=True)
class Detach:
    """Takes an article's PDF away."""

    worker: ClassVar = Worker.MODEL
    asked: schemas.OneArticle

    def run(self, space: Workspace) -> None:
        """Return once its text is gone too, or Kafka has the order."""
        with Collection(space.directory) as collection:
            collection.detach(self.asked.id, reviewer=self.asked.reviewer)


class ListStudies:
    """Finds the linked reports, and the suggestions."""

    worker: ClassVar = Worker.READER

    def run(self, space: Workspace) -> Record:
        """Return what `litsift studies --json` prints."""
        return space.results.studies()


@dataclass(frozen=True)
class CountFlow:
    """Counts a closed round's flow, or by default the present one's."""

    worker: ClassVar = Worker.READER
    round: int | None

    def run(self, space: Workspace) -> replies.Flow:
        """Return the counts with the diagram and the methods."""
        archive, status = space.archive, None
        if self.round is None:
            with archive.reading():
                counts = (flow := Flow(archive)).counts()
                methods, status = methods_of(archive, flow, counts), round_status(archive, flow)
        else:
            counts, methods = (
                space.results.prisma(round=self.round),
                space.results.methods(self.round),
            )
        boxes = [
            box._asdict() | {"lines": [line._asdict() for line in box.lines]}
            for box in boxes_of(counts)
        ]
        return replies.Flow(counts=counts, boxes=boxes, methods=methods, status=status)


@dataclass(frozen=True)
class WriteFlow:
    """Writes a round's flow in the format that the path's suffix names."""

    worker: ClassVar = Worker.READER
    path: Path
    round: int | None

    def run(self, space: Workspace) -> None:
        """Return once the file is written."""
        space.results.prisma(self.path, round=self.round)


@dataclass(frozen=True)
class ListBox:
    """Finds the articles in a box of the flow."""

    worker: ClassVar = Worker.READER
    box: str

    def run(self, space: Workspace) -> set[str]:
        """Return their canonical ids."""
        with space.archive.reading():
            return Flow(space.archive).members(self.box)


@dataclass(frozen=True)
class TakeRoundStep:
    """Stops screening, closes the round, or takes that back."""

    worker: ClassVar = Worker.READER
    asked: schemas.RoundStep

    def run(self, space: Workspace) -> None:
        """Return once it is logged."""
        results = space.results
        steps = {
            "stop": results.stop_screening,
            "close": results.close_round,
            "reopen": results.reopen,
        }
        steps[self.asked.step](reviewer=self.asked.reviewer)


def _editor(space: Workspace, edit: schemas.TaskEdit) -> TaskEditor:
    if (editor := TaskEditor(space.archive)).digest != edit.digest:
        raise RefusedError("the task has changed since you opened it; copy your edit, and reload")
    return editor
