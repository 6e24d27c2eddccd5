"""The JSON API's routes."""

import re
import shutil
import tempfile
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from litsift.api.importing import Search
from litsift.review import schemas
from litsift.review.duplicate_schemas import Duplicates
from litsift.review.service import Review

MAX_BATCH = 1000
MAX_UPLOAD_BYTES = 2_000_000_000
_ARTICLE = {"id": "1", "title": "An invented title", "abstract": "An invented abstract."}
_FILE = {
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
}


async def _review(request: Request) -> Review:
    review: Review = request.app.state.review
    return review


Opened = Annotated[Review, Depends(_review)]
Record = dict[str, Any]
router = APIRouter(prefix="/api")


@router.post("/classify")
def classify(
    review: Opened,
    articles: Annotated[
        Record | Annotated[list[Record], Body(max_length=MAX_BATCH)], Body(examples=[_ARTICLE])
    ],
) -> Record | list[Record]:
    """Return the prediction for an article record, or a list for a list. Nothing is stored."""
    if isinstance(articles, list):
        return review.classify(articles)
    return next(iter(review.classify([articles])), {})


@router.post("/labels")
def label(
    review: Opened,
    decisions: schemas.Decision | Annotated[list[schemas.Decision], Body(max_length=MAX_BATCH)],
) -> schemas.Recorded:
    """Record a decision, or all of a list. The reply comes once they are safe, before training."""
    return review.decide(decisions if isinstance(decisions, list) else [decisions])


@router.get("/alerts")
def alerts(review: Opened, limit: Annotated[int, Query(ge=1, le=MAX_BATCH)] = 20) -> list[Record]:
    """Return the next open alerts: retractions, the audit sample (unscored), then by priority."""
    return review.alerts(limit)


@router.post("/next")
def next_article(review: Opened, asked: schemas.NextRequest) -> schemas.Next:
    """Hand a reviewer their next article, and keep it from the others."""
    return review.next_article(asked)


@router.post("/skip", status_code=204)
def skip(review: Opened, skipped: schemas.Skip) -> None:
    """Put an article aside for one reviewer."""
    review.skip(skipped)


@router.post("/unskip", status_code=204)
def unskip(review: Opened, who: schemas.Reviewer) -> None:
    """Bring back all that a reviewer has skipped."""
    review.unskip(who.reviewer)


@router.post("/release", status_code=204)
def release(review: Opened, who: schemas.Reviewer) -> None:
    """Let others have the article that a reviewer holds."""
    review.release(who.reviewer)


@router.post("/undo")
def undo(review: Opened, asked: schemas.NextRequest) -> schemas.Card | None:
    """Take back a reviewer's last decision or skip, and return its article if that is there."""
    return review.undo(asked)


@router.get("/article")
def article(review: Opened, asked: Annotated[schemas.OneArticle, Query()]) -> schemas.Card:
    """Return one article, with its matches, reasons and decisions."""
    if card := review.article(asked):
        return card
    raise HTTPException(404, "the collection has no such article")


@router.get("/articles")
def articles(review: Opened, search: Annotated[schemas.Search, Query()]) -> schemas.Found:
    """Search and filter the collection."""
    return review.search(search)


@router.post("/visit")
def visit(review: Opened, visitor: schemas.Visit) -> schemas.Overview:
    """Return how things stand. It also notes the visit, and renews the reviewer's hand-out."""
    return review.visit(visitor)


@router.get("/progress")
def progress(review: Opened) -> schemas.Progress:
    """Return found against read, the stopping test, the LF table and the held-out quality."""
    return review.progress()


@router.get("/team")
def team(review: Opened) -> schemas.Team:
    """Return the reviewers, their agreement and their conflicts."""
    return review.team()


@router.put("/settings", status_code=204)
def configure(review: Opened, settings: schemas.Settings) -> None:
    """Turn double screening on or off."""
    review.configure(settings)


@router.post("/upload", max_body_size=MAX_UPLOAD_BYTES, openapi_extra={"requestBody": _FILE})
async def upload(
    review: Opened,
    request: Request,
    name: Annotated[str, Query(min_length=1, max_length=255)] = "upload",
    decisions: Annotated[bool, Query(description="Take the file's decisions too")] = False,
    source: Annotated[str, Query(description="The database; by default the file's name")] = "",
    searched: Annotated[str, Query(description="The date of the search")] = "",
    strategy: Annotated[str, Query(description="The search strategy")] = "",
) -> schemas.Uploaded:
    """Add the articles of a file in any format that `litsift run` reads. The body is the file."""
    search = Search.checked(source, searched, strategy)
    with tempfile.TemporaryDirectory(prefix="litsift-") as folder:
        # Some readers look at a file's name, so its letters stay; nothing in it is a path.
        path = Path(folder, "upload-" + re.sub(r"[^\w.-]", " ", name, flags=re.ASCII)[-100:])
        with path.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        return await run_in_threadpool(review.upload, path, name, search, with_decisions=decisions)


@router.get("/imports")
def imports(review: Opened) -> Record:
    """Return the imports, each source's records, the duplicates and the sources' overlap."""
    return review.imports()


@router.post("/imports/undo", status_code=204)
def undo_import(review: Opened, asked: schemas.ImportNumber) -> None:
    """Take an import's records out. Decisions are kept."""
    review.undo_import(asked.number)


@router.get("/duplicates")
def duplicates(review: Opened) -> Duplicates:
    """Return the possible duplicates, and the articles that a merge or a split left undecided."""
    return review.duplicates()


@router.post("/duplicates", status_code=204)
def judge(review: Opened, answer: schemas.PairAnswer) -> None:
    """Merge or split records. The answer stands until a person gives another."""
    review.judge(answer)


@router.get("/export", response_class=FileResponse, responses={200: _FILE})
def export(review: Opened, wanted: Annotated[schemas.Export, Query()]) -> FileResponse:
    """Return the articles that meet a filter as a file."""
    path = Path(folder := tempfile.mkdtemp(prefix="litsift-"), f"litsift.{wanted.format}")
    try:
        review.export(wanted, path)
    except BaseException:
        shutil.rmtree(folder)
        raise
    removal = BackgroundTask(shutil.rmtree, folder)
    return FileResponse(
        path, filename=path.name, media_type="application/octet-stream", background=removal
    )
