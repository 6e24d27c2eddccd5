"""The JSON API's routes for screening, the team, and articles in and out."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Body, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from litsift.api.importing import Search
from litsift.review import replies, schemas
from litsift.review.requests import FILE, LEAD, Links, Opened, Who, blinded, download, received
from streams.steps.score import Record

MAX_BATCH = 1000
MAX_UPLOAD_BYTES = 2_000_000_000
_ARTICLE = {"id": "1", "title": "An invented title", "abstract": "An invented abstract."}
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
    caller: Who,
    decisions: schemas.Decision | Annotated[list[schemas.Decision], Body(max_length=MAX_BATCH)],
) -> replies.Recorded:
    """Record a decision, or all of a list. The reply comes once they are safe, before training."""
    return review.decide(
        list(map(caller.signed, decisions if isinstance(decisions, list) else [decisions]))
    )


@router.get("/alerts")
def alerts(review: Opened, limit: Annotated[int, Query(ge=1, le=MAX_BATCH)] = 20) -> list[Record]:
    """Return the next open alerts: retractions, the audit sample (unscored), then by priority."""
    return review.alerts(limit)


@router.post("/next")
def next_article(review: Opened, caller: Who, asked: schemas.NextRequest) -> replies.Next:
    """Hand a reviewer their next article, and keep it from the others."""
    return review.next_article(caller.signed(asked))


@router.post("/skip", status_code=204)
def skip(review: Opened, caller: Who, skipped: schemas.Skip) -> None:
    """Put an article aside for one reviewer."""
    review.skip(caller.signed(skipped))


@router.post("/unskip", status_code=204)
def unskip(review: Opened, caller: Who, who: schemas.Reviewer) -> None:
    """Bring back all that a reviewer has skipped."""
    review.unskip(caller.signed(who).reviewer)


@router.post("/release", status_code=204)
def release(review: Opened, caller: Who, who: schemas.Reviewer) -> None:
    """Let others have the article that a reviewer holds."""
    review.release(caller.signed(who).reviewer)


@router.post("/undo")
def undo(review: Opened, caller: Who, asked: schemas.Undo) -> replies.Card | None:
    """Take back a reviewer's last decision or skip, and return its article if that is there."""
    return review.undo(caller.signed(asked))


@router.get("/article")
def article(
    review: Opened, caller: Who, asked: Annotated[schemas.OneArticle, Query()]
) -> replies.Card:
    """Return one article, with its matches, reasons and decisions."""
    if card := review.article(caller.signed(asked)):
        return card
    raise HTTPException(404, "the collection has no such article")


@router.get("/articles")
def articles(
    review: Opened, caller: Who, search: Annotated[schemas.Search, Query()]
) -> replies.Found:
    """Search and filter the collection."""
    return review.search(blinded(search, caller))


@router.post("/visit")
def visit(review: Opened, caller: Who, visitor: schemas.Visit) -> replies.Overview:
    """Return how things stand. It also notes the visit, and renews the reviewer's hand-out."""
    overview = review.visit(caller.signed(visitor))
    return overview.model_copy(update={"reviewer": caller.name, "lead": caller.lead})


@router.get("/progress")
def progress(
    review: Opened, caller: Who, viewer: Annotated[schemas.Blinded, Query()]
) -> replies.Progress:
    """Return found against read, the stopping test, the LF table and the held-out quality."""
    return review.progress(blinded(viewer, caller))


@router.get("/team")
def team(review: Opened, caller: Who, asked: Annotated[schemas.TeamPage, Query()]) -> replies.Team:
    """Return the reviewers, their agreement and their conflicts."""
    return review.team(caller.signed(asked))


@router.post("/rename", status_code=204)
def rename(review: Opened, caller: Who, asked: schemas.Rename) -> None:
    """Put a reviewer's work under another name. A personal link's name is fixed."""
    if caller.name is not None:
        raise HTTPException(403, "a personal link has a fixed name")
    review.rename(asked)


@router.get("/links", dependencies=LEAD)
def links(access: Links) -> list[schemas.Link]:
    """Return the reviewers who have a personal link."""
    return access.links()


@router.post("/links", dependencies=LEAD)
def grant(access: Links, link: schemas.Link) -> dict[str, str]:
    """Return a new `token` for a reviewer. It is not shown again, and ends any earlier one."""
    return {"token": access.grant(link)}


@router.post("/links/revoke", status_code=204, dependencies=LEAD)
def revoke(access: Links, link: schemas.Link) -> None:
    """End a reviewer's access. Their decisions stay."""
    access.revoke(link.name)


@router.post(
    "/upload",
    dependencies=LEAD,
    max_body_size=MAX_UPLOAD_BYTES,
    openapi_extra={"requestBody": FILE},
)
async def upload(
    review: Opened,
    request: Request,
    name: Annotated[str, Query(min_length=1, max_length=255)] = "upload",
    decisions: Annotated[bool, Query(description="Take the file's decisions too")] = False,
    source: Annotated[str, Query(description="The database; by default the file's name")] = "",
    searched: Annotated[str, Query(description="The date of the search")] = "",
    strategy: Annotated[str, Query(description="The search strategy")] = "",
) -> replies.Uploaded:
    """Add the articles of a file in any format that `litsift run` reads. The body is the file."""
    search = Search.checked(source, searched, strategy)
    async with received(request, name) as path:
        return await run_in_threadpool(review.upload, path, name, search, with_decisions=decisions)


@router.get("/imports")
def imports(review: Opened) -> Record:
    """Return the imports, each source's records, the duplicates and the sources' overlap."""
    return review.imports()


@router.post("/imports/undo", status_code=204, dependencies=LEAD)
def undo_import(review: Opened, asked: schemas.ImportNumber) -> None:
    """Take an import's records out. Decisions are kept."""
    review.undo_import(asked.number)


@router.get("/duplicates")
def duplicates(review: Opened) -> replies.Duplicates:
    """Return the possible duplicates, and the articles that a merge or a split left undecided."""
    return review.duplicates()


@router.post("/duplicates", status_code=204)
def judge(review: Opened, caller: Who, answer: schemas.PairAnswer) -> None:
    """Merge or split records. The answer stands until a person gives another."""
    review.judge(caller.signed(answer))


@router.get("/export", response_class=FileResponse, responses={200: FILE})
def export(review: Opened, caller: Who, wanted: Annotated[schemas.Export, Query()]) -> FileResponse:
    """Return the articles that meet a filter as a file."""
    return download(wanted.format, partial(review.export, blinded(wanted, caller)))
