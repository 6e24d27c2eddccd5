"""The JSON API's routes for the setup, tags, bulk actions, PDFs, studies, rounds and the flow."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from litsift.review import replies, schemas
from litsift.review.requests import FILE, LEAD, Opened, Who, blinded, download, received
from litsift.workflow.pdf import MAX_PDF_BYTES
from streams.steps.score import Record

Article = Annotated[schemas.OneArticle, Query()]
router = APIRouter(prefix="/api")


@router.put("/settings", status_code=204, dependencies=LEAD)
def configure(review: Opened, settings: schemas.Settings) -> None:
    """Change double screening, the exclusion reasons or the known articles."""
    review.workflow.configure(settings)


@router.post("/setup", status_code=204, dependencies=LEAD)
def set_up(review: Opened, given: schemas.Setup) -> None:
    """Give an empty collection its question, criteria, keywords and known articles."""
    review.workflow.set_up(given)


@router.get("/task", dependencies=LEAD)
def task(review: Opened) -> replies.Protocol:
    """Return the text of the task file, and which known articles have arrived."""
    return review.workflow.protocol()


@router.post("/task/preview", dependencies=LEAD)
def preview_task(review: Opened, edit: schemas.TaskEdit) -> Record:
    """Tell what an edited task would change, as `litsift lfs --task` does."""
    return review.workflow.preview_task(edit)


@router.put("/task", status_code=204, dependencies=LEAD)
def apply_task(review: Opened, edit: schemas.TaskEdit) -> None:
    """Save an edited task. It can add no Python file and no model."""
    review.workflow.apply_task(edit)


@router.post("/tags", status_code=204)
def tag(review: Opened, caller: Who, asked: schemas.Tagged) -> None:
    """Put a tag on an article, or take it off."""
    review.workflow.tag(caller.signed(asked))


@router.post("/bulk")
def bulk(review: Opened, caller: Who, asked: schemas.BulkAction) -> replies.BulkDone:
    """Tag the articles that meet a filter, or decide those among them that are undecided."""
    return review.workflow.act_in_bulk(blinded(asked, caller))


@router.post("/bulk/undo", status_code=204)
def undo_bulk(review: Opened, caller: Who, asked: schemas.BulkUndo) -> None:
    """Take back a bulk action."""
    review.workflow.undo_bulk(caller.signed(asked))


@router.post("/pdf", max_body_size=MAX_PDF_BYTES, openapi_extra={"requestBody": FILE})
async def attach(
    review: Opened, caller: Who, request: Request, asked: Annotated[schemas.NewPdf, Query()]
) -> Record:
    """Attach the PDF in the body. The reply has its article's `id`, or the `problem`."""
    async with received(request, asked.name) as path:
        reviewer = caller.signed(asked).reviewer
        done = await run_in_threadpool(review.workflow.attach, path, asked.id, reviewer)
    return done._asdict()


@router.post("/pdf/remove", status_code=204)
def detach(review: Opened, caller: Who, asked: schemas.OneArticle) -> None:
    """Take an article's PDF and its text away."""
    review.workflow.detach(caller.signed(asked))


@router.get("/pdf", response_class=FileResponse, responses={200: FILE})
def pdf(review: Opened, caller: Who, asked: Article) -> FileResponse:
    """Return an article's PDF, to be saved."""
    data = review.workflow.pdf(caller.signed(asked))
    return download("pdf", lambda path: path.write_bytes(data))


@router.get("/pdf/pages/{number}", response_class=Response, responses={200: FILE})
def pdf_page(review: Opened, caller: Who, number: int, asked: Article) -> Response:
    """Return a page of an article's PDF as a picture."""
    return Response(review.workflow.page(caller.signed(asked), number), media_type="image/jpeg")


@router.get("/studies")
def studies(review: Opened, caller: Who, viewer: Annotated[schemas.Blinded, Query()]) -> Record:
    """Return the studies that have several reports, and suggested links."""
    return review.workflow.studies(blinded(viewer, caller))


@router.post("/studies", status_code=204)
def link(review: Opened, caller: Who, answer: schemas.StudyAnswer) -> None:
    """Link reports as one study, turn down a suggestion, or unlink a report."""
    review.workflow.link(caller.signed(answer))


@router.get("/prisma")
def prisma(
    review: Opened, caller: Who, asked: Annotated[schemas.RoundNumber, Query()]
) -> replies.Flow:
    """Return a round's PRISMA flow and its methods."""
    return review.workflow.flow(blinded(asked, caller))


@router.get("/prisma/file", response_class=FileResponse, responses={200: FILE})
def prisma_file(
    review: Opened, caller: Who, asked: Annotated[schemas.FlowFile, Query()]
) -> FileResponse:
    """Return a round's flow as SVG, PNG or the PRISMA2020 package's CSV."""
    return download(asked.format, partial(review.workflow.write_flow, blinded(asked, caller)))


@router.post("/rounds", status_code=204, dependencies=LEAD)
def rounds(review: Opened, caller: Who, asked: schemas.RoundStep) -> None:
    """Stop screening, close the round, or take back the last of these."""
    review.workflow.take_round_step(caller.signed(asked))


@router.get("/project", response_class=FileResponse, responses={200: FILE}, dependencies=LEAD)
def project(review: Opened) -> FileResponse:
    """Return the whole project as one file, which `litsift restore` opens."""
    return download("litsift", review.workflow.write_project)
