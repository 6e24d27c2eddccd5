"""What the routes share: who is asking, and files that come and go."""

import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from litsift.review import schemas
from litsift.review.access import Access, Caller
from litsift.review.service import Review

FILE = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


async def _review(request: Request) -> Review:
    review: Review = request.app.state.review
    return review


async def _caller(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


async def _as_lead(request: Request) -> None:
    (await _caller(request)).check_lead()


async def _access(request: Request) -> Access:
    access: Access = request.app.state.access
    return access


def blinded[Asked: schemas.Blinded](request: Asked, caller: Caller) -> Asked:
    """Sign a request, and decide whether its caller is shown first opinions."""
    request = caller.signed(request)
    if request.unblinded:
        caller.check_lead()
    elif request.unblinded is None:
        return request.model_copy(update={"unblinded": caller.lead and not request.reviewer})
    return request


Opened = Annotated[Review, Depends(_review)]
Who = Annotated[Caller, Depends(_caller)]
Links = Annotated[Access, Depends(_access)]
LEAD = [Depends(_as_lead)]


@asynccontextmanager
async def received(request: Request, name: str) -> AsyncIterator[Path]:
    """Yield a request's body as a file."""
    with tempfile.TemporaryDirectory(prefix="litsift-") as folder:
        # A name may help to read or match a file, so its letters stay; nothing in it is a path.
        letters = re.sub(r"[^\w.-]", " ", name).encode()[-200:].decode(errors="ignore")
        with (path := Path(folder, letters.strip(". ") or "upload")).open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        yield path


def download(suffix: str, write: Callable[[Path], object]) -> FileResponse:
    """Return the file that a function writes. No browser will show it, and it is then removed."""
    path = Path(folder := tempfile.mkdtemp(prefix="litsift-"), f"litsift.{suffix}")
    try:
        write(path)
    except BaseException:
        shutil.rmtree(folder)
        raise
    removal = BackgroundTask(shutil.rmtree, folder)
    return FileResponse(
        path, filename=path.name, media_type="application/octet-stream", background=removal
    )
